"""Telling the supervisor of each environment variable that is looked up in vain."""

from __future__ import annotations

import os
from collections.abc import Callable
from typing import Any

_MAX_NAMES = 2000  # for one request

_told_in_request: set[str] = set()
_told_ever: set[str] = set()


def watch(tell: Callable[[dict[str, str]], None]) -> None:
    """Call `tell` at each such look-up, since the case may go on to hang or crash."""
    real: Any = type(os.environ)

    def note(name: str) -> None:
        if name not in _told_in_request and len(_told_in_request) < _MAX_NAMES:
            _told_in_request.add(name)
            _told_ever.add(name)
            tell({"note": "unset", "name": name})

    class Environ(real):  # type: ignore[misc]
        # `get`, `in` and `os.getenv` all come here.
        def __getitem__(self, name: str) -> Any:
            try:
                value = real.__getitem__(self, name)
            except KeyError as error:
                note(name)
                vars(error)["_unset_variable"] = name  # for facts.py
                raise
            if not value:  # as CI passes a secret that it does not have
                note(name)
            return value

        # A loader of `.env` files looks each variable up before it sets it.
        def __setitem__(self, name: str, value: str) -> None:
            real.__setitem__(self, name, value)
            if value and name in _told_ever:
                _told_in_request.discard(name)
                _told_ever.discard(name)
                tell({"note": "set", "name": name})

    os.environ.__class__ = Environ


def begin_request() -> None:
    _told_in_request.clear()
