"""Exceptions as the supervisor sees them."""

from __future__ import annotations

import contextlib
import functools
import os
import re
import sys
import traceback
from typing import Any

from .facts import facts_of
from .forms import class_names

_OURS = (os.path.dirname(__file__) + os.sep, "<frozen importlib")
_MACHINERY = tuple(
    os.path.join(os.path.dirname(traceback.__file__), name)
    for name in ("asyncio", "contextlib", "importlib")
)
_MESSAGE_LENGTH = 100_000
# How Python says that a call's arguments do not fit the function.
_MISFIT = re.compile(
    r"\(\) (missing \d+ required|got (an unexpected|multiple|some)|takes (\d+|from \d+|no) )"
)


class Problem(Exception):
    """Ends a case before its assertions, as a `fail` or an `error`."""

    def __init__(
        self,
        status: str,
        reason: str,
        raised: BaseException | None = None,
        **facts: Any,
    ) -> None:
        self.reply: dict[str, Any] = {"status": status, "reason": reason, **facts}
        if raised is not None:
            self.reply["reason"] = f"{reason} {summary(raised)}"
            self.reply.update(traceback=user_traceback(raised), errors=facts_of(raised))


def message_of(error: BaseException) -> str:
    try:
        return str(error)[:_MESSAGE_LENGTH]
    except Exception:
        return "<unprintable>"


def summary(error: BaseException) -> str:
    return ": ".join(filter(None, (type(error).__name__, message_of(error))))


def describe(error: BaseException) -> dict[str, Any]:
    cls: type = type(error)
    message = message_of(error)
    return {
        "type": cls.__name__,
        "message": message,
        "classes": class_names(error),
        "aliases": _aliases(cls, len(sys.modules)),
        "only_by_name": not isinstance(error, Exception)
        or (cls is TypeError and bool(_MISFIT.search(message))),
        "traceback": user_traceback(error),
    }


@functools.lru_cache
def _aliases(cls: type, _modules_loaded: int) -> list[str]:
    """What other modules call the class and its bases: `asyncio.TimeoutError`, `pydantic.ValidationError`."""
    names = []
    for path, module in list(sys.modules.items()):
        with contextlib.suppress(Exception):
            members = object.__getattribute__(
                module, "__dict__"
            )  # `vars` would load a lazy module
            for base in cls.__mro__[:-1]:
                name = base.__name__
                # A name that is only in `__all__` is imported on first use.
                is_there = name in members or name in members.get("__all__", ())
                if is_there and getattr(module, name) is base:
                    names.append(f"{path}.{name}")
    return names


def user_traceback(error: BaseException) -> str:
    try:
        trace = traceback.TracebackException.from_exception(error)
        _drop_our_frames(trace)
        return "".join(line[:1000] for line in trace.format())
    except Exception:
        return summary(error)


def _drop_our_frames(trace: traceback.TracebackException) -> None:
    frames = [frame for frame in trace.stack if not frame.filename.startswith(_OURS)]
    while frames and frames[0].filename.startswith(_MACHINERY):
        del frames[0]
    trace.stack[:] = frames
    for linked in (
        trace.__cause__,
        trace.__context__,
        *(getattr(trace, "exceptions", None) or ()),
    ):
        if linked is not None:
            _drop_our_frames(linked)
