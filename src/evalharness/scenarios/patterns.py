"""Regular expressions that cannot hang a run."""

PATTERN_SECONDS = 2


def search(pattern: str, text: str) -> bool:
    """Raises TimeoutError."""
    import regex

    return regex.search(pattern, text, timeout=PATTERN_SECONDS, concurrent=True) is not None
