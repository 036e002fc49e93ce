"""Parsing a file by its suffix. YAML's parser is slow to import, and stands apart."""

import json
import re
import tomllib
from bisect import bisect_right
from functools import cached_property
from pathlib import Path
from typing import Any

from evalharness.findings import InputError, input_error
from evalharness.suites.documents import (
    MAX_DEPTH,
    MAX_MEMBERS,
    Document,
    Keys,
    Position,
    check_counts,
    check_depth,
    collector_paused,
    empty_file,
    pasting_hint,
    repeated_key,
    syntax_error,
    too_deep,
    too_many,
)
from evalharness.system.files import decode, read_bytes

# JSON

# An unclosed string or comment matches to its end, so that no input makes the search
# quadratic.
_STRING = r'"(?:[^"\\\n]++|\\.)*+"?'
_COMMENT = r"//[^\n]*+|/\*(?:[^*]++|\*(?!/))*+(?:\*/)?"
# In these two, a match runs on to the next thing to blank, which is the second group.
# That keeps the loop over the text out of Python.
_COMMENTS = rf"""(?x)
    ( (?: [^"/]++ | {_STRING} | /(?![/*]) )*+ )  # all that starts no comment
    ( (?: (?:{_COMMENT}) \s*+ )*+ )              # a run of comments
"""
_TRAILING_COMMAS = rf"""(?x)
    ( (?: [^",\[{{]++
        | {_STRING}
        | [\[{{] (?:\s*+,)?  # the comma of `[,]` stays an error
        | , (?!\s*+[\]}}])   # a comma between members
      )*+ )
    (,?)
"""
# A brace, or a string, which is a key if it has a colon: `"id":`.
_BRACE_OR_STRING = re.compile(rf"(?P<string>{_STRING})(?P<colon>\s*+:)?|[{{}}]")
_SEPARATORS = re.compile(r"[\s,:]*")

_MAX_BLANKS = 1_000_000
_MAX_SCANNED = 250_000  # members of one container, in search of a position
_BEFORE_TEXT = -1  # the offset at which the list of a JSON Lines file opens

# TOML

MAX_TOML_CHARACTERS = 2**20

_KEY = r"""[\w-]++|"[^"\n]*+"|'[^'\n]*+'"""  # bare, or in either kind of quotes
_DOTTED_KEY = re.compile(rf"(?:{_KEY})(?:[ \t]*+\.[ \t]*+(?:{_KEY}))*+")  # `a."b c"`

_MULTILINE_BASIC = r'"{3}(?:[^"\\]++|\\[\s\S]|"(?!""))*+"{0,5}'
_MULTILINE_LITERAL = r"'{3}(?:[^']++|'(?!''))*+'{0,5}"
# One-line strings and comments are matched too, so that quotes in them open nothing.
_STRING_OR_COMMENT = re.compile(
    rf"""
      (?P<multiline> {_MULTILINE_BASIC} | {_MULTILINE_LITERAL} )
    | " (?:[^"\\\n]++|\\.)*+ "?
    | ' [^'\n]*+ '?
    | \# .*
    """,
    re.VERBOSE,
)
# The start of a line such as `[suites.search]` or `gate.metric = "mrr"`.
_STATEMENT = re.compile(
    rf"^[ \t]*+(?P<header>\[\[?)?[ \t]*+(?P<key>{_DOTTED_KEY.pattern})[ \t]*+[=\]]",
    re.MULTILINE,
)


def read_document(path: Path, shown: str) -> Document:
    return parse_document(read_bytes(path, shown), shown)


@collector_paused()
def parse_document(data: bytes, shown: str) -> Document:
    """Parse by the name's suffix. Raises InputError."""
    text = decode(data, shown)
    suffix = Path(shown).suffix.lower()
    if suffix == ".toml":
        return _parse_toml(text, shown)
    if suffix in (".yaml", ".yml"):
        from evalharness.suites.yaml_text import parse_yaml

        return parse_yaml(text, shown)
    is_json_lines = suffix in (".jsonl", ".ndjson")
    return parse_json(text, shown, lines=is_json_lines)


class _RepeatedKey(Exception):
    pass


class _TooManyMembers(Exception):
    pass


