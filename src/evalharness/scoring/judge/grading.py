"""The judge: a model scores each criterion, and our code decides what passes."""

import contextlib
import hashlib
import json
import threading
from collections.abc import Container, Mapping, Sequence
from functools import partial
from itertools import chain
from pathlib import Path
from typing import Any, NamedTuple

from evalharness.assertions.types.llm_rubric import LlmRubric, Rubric
from evalharness.findings import shorten
from evalharness.llm.client import ModelRequest
from evalharness.privacy.masking import mask
from evalharness.results import Grade, Outcome
from evalharness.scoring.judge.asking import JudgeJob, JudgeModel, NoAnswer
from evalharness.scoring.judge.prompt import grades_in, request_for
from evalharness.scoring.judge.rubrics import ResolvedRubric, resolve_rubric, shortfall
from evalharness.suites.config import JudgeConfig
from evalharness.suites.scenarios import Scenario
from evalharness.system.files import cache_dir, write_atomically

MAX_SUBJECT_CHARACTERS = 100_000
MAX_REASON_CHARACTERS = 600

_FOLDER = "verdicts"  # users' caches have this name

JudgeAnswer = list[Grade] | NoAnswer
# A reply as it is cached, with no weights, so that a new weight needs no new grade.
_CachedReply = dict[str, Any]
# The cache's key, and `only_for`. Questions with the same id share an answer.
_QuestionId = tuple[str, int | None]


class Question(NamedTuple):
    rubric: ResolvedRubric
    subject: dict[str, Any]  # the `output`, and how it came about
    repeat: int
    # The place of the one case that may use the grade, which is then never cached.
    only_for: int | None = None


class Judge:
    """Serves a whole command, so both sides share its grades and its `max_calls`."""

    def __init__(self, config: JudgeConfig) -> None:
        self._model = JudgeModel(config)
        self._replies: dict[str, _CachedReply] = {}  # for when the disk fails us
        self._lock = threading.Lock()
        self.usage = self._model.usage
        self.findings = self._model.findings

    def set_aside(self, calls: int) -> None:
        """So many of `max_calls`, in all, are another judge's."""
        self._model.set_aside = calls

    def grade(
        self,
        rubrics: Mapping[str, Rubric],
        cases: Sequence[tuple[Scenario, Sequence[Any]]],
        repeat: int,
        unshared: Container[int] = (),
    ) -> list[Outcome]:
        """An outcome for each scenario, given the part that each of its rubrics grades.

        `unshared` has the places of outputs that may differ even from one that reads
        alike. Their grades are neither read from the cache nor written to it.
        """
        by_case = [
            _questions(scenario, parts, rubrics, repeat, at if at in unshared else None)
            for at, (scenario, parts) in enumerate(cases)
        ]
        # One batch, so that the budget covers all of the cases or none.
        answers = iter(self.answer(list(chain.from_iterable(by_case))))
        return [
            _outcome([(question.rubric, next(answers)) for question in questions])
            for questions in by_case
        ]

    def answer(self, questions: Sequence[Question]) -> list[JudgeAnswer]:
        with self._lock:
            replies = self._look_up_or_ask(questions)
        return [
            reply if isinstance(reply, NoAnswer) else grades_in(reply, question.rubric)
            for question, reply in zip(questions, replies, strict=True)
        ]

    def _look_up_or_ask(
        self, questions: Sequence[Question]
    ) -> list[_CachedReply | NoAnswer]:
        ids = []
        known: dict[_QuestionId, _CachedReply | NoAnswer] = {}
        jobs: dict[_QuestionId, JudgeJob[_CachedReply]] = {}
        for rubric, subject, repeat, only_for in questions:
            request = request_for(rubric, subject)
            key = self._key_of(request, repeat)
            question_id = key, only_for
            ids.append(question_id)
            if len(request.message) > MAX_SUBJECT_CHARACTERS:
                known[question_id] = self._too_long()
            elif only_for is None and (cached := self._recall(key, rubric)):
                known[question_id] = cached
            else:
                jobs[question_id] = (request, partial(self._keep, question_id, rubric))

        fresh = self._model.ask(list(jobs.values()))
        known.update(zip(jobs, fresh, strict=True))
        replies = [known[question_id] for question_id in ids]
        self.usage.cached += _count_scored(replies) - _count_scored(fresh)
        return replies

    def _key_of(self, request: ModelRequest, repeat: int) -> str:
        """Covers the whole prompt, so that rewording it needs no version number."""
        asked = [request.system, request.message, request.schema]
        parts = [self._model.address, self.usage.model, repeat, *asked]
        return hashlib.sha256(json.dumps(parts).encode()).hexdigest()

    def _recall(self, key: str, rubric: ResolvedRubric) -> _CachedReply | None:
        """Trouble on disk is a miss."""
        if key not in self._replies:
            # RuntimeError: no home folder, or an entry nested too deeply.
            with contextlib.suppress(OSError, ValueError, RuntimeError):
                reply = json.loads(_file_for(key).read_bytes())
                grades_in(reply, rubric)
                self._replies[key] = reply
        return self._replies.get(key)

    def _keep(
        self, question_id: _QuestionId, rubric: ResolvedRubric, reply: Any
    ) -> _CachedReply:
        """As each reply arrives, so that Ctrl-C loses none that was paid for."""
        tidied = {"scores": list(map(_as_cached, grades_in(reply, rubric)))}
        key, only_for = question_id
        if only_for is None:
            self._replies[key] = tidied
            with contextlib.suppress(OSError, RuntimeError):
                write_atomically(_file_for(key), json.dumps(tidied))
        return tidied

    def _too_long(self) -> NoAnswer:
        reason = (
            "the input and output are over the judge's limit of "
            f"{MAX_SUBJECT_CHARACTERS:,} characters"
        )
        hint = (
            "A part could pass where the whole would not. "
            "Pick what to grade with `path`, or target a function that returns less."
        )
        return self._model.warn("judge-too-long", reason, hint)


