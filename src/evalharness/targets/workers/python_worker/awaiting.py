"""One event loop for all cases, since clients and locks stay bound to their first."""

from __future__ import annotations

from collections.abc import Awaitable
from typing import Any

_loop: Any = None


def wait_for(awaitable: Awaitable[Any]) -> Any:
    import asyncio  # slow to import, and most projects never get here

    global _loop
    if _loop is None or _loop.is_closed():
        _loop = asyncio.new_event_loop()
    asyncio.set_event_loop(_loop)
    return _loop.run_until_complete(awaitable)


def cancel_leftovers() -> None:
    """Cancel the tasks that a case started and did not wait for."""
    if _loop is None or _loop.is_closed():
        return
    import asyncio

    if tasks := asyncio.all_tasks(_loop):
        for task in tasks:
            task.cancel()
        _loop.run_until_complete(asyncio.wait(tasks, timeout=1))
