"""Loading a module, and running one case on it."""

from __future__ import annotations

import importlib
import inspect
import io
import itertools
from collections.abc import AsyncIterator, Awaitable, Callable, Iterator
from contextlib import ExitStack
from time import perf_counter
from typing import Any

from . import awaiting, fixtures, mocks, probes
from .arguments import bind
from .facts import facts_of
from .forms import MAX_ITEMS, form_of
from .importing import import_file
from .problems import Problem, describe

# A result of such a type needs no awaiting or listing, and the test for that is slow.
_PLAIN_TYPES = {str, int, float, bool, list, dict, tuple, type(None)}

_units: dict[int, tuple[Any, Any]] = {}  # the target's module, and that of the fixtures
_failed_imports: dict[str, Problem] = {}


def load(request: dict[str, Any]) -> dict[str, Any]:
    unit = request["load"]
    if unit.get("dotted"):
        module = _import_once(unit["module"], importlib.import_module)
    else:
        module = _import_once(unit["module"], import_file)
    fixtures_module = None
    if unit.get("fixtures"):
        fixtures_module = _import_once(unit["fixtures"], import_file)
    _units[request["unit"]] = (module, fixtures_module)
    return {}


def _import_once(name: str, importer: Callable[[str], Any]) -> Any:
    """An import that failed is not run again, since it may have side effects."""
    if name not in _failed_imports:
        try:
            return importer(name)
        except BaseException as error:
            _failed_imports[name] = Problem("error", f"importing {name} raised", error)
    raise _failed_imports[name]


def run_case(request: dict[str, Any]) -> dict[str, Any]:
    module, fixtures_module = _units[request["unit"]]
    try:
        if "fixtures" not in request:
            return _run_with_mocks(module, request)
        with ExitStack() as stack:
            for name in request["fixtures"]:
                tear_down = fixtures.set_up(fixtures_module, name)
                stack.callback(tear_down)
            return _run_with_mocks(module, request)
    finally:
        awaiting.cancel_leftovers()


def _run_with_mocks(module: Any, request: dict[str, Any]) -> dict[str, Any]:
    if "mocks" in request:
        patches = [mocks.Patch(mock, module) for mock in request["mocks"]]
        reply: dict[str, Any] = mocks.call_with(
            patches, _call_and_read, module, request
        )
        reply["called"] = [patch.called for patch in patches]
    else:
        reply = _call_and_read(module, request)
    # Errors are described only now, since that uses functions that may be mocked.
    if "raised" in reply:
        reply["errors"] = facts_of(reply["raised"])
        reply["raised"] = describe(reply["raised"])
    for answer in reply.get("answers", ()):
        if answer and "raised" in answer:
            error = answer.pop("raised")
            if "errors" not in reply:
                reply["errors"] = facts_of(error)
    return reply


def _call_and_read(module: Any, request: dict[str, Any]) -> dict[str, Any]:
    """Reading the value runs the project's code too: a property, say."""
    reply: dict[str, Any] = {}
    text = None
    started = perf_counter()
    try:
        result, text = _call(module, request)
    except Problem:
        raise
    except BaseException as error:
        reply["raised"] = error
        result = probes.ErrorView(error)
    reply["milliseconds"] = (perf_counter() - started) * 1000
    try:
        reply["value"] = form_of(result)
    except BaseException as error:
        raise Problem("fail", "reading the returned value raised", error) from None
    if text is not None:
        reply["text"] = form_of(text)
    if "probes" in request:
        reply["answers"] = probes.answer_all(request["probes"], result)
    return reply


def _call(module: Any, request: dict[str, Any]) -> tuple[Any, str | bytes | None]:
    """The result and, if it is a stream of text chunks, their whole text."""
    function = _find_target(module, request)
    args, kwargs = bind(function, request["args"])
    if "kwargs" in request:
        kwargs.update(request["kwargs"])
    result = function(*args, **kwargs)
    # A new instance is the result itself, even if it can be awaited or iterated.
    if type(result) in _PLAIN_TYPES or isinstance(function, type):
        return result, None
    return _await_and_list(result)


def _find_target(module: Any, request: dict[str, Any]) -> Any:
    *owner_names, name = request["function"].split(".")
    owner = module
    for owner_name in owner_names:
        owner = _member(owner, owner_name, request)
    if isinstance(owner, type) and ("init" in request or _needs_instance(owner, name)):
        owner = _construct(owner, ".".join(owner_names), request.get("init", []))
        if mocks.is_property(inspect.getattr_static(owner, name, None)):
            return lambda: getattr(owner, name)
    target = _member(owner, name, request)
    if not callable(target):
        raise Problem("fail", f"`{request['function']}` is not a function or a class")
    return target


def _needs_instance(cls: type, name: str) -> bool:
    member = inspect.getattr_static(cls, name, None)
    return not isinstance(member, (staticmethod, classmethod, type))


def _construct(cls: type, shown: str, arguments: Any) -> Any:
    args, kwargs = bind(cls, arguments)
    try:
        return cls(*args, **kwargs)
    except Exception as error:
        raise Problem("fail", f"constructing {shown} raised", error) from None


def _member(owner: Any, name: str, request: dict[str, Any]) -> Any:
    try:
        return getattr(owner, name)
    except Exception:
        reason = f"`{request['function']}` is not defined"
        raise Problem("fail", reason, missing=name, known=dir(owner)) from None


def _await_and_list(result: Any) -> tuple[Any, str | bytes | None]:
    if isinstance(result, Awaitable):
        result = awaiting.wait_for(result)
    if isinstance(result, AsyncIterator):
        items = awaiting.wait_for(_collect(result))
    elif isinstance(result, Iterator) and not isinstance(result, io.IOBase):
        items = list(itertools.islice(result, MAX_ITEMS + 1))
    else:
        return result, None
    if len(items) > MAX_ITEMS:
        reason = f"yielded more than {MAX_ITEMS:,} items"
        raise Problem("fail", reason, cause="raised", error="too many items")
    return items, _joined(items)


def _joined(chunks: list[Any]) -> str | bytes | None:
    chunks = [chunk for chunk in chunks if chunk is not None]  # a delta with no text
    if all(isinstance(chunk, str) for chunk in chunks):
        return "".join(chunks)
    if all(isinstance(chunk, bytes) for chunk in chunks):
        return b"".join(chunks)
    return None


async def _collect(iterator: AsyncIterator[Any]) -> list[Any]:
    items = []
    async for item in iterator:
        items.append(item)
        if len(items) > MAX_ITEMS:
            break
    return items
