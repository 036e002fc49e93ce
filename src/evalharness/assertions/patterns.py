"""Regular expressions that cannot hang a run."""

import re

PATTERN_SECONDS = 2

# To Python `{e}` is plain text. To the regex package it allows any number of errors.
_FUZZY = re.compile(r"(\\.)|\{(?=[deis][,<}])", re.S)


def search(pattern: str, text: str) -> bool:
    """Raises TimeoutError."""
    import regex

    pattern = _FUZZY.sub(lambda found: found[1] or r"\{", pattern)
    return (
        regex.search(pattern, text, timeout=PATTERN_SECONDS, concurrent=True)
        is not None
    )
