"""The judge: a model scores each criterion, and our code decides what passes."""

import contextlib
import hashlib
import json
import threading
from collections.abc import Container, Mapping, Sequence
from dataclasses import asdict, dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

from evalharness.assertions.models import LlmRubric
from evalharness.assertions.rubrics import Rubric
from evalharness.assertions.types.llm_rubric import GradedParts
from evalharness.findings import shorten
from evalharness.llm.client import ModelRequest
from evalharness.privacy.masking import mask
from evalharness.results import Grade, Outcome
from evalharness.scoring.judge.asking import JudgeJob, JudgeModel, NoAnswer
from evalharness.scoring.judge.prompt import CriterionScore, read_scores, request_for
from evalharness.scoring.judge.rubrics import ResolvedRubric, resolve_rubric, shortfall
from evalharness.suites.config import JudgeConfig
from evalharness.suites.scenarios import Scenario
from evalharness.system.files import cache_dir, write_atomically

MAX_SUBJECT_CHARACTERS = 100_000
MAX_REASON_CHARACTERS = 600

_FOLDER = "verdicts"  # users' caches have this name

JudgeAnswer = list[Grade] | NoAnswer
_RawAnswer = list[CriterionScore] | NoAnswer  # before the weights are added


@dataclass(frozen=True)
class Question:
    rubric: ResolvedRubric
    subject: dict[str, Any]  # the `output`, and how it came about
    repeat: int
    # The place of the one case that may use the grade, which is then never cached.
    only_for: int | None = None


class _QuestionId(NamedTuple):
    """Questions with the same id share an answer."""

    cache_key: str
    only_for: int | None

    @property
    def is_cacheable(self) -> bool:
        return self.only_for is None


class Judge:
    """Serves a whole command, so both sides share its grades and its `max_calls`."""

    def __init__(self, config: JudgeConfig) -> None:
        self._model = JudgeModel(config)
        self._cache = GradeCache()
        self._lock = threading.Lock()
        self.usage = self._model.usage
        self.findings = self._model.findings

    def grade(
        self,
        rubrics: Mapping[str, Rubric],
        cases: Sequence[tuple[Scenario, Any]],
        repeat: int,
        unshared: Container[int] = (),
    ) -> list[Outcome]:
        """An outcome for each (scenario, output) whose other assertions have passed.

        `unshared` has the places of outputs that may differ even from one that reads
        alike. Their grades are neither read from the cache nor written to it.
        """
        rubrics_by_case = []
        questions = []
        for place, (scenario, output) in enumerate(cases):
            only_for = place if place in unshared else None
            its_rubrics = _rubrics_of(scenario, rubrics)
            rubrics_by_case.append(its_rubrics)
            subjects = _subjects(scenario, output)
            for rubric, subject in zip(its_rubrics, subjects, strict=True):
                questions.append(Question(rubric, subject, repeat, only_for))

        # One batch, so that the budget covers all of the cases or none.
        answers = iter(self.answer(questions))
        outcomes = []
        for its_rubrics in rubrics_by_case:
            its_answers = [(rubric, next(answers)) for rubric in its_rubrics]
            outcomes.append(_outcome(its_answers))
        return outcomes

    def answer(self, questions: Sequence[Question]) -> list[JudgeAnswer]:
        with self._lock:
            answers = self._look_up_or_ask(questions)
        return [
            _with_weights(question.rubric, answer)
            for question, answer in zip(questions, answers, strict=True)
        ]

    def _look_up_or_ask(self, questions: Sequence[Question]) -> list[_RawAnswer]:
        ids = []
        known: dict[_QuestionId, _RawAnswer] = {}
        jobs: dict[_QuestionId, JudgeJob[list[CriterionScore]]] = {}
        for question in questions:
            request = request_for(question.rubric, question.subject)
            key = grade_key(
                request, self._model.address, self.usage.model, question.repeat
            )
            question_id = _QuestionId(key, question.only_for)
            ids.append(question_id)
            criteria = question.rubric.criterion_names
            if len(request.message) > MAX_SUBJECT_CHARACTERS:
                known[question_id] = self._too_long()
            elif question_id.is_cacheable and (hit := self._cache.get(key, criteria)):
                known[question_id] = hit
            else:
                read_reply = partial(self._read_reply, question_id, criteria)
                jobs[question_id] = (request, read_reply)

        fresh = self._model.ask(list(jobs.values()))
        known.update(zip(jobs, fresh, strict=True))
        answers = [known[question_id] for question_id in ids]
        self.usage.cached += _count_scored(answers) - _count_scored(fresh)
        return answers

    def _read_reply(
        self, question_id: _QuestionId, criteria: list[str], reply: Any
    ) -> list[CriterionScore]:
        scores = [
            replace(score, reason=self._tidy(score.reason))
            for score in read_scores(reply, criteria)
        ]
        # Store each grade as it arrives, so that Ctrl-C loses none that was paid for.
        if question_id.is_cacheable:
            self._cache.put(question_id.cache_key, scores)
        return scores

    def _tidy(self, reason: str) -> str:
        masked = mask(reason)
        one_line = " ".join(masked.split())
        return shorten(one_line, MAX_REASON_CHARACTERS)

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


