"""An EvalSpec suite on one side."""

import os
from collections import defaultdict
from collections.abc import Callable, Sequence
from functools import cached_property

from evalharness.assertions.models import LlmRubric
from evalharness.kinds.requests import (
    case_request,
    fixtures_problem,
    follow_mock,
    moves_in,
)
from evalharness.process import Workspace
from evalharness.runner.session import Attempt, GoOn, Session, Submission
from evalharness.scoring.replies import lack_in, outcome_of
from evalharness.suites.config import SuiteConfig
from evalharness.suites.loading import ScenarioSuite
from evalharness.suites.scenarios import Scenario
from evalharness.targets.causes.diagnosis import Diagnoser
from evalharness.targets.causes.evidence import evidence_in_reply
from evalharness.targets.workers.explaining import Scrubber
from evalharness.targets.workers.pool import Pool, default_jobs
from evalharness.targets.workers.protocol import Reply, Unit, is_python, raised_summary
from evalharness.targets.workers.values import is_partial, plain
from evalharness.targets.workers.worker import node_command, python_command


class ScenarioSession(Session):
    def __init__(
        self,
        suite: ScenarioSuite,
        settings: SuiteConfig,
        workspace: Workspace,
        jobs: int | None,
    ) -> None:
        super().__init__()
        self._suite = suite
        self._cases = {case.id: case for case in suite.cases}
        self._fixtures = settings.fixtures
        self._moved = moves_in(workspace.root, settings.moved)
        self._workspace = workspace
        self.width = jobs or default_jobs()
        self._scrubber = Scrubber(workspace.root)
        self._diagnoser = Diagnoser(workspace)
        self._pools: dict[bool, Pool[Scenario]] = {}  # by whether it runs Python
        self._units: dict[tuple[str, bool, bool], Unit | Reply] = {}
        self._unused_mocks: set[tuple[str, int]] = set()
        self._warned_of_number = False

    def ask(self, ids: Sequence[str], go_on: GoOn) -> dict[str, Attempt]:
        attempts: dict[str, Attempt] = {}
        called: dict[str, list[bool]] = {}
        numbers: dict[str, int] = {}  # the index of a check that yielded one

        def settle(case: Scenario, reply: Reply) -> bool:
            attempts[case.id] = self._attempt(case, reply)
            if "called" in reply:
                called[case.id] = reply["called"]
            for index, answer in enumerate(reply.get("answers", ())):
                if answer and "number" in answer:
                    numbers.setdefault(case.id, index)
            return go_on(attempts[case.id])

        self._call([self._cases[case_id] for case_id in ids], settle)
        for case_id in filter(called.__contains__, ids):
            self._warn_of(self._cases[case_id], called[case_id])
        if numbers and not self._warned_of_number:
            first = next(filter(numbers.__contains__, ids))
            self._warn_of_number(first, numbers[first])
        return attempts

    def close(self) -> None:
        while self._pools:
            self._pools.popitem()[1].close()
        self._units.clear()

    def _attempt(self, case: Scenario, reply: Reply) -> Attempt:
        outcome = outcome_of(case, reply, self._scrubber)
        may_lack = "errors" in reply or "status" in reply
        if may_lack and (lack := lack_in(case, reply, self._diagnoser)):
            if "raised" in reply:  # a `throws` may have passed, or worded the reason
                summary = raised_summary(self._scrubber.value(reply["raised"]))
                outcome.reason = f"raised {summary}"
            return Attempt(lack.explain(outcome), retry_after=lack.retry_after)
        if outcome.status != "pass":
            said = outcome.reason if outcome.cause != "wrong" else None
            outcome.hint = self._diagnoser.withheld_hint(
                evidence_in_reply(reply), said or ""
            )
        elif LlmRubric in map(type, case.assertions):
            return Attempt(outcome, self._submission(case, reply))
        return Attempt(outcome)

    def _submission(self, case: Scenario, reply: Reply) -> Submission:
        return Submission(
            case,
            plain(self._scrubber.value(reply["value"])),
            self._suite.rubrics,
            is_partial=is_partial(reply["value"]),
            hint=self._diagnoser.withheld_hint(evidence_in_reply(reply)),
        )

    def _call(
        self, cases: list[Scenario], settle: Callable[[Scenario, Reply], bool]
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
                self._pools[python] = Pool(command, self._workspace, self.width)
            self._pools[python].run(
                work, lambda case: case_request(case, self._moved), settle
            )

    def _unit(self, case: Scenario) -> Unit | Reply:
        """What a worker must load for the case, or why none can."""
        setup = case.setup
        key = (
            case.target.module,
            bool(setup and setup.fixtures),
            bool(setup and setup.mocks),
        )
        if key not in self._units:
            self._units[key] = self._make_unit(*key)
        return self._units[key]

    def _make_unit(
        self, written: str, has_fixtures: bool, has_mocks: bool
    ) -> Unit | Reply:
        root = self._workspace.root
        module = self._moved.get(written, written)
        if not os.path.isfile(root / module):
            return {
                "status": "fail",
                "reason": f"{module} does not exist",
                "cause": "missing",
                "error": "missing target",
                "errors": [{"path": module}],
            }
        fixtures = self._fixtures if has_fixtures else None
        if has_fixtures and (problem := fixtures_problem(module, fixtures, root)):
            is_absent = fixtures and not os.path.isfile(root / fixtures)
            errors = [{"path": fixtures}] if is_absent else []
            return {
                "status": "error",
                "reason": f"its fixtures are unknown: {problem}",
                "errors": errors,
            }
        if is_python(module):
            return Unit(module, fixtures)
        own = self._node_mocks[written] if has_mocks else ()
        return Unit(
            module,
            fixtures,
            tuple(sorted(own)),
            tuple(sorted(set().union(*self._node_mocks.values()))),
        )

    @cached_property
    def _node_mocks(self) -> dict[str, set[str]]:
        """The mocks' targets by module. One bundle serves all of a module's cases that have any."""
        targets: dict[str, set[str]] = defaultdict(set)
        for case in self._suite.cases:
            if case.setup and not is_python(case.target.module):
                targets[case.target.module] |= {
                    follow_mock(mock.target, self._moved) for mock in case.setup.mocks
                }
        return targets

    def _warn_of_number(self, case_id: str, index: int) -> None:
        """Once a suite, since one such check is often copied to every case."""
        self._warned_of_number = True
        message = "the check yields a number, which is only tested for truth: any but 0 passes"
        hint = "To check a score, compare it with a threshold, as in `… >= 0.8`."
        at = ("assertions", index, "check")
        finding = self._suite.finding(
            case_id, "check-yields-number", "warning", message, at=at, hint=hint
        )
        self.findings.append(finding)

    def _warn_of(self, case: Scenario, called: list[bool]) -> None:
        hint = "Check its target. If the code no longer calls it, the case may be reaching the real thing."
        for index, mock in enumerate(case.setup.mocks if case.setup else ()):
            if not called[index] and (case.id, index) not in self._unused_mocks:
                self._unused_mocks.add((case.id, index))
                message = f"the mock of `{mock.target}` was never called"
                at = ("setup", "mocks", index)
                finding = self._suite.finding(
                    case.id, "mock-unused", "warning", message, at=at, hint=hint
                )
                self.findings.append(finding)
