"""Where a variable would have led the code, which is the only place that we forward to.

A wrong guess would send prompts and a key to a stranger. So where there is any doubt,
the variable is left as it is.
"""

import difflib
import re
from collections.abc import Mapping
from typing import NamedTuple

_ANTHROPIC = "https://api.anthropic.com"
USUAL_ADDRESSES = {
    "OPENAI_BASE_URL": "https://api.openai.com/v1",
    "ANTHROPIC_BASE_URL": _ANTHROPIC,
}
# LangChain, LiteLLM and Node's Azure client go by these, unless the variable is set.
_OTHER_NAMES = {
    "OPENAI_BASE_URL": ("OPENAI_API_BASE", "AZURE_OPENAI_ENDPOINT"),
    "ANTHROPIC_BASE_URL": ("ANTHROPIC_API_BASE", "ANTHROPIC_API_URL"),
}
_USUAL_FILES = (".env", ".env.local")
_PLAIN_ADDRESS = re.compile(r"(https?://[\w.:\[\]-]+)(/[^\s?#$]*)?")


class UnclearAddress(Exception):
    """The message says why."""


class Upstream(NamedTuple):
    origin: str  # such as https://api.openai.com
    path: str  # such as /v1

    def url_for(self, path: str) -> str:
        # The AI SDK adds the version only where it sees Anthropic's own address.
        if self.origin == _ANTHROPIC and not path.startswith(("/v1/", "/api/")):
            path = f"/v1{path}"
        return self.origin + path


def upstream_of(
    variable: str, env: Mapping[str, str], files: Mapping[str, Mapping[str, str]]
) -> Upstream:
    """`files` has the entries of each `.env` file, by its path from the project's root.

    Raises UnclearAddress.
    """
    address = env.get(variable) or _address_in_files(variable, env, files)
    if found := _PLAIN_ADDRESS.fullmatch(address.strip()):
        return Upstream(found[1], found[2] or "")
    raise UnclearAddress("its value is not a plain http or https address")


def meant_by(variable: str) -> str | None:
    """The usual variable, if this one is a letter or two from it."""
    near = difflib.get_close_matches(variable.upper(), USUAL_ADDRESSES, cutoff=0.9)
    return near[0] if near and near[0] != variable else None


def _address_in_files(
    variable: str, env: Mapping[str, str], files: Mapping[str, Mapping[str, str]]
) -> str:
    written = [files.get(file, {}).get(variable) for file in _USUAL_FILES]
    address = next(filter(None, written), USUAL_ADDRESSES.get(variable))
    for place, entries in {"the environment": env, **files}.items():
        for name in (variable, *_OTHER_NAMES.get(variable, ())):
            if entries.get(name) and entries[name] != address:
                raise UnclearAddress(f"the code may use the `{name}` of {place}")
    if address is None:
        if meant := meant_by(variable):
            raise UnclearAddress(f"it is not set, and may be a slip for `{meant}`")
        raise UnclearAddress("it is not set, and has no usual address")
    return address
