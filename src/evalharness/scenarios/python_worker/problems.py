"""Exceptions as the supervisor sees them."""

from __future__ import annotations

import os
import traceback
from typing import Any

from .forms import class_names

_OURS = (os.path.dirname(__file__) + os.sep, "<frozen importlib")
_MACHINERY = tuple(
    os.path.join(os.path.dirname(traceback.__file__), name) for name in ("asyncio", "contextlib", "importlib")
)
_MESSAGE_LENGTH = 100_000


class Problem(Exception):
    """Ends a case before its assertions, as a `fail` or an `error`."""

    def __init__(self, status: str, reason: str, cause: BaseException | None = None, **facts: Any) -> None:
        self.reply = {"status": status, "reason": reason, **facts}
        if cause is not None:
            self.reply.update(reason=f"{reason} {summary(cause)}", traceback=user_traceback(cause))


def message_of(error: BaseException) -> str:
    try:
        return str(error)[:_MESSAGE_LENGTH]
    except Exception:
        return "<unprintable>"


def summary(error: BaseException) -> str:
    return ": ".join(filter(None, (type(error).__name__, message_of(error))))


def describe(error: BaseException) -> dict[str, Any]:
    return {
        "type": type(error).__name__,
        "message": message_of(error),
        "classes": class_names(error),
        "exits": not isinstance(error, Exception),
        "traceback": user_traceback(error),
    }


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
    for linked in (trace.__cause__, trace.__context__, *(getattr(trace, "exceptions", None) or ())):
        if linked is not None:
            _drop_our_frames(linked)
