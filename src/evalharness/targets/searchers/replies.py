"""Finding the files in a searcher's reply. What we cannot read is a failure, never an empty ranking."""

import json
import posixpath
import re
from typing import Any

from evalharness.expressions import parse_path
from evalharness.findings import shorten
from evalharness.suites.config import ReplyMapping
from evalharness.targets.causes.evidence import evidence_in_text
from evalharness.targets.searchers.failures import NotReady, SearchFailed, Unreadable

# Keys are compared in lower case, without `_` and `-`. Earlier ones win.
_LISTS = (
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
_PATHS = ("file", "path", "filepath", "relativepath", "relpath", "filename", "uri")
_HOLDERS = (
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
_BUSY = {
    "indexing",
    "initializing",
    "loading",
    "starting",
    "building",
    "pending",
    "notready",
}
STILL_INDEXING = re.compile(
    r"(?i)\b(?:(?:still|currently|is) indexing|being indexed|not ready|in progress)\b"
)
_FAILED = {
    "error",
    "failed",
    "failure",
    "fail",
    "timeout",
    "timedout",
    "unavailable",
    "unauthorized",
}
_NO_INDEX = re.compile(
    r"(?i)^(?:error|failed)\b|\bno index\b|\bnot indexed\b"
    r"|\bindex\b.{0,80}\b(?:not found|missing|does not exist)"
)
_NO_MATCH = re.compile(
    r"(?i)\b(?:no|0) (?:\w+ )?(?:results|matches|hits)\b"
)  # may go on to quote the query
_MAX_NESTING = 4
_MAX_PATH = 4096

# What surrounds the path in `1<tab>a.py<tab>0.83`, `a.py:12:matching text` or `a.py (0.83)`.
_LEADER = re.compile(r"^(?:-?[\d.]++\t)++(?=[^\t]*[./][A-Za-z])")
_TRAILER = re.compile(r"\t.*|:\d+(?:-\d+)?[: ].*|(?<=\w)[ ,]++\(?-?\d++\.\d++\)?$")
_COLOUR = re.compile(r"\x1b\[[\d;]*+[mK]")
_PATH_LINE = re.compile(
    r"[^\s\"<>|]*[^\s\"<>{}|:.!]|(?!.*(?:: |  ))[^\s\"<>|][^\"<>|]*\.\w{1,12}(?::[\d:-]+)?"
)
_JSON_START = re.compile(r'\{\s*(?:["}]|$)|\[\s*(?:[\[\]{"]|$)')


def read_reply(reply: Any, mapping: ReplyMapping) -> list[str]:
    """The files in a reply, which is text or decoded JSON, in order and with repeats. Raises SearchFailed."""
    try:
        value = _decode(reply, mapping.pattern) if isinstance(reply, str) else reply
        items = (
            _mapped_list(value, mapping.results)
            if mapping.results
            else _find_list(value, mapping)
        )
        return [_checked(_file_of(item, mapping.path), item) for item in items]
    except SearchFailed as failure:
        shown = (
            reply
            if isinstance(reply, str)
            else json.dumps(reply, ensure_ascii=False, default=repr)
        )
        failure.detail = f"The reply was:\n{shorten(shown.strip(), 1000)}"
        raise


def check_reply(text: str) -> None:
    """Raise NotReady or SearchFailed where a reply that need hold no files says that something is wrong."""
    try:
        value = json.loads(text)
    except (ValueError, RecursionError):
        value = None
    _check_status(value)


def _decode(text: str, pattern: str | None) -> Any:
    text = _COLOUR.sub("", text).lstrip("\ufeff").strip()
    if pattern and text:
        if files := re.findall(pattern, text, re.MULTILINE):
            return files
        check_reply(text)
        raise _not_files(text, "nothing in it matches `searcher.pattern`")
    try:
        return json.loads(text)
    except (ValueError, RecursionError):
        lines = [line.strip() for line in re.split("[\n\0]", text) if line.strip()]
    if not _JSON_START.match(text):
        return [_path_on(line) for line in lines]
    try:
        return [json.loads(line) for line in lines]
    except (ValueError, RecursionError):
        raise _unreadable("it is not valid JSON") from None


def _path_on(line: str) -> str:
    path = _TRAILER.sub("", _LEADER.sub("", line[: _MAX_PATH + 1]))
    if not _PATH_LINE.fullmatch(path):
        raise not_a_path(line, "a path")
    return path


def not_a_path(text: str, what: str) -> SearchFailed:
    remedy = "log to stderr, or pick the files out with `searcher.pattern`"
    return _not_files(text, f"`{shorten(text)}` is not {what}; {remedy}")


def _not_files(text: str, why: str) -> SearchFailed:
    if STILL_INDEXING.search(text):
        return NotReady(f"the searcher says: {shorten(text)}")
    return _unreadable(why)


def _mapped_list(value: Any, where: str) -> list[Any]:
    _check_status(value)
    if not isinstance(items := _follow(value, where), list):
        raise _unreadable(f"it has no list at `{where}`")
    return items


def _find_list(value: Any, mapping: ReplyMapping) -> list[Any]:
    for _ in range(_MAX_NESTING):
        if isinstance(value, list):
            return value
        if not isinstance(value, dict):
            raise _unreadable(f"it is `{_brief(value)}`, not a list of files")
        _check_status(value)
        fields = _by_loose_key(value)
        inner = [
            fields[key] for key in _LISTS if isinstance(fields.get(key), list | dict)
        ]
        if not inner or _are_places(
            fields.get("matches") or fields.get("chunks"), value
        ):
            break
        value = inner[0]
    if _file_of(value, mapping.path):  # JSON Lines with a single line
        return [value]
    raise _unreadable(
        "it has no list of files; say where that is with `searcher.results`"
    )


def _are_places(items: Any, holder: dict[Any, Any]) -> bool:
    """Whether they are places in one file, as in `{"file": "a.ts", "matches": [{"line": 3}]}`."""
    if not (
        isinstance(items, list) and items and isinstance(items[0], dict)
    ) or _file_of(items[0], None):
        return False
    return bool(posixpath.splitext(_file_of(holder, None) or "")[1])


def _check_status(value: Any) -> None:
    if not isinstance(value, dict):
        return
    fields = _by_loose_key(value)
    status = (
        _loosely(fields["status"]) if isinstance(fields.get("status"), str) else None
    )
    if status in _BUSY:
        raise NotReady(f"the searcher's status is `{fields['status']}`")
    if fields.get("ready") is False or fields.get("indexing") is True:
        raise NotReady("the searcher says that it is not ready")
    problem = fields.get("error") or fields.get("errors") or fields.get("iserror")
    code = fields.get("statuscode") or fields.get("status")
    failed = (
        status in _FAILED
        or fields.get("timedout") is True
        or (type(code) is int and code >= 400)
    )
    if problem or failed or fields.get("success") is False or fields.get("ok") is False:
        said = (problem is not True and problem) or fields.get("message") or value
        text = said if isinstance(said, str) else json.dumps(said, default=repr)
        reason = f"the searcher reported an error: {_brief(said)}"
        raise SearchFailed(reason, evidence=evidence_in_text(text))
    if isinstance(message := fields.get("message"), str) and [] in map(
        fields.get, _LISTS
    ):
        _check_message(_brief(message))


def _check_message(message: str) -> None:
    """Some searchers give the cause of an empty list only in words."""
    if _NO_MATCH.search(message):
        return
    if STILL_INDEXING.search(message):
        raise NotReady(f"the searcher says: {message}")
    if _NO_INDEX.search(message):
        raise SearchFailed(f"the searcher reported an error: {message}")


def _file_of(item: Any, where: str | None) -> Any:
    if where:
        return _follow(item, where)
    if isinstance(item, list) and item:  # a (path, score) pair
        item = item[0]
    if not isinstance(item, dict):
        return item
    fields = _by_loose_key(item)
    if fields.get("error"):
        _check_status(item)
    holders = [
        fields,
        *(
            _by_loose_key(fields[key])
            for key in _HOLDERS
            if isinstance(fields.get(key), dict)
        ),
    ]
    named = (holder.get(key) for holder in holders for key in _PATHS)
    # `source` is the file in some libraries' metadata, but beside the score it is as often the code itself.
    sources = (holder.get("source") for holder in holders[1:])
    files = [file for file in (*named, *sources) if file and isinstance(file, str)]
    if files and "/" not in files[0]:  # `file` may be the bare name, beside its `path`
        return next((file for file in files if file.endswith(f"/{files[0]}")), files[0])
    return next(iter(files), None)


def _checked(file: Any, item: Any) -> str:
    if (
        isinstance(file, str)
        and file.strip()
        and len(file) <= _MAX_PATH
        and file.strip().isprintable()
    ):
        return file
    _check_status(item)
    raise _unreadable(
        f"`{_brief(item)}` names no file; say where it does with `searcher.path`"
    )


def _follow(value: Any, where: str) -> Any:
    for step in parse_path(where):
        try:
            value = value[step] if isinstance(value, list | dict) else None  # type: ignore[index]
        except (LookupError, TypeError):
            return None
    return value


def _by_loose_key(value: dict[Any, Any]) -> dict[str, Any]:
    return {_loosely(str(key)): item for key, item in value.items()}


def _loosely(word: str) -> str:
    return re.sub("[ _-]", "", word.lower())


def _brief(value: Any) -> str:
    return shorten(
        value
        if isinstance(value, str)
        else json.dumps(value, ensure_ascii=False, default=repr),
        200,
    )


def _unreadable(why: str) -> Unreadable:
    return Unreadable(f"cannot read the searcher's reply: {why}")
