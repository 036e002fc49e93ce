"""Replacing a function or a value for one case, wherever the project holds it."""

from __future__ import annotations

import functools
import inspect
from collections.abc import Callable
from contextlib import ExitStack
from json import dumps, loads  # taken now, since a case may mock them
from types import ModuleType
from typing import Any

from .facts import raised_by_mocks
from .mock_targets import copies_of, find_error_class, resolve
from .problems import Problem

_ABSENT: Any = object()


class Patch:
    """One of a case's mocks, ready to be put in place."""

    def __init__(self, mock: dict[str, Any], module: Any) -> None:
        self.target: str = mock["target"]
        self.called = False
        self.active = False
        self._value_json = dumps(mock.get("value"))  # each call gets a copy of its own
        try:
            self.owner, self.name = resolve(self.target, module)
            self.original = getattr(self.owner, self.name)
        except (AttributeError, LookupError):
            reason = f"the mock target `{self.target}` was not found"
            raise Problem("error", reason) from None
        except BaseException as error:
            reason = f"importing the mock target `{self.target}` raised"
            raise Problem("error", reason, error) from None
        self._error = None
        if "raises" in mock:
            class_name, message = mock["raises"]
            error_class = find_error_class(class_name, self.original, module)
            self._error = _make_error(error_class, message)
        self.replacement = self._make_replacement()

    def places(self) -> list[tuple[Any, str]]:
        """Each object that holds the original, with its name there."""
        places = [(self.owner, self.name)]
        if callable(self.original):
            places += copies_of(self.original)
        elif isinstance(self.owner, ModuleType):
            # Any two values may be the same object, so go by name too.
            for module, name in copies_of(self.original):
                if name == self.name:
                    places.append((module, name))
        return places

    def _make_replacement(self) -> Any:
        if isinstance(self.owner, type) and is_property(self.original):
            return property(lambda _: self._respond())
        if callable(self.original):
            return self._make_function()
        if self._error is not None:
            raise Problem(
                "error",
                f"the mock target `{self.target}` is not a function,"
                " so it cannot raise",
            )
        self.called = True  # reading a value leaves no trace
        return loads(self._value_json)

    def _make_function(self) -> Callable[..., Any]:
        """A copy that outlives the case, in a cache say, calls the original."""

        def function(*args: Any, **kwargs: Any) -> Any:
            if self.active:
                return self._respond()
            return self.original(*args, **kwargs)

        async def coroutine(*args: Any, **kwargs: Any) -> Any:
            if self.active:
                return self._respond()
            return await self.original(*args, **kwargs)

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
        layers = (self.original, inspect.unwrap(self.original))
        if any(map(inspect.iscoroutinefunction, layers)):
            return coroutine
        return function

    def _respond(self) -> Any:
        self.called = True
        if self._error is not None:
            raised_by_mocks.append(self._error)
            raise self._error.with_traceback(None)
        return loads(self._value_json)


def is_property(attribute: Any) -> bool:
    if inspect.isdatadescriptor(attribute):
        return True
    return isinstance(attribute, functools.cached_property)


def call_with(patches: list[Patch], function: Callable[..., Any], *args: Any) -> Any:
    """Call the function with the patches in place."""
    # Find all places before changing any: the search uses functions that may be mocked.
    places = [(patch, patch.places()) for patch in patches]
    try:
        with ExitStack() as undo:
            for patch, its_places in places:
                for owner, name in its_places:
                    undo.callback(_apply(patch, owner, name))
            for patch in patches:
                patch.active = True
            return function(*args)
    finally:
        for patch in patches:
            patch.active = False
        for patch in patches:
            _restore_new_copies(patch)


def _apply(patch: Patch, owner: Any, name: str) -> Callable[[], None]:
    """Put the replacement in one place, and return what takes it away."""
    # `getattr` would give a static or a class method without its decorator.
    own = patch.original
    if hasattr(owner, "__dict__"):
        own = vars(owner).get(name, _ABSENT)
    try:
        setattr(owner, name, patch.replacement)
    except (AttributeError, TypeError, ValueError):
        raise Problem(
            "error",
            f"the mock target `{patch.target}` is read-only:"
            " mock the function that calls it",
        ) from None
    if own is not _ABSENT:
        return lambda: setattr(owner, name, own)
    if name in vars(owner):  # the original was inherited
        return lambda: delattr(owner, name)
    return lambda: setattr(owner, name, patch.original)


def _restore_new_copies(patch: Patch) -> None:
    """A module that the case imported has copied the replacement."""
    if callable(patch.replacement):
        for module, name in copies_of(patch.replacement):
            setattr(module, name, patch.original)


def _make_error(error_class: type[BaseException], message: str) -> BaseException:
    try:
        return error_class(message) if message else error_class()
    except Exception:  # its constructor wants more than a message
        error = error_class.__new__(error_class)
        BaseException.__init__(error, message)
        return error
