"""What an error and its causes say of themselves. targets/causes/ reads it."""

from __future__ import annotations

import contextlib
import errno
import json
import os
import traceback
from collections.abc import Mapping
from typing import Any

from .forms import class_names
from .importing import is_project_file

_MAX_ERRORS = 20
_MESSAGE_LENGTH = 4000
# Where HTTP clients keep these in their errors. `ResponseMetadata` is boto's.
_STATUS_PATHS = (
    "status_code",
    "status",
    "http_status",
    "response.status_code",
    "response.status",
    "response.ResponseMetadata.HTTPStatusCode",
)
_BODY_PATHS = ("body", "details", "response.text")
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
    readers = (_message, _status, _body, _retry_after, _code, _absent, _origin)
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


def _body(error: BaseException) -> dict[str, Any]:
    for path in _BODY_PATHS:
        body = _read(error, path)
        if isinstance(body, (dict, list)):
            body = json.dumps(body)
        if body and isinstance(body, str):
            return {"body": body[:_MESSAGE_LENGTH]}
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


def _absent(error: BaseException) -> dict[str, Any]:
    """What was not found."""
    if isinstance(error, FileNotFoundError) and error.filename:
        return {"path": os.path.abspath(os.fsdecode(error.filename))}
    if isinstance(error, ModuleNotFoundError):
        return {"module": error.name}
    return {"variable": vars(error).get("_unset_variable")}  # from variables.py


def _origin(error: BaseException) -> dict[str, Any]:
    """The library that raised the error, unless the project did."""
    *_, (frame, _) = traceback.walk_tb(error.__traceback__)
    file = frame.f_code.co_filename
    if is_project_file(file) and not file.startswith("<frozen"):
        return {}
    return {"library": frame.f_globals["__name__"].partition(".")[0]}
