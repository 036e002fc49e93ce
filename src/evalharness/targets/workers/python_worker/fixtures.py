"""Setting a case's fixtures up, and tearing them down."""

from __future__ import annotations

import inspect
from collections.abc import Callable
from typing import Any

from .awaiting import wait_for
from .problems import Problem


def set_up(module: Any, name: str) -> Callable[[], None]:
    """Start the fixture, and return what tears it down."""
    fixture: Any = getattr(module, name, None)
    if not callable(fixture) and not _is_context_manager(fixture):
        reason = f"the fixture `{name}` is not defined"
        raise Problem("error", reason, missing=name, known=dir(module))
    try:
        made = fixture if _is_context_manager(fixture) else fixture()
        finish = _start(made)
    except BaseException as error:
        raise Problem("error", f"the fixture `{name}` raised", error) from None
    return lambda: _tear_down(name, finish)


def _is_context_manager(value: Any) -> bool:
    return hasattr(type(value), "__enter__") or hasattr(type(value), "__aenter__")


def _start(made: Any) -> Callable[[], Any]:
    """Start what the fixture gave, and return what finishes it."""
    if inspect.isawaitable(made):
        made = wait_for(made)
    if inspect.isgenerator(made):
        next(made, None)
        return lambda: next(made, None)
    if inspect.isasyncgen(made):
        wait_for(_advance(made))
        return lambda: wait_for(_advance(made))
    if hasattr(type(made), "__enter__"):
        made.__enter__()
        return lambda: made.__exit__(None, None, None)
    if hasattr(type(made), "__aenter__"):
        wait_for(made.__aenter__())
        return lambda: wait_for(made.__aexit__(None, None, None))
    return lambda: None


async def _advance(generator: Any) -> None:
    """As `anext(generator, None)`, which Python 3.9 lacks."""
    async for _ in generator:
        break


def _tear_down(name: str, finish: Callable[[], Any]) -> None:
    try:
        finish()
    except BaseException as error:
        reason = f"tearing down the fixture `{name}` raised"
        raise Problem("fail", reason, error) from None
