"""What all suites and sides of one command share."""

from collections.abc import Sequence
from typing import NamedTuple

from evalharness.execute.answer_budget import AnswerBudget
from evalharness.execute.grading import Grader
from evalharness.execute.journal_file import JournalFile
from evalharness.integrity.leaks import Leak
from evalharness.terms import Shard


class RunContext(NamedTuple):
    grader: Grader  # with one budget and one cache
    jobs: int | None  # from the command line, which can only lower the config's
    shard: Shard | None
    with_digests: bool = True  # of the cases
    leaks_if_opened: Sequence[Leak] = ()
    budget: AnswerBudget | None = None  # without one, answers keep only their start
    journal: JournalFile | None = None
