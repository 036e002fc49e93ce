"""The terms on which a suite is measured: its kind, its gate and its shard.

They are known before anything runs. A result stores them, so their fields are public.
"""

from dataclasses import dataclass, field
from typing import Literal, NamedTuple

Kind = Literal["retrieval", "scenarios", "dataset"]
Better = Literal["higher", "lower"]

MAX_SHARDS = 1000
PRIORITIES = ("critical", "high", "medium", "low")


class Traits(NamedTuple):
    """How a kind of suite is gated and shown. Nothing else needs to know its kind."""

    noun: str  # for one of its cases
    plural: str
    gate_by: Literal["case", "metric"]  # unless its config says otherwise
    # Whether its cases are tests, of which `run` expects each to pass. If not, they are
    # a benchmark, which is only scored.
    cases_must_pass: bool
    # Whether one target serves all of its cases, so that they fail for one reason.
    shares_one_target: bool


TRAITS: dict[Kind, Traits] = {
    "retrieval": Traits(
        "query",
        "queries",
        gate_by="metric",
        cases_must_pass=False,
        shares_one_target=True,
    ),
    "scenarios": Traits(
        "scenario",
        "scenarios",
        gate_by="case",
        cases_must_pass=True,
        shares_one_target=False,
    ),
    "dataset": Traits(
        "row",
        "rows",
        gate_by="metric",
        cases_must_pass=False,
        shares_one_target=False,
    ),
}


@dataclass(slots=True)
class Gate:
    """The settings that gave the verdict, kept so that shards can be gated again."""

    metric: str
    max_drop: float = 0.0
    min: dict[str, float] = field(default_factory=dict)
    max: dict[str, float] = field(default_factory=dict)
    priorities: list[str] | None = None
    ungraded: Literal["fail", "warn"] = "fail"
    by: Literal["case", "metric"] | None = None  # version 1.0 did not save it
    rounds: int = 10
    unavailable: Literal["fail", "warn"] = "fail"
    better: dict[str, Better] | None = None  # for each of the suite's own metrics
    group_metrics: list[str] | None = None  # what the suite's groups go by
    defers_to_group: bool | None = None  # then a drop alone does not fail it

    @property
    def metrics(self) -> list[str]:
        own = (self.metric, *self.min, *self.max)
        return list(dict.fromkeys((*own, *(self.group_metrics or ()))))


@dataclass(slots=True)
class Shard:
    """One share of the cases."""

    index: int  # from 1
    count: int

    @classmethod
    def parse(cls, text: str) -> "Shard":
        """Raises ValueError."""
        index, total = map(int, text.split("/"))
        if not 1 <= index <= total <= MAX_SHARDS:
            raise ValueError(text)
        return cls(index, total)
