"""A classifier's figures in every report: macro-F1, and its commonest confusions."""

from evalharness.findings import shorten
from evalharness.gate.changes import was_compared
from evalharness.gate.labels import count_confusions
from evalharness.report.tables import Table
from evalharness.results import Scores, SuiteResult

_MOST_CONFUSIONS = 5
_LABEL_LENGTH = 35


def macro_f1_row(suite: SuiteResult, base: Scores | None) -> list[str] | None:
    """For the table of metrics. `base` is None where it has no scores to show."""
    now = suite.head.macro_f1
    if now is None:
        return None
    if suite.base is None:
        return ["Macro-F1", f"{now:.3f}", ""]
    if base is None or base.macro_f1 is None:
        return ["Macro-F1", "", f"{now:.3f}", ""]
    change = ""
    if all(map(was_compared, suite.cases)):  # or an outage would read as a change
        change = f"{now - base.macro_f1:+.3f}" if now != base.macro_f1 else "0"
    return ["Macro-F1", f"{base.macro_f1:.3f}", f"{now:.3f}", change]


def confusion_table(
    suite: SuiteResult, base: Scores | None, head_title: str
) -> Table | None:
    """The head's commonest, each with how often the base made it."""
    if not suite.head.confusions:
        return None
    at_base = count_confusions(
        [
            (case.label, case.base.label)
            for case in suite.cases
            if case.label and case.base
        ]
    )
    rows = []
    for each in suite.head.confusions[:_MOST_CONFUSIONS]:
        labels = (shorten(label, _LABEL_LENGTH) for label in (each.expected, each.got))
        before = [f"{at_base[each.expected, each.got]:,}"] if base else []
        rows.append([" → ".join(labels), *before, f"{each.cases:,}"])
    sides = ["Base", head_title] if base else ["Cases"]
    return Table(["Confusions (expected → got)", *sides], rows)
