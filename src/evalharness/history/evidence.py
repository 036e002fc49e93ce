"""How many runs of a noisy case it takes to trust an answer. Pure functions."""

import math
from typing import NamedTuple


class PassCount(NamedTuple):
    passes: int = 0
    runs: int = 0

    @property
    def failures(self) -> int:
        return self.runs - self.passes

    @property
    def rate(self) -> float:
        """Never 0 or 1, since a few runs cannot show that a case is steady."""
        return (self.passes + 0.5) / (self.runs + 1)

    def plus(self, *, passed: bool) -> "PassCount":
        return PassCount(self.passes + passed, self.runs + 1)


def odds_of_a_fall(before: PassCount, after: PassCount) -> float:
    """The odds of two pass rates against one. 0 unless the second is the lower.

    This is a Bayes factor, with even priors. Unlike a p-value, it may be looked at
    after every run. Six passes and then six failures give 245.
    """
    if after.rate >= before.rate:
        return 0.0
    together = PassCount(before.passes + after.passes, before.runs + after.runs)
    return _one_in(together) / (_one_in(before) * _one_in(after))


def odds_of_being_good(seen: PassCount, good: PassCount, bad: PassCount) -> float:
    """The odds that a commit passes at the good one's rate, and not the bad one's."""
    for_a_pass = good.rate / bad.rate
    for_a_failure = (1 - good.rate) / (1 - bad.rate)
    return for_a_pass**seen.passes * for_a_failure**seen.failures


def _one_in(count: PassCount) -> int:
    """How unlikely just these runs are, over all pass rates."""
    return (count.runs + 1) * math.comb(count.runs, count.passes)
