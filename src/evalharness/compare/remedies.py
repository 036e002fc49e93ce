"""The few settings of the head's that apply at once.

The base decides what is measured. But the change that applies the remedy for an
`incomplete` verdict must not be stopped by that verdict. It may ask for more measuring,
and for less where a maintainer approves.
"""

from dataclasses import replace

from evalharness.compare.pairing import PairedSuite
from evalharness.plan.plans import Plan
from evalharness.plan.projects import ProjectAtCommit
from evalharness.suites.config import GateConfig, JudgeConfig
from evalharness.terms import Gate


def with_remedies(pairs: list[PairedSuite], head: ProjectAtCommit) -> list[PairedSuite]:
    remedied = []
    for pair in pairs:
        if pair.plan.gates:
            gate = _remedied_gate(pair.plan, head)
            pair = replace(pair, plan=replace(pair.plan, gate=gate))
        remedied.append(pair)
    return remedied


def judge_settings(
    base: ProjectAtCommit, head: ProjectAtCommit, pairs: list[PairedSuite]
) -> JudgeConfig:
    at_base, at_head = base.project.config.judge, head.project.config.judge
    if not any(pair.plan.gates for pair in pairs):
        return at_head
    max_calls = max(at_base.max_calls, at_head.max_calls)
    return at_base.model_copy(update={"max_calls": max_calls})


def _remedied_gate(plan: Plan, head: ProjectAtCommit) -> Gate:
    gate = replace(plan.gate)
    if wanted := _gate_at_head(plan, head):
        gate.rounds = max(gate.rounds, wanted.rounds)
        if wanted.unavailable == "warn":
            gate.unavailable = "warn"
    if head.project.config.judge.unavailable == "warn":
        gate.ungraded = "warn"
    if plan.record and plan.record.name in head.records.retired:
        gate.unavailable = "warn"  # so that a suite whose service is gone can go too
    return gate


def _gate_at_head(plan: Plan, head: ProjectAtCommit) -> GateConfig | None:
    if named := head.project.config.suites.get(plan.name):
        return named.gate
    for entry in head.entries:
        if entry.settings.file == plan.settings.file:
            return entry.settings.gate
    return None
