"""Replacing a function or a value for one case, in every place that the project holds it."""

from __future__ import annotations

import builtins
import contextlib
import functools
import importlib
import inspect
import json
import os
import sys
from collections.abc import Callable
from json import loads
from types import ModuleType
from typing import Any

from .facts import raised_by_mocks
from .importing import ROOT, import_file, is_project_file
from .problems import Problem

_ABSENT: Any = object()


class StandIn:
    def __init__(self, mock: dict[str, Any], module: Any) -> None:
        self.target: str = mock["target"]
        self.called = False
        self.active = False
        self._value = json.dumps(mock.get("value"))  # each call gets a copy of its own
        try:
            self.owner, self.name = _resolve(self.target, module)
            self.original = getattr(self.owner, self.name)
        except (AttributeError, LookupError):
            raise Problem(
                "error", f"the mock target `{self.target}` was not found"
            ) from None
        except BaseException as error:
            raise Problem(
                "error", f"importing the mock target `{self.target}` raised", error
            ) from None
        self._error = (
            _make_error(mock["raises"], self.original, module)
            if "raises" in mock
            else None
        )
        self.replacement = self._replacement()

    def _replacement(self) -> Any:
        if isinstance(self.owner, type) and is_property(self.original):
            return property(lambda _: self._respond())
        if not callable(self.original):
            if self._error is not None:
                raise Problem(
                    "error",
                    f"the mock target `{self.target}` is not a function, so it cannot raise",
                )
            self.called = True  # reading a value leaves no trace
            return loads(self._value)

        # A copy that outlives the case, in a cache say, goes back to the real thing.
        def function(*args: Any, **kwargs: Any) -> Any:
            return self._respond() if self.active else self.original(*args, **kwargs)

        async def coroutine(*args: Any, **kwargs: Any) -> Any:
            return (
                self._respond() if self.active else await self.original(*args, **kwargs)
            )

        async def stream(*args: Any, **kwargs: Any) -> Any:
            if self.active:
                for item in self._respond():
                    yield item
            else:
                async for item in self.original(*args, **kwargs):
                    yield item

        if inspect.isasyncgenfunction(self.original):
            return stream
        # A decorator may hide that a function is async, or make it so.
        is_async = any(
            map(
                inspect.iscoroutinefunction,
                (self.original, inspect.unwrap(self.original)),
            )
        )
        return coroutine if is_async else function

    def _respond(self) -> Any:
        self.called = True
        if self._error is not None:
            raised_by_mocks.append(self._error)
            raise self._error.with_traceback(None)
        return loads(self._value)


def is_property(attribute: Any) -> bool:
    return inspect.isdatadescriptor(attribute) or isinstance(
        attribute, functools.cached_property
    )


def during(stand_ins: list[StandIn], function: Callable[..., Any], *args: Any) -> Any:
    """Call the function with the stand-ins in place."""
    # All places are found before any is changed: the search uses functions that may be mocked.
    places = [(each, *place) for each in stand_ins for place in _places(each)]
    try:
        with contextlib.ExitStack() as stack:
            for stand_in, owner, name in places:
                _patch(stand_in, owner, name, stack)
            for stand_in in stand_ins:
                stand_in.active = True
            return function(*args)
    finally:
        for stand_in in stand_ins:
            stand_in.active = False
        for (
            stand_in
        ) in stand_ins:  # a module that the case imported has copied the stand-in
            if callable(stand_in.replacement):
                for module, name in _copies(stand_in.replacement):
                    setattr(module, name, stand_in.original)


def _patch(
    stand_in: StandIn, owner: Any, name: str, stack: contextlib.ExitStack
) -> None:
    own = (
        vars(owner).get(name, _ABSENT)
        if hasattr(owner, "__dict__")
        else stand_in.original
    )
    try:
        setattr(owner, name, stand_in.replacement)
    except (AttributeError, TypeError, ValueError):
        reason = f"the mock target `{stand_in.target}` is read-only: mock the function that calls it"
        raise Problem("error", reason) from None
    if own is _ABSENT and name in vars(owner):  # it was inherited
        stack.callback(delattr, owner, name)
    else:
        stack.callback(
            setattr, owner, name, stand_in.original if own is _ABSENT else own
        )


