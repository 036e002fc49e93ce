"""One finding for many cases, so that each finding stays worth reading."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from evalharness.findings import Finding, Severity, count, distinct, shorten
from evalharness.suites.documents import Keys
from evalharness.suites.suite import Suite

_MAX_FINDINGS_A_RULE = 15
_MAX_IDS = 8


class Flaw(NamedTuple):
    case: str
    rule: str
    message: str
    hint: str | None
    at: Keys = ()  # the part of the case that it is in
    severity: Severity = "warning"


def grouped(suite: Suite, flaws: Iterable[Flaw]) -> Iterator[Finding]:
    """Cases with the same flaw share a finding, which points at the first of them."""
    by_rule: dict[str, dict[str, list[Flaw]]] = defaultdict(dict)
    for flaw in flaws:
        by_message = by_rule[flaw.rule]
        has_room = flaw.message in by_message or len(by_message) < _MAX_FINDINGS_A_RULE
        message = flaw.message if has_room else "more of the same"
        by_message.setdefault(message, []).append(flaw)

    for by_message in by_rule.values():
        for message, group in by_message.items():
            case, rule, _, hint, at, severity = group[0]
            ids = distinct(flaw.case for flaw in group)
            text = f"{_name_cases(ids)}: {message}"
            keys = [*suite.keys(case), *at]
            yield suite.document.finding(
                keys, rule, severity, text, hint=hint, case=case
            )


def _name_cases(ids: Sequence[str]) -> str:
    shown = ", ".join(f"`{shorten(case_id, 40)}`" for case_id in ids[:_MAX_IDS])
    if len(ids) == 1:
        return f"case {shown}"
    if len(ids) <= _MAX_IDS:
        return f"cases {shown}"
    return f"{count(ids, 'case')} ({shown}, …)"


def on_suite(suite: Suite, rule: str, message: str, hint: str | None = None) -> Finding:
    """A finding on the suite as a whole. With no remedy, it is a note."""
    severity: Severity = "warning" if hint else "note"
    return suite.document.finding(suite.cases_at, rule, severity, message, hint=hint)
