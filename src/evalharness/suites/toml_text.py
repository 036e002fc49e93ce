"""TOML. tomllib gives no positions, so a key's line is found by reading headers and assignments."""

import re
import tomllib

from evalharness.findings import refusal
from evalharness.suites.documents import MAX_DEPTH, Document, Keys, Position, check_depth, too_deep

MAX_TOML_CHARACTERS = 2**20

_KEY = r"""[\w-]++|"[^"\n]*+"|'[^'\n]*+'"""
_DOTTED = re.compile(rf"(?:{_KEY})(?:[ \t]*+\.[ \t]*+(?:{_KEY}))*+")
_STRINGS = re.compile(
    r'''("""(?:[^"\\]++|\\[\s\S]|"(?!""))*+"{0,5}|'{3}(?:[^']++|'(?!''))*+'{0,5})'''
    r"""|"(?:[^"\\\n]++|\\.)*+"?|'[^'\n]*+'?|#.*"""
)
_STATEMENT = re.compile(
    rf"^[ \t]*+(\[\[?)?[ \t]*+((?:{_KEY})(?:[ \t]*+\.[ \t]*+(?:{_KEY}))*+)[ \t]*+[=\]]", re.M
)


def parse_toml(text: str, path: str) -> Document:
    if len(text) > MAX_TOML_CHARACTERS:
        raise refusal("too-large", "the file is over 1 MiB", path=path, hint="Is it the right file?")
    # tomllib takes quadratic time and memory on a long dotted key.
    if any(len(re.findall(_KEY, key)) > MAX_DEPTH for key in _DOTTED.findall(text) if "." in key):
        raise too_deep(path)
    try:
        value = tomllib.loads(text)
    except ValueError as error:
        problem, _, place = str(error).partition(" (at ")
        line, column = [int(number) for number in re.findall(r"\d+", place)] or [text.count("\n") + 1, 1]
        hint = "Text needs quotes: single ones where it holds a backslash. A key or table may stand once."
        message = f"not valid TOML: {problem[0].lower()}{problem[1:]}"
        raise refusal("syntax", message, path=path, line=line, column=column, hint=hint) from error
    except RecursionError:
        raise too_deep(path) from None
    check_depth(value, path)
    return Document(path, value, lambda keys: _locate(text, keys))


def _blank_if_long(string: re.Match[str]) -> str:
    """The lines of a multi-line string may look like keys."""
    return " " * len(string[0]) if string[1] else string[0]


def _locate(text: str, keys: Keys) -> Position:
    wanted = [key for key in keys if isinstance(key, str)]
    table: list[str] = []
    depth = offset = 0
    for statement in _STATEMENT.finditer(_STRINGS.sub(_blank_if_long, text)):
        names = [name.strip("\"'") for name in re.findall(_KEY, statement[2])]
        if statement[1]:
            table = names
        else:
            names = table + names
        shared = min(len(names), len(wanted))
        if shared > depth and names[:shared] == wanted[:shared]:
            depth, offset = shared, statement.start(2)
    line_end = (text + "\n").index("\n", offset)
    for name in wanted[depth:]:  # the rest may be in an inline table
        if inline := re.compile(rf"(?<![\w-]){re.escape(name)}[\"']?\s*=").search(text, offset, line_end):
            offset = inline.start()
    return text.count("\n", 0, offset) + 1, offset - text.rfind("\n", 0, offset)
