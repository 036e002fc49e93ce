"""What one item of a searcher's reply names: a file, its lines, or an id."""

from collections.abc import Sequence
from typing import Any

from evalharness.expressions import parse_path
from evalharness.line_ranges import Lines, lines_after_path, lines_in_object
from evalharness.targets.searchers.base import ResultUnit
from evalharness.targets.searchers.paths import without_position
from evalharness.targets.searchers.status import check_status, with_normal_keys

# Where a result may name its file. Earlier keys win.
_PATH_KEYS = ("file", "path", "filepath", "relativepath", "relpath", "filename", "uri")
# Where a result may hold an object that has one of those keys.
_NESTED_KEYS = (
    "metadata",
    "meta",
    "payload",
    "source",
    "location",
    "document",
    "chunk",
    "file",
    "item",
)
# Where a result may hold its id. Earlier keys win.
_ID_KEYS = ("id", "docid", "documentid", "corpusid", "chunkid", "docno")
# What names a document that has no id.
_ADDRESS_KEYS = ("url", "uri", "file", "path", "filepath", "filename")


def name_of(item: Any, name_at: str | None, unit: ResultUnit) -> Any:
    """A result's file, or its id."""
    name = value_at(item, name_at) if name_at else _without_score(item)
    if isinstance(name, dict) and not name_at:
        return _id_in_object(name) if unit == "ids" else file_in_object(name)
    return _as_id(name) if unit == "ids" else name


def _without_score(item: Any) -> Any:
    """The first of a (result, score) pair."""
    return item[0] if isinstance(item, list) and item else item


def _as_id(value: Any) -> str | None:
    if type(value) is int:
        return str(value)
    return value if isinstance(value, str) else None


def _id_in_object(item: dict[Any, Any]) -> str | None:
    fields = with_normal_keys(item)
    if fields.get("error"):
        check_status(item)
    nested = _nested_objects(fields)
    values = []
    for keys in (_ID_KEYS, _ADDRESS_KEYS):
        values += [each.get(key) for each in (fields, *nested) for key in keys]
    values += [each.get("source") for each in nested]
    return next(filter(None, map(_as_id, values)), None)


def _lines_of(item: Any, file_at: str | None) -> Lines | None:
    """Those beside the result's file, or in one of its usual objects."""
    objects = [_without_score(item)]
    if file_at:
        objects.insert(0, _follow(item, parse_path(file_at)[:-1]))
    for each in objects:
        if not isinstance(each, dict):
            continue
        for fields in (each, *_nested_objects(with_normal_keys(each))):
            # LangChain for JavaScript keeps them under `metadata.loc`.
            loc = fields.get("loc")
            if lines := lines_in_object(loc if isinstance(loc, dict) else fields):
                return lines
    return None


def with_lines(file: str, item: Any, file_at: str | None) -> str:
    """Such as `a.py:10-20`. Of two accounts of its lines, one with an end counts."""
    lines = _lines_of(item, file_at)
    in_name = lines_after_path(file)
    if lines is None or (in_name and lines.first == lines.last):
        return file
    return f"{without_position(file)}:{lines}"


def _nested_objects(fields: dict[str, Any]) -> list[dict[str, Any]]:
    return [
        with_normal_keys(fields[key])
        for key in _NESTED_KEYS
        if isinstance(fields.get(key), dict)
    ]


def file_in_object(item: dict[Any, Any]) -> str | None:
    fields = with_normal_keys(item)
    if fields.get("error"):
        check_status(item)
    files = _named_files(fields)
    if not files:
        return None
    first = files[0]
    if "/" not in first:  # `file` may be the bare name, beside its `path`
        for file in files:
            if file.endswith(f"/{first}"):
                return file
    return first


def _named_files(fields: dict[str, Any]) -> list[str]:
    """All that may be the result's file, the likeliest first."""
    nested = _nested_objects(fields)
    values = []
    for each in (fields, *nested):
        values += [each.get(key) for key in _PATH_KEYS]
    # `source` is the file in some libraries' metadata. At the top it is often the code.
    values += [each.get("source") for each in nested]
    return [value for value in values if value and isinstance(value, str)]


def value_at(value: Any, where: str) -> Any:
    return _follow(value, parse_path(where))


def _follow(value: Any, steps: Sequence[str | int]) -> Any:
    for step in steps:
        if not isinstance(value, list | dict):
            return None
        try:
            value = value[step]  # type: ignore[index]
        except (LookupError, TypeError):
            return None
    return value
