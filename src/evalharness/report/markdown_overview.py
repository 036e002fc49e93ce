"""The top of the Markdown report: the headline, and what is about no single suite."""

from collections import defaultdict
from collections.abc import Iterator

from evalharness.findings import Finding
from evalharness.gate.approvals import is_waiting
from evalharness.report import approval, groups
from evalharness.report.caveats import BLINDING_RULES, REVISION_RULES, Caveat, caveats
from evalharness.report.escaping import block, code, sentence, text
from evalharness.report.fitting import Part, Rank
from evalharness.report.folding import OPEN_ROWS, folded, partly_folded_table
from evalharness.report.headline import headline, mood, nothing_gates
from evalharness.report.markdown_revisions import revision_parts
from evalharness.report.score_tables import has_suite_table, suite_table
from evalharness.results import Result

_ICONS = {
    "pass": "✅",
    "fail": "❌",
    "integrity": "🛑",
    "incomplete": "⚠️",
    "approval": "✋",
    "warning": "⚠️",
    "info": "ℹ️",
}
# Warnings that a reviewer should see without a click.
_PROMINENT_RULES = ("setup-not-taken", *BLINDING_RULES, *REVISION_RULES)


def overview(result: Result) -> Iterator[Part]:
    icon = _ICONS[mood(result)]
    yield Part(Rank.HEADLINE, f"### {icon} Evals: {sentence(headline(result), 1000)}")
    yield from _approval(result)
    if nothing_gates(result):
        yield Part(Rank.SCORES, _how_to_start_gating(result))
    for group in result.groups or ():
        summary = sentence(groups.summary(group), 800)
        yield Part(Rank.SCORES, f"**{text(group.name, 100) or 'group'}** · {summary}")
        members = groups.member_table(group, result, "PR")
        yield from partly_folded_table(Rank.SCORES, "members", members)
    if has_suite_table(result):
        yield from partly_folded_table(Rank.SCORES, "suites", suite_table(result, "PR"))
    yield from _errors(result)
    if explained := [caveat for caveat in caveats(result) if caveat.cause]:
        yield Part(Rank.SCORES, "**Not measured**\n", explained, _caveat)
    yield from _warnings(result)
    yield from revision_parts(result)


def _how_to_start_gating(result: Result) -> str:
    if any(suite.frozen for suite in result.suites):
        return "Once this is merged, the suites that it freezes gate every change."
    return (
        "To make a suite gate, commit it, run `evalharness freeze` on it, "
        "and merge the record."
    )


def _approval(result: Result) -> Iterator[Part]:
    if result.approval is None:
        return
    title = f"**{approval.title(result.approval)}**\n"
    yield Part(Rank.ERRORS, title, approval.edits(result), _finding_with_hint)
    if refused := result.approval.refused:
        yield Part(Rank.ERRORS, "Not counted:\n", refused, _listed)
    if is_waiting(result):
        advice, line = approval.how_to_give(result.approval)
        yield Part(Rank.ERRORS, sentence(advice), closing=block(line) if line else "")


def _listed(words: str) -> str:
    return f"- {sentence(words)}"


def _errors(result: Result) -> Iterator[Part]:
    """Errors that share a remedy are listed together, above it."""
    by_hint: dict[str | None, list[Finding]] = defaultdict(list)
    for finding in result.findings:
        if finding.severity == "error":
            by_hint[finding.hint].append(finding)
    for hint, errors in by_hint.items():
        remedy = block(hint) if hint else ""
        yield Part(Rank.ERRORS, "", errors[:OPEN_ROWS], _finding, closing=remedy)
        if rest := errors[OPEN_ROWS:]:
            title = f"More errors ({len(rest):,})"
            yield folded(Rank.REGRESSIONS, title, rest, _finding)


def _warnings(result: Result) -> Iterator[Part]:
    others = approval.other_findings(result)
    warnings = [each for each in others if each.severity != "error"]
    prominent = [each for each in warnings if each.rule in _PROMINENT_RULES]
    shown = prominent[:OPEN_ROWS]
    if shown:
        yield Part(Rank.REGRESSIONS, "**Worth a look**\n", shown, _finding_with_hint)
    if rest := [each for each in warnings if each not in shown]:
        title = f"Warnings ({len(rest):,})"
        yield folded(Rank.CONTEXT, title, rest, _finding_with_hint)


def _caveat(caveat: Caveat) -> str:
    line = f"- {sentence(caveat.summary)}: {sentence(caveat.cause or '')}"
    return _with_hint(line, caveat.hint)


def _finding(finding: Finding) -> str:
    rule = text(finding.rule, 40) or "finding"
    pieces = ["-", code(finding.place), f"**{rule}**:", sentence(finding.message, 700)]
    return " ".join(piece for piece in pieces if piece)


def _finding_with_hint(finding: Finding) -> str:
    return _with_hint(_finding(finding), finding.hint)


def _with_hint(line: str, hint: str | None) -> str:
    if not hint:
        return line
    return f"{line}<br>{sentence(hint)}"
