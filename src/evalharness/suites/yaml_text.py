"""YAML 1.2 as JSON values. PyYAML parses; we build the values, since its own are 1.1's and unbounded."""

import re
from dataclasses import dataclass, field
from typing import Any

import yaml

from evalharness.findings import Finding, InputError, refusal
from evalharness.suites.documents import (
    MAX_DEPTH,
    Document,
    Keys,
    Position,
    repeated_key,
    too_deep,
    too_many_values,
)

MAX_YAML_VALUES = 1_000_000  # counted with aliases expanded

_WORDS: dict[str, Any] = {
    spelling: value
    for word, value in {"null": None, "true": True, "false": False, "~": None, "": None}.items()
    for spelling in (word, word.title(), word.upper())
}
_NUMBER = re.compile(
    r"(?P<decimal>[-+]?[0-9]{1,4000})|(?P<prefixed>0o[0-7]{1,3000}|0x[0-9a-fA-F]{1,3000})"
    r"|(?P<float>[-+]?(?:\.[0-9]++|[0-9]++(?:\.[0-9]*+)?)(?:[eE][-+]?[0-9]++)?)"
    r"|(?P<special>[-+]?\.(?:inf|Inf|INF)|\.(?:nan|NaN|NAN))"
)
_STANDARD_TAGS = {f"tag:yaml.org,2002:{name}" for name in ("null", "bool", "int", "float", "seq", "map")}
_TEXT_TAGS = {"!", "tag:yaml.org,2002:str"}


@dataclass(slots=True)
class _Node:
    value: Any
    position: Position
    text: str | None = None  # a scalar as written, for use as a key
    size: int = 1
    height: int = 0
    members: dict[str | int, tuple[Position, "_Node"]] | None = None


@dataclass(slots=True)
class _Open:
    node: _Node
    anchor: str | None
    key: _Node | None = None
    merges: list[_Node] = field(default_factory=list)


def parse_yaml(text: str, path: str) -> Document:
    if text.count("\n") + text.count(",") > MAX_YAML_VALUES:
        raise too_many_values(path, MAX_YAML_VALUES)
    builder = _Builder(path)
    try:
        for event in yaml.parse(text, Loader=getattr(yaml, "CSafeLoader", yaml.SafeLoader)):
            builder.take(event)
    except yaml.YAMLError as error:
        raise _syntax_error(error, text, path) from error
    if builder.repeats:
        raise InputError(*builder.repeats[:100])
    root = builder.root
    if root is None:
        raise refusal("syntax", "the file is empty", path=path, hint="Restore its content, or delete it.")

    def locate(keys: Keys) -> Position:
        position, node = root.position, root
        for key in keys:
            if not node.members or key not in node.members:
                break
            position, node = node.members[key]
        return position

    return Document(path, root.value, locate)


def _syntax_error(error: yaml.YAMLError, text: str, path: str) -> InputError:
    if isinstance(error, yaml.MarkedYAMLError) and error.problem_mark:
        problem, line, column = error.problem, error.problem_mark.line + 1, error.problem_mark.column + 1
    else:
        before = text.encode()[: getattr(error, "position", 0)]
        problem, line, column = getattr(error, "reason", str(error)), before.count(b"\n") + 1, None
    hint = "Indent with spaces. Put single quotes around text with a backslash, a `: ` or a leading symbol."
    return refusal("syntax", f"not valid YAML: {problem}", path=path, line=line, column=column, hint=hint)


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
        self.root: _Node | None = None
        self.repeats: list[Finding] = []
        self._path = path
        self._open: list[_Open] = []
        self._anchors: dict[str, _Node] = {}
        self._values = 0

    def take(self, event: Any) -> None:
        position = (event.start_mark.line + 1, event.start_mark.column + 1)
        if isinstance(event, yaml.ScalarEvent):
            self._check_tag(event.tag, position)
            typed = event.tag in _STANDARD_TAGS or (not event.style and event.tag is None)
            value = _plain_value(event.value) if typed else event.value
            self._add(_Node(value, position, event.value), event.anchor, 1)
        elif isinstance(event, yaml.CollectionStartEvent):
            self._check_tag(event.tag, position)
            if len(self._open) >= MAX_DEPTH:
                raise too_deep(self._path, position[0])
            empty: Any = {} if isinstance(event, yaml.MappingStartEvent) else []
            self._open.append(_Open(_Node(empty, position, height=1, members={}), event.anchor))
        elif isinstance(event, yaml.CollectionEndEvent):
            done = self._open.pop()
            self._merge(done)
            self._add(done.node, done.anchor, 1)
        elif isinstance(event, yaml.AliasEvent):
            node = self._anchors.get(event.anchor or "")
            if node is None:
                hint = "Define the anchor above, or put quotes around text that starts with `*`."
                raise self._error(f"the alias `*{event.anchor}` names no finished value", position, hint)
            if len(self._open) + node.height > MAX_DEPTH:
                raise too_deep(self._path, position[0])
            self._add(node, None, node.size)

    def _check_tag(self, tag: str | None, position: Position) -> None:
        if tag and tag not in _STANDARD_TAGS and tag not in _TEXT_TAGS:
            hint = "Remove it, or put quotes around text that starts with `!`."
            raise self._error(f"the tag `{tag}` is not supported", position, hint)

    def _add(self, node: _Node, anchor: str | None, new_values: int) -> None:
        self._values += new_values
        if self._values > MAX_YAML_VALUES:
            raise too_many_values(self._path, MAX_YAML_VALUES, node.position[0])
        if anchor:
            self._anchors[anchor] = node
        if self._open:
            self._add_member(self._open[-1], node)
        elif node.value is not None:
            if self.root:
                raise self._error("a second document starts here", node.position, "Keep one a file.")
            self.root = node

    def _add_member(self, parent: _Open, node: _Node) -> None:
        container, members = parent.node, parent.node.members
        assert members is not None
        container.size += node.size
        container.height = max(container.height, node.height + 1)
        if isinstance(container.value, list):
            members[len(members)] = (node.position, node)
            container.value.append(node.value)
        elif parent.key is None:
            parent.key = node
        else:
            key, parent.key = parent.key, None
            if key.text is None:
                hint = "Put quotes around text that starts with a bracket."
                raise self._error("a key must be text", key.position, hint)
            if key.text == "<<" and node.members is not None:
                several = isinstance(node.value, list)
                parent.merges += [item for _, item in node.members.values()] if several else [node]
            elif key.text in members:
                self.repeats.append(repeated_key(self._path, key.text, key.position))
            else:
                members[key.text] = (key.position, node)
                container.value[key.text] = node.value

    def _merge(self, done: _Open) -> None:
        assert done.node.members is not None
        for source in done.merges:
            if not isinstance(source.value, dict):
                raise self._error("`<<` takes mappings only", source.position, "Point it at a mapping.")
            for key, member in (source.members or {}).items():
                if done.node.members.setdefault(key, member) is member:
                    done.node.value[key] = member[1].value

    def _error(self, message: str, position: Position, hint: str) -> InputError:
        return refusal("syntax", message, path=self._path, line=position[0], column=position[1], hint=hint)
