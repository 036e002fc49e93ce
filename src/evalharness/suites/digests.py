"""Digests that tell whether two runs asked the same of the code."""

from __future__ import annotations

import hashlib
import json
from typing import Any

from evalharness.assertions.types.llm_rubric import LlmRubric
from evalharness.assertions.types.score import scorer_files
from evalharness.suites.queries import Query
from evalharness.suites.scenarios import Scenario
from evalharness.suites.suite import ScenarioSuite, Suite

_CASE_DIGEST_LENGTH = 16
# These name a case, file it, or say who is to answer it. It asks the same without them.
_NOT_ASKED: dict[str, Any] = {
    **dict.fromkeys(("id", "name", "description", "notes", "target"), True),
    **dict.fromkeys(("category", "priority", "tags"), True),
    "assertions": {"__all__": {"description"}},
}
_to_json = json.JSONEncoder(sort_keys=True, default=str).encode


def digest_of(value: Any) -> str:
    """Of plain data, whatever the order of its keys."""
    return hashlib.sha256(_to_json(value).encode()).hexdigest()


def case_digest(suite: Suite, case: Query | Scenario) -> str:
    """Of its input and of what is expected, however the file spells them."""
    if case.id not in suite.digests:
        suite.digests[case.id] = _make_case_digest(suite, case)
    return suite.digests[case.id]


def _make_case_digest(suite: Suite, case: Query | Scenario) -> str:
    # Without the defaults, a key that a later release adds leaves digests as they are.
    asked = case.model_dump(exclude=_NOT_ASKED, exclude_defaults=True, by_alias=True)
    return digest_of([asked, _graded_by(suite, case)])[:_CASE_DIGEST_LENGTH]


def suite_digest(suite: Suite) -> str:
    """Of its file, and of all that its cases take from other files."""
    cases = [(case.id, case_digest(suite, case)) for case in suite.cases]
    return digest_of([suite.sha256, cases])


def _graded_by(suite: Suite, case: Query | Scenario) -> list[Any]:
    """What the files hold that the case's assertions only name."""
    if not isinstance(suite, ScenarioSuite) or not isinstance(case, Scenario):
        return []
    contents: list[Any] = []
    if suite.scorer_digests:
        contents += map(suite.scorer_digests.get, scorer_files(case.assertions))
    for assertion in case.assertions:
        if type(assertion) is LlmRubric and assertion.rubric in suite.rubrics:
            rubric = suite.rubrics[assertion.rubric]
            contents.append(rubric.model_dump(exclude_defaults=True, by_alias=True))
    return contents


def content_of(case: Query | Scenario) -> str:
    """Equal for two cases that differ in nothing but their ids."""
    return digest_of(case.model_dump(exclude={"id"}))


def input_of(case: Query | Scenario) -> str:
    """Equal for two cases that ask the same of the code."""
    if isinstance(case, Query):
        return " ".join(case.query.casefold().split())
    return digest_of(case.model_dump(include={"target", "input", "setup"}))
