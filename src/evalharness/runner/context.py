"""What all suites and sides of one command share."""

from typing import NamedTuple

from evalharness.runner.grading import Grader
from evalharness.terms import Shard


class RunContext(NamedTuple):
    grader: Grader  # with one budget and one cache
    jobs: int | None  # from the command line, which can only lower the config's
    shard: Shard | None
    with_digests: bool = True  # of the cases
