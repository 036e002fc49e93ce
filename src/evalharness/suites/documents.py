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
# Objects or lists in a file, keys of an object, or lines of JSON Lines.
MAX_MEMBERS = 1_000_000
# Numbers are the slowest text to read, and long ones take quadratic time.
MAX_DIGITS = 8_000_000

SPLIT_HINT = "Split it into several."

# What to count in a file's text, its limit, and its name in the message.
_COUNT_LIMITS = (
    ((",", "[", "{", "/*", "//"), MAX_VALUES, "values"),
    ('"', 4 * MAX_VALUES, "quotes"),
    ("{", MAX_MEMBERS, "objects"),
    ("[", MAX_MEMBERS, "lists"),
    ("\n", MAX_LINES, "lines"),
    ("0123456789", MAX_DIGITS, "digits"),
)
_UNUSUAL_SPACE = "[\xa0\u2000-\u200b\u202f\u3000]"  # such as the no-break space

Keys = Sequence[str | int]  # the way to a value, such as ["queries", 0, "id"]
Position = tuple[int, int]  # line and column, from 1


# Never compared or printed, and each method that is generated slows the start.
@dataclass(frozen=True, eq=False, repr=False)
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
        line, column = self.locate(keys)
        return Finding(rule, severity, message, self.path, line, column, case, hint)

    def error(
        self, keys: Keys, rule: str, message: str, *, hint: str | None = None
    ) -> InputError:
        return InputError(self.finding(keys, rule, "error", message, hint=hint))


def format_keys(keys: Keys) -> str:
    """Such as `assertions[0].path`."""
    text = ""
    for key in keys:
        if isinstance(key, int):
            text += f"[{key}]"
        else:
            text += f".{key}"
    return text.removeprefix(".")


def syntax_error(message: str, path: str, at: Position, hint: str) -> InputError:
    return InputError(Finding("syntax", "error", message, path, *at, hint=hint))


def pasting_hint(text: str, line: int) -> str | None:
    """The remedy for what a merge, a web page or a chat left near a syntax error."""
    above, written = ["", "", *text.split("\n", line)[:line]][-2:]
    if written.startswith("<<<<<<<") or above.startswith("<<<<<<<"):
        return "This is a merge conflict marker. Resolve the conflict."
    if written.lstrip().startswith("```"):
        return "This is a Markdown fence. Remove it, and the one that closes it."
    # YAML takes `key:` and such a space for text, and stumbles only on the next line.
    for where, words in (("The line", written), ("The line above", above)):
        if space := re.search(_UNUSUAL_SPACE, words):
            code = f"U+{ord(space[0]):04X}"
            return f"{where} holds an invisible {code}. Type a plain space instead."
    return None


def empty_file(path: str) -> InputError:
    hint = "Restore its content, or delete it."
    return input_error("syntax", "the file is empty", path=path, hint=hint)


def too_deep(path: str, line: int | None = None) -> InputError:
    message = f"values are nested more than {MAX_DEPTH} deep"
    hint = "Flatten the value."
    return input_error("too-large", message, path=path, line=line, hint=hint)


def too_many(what: str, limit: int, path: str, hint: str = SPLIT_HINT) -> InputError:
    message = f"the file holds more than {limit:,} {what}"
    return input_error("too-large", message, path=path, hint=hint)


def repeated_key(path: str, key: str, at: Position) -> InputError:
    message = f"the key `{shorten(key)}` is repeated"
    hint = "Only one of them could count. Remove the other."
    return InputError(Finding("repeated-key", "error", message, path, *at, hint=hint))


def check_counts(text: str, path: str) -> None:
    """Counting signs is far quicker than parsing, and errs on the high side."""
    for signs, limit, what in _COUNT_LIMITS:
        if len(text) > limit and sum(map(text.count, signs)) > limit:
            raise too_many(what, limit, path)


def check_depth(value: Any, path: str) -> None:
    level = [[value]]
    for _ in range(MAX_DEPTH + 1):
        level = _containers_in(level)
        if not level:
            return
    raise too_deep(path)


def _containers_in(containers: list[Any]) -> list[Any]:
    # This visits every value of a file, and `type` is quicker than `isinstance`.
    found = []
    for container in containers:
        children = container.values() if type(container) is dict else container
        for child in children:
            if type(child) is dict or type(child) is list:
                found.append(child)
    return found


@contextmanager
def collector_paused() -> Iterator[None]:
    """Loading makes many objects and no garbage. Collecting would double its time."""
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_enabled:
            # This moves the new objects to the oldest generation, so that the next
            # collection need not visit them.
            gc.freeze()
            gc.unfreeze()
            gc.enable()
