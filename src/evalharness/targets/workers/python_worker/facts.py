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
_LINE_LENGTH = 500
# Where HTTP clients keep these in their errors. `ResponseMetadata` is boto's.
_STATUS_PATHS = (
    "status_code",
    "status",
    "http_status",
    "response.status_code",
    "response.status",
    "response.ResponseMetadata.HTTPStatusCode",
)
_HEADER_PATHS = ("headers", "response.headers", "response.ResponseMetadata.HTTPHeaders")

raised_by_mocks: list[BaseException] = []  # in the present case


def facts_of(error: BaseException) -> list[dict[str, Any]]:
    """For the error and each that led to it, the outermost first."""
    chain = [error]
    for link in chain:  # which grows as we go
        for cause in _causes(link):
            if len(chain) < _MAX_ERRORS and not _is_among(cause, chain):
                chain.append(cause)
    return [_own_facts(link) for link in chain]


def _is_among(error: BaseException, errors: list[BaseException]) -> bool:
    """By identity, since `in` would run the project's `__eq__`."""
    return any(error is each for each in errors)


def _causes(error: BaseException) -> list[BaseException]:
    linked = [error.__cause__, error.__context__, _read(error, "reason")]
    group_members = _read(error, "exceptions")
    if isinstance(group_members, (list, tuple)):
        linked.extend(group_members)
    return [each for each in linked if isinstance(each, BaseException)]


def _own_facts(error: BaseException) -> dict[str, Any]:
    facts: dict[str, Any] = {
        "type": type(error).__name__,
        "classes": class_names(error),
        "mocked": _is_among(error, raised_by_mocks),
    }
    readers = (
        _message,
        _status,
        _retry_after,
        _code,
        _absent_file,
        _origin,
        _variables,
    )
    for reader in readers:
        # Reading an error runs the project's code, which may raise anything.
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


def _status(error: BaseException) -> dict[str, Any]:
    paths = list(_STATUS_PATHS)
    if type(error).__module__.startswith("google."):
        paths.append("code")  # elsewhere a code may be any number
    for path in paths:
        status = _read(error, path)
        if isinstance(status, int) and 100 <= status < 600:
            return {"status": int(status)}
    return {}


def _retry_after(error: BaseException) -> dict[str, Any]:
    facts = {}
    for path in _HEADER_PATHS:
        headers = _read(error, path)
        if not hasattr(headers, "items"):
            continue
        for name, value in headers.items():
            if str(name).lower() == "retry-after":
                facts["retry_after"] = str(value)
    return facts


def _code(error: BaseException) -> dict[str, Any]:
    code = _read(error, "response.Error.Code") or _read(error, "code")
    if callable(code) and "RpcError" in class_names(error):  # gRPC
        code = code().name
    elif isinstance(error, OSError) and isinstance(error.errno, int):
        code = errno.errorcode.get(error.errno, code)
    if isinstance(code, str):
        return {"code": code}
    return {}


def _absent_file(error: BaseException) -> dict[str, Any]:
    if isinstance(error, FileNotFoundError) and error.filename:
        return {"path": os.path.abspath(os.fsdecode(error.filename))}
    return {}


def _frames(error: BaseException) -> list[tuple[FrameType, int]]:
    return list(traceback.walk_tb(error.__traceback__))


def _origin(error: BaseException) -> dict[str, Any]:
    """The project's line that raised the error, or else the library that did."""
    frame, line_number = _frames(error)[-1]
    file = frame.f_code.co_filename
    if is_project_file(file) and not file.startswith("<frozen"):
        line = linecache.getline(file, line_number)
        return {"line": line.strip()[:_LINE_LENGTH]}
    module_name = frame.f_globals["__name__"]
    return {"library": module_name.partition(".")[0]}


def _variables(error: Any) -> dict[str, Any]:
    if "_unset_variable" in vars(error):  # put there by variables.py
        return {"variables": [error._unset_variable]}
    # pydantic's settings read the whole environment, so no look-up is seen.
    settings_class = _failed_settings_class(error)
    if settings_class is None:
        return {}
    variables = []
    for problem in error.errors():
        if problem["type"] == "missing":
            field = str(problem["loc"][0])
            variables.append(_variable_for(field, settings_class))
    return {"variables": variables}


def _failed_settings_class(error: Any) -> type | None:
    """The class of pydantic's settings whose validation raised the error."""
    for frame, _ in _frames(error):
        if frame.f_globals["__name__"] != "pydantic_settings.main":
            continue
        local_names = frame.f_locals
        settings = local_names.get("__pydantic_self__", local_names.get("self"))
        if type(settings).__name__ == error.title:
            return type(settings)
    return None


def _variable_for(field: str, settings_class: Any) -> str:
    config = settings_class.model_config
    name = field
    if field in settings_class.model_fields:  # else it is an alias, which has no prefix
        name = config.get("env_prefix", "") + field
    if config.get("case_sensitive"):
        return name
    return name.upper()
