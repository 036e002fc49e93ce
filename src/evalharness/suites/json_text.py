"""JSON and JSON Lines, with comments and trailing commas allowed and repeated keys refused."""

import json
import re
from collections.abc import Callable, Iterator
from functools import cached_property, partial
from itertools import islice
from typing import Any

from evalharness.findings import InputError, input_error
from evalharness.suites.documents import (
    MAX_MEMBERS,
    MAX_VALUES,
    Document,
    Keys,
    Position,
    check_counts,
    check_depth,
    pasting_hint,
    position_finder,
    repeated_key,
    too_deep,
    too_many_values,
)

# An unclosed string or comment matches to its end, so that no input makes the search quadratic.
_STRING = r'"(?:[^"\\\n]++|\\.)*+"?'
_COMMENT = r"//[^\n]*+|/\*(?:[^*]++|\*(?!/))*+(?:\*/)?"
# Each match runs on to the next thing to blank, which keeps the loop out of Python.
_COMMENTS = re.compile(rf'(?:[^"/]++|{_STRING}|/(?![/*]))*+((?:(?:{_COMMENT})\s*+)++)?')
_TRAILING_COMMAS = re.compile(
    rf'(?:[^",\[{{]++|{_STRING}|[\[{{](?:\s*+,)?|,(?!\s*+[\]}}]))*+(,)?'
)
_STRUCTURE = re.compile(rf"({_STRING})(\s*+:)?|[{{}}]")
_SEPARATORS = re.compile(r"[\s,:]*")

_MAX_BLANKS = 1_000_000
_MAX_SCANNED = 250_000  # members of one container, in search of a position


class _RepeatedKey(Exception):
    pass


class _TooManyKeys(Exception):
    pass


