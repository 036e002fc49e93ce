"""One finding for many cases, so that each finding stays worth reading."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import chain
from typing import NamedTuple

from evalharness.findings import Finding, count, shorten
from evalharness.suites.documents import Keys
from evalharness.suites.loading import Suite

_MAX_FINDINGS_A_RULE = 15
_MAX_IDS = 8


class Flaw(NamedTuple):
    case: str
    rule: str
    message: str
    hint: str
    at: Keys = ()  # the part of the case that it is in


def suite_warning(suite: Suite, rule: str, message: str, hint: str) -> Finding:
    """A warning on the suite as a whole."""
    return suite.document.finding(suite.cases_at, rule, "warning", message, hint=hint)


def grouped(suite: Suite, flaws: Iterable[Flaw]) -> Iterator[Finding]:
    """Cases with the same flaw share a finding, which points at the first of them."""
    for same_rule in _group_by(flaws, lambda flaw: flaw.rule):
        groups = _group_by(same_rule, lambda flaw: flaw.message)
        for group in _merge_excess(groups):
            yield _finding(suite, group)


def _group_by(flaws: Iterable[Flaw], key: Callable[[Flaw], str]) -> list[list[Flaw]]:
    groups = defaultdict(list)
    for flaw in flaws:
        groups[key(flaw)].append(flaw)
    return list(groups.values())


def _merge_excess(groups: list[list[Flaw]]) -> list[list[Flaw]]:
    kept = groups[:_MAX_FINDINGS_A_RULE]
    excess = groups[_MAX_FINDINGS_A_RULE:]
    if len(excess) <= 1:  # merging one group would save nothing
        return groups
    merged = [flaw._replace(message="more of the same") for flaw in chain(*excess)]
    return [*kept, merged]


def _finding(suite: Suite, flaws: Sequence[Flaw]) -> Finding:
    first = flaws[0]
    ids = list(dict.fromkeys(flaw.case for flaw in flaws))
    message = f"{_name_cases(ids)}: {first.message}"
    keys = [*suite.keys(first.case), *first.at]
    return suite.document.finding(
        keys, first.rule, "warning", message, hint=first.hint, case=first.case
    )


def _name_cases(ids: Sequence[str]) -> str:
    shown = ", ".join(f"`{shorten(case_id, 40)}`" for case_id in ids[:_MAX_IDS])
    if len(ids) == 1:
        return f"case {shown}"
    if len(ids) <= _MAX_IDS:
        return f"cases {shown}"
    return f"{count(len(ids), 'case')} ({shown}, …)"
