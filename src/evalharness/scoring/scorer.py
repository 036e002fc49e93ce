"""What the runner asks of every way to score an answer."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Generic, NamedTuple

from evalharness.assertions.types.llm_rubric import Rubric
from evalharness.findings import Finding
from evalharness.results import OUTAGE, RATE_LIMIT, REFUSED_KEY, Outcome
from evalharness.scoring.scores import ScorerCall
from evalharness.suites.scenarios import Scenario
from evalharness.targets.target import AnswerT


class Submission(NamedTuple):
    """An output that passed its other assertions, and waits for the judge."""

    scenario: Scenario
    output: list[Any]  # the part that each of its rubrics grades
    rubrics: Mapping[str, Rubric]
    # Whether an output that differs from this one could read the same.
    is_partial: bool = False


@dataclass(slots=True)
class Attempt:
    """One call of one case, scored by all but the user's scorers and the judge."""

    outcome: Outcome
    submission: Submission | None = None
    retry_after: float | None = None  # the seconds that a service asked us to wait
    milliseconds: float | None = None
    is_warm_up: bool = False  # then its time may include building an index
    scorer_calls: Sequence[ScorerCall] = ()
    was_parallel: bool = False  # whether it may have run beside another


class Scorer(ABC, Generic[AnswerT]):
    """Scores one suite's answers on one side. It knows what each case expects."""

    @abstractmethod
    def score(self, case_id: str, answer: AnswerT) -> Attempt:
        """May be called from several threads."""

    def score_unanswered(self, case_id: str, outcome: Outcome) -> Outcome:
        """The outcome, with the scores that the case gets for no answer."""
        return outcome

    def is_in_vain(self, outcome: Outcome) -> bool:
        """Whether many such outcomes in a row make it pointless to go on asking."""
        is_refusal = outcome.error in (RATE_LIMIT, OUTAGE, REFUSED_KEY)
        return outcome.is_unavailable and is_refusal

    def settle(self, case_id: str, outcome: Outcome) -> Outcome:
        """The outcome, once the user's scorers and the judge have had their say."""
        return outcome

    def beside_base(self, case_id: str, base: Outcome, head: Outcome) -> Outcome:
        """The head's outcome in a comparison, where the base's has a bearing on it."""
        return head

    def depends_on_base(self, case_id: str) -> bool:
        """Whether `beside_base` could change what this side got for the case."""
        return False

    def grading_of(self, case_id: str, attempt: Attempt) -> Any:
        """As JSON, what waits for the user's scorers or the judge. None if nothing."""
        return None

    def with_grading(self, case_id: str, attempt: Attempt, grading: Any) -> Attempt:
        """The reverse of `grading_of`, for a run that is resumed."""
        return attempt

    def findings(self) -> list[Finding]:
        """What the answers so far have shown about the suite itself."""
        return []
