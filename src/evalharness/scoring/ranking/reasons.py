"""Why a query failed."""

from collections.abc import Sequence

from evalharness.corpus_paths import is_outside, is_test_file
from evalharness.findings import shorten
from evalharness.scoring.ranking.matching import excluded_by, hits, is_expected
from evalharness.scoring.ranking.scores import first_hit
from evalharness.suites.queries import Query


def why_failed(
    query: Query, ranking: Sequence[str], files: Sequence[str] | None
) -> str:
    """For a ranking whose first file does not hit. `files` is the corpus, where there is one."""
    rank = first_hit(query, ranking)
    if (
        rank is None
        and files is not None
        and not any(hits(query, path) for path in files)
    ):
        return _unanswerable(query, files) + ("" if ranking else "; no results")
    if not ranking:
        return "no results"
    right = (
        f"the right file is {_ordinal(rank)}"
        if rank
        else "the right file was not retrieved"
    )
    return "; ".join(filter(None, [_wrong_with_first(query, ranking[0]), right]))


def _wrong_with_first(query: Query, path: str) -> str | None:
    if is_outside(path):
        return "the first result is outside the corpus"
    if is_expected(query, path):
        first = (
            "a test file ranks first," if is_test_file(path) else "the first result is"
        )
        return f"{first} excluded by the not-pattern `{excluded_by(query, path)}`"
    return "a test file ranks first" if is_test_file(path) else None


def _unanswerable(query: Query, files: Sequence[str]) -> str:
    labels = shorten(", ".join(f"`{label}`" for label in query.expected), 200)
    if any(is_expected(query, path) for path in files):
        cause = f"the not-patterns exclude all that match {labels}"
    elif query.expected_files:
        cause = f"{labels} {'does' if len(query.expected) == 1 else 'do'} not exist"
    else:
        which = "" if len(query.expected) == 1 else f"{query.match or 'any'} of "
        cause = f"no path contains {which}{labels}"
    return f"no file in the corpus can match: {cause}"


def _ordinal(number: int) -> str:
    suffix = (
        "th"
        if number % 100 in (11, 12, 13)
        else {1: "st", 2: "nd", 3: "rd"}.get(number % 10, "th")
    )
    return f"{number}{suffix}"
