"""Telling an error that an unset variable caused from one that merely followed it."""

import re
from collections.abc import Sequence

from evalharness.process import Workspace
from evalharness.targets.causes.evidence import ErrorFacts, Evidence

# As `DATABASE_URL` is, and `HTTP` is not.
_VARIABLE_NAME = re.compile(r"\b[A-Z][A-Z\d]*(?:_[A-Z\d]+)+\b")
# The end of a name such as `OPENAI_API_KEY` or `HF_TOKEN`.
_CREDENTIAL = re.compile(
    r"(?i)(?:^|_)(?:(?:api)?key(?:_id)?|token|secret|password|credentials)$"
)
# As in "MY_HOST is required" and "please set MY_HOST".
_SAYS_UNSET = re.compile(
    r"(?i)\b(?:unset|missing|required?|undefined|empty|env|environment|export|needs?"
    r"|not (?:defined|found|configured|provided)|(?:not|be|please|isn't) set|^set)\b"
)
# Without a look-up to go by, the words must leave no doubt.
_SAYS_VARIABLE = re.compile(
    r"(?i)\benv(?:ironment)?[ _-]?var"
    r"|\b(?:not set|unset|must be set|unbound variable)\b"
)
_KEY = r"(?:api[ _-]?key|auth(?:entication)?[ _-]?(?:token|method)|credentials)"
# As in "no API key was given" and "credentials were not found".
_SAYS_NO_KEY = re.compile(
    rf"(?i)\b(?:no|missing|could not (?:resolve|find)|unable to locate) (?:\w+ )?{_KEY}"
    rf"|{_KEY}\b.{{0,30}}\b(?:missing|not (?:set|found|provided)|must be set|required)"
    r"|Illegal header value b'Bearer '"  # httpx, given an empty key
)
# As in "'NoneType' object has no attribute 'strip'".
_USES_NOTHING = re.compile(r"NoneType|\bundefined\b")
# How HTTP clients refuse a URL that begins with an absent or empty value.
_URL_FROM_NOTHING = re.compile(
    r"Failed to parse URL from (?:undefined\b|/)"  # fetch
    r"|(?:Invalid URL|unknown url type:) '(?:None\b|/)"  # requests and urllib
    r"|^None/"  # aiohttp
    r"|Request URL is missing an 'http://'"  # httpx, which does not quote the URL
)
# The end of a name such as `MODEL_URL` or `API_BASE`.
_ADDRESS = re.compile(r"(?:^|_)(?:UR[LI]|ENDPOINT|HOST|BASE|SERVER|ORIGIN|ADDRESS)$")
# The SDKs look these up, and do well without them.
_OPTIONAL_ADDRESSES = {"ANTHROPIC_BASE_URL", "OPENAI_BASE_URL"}
_CONDITION = re.compile(r"\bif\b")
# What follows a variable's name in source that allows for its absence.
_HAS_DEFAULT = (
    r"""["']\s*,"""  # getenv("HOST", "localhost")
    r"""|["']?[)\]]?\s*(?:or\b|and\b|\|\||&&|\?|[!=]=)"""  # env.HOST ?? "localhost"
)
# Raised while handling a failed look-up, these are bugs in the fallback.
_BUGS = {
    "AssertionError",
    "AttributeError",
    "IndexError",
    "KeyError",
    "NameError",
    "TypeError",
    "UnboundLocalError",
    "ZeroDivisionError",
}


def unset_variable(
    errors: Sequence[ErrorFacts], evidence: Evidence, workspace: Workspace
) -> str | None:
    """The variable whose absence the errors are about, if there is one."""
    for error in (*errors, ErrorFacts(message=evidence.last_words)):
        for name in _suspects(error, evidence, workspace):
            if not workspace.env.get(name):  # else a fixture removed it on purpose
                return name
        if error.type in _BUGS:
            break
    return None


def says_no_key(text: str) -> bool:
    return _SAYS_NO_KEY.search(text) is not None


def mentions(text: str, name: str) -> bool:
    if name not in text:  # the usual case, which needs no pattern
        return False
    return re.search(rf"\b{re.escape(name)}\b", text) is not None


def _suspects(error: ErrorFacts, evidence: Evidence, workspace: Workspace) -> list[str]:
    """The variables that the error is evidently about, the likeliest first."""
    if evidence.unset is None:  # look-ups cannot be seen, so go by the words alone
        named = _said_to_be_unset(error.message)
        used = []
        possible_keys = sorted(workspace.withheld)
    else:
        looked_up = [*evidence.unset, *evidence.unset_earlier]
        # A program that the code starts may have read these, where we cannot see it.
        empty = [name for name, value in workspace.env.items() if not value]
        named = [
            name for name in (*looked_up, *empty) if _complains_of(error.message, name)
        ]
        used = [name for name in evidence.unset if _used_as_if_set(error, name)]
        if _URL_FROM_NOTHING.search(error.message):
            used += _wanted_addresses(evidence.unset, workspace)
        possible_keys = looked_up + [name for name in empty if _is_api_key(name)]
    suspects = [*error.variables, *_api_keys_first(named), *used]
    if says_no_key(error.message):
        suspects += _wanted_keys(possible_keys, workspace)
    return suspects


def _said_to_be_unset(message: str) -> list[str]:
    names = _VARIABLE_NAME.findall(message)
    if _SAYS_VARIABLE.search(message):
        return names
    credentials = [name for name in names if _CREDENTIAL.search(name)]
    if credentials and _SAYS_UNSET.search(message):
        return credentials
    return []


def _complains_of(message: str, name: str) -> bool:
    is_plain_word = name.isalpha() and not name.isupper()  # `await` looks up `then`
    if is_plain_word or not mentions(message, name):
        return False
    return bool(_CREDENTIAL.search(name) or _SAYS_UNSET.search(message))


def _used_as_if_set(error: ErrorFacts, name: str) -> bool:
    """As in `os.getenv("HOST").strip()`, and not `os.getenv("HOST") or default`."""
    if not _USES_NOTHING.search(error.message) or _CONDITION.search(error.line):
        return False
    without_default = rf"\b{re.escape(name)}\b(?!{_HAS_DEFAULT})"
    return re.search(without_default, error.line) is not None


def _wanted_addresses(names: Sequence[str], workspace: Workspace) -> list[str]:
    """A client raises far from the line that built the URL, so go by the names."""
    addresses = list(filter(_ADDRESS.search, names))
    in_env_files = list(filter(workspace.env_file_with, addresses))
    return in_env_files or [
        name for name in addresses if name not in _OPTIONAL_ADDRESSES
    ]


def _wanted_keys(names: Sequence[str], workspace: Workspace) -> list[str]:
    """A client looks up several credentials, and needs only one of them."""
    vendors_with_a_key = {
        _vendor(name)
        for name, value in workspace.env.items()
        if value and _CREDENTIAL.search(name)
    }
    wanted = []
    for name in filter(_CREDENTIAL.search, names):
        if name in workspace.withheld or _vendor(name) not in vendors_with_a_key:
            wanted.append(name)
    return _api_keys_first(wanted)


def _vendor(name: str) -> str:
    return name.partition("_")[0]


def _api_keys_first(names: list[str]) -> list[str]:
    return sorted(names, key=lambda name: not _is_api_key(name))


def _is_api_key(name: str) -> bool:
    return name.endswith("API_KEY")
