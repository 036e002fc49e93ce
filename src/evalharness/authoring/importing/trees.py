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
    meanings,
    rank,
    words,
)
from evalharness.authoring.importing.labels import holds_labels, is_path
from evalharness.authoring.importing.rows import MAX_ROWS, Row, too_many_rows
from evalharness.suites.documents import Document, Keys
from evalharness.suites.loading import MAX_CASES

_WRAPPERS = {
    ("input",),
    ("var",),
    ("request",),
    ("param",),
    ("arg",),
    ("query",),
    ("question",),
}
_ABOUT_THE_FILE = {
    ("meta",),
    ("metadata",),
    ("config",),
    ("setting",),
    ("default",),
    ("schema",),
}


@dataclass(slots=True)
class _Found:
    keys: Keys
    fields: dict[str, Any]
    strength: int  # how surely one of its keys is the query


def tree_rows(document: Document, chosen: Mapping[str, str]) -> list[Row]:
    walker = _Walker(document.path, chosen)
    found = (
        walker.side_by_side(document.value)
        or walker.parallel_lists(document.value)
        or walker.records(document.value, ())
        or list(walker.keyed_by_query(document.value, ()))
    )
    found = [each for each in found if KEY_AS_QUERY not in each.fields] or found
    groups = [_group(document.value, each.keys) for each in found]
    several = len(set(groups)) > 1
    match = document.value.get("match") if isinstance(document.value, dict) else None
    for each, group in zip(found, groups, strict=True):
        if several:
            each.fields[GROUP] = group
        if match in ("any", "all"):
            each.fields.setdefault("match", match)
    return [_row(document, each) for each in found]


def _row(document: Document, found: _Found) -> Row:
    return Row(found.fields, document.path, lambda: document.locate(found.keys)[0])


def _group(value: Any, keys: Keys) -> str | None:
    """The name of what holds the query: the nearest `category` or `name` above it, else the keys."""
    name = None
    for key in keys[:-1]:
        value = value[key]
        if isinstance(value, dict):
            given = (
                value.get(word) for word in ("category", "name", "group", "type", "id")
            )
            name = next((each for each in given if isinstance(each, str)), name)
    path = [key for key in keys[:-1] if isinstance(key, str)]
    generic = {
        ("query",),
        ("question",),
        ("case",),
        ("test",),
        ("item",),
        ("example",),
        ("task",),
    }
    return name or next(
        (key for key in reversed(path) if words(key) not in generic), None
    )


def _is_text(value: Any) -> bool:
    if isinstance(value, list):  # several wordings of one question
        return bool(value) and all(isinstance(item, str) for item in value)
    return isinstance(value, str)


