"""Code whose every answer is scripted, under the real scheduler and gate."""

import itertools
import random
from dataclasses import replace

from evalharness.execute.grading import Grader
from evalharness.execute.scheduler import Scheduler
from evalharness.execute.session import Session
from evalharness.gate.concluding import conclude
from evalharness.gate.journal import Batch, GatePlan, Observed
from evalharness.gate.procedure import measured, next_calls
from evalharness.results import Acceptance, Outcome, Result, Scores, Side, SuiteResult
from evalharness.scoring.scorer import Attempt, Scorer
from evalharness.suites.config import JudgeConfig
from evalharness.targets.target import Target
from evalharness.terms import Gate

PASS = Outcome("pass")
WRONG = Outcome("fail", "wrong", cause="wrong")
RAISED = Outcome("fail", "raised Oops", cause="raised", error="Oops")
LIMITED = Outcome(
    "error", "429", cause="unavailable", error="rate-limit", hint="Lower `jobs`."
)
REFUSED = Outcome("error", "401", cause="unavailable", error="refused-key")


class World:
    """Two sides and one service. `answer(side, case, world)` gives each outcome."""

    def __init__(self, answer, retry_after=None, **options):
        self.calls, self.waits, self._now = [], [], itertools.count()
        self.sides = {
            name: Session(Scripted(name, answer, self), AlreadyScored(retry_after))
            for name in ("base", "head")
        }
        grader = Grader(JudgeConfig())
        self.scheduler = Scheduler("s", self.sides.get, grader, clock=self, **options)

    def monotonic(self):
        return next(self._now)

    def sleep(self, seconds):
        self.waits.append(seconds)

    def run(self, size):
        batch = Batch("running", [str(n) for n in range(size)], ["base"])
        [outcomes] = self.scheduler.execute(batch).outcomes
        return outcomes

    def compare(
        self, size, accepted=(), priority=lambda n: "medium", stored=None, **gate
    ):
        gate = Gate(**{"metric": "pass_rate", "by": "case", **gate})
        suite = SuiteResult(
            "s", "scenarios", "", "", True, True, gate, size, base=Scores()
        )
        suite.accepted = [Acceptance("why", list(accepted))] if accepted else []
        priorities = {str(n): priority(n) for n in range(size)}
        self.plan = GatePlan(suite, priorities, stored=stored)
        self.journal, self.batches = [], []
        for batch in next_calls(self.plan, self.journal):
            self.batches.append(batch)
            if "control" in batch.sides:
                self.journal.append(Observed([]))
            else:
                self.journal.append(self.scheduler.execute(batch))
        suite = measured(self.plan, self.journal)
        return concluded(suite)


def concluded(suite):
    sides = {"base": Side("a" * 40), "head": Side("b" * 40)}
    return conclude(Result(command="compare", verdict="pass", suites=[suite], **sides))


class Scripted(Target):
    def __init__(self, name, answer, world):
        super().__init__()
        self._name, self._answer, self._world = name, answer, world

    def call(self, ids, deliver):
        for case_id in ids:
            self._world.calls.append((self._name, int(case_id)))
            outcome = self._answer(self._name, int(case_id), self._world)
            if not deliver(case_id, replace(outcome)):
                break


class AlreadyScored(Scorer):
    def __init__(self, retry_after):
        self._retry_after = retry_after

    def score(self, case_id, answer):
        return Attempt(answer, None, self._retry_after, answer.milliseconds)


def by_chance(base, head, seed=0):
    rng = random.Random(seed)
    chances = {"base": base, "head": head}
    return lambda side, n, _: PASS if rng.random() < chances[side](n) else WRONG


def rules(result):
    return [finding.rule for finding in result.findings]
