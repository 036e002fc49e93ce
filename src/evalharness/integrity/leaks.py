"""Finds frozen queries and expected values that a change writes into the source."""

import os
import re
from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Hashable, Sequence
from typing import NamedTuple

from evalharness.files import decode_lossy
from evalharness.findings import Finding, InputError, shorten
from evalharness.git import Repo
from evalharness.integrity.case_texts import CaseText, case_texts, normalize
from evalharness.integrity.edits import edited_files
from evalharness.integrity.records import project_prefix
from evalharness.recognising import SUITE_SUFFIXES
from evalharness.results import is_saved_report
from evalharness.suites.loading import Suite, parse_suite

MAX_FINDINGS = 100

_WORD = re.compile(r"\w+")
# Unit tests and manuals state right answers for honest reasons.
_TEST_OR_MANUAL = re.compile(
    r"""
      (^|/) (tests?|__tests__|__snapshots__|specs?) /  # tests/helpers.py
    | (^|/) test_ [^/]* $                              # test_cart.py
    | [._] (test|spec) \.\w+ $                         # cart.spec.ts
    | \. (md|rst|adoc) $                               # README.md
    """,
    re.VERBOSE,
)


class TextOccurrence(NamedTuple):
    path: str
    line_number: int
    line: str  # normalized


# What an old and a new occurrence may have in common, the best match first.
_PAIRING_KEYS: tuple[Callable[[TextOccurrence], Hashable], ...] = (
    lambda each: (each.path, each.line),  # it was left alone
    lambda each: each.line,  # it was moved to another file
    lambda each: each.path,  # its line was edited
    lambda each: None,  # it was moved and edited
)


def find_leaks(
    repo: Repo,
    suites: Sequence[Suite],
    base: str,
    head: str | None,
    ignore: Collection[str],
) -> list[Finding]:
    """Warnings for the change from `base` to `head`, or to the working tree."""
    texts = []
    for suite in suites:
        texts += case_texts(suite)
    index = _index_by_rarest_word(texts)
    if not index:
        return []

    before: dict[CaseText, list[TextOccurrence]] = defaultdict(list)
    after: dict[CaseText, list[TextOccurrence]] = defaultdict(list)
    for path, old, new in edited_files(repo, base, head, skip=set(ignore)):
        for text, occurrence in _search_file(index, path, old):
            before[text].append(occurrence)
        for text, occurrence in _search_file(index, path, new):
            after[text].append(occurrence)

    leaks = []
    for text, occurrences in after.items():
        for occurrence in _new_occurrences(before[text], occurrences):
            leaks.append((occurrence, text))
    leaks.sort()
    return [_finding(text, occurrence) for occurrence, text in leaks[:MAX_FINDINGS]]


def _index_by_rarest_word(texts: list[CaseText]) -> dict[str, list[CaseText]]:
    """So that a line is searched only for what it may hold, however large the suite."""
    words_by_text = {text: _WORD.findall(text.text) for text in texts}
    uses: Counter[str] = Counter()
    for words in words_by_text.values():
        uses.update(set(words))

    index = defaultdict(list)
    for text, words in words_by_text.items():
        if words:
            rarest = min(words, key=lambda word: (uses[word], -len(word)))
            index[rarest].append(text)
    return index


def _search_file(
    index: dict[str, list[CaseText]], path: str, content: bytes
) -> list[tuple[CaseText, TextOccurrence]]:
    source = decode_lossy(content)
    is_binary = "\0" in source
    is_record = project_prefix(path) is not None
    if is_binary or is_record or is_saved_report(source):
        return []

    queries_only = _TEST_OR_MANUAL.search(path) is not None
    lines = source.replace("\r\n", "\n").replace("\r", "\n").split("\n")
    found = []
    for number, line in enumerate(map(normalize, lines), 1):
        for word in index.keys() & _WORD.findall(line):
            for text in index[word]:
                if queries_only and not text.is_query:
                    continue
                if _contains_whole(line, text.text):
                    found.append((text, TextOccurrence(path, number, line)))

    # Parsing is slow, so it waits until there is something to report.
    if found and _is_suite(path, content):
        return []
    return found


def _contains_whole(line: str, text: str) -> bool:
    """Not as a part of a longer word or number, as `234567` is of `1.234567`."""
    if text not in line:
        return False
    pattern = rf"(?<!\w)(?<!\d\.){re.escape(text)}(?!\w|\.\d)"
    return re.search(pattern, line) is not None


def _is_suite(path: str, content: bytes) -> bool:
    suffix = os.path.splitext(path)[1]
    if suffix.lower() not in SUITE_SUFFIXES:
        return False
    try:
        parse_suite(content, path)
    except InputError:
        return False
    return True


def _new_occurrences(
    before: list[TextOccurrence], after: list[TextOccurrence]
) -> list[TextOccurrence]:
    """The first new one in each file. Text that was moved or reformatted is not new."""
    for key in _PAIRING_KEYS:
        before, after = _unpaired(before, after, key), _unpaired(after, before, key)
    first_by_path: dict[str, TextOccurrence] = {}
    for occurrence in after:
        first_by_path.setdefault(occurrence.path, occurrence)
    return list(first_by_path.values())


def _unpaired(
    occurrences: list[TextOccurrence],
    others: list[TextOccurrence],
    key: Callable[[TextOccurrence], Hashable],
) -> list[TextOccurrence]:
    """What is left once each of the others has cancelled one with the same key."""
    available = Counter(key(other) for other in others)
    unpaired = []
    for occurrence in occurrences:
        if available[key(occurrence)] > 0:
            available[key(occurrence)] -= 1
        else:
            unpaired.append(occurrence)
    return unpaired


def _finding(text: CaseText, occurrence: TextOccurrence) -> Finding:
    what = "the query" if text.is_query else "an expected value"
    message = (
        f"this change adds {what} of frozen case `{text.case}` ({text.suite}): "
        f"{shorten(text.text)}"
    )
    hint = (
        "Code that knows a case's text can pass it without being any better. "
        "Solve the general problem."
    )
    return Finding(
        "case-leaked",
        "warning",
        message,
        path=occurrence.path,
        line=occurrence.line_number,
        case=text.case,
        hint=hint,
    )
