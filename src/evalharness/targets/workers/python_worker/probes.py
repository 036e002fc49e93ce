"""What only the live value can tell: an attribute, its class, its truth, a custom check."""

from __future__ import annotations

import inspect
import math
import numbers
import re
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from .awaiting import wait_for
from .forms import class_names, form_of, key_text, kind_of
from .problems import message_of, summary
from .tables import columns_of, is_frame

_ABSENT = object()
_PASS_KEYS = ("pass", "passed", "pass_")
_REASON_KEYS = ("reason", "message")
_REASON_LENGTH = 2000


class Raised(dict[str, Any]):
    """What assertions see beside `throws`: `type`, `message`, and the error's own attributes."""

    def __init__(self, error: BaseException) -> None:
        super().__init__(type=type(error).__name__, message=message_of(error))
        self._error = error

    def __getattr__(self, name: str) -> Any:
        return self[name] if name in self else getattr(self._error, name)

    def __str__(self) -> str:
        return str(self["message"])


def answer_all(probes: list[Any], result: Any) -> list[Any]:
    answers: list[Any] = [None] * len(probes)
    # Checks go last, since one could change the value.
    for index in sorted(
        range(len(probes)), key=lambda index: "check" in (probes[index] or ())
    ):
        if probe := probes[index]:
            try:
                answers[index] = (
                    _check(probe["check"], result)
                    if "check" in probe
                    else _look(probe, result)
                )
            except BaseException as error:
                answers[index] = {"error": summary(error), "raised": error}
    return answers


def _check(expression: str, result: Any) -> dict[str, Any]:
    code = compile(f"_settled({expression}\n)", "<check>", "eval")
    value = eval(code, {"_settled": _settled, "result": result, "math": math, "re": re})
    passed, reason = _verdict(value)
    answer: dict[str, Any] = {"truth": bool(passed)}
    if isinstance(reason, str):
        answer["reason"] = reason[:_REASON_LENGTH]
    if _is_number(passed) or _is_number(_field(passed, ("score",))):
        answer["number"] = True
    return answer


def _verdict(value: Any) -> tuple[Any, Any]:
    """What to test for truth, and why. A verdict in a container is always true."""
    if isinstance(value, (tuple, list)) and len(value) == 2:
        passed, reason = value
        is_truth = kind_of(passed) == "boolean" or isinstance(passed, float)
        if is_truth and (reason is None or isinstance(reason, str)):
            return passed, reason
    passed = _field(value, _PASS_KEYS)
    if passed is _ABSENT:
        return value, None
    return passed, _field(value, _REASON_KEYS)


def _field(value: Any, names: Sequence[str]) -> Any:
    """The first of these keys or attributes that the value has."""
    for name in names:
        found = (
            value.get(name, _ABSENT)
            if isinstance(value, Mapping)
            else getattr(value, name, _ABSENT)
        )
        if found is not _ABSENT and not callable(found):
            return found
    return _ABSENT


def _is_number(value: Any) -> bool:
    return isinstance(value, numbers.Number) and not isinstance(value, bool)


def _settled(value: Any, *others: Any) -> Any:
    """Refuses what is true whatever the result: `a > b, "why"`, a method that was not called, a generator."""
    if others:
        raise TypeError("it gives several values: join them with `and`")
    if inspect.isawaitable(value):
        value = wait_for(value)
    if inspect.isroutine(value):
        raise TypeError("it gives a function, which is always true: call it")
    if isinstance(value, Iterator):
        raise TypeError(
            "it gives an iterator, which is always true: put it in `all()` or `any()`"
        )
    return value


def _look(probe: dict[str, Any], value: Any) -> dict[str, Any]:
    for depth, step in enumerate(probe["path"]):
        parent, value = value, _step(value, step)
        if value is _ABSENT:
            return {"absent": depth, "value": form_of(parent)}
    answer = {"value": form_of(value)} if probe["path"] else {}
    if probe["want"] == "truth":
        answer["truth"] = bool(value)
    elif probe["want"] == "type":
        answer["kind"] = kind_of(value)
        # Python has one word for nothing.
        names = class_names(value._error if isinstance(value, Raised) else value)
        answer["classes"] = [*names, "None", "undefined"] if value is None else names
    return answer


def _step(value: Any, step: str | int) -> Any:
    if is_frame(value) and not hasattr(value, str(step)):
        value = columns_of(value)
    if isinstance(value, Mapping):
        if step in value:
            return value[step]
        for key in value:
            if key_text(key) == str(step):
                return value[key]
    elif re.fullmatch("-?[0-9]+", str(step)):
        indexed = (
            isinstance(value, Sequence)
            or hasattr(value, "tolist")
            or hasattr(value, "to_list")
        )
        return (
            value[int(step)]
            if indexed and -len(value) <= int(step) < len(value)
            else _ABSENT
        )
    elif isinstance(value, BaseException) and not hasattr(value, str(step)):
        return Raised(value).get(str(step), _ABSENT)
    found = getattr(value, str(step), _ABSENT)
    # A method is not data: `items` on a dict with no such key is absent, and so is `count` on a list.
    return _ABSENT if callable(found) and hasattr(found, "__self__") else found
