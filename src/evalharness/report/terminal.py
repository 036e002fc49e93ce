"""The report for a terminal or a log. Laid out by hand: importing rich would add a tenth to a small run."""

import os
import sys
import textwrap
from collections.abc import Iterable

from evalharness.findings import shorten
from evalharness.report import wording
from evalharness.report.caveats import caveats
from evalharness.report.figures import (
    Figures,
    group_table,
    groupings,
    has_suite_table,
    metric_table,
    suite_table,
)
from evalharness.report.headline import headline, mood
from evalharness.report.plain import by_severity, listing, printable
from evalharness.results import Case, Result, SuiteResult

BOLD, DIM, RED, GREEN, YELLOW = "1", "2", "1;31", "1;32", "1;33"
_MOOD_STYLES = {
    "pass": GREEN,
    "fail": RED,
    "integrity": RED,
    "incomplete": YELLOW,
    "warning": YELLOW,
    "info": BOLD,
}
_SECTION_STYLES = {
    "Fixed": GREEN,
    "Still failing": DIM,
    "Regressed": RED,
    "Failed": RED,
}


def show(result: Result) -> None:
    """The verdict comes last, where a terminal leaves the reader, and its causes just above."""
    for suite in result.suites:
        _show_suite(suite)
    if has_suite_table(result):
        _show_table(suite_table(result, "Head"))
        say("")
    if result.findings:
        say(listing(by_severity(result.findings)))
    for caveat in caveats(result):
        if caveat.cause:
            say(
                "\n  ".join(
                    filter(None, (f"{caveat.summary}: {caveat.cause}", caveat.hint))
                )
                + "\n"
            )
    say(" · ".join(_facts(wording.method(result))).replace("`", ""), DIM)
    verdict = mood(result)
    say(
        f"{verdict.upper()}: {headline(result).removeprefix('incomplete · ')}",
        _MOOD_STYLES[verdict],
    )


def say(text: str, style: str = "") -> None:
    in_colour = (
        style
        and sys.stdout.isatty()
        and not os.environ.get("NO_COLOR")
        and os.environ.get("TERM") != "dumb"
    )
    print(f"\x1b[{style}m{printable(text)}\x1b[0m" if in_colour else printable(text))


def _show_suite(suite: SuiteResult) -> None:
    say(f"{suite.name} · {wording.size(suite)} · {wording.standing(suite)}", BOLD)
    groups = (group_table(suite, name, "Head") for name in groupings(suite))
    for figures in (metric_table(suite, "Head"), *groups) if suite.cases else ():
        _show_table(figures)
    for title, cases in wording.sections(suite).items():
        say(f"\n{title} ({len(cases):,})", _SECTION_STYLES.get(title, YELLOW))
        say(_cases(cases, suite, in_full=title in wording.URGENT))
    closing = [*wording.remarks(suite), *_facts(wording.suite_method(suite))]
    say("".join(f"\n{line}" for line in closing) + ("\n" if closing else ""))


def _show_table(figures: Figures) -> None:
    header, *rows = _aligned(figures)
    say(f"\n{header}", BOLD)
    say("\n".join([f"  {'-' * (len(header) - 2)}", *rows]))


def _facts(pairs: Iterable[tuple[str, str]]) -> list[str]:
    return [f"{label}: {value}" for label, value in pairs]


def _aligned(figures: Figures) -> list[str]:
    table = [
        [printable(" ".join(name.split())), *numbers]
        for name, *numbers in (figures.header, *figures.rows)
    ]
    first, *widths = (max(map(len, column)) for column in zip(*table, strict=True))
    return [
        "   ".join(
            [f"  {name.ljust(first)}", *map(str.rjust, numbers, widths)]
        ).rstrip()
        for name, *numbers in table
    ]


def _cases(cases: list[Case], suite: SuiteResult, *, in_full: bool) -> str:
    lines = []
    detailed = (
        {case.id for case in wording.with_new_details(cases, suite)}
        if in_full
        else set()
    )
    for case, *alike in _by_cause(cases, suite):
        lines.append(f"  {case.id}  {case.title}")
        if case.input:
            lines.append(f"      input: {case.input}")
        lines.append(f"      {wording.why(case, suite)}")
        if in_full and suite.kind == "retrieval" and case.head.ranking:
            was = (
                f"; the base had {wording.answer(case.base)}"
                if wording.answer(case.base)
                else ""
            )
            lines.append(
                f"      expected {', '.join((case.expected or [])[:3])}; got {case.head.ranking[0]}{was}"
            )
        if case.id in detailed and case.head.detail:
            lines.append(
                textwrap.indent(
                    case.head.detail.rstrip(), "      │ ", lambda _line: True
                )
            )
        if alike:
            ids = shorten(", ".join(each.id for each in alike), 1000)
            lines.append(f"      The same for {len(alike):,} more: {ids}")
    return "\n".join(lines)


def _by_cause(cases: list[Case], suite: SuiteResult) -> Iterable[list[Case]]:
    """Cases that got no answer for one reason go together. Every other case stands alone."""
    groups: dict[int | str, list[Case]] = {}
    for index, case in enumerate(cases):
        unanswered = suite.kind == "retrieval" and case.head.ranking is None
        shared = case.head.status == "error" or unanswered
        groups.setdefault(wording.why(case, suite) if shared else index, []).append(
            case
        )
    return groups.values()
