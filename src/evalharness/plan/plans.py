"""What is to be measured: a suite, the cases picked from it, and its gate."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any, TypeAlias

from evalharness.findings import (
    InputError,
    did_you_mean,
    distinct,
    input_error,
    shorten,
)
from evalharness.integrity.records import Record
from evalharness.kinds import kind_of
from evalharness.kinds.kind import SuiteKind
from evalharness.metrics import MODEL_METRICS, metric_in
from evalharness.sides.trees import Tree
from evalharness.suites.config import JudgeConfig, MetricGateConfig, SuiteConfig
from evalharness.suites.project import Entry, Project
from evalharness.suites.suite import Suite
from evalharness.terms import LATENCIES, Drop, Gate, Shard

if TYPE_CHECKING:
    from evalharness.suites.queries import Query
    from evalharness.suites.scenarios import Scenario

SuiteCase: TypeAlias = "Query | Scenario"
Filters = Mapping[str, list[str]]  # id, category, priority or tag -> the wanted values

# What the gate may ask of a case, on both sides together.
_MOST_RUNS = 30
_MOST_CRITICAL_RUNS = 120  # on top of those
JUDGE_TRIES = 3  # for one grade, since its retries count as calls
RELAY_HINT = 'Name the address of your model, as in `relay = ["OPENAI_BASE_URL"]`.'


# Never compared or printed, and each method that is generated slows the start.
@dataclass(frozen=True, eq=False, repr=False)
class Plan:
    name: str
    file: str  # relative to the repository's root
    suite: Suite
    kind: SuiteKind[Any, Any]
    settings: SuiteConfig
    gate: Gate
    cases: Sequence[SuiteCase]  # those that the filters leave
    record: Record | None = None  # where the suite is frozen, and as recorded
    gates: bool = True  # whether it can change the verdict
    is_sealed: bool = False  # whether these are a suite's sealed cases

    @classmethod
    def of(
        cls,
        project: Project,
        entry: Entry,
        record: Record | None = None,
        *,
        gates: bool = True,
    ) -> "Plan":
        """Raises InputError where the suite is invalid, or its gate does not fit."""
        suite = project.load(entry)
        kind = kind_of(suite)
        return cls(
            name=entry.name,
            file=suite.document.path,
            suite=suite,
            kind=kind,
            settings=entry.settings,
            gate=gate_of(project, entry, kind, suite.cases),
            cases=suite.cases,
            record=record,
            gates=gates,
        )

    @cached_property
    def by_id(self) -> dict[str, SuiteCase]:
        return {case.id: case for case in self.cases}

    @property
    def is_whole(self) -> bool:
        return len(self.cases) == len(self.suite.cases)

    def code_in(self, tree: Tree, settings: SuiteConfig) -> set[str]:
        """The files at which it enters the code, from the tree's top."""
        files = self.kind.entry_points(settings, tree)
        return set(filter(None, map(tree.relative, files)))

    def runs_users_code(self, settings: SuiteConfig) -> bool:
        return not (self.kind.needs_corpus and settings.searcher == "bm25")

    def share(self, shard: Shard | None) -> Sequence[SuiteCase]:
        if shard is None:
            return self.cases
        return shard.share_of(self.cases)


def with_judge_budget(
    judge: JudgeConfig, plans: Iterable[Plan], runs: int = _MOST_RUNS
) -> JudgeConfig:
    """The default `max_calls` grows with the suites, so that the gate can decide."""
    if "max_calls" in judge.model_fields_set:
        return judge
    needed = 0
    for plan in plans:
        critical = sum(case.priority == "critical" for case in plan.cases)
        all_runs = runs * len(plan.cases) + _MOST_CRITICAL_RUNS * critical
        needed += all_runs * plan.kind.judge_calls_per_case
    return judge.replaced(max_calls=judge.max_calls + needed)


def gate_of(
    project: Project,
    entry: Entry,
    kind: SuiteKind[Any, Any],
    cases: Sequence[SuiteCase],
) -> Gate:
    """Raises InputError where the entry's gate does not fit the suite."""
    wanted = entry.settings.gate
    gate = replace(
        rules_in(wanted, kind),
        priorities=list(wanted.priorities) if wanted.priorities else None,
        ungraded=project.config.judge.unavailable,
        rounds=wanted.rounds,
        unavailable=wanted.unavailable,
        max_unanswered=wanted.max_unanswered,
    )
    gate.by = wanted.by or gate.by
    if entry.settings.relay:
        gate.better = MODEL_METRICS | (gate.better or {})
    misfit = _misfit(gate, kind, cases)
    if misfit and project.config_document:
        problem, hint = misfit
        finding = project.config_document.finding(
            ["suites", entry.name, "gate"],
            "invalid-value",
            "error",
            f"the suite `{entry.name}` {problem}",
            hint=hint,
        )
        raise InputError(finding)
    return gate


