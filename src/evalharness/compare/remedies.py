"""The few settings of the head's that apply at once.

The base decides what is measured. But the change that applies the remedy for an
`incomplete` verdict must not be stopped by that verdict, so it may ask for more
measuring. It may ask for less only where it changes nothing that could regress.
"""

from dataclasses import replace
from typing import Any

from evalharness.compare.pairing import Pair, Version
from evalharness.suites.config import JudgeConfig, RunSettings


def with_remedies(pair: Pair, head: Version, *, only_config: bool) -> Pair:
    """`only_config` says that the change touches nothing but gates in the config."""
    plan = pair.plan
    if not plan.gates:
        return pair
    gate = plan.gate
    theirs = [
        entry.settings.gate
        for entry in head.entries
        if entry.settings.file == plan.settings.file
    ]
    named = head.project.config.suites.get(plan.name)
    if wanted := named.gate if named else next(iter(theirs), None):
        gate = replace(gate, rounds=max(gate.rounds, wanted.rounds))
        if only_config and wanted.unavailable == "warn":
            gate = replace(gate, unavailable="warn")
    if only_config and head.project.config.judge.unavailable == "warn":
        gate = replace(gate, ungraded="warn")
    if plan.record and plan.record.name in head.records.retired:
        gate = replace(
            gate, unavailable="warn"
        )  # a suite whose service is gone can be retired
    return replace(pair, plan=replace(plan, gate=gate))


def judge_settings(base: Version, head: Version, pairs: list[Pair]) -> JudgeConfig:
    ours, theirs = base.project.config.judge, head.project.config.judge
    if not any(pair.plan.gates for pair in pairs):
        return theirs
    return ours.model_copy(update={"max_calls": max(ours.max_calls, theirs.max_calls)})


def differ_only_in_gates(base: Version, head: Version) -> bool:
    """Whether the configs differ, and yet both sides run every suite in the same way."""
    return base.project.config != head.project.config and _ways_to_run(
        base
    ) == _ways_to_run(head)


def _ways_to_run(version: Version) -> dict[str, dict[str, Any]]:
    keys = set(RunSettings.model_fields)
    return {
        entry.name: {key: getattr(entry.settings, key) for key in keys}
        for entry in version.entries
    }
