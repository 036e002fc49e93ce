"""One finding for many cases, so that each finding stays worth reading."""

from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from evalharness.findings import Finding, count, shorten
from evalharness.suites.documents import Keys
from evalharness.suites.loading import Suite

MAX_A_RULE = 15
_MAX_IDS = 8


class Flaw(NamedTuple):
    case: str
    rule: str
    message: str
    hint: str
    at: Keys = ()  # the part of the case that it is in


def grouped(suite: Suite, flaws: Iterable[Flaw]) -> Iterator[Finding]:
    """Cases with the same flaw share a finding, which stands on the first of them."""
    rules: dict[str, dict[str, list[Flaw]]] = {}
    for flaw in flaws:
        rules.setdefault(flaw.rule, {}).setdefault(flaw.message, []).append(flaw)
    for by_message in rules.values():
        groups = list(by_message.values())
        if len(groups) > MAX_A_RULE + 1:
            rest = [
                flaw._replace(message="more of the same")
                for each in groups[MAX_A_RULE:]
                for flaw in each
            ]
            groups[MAX_A_RULE:] = [rest]
        yield from (_finding(suite, group) for group in groups)


def _finding(suite: Suite, flaws: Sequence[Flaw]) -> Finding:
    first = flaws[0]
    message = f"{name_cases(list(dict.fromkeys(flaw.case for flaw in flaws)))}: {first.message}"
    keys = [*suite.keys(first.case), *first.at]
    return suite.document.finding(
        keys, first.rule, "warning", message, hint=first.hint, case=first.case
    )


def name_cases(ids: Sequence[str]) -> str:
    shown = ", ".join(f"`{shorten(case_id, 40)}`" for case_id in ids[:_MAX_IDS])
    if len(ids) > _MAX_IDS:
        return f"{count(len(ids), 'case')} ({shown}, …)"
    return f"case {shown}" if len(ids) == 1 else f"cases {shown}"
