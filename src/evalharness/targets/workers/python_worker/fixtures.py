"""Setting a case's fixtures up, and tearing them down."""

from __future__ import annotations

import inspect
from collections.abc import Callable
from contextlib import ExitStack
from typing import Any

from .awaiting import wait_for
from .problems import Problem


def enter(module: Any, name: str, stack: ExitStack) -> None:
    fixture: Any = getattr(module, name, None)
    if not callable(fixture) and not _is_manager(fixture):
        raise Problem(
            "error",
            f"the fixture `{name}` is not defined",
            missing=name,
            known=dir(module),
        )
    try:
        tear_down = _set_up(fixture if _is_manager(fixture) else fixture())
    except BaseException as error:
        raise Problem("error", f"the fixture `{name}` raised", error) from None
    stack.callback(_leave, name, tear_down)


def _is_manager(value: Any) -> bool:
    return hasattr(type(value), "__enter__") or hasattr(type(value), "__aenter__")


def _set_up(made: Any) -> Callable[[], Any]:
    """Start what the fixture gave, and return what ends it."""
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
    async for _ in generator:
        break


def _leave(name: str, tear_down: Callable[[], Any]) -> None:
    try:
        tear_down()
    except BaseException as error:
        raise Problem(
            "fail", f"tearing down the fixture `{name}` raised", error
        ) from None