def _build_object(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    if len(pairs) > MAX_MEMBERS:
        raise _TooManyMembers
    value = dict(pairs)
    if len(value) != len(pairs):
        raise _RepeatedKey
    return value


_decoder = json.JSONDecoder(object_pairs_hook=_build_object)


def parse_json(text: str, path: str, *, lines: bool = False) -> Document:
    """It takes comments and trailing commas, and no repeated keys.

    With `lines`, the value is the list of all values in the text.
    """
    check_counts(text, path)
    read = _read_lines if lines else _decoder.decode
    try:
        try:
            value = read(text)
        except json.JSONDecodeError:
            # Most files are strict JSON, and need not pay for these two passes.
            text = _blank_out(_COMMENTS, text, path)
            text = _blank_out(_TRAILING_COMMAS, text, path)
            value = read(text)
    except json.JSONDecodeError as error:
        raise _json_error(error, path) from error
    except _RepeatedKey:
        raise _first_repeat(text, path) from None
    except _TooManyMembers:
        raise too_many("values", MAX_MEMBERS, path) from None
    except RecursionError:
        raise too_deep(path) from None
    except ValueError as error:
        message = "a number is too long"
        hint = "Write it as text."
        raise input_error("syntax", message, path=path, hint=hint) from error

    if lines and len(value) == 1 and isinstance(value[0], list):
        # It is plain JSON, under the suffix of JSON Lines.
        value = value[0]
        lines = False
    check_depth(value, path)
    return Document(path, value, _JsonLocator(text, lines).locate)


def _read_lines(text: str) -> list[Any]:
    values = []
    offset = _skip_separators(text, 0)
    while offset < len(text):
        value, end = _decoder.raw_decode(text, offset)
        values.append(value)
        if len(values) > MAX_MEMBERS:
            raise _TooManyMembers
        offset = _skip_separators(text, end)
    return values


def _skip_separators(text: str, offset: int) -> int:
    match = _SEPARATORS.match(text, offset)
    return match.end() if match else offset


def _blank_out(pattern: str, text: str, path: str) -> str:
    """Turns the second group into spaces, so that all else keeps its position."""

    def blanked(match: re.Match[str]) -> str:
        return match[1] + "\n".join(" " * len(line) for line in match[2].split("\n"))

    text, blanks = re.subn(pattern, blanked, text, count=_MAX_BLANKS)
    if blanks == _MAX_BLANKS:
        raise too_many("comments or trailing commas", _MAX_BLANKS, path)
    return text


def _json_error(error: json.JSONDecodeError, path: str) -> InputError:
    text = error.doc
    if not text.strip():
        return empty_file(path)
    if error.pos >= len(text):
        hint = "The file ends too early. Look for a missing bracket."
    elif text[error.pos] in "'“”‘’":
        hint = "JSON needs straight double quotes."
    elif "escape" in error.msg:
        hint = "Write a backslash as `\\\\`, or use `/` in paths."
    elif error.msg == "Extra data":
        hint = "A file with one object a line must be named `.jsonl`."
    else:
        hint = "Look for a missing comma, quote or bracket just before this place."
        hint = pasting_hint(text, error.lineno) or hint
    problem = error.msg.removesuffix(" at")
    message = f"not valid JSON: {problem[0].lower()}{problem[1:]}"
    return syntax_error(message, path, (error.lineno, error.colno), hint)


def _first_repeat(text: str, path: str) -> InputError:
    """The text is valid JSON as far as a key that its object already has."""
    open_objects: list[set[str]] = []  # the keys of each
    for token in _BRACE_OR_STRING.finditer(text):
        if token[0] == "{":
            open_objects.append(set())
        elif token[0] == "}":
            open_objects.pop()
        elif token["colon"] and open_objects:
            key = json.loads(token["string"])
            if key in open_objects[-1]:
                break
            open_objects[-1].add(key)
    return repeated_key(path, key, _position(text, token.start()))


def _position(text: str, offset: int) -> Position:
    return text.count("\n", 0, offset) + 1, offset - text.rfind("\n", 0, offset)


# Where a member begins, which in an object is at its key, and where its value does.
_MemberOffsets = tuple[int, int]


class _JsonLocator:
    """Finds positions on demand, so that a valid file never pays for them."""

    def __init__(self, text: str, lines: bool) -> None:
        self._text = text
        self._lines = lines
        # By the offset of their container.
        self._members: dict[int, dict[str | int, _MemberOffsets]] = {}

    @cached_property
    def _line_starts(self) -> list[int]:
        """Every case may ask for its line, so counting each time would be quadratic."""
        return [0, *(match.end() for match in re.finditer("\n", self._text))]

    def locate(self, keys: Keys) -> Position:
        member_start = _skip_separators(self._text, 0)
        value_start = _BEFORE_TEXT if self._lines else member_start
        for key in keys:
            if value_start not in self._members:
                self._members[value_start] = self._scan_members(value_start)
            members = self._members[value_start]
            if key not in members:
                break
            member_start, value_start = members[key]
        line = bisect_right(self._line_starts, member_start)
        return line, member_start - self._line_starts[line - 1] + 1

    def _scan_members(self, start: int) -> dict[str | int, _MemberOffsets]:
        """Those of the value at `start`, if it is a container."""
        text = self._text
        opener = "[" if start == _BEFORE_TEXT else text[start]
        if opener not in "[{":
            return {}
        members: dict[str | int, _MemberOffsets] = {}
        offset = _skip_separators(text, start + 1)
        while offset < len(text) and len(members) < _MAX_SCANNED:
            if text[offset] in "]}":
                break
            if opener == "{":
                key, key_end = _decoder.raw_decode(text, offset)
                value_start = _skip_separators(text, key_end)
            else:
                key = len(members)
                value_start = offset
            members[key] = (offset, value_start)
            _, value_end = _decoder.raw_decode(text, value_start)
            offset = _skip_separators(text, value_end)
        return members


def _parse_toml(text: str, path: str) -> Document:
    if len(text) > MAX_TOML_CHARACTERS:
        hint = "Is it the right file?"
        raise input_error("too-large", "the file is over 1 MiB", path=path, hint=hint)
    # tomllib takes quadratic time and memory on a long dotted key.
    for key in _DOTTED_KEY.findall(text):
        if "." in key and len(_key_names(key)) > MAX_DEPTH:
            raise too_deep(path)

    try:
        value = tomllib.loads(text)
    except ValueError as error:
        raise _toml_error(error, text, path) from error
    except RecursionError:
        raise too_deep(path) from None
    check_depth(value, path)
    return Document(path, value, _TomlLocator(text).locate)


def _toml_error(error: ValueError, text: str, path: str) -> InputError:
    # The message ends in `(at line 3, column 7)` or `(at end of document)`.
    problem, _, place = str(error).partition(" (at ")
    line, column = text.count("\n") + 1, 1
    if numbers := re.findall(r"\d+", place):
        line, column = map(int, numbers)
    message = f"not valid TOML: {problem[0].lower()}{problem[1:]}"
    hint = pasting_hint(text, line) or (
        "Text needs quotes: single ones where it holds a backslash. "
        "A key or table may stand once."
    )
    return syntax_error(message, path, (line, column), hint)


def _key_names(dotted_key: str) -> tuple[str, ...]:
    return tuple(name.strip("\"'") for name in re.findall(_KEY, dotted_key))


def _blank_if_multiline(match: re.Match[str]) -> str:
    """The lines of a multi-line string may look like keys."""
    if match["multiline"]:
        return " " * len(match[0])
    return match[0]


class _TomlLocator:
    """tomllib gives no positions, so this reads the headers and the assignments."""

    def __init__(self, text: str) -> None:
        self._text = text

    @cached_property
    def _offsets(self) -> dict[tuple[str, ...], int]:
        """Where each key, and each table above it, is first named."""
        text = _STRING_OR_COMMENT.sub(_blank_if_multiline, self._text)
        offsets: dict[tuple[str, ...], int] = {(): 0}
        table: tuple[str, ...] = ()
        for statement in _STATEMENT.finditer(text):
            names = _key_names(statement["key"])
            if statement["header"]:
                table = names
            else:
                names = table + names
            while names not in offsets:
                offsets[names] = statement.start("key")
                names = names[:-1]
        return offsets

    def locate(self, keys: Keys) -> Position:
        text = self._text
        names = tuple(key for key in keys if isinstance(key, str))
        depth = len(names)
        while names[:depth] not in self._offsets:
            depth -= 1
        offset = self._offsets[names[:depth]]

        # The other names may be in an inline table, on the same line.
        line_end = (text + "\n").index("\n", offset)
        for name in names[depth:]:
            if match := _assignment_to(name).search(text, offset, line_end):
                offset = match.start()
        return _position(text, offset)


def _assignment_to(name: str) -> re.Pattern[str]:
    """Finds `name =` or `"name" =`, but not `my-name =`."""
    return re.compile(rf"(?<![\w-]){re.escape(name[:200])}[\"']?\s*+=")