def _places(stand_in: StandIn) -> list[tuple[Any, str]]:
    places = [(stand_in.owner, stand_in.name)]
    if callable(stand_in.original):
        return places + _copies(stand_in.original)
    if isinstance(
        stand_in.owner, ModuleType
    ):  # any two values may be the same object, so go by name too
        places += [
            place for place in _copies(stand_in.original) if place[1] == stand_in.name
        ]
    return places


def _project_modules() -> list[ModuleType]:
    modules = [
        module for module in list(sys.modules.values()) if type(module) is ModuleType
    ]
    return [
        each
        for each in modules
        if (file := vars(each).get("__file__")) and is_project_file(file)
    ]


def _copies(value: Any) -> list[tuple[Any, str]]:
    return [
        (each, name)
        for each in _project_modules()
        for name, item in vars(each).items()
        if item is value
    ]


def _resolve(target: str, module: Any) -> tuple[Any, str]:
    """The object that holds the target, and the target's name in it."""
    file, _, dotted = target.rpartition(":")
    *steps, name = dotted.split(".")
    if file:
        owner = (
            import_file(file) if file.endswith(".py") else importlib.import_module(file)
        )
        return _walk(owner, steps), name
    with contextlib.suppress(AttributeError, LookupError):
        owner = _walk(*_longest_module(steps))
        if hasattr(owner, name):
            return owner, name
    # Else it is a name as the target's own module sees it.
    return _walk(
        module if hasattr(module, dotted.partition(".")[0]) else builtins, steps
    ), name


def _walk(owner: Any, steps: list[str]) -> Any:
    for step in steps:
        owner = getattr(owner, step)
    return owner


def _longest_module(steps: list[str]) -> tuple[Any, list[str]]:
    for length in range(len(steps), 0, -1):
        name = ".".join(steps[:length])
        stem = name.replace(".", os.sep)
        # A file may be loaded as `auth` and named as `src.auth`, or the other way round.
        module = sys.modules.get(name) or _loaded_from(
            os.path.join(ROOT, stem), os.path.join(ROOT, "src", stem)
        )
        if module := module or _import_if_present(name) or _loaded_from(os.sep + stem):
            return module, steps[length:]
    raise LookupError


def _loaded_from(*stems: str) -> Any:
    """The project's one module whose path ends with such a stem."""
    endings = tuple(
        stem + ending for stem in stems for ending in (".py", os.sep + "__init__.py")
    )
    found = [
        module
        for module in _project_modules()
        if str(module.__file__).endswith(endings)
    ]
    return found[0] if len(found) == 1 else None


def _import_if_present(name: str) -> Any:
    try:
        return importlib.import_module(name) if all(name.split(".")) else None
    except ModuleNotFoundError as error:
        if f"{name}.".startswith(f"{error.name}."):
            return None
        raise


def _make_error(raises: list[str], original: Any, module: Any) -> BaseException:
    name, message = raises
    cls = _find_error_class(
        name, sys.modules.get(getattr(original, "__module__", None) or ""), module
    )
    try:
        return cls(message) if message else cls()
    except Exception:  # its constructor wants more than a message
        error = cls.__new__(cls)
        BaseException.__init__(error, message)
        return error


def _find_error_class(name: str, home: Any, module: Any) -> type[BaseException]:
    if "." in name:
        candidates = []
        with contextlib.suppress(Exception):
            candidates.append(getattr(*_resolve(name, module)))
    else:
        package = sys.modules.get(getattr(home, "__name__", "").partition(".")[0])
        candidates = [
            getattr(each, name, None) for each in (module, home, builtins, package)
        ]
        candidates += [vars(each).get(name) for each in _project_modules()]
    for candidate in candidates:
        if isinstance(candidate, type) and issubclass(candidate, BaseException):
            return candidate
    raise Problem(
        "error", f"the mock's error type `{name}` was not found: give its module too"
    )