class _Walker:
    def __init__(self, path: str, chosen: Mapping[str, str]) -> None:
        self._path = path
        self._chosen = chosen
        self._visits = 0

    def records(self, value: Any, keys: Keys) -> list[_Found]:
        """Objects that have a key for the query."""
        strength = self._query_strength(value) if isinstance(value, dict) else 0
        if strength < STRONG:
            inner = self._records_within(value, keys)
            if any(each.strength > strength for each in inner):
                return inner
            if not strength:
                return []
        fields = self._flatten(value)
        if strength < STRONG and not self._has_labels(fields):
            return self._records_within(value, keys) if not keys else []
        if keys and isinstance(keys[-1], str):
            fields[OWN_KEY] = keys[-1]
        return [_Found(keys, fields, strength)]

    def _records_within(self, value: Any, keys: Keys) -> list[_Found]:
        found = {
            key: self.records(item, (*keys, key))
            for key, item in self._containers(value)
        }
        if any(len(each[0].keys) == len(keys) + 1 for each in found.values() if each):
            # The neighbour of a query is one too, so that what it lacks is reported.
            for key in [
                key
                for key, each in found.items()
                if not each and isinstance(value[key], dict)
            ]:
                fields = self._flatten(value[key])
                if isinstance(key, int) or self._has_labels(fields):
                    found[key] = [_Found((*keys, key), fields, 0)]
        return [record for each in found.values() for record in each]

    def side_by_side(self, value: Any) -> list[_Found]:
        """`{"queries": {ID: TEXT}, "relevant": {ID: LABELS}}`"""
        tables = {
            key: item for key, item in self._containers(value) if isinstance(item, dict)
        }
        for name, texts in tables.items():
            if isinstance(name, str) and rank(name, ("query",), self._chosen) >= STRONG:
                others = {
                    str(key): item
                    for key, item in tables.items()
                    if item.keys() & texts.keys()
                }
                if len(others) > 1 and all(map(_is_text, texts.values())):
                    self._count(len(texts) * len(others))
                    return [
                        _Found(
                            (name, id_),
                            {OWN_KEY: id_} | {k: t.get(id_) for k, t in others.items()},
                            0,
                        )
                        for id_ in texts
                    ]
        return []

    def parallel_lists(self, value: Any) -> list[_Found]:
        """`{"queries": [TEXT, …], "relevant": [[LABEL, …], …]}`"""
        lists = {
            k: item
            for k, item in self._containers(value)
            if isinstance(k, str) and isinstance(item, list)
        }
        for name, texts in lists.items():
            if rank(name, ("query",), self._chosen) >= STRONG and _is_text(texts):
                columns = {
                    key: item for key, item in lists.items() if len(item) == len(texts)
                }
                if any(isinstance(column[0], list) for column in columns.values()):
                    self._count(len(texts) * len(columns))
                    rows = (
                        dict(zip(columns, row, strict=True))
                        for row in zip(*columns.values(), strict=True)
                    )
                    return [
                        _Found((name, index), row, 0) for index, row in enumerate(rows)
                    ]
        return []

    def keyed_by_query(self, value: Any, keys: Keys) -> Iterator[_Found]:
        """`{TEXT: LABELS}`, `{TEXT: {"files": LABELS}}` and `[[TEXT, LABELS]]`"""
        if isinstance(value, list):
            for index, item in self._containers(value):
                if (
                    isinstance(item, list)
                    and len(item) == 2
                    and isinstance(item[0], str)
                ):
                    yield _Found(
                        (*keys, index),
                        {KEY_AS_QUERY: item[0], VALUE_AS_LABELS: item[1]},
                        0,
                    )
                else:
                    yield from self.keyed_by_query(item, (*keys, index))
        elif isinstance(value, dict):
            self._count(len(value))
            groups = [
                found
                for key, item in self._containers(value)
                for found in self._under(key, item, keys)
            ]
            if groups and not (
                keys and isinstance(keys[-1], int) and self._names_labels(value)
            ):
                yield from groups
            elif self._names_labels(
                value
            ):  # a query whose text is under a key that we do not know
                yield _Found(keys, self._flatten(value), 0)
            elif any(
                holds_labels(item) and (is_path(item) or type(item) is not str)
                for item in value.values()
            ):
                for key, item in value.items():
                    yield _Found(
                        (*keys, key), {KEY_AS_QUERY: key, VALUE_AS_LABELS: item}, 0
                    )

    def _under(self, key: str | int, item: Any, keys: Keys) -> Iterator[_Found]:
        if words(str(key)) in _ABOUT_THE_FILE or _is_label_map(item):
            return
        if isinstance(item, dict) and self._names_labels(item):
            yield _Found((*keys, key), {**self._flatten(item), KEY_AS_QUERY: key}, 0)
        elif isinstance(item, dict) or not holds_labels(item):
            yield from self.keyed_by_query(item, (*keys, key))

    def _names_labels(self, value: dict[str, Any]) -> bool:
        names = (
            name
            for name in value
            if " " not in name and rank(name, LABEL_ROLES, self._chosen)
        )
        return any(holds_labels(value[name]) for name in names)

    def _containers(self, value: Any) -> list[tuple[str | int, Any]]:
        if not isinstance(value, dict | list):
            return []
        self._count(len(value) // 4)  # most members are a query's keys
        members = value.items() if isinstance(value, dict) else enumerate(value)
        found = [(key, item) for key, item in members if isinstance(item, dict | list)]
        if len(found) > MAX_CASES:
            raise too_many_rows(self._path, MAX_CASES)
        self._count(len(found))
        return found

    def _count(self, visits: int) -> None:
        self._visits += visits
        if self._visits > 2 * MAX_ROWS:
            raise too_many_rows(self._path)

    def _query_strength(self, value: dict[str, Any]) -> int:
        self._count(len(value) // 4)
        wrapped = [
            (f"{key}.{name}", item)
            for key, inner in value.items()
            if isinstance(inner, dict) and (words(key) in _WRAPPERS or self._chosen)
            for name, item in inner.items()
            if words(key) in _WRAPPERS or f"{key}.{name}".lower() in self._chosen
        ]
        texts = (key for key, item in (*value.items(), *wrapped) if _is_text(item))
        return max((rank(key, ("query",), self._chosen) for key in texts), default=0)

    def _has_labels(self, fields: dict[str, Any]) -> bool:
        return any(
            meaning.role in LABEL_ROLES
            for key in fields
            for meaning in meanings(key, self._chosen)
        )

    def _flatten(self, value: dict[str, Any], prefix: str = "") -> dict[str, Any]:
        self._count(len(value) // 4)
        fields: dict[str, Any] = {}
        for key, item in value.items():
            name = prefix + key
            if (
                isinstance(item, dict)
                and not _is_label_map(item)
                and name.lower() not in self._chosen
            ):
                fields.update(self._flatten(item, f"{name}."))
            else:
                fields[name] = item
        return fields


def _is_label_map(value: Any) -> bool:
    """Whether the keys are labels, as in `{"src/a.py": 2}`."""
    if not isinstance(value, dict) or not value:
        return False
    return all(map(is_path, value)) or all(
        type(item) in (int, float) for item in value.values()
    )
