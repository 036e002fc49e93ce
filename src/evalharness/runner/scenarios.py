"""An EvalSpec suite on one side."""

import hashlib
import json
import os
from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any

from evalharness.config import SuiteConfig
from evalharness.process import Workspace
from evalharness.results import Outcome
from evalharness.runner.pool import Pool, default_jobs
from evalharness.runner.session import Session
from evalharness.scenarios.explaining import Scrubber
from evalharness.scenarios.outcomes import outcome_of
from evalharness.scenarios.protocol import (
    Reply,
    Unit,
    case_request,
    fixtures_problem,
    follow,
    follow_mock,
    is_python,
)
from evalharness.scenarios.values import plain
from evalharness.scenarios.worker import node_command, python_command
from evalharness.suites.assertions import LlmRubric
from evalharness.suites.loading import ScenarioSuite
from evalharness.suites.scenarios import Scenario

Grade = Callable[[Sequence[tuple[Scenario, Any]], int], list[Outcome]]


class ScenarioSession(Session):
    def __init__(
        self,
        suite: ScenarioSuite,
        settings: SuiteConfig,
        workspace: Workspace,
        jobs: int | None,
        grade: Grade,
    ) -> None:
        super().__init__()
        self._suite = suite
        self._cases = {case.id: case for case in suite.cases}
        self._settings = settings
        self._workspace = workspace
        self._jobs = jobs or default_jobs()
        self._grade = grade
        self._scrubber = Scrubber(workspace.root)
        self._pools: dict[bool, Pool[Scenario]] = {}  # by whether it runs Python
        self._units: dict[tuple[str, bool, bool], Unit | Reply] = {}
        self._unused_mocks: set[tuple[str, int]] = set()

    def run(self, ids: Sequence[str], repeat: int, advance: Callable[[int], None]) -> list[Outcome]:
        outcomes: dict[str, Outcome] = {}
        to_grade: dict[str, Any] = {}
        unused: list[tuple[str, int]] = []
        reported = 0

        def settle(case: Scenario, reply: Reply) -> None:
            outcome = outcome_of(case, reply, self._scrubber)
            if outcome.status == "pass" and LlmRubric in map(type, case.assertions):
                to_grade[case.id] = plain(self._scrubber.value(reply["value"]))
            outcomes[case.id] = outcome
            if "called" in reply:
                unused.extend((case.id, n) for n, called in enumerate(reply["called"]) if not called)

        def tick() -> None:
            nonlocal reported
            if (done := len(outcomes) - len(to_grade)) > reported:
                advance(done - reported)
                reported = done

        self._call([self._cases[case_id] for case_id in dict.fromkeys(ids)], settle, tick)
        self._warn_of(unused)
        if to_grade:
            self._judge({each: to_grade[each] for each in ids if each in to_grade}, repeat, outcomes)
            to_grade.clear()
        tick()
        return [outcomes[case_id] for case_id in ids]

    def close(self) -> None:
        while self._pools:
            self._pools.popitem()[1].close()
        self._units.clear()

    def _call(
        self, cases: list[Scenario], settle: Callable[[Scenario, Reply], None], tick: Callable[[], None]
    ) -> None:
        by_language: dict[bool, list[tuple[Unit, Scenario]]] = defaultdict(list)
        for case in cases:
            unit = self._unit(case)
            if isinstance(unit, Unit):
                by_language[is_python(unit.module)].append((unit, case))
            else:
                settle(case, unit)
        for python, work in by_language.items():
            if python not in self._pools:
                command = (python_command if python else node_command)(self._workspace)
                self._pools[python] = Pool(command, self._workspace, self._jobs)
            self._pools[python].run(work, lambda case: case_request(case, self._settings.moved), settle, tick)

    def _unit(self, case: Scenario) -> Unit | Reply:
        """What a worker must load for the case, or why none can."""
        setup = case.setup
        key = (case.target.module, bool(setup and setup.fixtures), bool(setup and setup.mocks))
        if key not in self._units:
            self._units[key] = self._make_unit(*key)
        return self._units[key]

    def _make_unit(self, written: str, has_fixtures: bool, has_mocks: bool) -> Unit | Reply:
        root, moved = self._workspace.root, self._settings.moved
        module = follow(written, moved)
        if not os.path.isfile(root / module):
            return {"status": "fail", "reason": f"{module} does not exist"}
        fixtures = self._settings.fixtures if has_fixtures else None
        if has_fixtures and (problem := fixtures_problem(module, fixtures, root)):
            return {"status": "error", "reason": f"its fixtures are unknown: {problem}"}
        if is_python(module) or not has_mocks:
            return Unit(module, fixtures)
        # One bundle serves all the module's cases that have mocks.
        setups = (case.setup for case in self._suite.cases if case.target.module == written and case.setup)
        targets = {follow_mock(mock.target, moved) for setup in setups for mock in setup.mocks}
        return Unit(module, fixtures, tuple(sorted(targets)))

    def _warn_of(self, unused: list[tuple[str, int]]) -> None:
        hint = "Check its target. If the code no longer calls it, the case may be reaching the real thing."
        for case_id, index in sorted(
            set(unused) - self._unused_mocks, key=lambda each: (self._suite.keys(each[0]), each)
        ):
            setup = self._cases[case_id].setup
            assert setup
            message = f"the mock of `{setup.mocks[index].target}` was never called"
            at = ("setup", "mocks", index)
            self.findings.append(
                self._suite.finding(case_id, "mock-unused", "warning", message, at=at, hint=hint)
            )
        self._unused_mocks.update(unused)

    def _judge(self, outputs: dict[str, Any], repeat: int, outcomes: dict[str, Outcome]) -> None:
        graded = self._grade([(self._cases[case_id], output) for case_id, output in outputs.items()], repeat)
        for (case_id, output), outcome in zip(outputs.items(), graded, strict=True):
            digest = hashlib.sha256(json.dumps(output, sort_keys=True).encode()).hexdigest()
            outcomes[case_id] = replace(outcome, output=outcomes[case_id].output, digest=digest)