def _object(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    if len(pairs) > MAX_MEMBERS:
        raise _TooManyKeys
    value = dict(pairs)
    if len(value) != len(pairs):
        raise _RepeatedKey
    return value


_decoder = json.JSONDecoder(object_pairs_hook=_object)


def parse_json(text: str, path: str, *, lines: bool = False) -> Document:
    """With `lines`, the value is the list of all values in the text."""
    check_counts(text, path)
    read = partial(_read_lines, path=path) if lines else _decoder.decode
    try:
        try:
            value = read(text)
        except json.JSONDecodeError:
            text = _blank(_TRAILING_COMMAS, _blank(_COMMENTS, text, path), path)
            value = read(text)
    except json.JSONDecodeError as error:
        raise _syntax_error(error, path) from error
    except _RepeatedKey:
        raise _repeated_keys(text, path) from None
    except _TooManyKeys:
        raise too_many_values(path, MAX_MEMBERS) from None
    except RecursionError:
        raise too_deep(path) from None
    except ValueError as error:
        raise input_error(
            "syntax", "a number is too long", path=path, hint="Write it as text."
        ) from error
    if (
        lines and len(value) == 1 and isinstance(value[0], list)
    ):  # plain JSON under the other suffix
        value, lines = value[0], False
    check_depth(value, path)
    return Document(path, value, _Locator(text, lines).locate)


def _read_lines(text: str, path: str) -> list[Any]:
    values, offset = [], _skip(text, 0)
    while offset < len(text):
        value, end = _decoder.raw_decode(text, offset)
        values.append(value)
        if len(values) > MAX_MEMBERS:
            raise too_many_values(path, MAX_MEMBERS)
        offset = _skip(text, end)
    return values


def _skip(text: str, offset: int) -> int:
    match = _SEPARATORS.match(text, offset)
    return match.end() if match else offset


def _blank(pattern: re.Pattern[str], text: str, path: str) -> str:
    """Turn the pattern's group into spaces, so that all else keeps its position."""
    pieces, done = [], 0
    for number, match in enumerate(pattern.finditer(text)):
        if number > _MAX_BLANKS:
            message = (
                f"the file has more than {_MAX_BLANKS:,} comments or trailing commas"
            )
            raise input_error(
                "too-large", message, path=path, hint="Split it into several."
            )
        if found := match[1]:
            spaces = "\n".join([" " * len(line) for line in found.split("\n")])
            pieces += [text[done : match.start(1)], spaces]
            done = match.end()
    return "".join([*pieces, text[done:]])


def _syntax_error(error: json.JSONDecodeError, path: str) -> InputError:
    found = error.doc[error.pos : error.pos + 7]
    if not error.doc.strip():
        return input_error(
            "syntax",
            "the file is empty",
            path=path,
            hint="Restore its content, or delete it.",
        )
    if found == "<<<<<<<":
        hint = "This is a merge conflict marker. Resolve the conflict."
    elif not found:
        hint = "The file ends too early. Look for a missing bracket."
    elif found[0] in "'“”‘’":
        hint = "JSON needs straight double quotes."
    elif "escape" in error.msg:
        hint = "Write a backslash as `\\\\`, or use `/` in paths."
    elif error.msg == "Extra data":
        hint = "A file with one object a line must be named `.jsonl`."
    else:
        missing = "Look for a missing comma, quote or bracket just before this place."
        hint = pasting_hint(error.doc, error.lineno) or missing
    message = (
        f"not valid JSON: {error.msg[0].lower()}{error.msg[1:].removesuffix(' at')}"
    )
    return input_error(
        "syntax", message, path=path, line=error.lineno, column=error.colno, hint=hint
    )


def _repeated_keys(text: str, path: str) -> InputError:
    position = position_finder(text)
    repeats = islice(_repeats(_blank(_COMMENTS, text, path)), 100)
    if found := [repeated_key(path, key, position(at)) for key, at in repeats]:
        return InputError(*found)
    return input_error(
        "repeated-key",
        "a key is repeated",
        path=path,
        hint="Split the file to see where.",
    )


def _repeats(text: str) -> Iterator[tuple[str, int]]:
    objects: list[set[str]] = []
    for match in islice(_STRUCTURE.finditer(text), MAX_VALUES // 2):
        if match[0] == "{":
            objects.append(set())
        elif match[0] == "}" and objects:
            objects.pop()
        elif match[2] and objects:
            try:
                key = json.loads(match[1]) if "\\" in match[1] else match[1][1:-1]
            except ValueError:
                return
            if key in objects[-1]:
                yield key, match.start()
            objects[-1].add(key)


class _Locator:
    """Finds positions on demand, so that a valid file never pays for them."""

    def __init__(self, text: str, lines: bool) -> None:
        self._text = text
        self._lines = lines
        self._children: dict[int, dict[str | int, tuple[int, int]]] = {}

    @cached_property
    def _position(self) -> Callable[[int], Position]:
        return position_finder(self._text)

    def locate(self, keys: Keys) -> Position:
        place = _skip(self._text, 0)
        start = (
            -1 if self._lines else place
        )  # JSON Lines is a list that opens before the text
        for key in keys:
            if start not in self._children:
                self._children[start] = self._scan(start)
            if key not in self._children[start]:
                break
            place, start = self._children[start][key]
        return self._position(place)

    def _scan(self, start: int) -> dict[str | int, tuple[int, int]]:
        """For each member of the container at `start`: where it begins, and where its value does."""
        text = self._text
        opener = text[start] if start >= 0 else "["
        members: dict[str | int, tuple[int, int]] = {}
        offset = _skip(text, start + 1)
        while (
            opener in "[{"
            and offset < len(text)
            and text[offset] not in "]}"
            and len(members) < _MAX_SCANNED
        ):
            key: str | int = len(members)
            value_at = offset
            if opener == "{":
                key, end = _decoder.raw_decode(text, offset)
                value_at = _skip(text, end)
            members[key] = (offset, value_at)
            offset = _skip(text, _decoder.raw_decode(text, value_at)[1])
        return members
