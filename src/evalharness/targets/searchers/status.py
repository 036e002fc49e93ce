"""Whether a reply says that the searcher has failed, or is still indexing."""

import json
import re
from typing import Any

from evalharness.findings import shorten
from evalharness.targets.causes.evidence import evidence_in_text
from evalharness.targets.external.failures import CallFailed, NotReady

# Where a reply may hold its results. Earlier keys win.
LIST_KEYS = (
    "results",
    "hits",
    "matches",
    "files",
    "paths",
    "items",
    "documents",
    "chunks",
    "result",
    "data",
)
_BUSY_STATUSES = {
    "indexing",
    "initializing",
    "loading",
    "starting",
    "building",
    "pending",
    "notready",
}
_FAILED_STATUSES = {
    "error",
    "failed",
    "failure",
    "fail",
    "timeout",
    "timedout",
    "unavailable",
    "unauthorized",
}

# `Still indexing, wait.`
_STILL_INDEXING = re.compile(
    r"(?i)\b(?:(?:still|currently|is) indexing|being indexed|not ready)\b"
)
_SEPARATOR = re.compile("[ _-]")  # in `not ready`, `file_path` or `file-path`


def says_indexing(text: str) -> bool:
    return bool(_STILL_INDEXING.search(text))


def check_reply(text: str) -> None:
    """Like `check_status`, for a reply that need not be JSON."""
    try:
        value = json.loads(text)
    except (ValueError, RecursionError):
        return
    check_status(value)


def check_status(value: Any) -> None:
    """Raises NotReady or CallFailed where the value says that something is wrong."""
    if not isinstance(value, dict):
        return
    fields = with_normal_keys(value)
    if _status(fields) in _BUSY_STATUSES:
        raise NotReady(f"the searcher's status is `{fields['status']}`")
    if fields.get("ready") is False or fields.get("indexing") is True:
        raise NotReady("the searcher says that it is not ready")

    error = fields.get("error") or fields.get("errors") or fields.get("iserror")
    if error and error is not True:
        raise _reported(error)
    if error or _says_failed(fields):
        raise _reported(fields.get("message") or value)

    message = fields.get("message")
    is_empty = any(fields.get(key) == [] for key in LIST_KEYS)
    if is_empty and isinstance(message, str) and says_indexing(message):
        raise NotReady(f"the searcher says: {brief(message)}")


def _status(fields: dict[str, Any]) -> str | None:
    status = fields.get("status")
    return _normal(status) if isinstance(status, str) else None


def _says_failed(fields: dict[str, Any]) -> bool:
    code = fields.get("statuscode") or fields.get("status")
    return (
        _status(fields) in _FAILED_STATUSES
        or (type(code) is int and code >= 400)
        or fields.get("timedout") is True
        or fields.get("success") is False
        or fields.get("ok") is False
    )


def _reported(error: Any) -> CallFailed:
    text = error if isinstance(error, str) else json.dumps(error, default=repr)
    reason = f"the searcher reported an error: {brief(error)}"
    return CallFailed(reason, evidence=evidence_in_text(text))


def with_normal_keys(value: dict[Any, Any]) -> dict[str, Any]:
    """So that `filePath` and `file_path` are both found as `filepath`."""
    return {_normal(str(key)): item for key, item in value.items()}


def _normal(word: str) -> str:
    return _SEPARATOR.sub("", word.lower())


def as_text(value: Any) -> str:
    if isinstance(value, str):
        return value
    return json.dumps(value, ensure_ascii=False, default=repr)


def brief(value: Any) -> str:
    return shorten(as_text(value), 200)
