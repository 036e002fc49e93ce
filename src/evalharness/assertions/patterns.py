"""Regular expressions that cannot hang a run."""

import re
from typing import Any

from evalharness.assertions.equality import composed

PATTERN_SECONDS = 2

_CHARACTER_CLASS = re.compile(r"(\[[^][]*\])")

# To Python `{e}` is plain text. To the regex package it allows any number of errors.
_FUZZY_BRACE = re.compile(
    r"""
    (?P<escaped>\\.)      # matched first, so that the brace of \{e} is passed over
    | \{(?=[deis][,<}])   # the brace of {e}, {i,d} or {s<=2}
    """,
    re.DOTALL | re.VERBOSE,
)


def search(pattern: str, text: str, ignore_case: bool = False) -> bool:
    """Whether the pattern is found in the text. Raises TimeoutError."""
    pattern = _FUZZY_BRACE.sub(_escape_brace, _composed_pattern(pattern))
    text = composed(text)
    found = compiled(pattern, ignore_case).search(
        text, timeout=PATTERN_SECONDS, concurrent=True
    )
    return found is not None


def compiled(pattern: str, ignore_case: bool = False) -> Any:
    """Raises ValueError."""
    import regex

    try:
        return regex.compile(pattern, regex.IGNORECASE if ignore_case else 0)
    except (regex.error, RecursionError, OverflowError) as error:
        raise ValueError(f"is not a valid regular expression: {error}") from None


def _composed_pattern(pattern: str) -> str:
    """A class stays as it is: composing could move the end of a range in it."""
    parts = _CHARACTER_CLASS.split(pattern)
    parts[::2] = map(composed, parts[::2])
    return "".join(parts)


def _escape_brace(found: re.Match[str]) -> str:
    return found["escaped"] or r"\{"
