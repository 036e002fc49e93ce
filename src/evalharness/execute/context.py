"""What all suites and sides of one command share."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, NamedTuple

from evalharness.execute.grading import Grader
from evalharness.terms import Shard

if TYPE_CHECKING:  # only `compare` needs it
    from evalharness.integrity.leaks import Leak


class RunContext(NamedTuple):
    grader: Grader  # with one budget and one cache
    jobs: int | None  # from the command line, which can only lower the config's
    shard: Shard | None
    with_digests: bool = True  # of the cases
    leaks_if_opened: Sequence["Leak"] = ()
