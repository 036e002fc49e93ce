"""What is to be measured: a suite, the cases picked from it, and its gate."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Literal

from evalharness.assertions.models import LlmRubric
from evalharness.findings import InputError, did_you_mean, input_error, shorten
from evalharness.integrity.records import Record
from evalharness.results import Case, Gate, Outcome, Shard, SuiteResult
from evalharness.suites.config import SuiteConfig
from evalharness.suites.loading import RetrievalSuite, Suite
from evalharness.suites.project import Entry, Project
from evalharness.suites.queries import Query
from evalharness.suites.scenarios import Scenario
from evalharness.targets.workers.values import render

Filters = Mapping[str, list[str]]  # id, category, priority or tag -> the wanted values

_INPUT_LENGTH = 200


@dataclass
class Plan:
    name: str
    file: str  # relative to the repository's root
    suite: Suite
    settings: SuiteConfig
    gate: Gate
    cases: Sequence[Query | Scenario]  # those that the filters leave
    record: Record | None = None  # where the suite is frozen, and as recorded
    gates: bool = True

    @classmethod
    def of(cls, project: Project, entry: Entry) -> "Plan":
        """Raises InputError where the suite is invalid, or its gate does not fit it."""
        suite = project.load(entry)
        gate = gate_of(project, entry, suite)
        return cls(
            entry.name, suite.document.path, suite, entry.settings, gate, suite.cases
        )

    @cached_property
    def judge_calls_a_case(self) -> int:
        """The most that one run of a case can need."""
        scenarios = (case for case in self.cases if isinstance(case, Scenario))
        rubrics = (
            [type(each) for each in case.assertions].count(LlmRubric)
            for case in scenarios
        )
        return max(rubrics, default=0)

    def share(self, shard: Shard | None) -> Sequence[Query | Scenario]:
        return self.cases[shard.index - 1 :: shard.count] if shard else self.cases

    def result(self, cases: list[Case]) -> SuiteResult:
        record = self.record
        return SuiteResult(
            name=self.name,
            kind=self.suite.kind,
            file=self.file,
            sha256=record.files[record.suite].sha256 if record else self.suite.sha256,
            frozen=record is not None,
            gates=self.gates,
            gate=self.gate,
            size=len(self.cases),
            tag=record.tag if record else None,
            frozen_on=record.date if record else None,
            cases=cases,
        )

    def case(
        self, case: Query | Scenario, head: Outcome, base: Outcome | None = None
    ) -> Case:
        made = Case(
            case.id,
            case.title,
            case.category,
            case.priority,
            head,
            base,
            tags=list(case.tags) or None,
        )
        passes = head.status == "pass" and (base is None or base.status == "pass")
        if not passes:
            made.line = self.suite.line(case.id)
        if isinstance(case, Query):
            made.expected = case.expected[:20]
            return made
        made.input = _input_in_brief(case)
        if not passes:
            made.expected = _assertions_in_brief(case)
        return made


def _input_in_brief(scenario: Scenario) -> str | None:
    """The arguments, much as a call would spell them."""
    given = scenario.input
    words = _arguments_in_brief(given.args) + _arguments_in_brief(given.kwargs)
    call = ", ".join(words)
    if given.init:
        call = f"({', '.join(_arguments_in_brief(given.init))}) then ({call})"
    return shorten(call, _INPUT_LENGTH) or None


def _arguments_in_brief(arguments: list[Any] | dict[str, Any]) -> list[str]:
    if isinstance(arguments, dict):
        return [f"{name}={render(value)}" for name, value in arguments.items()]
    return [render(value) for value in arguments]


def _assertions_in_brief(scenario: Scenario) -> list[str]:
    briefs = []
    for assertion in scenario.assertions[:20]:
        keys = assertion.model_dump(exclude_unset=True, exclude={"type", "description"})
        words = [f"{keys.pop('path')}:"] if keys.get("path") else []
        values = (json.dumps(value, ensure_ascii=False) for value in keys.values())
        briefs.append(shorten(" ".join([*words, assertion.type, *values])))
    return briefs


def gate_of(project: Project, entry: Entry, suite: Suite) -> Gate:
    """Raises InputError where the entry's gate does not fit the suite."""
    wanted = entry.settings.gate
    metrics = ["pass_rate"]
    if isinstance(suite, RetrievalSuite):
        graded = any(query.expected_files for query in suite.cases)
        metrics = [
            "top1",
            "top3",
            "contamination",
            "mrr",
            *(["ndcg10", "recall10"] if graded else []),
        ]
    default_by: Literal["case", "metric"] = "case"
    if suite.kind == "retrieval" or wanted.max_drop:
        default_by = "metric"
    gate = Gate(
        wanted.metric or metrics[0],
        wanted.max_drop,
        dict(wanted.min.items()),
        dict(wanted.max.items()),
        list(wanted.priorities) if wanted.priorities else None,
        project.config.judge.unavailable,
        wanted.by or default_by,
        wanted.rounds,
        wanted.unavailable,
    )
    # A setting that cannot take effect would pass for a check.
    problem = hint = None
    if absent := [metric for metric in gate.metrics if metric not in metrics]:
        problem, hint = (
            f"has no metric `{absent[0]}`",
            f"Its metrics are {', '.join(metrics)}.",
        )
    elif gate.by == "case" and gate.max_drop:
        problem, hint = (
            "is gated by case, which `max_drop` does not apply to",
            'Set `by = "metric"`.',
        )
    elif suite.kind == "retrieval" and gate.by == "metric" and gate.priorities:
        problem, hint = (
            "holds queries, which `priorities` does not apply to",
            "Use `max_drop` or `min`.",
        )
    elif (
        gate.priorities
        and not gate.min
        and all(c.priority not in gate.priorities for c in suite.cases)
    ):
        problem, hint = (
            "has no scenario of these `priorities`",
            "Name one that it has, or set a `min`.",
        )
    if problem and project.config_document:
        keys, message = (
            ["suites", entry.name, "gate"],
            f"the suite `{entry.name}` {problem}",
        )
        raise InputError(
            project.config_document.finding(
                keys, "invalid-value", "error", message, hint=hint
            )
        )
    return gate


def apply_filters(plans: list[Plan], filters: Filters) -> list[Plan]:
    """Keep the cases that have a wanted value for every key. Raises InputError where none is left."""
    for key, wanted in filters.items():
        present = {
            value
            for plan in plans
            for case in plan.suite.cases
            for value in _values(case, key)
        }
        if unknown := [value for value in wanted if value not in present]:
            listing = shorten(", ".join(sorted(present)), 200) or "none"
            hint = did_you_mean(unknown[0], present) or f"In use: {listing}."
            raise input_error(
                "empty-selection", f"no case has the {key} `{unknown[0]}`", hint=hint
            )
        for plan in plans:
            plan.cases = [
                case
                for case in plan.cases
                if not set(wanted).isdisjoint(_values(case, key))
            ]
    if kept := [plan for plan in plans if plan.cases]:
        return kept
    raise input_error(
        "empty-selection",
        "no case matches all of the filters",
        hint="Drop one of them.",
    )


def _values(case: Query | Scenario, key: str) -> Sequence[str]:
    return case.tags if key == "tag" else [getattr(case, key)]
