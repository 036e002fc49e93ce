"""Checks that the scorers which a suite names are there."""

from collections.abc import Iterator
from pathlib import Path

from evalharness.assertions.types.score import Score, ScorerName
from evalharness.authoring.validation.names import read_names
from evalharness.findings import Finding, did_you_mean
from evalharness.suites.loading import ScenarioSuite


def check_scorers(suite: ScenarioSuite, root: Path) -> Iterator[Finding]:
    """An error, since a scorer is frozen with its suite and cannot be added later."""
    seen = set()
    for case in suite.cases:
        for index, assertion in enumerate(case.assertions):
            if type(assertion) is not Score or assertion.scorer in seen:
                continue
            seen.add(assertion.scorer)
            scorer = assertion.scorer_name
            if problem := scorer and _problem(scorer, root):
                message, hint = problem
                at = ("assertions", index, "scorer")
                yield suite.finding(
                    case.id, "scorer-missing", "error", message, at=at, hint=hint
                )


def _problem(scorer: ScorerName, root: Path) -> tuple[str, str] | None:
    names = read_names(root / scorer.file)
    if names is None:
        hint = "Write it, or correct the path, which is relative to the project's root."
        return f"the scorer's file {scorer.file} does not exist", hint
    if missing := names.missing(scorer.function):
        hint = did_you_mean(*missing) or "Define it there."
        return f"{scorer.file} does not define `{scorer.function}`", hint
    return None
