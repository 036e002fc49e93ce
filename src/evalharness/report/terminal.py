"""The report for a terminal or a log.

It is laid out by hand, since importing rich would add a tenth to a small run.
"""

import os
import sys
import textwrap
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from itertools import zip_longest

from evalharness.findings import shorten
from evalharness.report import outline, wording
from evalharness.report.cases import (
    answer,
    case_lists,
    expected,
    suites_by_urgency,
    why,
)
from evalharness.report.custom_scores import scores_of_sides
from evalharness.report.fitting import Need, Part
from evalharness.report.headline import headline, mood
from evalharness.report.outline import (
    Bullets,
    CaseRow,
    CaseTable,
    FindingList,
    Heading,
    Paragraph,
    Passage,
)
from evalharness.report.plain import as_items, fitted, printable
from evalharness.report.score_tables import row_says_enough
from evalharness.report.tables import Table, text_lines
from evalharness.results import INPUT_START, Case, Outcome, Result, SuiteResult

# ANSI styles.
BOLD = "1"
DIM = "2"
RED = "1;31"
GREEN = "1;32"
YELLOW = "1;33"

# By a result's mood, or the title of a list of cases. Any other is yellow.
_STYLES = {
    "pass": GREEN,
    "fail": RED,
    "integrity": RED,
    "info": BOLD,
    "Fixed": GREEN,
    "Still failing": DIM,
    "Regressed": RED,
    "Failed": RED,
}
_HEAD = "Head"
_INDENT = "      "  # of what is said about a case
_MOST_RANKINGS = 5  # in all suites together
_RANKING_LENGTH = 10


def show(result: Result, *, whole: bool = False) -> None:
    """What must be acted on leads. The verdict is last, where the reader is left."""
    parts = _parts(outline.overview(result, _HEAD))
    # Someone who runs so few queries wants to see their whole rankings.
    ranked = [suite.size for suite in result.suites if _ranked_cases(suite)]
    for suite in suites_by_urgency(result.suites):
        own = _suite_parts(suite, with_rankings=sum(ranked) <= _MOST_RANKINGS)
        if row_says_enough(suite, result):
            own = [part._replace(need=Need.REST) for part in own]
        parts += own
    parts += _parts(outline.notices(result))
    print(fitted(parts, lines_below=2, whole=whole), end="")

    facts = " · ".join(_labelled(wording.method_of(result)))
    say(facts.replace("`", "").replace("\n", " "), DIM)
    label = mood(result)
    summary = headline(result).removeprefix("incomplete · ")  # the label says so
    say(f"{label.upper()}: {summary}".replace("\n", " "), _STYLES.get(label, YELLOW))


def as_text(passages: Iterable[Passage]) -> str:
    """Whole, and with no colour."""
    return "".join(map(str, _parts(passages, style=""))).rstrip()


def say(text: str, style: str = "") -> None:
    print(_styled(text, style))


def _styled(text: str, style: str) -> str:
    text = printable(text)
    is_plain = os.environ.get("NO_COLOR") or os.environ.get("TERM") == "dumb"
    if not style or is_plain or not sys.stdout.isatty():
        return text
    return f"\x1b[{style}m{text}\x1b[0m"


def _part(need: Need, title: str, items: Sequence[str], style: str = BOLD) -> Part:
    opening = f"{_styled(title, style)}\n" if title else ""
    return Part(need, opening, items, printable)


def _parts(passages: Iterable[Passage], style: str = BOLD) -> list[Part]:
    parts = []
    for need, body, _is_folded in passages:
        part = _part(need, *_title_and_items(body), style)
        # What follows a heading stands right below it.
        parts.append(part._replace(closing="") if isinstance(body, Heading) else part)
    return parts


def _title_and_items(body: outline.Body) -> tuple[str, list[str]]:
    match body:
        case Heading(name, facts):
            return f"{name} · {facts}".replace("\n", " "), []
        case Paragraph(sentences, to_paste) if to_paste:
            return "", ["\n".join([*sentences, f"  {to_paste}"])]
        case Paragraph(sentences):
            return "", sentences
        case Bullets(title, sentences):
            return title, sentences
        case FindingList(title, findings):
            return title, as_items(findings)
        case Table():
            header, rule, *lines = text_lines(body)
            return f"{header}\n{rule}", lines
        case CaseTable(title, columns, rows):
            return f"{title} ({len(rows):,})", [_row(row, columns) for row in rows]


