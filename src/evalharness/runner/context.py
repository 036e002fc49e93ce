"""What all suites and sides of one command share."""

from dataclasses import dataclass

from evalharness.results import Shard
from evalharness.runner.grading import Grader


@dataclass(frozen=True)
class RunContext:
    grader: Grader  # with one budget and one cache
    jobs: int | None  # from the command line, which can only lower the config's
    shard: Shard | None
