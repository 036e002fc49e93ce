"""The queries and expected values that would be no coincidence in the source."""

import re
from collections import defaultdict
from collections.abc import Iterator
from typing import Any, NamedTuple

from evalharness.assertions.models import Contains, Equals
from evalharness.suites.loading import RetrievalSuite, ScenarioSuite, Suite
from evalharness.suites.scenarios import Scenario

_MIN_LENGTH = 12
_MIN_WORDS = 3
_MIN_DIGITS = 6
# A value that more cases expect is the code's vocabulary, and not one case's answer.
_MAX_CASES_SHARING = 3

_ESCAPED_SPACE = re.compile(r"\\[nrt]")  # `\n`, as source code writes it
_EXACT_NAME_CATEGORY = re.compile("exact.?name")  # `exact-name` or `exact_name`
_LETTERS_OR_DIGITS = re.compile(r"[^\W_]+")  # `a` and `b2` in `a_b2`
_TWO_DIGITS = re.compile(r"\d.*\d")  # as in an id such as `ord-7f3a`


class CaseText(NamedTuple):
    """Text of a case that the code should not know."""

    text: str  # normalized
    suite: str
    case: str
    is_query: bool


def normalize(text: str) -> str:
    """Without the case, spacing and backslashes that quoting it in code may change."""
    text = _ESCAPED_SPACE.sub(" ", text).replace("\\", "")
    return " ".join(text.lower().split())


def case_texts(suite: Suite) -> list[CaseText]:
    if isinstance(suite, RetrievalSuite):
        return _query_texts(suite)
    return _expected_texts(suite)


def _query_texts(suite: RetrievalSuite) -> list[CaseText]:
    texts = []
    for case in suite.cases:
        # Such a query is a name from the code, so the code holds it.
        if _EXACT_NAME_CATEGORY.fullmatch(case.category.lower()):
            continue
        text = normalize(case.query).rstrip("?.! ")
        if len(text) >= _MIN_LENGTH and len(text.split()) >= _MIN_WORDS:
            texts.append(CaseText(text, suite.document.path, case.id, is_query=True))
    return texts


def _expected_texts(suite: ScenarioSuite) -> list[CaseText]:
    case_ids_by_text: dict[str, list[str]] = defaultdict(list)
    for case in suite.cases:
        for text in _distinctive_parts(_expected_values(case)):
            case_ids_by_text[text].append(case.id)

    path = suite.document.path
    texts = []
    for text, case_ids in case_ids_by_text.items():
        if len(set(case_ids)) <= _MAX_CASES_SHARING:
            texts.append(CaseText(text, path, case_ids[0], is_query=False))
    return texts


def _expected_values(case: Scenario) -> list[Any]:
    """Other types of assertion state no answer that the code could return as it is."""
    values = []
    for assertion in case.assertions:
        if isinstance(assertion, Equals):
            values.append(assertion.expected)
        elif isinstance(assertion, Contains):
            values.append(assertion.value)
    return values


def _distinctive_parts(value: Any) -> Iterator[str]:
    if isinstance(value, dict):
        value = list(value.values())
    if isinstance(value, list):
        for part in value:
            yield from _distinctive_parts(part)
    elif isinstance(value, str):
        text = normalize(value)
        if _is_distinctive_text(text):
            yield text
    elif type(value) in (int, float) and _is_distinctive_number(abs(value)):
        yield str(abs(value))


def _is_distinctive_text(text: str) -> bool:
    if len(text) < _MIN_LENGTH:
        return False
    words = _LETTERS_OR_DIGITS.findall(text)
    is_phrase = len(words) >= _MIN_WORDS and not text.isidentifier()
    return is_phrase or _TWO_DIGITS.search(text) is not None


def _is_distinctive_number(number: int | float) -> bool:
    """Long, and neither round nor a limit such as 2**31 - 1."""
    if _is_power_of_two(number) or _is_power_of_two(number + 1):
        return False
    digits = str(number).replace(".", "").strip("0")
    return digits.isdigit() and len(digits) >= _MIN_DIGITS and len(set(digits)) > 2


def _is_power_of_two(number: int | float) -> bool:
    return isinstance(number, int) and number.bit_count() == 1