def _row(row: CaseRow, columns: list[str]) -> str:
    lines = []
    for column, cell in zip(columns, row.cells, strict=True):
        if said := "; ".join(filter(None, cell)):
            lines.append(f"{column}: {said}")
    return _about_case(row, lines)


def _about_case(case: Case | CaseRow, lines: list[str]) -> str:
    if case.input:
        lines = [f"input: {shorten(case.input, INPUT_START)}", *lines]
    return f"\n{_INDENT}".join([f"  {case.id}  {case.title}", *lines])


def _labelled(facts: Iterable[tuple[str, str]]) -> list[str]:
    return [f"{label}: {value}" for label, value in facts]


def _suite_parts(suite: SuiteResult, *, with_rankings: bool) -> list[Part]:
    """The most needed first."""
    title = Heading(suite.name, f"{wording.size(suite)} · {wording.standing(suite)}")
    scores = [*outline.scores(suite, _HEAD), *outline.breakdowns(suite, _HEAD)]
    parts = _parts([Passage(Need.CASES, title), *scores])
    parts += _case_lists(suite)
    if with_rankings:
        parts += map(_ranking, _ranked_cases(suite))
    if facts := _labelled(wording.method_of_suite(suite)):
        parts.append(_part(Need.REST, "", facts))
    return sorted(parts, key=lambda part: part.need)


def _case_lists(suite: SuiteResult) -> Iterator[Part]:
    for title, heading, cases, is_urgent, details in case_lists(suite):
        items = []
        for case, *alike in _grouped_by_cause(cases, suite):
            lines = [why(case, suite)]
            if is_urgent:
                lines += _evidence(case, suite)
            if case.id in details:
                lines.append(_quoted(details[case.id]))
            if alike:
                ids = shorten(", ".join(each.id for each in alike), 1000)
                lines.append(f"The same for {len(alike):,} more: {ids}")
            items.append(_about_case(case, lines))
        need = Need.CASES if is_urgent else Need.REST
        yield _part(need, heading, items, _STYLES.get(title, YELLOW))


def _evidence(case: Case, suite: SuiteResult) -> Iterator[str]:
    if scores := scores_of_sides(case, suite):
        yield f"scores: {scores}"
    if case.head.ranking:
        text = f"expected {', '.join(expected(case))}; got {answer(case.head)}"
        if before := answer(case.base):
            text += f"; the base had {before}"
        yield text


def _quoted(detail: str) -> str:
    # Without the predicate, blank lines would get no bar.
    quoted = textwrap.indent(detail.rstrip(), f"{_INDENT}│ ", lambda _line: True)
    return quoted.removeprefix(_INDENT)


def _grouped_by_cause(cases: list[Case], suite: SuiteResult) -> Iterable[list[Case]]:
    """Cases that got no answer for one reason go together. Any other stands alone."""
    groups: dict[int | str, list[Case]] = defaultdict(list)
    for index, case in enumerate(cases):
        target_failed = suite.traits.shares_one_target and case.head.ranking is None
        if case.head.status == "error" or target_failed:
            groups[why(case, suite)].append(case)
        else:
            groups[index].append(case)
    return groups.values()


def _ranked_cases(suite: SuiteResult) -> list[Case]:
    return [
        case
        for case in suite.cases
        if case.head.ranking or (case.base and case.base.ranking)
    ]


def _ranking(case: Case) -> Part:
    """What was expected, and each side's ranking in a column."""
    lines = [f"expected {', '.join(expected(case, _RANKING_LENGTH))}"]
    if case.base is None:
        lines += _column(case.head)
    else:
        base = ["Base", *_column(case.base)]
        head = [_HEAD, *_column(case.head)]
        width = max(map(len, base))
        for before, now in zip_longest(base, head, fillvalue=""):
            lines.append(f"{before:<{width}}   {now}".rstrip())
    title = f"Ranking of {case.id}  {case.title}"
    return _part(Need.REST, title, [f"  {line}" for line in lines])


def _column(outcome: Outcome) -> list[str]:
    """Lines such as ` 2. ✓ src/cart.ts`."""
    if outcome.ranking is None:
        return ["passed in a stored run" if outcome.passed else "no answer"]
    lines = []
    for rank, name in enumerate(outcome.ranking, start=1):
        mark = "✓" if rank in (outcome.hits or ()) else " "
        lines.append(f"{rank:>2}. {mark} {name}")
    return lines or ["no results"]
