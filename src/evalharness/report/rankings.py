"""The results of a query in order, with the right ones marked."""

from collections.abc import Iterator
from itertools import zip_longest

from evalharness.results import Case, Outcome, Result, SuiteResult

_FEW = 5  # queries, in all suites together
_MOST_EXPECTED = 10


def has_few(result: Result) -> bool:
    """Whether someone is looking at single queries, and wants their whole rankings."""
    sizes = [suite.size for suite in result.suites if ranked_cases(suite)]
    return sum(sizes) <= _FEW


def ranked_cases(suite: SuiteResult) -> list[Case]:
    return [
        case
        for case in suite.cases
        if case.head.ranking or (case.base and case.base.ranking)
    ]


def marked(outcome: Outcome) -> list[str]:
    """Such as ` 2. ✓ src/cart.ts`."""
    return [
        f"{rank:>2}. {'✓' if rank in (outcome.hits or ()) else ' '} {name}"
        for rank, name in enumerate(outcome.ranking or (), start=1)
    ]


def listing(case: Case) -> Iterator[str]:
    """What was expected, and each side's ranking in a column."""
    expected = case.expected or []
    more = ", …" if len(expected) > _MOST_EXPECTED else ""
    yield f"expected {', '.join(expected[:_MOST_EXPECTED])}{more}"
    if case.base is None:
        yield from marked(case.head)
        return
    base = ["Base", *_column(case.base)]
    head = ["Head", *_column(case.head)]
    width = max(map(len, base))
    for before, now in zip_longest(base, head, fillvalue=""):
        yield f"{before:<{width}}   {now}".rstrip()


def _column(outcome: Outcome) -> list[str]:
    if outcome.ranking is not None:
        return marked(outcome) or ["no results"]
    return ["passed in a stored run" if outcome.status == "pass" else "no answer"]


def rank_move(case: Case) -> str | None:
    """Such as `rank 5 → 6`. Where the first hit stays, all are named."""
    if case.base is None:
        return None
    before, now = case.base.hits, case.head.hits
    if before is None or now is None or before == now:
        return None
    if before[:1] != now[:1]:
        return f"rank {_ranks(before[:1])} → {_ranks(now[:1])}"
    return f"ranks {_ranks(before)} → {_ranks(now)}"


def _ranks(ranks: list[int]) -> str:
    return ", ".join(map(str, ranks)) or "none"
