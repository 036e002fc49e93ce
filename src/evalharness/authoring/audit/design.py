"""Checks on a suite's make-up, for every kind. They need no corpus."""

import json
import re
from collections import Counter
from collections.abc import Iterator, Sequence

from evalharness.authoring.audit.grouping import Flaw, suite_warning
from evalharness.findings import Finding, count, shorten
from evalharness.gate.sealed import fewest_to_show
from evalharness.gate.statistics import mcnemar_mid_p
from evalharness.suites.loading import DatasetSuite, Suite
from evalharness.suites.queries import Query
from evalharness.suites.scenarios import Scenario

ENOUGH_TO_BALANCE = 10  # a smaller suite is not asked for a mix of cases
_LOPSIDED_SHARE = 0.7
_SIGNIFICANCE = 0.05

# `retry`, `c++`, `c#`
_WORD = re.compile(r"\w[\w+#]*")
_ARTICLES = ("a", "an", "the")


def missing_notes(suite: Suite) -> Iterator[Flaw]:
    if isinstance(suite, DatasetSuite):  # a row is its own example
        return
    hint = (
        "Say why the answer is right, "
        "so that a reviewer can tell a wrong expectation from a regression."
    )
    for case in suite.cases:
        if isinstance(case, Query):
            if not case.notes.strip():
                yield Flaw(case.id, "missing-notes", "no `notes`", hint)
        elif not case.name.strip() and not case.description.strip():
            yield Flaw(case.id, "missing-notes", "no `name` or `description`", hint)


def lopsided_categories(suite: Suite) -> Iterator[Finding]:
    total = len(suite.cases)
    sizes = Counter(case.category for case in suite.cases)
    category, size = sizes.most_common(1)[0]
    if total < ENOUGH_TO_BALANCE or size <= _LOPSIDED_SHARE * total:
        return
    if suite.kind == "retrieval":
        usual = "conceptual, multi-concept, exact-name and structural"
    elif isinstance(suite, DatasetSuite):
        usual = "the topics of your users, in a `category` column"
    else:
        usual = "unit, integration, edge-case and negative"
    message = (
        f"{size:,} of {total:,} cases are `{shorten(category)}`, "
        "so the score says little about others"
    )
    hint = f"Spread the cases over categories, such as {usual}."
    yield suite_warning(suite, "lopsided-categories", message, hint)


def repeats(suite: Suite, others: Sequence[Suite]) -> Iterator[Flaw]:
    other_files = {}
    for other in others:
        if (other.kind == "retrieval") == (suite.kind == "retrieval"):
            for case in other.cases:
                other_files[_what_it_tests(case)] = other.document.path

    first_ids: dict[str, str] = {}
    for case in suite.cases:
        tested = _what_it_tests(case)
        first_id = first_ids.setdefault(tested, case.id)
        if first_id != case.id:
            message = f"the same as case `{shorten(first_id)}`"
            hint = "A repeat counts twice in the score. Keep one."
            yield Flaw(case.id, "repeated-case", message, hint)
        elif tested in other_files:
            message = f"also in {other_files[tested]}"
            hint = (
                "What was tuned on one suite is not tested by the other. "
                "Replace the repeats in the newer."
            )
            yield Flaw(case.id, "repeated-case", message, hint)


def _what_it_tests(case: Query | Scenario) -> str:
    """A text that is equal for two cases that test the same thing."""
    if isinstance(case, Query):
        words = _WORD.findall(case.query.casefold())
        significant = [word for word in words if word not in _ARTICLES]
        return " ".join(significant) or case.query
    call = case.model_dump(include={"target", "input", "setup", "row"})
    checks = [each.model_dump(exclude={"description"}) for each in case.assertions]
    return json.dumps([call, sorted(map(repr, checks))])


def smallest_change(suite: Suite) -> Finding:
    total = len(suite.cases)
    flips = _fewest_significant_flips()
    beyond_chance = f"from chance (p < {_SIGNIFICANCE})"
    one_flip = f"one flip moves the score {_points(1, total)}"
    if flips > total:
        least = f"no change can stand out {beyond_chance}"
    else:
        least = (
            f"the least that stands out {beyond_chance} "
            f"is {flips} one way, {_points(flips, total)}"
        )
    message = f"with {count(total, 'case')}, {one_flip}; {least}"
    return suite.document.finding(suite.cases_at, "smallest-change", "note", message)


def smallest_sealed_fall(suite: Suite, sealed_cases: int) -> Finding:
    flips = fewest_to_show()
    if flips > sealed_cases:
        least = f"no fall can show, since that takes {flips}"
    else:
        least = f"the least fall that shows is {flips}, {_points(flips, sealed_cases)}"
    message = f"with {count(sealed_cases, 'sealed case')}, {least}"
    return suite.document.finding(suite.cases_at, "smallest-change", "note", message)


def _fewest_significant_flips() -> int:
    flips = 1
    while mcnemar_mid_p(0, flips) >= _SIGNIFICANCE:
        flips += 1
    return flips


def _points(flips: int, total: int) -> str:
    points = f"{100 * flips / total:.3g}"
    if points == "1":
        return "1 point"
    return f"{points} points"
