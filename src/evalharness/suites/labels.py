"""Whether a data set is a classifier's: each row expects one of a few labels."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

if TYPE_CHECKING:
    from evalharness.suites.templates import Template

MAX_LABELS = 20

# With one of these, `equals` no longer says what the answer is.
_OTHER_MEANINGS = ("not", "anyOf", "partial")


class LabelCheck(NamedTuple):
    """The template's `equals` that compares the answer with the row's label."""

    position: int  # among each case's assertions
    labels: list[Any]  # each once, in the order of the rows


def label_check(
    template: "Template", scenarios: Sequence[dict[str, Any]]
) -> LabelCheck | None:
    """The first that fits, among valid scenarios as they were filled in."""
    for placeholder in template.placeholders:
        match placeholder.keys:
            case ("assertions", int(position), "expected") if placeholder.is_whole:
                assertions = [each["assertions"][position] for each in scenarios]
                if labels := _labels(assertions):
                    return LabelCheck(position, labels)
    return None


def _labels(assertions: list[dict[str, Any]]) -> list[Any]:
    labels: dict[Any, None] = {}
    for assertion in assertions:
        is_equals = assertion["type"].strip().lower() == "equals"
        if not is_equals or any(map(assertion.get, _OTHER_MEANINGS)):
            return []
        if not isinstance(assertion["expected"], str | int):
            return []
        labels[assertion["expected"]] = None
    # Where no two rows share an answer, the answers are not classes.
    are_few = 1 < len(labels) <= MAX_LABELS and len(labels) < len(assertions)
    return list(labels) if are_few else []
