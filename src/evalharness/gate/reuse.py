"""Spares the base its calls, where a stored run cannot change the verdict.

The head runs first. No base can beat a case with full marks, so a stored pass may stand
in for the base there, and the base runs the other cases. If the head lost nothing on
those, then it lost nothing at all, whatever the stored run says.

A stored pass could still hide a gain, which might have paid for a loss or shown it to
be noise. So after any loss or doubt the base runs the rest too, and the gate sees
nothing stored.
"""

from collections.abc import Collection
from dataclasses import replace

from evalharness.findings import count
from evalharness.gate.changes import (
    RunPair,
    gain_between,
    has_full_marks,
    watched_metrics,
)
from evalharness.gate.journal import Batch, GatePlan, Observed, Steps, StoredBase
from evalharness.gate.reruns import ask_again, pairs_by_id, with_pairs
from evalharness.results import Outcome, SuiteResult
from evalharness.terms import Gate

METHOD_LABEL = "Stored run"


def screen_with_stored_base(plan: GatePlan) -> Steps[SuiteResult]:
    assert plan.stored is not None
    gate, passes = plan.suite.gate, plan.stored.passes
    ids = list(plan.priorities)
    observed = yield Batch("the head", ids, ["head"])
    heads = dict(zip(ids, observed.outcomes[0], strict=True))
    unbeatable = {key for key in ids if has_full_marks(heads[key], gate)}
    unbeatable.difference_update(observed.depends_on_base)
    stand_ins = _stand_ins(plan.stored, heads, unbeatable, gate)
    live: dict[str, RunPair] = {}

    def ask_base(keys: list[str]) -> Steps[None]:
        nonlocal observed
        if keys:
            earlier = [heads[key] for key in keys]
            observed = yield Batch("the base", keys, ["base"], heads=earlier)
            live.update(pairs_by_id(keys, observed))

    yield from ask_base([key for key in ids if key not in stand_ins])
    if stand_ins and observed.opened_cases:  # the base may open the same, for any case
        yield from ask_base([stand_ins.popitem()[0]])
    doubt = _doubt(live, unbeatable, observed, gate)
    failed = [key for key, (base, _) in live.items() if base.status != "pass"]
    if not doubt and (contradicted := [key for key in failed if key in passes]):
        # A short outage would look the same, and might hide a regression.
        yield from ask_base(contradicted)
        doubt = "the base failed a case that it had passed there"

    if doubt or not stand_ins:
        yield from ask_base(list(stand_ins))
        suite = with_pairs(
            plan, (yield from ask_again({key: live[key] for key in ids}, gate))
        )
        why = doubt or "no case has full marks both there and at the head"
        return replace(suite, method={METHOD_LABEL: f"not used, since {why}"})
    share = f"{len(stand_ins):,} of {count(len(ids), 'case')}"
    method = {METHOD_LABEL: f"from {plan.stored.source}, for the base of {share}"}
    suite = with_pairs(plan, live | stand_ins)
    return replace(suite, method=method, reused=len(stand_ins))


def is_scored(outcome: Outcome) -> bool:
    return outcome.is_answer and outcome.status != "ungraded"


def _stand_ins(
    stored: StoredBase,
    heads: dict[str, Outcome],
    unbeatable: Collection[str],
    gate: Gate,
) -> dict[str, RunPair]:
    """For the cases with full marks at the head, and in the stored run."""
    pairs = {}
    for case_id, head in heads.items():
        scores = stored.passes.get(case_id)
        if scores is None or scores.keys() != (head.scores or {}).keys():
            continue
        base = Outcome("pass", scores=scores or None, label=head.label)
        if case_id in unbeatable and has_full_marks(base, gate):
            pairs[case_id] = base, head
    return pairs


def _doubt(
    live: dict[str, RunPair], unbeatable: set[str], observed: Observed, gate: Gate
) -> str | None:
    """Why the gate has to see the whole of a live base, if it has to."""
    if observed.opened_cases:
        return "the head opened a file that holds frozen cases"
    metrics = watched_metrics(gate)
    for base, head in live.values():
        if not (is_scored(base) and is_scored(head)):
            return "a case got no answer or no grade"
        if any(gain_between(base, head, metric) < 0 for metric in metrics):
            return "a case got worse"
    # It may take the base's other cases to show that its checkout is at fault.
    if observed.lacking and not unbeatable.issuperset(live):
        return (
            f"the base lacks the git-ignored `{observed.lacking[0]}`, which may matter"
        )
    return None
