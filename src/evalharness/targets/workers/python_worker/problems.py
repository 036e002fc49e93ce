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

_OUR_FILES = (os.path.dirname(__file__) + os.sep, "<frozen importlib")
# The parts of the standard library through which we call the project's code.
_CALLING_FILES = tuple(
    os.path.join(os.path.dirname(traceback.__file__), name)
    for name in ("asyncio", "contextlib", "importlib")
)
_MESSAGE_LENGTH = 100_000
# As in "f() missing 1 required positional argument".
_WRONG_ARGUMENTS = re.compile(
    r"\(\) (missing \d+ required"
    r"|got (an unexpected|multiple|some)"
    r"|takes (\d+|from \d+|no) )"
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
    name = type(error).__name__
    if message := message_of(error):
        return f"{name}: {message}"
    return name


def describe(error: BaseException) -> dict[str, Any]:
    cls: type = type(error)
    message = message_of(error)
    is_wrong_call = cls is TypeError and bool(_WRONG_ARGUMENTS.search(message))
    return {
        "type": cls.__name__,
        "message": message,
        "classes": class_names(error),
        "aliases": _aliases(cls, len(sys.modules)),
        # A `throws` that names no type must not pass on an exit or a wrong call.
        "only_by_name": is_wrong_call or not isinstance(error, Exception),
        "traceback": user_traceback(error),
    }


@functools.lru_cache
def _aliases(cls: type, _modules_loaded: int) -> list[str]:
    """What other modules call the class and its bases, as `asyncio.TimeoutError`.

    The count of modules is an argument so that a new import misses the cache.
    """
    aliases = []
    for module_name, module in list(sys.modules.items()):
        with contextlib.suppress(Exception):
            # `vars` would load a lazy module.
            members = object.__getattribute__(module, "__dict__")
            for base in cls.__mro__[:-1]:
                name = base.__name__
                # A name that is only in `__all__` is imported on first use.
                is_there = name in members or name in members.get("__all__", ())
                if is_there and getattr(module, name) is base:
                    aliases.append(f"{module_name}.{name}")
    return aliases


def user_traceback(error: BaseException) -> str:
    try:
        trace = traceback.TracebackException.from_exception(error)
        _drop_our_frames(trace)
        return "".join(line[:1000] for line in trace.format())
    except Exception:
        return summary(error)


def _drop_our_frames(trace: traceback.TracebackException) -> None:
    frames = [each for each in trace.stack if not each.filename.startswith(_OUR_FILES)]
    while frames and frames[0].filename.startswith(_CALLING_FILES):
        del frames[0]
    trace.stack[:] = frames
    group_members = getattr(trace, "exceptions", None) or ()
    for linked in (trace.__cause__, trace.__context__, *group_members):
        if linked is not None:
            _drop_our_frames(linked)
