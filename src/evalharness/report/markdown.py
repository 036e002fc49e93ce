"""The report as a pull request comment.

The answer is in its first line, and the cause can be read without a click.
"""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from functools import partial
from itertools import islice

from evalharness.findings import Finding, has_errors
from evalharness.privacy.readers import Reader, shown_to
from evalharness.report import outline, score_tables, tables, wording
from evalharness.report.cases import (
    answer,
    case_lists,
    expected,
    is_accepted,
    suites_by_urgency,
    why,
)
from evalharness.report.custom_scores import scores_of
from evalharness.report.escaping import block, code, sentence, text
from evalharness.report.fitting import Medium, Need, Part, fit
from evalharness.report.headline import headline, mood
from evalharness.report.outline import (
    OPEN_ROWS,
    Bullets,
    CaseRow,
    CaseTable,
    FindingList,
    Heading,
    Paragraph,
    Passage,
    Verbatim,
)
from evalharness.report.tables import Table
from evalharness.results import Case, Result, SuiteResult

HEAD = "PR"

_COMMENT_BYTES = 65_000  # GitHub takes 65,536 characters, and our markers need some
_FOLDED_SUITE_BYTES = 10_000
_IN_BYTES = Medium(
    size=lambda text: len(text.encode("utf-8", "backslashreplace")),
    note="\n_… and {:,} more, left out to fit._\n",
    # Every part gets a few rows before any gets the rest.
    turns=[(Need.REST, 1000), (Need.REST, 2**30)],
)
_LEFT_OUT = (
    "_Parts of this report were left out to fit. The saved result holds everything._\n"
)

_ICONS = {
    "pass": "✅",
    "fail": "❌",
    "integrity": "🛑",
    "incomplete": "⚠️",
    "approval": "✋",
    "warning": "⚠️",
    "info": "ℹ️",
}

_MOST_FOLDS = 5  # more would fill the screen with nothing but their names
_MOST_LINES = 5  # in one cell
# What is no row of a part is never cut to fit, so it has limits of its own.
_MOST_SENTENCES = 10
_MOST_FACTS = 20


def render(result: Result, limit: int = _COMMENT_BYTES, *, link: str = "") -> str:
    """`link` is the address of the HTML report."""
    result = shown_to(Reader.PUBLIC, result)
    parts = list(overview(result))
    if link:
        invitation = f"[Read every case, with its whole answers]({link})\n"
        parts.insert(1, Part(Need.ACTION, invitation))
    quiet = []
    for suite in suites_by_urgency(result.suites):
        if score_tables.row_says_enough(suite, result):
            quiet.append(suite)
        else:
            parts += _suite_parts(suite)
    if len(quiet) > _MOST_FOLDS:
        title = f"More on each suite ({len(quiet):,})"
        parts.append(_folded(title, Part(Need.REST, "", quiet, _folded_suite)))
    else:
        parts += [Part(Need.REST, _folded_suite(suite)) for suite in quiet]
    return within([*parts, method(result)], limit)


def within(parts: list[Part], limit: int = _COMMENT_BYTES) -> str:
    """The parts in their order, in at most `limit` bytes."""
    texts = fit(parts, limit - len(_LEFT_OUT), _IN_BYTES)
    if len(texts) < len(parts):
        texts.append(_LEFT_OUT)
    return "".join(texts).rstrip() + "\n"


def overview(result: Result) -> Iterator[Part]:
    first_line = sentence(headline(result), 1000)
    yield Part(Need.ACTION, f"### {_ICONS[mood(result)]} Evals: {first_line}\n")
    yield from drawn([*outline.overview(result, HEAD), *outline.notices(result)])


def drawn(passages: Iterable[Passage]) -> Iterator[Part]:
    for need, body, is_folded in passages:
        match body:
            case Heading(name, facts):
                yield Part(need, f"**{_name(name)}** · {sentence(facts, 800)}\n")
            case Paragraph(sentences, to_paste) if sentences:
                shown = [sentence(each, 800) for each in sentences[:_MOST_SENTENCES]]
                yield Part(need, " ".join(shown) + "\n", closing=_pasted(to_paste))
            case Bullets(title, sentences):
                yield Part(need, f"**{sentence(title)}**\n\n", sentences, _bullet)
            case FindingList(_, findings) if has_errors(findings):
                yield from _errors(findings)
            case FindingList(title, findings) if is_folded:
                part = Part(need, "", findings, _finding_with_hint)
                yield _folded(f"{title} ({len(findings):,})", part)
            case FindingList(title, findings):
                yield Part(need, f"**{title}**\n\n", findings, _finding_with_hint)
            case Table(header) if is_folded:
                yield _folded(f"By {header[0].lower()}", _table(need, body))
            case Table():
                yield from _partly_folded("rows", _table(need, body))
            case CaseTable(title, columns, rows):
                part = Part(need, _header([title, *columns]), rows, _row)
                if is_folded:
                    yield _folded(text(title, 120), part)
                else:
                    yield from _partly_folded("cases", part)


def _folded(title: str, part: Part) -> Part:
    opening = f"<details><summary>{title}</summary>\n\n{part.opening}"
    return part._replace(opening=opening, closing="\n</details>\n\n")


def _partly_folded(noun: str, part: Part) -> Iterator[Part]:
    """The first rows in the open, and the rest folded."""
    yield part._replace(rows=part.rows[:OPEN_ROWS])
    if rest := part.rows[OPEN_ROWS:]:
        more = part._replace(need=max(part.need, Need.WARNINGS), rows=rest)
        yield _folded(f"More {noun} ({len(rest):,})", more)


