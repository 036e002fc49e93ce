"""A parsed file that can still say on which line each value stands."""

import gc
import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

from evalharness.findings import Finding, InputError, Severity, input_error, shorten

MAX_DEPTH = 100
MAX_VALUES = 4_000_000
MAX_LINES = 4_000_000
MAX_MEMBERS = (
    1_000_000  # objects or lists in a file, keys of an object, or lines of JSON Lines
)
MAX_DIGITS = (
    8_000_000  # numbers are the slowest text to read, and long ones take quadratic time
)

Keys = Sequence[str | int]
Position = tuple[int, int]  # line and column, from 1


@dataclass(frozen=True)
class Document:
    path: str  # its name in messages
    value: Any
    # Where the value under these keys stands or, if there is none, its nearest parent.
    locate: Callable[[Keys], Position]

    def finding(
        self,
        keys: Keys,
        rule: str,
        severity: Severity,
        message: str,
        *,
        hint: str | None = None,
        case: str | None = None,
    ) -> Finding:
        return Finding(
            rule, severity, message, self.path, *self.locate(keys), case=case, hint=hint
        )


def position_finder(text: str) -> Callable[[int], Position]:
    """Turns an offset into a position."""
    from bisect import bisect_right

    starts = [0, *(match.end() for match in re.finditer("\n", text))]

    def position(offset: int) -> Position:
        line = bisect_right(starts, offset)
        return line, offset - starts[line - 1] + 1

    return position


def pasting_hint(text: str, line: int) -> str | None:
    """The remedy for a syntax error that came in with text from a web page or a chat."""
    written = "".join(text.split("\n", line)[line - 1 : line])
    if written.lstrip().startswith("```"):
        return "This is a Markdown fence. Remove it, and the one that closes it."
    if odd := re.search("[\xa0\u2000-\u200b\u202f\u3000]", written):
        return f"The line holds an invisible U+{ord(odd[0]):04X}. Type a plain space in its place."
    return None


def too_deep(path: str, line: int | None = None) -> InputError:
    message = f"values are nested more than {MAX_DEPTH} deep"
    return input_error(
        "too-large", message, path=path, line=line, hint="Flatten the value."
    )


def too_many_values(
    path: str, limit: int, hint: str = "Split it into several."
) -> InputError:
    return input_error(
        "too-large", f"the file holds more than {limit:,} values", path=path, hint=hint
    )


def repeated_key(path: str, key: str, position: Position) -> Finding:
    hint = "Only one of them could count. Remove the other."
    message = f"the key `{shorten(key)}` is repeated"
    return Finding("repeated-key", "error", message, path, *position, hint=hint)


def check_counts(text: str, path: str) -> None:
    """Counting signs is far quicker than parsing, and errs on the high side."""
    for signs, limit, what in (
        ((",", "[", "{", "/*", "//"), MAX_VALUES, "values"),
        ('"', 4 * MAX_VALUES, "quotes"),
        ("{", MAX_MEMBERS, "objects"),
        ("[", MAX_MEMBERS, "lists"),
        ("\n", MAX_LINES, "lines"),
        ("0123456789", MAX_DIGITS, "digits"),
    ):
        if len(text) > limit and sum(map(text.count, signs)) > limit:
            message = f"the file holds more than {limit:,} {what}"
            raise input_error(
                "too-large", message, path=path, hint="Split it into several."
            )


def check_depth(value: Any, path: str) -> None:
    level = [value] if isinstance(value, dict | list) else []
    for _ in range(MAX_DEPTH + 1):
        if not level:
            return
        level = [
            child
            for item in level
            for child in (item.values() if type(item) is dict else item)
            if type(child) is dict or type(child) is list
        ]
    raise too_deep(path)


@contextmanager
def collector_paused() -> Iterator[None]:
    """Loading makes many objects and no garbage. Looking for some would double its time."""
    was_on = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_on:
            gc.freeze()  # and back again, as the oldest generation: the next sweep need not visit them
            gc.unfreeze()
            gc.enable()