def _questions(
    scenario: Scenario,
    parts: Sequence[Any],
    files: Mapping[str, Rubric],
    repeat: int,
    only_for: int | None,
) -> list[Question]:
    assertions = [each for each in scenario.assertions if isinstance(each, LlmRubric)]
    questions = []
    for assertion, part in zip(assertions, parts, strict=True):
        rubric = resolve_rubric(assertion, files.get(assertion.rubric))
        subject = _subject(scenario, assertion, part)
        questions.append(Question(rubric, subject, repeat, only_for))
    return questions


def _subject(scenario: Scenario, assertion: LlmRubric, output: Any) -> dict[str, Any]:
    subject = {"function": scenario.target.label, "output": output}
    if assertion.reference not in (None, ""):  # an empty cell of a data set gives ""
        subject["reference"] = assertion.reference
    if scenario.description:
        subject["description"] = scenario.description
    if given_input := {key: value for key, value in scenario.input if value}:
        subject["input"] = given_input
    return subject


def _count_scored(answers: Sequence[_CachedReply | NoAnswer]) -> int:
    return sum(not isinstance(answer, NoAnswer) for answer in answers)


def _as_cached(grade: Grade) -> dict[str, Any]:
    one_line = " ".join(mask(grade.reason).split())
    reason = shorten(one_line, MAX_REASON_CHARACTERS)
    return {"criterion": grade.criterion, "score": grade.score, "reason": reason}


def _outcome(answers: list[tuple[ResolvedRubric, JudgeAnswer]]) -> Outcome:
    grades = []
    shortfalls = []
    ungraded = []
    for rubric, answer in answers:
        if isinstance(answer, NoAnswer):
            ungraded.append((rubric, answer))
            continue
        grades.extend(answer)
        if reason := shortfall(rubric, answer):
            shortfalls.append(reason)

    # A missed threshold settles the case, even where another rubric has no grade.
    if shortfalls:
        return Outcome("fail", shortfalls[0], grades=grades, cause="wrong")
    if ungraded:
        rubric, no_answer = ungraded[0]
        return Outcome(
            "ungraded",
            f"{rubric.name} was not graded: {no_answer.reason}",
            grades=grades or None,
            error=no_answer.rule or "no-grade",
            hint=no_answer.hint,
        )
    return Outcome("pass", grades=grades or None)


def _file_for(key: str) -> Path:
    """One a grade, so that two runs at once cannot undo each other."""
    return cache_dir(_FOLDER) / f"{key}.json"
