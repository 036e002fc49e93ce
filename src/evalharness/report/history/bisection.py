"""What `bisect` found, as text and as JSON."""

import json
from dataclasses import asdict

from evalharness.findings import count, shorten
from evalharness.history.bisecting import Bisection, TriedCommit
from evalharness.metrics import metric_named
from evalharness.report import figures
from evalharness.report.cases import answer
from evalharness.report.history.views import without_nulls
from evalharness.report.plain import by_severity, listing, printable

_MOST_SKIPPED = 10


def as_text(found: Bisection) -> str:
    """The answer comes last, where the reader is left."""
    blocks = []
    if found.skipped:
        blocks.append(_skipped(found.skipped))
    if found.findings:
        blocks.append(listing(by_severity(found.findings)).rstrip())
    case = f"`{found.case}` in `{found.suite}`"
    metric = found.metric
    if found.is_found:
        change = f"scores worse on {metric_named(metric).label}" if metric else "fails"
        verdict = f"{case} first {change} at {_name(found.after)}"
    else:
        verdict = f"Cannot tell which commit broke {case}."
    before = _side("before", found.before, metric)
    after = _side("after", found.after, metric)
    blocks.append("\n".join([verdict, *before, *after]))
    return printable("\n\n".join(blocks)) + "\n"


def _name(tried: TriedCommit) -> str:
    return f"{tried.commit[:12]} {tried.subject}"


def _skipped(commits: list[TriedCommit]) -> str:
    lines = [f"Skipped {count(commits, 'commit')} that could not be tested:"]
    for tried in commits[:_MOST_SKIPPED]:
        reason = shorten(tried.skipped or "", 200)
        lines.append(f"  {_name(tried)}: {reason}")
    if rest := commits[_MOST_SKIPPED:]:
        lines.append(f"  … and {len(rest):,} more")
    return "\n".join(lines)


def _side(label: str, tried: TriedCommit, metric: str | None) -> list[str]:
    """One line, or none for a commit that was never measured."""
    outcome = tried.outcome
    if outcome is None:
        return []
    runs = count(outcome.runs or 0, "run")
    line = f"  {label:<7} {tried.commit[:7]}  "
    if metric:
        score = outcome.score(metric)
        shown = "none" if score is None else figures.short_number(score)
        line += f"{metric_named(metric).label} {shown}, "
    line += f"passed {outcome.passes} of {runs}"
    if outcome.reason:
        line += f": {outcome.reason}"
    elif got := answer(outcome):
        line += f": got {shorten(got, 200)}"
    return [line]


def as_json(found: Bisection) -> str:
    document = {
        "format": 1,
        "command": "bisect",
        "suite": found.suite,
        "case": found.case,
        "metric": found.metric,
        "commit": found.after.commit if found.is_found else None,
        "subject": found.after.subject if found.is_found else None,
        "before": _tried_json(found.before),
        "after": _tried_json(found.after),
        "skipped": [_tried_json(tried) for tried in found.skipped],
        "findings": [without_nulls(asdict(each)) for each in found.findings],
    }
    return json.dumps(document) + "\n"


def _tried_json(tried: TriedCommit) -> dict[str, object]:
    fields = {"commit": tried.commit, "subject": tried.subject, "reason": tried.skipped}
    if tried.outcome:
        fields |= asdict(tried.outcome)
    return without_nulls(fields)