def rules_in(wanted: MetricGateConfig, kind: SuiteKind[Any, Any]) -> Gate:
    """A gate with what a suite's and a group's have in common."""
    default = kind.metrics()[0]
    named = wanted.metric or default
    gate = Gate(named, min=dict(wanted.min), max=dict(wanted.max))
    gate.better = kind.custom_metrics() or None

    # Wrong answers are cheap, so a limit on a cost must leave quality gated.
    is_cost = metric_in(gate, named).lower_is_better or named in MODEL_METRICS
    quality = default if is_cost else named
    written = wanted.max_drop
    table = written if isinstance(written, dict) else {named: written}
    drops = {quality: Drop(), named: Drop()}
    for name, value in table.items():
        drops[name] = as_drop(value)

    gate.metric = default if gate.is_latency(named) else named
    own = drops[gate.metric]
    gate.max_drop = 0.0 if own.is_share else own.amount
    gate.drops = None if drops == gate.allowed_drops else drops
    gate.by = "metric" if drops[quality].amount else kind.traits.gate_by
    return gate


def metrics_of(kind: SuiteKind[Any, Any], gate: Gate) -> list[str]:
    """With those that the relay adds."""
    return distinct([*kind.metrics(), *(gate.better or ())])


def as_drop(written: float | str) -> Drop:
    if isinstance(written, str):
        return Drop(float(written.removesuffix("%")) / 100, is_share=True)
    return Drop(written)


def _misfit(
    gate: Gate, kind: SuiteKind[Any, Any], cases: Sequence[SuiteCase]
) -> tuple[str, str] | None:
    """A setting that cannot take effect would pass for a check. With its remedy."""
    traits = kind.traits
    metrics = metrics_of(kind, gate)
    for metric in [*gate.metrics, *gate.min]:
        if metric not in metrics and metric in MODEL_METRICS:
            return f"has no `relay`, which `{metric}` needs", RELAY_HINT
        if metric not in metrics:
            listing = f"Its metrics are {shorten(', '.join(metrics), 300)}."
            latency = f"`max_drop` and `max` also take {' and '.join(LATENCIES)}."
            others = LATENCIES.keys() - {metric}
            guess = did_you_mean(metric, [*metrics, *others])
            hint = " ".join(filter(None, [guess, listing, latency]))
            return f"has no metric `{shorten(metric)}`", hint
    if gate.by == "case" and gate.allowed_drops[gate.quality].amount:
        problem = "is gated by case, which `max_drop` does not apply to"
        return problem, 'Set `by = "metric"`.'
    if not gate.priorities:
        return None
    if gate.by == "metric" and not traits.cases_must_pass:
        problem = f"holds {traits.plural}, which `priorities` does not apply to"
        return problem, "Use `max_drop` or `min`."
    if not gate.min and all(case.priority not in gate.priorities for case in cases):
        problem = f"has no {traits.noun} of these `priorities`"
        return problem, "Name one that it has, or set a `min`."
    return None


def apply_filters(plans: list[Plan], filters: Filters) -> list[Plan]:
    """Keep the cases that have a wanted value for every key. Raises InputError."""
    for key, wanted in filters.items():
        _check_in_use(key, wanted, plans)
    for key, wanted in filters.items():
        plans = [_with_values(plan, key, set(wanted)) for plan in plans]
        plans = [plan for plan in plans if plan.cases]
        if not plans:
            message = "no case matches all of the filters"
            raise input_error("empty-selection", message, hint="Drop one of them.")
    return plans


def selection_words(suites: Sequence[str], filters: Filters) -> list[str]:
    """As a command line has them."""
    words = list(suites)
    for name, wanted in filters.items():
        for value in wanted:
            words += [f"--{name}", value]
    return words


def _check_in_use(key: str, wanted: list[str], plans: list[Plan]) -> None:
    in_use: set[str] = set()
    for plan in plans:
        for case in plan.cases:
            in_use.update(_values(case, key))
    for value in wanted:
        if value not in in_use:
            listing = shorten(", ".join(sorted(in_use)), 200) or "none"
            hint = did_you_mean(value, in_use) or f"In use: {listing}."
            message = f"no case has the {key} `{value}`"
            raise input_error("empty-selection", message, hint=hint)


def _with_values(plan: Plan, key: str, wanted: set[str]) -> Plan:
    cases = [case for case in plan.cases if wanted.intersection(_values(case, key))]
    return replace(plan, cases=cases)


def _values(case: SuiteCase, key: str) -> Sequence[str]:
    if key == "tag":
        return case.tags
    return [getattr(case, key)]
