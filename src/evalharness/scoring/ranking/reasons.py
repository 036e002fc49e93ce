"""Why a query failed."""

from collections.abc import Sequence

from evalharness.corpus_paths import is_outside, is_test_file
from evalharness.findings import shorten
from evalharness.scoring.ranking.matching import excluded_by, is_expected
from evalharness.scoring.ranking.scores import first_hit
from evalharness.suites.queries import Query

_ORDINAL_SUFFIXES = {1: "st", 2: "nd", 3: "rd"}


def why_failed(
    query: Query, ranking: Sequence[str], files: Sequence[str] | None
) -> str:
    """For a ranking whose first file does not hit. `files` is the corpus, if any."""
    rank = first_hit(query, ranking)
    if rank is None and files is not None and not first_hit(query, files):
        reason = f"no file in the corpus can match: {_why_none_matches(query, files)}"
        return reason if ranking else f"{reason}; no results"
    if not ranking:
        return "no results"
    right_file = "the right file was not retrieved"
    if rank:
        right_file = f"the right file is {_ordinal(rank)}"
    if first_file := _wrong_with_first(query, ranking[0]):
        return f"{first_file}; {right_file}"
    return right_file


def _wrong_with_first(query: Query, path: str) -> str | None:
    if is_outside(path):
        return "the first result is outside the corpus"
    if is_expected(query, path):
        excluded = f"excluded by the not-pattern `{excluded_by(query, path)}`"
        if is_test_file(path):
            return f"a test file ranks first, {excluded}"
        return f"the first result is {excluded}"
    if is_test_file(path):
        return "a test file ranks first"
    return None


def _why_none_matches(query: Query, files: Sequence[str]) -> str:
    labels = shorten(", ".join(f"`{label}`" for label in query.expected), 200)
    has_one_label = len(query.expected) == 1
    if any(is_expected(query, path) for path in files):
        return f"the not-patterns exclude all that match {labels}"
    if query.expected_files:
        verb = "does" if has_one_label else "do"
        return f"{labels} {verb} not exist"
    if has_one_label:
        return f"no path contains {labels}"
    return f"no path contains {query.match or 'any'} of {labels}"


def _ordinal(number: int) -> str:
    if number % 100 in (11, 12, 13):
        return f"{number}th"
    return f"{number}{_ORDINAL_SUFFIXES.get(number % 10, 'th')}"
