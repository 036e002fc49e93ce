"""A rule on what model calls cost must not pass because none were seen."""

from evalharness.findings import Finding
from evalharness.gate.totals import scores_on
from evalharness.metrics.model_use import MODEL_METRICS, MODEL_USD, makes_calls
from evalharness.results import SuiteResult

_NO_CALLS = (
    "The code must take its address from a variable in `relay`. "
    "A service or a searcher also needs `jobs = 1`."
)
_NO_TOKENS = "Have a streamed request ask for its usage, with `stream_options`."
_NO_PRICE = "Upgrade genai-prices, or go by `model_tokens`."


def unseen_model_use(suite: SuiteResult) -> list[Finding]:
    gate = suite.gate
    answers = [case.head for case in suite.cases if case.head.is_answer]
    for name in gate.metrics if answers else ():
        # A ceiling of 0 asks for no calls.
        if name not in MODEL_METRICS or gate.max.get(name) == 0:
            continue
        if not any(scores_on(answers, name)):
            hint = _NO_PRICE if name == MODEL_USD else _NO_TOKENS
            if not makes_calls(answers):
                hint = _NO_CALLS
            message = f"the gate goes by `{name}`, but the relay saw none for any case"
            return [Finding("unmeasured", "error", message, hint=hint)]
    return []
