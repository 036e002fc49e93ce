"""YAML 1.2 as JSON values.

PyYAML parses, and we build the values: its own follow YAML 1.1, and have no bounds.
"""

import re
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NamedTuple

import yaml

from evalharness.files import MAX_FILE_BYTES
from evalharness.findings import Finding, InputError, input_error, shorten
from evalharness.suites.documents import (
    MAX_DEPTH,
    MAX_REPEATED_KEYS,
    Document,
    Keys,
    Position,
    check_counts,
    empty_file,
    pasting_hint,
    repeated_key,
    too_deep,
    too_many_values,
)

MAX_YAML_VALUES = 500_000  # counted with keys, and with aliases expanded

_KEYWORDS: dict[str, Any] = {
    **dict.fromkeys(("null", "Null", "NULL", "~", ""), None),
    **dict.fromkeys(("true", "True", "TRUE"), True),
    **dict.fromkeys(("false", "False", "FALSE"), False),
}
# The lengths keep a whole number within the digits that Python will convert.
_NUMBER = re.compile(
    r"""
      (?P<decimal> [-+]? [0-9]{1,4000} )                           # -12
    | (?P<prefixed> 0o[0-7]{1,3000} | 0x[0-9a-fA-F]{1,3000} )      # 0x1F
    | (?P<float> [-+]? (?: \.[0-9]++ | [0-9]++ (?:\.[0-9]*+)? )    # 1.5
                 (?: [eE] [-+]? [0-9]++ )? )                       # 1.5e-3
    | (?P<special> [-+]? \.(?:inf|Inf|INF) | \.(?:nan|NaN|NAN) )   # .inf
    """,
    re.VERBOSE,
)
_STANDARD_TAGS = {
    f"tag:yaml.org,2002:{name}"
    for name in ("null", "bool", "int", "float", "seq", "map")
}
_TEXT_TAGS = {"!", "tag:yaml.org,2002:str"}
# Stands for `<<`. It is compared by identity, so no text in a file is taken for it.
_MERGE_KEY = "the merge key"

_Positions = dict[str | int, Position]  # of a container's members


@dataclass(slots=True)
class _OpenContainer:
    """A list or mapping that is being read."""

    value: Any
    positions: _Positions
    position: Position
    anchor: str | None
    values_before: int
    characters_before: int
    height: int = 1  # levels of containers, its own included
    pending_key: str | None = None  # the key that waits for its value
    merges: tuple[Any, ...] = ()  # what its `<<` keys name


class _AnchoredValue(NamedTuple):
    value: Any
    text: str | None  # a scalar as written, for use as a key
    height: int
    # What each alias of it adds to the file's size.
    values: int
    characters: int


def parse_yaml(text: str, path: str) -> Document:
    check_counts(text, path)
    # PyYAML has the C loader only where it was built with libyaml.
    loader = getattr(yaml, "CSafeLoader", yaml.SafeLoader)
    builder = _YamlBuilder(path)
    try:
        builder.build(loader(text))
    except yaml.YAMLError as error:
        raise _syntax_error(error, text, path) from error
    if builder.repeated_keys:
        raise InputError(*builder.repeated_keys)
    if builder.root is None:
        raise empty_file(path)
    return Document(path, builder.root, builder.locate)


def _syntax_error(error: yaml.YAMLError, text: str, path: str) -> InputError:
    if isinstance(error, yaml.MarkedYAMLError) and error.problem_mark:
        problem = error.problem
        line = error.problem_mark.line + 1
        column = error.problem_mark.column + 1
    else:
        # A character that YAML forbids is reported by its offset in bytes.
        problem = getattr(error, "reason", str(error))
        offset = getattr(error, "position", 0)
        line = text.encode().count(b"\n", 0, offset) + 1
        column = None
    if "nesting depth" in str(problem):  # libyaml's own limit
        return too_deep(path, line)

    message = f"not valid YAML: {problem}"
    general_hint = (
        "Indent with spaces. Put single quotes around text "
        "with a backslash, a `: ` or a leading symbol."
    )
    hint = pasting_hint(text, line) or general_hint
    return input_error(
        "syntax", message, path=path, line=line, column=column, hint=hint
    )


def _typed_value(text: str) -> Any:
    """The value of a scalar that has no quotes."""
    if text in _KEYWORDS:
        return _KEYWORDS[text]
    number = _NUMBER.fullmatch(text)
    if not number:
        return text
    if number["decimal"]:
        return int(text)
    if number["prefixed"]:
        return int(text, base=0)
    if number["special"]:
        return float(text.replace(".", ""))
    return float(text)


