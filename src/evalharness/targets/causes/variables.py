"""Telling an error that an unset variable caused from one that merely followed it."""

import re
from collections.abc import Sequence

from evalharness.process import Workspace
from evalharness.targets.causes.evidence import ErrorFacts, Evidence

_NAME = re.compile(r"\b[A-Z][A-Z\d]*(?:_[A-Z\d]+)+\b")
_CREDENTIAL = re.compile(
    r"(?i)(?:^|_)(?:(?:api)?key(?:_id)?|token|secret|password|credentials)$"
)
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
_SAYS_NO_KEY = re.compile(
    rf"(?i)\b(?:no|missing|could not (?:resolve|find)|unable to locate) (?:\w+ )?{_KEY}"
    rf"|{_KEY}\b.{{0,30}}\b(?:missing|not (?:set|found|provided)|must be set|required)"
    r"|Illegal header value b'Bearer '"
)
_USES_NOTHING = re.compile(r"NoneType|\bundefined\b")
# Raised while handling a failed look-up, these are bugs in the fallback.
_BUGS = {
    "AttributeError",
    "IndexError",
    "KeyError",
    "NameError",
    "TypeError",
    "UnboundLocalError",
}
_BUGS |= {"ZeroDivisionError", "AssertionError"}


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
    return name in text and re.search(rf"\b{re.escape(name)}\b", text) is not None


def _suspects(error: ErrorFacts, evidence: Evidence, workspace: Workspace) -> list[str]:
    """The variables that the error is evidently about, the likeliest first."""
    looked_up = [*(evidence.unset or ()), *evidence.unset_earlier]
    named = [name for name in looked_up if _complains_of(error.message, name)]
    if evidence.unset is None:
        named = _said_to_be_unset(error.message)
    used = [name for name in evidence.unset or () if _used_as_if_set(error, name)]
    keys = []
    if says_no_key(error.message):
        possible = sorted(workspace.withheld) if evidence.unset is None else looked_up
        keys = _wanted_keys(possible, workspace)
    return [*error.variables, *sorted(named, key=_likelihood), *used, *keys]


def _said_to_be_unset(message: str) -> list[str]:
    names = _NAME.findall(message)
    if _SAYS_VARIABLE.search(message):
        return names
    return [
        name
        for name in names
        if _CREDENTIAL.search(name) and _SAYS_UNSET.search(message)
    ]


def _complains_of(message: str, name: str) -> bool:
    is_plain_word = name.isalpha() and not name.isupper()  # `await` looks up `then`
    if is_plain_word or not mentions(message, name):
        return False
    return bool(_CREDENTIAL.search(name) or _SAYS_UNSET.search(message))


def _used_as_if_set(error: ErrorFacts, name: str) -> bool:
    """As in `os.getenv("HOST").strip()`, and not `os.getenv("HOST") or default`."""
    if not _USES_NOTHING.search(error.message) or re.search(r"\bif\b", error.line):
        return False
    has_default = r"""["']\s*,|["']?[)\]]?\s*(?:or\b|and\b|\|\||&&|\?|[!=]=)"""
    return re.search(rf"\b{re.escape(name)}\b(?!{has_default})", error.line) is not None


def _wanted_keys(names: Sequence[str], workspace: Workspace) -> list[str]:
    """A client looks up several credentials, and needs only one of them."""
    provided = {
        _vendor(name)
        for name, value in workspace.env.items()
        if value and _CREDENTIAL.search(name)
    }
    keys = [name for name in names if _CREDENTIAL.search(name)]
    lacking = [
        name
        for name in keys
        if name in workspace.withheld or _vendor(name) not in provided
    ]
    return sorted(lacking, key=_likelihood)


def _vendor(name: str) -> str:
    return name.partition("_")[0]


def _likelihood(name: str) -> bool:
    return not name.endswith("API_KEY")
