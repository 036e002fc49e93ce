"""What an error and its causes say of themselves. targets/causes/ reads it."""

from __future__ import annotations

import contextlib
import errno
import linecache
import os
import traceback
from collections.abc import Mapping
from types import FrameType
from typing import Any

from .forms import class_names
from .importing import is_project_file

_MAX_ERRORS = 20
_MESSAGE_LENGTH = 4000
_STATUSES = (
    "status_code",
    "status",
    "http_status",
    "response.status_code",
    "response.status",
)
_HEADERS = ("headers", "response.headers", "response.ResponseMetadata.HTTPHeaders")

raised_by_mocks: list[BaseException] = []  # in the present case


def facts_of(error: BaseException) -> list[dict[str, Any]]:
    """For the error and each that led to it, the outermost first."""
    chain = [error]
    for link in chain:
        for cause in _causes(link):
            if len(chain) < _MAX_ERRORS and not any(cause is known for known in chain):
                chain.append(cause)
    return [_facts(link) for link in chain]


def _causes(error: BaseException) -> list[BaseException]:
    group = _read(error, "exceptions")
    members = group if isinstance(group, (list, tuple)) else ()
    linked = [error.__cause__, error.__context__, _read(error, "reason"), *members]
    return [each for each in linked if isinstance(each, BaseException)]


def _facts(error: BaseException) -> dict[str, Any]:
    facts: dict[str, Any] = {
        "type": type(error).__name__,
        "classes": class_names(error),
        "mocked": any(error is each for each in raised_by_mocks),
    }
    # Reading an error runs the project's code, which may raise anything.
    for reader in (_message, _http, _code, _absent_file, _origin, _variables):
        with contextlib.suppress(Exception):
            facts.update(reader(error))
    return facts


def _read(value: Any, path: str) -> Any:
    """What lies at the dotted path of attributes and keys, or None."""
    try:
        for step in path.split("."):
            value = value[step] if isinstance(value, Mapping) else getattr(value, step)
    except Exception:
        return None
    return value


def _message(error: BaseException) -> dict[str, Any]:
    return {"message": str(error)[:_MESSAGE_LENGTH]}


def _http(error: BaseException) -> dict[str, Any]:
    places = [*_STATUSES, "response.ResponseMetadata.HTTPStatusCode"]
    if type(error).__module__.startswith("google."):
        places.append("code")
    facts: dict[str, Any] = {}
    for status in (_read(error, place) for place in places):
        if isinstance(status, int) and 100 <= status < 600:
            facts.setdefault("status", int(status))
    for headers in (_read(error, place) for place in _HEADERS):
        for name, value in headers.items() if hasattr(headers, "items") else ():
            if str(name).lower() == "retry-after":
                facts["retry_after"] = str(value)
    return facts


def _code(error: BaseException) -> dict[str, Any]:
    code = _read(error, "response.Error.Code") or _read(error, "code")
    if callable(code) and "RpcError" in class_names(error):
        code = code().name
    elif isinstance(error, OSError) and isinstance(error.errno, int):
        code = errno.errorcode.get(error.errno, code)
    return {"code": code} if isinstance(code, str) else {}


def _absent_file(error: BaseException) -> dict[str, Any]:
    if isinstance(error, FileNotFoundError) and error.filename:
        return {"path": os.path.abspath(os.fsdecode(error.filename))}
    return {}


def _frames(error: BaseException) -> list[tuple[FrameType, int]]:
    return list(traceback.walk_tb(error.__traceback__))


def _origin(error: BaseException) -> dict[str, Any]:
    frame, number = _frames(error)[-1]
    file = frame.f_code.co_filename
    if is_project_file(file) and not file.startswith("<frozen"):
        return {"line": linecache.getline(file, number).strip()[:500]}
    return {"library": frame.f_globals["__name__"].partition(".")[0]}


def _variables(error: Any) -> dict[str, Any]:
    if "_unset_variable" in vars(error):
        return {"variables": [error._unset_variable]}
    # pydantic's settings read the whole environment, so no look-up is seen.
    for frame, _ in _frames(error):
        if frame.f_globals["__name__"] == "pydantic_settings.main":
            settings = frame.f_locals.get(
                "__pydantic_self__", frame.f_locals.get("self")
            )
            if type(settings).__name__ == error.title:
                fields = [
                    str(each["loc"][0])
                    for each in error.errors()
                    if each["type"] == "missing"
                ]
                return {
                    "variables": [
                        _variable_for(field, type(settings)) for field in fields
                    ]
                }
    return {}


def _variable_for(field: str, settings: Any) -> str:
    is_alias = field not in settings.model_fields
    prefix = "" if is_alias else settings.model_config.get("env_prefix", "")
    name: str = prefix + field
    return name if settings.model_config.get("case_sensitive") else name.upper()
