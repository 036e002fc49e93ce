"""How much of the code's answers a result keeps, so that memory does not grow."""

from evalharness.findings import shorten
from evalharness.results import Outcome
from evalharness.terms import Shard

_ROOM = 8 * 2**20  # bytes, for the answers that pass, and as many for the others

_LONGEST = 100_000  # characters
# A saved result may hold only so many values, and these marks are what is counted.
_BYTES_A_MARK = 16


class AnswerBudget:
    """Serves a whole command. Once it is spent, answers keep only their start."""

    def __init__(self, room: int) -> None:
        self._room = {True: room, False: room}  # by whether the case passed

    @classmethod
    def of(cls, shard: Shard | None) -> "AnswerBudget":
        """Shards share the room, so that their merge can be saved too."""
        return cls(_ROOM // (shard.count if shard else 1))

    def fit(self, outcome: Outcome, is_shown: bool) -> None:
        """Cuts its `output`, in place."""
        if not outcome.output:
            return
        start, whole = shorten(outcome.output), shorten(outcome.output, _LONGEST)
        if start == whole:
            return
        has_passed = outcome.status == "pass"
        size = len(whole.encode(errors="replace"))
        size += _BYTES_A_MARK * sum(map(whole.count, ",[{"))
        if is_shown and size <= self._room[has_passed]:
            self._room[has_passed] -= size
            outcome.output = whole
        else:
            outcome.output = start
