"""Findings as plain text. The hooks print with this, so it must stay quick to load."""

import re
from dataclasses import replace
from itertools import zip_longest
from typing import TYPE_CHECKING

from evalharness.findings import Finding, Severity, count

if TYPE_CHECKING:
    from evalharness.results import Result

_SEVERITIES: tuple[Severity, ...] = ("error", "warning", "note")
_CONTROLS = re.compile(
    "["
    "\x00-\x08\x0b-\x1f\x7f-\x9f"  # control characters, but for tab and line feed
    "\u2028\u2029"  # line and paragraph separators
    "\u202a-\u202e\u2066-\u2069"  # changes of the writing direction
    "\ud800-\udfff\ufffe\uffff"  # not allowed in XML
    "]"
)
# The start of `::error` on a line of its own, and of `##[group]` or `##vso[` anywhere.
_LOG_COMMANDS = re.compile(r"(?m)^[^\S\n]*:(?=:)|##(?=\[|vso\[)")


def without_controls(text: str) -> str:
    """Spells each control character out, as in `\\x1b`."""
    return _CONTROLS.sub(lambda match: ascii(match[0]).strip("'"), text)


def printable(text: str) -> str:
    """Text that cannot drive a terminal, or pass for a command in a CI log."""
    return _LOG_COMMANDS.sub(lambda match: f"{match[0]} ", without_controls(text))


def by_severity(findings: list[Finding]) -> list[Finding]:
    return sorted(findings, key=lambda finding: _SEVERITIES.index(finding.severity))


def listing(findings: list[Finding]) -> str:
    """A run of findings with one hint shows it once, at its end."""
    lines = []
    for finding, following in zip_longest(findings, findings[1:]):
        if following and following.hint == finding.hint:
            finding = replace(finding, hint=None)
        lines.append(f"{finding}\n")
    return "".join(lines)


def render(result: "Result") -> str:
    findings = listing(by_severity(result.findings))
    return printable(f"{findings}{_last_line(result)}\n")


def _last_line(result: "Result") -> str:
    sentences = []
    if result.summary:
        sentences.append(result.summary)
    if result.findings:
        sentences.append(f"Found {_tally(result.findings)}.")
    return " ".join(sentences) or result.verdict.upper()


def _tally(findings: list[Finding]) -> str:
    """Such as `2 errors, 1 warning`."""
    severities = [finding.severity for finding in findings]
    present = [name for name in _SEVERITIES if name in severities]
    return ", ".join(count(severities.count(name), name) for name in present)