def _rubrics_of(
    scenario: Scenario, files: Mapping[str, Rubric]
) -> list[ResolvedRubric]:
    return [
        resolve_rubric(assertion, files.get(assertion.rubric))
        for assertion in scenario.assertions
        if isinstance(assertion, LlmRubric)
    ]


def _subjects(scenario: Scenario, output: Any) -> list[dict[str, Any]]:
    """What the judge is shown for each of the scenario's rubrics."""
    assertions = [each for each in scenario.assertions if isinstance(each, LlmRubric)]
    parts = output if isinstance(output, GradedParts) else [output] * len(assertions)
    return [
        _subject(scenario, assertion, part)
        for assertion, part in zip(assertions, parts, strict=True)
    ]


def _subject(scenario: Scenario, assertion: LlmRubric, output: Any) -> dict[str, Any]:
    subject = {"function": scenario.target.label, "output": output}
    if assertion.reference not in (None, ""):  # an empty cell of a data set gives ""
        subject["reference"] = assertion.reference
    if scenario.description:
        subject["description"] = scenario.description
    if given_input := {key: value for key, value in scenario.input if value}:
        subject["input"] = given_input
    return subject


def _count_scored(answers: Sequence[_RawAnswer]) -> int:
    return sum(not isinstance(answer, NoAnswer) for answer in answers)


def _with_weights(rubric: ResolvedRubric, answer: _RawAnswer) -> JudgeAnswer:
    if isinstance(answer, NoAnswer):
        return answer
    return [
        Grade(rubric.name, each.criterion, each.score, criterion.weight, each.reason)
        for criterion, each in zip(rubric.criteria, answer, strict=True)
    ]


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


def grade_key(request: ModelRequest, address: str, model: str, repeat: int) -> str:
    """Covers the whole prompt, so that rewording it needs no version number."""
    parts = [address, model, repeat, request.system, request.message, request.schema]
    return hashlib.sha256(json.dumps(parts).encode()).hexdigest()


class GradeCache:
    """One file a grade, so that two runs at once cannot undo each other.

    Trouble on disk is a miss.
    """

    def __init__(self) -> None:
        self._known: dict[str, list[CriterionScore]] = {}

    def get(self, key: str, criteria: Sequence[str]) -> list[CriterionScore] | None:
        if key not in self._known:
            # RuntimeError: no home folder, or an entry nested too deeply.
            with contextlib.suppress(OSError, ValueError, RuntimeError):
                entry = json.loads(_file_for(key).read_bytes())
                self._known[key] = read_scores(entry, criteria)
        return self._known.get(key)

    def put(self, key: str, scores: list[CriterionScore]) -> None:
        self._known[key] = scores
        entry = {"scores": [asdict(score) for score in scores]}
        with contextlib.suppress(OSError, RuntimeError):
            write_atomically(_file_for(key), json.dumps(entry))


def _file_for(key: str) -> Path:
    return cache_dir(_FOLDER) / f"{key}.json"
