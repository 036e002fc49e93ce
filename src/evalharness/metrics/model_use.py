"""The scores that the relay gives each case. A case may lack one."""

from collections.abc import Iterable

from evalharness.results import Outcome
from evalharness.terms import Better

MODEL_CALLS = "model_calls"
MODEL_TOKENS = "model_tokens"
MODEL_USD = "model_usd"

MODEL_METRICS: dict[str, Better] = dict.fromkeys(
    (MODEL_CALLS, MODEL_TOKENS, MODEL_USD), "lower"
)


def makes_calls(outcomes: Iterable[Outcome | None]) -> bool:
    return any(outcome and outcome.score(MODEL_CALLS) for outcome in outcomes)
