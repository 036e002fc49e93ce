"""What the user should know about an import, with repeats merged into one finding."""

from collections.abc import Sequence
from typing import NamedTuple

from evalharness.authoring.importing.rows import Row
from evalharness.findings import Finding, Severity, shorten

_MAX_SUBJECTS = 6


class Remark(NamedTuple):
    rule: str
    severity: Severity
    message: str  # the labels or queries that it is about are listed after it
    hint: str | None = None


class Remarks:
    def __init__(self) -> None:
        self._first_rows: dict[Remark, Row] = {}
        self._subjects: dict[Remark, dict[str, None]] = {}  # ordered sets

    def add(self, remark: Remark, row: Row, subject: str) -> None:
        if remark not in self._subjects:
            self._first_rows[remark] = row
            self._subjects[remark] = {}
        self._subjects[remark][subject] = None

    def findings(self) -> list[Finding]:
        findings = []
        for remark, row in self._first_rows.items():
            subjects = listed(list(self._subjects[remark]), _MAX_SUBJECTS)
            message = f"{remark.message}: {subjects}"
            findings.append(
                row.finding(remark.rule, remark.severity, message, remark.hint)
            )
        return findings


def listed(names: Sequence[str], limit: int = 12) -> str:
    shown = ", ".join(f"`{shorten(name, 60)}`" for name in names[:limit])
    if len(names) > limit:
        return f"{shown} and {len(names) - limit:,} more"
    return shown
