"""Loading a module, and running one case on it."""

from __future__ import annotations

import importlib
import inspect
import io
import itertools
from collections.abc import AsyncIterator, Awaitable, Callable, Iterator
from contextlib import ExitStack
from typing import Any

from . import awaiting, fixtures, mocks, probes
from .facts import facts_of
from .forms import MAX_ITEMS, form_of
from .importing import import_file
from .problems import Problem, describe

_PLAIN = {str, int, float, bool, list, dict, tuple, type(None)}

_units: dict[int, tuple[Any, Any]] = {}  # the target's module, and that of the fixtures
_broken: dict[str, Problem] = {}


def load(request: dict[str, Any]) -> dict[str, Any]:
    unit = request["load"]
    module = _imported(
        unit["module"], importlib.import_module if unit.get("dotted") else import_file
    )
    _units[request["unit"]] = (
        module,
        unit.get("fixtures") and _imported(unit["fixtures"], import_file),
    )
    return {}


def _imported(name: str, importer: Callable[[str], Any]) -> Any:
    if name not in _broken:
        try:
            return importer(name)
        except BaseException as error:
            _broken[name] = Problem("error", f"importing {name} raised", error)
    raise _broken[name]


def run_case(request: dict[str, Any]) -> dict[str, Any]:
    module, fixtures_module = _units[request["unit"]]
    try:
        if "fixtures" not in request:
            return _observe(module, request)
        with ExitStack() as stack:
            for name in request["fixtures"]:
                fixtures.enter(fixtures_module, name, stack)
            return _observe(module, request)
    finally:
        awaiting.cancel_leftovers()


def _observe(module: Any, request: dict[str, Any]) -> dict[str, Any]:
    if "mocks" in request:
        stand_ins = [mocks.StandIn(mock, module) for mock in request["mocks"]]
        reply: dict[str, Any] = mocks.during(stand_ins, _examine, module, request)
        reply["called"] = [stand_in.called for stand_in in stand_ins]
    else:
        reply = _examine(module, request)
    if (
        "raised" in reply
    ):  # only now, since a traceback is made with functions that may be mocked
        reply["errors"] = facts_of(reply["raised"])
        reply["raised"] = describe(reply["raised"])
    for answer in reply.get("answers", ()):
        if (
            answer
            and (error := answer.pop("raised", None)) is not None
            and "errors" not in reply
        ):
            reply["errors"] = facts_of(error)
    return reply


def _examine(module: Any, request: dict[str, Any]) -> dict[str, Any]:
    """Call the target and read its value, which runs the project's code too: a property, say."""
    reply: dict[str, Any] = {}
    try:
        result = _call(module, request)
    except Problem:
        raise
    except BaseException as error:
        reply["raised"] = error
        result = probes.Raised(error)
    try:
        reply["value"] = form_of(result)
    except BaseException as error:
        raise Problem("fail", "reading the returned value raised", error) from None
    if "probes" in request:
        reply["answers"] = probes.answer_all(request["probes"], result)
    return reply


def _call(module: Any, request: dict[str, Any]) -> Any:
    function = _find_target(module, request)
    args, kwargs = _bind(function, request["args"])
    result = function(*args, **{**kwargs, **request.get("kwargs", {})})
    return (
        result
        if type(result) in _PLAIN or isinstance(function, type)
        else _settled(result)
    )


def _find_target(module: Any, request: dict[str, Any]) -> Any:
    *owners, name = request["function"].split(".")
    owner = module
    for step in owners:
        owner = _member(owner, step, request)
    if isinstance(owner, type) and ("init" in request or _needs_instance(owner, name)):
        args, kwargs = _bind(owner, request.get("init", []))
        try:
            owner = owner(*args, **kwargs)
        except Exception as error:
            raise Problem(
                "fail", f"constructing {'.'.join(owners)} raised", error
            ) from None
        if mocks.is_property(inspect.getattr_static(owner, name, None)):
            return lambda: getattr(owner, name)
    target = _member(owner, name, request)
    if not callable(target):
        raise Problem("fail", f"`{request['function']}` is not a function or a class")
    return target


def _needs_instance(cls: type, name: str) -> bool:
    return not isinstance(
        inspect.getattr_static(cls, name, None), (staticmethod, classmethod, type)
    )


def _member(owner: Any, name: str, request: dict[str, Any]) -> Any:
    try:
        return getattr(owner, name)
    except Exception:
        reason = f"`{request['function']}` is not defined"
        raise Problem("fail", reason, missing=name, known=dir(owner)) from None


def _bind(
    function: Any, arguments: list[Any] | dict[str, Any]
) -> tuple[list[Any], dict[str, Any]]:
    """An object's values go by name where its keys are parameter names, else in order."""
    if isinstance(arguments, list):
        return arguments, {}
    try:
        parameters = inspect.signature(function).parameters.values()
    except (TypeError, ValueError):  # some built-ins have no signature
        return list(arguments.values()), {}
    kinds = {parameter.kind for parameter in parameters}
    named = [
        each
        for each in parameters
        if each.kind not in (each.VAR_POSITIONAL, each.VAR_KEYWORD)
    ]
    takes_any_name = (
        inspect.Parameter.VAR_KEYWORD in kinds
        and inspect.Parameter.VAR_POSITIONAL not in kinds
        and all(each.name in arguments for each in named if each.default is each.empty)
    )
    if not takes_any_name and not arguments.keys() <= {each.name for each in named}:
        return list(arguments.values()), {}
    by_name = dict(arguments)
    leading = [
        by_name.pop(each.name, each.default)
        for each in named
        if each.kind is each.POSITIONAL_ONLY
    ]
    return list(
        itertools.takewhile(lambda value: value is not inspect.Parameter.empty, leading)
    ), by_name


def _settled(result: Any) -> Any:
    """The result, awaited and listed."""
    if isinstance(result, Awaitable):
        result = awaiting.wait_for(result)
    if isinstance(result, AsyncIterator):
        items = awaiting.wait_for(_collect(result))
    elif isinstance(result, Iterator) and not isinstance(result, io.IOBase):
        items = list(itertools.islice(result, MAX_ITEMS + 1))
    else:
        return result
    if len(items) > MAX_ITEMS:
        reason = f"yielded more than {MAX_ITEMS:,} items"
        raise Problem("fail", reason, cause="raised", error="too many items")
    return items


async def _collect(iterator: AsyncIterator[Any]) -> list[Any]:
    items = []
    async for item in iterator:
        items.append(item)
        if len(items) > MAX_ITEMS:
            break
    return items
