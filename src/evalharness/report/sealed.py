"""What a report says about sealed cases."""

from collections.abc import Iterator

from evalharness.findings import count, shorten
from evalharness.results import Result, SuiteResult

_WORDS = {
    "better": "better",
    "unclear": "no clear change",
    "worse": "worse",
    None: "not measured",
}


def confirmed_gains(result: Result) -> list[str]:
    """They open the first line, as the best that can be said of a change."""
    return [
        f"a real gain, confirmed by {_cases_of(suite)}"
        for suite in result.suites
        if _is_confirmed(suite, result)
    ]


def other_words(result: Result) -> Iterator[str]:
    """Less those that the first line gives as a reason."""
    for suite in result.suites:
        sealed = suite.sealed
        if not sealed or sealed.locked or _is_confirmed(suite, result):
            continue
        if not any("sealed case" in reason for reason in suite.reasons[:1]):
            yield f"{_cases_of(suite)}: {_WORDS[sealed.change]}"


def went_unseen(result: Result) -> bool:
    """Whether some were not measured, so that a gain may be a tuned one."""
    sealed = [suite.sealed for suite in result.suites if suite.sealed]
    return any(each.unmeasured for each in sealed)


def remark(suite: SuiteResult) -> Iterator[str]:
    if suite.sealed and not suite.sealed.locked:
        cases = count(suite.sealed.cases, "sealed case")
        yield f"{cases}: {_WORDS[suite.sealed.change]}."


def _is_confirmed(suite: SuiteResult, result: Result) -> bool:
    if not suite.sealed or suite.sealed.overfit or result.verdict != "pass":
        return False
    return suite.sealed.change == "better"


def _cases_of(suite: SuiteResult) -> str:
    assert suite.sealed is not None
    return f"{count(suite.sealed.cases, 'sealed case')} of `{shorten(suite.name, 60)}`"
