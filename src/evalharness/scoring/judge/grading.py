"""The judge: Claude scores each criterion, and our code decides what passes."""

import threading
import uuid
from collections.abc import Container, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

from evalharness.assertions.models import LlmRubric
from evalharness.assertions.rubrics import Rubric
from evalharness.findings import shorten
from evalharness.results import Grade, Outcome
from evalharness.scoring.judge.cache import Verdicts, verdict_key
from evalharness.scoring.judge.claude import Claude, Job
from evalharness.scoring.judge.prompt import CriterionScore, read_marks, request_for
from evalharness.scoring.judge.request import NoAnswer
from evalharness.scoring.judge.standards import ResolvedRubric, shortfall, standard_for
from evalharness.suites.config import JudgeConfig
from evalharness.suites.scenarios import Scenario

MAX_SUBJECT_CHARACTERS = 100_000
MAX_REASON_CHARACTERS = 600


@dataclass(frozen=True)
class Question:
    standard: ResolvedRubric
    subject: dict[str, Any]  # the `output`, and how it came about
    repeat: int

    @property
    def criteria(self) -> list[str]:
        return [criterion.name for criterion in self.standard.criteria]


class Judge:
    """Serves a whole command, so both sides share its verdicts and its `max_calls`."""

    def __init__(self, config: JudgeConfig) -> None:
        self._claude = Claude(config)
        self._verdicts = Verdicts()
        self._lock = threading.Lock()
        self.usage = self._claude.usage
        self.findings = self._claude.findings

    def grade(
        self,
        rubrics: Mapping[str, Rubric],
        cases: Sequence[tuple[Scenario, Any]],
        repeat: int,
        unshared: Container[int] = (),
    ) -> list[Outcome]:
        """An outcome for each (scenario, output) whose other assertions have passed.

        `unshared` has the places of outputs that may differ even from one that reads alike.
        """
        by_case = []
        for place, (scenario, output) in enumerate(cases):
            # The number of the repeat is part of the cache's key.
            number = uuid.uuid4().int if place in unshared else repeat
            by_case.append(_questions(scenario, output, rubrics, number))
        answers = iter(
            self.answer([question for questions in by_case for question in questions])
        )
        return [
            _outcome([(each.standard, next(answers)) for each in questions])
            for questions in by_case
        ]

    def answer(self, questions: Sequence[Question]) -> list[list[Grade] | NoAnswer]:
        with self._lock:
            keys, answers = self._marks(questions)
        return [
            _grades(question.standard, answers[key])
            for question, key in zip(questions, keys, strict=True)
        ]

    def _marks(
        self, questions: Sequence[Question]
    ) -> tuple[list[str], dict[str, list[CriterionScore] | NoAnswer]]:
        """Each question's key, and the answer under each key. Equal questions are asked once."""
        keys: list[str] = []
        answers: dict[str, list[CriterionScore] | NoAnswer] = {}
        jobs: dict[str, Job[list[CriterionScore]]] = {}
        for question in questions:
            request = request_for(question.standard, question.subject)
            keys.append(key := verdict_key(request, self.usage.model, question.repeat))
            if len(request.message) > MAX_SUBJECT_CHARACTERS:
                answers[key] = self._too_long()
            elif marks := self._verdicts.get(key, question.criteria):
                answers[key] = marks
            else:
                jobs[key] = request, partial(self._keep, key, question.criteria)
        fresh = dict(zip(jobs, self._claude.ask(list(jobs.values())), strict=True))
        answers.update(fresh)
        paid = sum(isinstance(answer, list) for answer in fresh.values())
        self.usage.cached += sum(isinstance(answers[key], list) for key in keys) - paid
        return keys, answers

    def _keep(self, key: str, criteria: list[str], reply: Any) -> list[CriterionScore]:
        """Store each verdict as it arrives, so that Ctrl-C loses none that was paid for."""
        marks = [
            replace(mark, reason=self._tidy(mark.reason))
            for mark in read_marks(reply, criteria)
        ]
        self._verdicts.put(key, marks)
        return marks

    def _tidy(self, reason: str) -> str:
        return shorten(
            " ".join(self._claude.redact(reason).split()), MAX_REASON_CHARACTERS
        )

    def _too_long(self) -> NoAnswer:
        reason = f"the input and output are over the judge's limit of {MAX_SUBJECT_CHARACTERS:,} characters"
        hint = "A part could pass where the whole would not. Target a function that returns less."
        return self._claude.warn("judge-too-long", reason, hint)


def _questions(
    scenario: Scenario, output: Any, rubrics: Mapping[str, Rubric], repeat: int
) -> list[Question]:
    context = {
        "function": scenario.target.function,
        "description": scenario.description,
        "input": {key: value for key, value in scenario.input if value},
    }
    subject = {
        **{key: value for key, value in context.items() if value},
        "output": output,
    }
    return [
        Question(
            standard_for(assertion, rubrics.get(assertion.rubric)), subject, repeat
        )
        for assertion in scenario.assertions
        if isinstance(assertion, LlmRubric)
    ]


def _grades(
    standard: ResolvedRubric, marks: list[CriterionScore] | NoAnswer
) -> list[Grade] | NoAnswer:
    if isinstance(marks, NoAnswer):
        return marks
    return [
        Grade(standard.name, mark.criterion, mark.score, criterion.weight, mark.reason)
        for criterion, mark in zip(standard.criteria, marks, strict=True)
    ]


def _outcome(answers: list[tuple[ResolvedRubric, list[Grade] | NoAnswer]]) -> Outcome:
    """A missed threshold settles the case, even where another of its rubrics has no verdict."""
    graded = [
        (standard, answer) for standard, answer in answers if isinstance(answer, list)
    ]
    grades = [grade for _, answer in graded for grade in answer] or None
    for standard, answer in graded:
        if reason := shortfall(standard, answer):
            return Outcome("fail", reason, grades=grades, cause="wrong")
    for standard, missing in answers:
        if isinstance(missing, NoAnswer):
            reason = f"{standard.name} was not graded: {missing.reason}"
            error = missing.rule or "no-grade"
            return Outcome(
                "ungraded", reason, grades=grades, error=error, hint=missing.hint
            )
    return Outcome("pass", grades=grades)
