"""Calls a suite's scorers, in workers of their own that serve both sides."""

import json
from collections.abc import Callable, Sequence
from pathlib import Path

from evalharness.assertions.types.score import ScorerName
from evalharness.process import Workspace
from evalharness.progress import progress
from evalharness.scoring.scorer import Attempt
from evalharness.scoring.scorer_replies import ReplyReader, ScorerResult, apply_scores
from evalharness.scoring.scores import ScorerCall
from evalharness.targets.causes.evidence import evidence_in_reply
from evalharness.targets.causes.services import (
    is_transient,
    seconds_to_wait,
    trouble_in,
)
from evalharness.targets.functions import Functions
from evalharness.targets.target import Unanswered
from evalharness.targets.workers.protocol import Reply, Request, Unit

STOP_AFTER = 20  # calls in a row that hang, or that a service refuses
_FRUITLESS_RETRIES = 2

# Waits, given the number of fruitless tries and the seconds that a service asked for.
Pause = Callable[[int, float | None], None]


class _ScorerRequests:
    """For one scorer at a time. A call's id is the JSON of its arguments."""

    def __init__(self, root: Path) -> None:
        self._root = root

    def choose(self, scorer: ScorerName) -> None:
        self._scorer = scorer

    def unit_for(self, case_id: str) -> Unit | Reply:
        file = self._scorer.file
        if (self._root / file).is_file():
            return Unit(file)
        return {"status": "error", "reason": f"{file} does not exist"}

    def request_for(self, case_id: str) -> Request:
        return {"function": self._scorer.function, "args": json.loads(case_id)}


class UserScorers:
    """`workspace` is that of the side whose suite it is: the base, if it gates."""

    def __init__(self, workspace: Workspace, jobs: int | None) -> None:
        self._requests = _ScorerRequests(workspace.root)
        self._functions = Functions(self._requests, workspace, jobs)
        self._reader = ReplyReader(workspace)

    def score(
        self, attempts: Sequence[Attempt], label: str, pause: Pause
    ) -> list[Attempt]:
        """Equal outputs share a score, so a scorer's own noise cannot part them."""
        keys: dict[ScorerName, dict[str, None]] = {}
        for attempt in attempts:
            for call in attempt.scorer_calls:
                scorer, key = _identify(call)
                keys.setdefault(scorer, {})[key] = None

        replies = {}
        with progress(f"{label}, scoring", sum(map(len, keys.values()))) as advance:
            for scorer, its_keys in keys.items():
                self._requests.choose(scorer)
                replies[scorer] = self._ask(list(its_keys), pause, advance)

        def scored(call: ScorerCall) -> ScorerResult:
            scorer, key = _identify(call)
            return self._reader.read(call.assertion, replies[scorer][key])

        return [
            apply_scores(attempt, list(map(scored, attempt.scorer_calls)))
            for attempt in attempts
        ]

    def close(self) -> None:
        self._functions.close()

    def _ask(
        self, keys: list[str], pause: Pause, advance: Callable[[int], None]
    ) -> dict[str, Reply]:
        """A reply for each key, once rate limits and outages have been waited out."""
        replies = self._try_once(keys, advance)
        fruitless = 0
        while fruitless < _FRUITLESS_RETRIES:
            again = [key for key in keys if _is_worth_retrying(replies[key])]
            if not again:
                break
            last_errors = evidence_in_reply(replies[again[-1]]).errors
            pause(fruitless, seconds_to_wait(last_errors))
            retried = self._try_once(again, advance)
            replies.update(retried)
            if all(map(_is_worth_retrying, retried.values())):
                fruitless += 1
            else:
                fruitless = 0  # a rate limit lets a few through at a time
        return replies

    def _try_once(
        self, keys: list[str], advance: Callable[[int], None]
    ) -> dict[str, Reply]:
        replies: dict[str, Reply] = {}
        stuck: list[Reply] = []  # in a row

        def deliver(key: str, reply: Reply | Unanswered) -> bool:
            assert not isinstance(reply, Unanswered)
            replies[key] = reply
            if not _is_worth_retrying(reply):
                advance(1)
            if _is_stuck(reply):
                stuck.append(reply)
            elif len(stuck) < STOP_AFTER:  # a call in flight must not undo the stop
                stuck.clear()
            return len(stuck) < STOP_AFTER

        self._functions.call(keys, deliver)
        # Those that were not made end as the ones that stopped them.
        return {key: replies.get(key) or stuck[-1] for key in keys}


def _identify(call: ScorerCall) -> tuple[ScorerName, str]:
    scorer = call.assertion.scorer_name
    assert scorer is not None
    return scorer, json.dumps(call.args)


def _is_worth_retrying(reply: Reply) -> bool:
    return "errors" in reply and is_transient(evidence_in_reply(reply))


def _is_stuck(reply: Reply) -> bool:
    if reply.get("cause") == "timeout":
        return True
    return "errors" in reply and bool(trouble_in(evidence_in_reply(reply).errors))
