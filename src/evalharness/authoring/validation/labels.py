"""Labels that are valid, and yet can hardly match."""

from collections.abc import Iterator

from evalharness.authoring.audit.grouping import Flaw, grouped
from evalharness.findings import Finding, shorten
from evalharness.formats.line_ranges import read_span, runs_backwards
from evalharness.suites.loading import RetrievalSuite
from evalharness.suites.queries import Query


def check_labels(suite: RetrievalSuite) -> Iterator[Finding]:
    return grouped(suite, (flaw for query in suite.cases for flaw in _flaws(query)))


def _flaws(query: Query) -> Iterator[Flaw]:
    labels = {
        "expectedPatterns": query.expected_patterns,
        "expectedNotPatterns": query.expected_not_patterns,
        "expectedFiles": query.expected_files,
        "expectedIds": query.expected_ids,
    }
    for key, texts in labels.items():
        for text in texts:
            if text != text.strip():
                message = f'`"{shorten(text)}"` starts or ends with white space'
                hint = "It is compared as written. Take the white space out."
                yield Flaw(query.id, "padded-label", message, hint, (key,))

    for label in filter(runs_backwards, query.expected_files):
        message = f"the lines of `{shorten(label)}` end before they start"
        hint = "Write the first line and then the last, as in `a.py:10-20`."
        yield Flaw(query.id, "unusable-range", message, hint, ("expectedFiles",))
    for pattern in query.expected_patterns:
        if read_span(pattern).lines:
            message = f"the pattern `{shorten(pattern)}` has lines, and no path does"
            hint = "Put the whole path, with its lines, in `expectedFiles`."
            yield Flaw(query.id, "unusable-range", message, hint, ("expectedPatterns",))
