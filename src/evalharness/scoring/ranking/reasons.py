"""Why a query failed."""

from collections.abc import Collection, Sequence

from evalharness.corpus_paths import is_outside, is_test_file
from evalharness.findings import shorten
from evalharness.scoring.ranking.matching import (
    as_spans,
    excluded_by,
    hits,
    is_expected,
)
from evalharness.scoring.ranking.scores import ranks_of_hits
from evalharness.suites.queries import Query

_ORDINAL_SUFFIXES = {1: "st", 2: "nd", 3: "rd"}


def why_failed(
    query: Query,
    ranking: Sequence[str],
    files: Sequence[str] | None,
    barred: Collection[str] = (),
) -> str:
    """For a ranking whose first file does not hit. `files` is the corpus, if any."""
    rank = min(ranks_of_hits(query, ranking, barred), default=None)
    if not rank and files is not None and not any(hits(query, each) for each in files):
        reason = f"no file in the corpus can match: {_why_none_matches(query, files)}"
        return reason if ranking else f"{reason}; no results"
    if not ranking:
        return "no results"

    where = f"is {_ordinal(rank)}" if rank else "was not retrieved"
    if query.expected_ids:
        return f"the right id {where}"
    paths = [span.path for span in as_spans(query, ranking)]
    clauses = [_wrong_with_first(query, paths[0]), f"the right file {where}"]
    # Those before the first hit can only have missed by their lines.
    misses = paths[: rank - 1] if rank else paths
    near = [index for index, path in enumerate(misses) if hits(query, path)]
    if near:
        clauses[1] = _wrong_lines(ranking[near[0]], near[0] + 1, rank, barred)
    return "; ".join(filter(None, clauses))


def _wrong_lines(
    result: str, its_rank: int, first_hit: int | None, barred: Collection[str]
) -> str:
    if result in barred:
        reason = "right file, but whole where the base gave lines"
    else:
        reason = "right file, wrong lines"
    reason += f": `{shorten(result, 200)}` is {_ordinal(its_rank)}"
    if first_hit:
        reason += f", and the first right result is {_ordinal(first_hit)}"
    return reason


def _wrong_with_first(query: Query, path: str) -> str | None:
    if is_outside(path):
        return "the first result is outside the corpus"
    if hits(query, path):  # but for its lines
        return None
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
