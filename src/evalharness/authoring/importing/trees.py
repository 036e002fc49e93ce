"""Rows from JSON, YAML or TOML, wherever in the file the queries stand."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any

from evalharness.authoring.importing.keys import (
    GROUP,
    KEY_AS_QUERY,
    LABEL_ROLES,
    OWN_KEY,
    STRONG,
    VALUE_AS_LABELS,
    rank,
    words,
)
from evalharness.authoring.importing.labels import holds_labels, is_number, is_path
from evalharness.authoring.importing.rows import (
    MAX_ROWS,
    Row,
    too_many_queries,
    too_many_rows,
)
from evalharness.suites.documents import Document, Keys
from evalharness.suites.loading import MAX_CASES

# Keys, in the singular, whose object may hold the query: `{"input": {"text": …}}`.
_WRAPPERS = {"input", "var", "request", "param", "arg", "query", "question"}
_METADATA = {"meta", "metadata", "config", "setting", "default", "schema"}
# A list under one of these is no category.
_GENERIC_GROUPS = {"query", "question", "case", "test", "item", "example", "task"}
_GROUP_NAME_KEYS = ("category", "name", "group", "type", "id")
_MAX_WORK = 2 * MAX_ROWS


@dataclass(slots=True)
class _QueryNode:
    keys: Keys  # where it is in the document
    fields: dict[str, Any]
    query_rank: int = 0  # how surely one of its keys is the query


def tree_rows(document: Document, chosen: Mapping[str, str]) -> list[Row]:
    root = document.value
    nodes = _QueryFinder(document.path, chosen).find(root)
    groups = [_group_name(root, node.keys) for node in nodes]
    if len(set(groups)) > 1:
        for node, group in zip(nodes, groups, strict=True):
            node.fields[GROUP] = group
    if isinstance(root, dict) and root.get("match") in ("any", "all"):
        for node in nodes:
            node.fields.setdefault("match", root["match"])
    return [_row(document, node) for node in nodes]


def _row(document: Document, node: _QueryNode) -> Row:
    def find_line() -> int:
        return document.locate(node.keys)[0]

    return Row(node.fields, document.path, find_line)


def _group_name(root: Any, keys: Keys) -> str | None:
    """The nearest `category` or `name` above the query, or else the nearest key."""
    given_name = key_name = None
    value = root
    for key in keys[:-1]:
        value = value[key]
        if isinstance(key, str) and not _is_one_of(key, _GENERIC_GROUPS):
            key_name = key
        if (name := _given_name(value)) is not None:
            given_name = name
    return given_name or key_name


def _given_name(group: Any) -> str | None:
    if isinstance(group, dict):
        for key in _GROUP_NAME_KEYS:
            if isinstance(name := group.get(key), str):
                return name
    return None


class _QueryFinder:
    """Tries each layout in turn, and gives up on a document that is too much work."""

    def __init__(self, path: str, chosen: Mapping[str, str]) -> None:
        self._path = path
        self._chosen = chosen
        self._work = 0

    def find(self, root: Any) -> list[_QueryNode]:
        nodes = (
            self._parallel_objects(root)
            or self._parallel_lists(root)
            or self._records(root, ())
            or list(self._pairs(root, ()))
        )
        # Beside real records, what looks like a pair is something else.
        records = [node for node in nodes if KEY_AS_QUERY not in node.fields]
        return records or nodes

    def _parallel_objects(self, root: Any) -> list[_QueryNode]:
        """`{"queries": {ID: TEXT}, "relevant": {ID: LABELS}}`"""
        objects = self._named_children(root, dict)
        for name, texts in objects.items():
            if self._query_rank(name) < STRONG:
                continue
            columns = {
                key: item for key, item in objects.items() if item.keys() & texts.keys()
            }
            if len(columns) > 1 and all(map(_is_text, texts.values())):
                self._count_work(len(texts) * len(columns))
                nodes = []
                for id_ in texts:
                    fields = {key: column.get(id_) for key, column in columns.items()}
                    nodes.append(_QueryNode((name, id_), {OWN_KEY: id_, **fields}))
                return nodes
        return []

    def _parallel_lists(self, root: Any) -> list[_QueryNode]:
        """`{"queries": [TEXT, …], "relevant": [[LABEL, …], …]}`"""
        lists = self._named_children(root, list)
        for name, texts in lists.items():
            if self._query_rank(name) < STRONG or not _is_text(texts):
                continue
            columns = {
                key: item for key, item in lists.items() if len(item) == len(texts)
            }
            if any(isinstance(column[0], list) for column in columns.values()):
                self._count_work(len(texts) * len(columns))
                nodes = []
                for index in range(len(texts)):
                    fields = {key: column[index] for key, column in columns.items()}
                    nodes.append(_QueryNode((name, index), fields))
                return nodes
        return []

    def _records(self, value: Any, keys: Keys) -> list[_QueryNode]:
        """Objects that have a key for the query: `{"query": TEXT, "files": LABELS}`"""
        query_rank = self._best_query_rank(value)
        if query_rank < STRONG:
            # A `title` or a `description` may be that of a group of queries.
            inner = self._records_within(value, keys)
            if any(node.query_rank > query_rank for node in inner):
                return inner
            if not query_rank:
                return []
        fields = self._flatten(value)
        if query_rank < STRONG and not self._has_label_key(fields):
            if keys:
                return []
            return self._records_within(value, keys)  # the title was the file's
        if keys and isinstance(keys[-1], str):
            fields[OWN_KEY] = keys[-1]
        return [_QueryNode(keys, fields, query_rank)]

    def _records_within(self, value: Any, keys: Keys) -> list[_QueryNode]:
        found = {}
        has_query_child = False
        for key, child in self._children(value):
            child_keys = (*keys, key)
            found[key] = self._records(child, child_keys)
            if found[key] and found[key][0].keys == child_keys:
                has_query_child = True

        nodes = []
        for key, records in found.items():
            nodes += records
            if has_query_child and not records and isinstance(value[key], dict):
                # The sibling of a query is one too, so that what it lacks is reported.
                fields = self._flatten(value[key])
                if isinstance(key, int) or self._has_label_key(fields):
                    nodes.append(_QueryNode((*keys, key), fields))
        return nodes

    def _pairs(self, value: Any, keys: Keys) -> Iterator[_QueryNode]:
        if isinstance(value, list):
            yield from self._pairs_in_list(value, keys)
        elif isinstance(value, dict):
            yield from self._pairs_in_object(value, keys)

    def _pairs_in_list(self, value: list[Any], keys: Keys) -> Iterator[_QueryNode]:
        """`[[TEXT, LABELS], …]`"""
        for index, item in self._children(value):
            match item:
                case [str(text), labels]:
                    yield _pair((*keys, index), text, labels)
                case _:
                    yield from self._pairs(item, (*keys, index))

    def _pairs_in_object(
        self, value: dict[str, Any], keys: Keys
    ) -> Iterator[_QueryNode]:
        """`{TEXT: LABELS, …}`"""
        self._count_work(len(value))
        nested: list[_QueryNode] = []
        for key, child in self._children(value):
            nested += self._pairs_in_member(child, (*keys, key))

        is_list_item = bool(keys) and isinstance(keys[-1], int)
        if (is_list_item or not nested) and self._has_labels(value):
            # A record whose query is under a key that we do not know.
            yield _QueryNode(keys, self._flatten(value))
        elif nested:
            yield from nested
        elif any(map(_is_surely_labels, value.values())):
            for text, labels in value.items():
                yield _pair((*keys, text), text, labels)

    def _pairs_in_member(self, member: Any, keys: Keys) -> Iterator[_QueryNode]:
        """`TEXT: {"files": LABELS}`, or a group of pairs."""
        name = keys[-1]
        if _is_one_of(str(name), _METADATA) or _is_label_map(member):
            return
        if isinstance(member, dict) and self._has_labels(member):
            yield _QueryNode(keys, {**self._flatten(member), KEY_AS_QUERY: name})
        elif isinstance(member, dict) or not holds_labels(member):
            yield from self._pairs(member, keys)

    def _query_rank(self, key: str) -> int:
        return rank(key, ("query",), self._chosen)

    def _best_query_rank(self, value: Any) -> int:
        if not isinstance(value, dict):
            return 0
        self._count_members(value)
        members = [*value.items(), *self._wrapped_members(value)]
        ranks = [self._query_rank(key) for key, item in members if _is_text(item)]
        return max(ranks, default=0)

    def _wrapped_members(self, value: dict[str, Any]) -> Iterator[tuple[str, Any]]:
        """Members one level down that could be the query, such as `input.text`."""
        for outer, child in value.items():
            if not isinstance(child, dict):
                continue
            is_wrapper = _is_one_of(outer, _WRAPPERS)
            if not is_wrapper and not self._chosen:
                continue
            for inner, item in child.items():
                key = f"{outer}.{inner}"
                if is_wrapper or key.lower() in self._chosen:
                    yield key, item

    def _has_label_key(self, fields: dict[str, Any]) -> bool:
        return any(rank(key, LABEL_ROLES, self._chosen) for key in fields)

    def _has_labels(self, value: dict[str, Any]) -> bool:
        """Whether a key is named for labels, and holds some."""
        for key, item in value.items():
            if " " in key:  # a query's text, whichever words it holds
                continue
            if rank(key, LABEL_ROLES, self._chosen) and holds_labels(item):
                return True
        return False

    def _flatten(self, value: dict[str, Any], prefix: str = "") -> dict[str, Any]:
        """`{"a": {"b": "c"}}` gives `{"a.b": "c"}`."""
        self._count_members(value)
        fields: dict[str, Any] = {}
        for key, item in value.items():
            name = prefix + key
            is_nested = isinstance(item, dict) and not _is_label_map(item)
            if is_nested and name.lower() not in self._chosen:
                fields.update(self._flatten(item, f"{name}."))
            else:
                fields[name] = item
        return fields

    def _children(self, value: Any) -> list[tuple[str | int, Any]]:
        """The members that are objects or lists, each with its key or index."""
        if not isinstance(value, dict | list):
            return []
        self._count_members(value)
        members = value.items() if isinstance(value, dict) else enumerate(value)
        found = [(key, item) for key, item in members if isinstance(item, dict | list)]
        if len(found) > MAX_CASES:
            raise too_many_queries(self._path)
        self._count_work(len(found))
        return found

    def _named_children(self, value: Any, kind: type) -> dict[str, Any]:
        return {
            key: child
            for key, child in self._children(value)
            if isinstance(key, str) and isinstance(child, kind)
        }

    def _count_members(self, value: dict[str, Any] | list[Any]) -> None:
        self._count_work(len(value) // 4)  # most members are a query's keys, not rows

    def _count_work(self, amount: int) -> None:
        self._work += amount
        if self._work > _MAX_WORK:
            raise too_many_rows(self._path)


def _pair(keys: Keys, text: str, labels: Any) -> _QueryNode:
    return _QueryNode(keys, {KEY_AS_QUERY: text, VALUE_AS_LABELS: labels})


def _is_one_of(key: str, names: set[str]) -> bool:
    """Whether the key is one of the words, in any case and number."""
    said = words(key)
    return len(said) == 1 and said[0] in names


def _is_text(value: Any) -> bool:
    if isinstance(value, list):  # several wordings of one question
        return bool(value) and all(isinstance(item, str) for item in value)
    return isinstance(value, str)


def _is_surely_labels(value: Any) -> bool:
    """A single word could be any setting's value, so text must be a path."""
    if isinstance(value, str) and not is_path(value):
        return False
    return holds_labels(value)


def _is_label_map(value: Any) -> bool:
    """Whether the keys are labels, as in `{"src/a.py": 2}`."""
    if not isinstance(value, dict) or not value:
        return False
    return all(map(is_path, value)) or all(map(is_number, value.values()))
