"""What every report says about a revision, a successor or a moved corpus pin.

The sentences may quote a user's text, and backticks mark code in them.
"""

from collections import Counter
from collections.abc import Iterator

from evalharness.findings import count, shorten
from evalharness.metrics import PASS_RATE, metric_named
from evalharness.report import figures, tables
from evalharness.report.tables import Table
from evalharness.results import (
    CaseEdit,
    Metrics,
    NextVersion,
    Result,
    RevisedCase,
    SuiteResult,
)

# What may flatter the score comes first.
_EDITS: tuple[CaseEdit, ...] = ("removed", "corrected", "added")
_STATES = {
    "pass": "passes",
    "fail": "fails",
    "error": "could not run",
    "ungraded": "ungraded",
}
_MOST_DIFFERENCES = 20


def revised_suites(result: Result) -> Iterator[tuple[SuiteResult, NextVersion]]:
    for suite in result.suites:
        if suite.revision:
            yield suite, suite.revision


def summary(suite: SuiteResult, revision: NextVersion) -> str:
    """For the first line, such as "`search` is revised: 5 added"."""
    name = f"`{shorten(suite.name, 60)}`"
    if revision.how == "corpus-moved":
        what = f"the corpus of {name} moves"
    elif revision.how == "superseded":
        what = f"{name} is superseded by `{shorten(revision.name, 60)}`"
    else:
        what = f"{name} is revised"

    edits = Counter(case.change for case in revision.cases)
    details = [f"{edits[edit]:,} {edit}" for edit in _EDITS if edits[edit]]
    if edits["rescored"] and revision.before and revision.after:
        passes = f"{_passed(revision.before)} → {_passed(revision.after)} pass"
        if _may_be_chance(suite, revision):
            passes += " in one run each of code that varies"
        details.append(passes)
    return f"{what}: {', '.join(details)}" if details else what


def _may_be_chance(suite: SuiteResult, revision: NextVersion) -> bool:
    rescored = [case for case in revision.cases if case.change == "rescored"]
    were_asked_again = not all(case.same_answer for case in rescored)
    return were_asked_again and any(case.change == "flaky" for case in suite.cases)


def facts(revision: NextVersion) -> Iterator[str]:
    for reason in revision.reasons[:_MOST_DIFFERENCES]:
        yield f"Reason: {reason}"
    for difference in revision.differences[:_MOST_DIFFERENCES]:
        yield f"Also: {difference}"
    if rest := revision.differences[_MOST_DIFFERENCES:]:
        yield f"Also: {count(len(rest), 'more change')}"
    outcomes = [case.outcome for case in revision.cases if case.outcome]
    if unmeasured := [each for each in outcomes if not each.is_measured]:
        cases = count(len(unmeasured), "case")
        yield f"Not measured on the new version: {cases} ({unmeasured[0].reason})"
    if same := sum(bool(case.same_answer) for case in revision.cases):
        yield f"Scored on the same answer under both versions: {count(same, 'case')}"
    new = "The new corpus"
    if revision.how != "corpus-moved":
        new = f"Version {revision.version}, `{revision.tag}`,"
    if revision.how == "superseded":
        new = f"`{revision.tag}`"
    yield f"{new} applies once this is merged. The old one gates this change."


def score_table(revision: NextVersion) -> Table | None:
    """None in a shard, and where a version was not measured."""
    before, after = revision.before, revision.after
    if not before or not after:
        return None
    rows = [["Passed", _passed(before), _passed(after)]]
    for name in before:
        if name in after and name not in ("n", "passed", PASS_RATE.name):
            values = [figures.value(name, each) for each in (before, after)]
            rows.append([metric_named(name).label, *values])
    return Table(["The same code", "Old version", "New version"], rows)


def listed_cases(revision: NextVersion) -> list[RevisedCase]:
    """Those that were edited, and then those that only fare differently."""
    edited = [case for case in revision.cases if case.change in _EDITS]
    edited.sort(key=lambda case: (_EDITS.index(case.change), case.was == "pass"))
    rescored = [case for case in revision.cases if case.change == "rescored"]
    return edited + [case for case in rescored if _has_moved(case)]


def fate(case: RevisedCase) -> str:
    """How the same code does on it, such as `fails → passes`."""
    statuses = [case.was, case.outcome and case.outcome.status]
    return " → ".join(dict.fromkeys(_STATES[each] for each in statuses if each))


def content(case: RevisedCase) -> list[str]:
    """What was corrected in it, or else what it expects."""
    if case.differences:
        return case.differences
    return [f"expects {each}" for each in case.expected or ()]


def text_lines(revision: NextVersion) -> Iterator[str]:
    """The cases, for a terminal or a log."""
    for case in listed_cases(revision):
        yield f"  {case.change} {case.id}  {case.title}"
        if case.input:
            yield f"      input: {case.input}"
        for line in (*content(case), fate(case)):
            if line:
                yield f"      {line}"


def as_text(suite: SuiteResult, revision: NextVersion) -> str:
    lines = [summary(suite, revision), *facts(revision)]
    if table := score_table(revision):
        lines += tables.text_lines(table)
    return "\n".join([*lines, *text_lines(revision)])


def _has_moved(case: RevisedCase) -> bool:
    if case.was not in ("pass", "fail") or case.outcome is None:
        return False
    return case.outcome.is_measured and case.was != case.outcome.status


def _passed(scores: Metrics) -> str:
    return f"{scores.get('passed', 0):,} of {scores.get('n', 0):,}"
