"""What is to be measured: a suite, the cases picked from it, and its gate."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any, TypeAlias

from evalharness.findings import InputError, did_you_mean, input_error, shorten
from evalharness.integrity.records import Record
from evalharness.kinds import kind_of
from evalharness.kinds.kind import SuiteKind
from evalharness.suites.config import SuiteConfig
from evalharness.suites.loading import Suite
from evalharness.suites.project import Entry, Project
from evalharness.terms import Gate, Shard

if TYPE_CHECKING:
    from evalharness.suites.queries import Query
    from evalharness.suites.scenarios import Scenario

SuiteCase: TypeAlias = "Query | Scenario"
Filters = Mapping[str, list[str]]  # id, category, priority or tag -> the wanted values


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

    @classmethod
    def of(cls, project: Project, entry: Entry) -> "Plan":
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
        )

    def share(self, shard: Shard | None) -> Sequence[SuiteCase]:
        if shard is None:
            return self.cases
        return self.cases[shard.index - 1 :: shard.count]


def gate_of(
    project: Project,
    entry: Entry,
    kind: SuiteKind[Any, Any],
    cases: Sequence[SuiteCase],
) -> Gate:
    """Raises InputError where the entry's gate does not fit the suite."""
    wanted = entry.settings.gate
    default_by = "metric" if wanted.max_drop else kind.traits.gate_by
    gate = Gate(
        metric=wanted.metric or kind.metrics()[0],
        max_drop=wanted.max_drop,
        min=dict(wanted.min),
        max=dict(wanted.max),
        priorities=list(wanted.priorities) if wanted.priorities else None,
        ungraded=project.config.judge.unavailable,
        by=wanted.by or default_by,
        rounds=wanted.rounds,
        unavailable=wanted.unavailable,
        better=kind.custom_metrics() or None,
    )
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


def _misfit(
    gate: Gate, kind: SuiteKind[Any, Any], cases: Sequence[SuiteCase]
) -> tuple[str, str] | None:
    """A setting that cannot take effect would pass for a check. With its remedy."""
    traits, metrics = kind.traits, kind.metrics()
    for metric in gate.metrics:
        if metric not in metrics:
            listing = f"Its metrics are {shorten(', '.join(metrics), 300)}."
            hint = " ".join(filter(None, [did_you_mean(metric, metrics), listing]))
            return f"has no metric `{shorten(metric)}`", hint
    if gate.by == "case" and gate.max_drop:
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
    if not filters:
        return plans
    for key, wanted in filters.items():
        _check_in_use(key, wanted, plans)
    kept = []
    for plan in plans:
        if cases := [case for case in plan.cases if _matches(case, filters)]:
            kept.append(replace(plan, cases=cases))
    if not kept:
        message = "no case matches all of the filters"
        raise input_error("empty-selection", message, hint="Drop one of them.")
    return kept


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


def _matches(case: SuiteCase, filters: Filters) -> bool:
    return all(
        any(value in wanted for value in _values(case, key))
        for key, wanted in filters.items()
    )


def _values(case: SuiteCase, key: str) -> Sequence[str]:
    if key == "tag":
        return case.tags
    return [getattr(case, key)]
