"""A suite's scorers, in workers of their own that serve both sides.

The scheduler calls them as it does the code under test. A call's key stands for the
scorer and its arguments, so a scorer's own noise cannot part equal outputs.
"""

import json
from collections import defaultdict
from collections.abc import Sequence

from evalharness.assertions.types.score import ScorerName
from evalharness.process import Workspace
from evalharness.results import Outcome
from evalharness.scoring.scorer import Attempt, Scorer
from evalharness.scoring.scorer_replies import ReplyReader, ScorerResult, apply_scores
from evalharness.scoring.scores import ScorerCall
from evalharness.targets.causes.evidence import evidence_in_reply
from evalharness.targets.causes.services import seconds_to_wait, trouble_in
from evalharness.targets.functions import Functions
from evalharness.targets.workers.protocol import Reply, Request, Unit


class UserScorers(Scorer[Reply]):
    """`workspace` is that of the side whose suite it is: the base, if it gates."""

    def __init__(self, workspace: Workspace, jobs: int | None) -> None:
        self.target = Functions(self, workspace, jobs)
        self._root = workspace.root
        self._reader = ReplyReader(workspace)
        self._calls: dict[str, ScorerCall] = {}
        self._replies: dict[str, Reply] = {}
        self._last_in_vain: dict[ScorerName, Reply] = {}

    def calls_for(self, attempts: Sequence[Attempt]) -> list[list[str]]:
        """The keys of each scorer's calls. Make them, then call `applied_to`."""
        calls = (call for attempt in attempts for call in attempt.scorer_calls)
        self._calls = {_key(call): call for call in calls}
        self._replies = {}
        keys = defaultdict(list)
        for key, call in self._calls.items():
            keys[_name(call)].append(key)
        return list(keys.values())

    def unit_for(self, case_id: str) -> Unit | Reply:
        file = _name(self._calls[case_id]).file
        if (self._root / file).is_file():
            return Unit(file)
        return {"status": "error", "reason": f"{file} does not exist"}

    def request_for(self, case_id: str) -> Request:
        call = self._calls[case_id]
        return {"function": _name(call).function, "args": call.args}

    def score(self, case_id: str, answer: Reply) -> Attempt:
        """Keeps the reply. The attempt only says whether to wait, or to stop."""
        self._replies[case_id] = answer
        errors = evidence_in_reply(answer).errors if "errors" in answer else ()
        if trouble := trouble_in(errors):
            outcome = Outcome("error", cause="unavailable", error=trouble)
        elif answer.get("cause") == "timeout":
            outcome = Outcome("fail", cause="timeout")
        else:
            return Attempt(Outcome("pass"))
        self._last_in_vain[_name(self._calls[case_id])] = answer
        return Attempt(outcome, retry_after=seconds_to_wait(errors))

    def is_in_vain(self, outcome: Outcome) -> bool:
        return outcome.status != "pass"

    def applied_to(self, attempts: Sequence[Attempt]) -> list[Attempt]:
        return [
            apply_scores(attempt, list(map(self._result, attempt.scorer_calls)))
            for attempt in attempts
        ]

    def _result(self, call: ScorerCall) -> ScorerResult:
        # A call that was not made ends as the ones that stopped it.
        reply = self._replies.get(_key(call)) or self._last_in_vain[_name(call)]
        return self._reader.read(call.assertion, reply)


def _name(call: ScorerCall) -> ScorerName:
    assert call.assertion.scorer_name is not None
    return call.assertion.scorer_name


def _key(call: ScorerCall) -> str:
    return json.dumps([call.assertion.scorer, call.args])
