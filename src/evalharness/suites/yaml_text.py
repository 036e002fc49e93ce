"""YAML 1.2 as JSON values. PyYAML parses; we build the values, since its own are 1.1's and unbounded."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NamedTuple

import yaml

from evalharness.files import MAX_FILE_BYTES
from evalharness.findings import Finding, InputError, input_error, shorten
from evalharness.suites.documents import (
    MAX_DEPTH,
    Document,
    Keys,
    Position,
    check_counts,
    pasting_hint,
    repeated_key,
    too_deep,
    too_many_values,
)

MAX_YAML_VALUES = 500_000  # counted with keys, and with aliases expanded

_WORDS: dict[str, Any] = {
    spelling: value
    for word, value in {
        "null": None,
        "true": True,
        "false": False,
        "~": None,
        "": None,
    }.items()
    for spelling in (word, word.title(), word.upper())
}
_NUMBER = re.compile(
    r"(?P<decimal>[-+]?[0-9]{1,4000})|(?P<prefixed>0o[0-7]{1,3000}|0x[0-9a-fA-F]{1,3000})"
    r"|(?P<float>[-+]?(?:\.[0-9]++|[0-9]++(?:\.[0-9]*+)?)(?:[eE][-+]?[0-9]++)?)"
    r"|(?P<special>[-+]?\.(?:inf|Inf|INF)|\.(?:nan|NaN|NAN))"
)
_STANDARD_TAGS = {
    f"tag:yaml.org,2002:{name}"
    for name in ("null", "bool", "int", "float", "seq", "map")
}
_TEXT_TAGS = {"!", "tag:yaml.org,2002:str"}
_MERGE = "the merge key"  # told by identity from any text in a file


_Places = dict[str | int, Position]


@dataclass(slots=True)
class _Open:
    """A list or mapping that is being read."""

    value: Any
    places: _Places
    position: Position
    anchor: str | None
    counts_before: tuple[int, int]  # of values and of characters
    height: int = 1
    key: str | None = None  # that waits for its value
    merges: tuple[Any, ...] = ()


class _Anchored(NamedTuple):
    value: Any
    text: str | None  # a scalar as written, for use as a key
    height: int
    values: int
    characters: int


def parse_yaml(text: str, path: str) -> Document:
    check_counts(text, path)
    builder = _Builder(path)
    try:
        builder.build(getattr(yaml, "CSafeLoader", yaml.SafeLoader)(text))
    except yaml.YAMLError as error:
        raise _syntax_error(error, text, path) from error
    if builder.repeats:
        raise InputError(*builder.repeats)
    if builder.root is None:
        raise input_error(
            "syntax",
            "the file is empty",
            path=path,
            hint="Restore its content, or delete it.",
        )
    return Document(path, builder.root, builder.locate)


def _syntax_error(error: yaml.YAMLError, text: str, path: str) -> InputError:
    if isinstance(error, yaml.MarkedYAMLError) and error.problem_mark:
        problem, line, column = (
            error.problem,
            error.problem_mark.line + 1,
            error.problem_mark.column + 1,
        )
    else:
        before = text.encode()[: getattr(error, "position", 0)]
        problem, line, column = (
            getattr(error, "reason", str(error)),
            before.count(b"\n") + 1,
            None,
        )
    if "nesting depth" in str(problem):  # libyaml's own limit
        return too_deep(path, line)
    hint = "Indent with spaces. Put single quotes around text with a backslash, a `: ` or a leading symbol."
    hint = pasting_hint(text, line) or hint
    return input_error(
        "syntax",
        f"not valid YAML: {problem}",
        path=path,
        line=line,
        column=column,
        hint=hint,
    )


def _plain_value(text: str) -> Any:
    if text in _WORDS:
        return _WORDS[text]
    if not (number := _NUMBER.fullmatch(text)):
        return text
    if number["decimal"] or number["prefixed"]:
        return int(text, 10 if number["decimal"] else 0)
    return float(text.replace(".", "") if number["special"] else text)


class _Builder:
    def __init__(self, path: str) -> None:
        self.root: Any = None
        self.repeats: list[Finding] = []
        self._path = path
        self._start = (1, 1)
        self._places: dict[
            int, tuple[Any, _Places]
        ] = {}  # by id; holding the value keeps the id its own
        self._open: list[_Open] = []
        self._anchors: dict[str, _Anchored] = {}
        self._values = self._characters = 0

    def locate(self, keys: Keys) -> Position:
        position, value = self._start, self.root
        for key in keys:
            _, places = self._places.get(id(value), (None, {}))
            if key not in places:
                break
            position, value = places[key], value[key]
        return position

    def build(self, parser: Any) -> None:
        takers: dict[type, Callable[[Any, Position], None]] = {
            yaml.ScalarEvent: self._scalar,
            yaml.MappingStartEvent: self._begin,
            yaml.SequenceStartEvent: self._begin,
            yaml.MappingEndEvent: self._end,
            yaml.SequenceEndEvent: self._end,
            yaml.AliasEvent: self._alias,
        }
        while event := parser.get_event():
            if take := takers.get(type(event)):
                mark = event.start_mark
                take(event, (mark.line + 1, mark.column + 1))
            if self._values > MAX_YAML_VALUES:
                raise too_many_values(
                    self._path, MAX_YAML_VALUES, "Split it, or save it as JSON."
                )

    def _scalar(self, event: Any, position: Position) -> None:
        text, tag = event.value, event.tag
        if tag:
            self._check_tag(tag, position)
        typed = tag in _STANDARD_TAGS if tag else not event.style
        value = _plain_value(text) if typed else text
        self._values += 1
        self._characters += len(text)
        if event.anchor:
            self._anchors[event.anchor] = _Anchored(value, text, 0, 1, len(text))
        self._add(value, _MERGE if typed and text == "<<" else text, position)

    def _begin(self, event: Any, position: Position) -> None:
        if event.tag:
            self._check_tag(event.tag, position)
        if len(self._open) >= MAX_DEPTH:
            raise too_deep(self._path, position[0])
        empty: Any = {} if type(event) is yaml.MappingStartEvent else []
        self._open.append(
            _Open(empty, {}, position, event.anchor, (self._values, self._characters))
        )
        self._values += 1

    def _end(self, _event: Any, _position: Position) -> None:
        done = self._open.pop()
        for source in done.merges:
            self._merge(source, done)
        if done.places:
            self._places[id(done.value)] = (done.value, done.places)
        if done.anchor:
            values, characters = done.counts_before
            sizes = (self._values - values, self._characters - characters)
            self._anchors[done.anchor] = _Anchored(
                done.value, None, done.height, *sizes
            )
        self._add(done.value, None, done.position, done.height)

    def _alias(self, event: Any, position: Position) -> None:
        if (found := self._anchors.get(event.anchor)) is None:
            hint = "Define the anchor above, or put quotes around text that starts with `*`."
            raise self._error(
                f"the alias `*{shorten(event.anchor)}` names no finished value",
                position,
                hint,
            )
        if len(self._open) + found.height > MAX_DEPTH:
            raise too_deep(self._path, position[0])
        self._values += found.values
        self._characters += found.characters
        if self._values > MAX_YAML_VALUES or self._characters > MAX_FILE_BYTES:
            message = f"aliases expand to over {MAX_YAML_VALUES:,} values or {MAX_FILE_BYTES // 2**20} MiB"
            raise input_error(
                "too-large",
                message,
                path=self._path,
                line=position[0],
                hint="Use fewer aliases.",
            )
        self._add(found.value, found.text, position, found.height)

    def _check_tag(self, tag: str, position: Position) -> None:
        if tag not in _STANDARD_TAGS and tag not in _TEXT_TAGS:
            hint = "Remove it, or put quotes around text that starts with `!`."
            raise self._error(
                f"the tag `{shorten(tag)}` is not supported", position, hint
            )

    def _add(
        self, value: Any, text: str | None, position: Position, height: int = 0
    ) -> None:
        if not self._open:
            self._set_root(value, position)
            return
        parent = self._open[-1]
        if height >= parent.height:
            parent.height = height + 1
        if type(parent.value) is list:
            parent.places[len(parent.value)] = position
            parent.value.append(value)
        elif parent.key is None:
            self._set_key(parent, text, position)
        else:
            if parent.key is _MERGE:
                parent.merges += tuple(value) if isinstance(value, list) else (value,)
            else:
                parent.value[parent.key] = value
            parent.key = None

    def _set_root(self, value: Any, position: Position) -> None:
        if value is not None:
            if self.root is not None:
                raise self._error(
                    "a second document starts here", position, "Keep one a file."
                )
            self.root, self._start = value, position

    def _set_key(self, parent: _Open, key: str | None, position: Position) -> None:
        if key is None:
            raise self._error(
                "a key must be text",
                position,
                "Put quotes around text that starts with a bracket.",
            )
        parent.key = key
        if key is _MERGE:
            return
        if key in parent.places:
            self.repeats.append(repeated_key(self._path, key, position))
            if len(self.repeats) == 100:
                raise InputError(*self.repeats)
        parent.places[key] = position

    def _merge(self, source: Any, into: _Open) -> None:
        if not isinstance(source, dict):
            raise self._error(
                "`<<` takes mappings only", into.position, "Point it at a mapping."
            )
        for key in source:
            if key not in into.value:
                into.value[key], into.places[key] = (
                    source[key],
                    self._places[id(source)][1][key],
                )

    def _error(self, message: str, position: Position, hint: str) -> InputError:
        return input_error(
            "syntax",
            message,
            path=self._path,
            line=position[0],
            column=position[1],
            hint=hint,
        )
