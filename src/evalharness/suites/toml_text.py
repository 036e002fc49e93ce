"""TOML. tomllib gives no positions, so a key's line is found by reading headers and assignments."""

import re
import tomllib
from functools import cached_property

from evalharness.findings import input_error
from evalharness.suites.documents import (
    MAX_DEPTH,
    Document,
    Keys,
    Position,
    check_depth,
    pasting_hint,
    too_deep,
)

MAX_TOML_CHARACTERS = 2**20

_KEY = r"""[\w-]++|"[^"\n]*+"|'[^'\n]*+'"""
_DOTTED = re.compile(rf"(?:{_KEY})(?:[ \t]*+\.[ \t]*+(?:{_KEY}))*+")
_STRINGS = re.compile(
    r'''("""(?:[^"\\]++|\\[\s\S]|"(?!""))*+"{0,5}|'{3}(?:[^']++|'(?!''))*+'{0,5})'''
    r"""|"(?:[^"\\\n]++|\\.)*+"?|'[^'\n]*+'?|#.*"""
)
_STATEMENT = re.compile(
    rf"^[ \t]*+(\[\[?)?[ \t]*+({_DOTTED.pattern})[ \t]*+[=\]]", re.M
)


def parse_toml(text: str, path: str) -> Document:
    if len(text) > MAX_TOML_CHARACTERS:
        raise input_error(
            "too-large",
            "the file is over 1 MiB",
            path=path,
            hint="Is it the right file?",
        )
    # tomllib takes quadratic time and memory on a long dotted key.
    if any(
        len(re.findall(_KEY, key)) > MAX_DEPTH
        for key in _DOTTED.findall(text)
        if "." in key
    ):
        raise too_deep(path)
    try:
        value = tomllib.loads(text)
    except ValueError as error:
        problem, _, place = str(error).partition(" (at ")
        line, column = [int(number) for number in re.findall(r"\d+", place)] or [
            text.count("\n") + 1,
            1,
        ]
        hint = "Text needs quotes: single ones where it holds a backslash. A key or table may stand once."
        hint = pasting_hint(text, line) or hint
        message = f"not valid TOML: {problem[0].lower()}{problem[1:]}"
        raise input_error(
            "syntax", message, path=path, line=line, column=column, hint=hint
        ) from error
    except RecursionError:
        raise too_deep(path) from None
    check_depth(value, path)
    return Document(path, value, _Locator(text).locate)


def _blank_if_long(string: re.Match[str]) -> str:
    """The lines of a multi-line string may look like keys."""
    return " " * len(string[0]) if string[1] else string[0]


class _Locator:
    def __init__(self, text: str) -> None:
        self._text = text

    @cached_property
    def _offsets(self) -> dict[tuple[str, ...], int]:
        """Where each key, and each table above it, is first named."""
        offsets: dict[tuple[str, ...], int] = {(): 0}
        table: tuple[str, ...] = ()
        for statement in _STATEMENT.finditer(_STRINGS.sub(_blank_if_long, self._text)):
            names = tuple(name.strip("\"'") for name in re.findall(_KEY, statement[2]))
            table, names = (names, names) if statement[1] else (table, table + names)
            while names not in offsets:
                offsets[names], names = statement.start(2), names[:-1]
        return offsets

    def locate(self, keys: Keys) -> Position:
        text, wanted = self._text, tuple(key for key in keys if isinstance(key, str))
        depth = max(
            depth for depth in range(len(wanted) + 1) if wanted[:depth] in self._offsets
        )
        offset = self._offsets[wanted[:depth]]
        line_end = (text + "\n").index("\n", offset)
        for name in wanted[depth:]:  # the rest may be in an inline table
            assignment = re.compile(rf"(?<![\w-]){re.escape(name[:200])}[\"']?\s*+=")
            if inline := assignment.search(text, offset, line_end):
                offset = inline.start()
        return text.count("\n", 0, offset) + 1, offset - text.rfind("\n", 0, offset)
