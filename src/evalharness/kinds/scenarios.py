"""EvalSpec scenarios: calls of functions, scored by assertions and the judge."""

import json
from collections import defaultdict
from collections.abc import Sequence
from functools import cached_property
from itertools import chain
from typing import Any

from evalharness.assertions.models import Assertion
from evalharness.assertions.types.llm_rubric import LlmRubric
from evalharness.assertions.types.score import Score
from evalharness.findings import Finding, shorten
from evalharness.kinds.kind import CaseBrief, RunSite, SuiteKind
from evalharness.kinds.named_targets import (
    cases_by_entry,
    entry_name,
    named_routes,
    shared_service,
)
from evalharness.kinds.program_files import program_files
from evalharness.kinds.requests import ScenarioCalls, moves_in, reply_for
from evalharness.metrics import PASS_RATE
from evalharness.results import INPUT_START
from evalharness.scoring.scenarios import ScenarioScorer
from evalharness.scoring.scores import AnswerLabels, label_reader
from evalharness.scoring.user_scorers import UserScorers
from evalharness.sides.trees import Tree
from evalharness.suites.config import SuiteConfig
from evalharness.suites.scenarios import Input, NamedTarget, Scenario
from evalharness.suites.suite import ScenarioSuite
from evalharness.targets.functions import Functions
from evalharness.targets.target import Router, Target
from evalharness.targets.workers.protocol import Reply
from evalharness.targets.workers.values import render
from evalharness.terms import Better

_LISTED_ASSERTIONS = 20


class Scenarios(SuiteKind[Scenario, Reply]):
    def __init__(self, suite: ScenarioSuite) -> None:
        super().__init__(suite)
        self._suite = suite

    @cached_property
    def judge_calls_per_case(self) -> int:
        return max(_count_rubrics(case) for case in self._suite.cases)

    def metrics(self) -> list[str]:
        return [PASS_RATE.name, *self._suite.metrics]

    def custom_metrics(self) -> dict[str, Better]:
        return self._suite.metrics

    def user_scorers(
        self, settings: SuiteConfig, tree: Tree, jobs: int | None
    ) -> UserScorers | None:
        if not self._suite.metrics or not self._suite.scorer_files():
            return None
        return UserScorers(tree.workspace(settings), jobs)

    def target(self, site: RunSite) -> Target[Reply]:
        cases = list(chain(*self._by_module(site.settings).values()))
        calls = ScenarioCalls(cases, site.settings, site.workspace.root)
        functions = Functions(calls, site.workspace, site.jobs)
        if routes := named_routes(self._suite.cases, site):
            return Router(routes | {case.id: functions for case in cases})
        return functions

    def scorer(self, site: RunSite) -> ScenarioScorer:
        return ScenarioScorer(self._suite, site.workspace)

    def same_answer(self, new: Scenario, old: Scenario, answer: Reply) -> Reply | None:
        return reply_for(new, old, answer)

    def brief(self, case: Scenario, *, passes: bool) -> CaseBrief:
        given = shorten(_spell_input(case.input), INPUT_START) or None
        label = self._labels.expected(case) if self._labels else None
        if passes:
            return CaseBrief(given, label=label)
        assertions = case.assertions[:_LISTED_ASSERTIONS]
        expected = [shorten(text) for text in map(_spell_assertion, assertions) if text]
        return CaseBrief(given, expected, label)

    def in_full(self, case: Scenario) -> tuple[str | None, list[str]]:
        # A score with no limits expects nothing.
        assertions = [_spell_assertion(each) or each.type for each in case.assertions]
        return _spell_input(case.input), assertions

    @cached_property
    def _labels(self) -> AnswerLabels | None:
        return label_reader(self._suite)

    def entry_points(self, settings: SuiteConfig, tree: Tree) -> dict[str, list[str]]:
        moved = moves_in(tree.root, settings.moved)
        ids: dict[str, list[str]] = defaultdict(list)
        programs = tree.localized(settings).targets
        for name, cases in cases_by_entry(self._suite.cases, settings).items():
            if name in programs:
                for file in program_files(programs[name], tree):
                    ids[file] += [case.id for case in cases]
        for module, cases in self._by_module(settings).items():
            ids[moved.get(module, module)] += [case.id for case in cases]
            for case in cases:
                if settings.fixtures and case.setup and case.setup.fixtures:
                    ids[settings.fixtures].append(case.id)
        return ids

    def required_paths(self, settings: SuiteConfig) -> Sequence[str]:
        return [settings.moved.get(each, each) for each in self._by_module(settings)]

    def fixtures_module(self, settings: SuiteConfig) -> str | None:
        return settings.fixtures

    def check_sides_differ(
        self, name: str, base: SuiteConfig, head: SuiteConfig
    ) -> Finding | None:
        return shared_service(name, self._suite.cases, base, head)

    def _by_module(self, settings: SuiteConfig) -> dict[str, list[Scenario]]:
        """The cases that a Python or Node worker runs."""
        cases = defaultdict(list)
        for case in self._suite.cases:
            if type(case.target) is not NamedTarget and not entry_name(case, settings):
                cases[case.target.module].append(case)
        return cases


def _count_rubrics(case: Scenario) -> int:
    return sum(type(assertion) is LlmRubric for assertion in case.assertions)


def _spell_input(given: Input) -> str:
    """The arguments, much as a call would spell them."""
    call = _spell_arguments(given.args)
    if given.kwargs:
        call = ", ".join(filter(None, [call, _spell_arguments(given.kwargs)]))
    if given.init:
        return f"({_spell_arguments(given.init)}) then ({call})"
    return call


def _spell_arguments(arguments: list[Any] | dict[str, Any]) -> str:
    if isinstance(arguments, dict):
        return ", ".join(f"{name}={render(value)}" for name, value in arguments.items())
    return ", ".join(map(render, arguments))


def _spell_assertion(assertion: Assertion) -> str:
    """Such as `user.name: equals "Ann"`, or `not contains anyOf ["a"] ignoreCase`."""
    if type(assertion) is Score:
        return assertion.limits
    unshown = {"type", "description", "negated", "parse"}
    keys = assertion.model_dump(exclude_unset=True, exclude=unshown, by_alias=True)
    words = []
    if path := keys.pop("path", ""):
        words.append(f"{path}:")
    if assertion.negated:
        words.append("not")
    words.append(assertion.type)
    switches = ("ignoreCase", "partial", "trim", "ordered", "asText")
    flags = [key for key in switches if keys.pop(key, False)]
    for key, value in keys.items():
        if key in ("anyOf", "reference"):
            words.append(key)
        words.append(json.dumps(value, ensure_ascii=False))
    return " ".join(words + flags)
