"""Findings as plain text. The hooks print with this, so it uses the standard library alone."""

import re
from dataclasses import replace

from evalharness.findings import Finding, count
from evalharness.results import Result

_ORDER = {"error": 0, "warning": 1, "note": 2}
_CONTROLS = re.compile(
    "[\x00-\x08\x0b-\x1f\x7f-\x9f\u2028\u2029\u202a-\u202e\u2066-\u2069\ud800-\udfff\ufffe\uffff]"
)
_LOG_COMMANDS = re.compile(r"(?m)^([^\S\n]*:)(?=:)|(##)(?=\[|vso\[)")


def without_controls(text: str) -> str:
    return _CONTROLS.sub(lambda match: ascii(match[0])[1:-1], text)


def printable(text: str) -> str:
    """Text that cannot drive a terminal, or pass for a command in a CI log."""
    return _LOG_COMMANDS.sub(lambda match: f"{match[0]} ", without_controls(text))


def by_severity(findings: list[Finding]) -> list[Finding]:
    return sorted(findings, key=lambda finding: _ORDER[finding.severity])


def tally(findings: list[Finding]) -> str:
    severities = [finding.severity for finding in findings]
    return ", ".join(
        count(severities.count(name), name) for name in _ORDER if name in severities
    )


def listing(findings: list[Finding]) -> str:
    """A run of findings with one hint shows it once, at its end."""
    following = [*findings[1:], None]
    return "".join(
        f"{replace(finding, hint=None) if after and after.hint == finding.hint else finding}\n"
        for finding, after in zip(findings, following, strict=False)
    )


def render(result: Result) -> str:
    found = f"Found {tally(result.findings)}." if result.findings else None
    closing = " ".join(filter(None, (result.summary, found))) or result.verdict.upper()
    return printable(f"{listing(by_severity(result.findings))}{closing}\n")