def _name(name: str) -> str:
    return text(name, 100) or "unnamed"


def _pasted(raw: str | None) -> str:
    """A part's closing, with text that the reader may want to copy."""
    return f"\n{block(raw)}\n\n" if raw else "\n"


def _bullet(words: str) -> str:
    return f"- {sentence(words, 1000)}"


def _errors(errors: list[Finding]) -> Iterator[Part]:
    """Errors that share a remedy are listed together, above it."""
    by_hint: dict[str | None, list[Finding]] = defaultdict(list)
    for error in errors:
        by_hint[error.hint].append(error)
    for hint, alike in by_hint.items():
        part = Part(Need.ACTION, "", alike, _finding, _pasted(hint))
        yield from _partly_folded("errors", part)


def _finding(finding: Finding) -> str:
    pieces = ["-", code(finding.place)]
    if rule := text(finding.rule, 40):
        pieces.append(f"**{rule}**:")
    pieces.append(sentence(finding.message, 700))
    return " ".join(filter(None, pieces))


def _finding_with_hint(finding: Finding) -> str:
    return _lines([_finding(finding), sentence(finding.hint or "")])


def _lines(lines: list[str]) -> str:
    """Within one cell, or one item of a list."""
    lines = list(filter(None, lines))
    if rest := lines[_MOST_LINES:]:
        lines[_MOST_LINES:] = [f"and {len(rest):,} more"]
    return "<br>".join(lines)


def _table(need: Need, table: Table) -> Part:
    header = tables.markdown_header(table.header)
    return Part(need, f"{header}\n", table.rows, partial(tables.markdown_row, table))


def _header(titles: list[str]) -> str:
    return tables.markdown_header(titles, align_right=False) + "\n"


def _row(row: CaseRow) -> str:
    cells = [_case_name(row)]
    for cell in row.cells:
        cells.append(_lines([_said(each) for each in cell]))
    return tables.join_markdown_cells(cells)


def _said(words: str) -> str:
    return code(words) if isinstance(words, Verbatim) else sentence(words)


def _case_name(case: Case | CaseRow, marks: str = "") -> str:
    name = f"{code(case.id, 80)} {text(case.title, 160)}{marks}"
    return _lines([name, code(case.input, 200)])


def _folded_suite(suite: SuiteResult) -> str:
    report = within(_suite_parts(suite), _FOLDED_SUITE_BYTES)
    return f"<details><summary>{_name(suite.name)}</summary>\n\n{report}\n</details>\n"


def suite_scores(suite: SuiteResult) -> Iterator[Part]:
    lock = "🔒" if suite.frozen else "🔓"
    facts = f"{wording.size(suite)} · {lock} {wording.standing(suite)}"
    title = Passage(Need.CASES, Heading(suite.name, facts))
    return drawn([title, *outline.scores(suite, HEAD)])


def _suite_parts(suite: SuiteResult) -> list[Part]:
    breakdowns = drawn(outline.breakdowns(suite, HEAD))
    return [*suite_scores(suite), *_case_lists(suite), *breakdowns]


def _case_lists(suite: SuiteResult) -> Iterator[Part]:
    sides = ["Base", HEAD] if suite.base else ["Got"]
    for title, heading, cases, is_urgent, details in case_lists(suite):
        header = _header([title, "Expected", *sides, "Why"])
        part = Part(Need.REST, header, cases, partial(_case_row, suite))
        if not suite.gates or not is_urgent:
            yield _folded(heading, part)
            continue
        yield from _partly_folded(title.lower(), part._replace(need=Need.CASES))
        blocks = [f"{code(name, 80)}\n\n{block(details[name])}\n" for name in details]
        if blocks:
            yield _folded(f"{title}: diffs and tracebacks", Part(Need.REST, "", blocks))


def _case_row(suite: SuiteResult, case: Case) -> str:
    marks = ""
    if case.priority == "critical":
        marks += " (critical)"
    if case.change == "regressed" and is_accepted(case, suite):
        marks += " (accepted)"
    labels = ", ".join(code(each, 80) for each in expected(case))
    cells = [_case_name(case, marks), labels]
    for outcome in filter(None, [case.base, case.head]):
        scores = text(scores_of(outcome, suite), 200)
        cells.append(_lines([code(answer(outcome), 80), scores]))
    cells.append(sentence(why(case, suite), 300))
    return tables.join_markdown_cells(cells)


def method(result: Result) -> Part:
    title = "Method"
    facts = _fact_list(wording.method_of(result))
    if result.method.reproduce:
        title += ", and the command that reproduces this"
        facts += f"\n\n{block(result.method.reproduce)}"
    return _folded(title, Part(Need.CASES, f"{facts}\n", result.suites, _suite_method))


def _suite_method(suite: SuiteResult) -> str:
    file, digest = code(suite.file), code(suite.sha256)
    paragraphs = [f"\n**{_name(suite.name)}** · {file} · SHA-256 {digest}"]
    if facts := _fact_list(wording.method_of_suite(suite)):
        paragraphs.append(facts)
    if intervals := score_tables.interval_table(suite, HEAD):
        del intervals.rows[OPEN_ROWS:]
        paragraphs.append(str(_table(Need.REST, intervals)).rstrip())
    return "\n\n".join(paragraphs)


def _fact_list(facts: Iterable[tuple[str, str]]) -> str:
    lines = []
    for label, value in islice(facts, _MOST_FACTS):
        lines.append(f"- {text(label, 40)}: {sentence(value, 300)}")
    return "\n".join(lines)