class _YamlBuilder:
    """Builds the value from the parser's events, and notes where each part stands."""

    def __init__(self, path: str) -> None:
        self.root: Any = None
        self.repeated_keys: list[Finding] = []
        self._path = path
        self._root_position = (1, 1)
        # By each container's id. The container is kept too, so that no other object
        # gets that id.
        self._positions: dict[int, tuple[Any, _Positions]] = {}
        self._stack: list[_OpenContainer] = []
        self._anchors: dict[str, _AnchoredValue] = {}
        # The size so far, with aliases expanded.
        self._values = 0
        self._characters = 0

    def locate(self, keys: Keys) -> Position:
        position = self._root_position
        value = self.root
        for key in keys:
            positions = self._positions_in(value)
            if key not in positions:
                break
            position = positions[key]
            value = value[key]
        return position

    def build(self, parser: Any) -> None:
        handlers: dict[type, Callable[[Any, Position], None]] = {
            yaml.ScalarEvent: self._on_scalar,
            yaml.MappingStartEvent: self._on_start,
            yaml.SequenceStartEvent: self._on_start,
            yaml.MappingEndEvent: self._on_end,
            yaml.SequenceEndEvent: self._on_end,
            yaml.AliasEvent: self._on_alias,
        }
        while event := parser.get_event():
            if handle := handlers.get(type(event)):
                mark = event.start_mark
                handle(event, (mark.line + 1, mark.column + 1))
            if self._values > MAX_YAML_VALUES:
                hint = "Split it, or save it as JSON."
                raise too_many_values(self._path, MAX_YAML_VALUES, hint)

    def _on_scalar(self, event: Any, position: Position) -> None:
        text = event.value
        if event.tag:
            self._check_tag(event.tag, position)
            is_typed = event.tag in _STANDARD_TAGS
        else:
            is_typed = not event.style  # quotes and blocks always hold text
        value = _typed_value(text) if is_typed else text

        self._values += 1
        self._characters += len(text)
        if event.anchor:
            self._anchors[event.anchor] = _AnchoredValue(
                value, text, height=0, values=1, characters=len(text)
            )
        if is_typed and text == "<<":
            text = _MERGE_KEY
        self._add(value, text, position)

    def _on_start(self, event: Any, position: Position) -> None:
        if event.tag:
            self._check_tag(event.tag, position)
        if len(self._stack) >= MAX_DEPTH:
            raise too_deep(self._path, line=position[0])
        empty: Any = {} if type(event) is yaml.MappingStartEvent else []
        container = _OpenContainer(
            empty, {}, position, event.anchor, self._values, self._characters
        )
        self._stack.append(container)
        self._values += 1

    def _on_end(self, _event: Any, _position: Position) -> None:
        container = self._stack.pop()
        value = container.value
        for source in container.merges:
            self._merge(source, container)
        if container.positions:
            self._positions[id(value)] = (value, container.positions)
        if container.anchor:
            self._anchors[container.anchor] = _AnchoredValue(
                value,
                text=None,
                height=container.height,
                values=self._values - container.values_before,
                characters=self._characters - container.characters_before,
            )
        self._add(value, None, container.position, container.height)

    def _on_alias(self, event: Any, position: Position) -> None:
        anchored = self._anchors.get(event.anchor)
        if anchored is None:
            message = f"the alias `*{shorten(event.anchor)}` names no finished value"
            hint = (
                "Define the anchor above, "
                "or put quotes around text that starts with `*`."
            )
            raise self._error(message, position, hint)
        if len(self._stack) + anchored.height > MAX_DEPTH:
            raise too_deep(self._path, line=position[0])

        self._values += anchored.values
        self._characters += anchored.characters
        if self._values > MAX_YAML_VALUES or self._characters > MAX_FILE_BYTES:
            raise _aliases_too_large(self._path, line=position[0])
        self._add(anchored.value, anchored.text, position, anchored.height)

    def _check_tag(self, tag: str, position: Position) -> None:
        if tag not in _STANDARD_TAGS and tag not in _TEXT_TAGS:
            message = f"the tag `{shorten(tag)}` is not supported"
            hint = "Remove it, or put quotes around text that starts with `!`."
            raise self._error(message, position, hint)

    def _add(
        self, value: Any, text: str | None, position: Position, height: int = 0
    ) -> None:
        """Put a finished value in its container. If it is a key, its `text` counts."""
        if not self._stack:
            self._set_root(value, position)
            return
        parent = self._stack[-1]
        if height >= parent.height:
            parent.height = height + 1

        if type(parent.value) is list:
            parent.positions[len(parent.value)] = position
            parent.value.append(value)
        elif parent.pending_key is None:
            self._set_key(parent, text, position)
        elif parent.pending_key is _MERGE_KEY:
            sources = value if isinstance(value, list) else [value]
            parent.merges += tuple(sources)
            parent.pending_key = None
        else:
            parent.value[parent.pending_key] = value
            parent.pending_key = None

    def _set_root(self, value: Any, position: Position) -> None:
        if value is None:  # an empty document, as after a closing `---`
            return
        if self.root is not None:
            message = "a second document starts here"
            raise self._error(message, position, "Keep one a file.")
        self.root = value
        self._root_position = position

    def _set_key(
        self, parent: _OpenContainer, key: str | None, position: Position
    ) -> None:
        if key is None:
            hint = "Put quotes around text that starts with a bracket."
            raise self._error("a key must be text", position, hint)
        parent.pending_key = key
        if key is _MERGE_KEY:
            return
        if key in parent.positions:
            self.repeated_keys.append(repeated_key(self._path, key, position))
            if len(self.repeated_keys) == MAX_REPEATED_KEYS:
                raise InputError(*self.repeated_keys)
        parent.positions[key] = position

    def _merge(self, source: Any, into: _OpenContainer) -> None:
        if not isinstance(source, dict):
            message = "`<<` takes mappings only"
            raise self._error(message, into.position, "Point it at a mapping.")
        positions = self._positions_in(source)
        for key, value in source.items():
            if key not in into.value:
                into.value[key] = value
                into.positions[key] = positions[key]

    def _positions_in(self, value: Any) -> _Positions:
        """Empty for a scalar, and for an empty container."""
        if id(value) not in self._positions:
            return {}
        _, positions = self._positions[id(value)]
        return positions

    def _error(self, message: str, position: Position, hint: str) -> InputError:
        line, column = position
        return input_error(
            "syntax", message, path=self._path, line=line, column=column, hint=hint
        )


def _aliases_too_large(path: str, line: int) -> InputError:
    mebibytes = MAX_FILE_BYTES // 2**20
    message = f"aliases expand to over {MAX_YAML_VALUES:,} values or {mebibytes} MiB"
    hint = "Use fewer aliases."
    return input_error("too-large", message, path=path, line=line, hint=hint)
