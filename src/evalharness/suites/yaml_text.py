"""YAML 1.2 as JSON values.

PyYAML parses, and we build the values: its own follow YAML 1.1, and have no bounds.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any

import yaml

from evalharness.findings import InputError, input_error, shorten
from evalharness.suites.documents import (
    MAX_DEPTH,
    Document,
    Keys,
    Position,
    check_counts,
    check_depth,
    empty_file,
    pasting_hint,
    repeated_key,
    syntax_error,
    too_deep,
    too_many,
)
from evalharness.system.files import MAX_FILE_BYTES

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


@dataclass(slots=True)
class _YamlNode:
    value: Any
    position: Position  # in a mapping, that of its key
    members: "dict[str | int, _YamlNode] | None" = None
    text: str | None = None  # a scalar as written, for use as a key

    def locate(self, keys: Keys) -> Position:
        if keys and self.members and keys[0] in self.members:
            return self.members[keys[0]].locate(keys[1:])
        return self.position


def parse_yaml(text: str, path: str) -> Document:
    check_counts(text, path)
    try:
        root = _YamlReader(text, path).root()
    except yaml.YAMLError as error:
        raise _syntax_error(error, text, path) from error
    check_depth(root.value, path)  # which aliases add to
    return Document(path, root.value, root.locate)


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
        column = 1
    if "nesting depth" in str(problem):  # libyaml's own limit
        return too_deep(path, line)

    message = f"not valid YAML: {problem}"
    hint = pasting_hint(text, line) or (
        "Indent with spaces. Put single quotes around text "
        "with a backslash, a `: ` or a leading symbol."
    )
    return syntax_error(message, path, (line, column), hint)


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


class _YamlReader:
    """Builds the value from the parser's events, and notes where each part stands."""

    def __init__(self, text: str, path: str) -> None:
        # PyYAML has the C loader only where it was built with libyaml.
        self._events = yaml.parse(text, getattr(yaml, "CSafeLoader", yaml.SafeLoader))
        self._path = path
        # The size so far, with aliases expanded.
        self._values = 0
        self._characters = 0
        # Each with the values and the characters that an alias of it adds.
        self._anchors: dict[str, tuple[_YamlNode, int, int]] = {}

    def root(self) -> _YamlNode:
        root = None
        for event in self._events:
            if not isinstance(event, yaml.NodeEvent):
                continue
            node = self._read(event, depth=0)
            if node.value is None:  # an empty document, as after a closing `---`
                continue
            if root:
                message = "a second document starts here"
                raise self._error(message, node.position, "Keep one a file.")
            root = node
        if root is None:
            raise empty_file(self._path)
        return root

    def _read(self, event: Any, depth: int) -> _YamlNode:
        """The value that starts with this event, within `depth` containers."""
        position = (event.start_mark.line + 1, event.start_mark.column + 1)
        if type(event) is yaml.AliasEvent and event.anchor:
            return self._alias(event.anchor, position)
        if event.tag and event.tag not in _STANDARD_TAGS | _TEXT_TAGS:
            message = f"the tag `{shorten(event.tag)}` is not supported"
            hint = "Remove it, or put quotes around text that starts with `!`."
            raise self._error(message, position, hint)

        values_before = self._values
        characters_before = self._characters
        self._values += 1
        if self._values > MAX_YAML_VALUES:
            hint = "Split it, or save it as JSON."
            raise too_many("values", MAX_YAML_VALUES, self._path, hint)

        if type(event) is yaml.ScalarEvent:
            node = self._scalar(event, position)
        elif depth >= MAX_DEPTH:
            raise too_deep(self._path, line=position[0])
        elif type(event) is yaml.MappingStartEvent:
            node = self._mapping(self._children(depth), position)
        else:
            items = list(self._children(depth))
            value = [item.value for item in items]
            node = _YamlNode(value, position, dict(enumerate(items)))

        if event.anchor:
            values = self._values - values_before
            characters = self._characters - characters_before
            self._anchors[event.anchor] = (node, values, characters)
        return node

    def _children(self, depth: int) -> Iterator[_YamlNode]:
        for event in self._events:
            if isinstance(event, yaml.CollectionEndEvent):
                return
            yield self._read(event, depth + 1)

    def _scalar(self, event: Any, position: Position) -> _YamlNode:
        text = event.value
        self._characters += len(text)
        # Quotes and blocks hold text, unless a tag says otherwise.
        is_typed = event.tag in _STANDARD_TAGS if event.tag else not event.style
        if not is_typed:
            return _YamlNode(text, position, text=text)
        as_key = _MERGE_KEY if text == "<<" else text
        return _YamlNode(_typed_value(text), position, text=as_key)

    def _mapping(self, children: Iterator[_YamlNode], position: Position) -> _YamlNode:
        members: dict[str | int, _YamlNode] = {}
        merged: list[_YamlNode] = []
        for key in children:
            if key.text is None:
                hint = "Put quotes around text that starts with a bracket."
                raise self._error("a key must be text", key.position, hint)
            member = next(children)
            member.position = key.position
            if key.text is _MERGE_KEY:
                merged.append(member)
                continue
            if key.text in members:
                raise repeated_key(self._path, key.text, key.position)
            members[key.text] = member

        for source in merged:
            self._merge(source, members)
        value = {name: member.value for name, member in members.items()}
        return _YamlNode(value, position, members)

    def _merge(self, source: _YamlNode, into: dict[str | int, _YamlNode]) -> None:
        """`source` is what a `<<` names: a mapping, or a list of them."""
        members = source.members or {}
        mappings = members.values() if isinstance(source.value, list) else [source]
        for mapping in mappings:
            if not isinstance(mapping.value, dict):
                message = "`<<` takes mappings only"
                raise self._error(message, source.position, "Point it at a mapping.")
            for key, member in (mapping.members or {}).items():
                into.setdefault(key, member)

    def _alias(self, anchor: str, position: Position) -> _YamlNode:
        if anchor not in self._anchors:
            message = f"the alias `*{shorten(anchor)}` names no finished value"
            hint = (
                "Define the anchor above, "
                "or put quotes around text that starts with `*`."
            )
            raise self._error(message, position, hint)
        node, values, characters = self._anchors[anchor]
        self._values += values
        self._characters += characters
        if self._values > MAX_YAML_VALUES or self._characters > MAX_FILE_BYTES:
            limits = f"{MAX_YAML_VALUES:,} values or {MAX_FILE_BYTES // 2**20} MiB"
            message = f"aliases expand to over {limits}"
            hint = "Use fewer aliases."
            raise input_error(
                "too-large", message, path=self._path, line=position[0], hint=hint
            )
        return replace(node, position=position)

    def _error(self, message: str, position: Position, hint: str) -> InputError:
        return syntax_error(message, self._path, position, hint)
