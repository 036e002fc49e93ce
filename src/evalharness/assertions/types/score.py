"""`score`: a named number, which becomes a metric, and may have to lie in a range.

The number is the value itself, or what a scorer of the user's makes of the value.
Scorers run apart from the code under test: see `scoring/user_scorers.py`.
"""

import posixpath
import re
from collections.abc import Iterable
from typing import Annotated, Any, Literal, NamedTuple, Self

from pydantic import AfterValidator, BeforeValidator, Field, model_validator

from evalharness.assertions.base import (
    BaseAssertion,
    Failure,
    PathAssertion,
    ProbeAnswer,
)
from evalharness.formats.models import Text, lowercased, tidy_path
from evalharness.formats.paths import is_outside
from evalharness.metrics import METRICS
from evalharness.targets.workers.protocol import NODE_SUFFIXES, PYTHON_SUFFIXES
from evalharness.targets.workers.values import is_number, preview

# Results keep other figures under these names, beside the scores.
RESERVED_NAMES = frozenset({*METRICS, "n", "macro_f1"})
MAX_SCORE = 1e14  # a saved result's numbers are bounded, and it holds differences too

_NAME = re.compile(r"\w[\w .-]{0,99}")  # `overlap`, `total tokens`, `rouge-1`


class ScorerName(NamedTuple):
    file: str  # relative to the project's root
    function: str


def _split_scorer(text: str) -> ScorerName:
    file, _, function = text.rpartition(":")
    return ScorerName(posixpath.normpath(tidy_path(file.strip())), function.strip())


def _check_scorer(text: str) -> str:
    file, function = _split_scorer(text)
    if not function or not file.endswith(PYTHON_SUFFIXES + NODE_SUFFIXES):
        raise ValueError(
            "should be a Python or JavaScript file and a function in it, "
            "such as `evals/scorers.py:overlap`"
        )
    if is_outside(file):
        raise ValueError("should be inside the project, and relative to its root")
    return text


def _check_name(name: str) -> str:
    if not _NAME.fullmatch(name):
        raise ValueError("should be a short name, such as `overlap` or `total_tokens`")
    if name in RESERVED_NAMES:
        raise ValueError(
            f"cannot be `{name}`, which is a built-in figure: try `my_{name}`"
        )
    return name


_Bound = Annotated[float, Field(allow_inf_nan=False)]


class Score(PathAssertion):
    instead_of_not = "use `min` or `max`"
    type: Literal["score"]
    name: Annotated[Text, AfterValidator(_check_name)] = Field(
        description="The metric's name, in reports and in the gate."
    )
    scorer: Annotated[Text, AfterValidator(_check_scorer)] | None = Field(
        None, description="`FILE:FUNCTION`, called with (output, expected, input)."
    )
    expected: Any = Field(None, description="Given to the scorer.")
    min: _Bound | None = Field(None, description="A lower score fails the case.")
    max: _Bound | None = Field(None, description="A higher score fails the case.")
    better: Annotated[Literal["higher", "lower"], BeforeValidator(lowercased)] = (
        "higher"
    )

    @model_validator(mode="after")
    def _check_keys_fit(self) -> Self:
        if self.expected is not None and self.scorer is None:
            raise ValueError("has `expected`, but no `scorer` to give it to")
        if self.min is not None and self.max is not None and self.min > self.max:
            raise ValueError("has a `min` above its `max`, so it could never pass")
        return self

    @property
    def scorer_name(self) -> ScorerName | None:
        return _split_scorer(self.scorer) if self.scorer else None

    @property
    def limits(self) -> str:
        """Such as `overlap ≥ 0.5`. Empty where any score passes."""
        bounds = (("≥", self.min), ("≤", self.max))
        given = [f"{sign} {bound:.10g}" for sign, bound in bounds if bound is not None]
        return f"{self.name} {' and '.join(given)}" if given else ""

    def check_value(self, value: Any, answer: ProbeAnswer) -> Failure | None:
        if self.scorer:
            return None  # the range is checked once the scorer has been called
        number = as_score(value)
        if number is None:
            wanted = f"one up to {MAX_SCORE:g}" if is_number(value) else "a number"
            return self.fail(f"expected {wanted} to score, got {preview(value)}")
        return self.check_range(number)

    def check_range(self, number: float) -> Failure | None:
        if self.min is not None and number < self.min:
            problem = f"below the minimum of {self.min:.10g}"
        elif self.max is not None and number > self.max:
            problem = f"above the maximum of {self.max:.10g}"
        else:
            return None
        shown = f"{number:.4g}" if abs(number) < 1000 else f"{number:.10g}"
        if float(shown) in (self.min, self.max):
            shown = repr(number)  # rounded, it would seem to be in range
        return Failure(f"`{self.name}` is {shown}, {problem}")


def as_score(value: Any) -> float | None:
    """A boolean counts as 0 or 1. None for whatever is no finite number."""
    if isinstance(value, int | float) and abs(value) <= MAX_SCORE:
        return float(value)
    return None


def scorer_files(assertions: Iterable[BaseAssertion]) -> list[str]:
    """The files of these assertions' scorers, relative to the project's root."""
    scorers = {each.scorer for each in assertions if type(each) is Score}
    return sorted({_split_scorer(scorer).file for scorer in scorers if scorer})
