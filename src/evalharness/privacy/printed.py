"""What the code printed, set apart in a text so that a public reader can be spared it.

A reason is quoted by findings, cut short, saved and merged. So the mark is in the text
itself, and all that follows a mark counts as printed.
"""

import re

from evalharness.findings import shorten

HEADING = "Output:\n"
LEAD_IN = ", and printed: "

_SECTION = re.compile(rf"(?:\A|\n+){HEADING}")
# `ValueError: …`, `fatal: …` or `panic: …`
_ERROR_LINE = re.compile(r"(?i)[\w.]*(?:error|exception|fatal|panic)\b")


def as_section(log: str) -> str | None:
    """For the end of an outcome's `detail`."""
    return HEADING + log if log else None


def with_last_words(reason: str, log: str) -> str:
    """Add the line of a process's log that most likely says what went wrong."""
    lines = [line.strip() for line in log.splitlines() if line.strip()]
    if not lines:
        return reason
    errors = [line for line in lines if _ERROR_LINE.match(line)]
    candidates = errors or lines
    return reason + LEAD_IN + shorten(candidates[-1], 250)


def without_printed(text: str) -> str:
    if HEADING in text:
        text = _SECTION.split(text, maxsplit=1)[0]
    ours, lead_in, _words = text.partition(LEAD_IN)
    return f"{ours} (its output is in the log)" if lead_in else text
