"""From a failed call to the outcome of its case."""

from collections.abc import Callable

from evalharness.findings import shorten
from evalharness.results import Outcome
from evalharness.targets.causes.diagnosis import Diagnoser
from evalharness.targets.external.failures import CallFailed, CannotStart
from evalharness.targets.target import Unanswered


def as_unanswered(
    failure: CallFailed,
    diagnoser: Diagnoser,
    scrub: Callable[[str], str],
    unset: tuple[str, ...] | None = None,
) -> Unanswered:
    """`scrub` drops a side's own folders. `unset` is as in `Evidence`."""
    one_line = " ".join(scrub(failure.reason).split())
    outcome = Outcome(
        "error" if isinstance(failure, CannotStart) else "fail",
        reason=shorten(one_line, 300),
        detail=failure.detail and scrub(failure.detail),
        cause=failure.cause,
        error=failure.error,
    )
    evidence = failure.evidence._replace(unset=unset)
    if lack := diagnoser.lack(evidence):
        return Unanswered(lack.explain(outcome), lack.retry_after)
    said = "\n".join([failure.reason, failure.detail or "", failure.log])
    outcome.hint = diagnoser.withheld_hint(evidence, said)
    return Unanswered(outcome)
