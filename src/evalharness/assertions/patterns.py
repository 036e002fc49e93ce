"""Regular expressions that cannot hang a run."""

import re

PATTERN_SECONDS = 2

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
    import regex

    pattern = _FUZZY_BRACE.sub(_escape_brace, pattern)
    flags = regex.IGNORECASE if ignore_case else 0
    found = regex.search(pattern, text, flags, timeout=PATTERN_SECONDS, concurrent=True)
    return found is not None


def _escape_brace(found: re.Match[str]) -> str:
    return found["escaped"] or r"\{"
