"""The report as a pull request comment: the answer in the first line, the cause without a click."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial
from typing import Any

from evalharness.findings import Finding
from evalharness.report import wording
from evalharness.report.caveats import BLINDING_RULES, Caveat, caveats
from evalharness.report.escaping import block, code, sentence, text
from evalharness.report.figures import (
    Figures,
    by_urgency,
    group_table,
    groupings,
    has_suite_table,
    interval_table,
    metric_table,
    suite_table,
)
from evalharness.report.fitting import Part, fit
from evalharness.report.headline import headline, mood
from evalharness.results import Case, Result, SuiteResult

COMMENT_BYTES = 65_000  # GitHub takes 65,536 characters, and our markers need some
_OPEN_ROWS = 20  # more would bury the next suite
_ICONS = {
    "pass": "✅",
    "fail": "❌",
    "integrity": "🛑",
    "incomplete": "⚠️",
    "warning": "⚠️",
    "info": "ℹ️",
}
_LOUD_RULES = ("config-changed", "case-leaked", *BLINDING_RULES)
_COLLAPSED_SUITE_BYTES = 10_000
_FIRST_STEPS = {
    False: "To make a suite gate, commit it, run `evalharness freeze` on it, and merge the record.",
    True: "Once this is merged, the suites that it freezes gate every change.",
}

ANSWER, INTEGRITY, SCORES, REGRESSIONS, CONTEXT, FOLDED, LEAST = range(7)


def render(result: Result, limit: int = COMMENT_BYTES) -> str:
    parts = [*overview(result)]
    for suite in by_urgency(result.suites):
        if is_collapsed(suite, result):
            parts.append(
                _folded(
                    FOLDED,
                    text(suite.name, 100) or "suite",
                    "",
                    [suite],
                    _collapsed_suite,
                )
            )
        else:
            parts += [*scores(suite), *_case_lists(suite)]
    return fit([*parts, method(result)], limit).rstrip() + "\n"


def is_collapsed(suite: SuiteResult, result: Result) -> bool:
    """Where the table of suites speaks for it."""
    return has_suite_table(result) and (suite.verdict == "pass" or not suite.gates)


def _collapsed_suite(suite: SuiteResult) -> str:
    return fit([*scores(suite), *_case_lists(suite)], _COLLAPSED_SUITE_BYTES).rstrip()


def overview(result: Result) -> Iterator[Part]:
    yield Part(
        ANSWER, f"### {_ICONS[mood(result)]} Evals: {sentence(headline(result), 1000)}"
    )
    if (
        result.verdict == "pass"
        and result.command == "compare"
        and not wording.gating(result)
    ):
        yield Part(SCORES, _FIRST_STEPS[any(suite.frozen for suite in result.suites)])
    if has_suite_table(result):
        table = suite_table(result, "PR")
        yield from _open_then_folded(
            SCORES, "suites", _header(table.header, "--:"), table.rows, _figure_row
        )
    if errors := [
        finding for finding in result.findings if finding.severity == "error"
    ]:
        yield from _errors(errors)
    if explained := [caveat for caveat in caveats(result) if caveat.cause]:
        yield Part(SCORES, "**Not measured**\n", explained, render=_caveat)
    if others := [
        finding for finding in result.findings if finding.severity != "error"
    ]:
        loud = [finding for finding in others if finding.rule in _LOUD_RULES]
        rest = [finding for finding in others if finding not in loud[:_OPEN_ROWS]]
        if loud:
            yield Part(
                REGRESSIONS,
                "**Worth a look**\n",
                loud[:_OPEN_ROWS],
                render=_finding_with_hint,
            )
        if rest:
            yield _folded(
                CONTEXT, f"Warnings ({len(rest):,})", "", rest, _finding_with_hint
            )


def _caveat(caveat: Caveat) -> str:
    line = f"- {sentence(caveat.summary)}: {sentence(caveat.cause or '')}"
    return line + (f"<br>{sentence(caveat.hint)}" if caveat.hint else "")


def _errors(errors: list[Finding]) -> Iterator[Part]:
    """Errors that share a remedy are listed together, above it."""
    by_hint: dict[str | None, list[Finding]] = {}
    for finding in errors:
        by_hint.setdefault(finding.hint, []).append(finding)
    for hint, findings in by_hint.items():
        yield Part(
            INTEGRITY, "", findings[:_OPEN_ROWS], block(hint) if hint else "", _finding
        )
        if rest := findings[_OPEN_ROWS:]:
            yield _folded(
                REGRESSIONS, f"More errors ({len(rest):,})", "", rest, _finding
            )


def _finding(finding: Finding) -> str:
    pieces = (
        "-",
        code(finding.place),
        f"**{text(finding.rule, 40) or 'finding'}**:",
        sentence(finding.message),
    )
    return " ".join(filter(None, pieces))


def _finding_with_hint(finding: Finding) -> str:
    return _finding(finding) + (f"<br>{sentence(finding.hint)}" if finding.hint else "")


def scores(suite: SuiteResult) -> Iterator[Part]:
    # A suite that fails must outlast any number that pass.
    rank = SCORES if suite.gates and suite.verdict != "pass" else CONTEXT
    lock = "🔒" if suite.frozen else "🔓"
    title = f"{_name(suite)} · {wording.size(suite)} · {lock} {sentence(wording.standing(suite))}"
    metrics = _whole(metric_table(suite, "PR")) if suite.cases else ""
    remarks = " ".join(
        sentence(remark, 800) for remark in list(wording.remarks(suite))[:10]
    )
    yield Part(rank, "\n\n".join(filter(None, (title, metrics, remarks))))
    if "categories" in groupings(suite):
        table = group_table(suite, "categories", "PR")
        header = _header(table.header, "--:")
        yield from _open_then_folded(
            max(rank, REGRESSIONS), "categories", header, table.rows, _figure_row
        )


def _name(suite: SuiteResult) -> str:
    return f"**{text(suite.name, 100) or 'suite'}**"


def _case_lists(suite: SuiteResult) -> Iterator[Part]:
    row = partial(_case_row, suite)
    for title, cases in wording.sections(suite).items():
        urgent = title in wording.URGENT and suite.gates
        sides = ["Base", "PR"] if suite.base else ["Got"]
        header = _header([title, "Expected", *sides, "Why"], "---")
        if not urgent:
            yield _folded(
                LEAST if title == "Still failing" else FOLDED,
                f"{title} ({len(cases):,})",
                header,
                cases,
                row,
            )
            continue
        yield from _open_then_folded(REGRESSIONS, title.lower(), header, cases, row)
        if detailed := wording.with_new_details(cases, suite):
            yield _folded(
                FOLDED,
                f"{title}: diffs, tracebacks and output",
                "",
                detailed,
                _case_detail,
            )
    for grouping in (name for name in groupings(suite) if name != "categories"):
        table = group_table(suite, grouping, "PR")
        yield _folded(
            LEAST,
            f"By {table.header[0].lower()}",
            _header(table.header, "--:"),
            table.rows,
            _figure_row,
        )


def _case_row(suite: SuiteResult, case: Case) -> str:
    expected = ", ".join(code(each, 80) for each in (case.expected or [])[:3])
    more = ", …" if len(case.expected or []) > 3 else ""
    priority = " (critical)" if case.priority == "critical" else ""
    accepted = (
        " (accepted)"
        if case.change == "regressed" and wording.is_accepted(case, suite)
        else ""
    )
    answers = [
        code(wording.answer(side), 80)
        for side in ((case.base, case.head) if suite.base else (case.head,))
    ]
    name = f"{code(case.id, 80)} {text(case.title, 160)}{priority}{accepted}"
    if case.input:
        name += f"<br>{code(case.input, 200)}"
    return _row(
        [name, expected + more, *answers, sentence(wording.why(case, suite), 300)]
    )


def _case_detail(case: Case) -> str:
    return f"\n{code(case.id, 80)}\n\n{block(case.head.detail or '')}"


def method(result: Result) -> Part:
    def facts(pairs: Iterable[tuple[str, str]]) -> str:
        return "\n".join(
            f"- {text(label, 40)}: {sentence(value, 300)}"
            for label, value in list(pairs)[:20]
        )

    def of_suite(suite: SuiteResult) -> str:
        identity = (
            f"\n{_name(suite)} · {code(suite.file)} · SHA-256 {code(suite.sha256)}"
        )
        intervals = _whole(interval_table(suite, "PR")) if suite.differences else ""
        return "\n\n".join(
            filter(None, (identity, facts(wording.suite_method(suite)), intervals))
        )

    command = f"\n\n{block(result.method.reproduce)}" if result.method.reproduce else ""
    title = "Method, and the command that reproduces this" if command else "Method"
    return _folded(
        REGRESSIONS,
        title,
        facts(wording.method(result)) + command,
        result.suites,
        of_suite,
    )


def _open_then_folded(
    rank: int, noun: str, header: str, rows: Sequence[Any], row: Callable[[Any], str]
) -> Iterator[Part]:
    yield Part(rank, header, rows[:_OPEN_ROWS], render=row)
    if rest := rows[_OPEN_ROWS:]:
        yield _folded(CONTEXT, f"More {noun} ({len(rest):,})", header, rest, row)


def _folded(
    rank: int, title: str, opening: str, rows: Sequence[Any], row: Callable[[Any], str]
) -> Part:
    return Part(
        rank,
        f"<details><summary>{title}</summary>\n" + (opening and f"\n{opening}"),
        rows,
        "</details>",
        row,
    )


def _row(cells: Sequence[str]) -> str:
    return f"| {' | '.join(cells)} |"


def _header(titles: Sequence[str], rule: str) -> str:
    return f"{_row([text(title, 40) for title in titles])}\n|---|{f'{rule}|' * (len(titles) - 1)}"


def _figure_row(cells: Sequence[str]) -> str:
    return _row([text(cells[0], 80), *cells[1:]])


def _whole(table: Figures) -> str:
    return "\n".join([_header(table.header, "--:"), *map(_figure_row, table.rows[:10])])
