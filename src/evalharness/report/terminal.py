"""The report for a terminal or a CI log."""

import io
import re
import shutil
import sys
import textwrap
from collections.abc import Iterable

from rich import box
from rich.console import Console
from rich.table import Table
from rich.text import Text

from evalharness.report import wording
from evalharness.report.figures import Figures, group_table, groupings, metric_table
from evalharness.report.plain import by_severity, listing, printable
from evalharness.results import Case, Result, SuiteResult

_MOST_DETAILS = 20
_COLOURS = {"pass": "green", "fail": "red", "integrity": "red", "incomplete": "yellow"}
_SECTION_COLOURS = {"Fixed": "green", "Still failing": "dim", "Regressed": "red", "Failed": "red"}


def show(result: Result) -> None:
    on_terminal = sys.stdout.isatty()
    # We print what rich renders: on a closed pipe it would end the program, and so change the exit code.
    console = Console(
        file=io.StringIO(),
        force_terminal=on_terminal or None,
        width=shutil.get_terminal_size().columns if on_terminal else 200,
    )

    def say(line: str = "", style: str = "") -> None:
        if style and console.is_terminal:
            _print(console, Text(printable(line), style))
        else:  # much faster, which shows with thousands of failures
            print(printable(line))

    if result.findings:
        say(listing(by_severity(result.findings)))
    for suite in result.suites:
        say(f"{suite.name} · {wording.size(suite)} · {wording.standing(suite)}", "bold")
        groups = (group_table(suite, name, "Head") for name in groupings(suite))
        for figures in (metric_table(suite, "Head"), *groups) if suite.cases else ():
            say()
            _print_table(console, figures)
        for title, cases in wording.sections(suite).items():
            say(f"\n{title} ({len(cases):,})", f"bold {_SECTION_COLOURS.get(title, 'yellow')}")
            say(_cases(cases, suite, in_full=title in wording.URGENT))
        say("".join(f"\n{line}" for line in (*wording.remarks(suite), *_facts(wording.suite_method(suite)))))
        say()
    say(" · ".join(_facts(wording.method(result))).replace("`", ""), "dim")
    say(
        f"{result.verdict.upper()}: {wording.headline(result).removeprefix('incomplete · ')}",
        f"bold {_COLOURS[result.verdict]}",
    )


def _facts(pairs: Iterable[tuple[str, str]]) -> list[str]:
    return [f"{label}: {value}" for label, value in pairs]


def _print_table(console: Console, figures: Figures) -> None:
    lines = box.SIMPLE_HEAD if "utf" in (sys.stdout.encoding or "utf").lower() else box.ASCII
    table = Table(box=lines, show_edge=False)
    for number, title in enumerate(figures.header):
        table.add_column(Text(printable(title)), justify="right" if number else "left", overflow="fold")
    for name, *numbers in figures.rows:
        table.add_row(Text(printable(re.sub(r"\s+", " ", name))), *map(Text, numbers))
    _print(console, table)


def _print(console: Console, thing: Table | Text) -> None:
    with console.capture() as capture:
        console.print(thing, soft_wrap=isinstance(thing, Text))
    print(re.sub(r"(?m) +$", "", capture.get()), end="")


def _cases(cases: list[Case], suite: SuiteResult, *, in_full: bool) -> str:
    lines = []
    seen: set[str | None] = set()
    for case in cases:
        lines += [f"  {case.id}  {case.title}", f"      {wording.why(case, suite)}"]
        if in_full and suite.kind == "retrieval" and case.head.ranking:
            was = f"; the base had {wording.answer(case.base)}" if wording.answer(case.base) else ""
            lines.append(
                f"      expected {', '.join((case.expected or [])[:3])}; got {case.head.ranking[0]}{was}"
            )
        # One failed import, `setup` or searcher tells every case the same story.
        detail = case.head.detail
        story = case.head.reason if suite.kind == "retrieval" else detail
        if in_full and detail and story not in seen and len(seen) < _MOST_DETAILS:
            seen.add(story)
            lines.append(textwrap.indent(detail.rstrip(), "      │ ", lambda _line: True))
    return "\n".join(lines)
