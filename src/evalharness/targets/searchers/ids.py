"""Finding the id of a document or a chunk in one result."""

from collections.abc import Iterable
from typing import Any

# Where a result may hold its id. Earlier keys win.
_ID_KEYS = ("id", "docid", "documentid", "corpusid", "chunkid", "docno")
# What names a document that has no id.
_ADDRESS_KEYS = ("url", "uri", "file", "path", "filepath", "filename")


def as_id(value: Any) -> str | None:
    if type(value) is int:
        return str(value)
    return value if isinstance(value, str) else None


def id_in(fields: dict[str, Any], nested: Iterable[dict[str, Any]]) -> str | None:
    """`fields` are the result's own, and `nested` those of objects in it."""
    objects = [fields, *nested]
    values = [each.get(key) for each in objects for key in _ID_KEYS]
    values += [each.get(key) for each in objects for key in _ADDRESS_KEYS]
    # At the top, `source` is often the text.
    values += [each.get("source") for each in objects[1:]]
    return next(filter(None, map(as_id, values)), None)


def listed_ids(fields: dict[str, Any]) -> list[Any] | None:
    """The list under `ids`. Chroma wraps it in another, with an item for each query."""
    match fields.get("ids"):
        case [list(ids)] | list(ids):
            return ids
    return None
