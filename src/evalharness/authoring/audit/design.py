"""Checks on a suite's make-up, for both kinds. They need no corpus."""

import itertools
import json
import re
from collections import Counter
from collections.abc import Iterator, Sequence

from evalharness.authoring.audit.grouping import Flaw
from evalharness.compare.statistics import mcnemar_mid_p
from evalharness.findings import Finding, count, shorten
from evalharness.suites.loading import Suite
from evalharness.suites.queries import Query
from evalharness.suites.scenarios import Scenario

ENOUGH_TO_BALANCE = 10
LOPSIDED_SHARE = 0.7


def missing_notes(suite: Suite) -> Iterator[Flaw]:
    hint = "Say why the answer is right, so that a reviewer can tell a wrong expectation from a regression."
    for case in suite.cases:
        if isinstance(case, Query):
            if not case.notes.strip():
                yield Flaw(case.id, "missing-notes", "no `notes`", hint)
        elif not (case.name + case.description).strip():
            yield Flaw(case.id, "missing-notes", "no `name` or `description`", hint)


def lopsided_categories(suite: Suite) -> Iterator[Finding]:
    total = len(suite.cases)
    [(category, size)] = Counter(case.category for case in suite.cases).most_common(1)
    if total >= ENOUGH_TO_BALANCE and size > LOPSIDED_SHARE * total:
        usual = (
            "conceptual, multi-concept, exact-name and structural"
            if suite.kind == "retrieval"
            else "unit, integration, edge-case and negative"
        )
        message = f"{size:,} of {total:,} cases are `{shorten(category)}`, so the score says little about others"
        hint = f"Spread the cases over categories, such as {usual}."
        yield suite.document.finding(
            suite.cases_at, "lopsided-categories", "warning", message, hint=hint
        )


def repeats(suite: Suite, others: Sequence[Suite]) -> Iterator[Flaw]:
    elsewhere = {
        _essence(case): other
        for other in others
        if other.kind == suite.kind
        for case in other.cases
    }
    first: dict[str, str] = {}
    for case in suite.cases:
        essence = _essence(case)
        if first.setdefault(essence, case.id) != case.id:
            message = f"the same as case `{shorten(first[essence])}`"
            yield Flaw(
                case.id,
                "repeated-case",
                message,
                "A repeat counts twice in the score. Keep one.",
            )
        elif other := elsewhere.get(essence):
            hint = "What was tuned on one suite is not tested by the other. Replace the repeats in the newer."
            yield Flaw(case.id, "repeated-case", f"also in {other.document.path}", hint)


def _essence(case: Query | Scenario) -> str:
    """What two cases share if they test the same thing."""
    if isinstance(case, Query):
        words = re.findall(r"\w[\w+#]*", case.query.casefold())
        return (
            " ".join(word for word in words if word not in ("a", "an", "the"))
            or case.query
        )
    call = case.model_dump(include={"target", "input", "setup"})
    checks = sorted(
        repr(each.model_dump(exclude={"description"})) for each in case.assertions
    )
    return json.dumps([call, checks])


def smallest_change(suite: Suite) -> Finding:
    total = len(suite.cases)
    flips = next(
        losses for losses in itertools.count(1) if mcnemar_mid_p(0, losses) < 0.05
    )
    message = (
        f"with {count(total, 'case')}, one flip moves the score {_points(1, total)}; "
    )
    if flips > total:
        message += "no change can stand out from chance (p < 0.05)"
    else:
        message += f"the least that stands out from chance (p < 0.05) is {flips} one way, {_points(flips, total)}"
    return suite.document.finding(suite.cases_at, "smallest-change", "note", message)


def _points(flips: int, total: int) -> str:
    points = f"{100 * flips / total:.3g}"
    return f"{points} point{'' if points == '1' else 's'}"
