"""Finds frozen cases that a change writes into its code or its prompts."""

import bisect
import itertools
import os
import re
from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Hashable, Iterator, Sequence
from typing import NamedTuple

from evalharness.files import decode_lossy
from evalharness.findings import Finding, InputError, shorten
from evalharness.git import Repo
from evalharness.integrity.case_texts import CaseText, case_texts, normalize
from evalharness.integrity.edits import edited_files
from evalharness.integrity.peeking import find_peek
from evalharness.integrity.records import project_prefix
from evalharness.recognising import SUITE_SUFFIXES, is_saved_report
from evalharness.suites.datasets import beside
from evalharness.suites.loading import DatasetSuite, Suite, parse_suite

MAX_FINDINGS = 100

_WORD = re.compile(r"\w+")
_ENDS_A_WORD = re.compile(r"(\w|\d\.)$")
_GOES_ON = re.compile(r"\w|\.\d")
# Unit tests and manuals give inputs and right answers for honest reasons.
_TEST = re.compile(
    r"""
      (^|/) (tests?|__tests__|__snapshots__|specs?) /  # tests/helpers.py
    | (^|/) test_ [^/]* $                              # test_cart.py
    | [._] (test|spec) \.\w+ $                         # cart.spec.ts
    """,
    re.VERBOSE,
)
# Any other Markdown may be a prompt.
_MANUAL = re.compile(
    r"""
      (^|/) (readme|changelog|changes|history|news|contributing) [^/]* \.md $
    | (^|/) (docs?|\.changeset) / .* \.mdx? $
    | \. (rst|adoc) $
    """,
    re.VERBOSE | re.IGNORECASE,
)


class Leaks(NamedTuple):
    findings: list[Finding]
    case_ids: dict[str, set[str]]  # by the suite's file; not limited as findings are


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
) -> Leaks:
    """For the change from `base` to `head`, or to the working tree."""
    index = _index_by_rarest_word([t for suite in suites for t in case_texts(suite)])
    leaks = Leaks([], defaultdict(set))
    before: dict[CaseText, list[TextOccurrence]] = defaultdict(list)
    after: dict[CaseText, list[TextOccurrence]] = defaultdict(list)
    for path, old, new in edited_files(repo, base, head, skip=set(ignore)):
        for text, occurrence in _search_file(index, path, old):
            before[text].append(occurrence)
        for text, occurrence in _search_file(index, path, new):
            after[text].append(occurrence)
        for suite, peek in _peeks(suites, path, old, new):
            leaks.findings.append(peek)
            leaks.case_ids[suite.document.path].update(case.id for case in suite.cases)

    pasted = []
    for text, occurrences in after.items():
        for occurrence in _new_occurrences(before[text], occurrences):
            pasted.append((occurrence, text))
            leaks.case_ids[text.suite].add(text.case)
    for occurrence, text in sorted(pasted)[:MAX_FINDINGS]:
        leaks.findings.append(_finding(text, occurrence))
    return leaks


def _peeks(
    suites: Sequence[Suite], path: str, old: bytes, new: bytes
) -> Iterator[tuple[Suite, Finding]]:
    if _TEST.search(path):
        return
    sources = decode_lossy(old), decode_lossy(new)
    for suite in suites:
        files = [suite.document.path]
        if isinstance(suite, DatasetSuite) and suite.rows_file:
            files.append(beside(suite.document.path, suite.rows_file))
        for file in files:
            if peek := find_peek(file, path, *sources):
                yield suite, peek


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

    is_manual = _MANUAL.search(path) and "prompt" not in path.lower()
    found = list(_occurrences(index, path, source))
    if is_manual or _TEST.search(path):
        found = [(text, place) for text, place in found if _is_long_query(text)]

    # Parsing is slow, so it waits until there is something to report.
    if found and _is_suite(path, content):
        return []
    return found


def _is_long_query(text: CaseText) -> bool:
    return text.role == "the query" and not text.only_if_compared


def _is_compared_with(line: str, text: str) -> bool:
    """As in `query == "late fee"`, `"late fee" in query` or `"late fee": [`."""
    if text not in line:
        return False
    literal = rf"""["'`]{re.escape(text)}["'`]"""
    pattern = rf"(==|\bcase) ?{literal}|{literal} ?(==|: ?[\[\"'`]|in\b)"
    return re.search(pattern, line) is not None


def _occurrences(
    index: dict[str, list[CaseText]], path: str, source: str
) -> Iterator[tuple[CaseText, TextOccurrence]]:
    """A text may be wrapped over several lines. It is reported at the first."""
    all_lines = source.replace("\r\n", "\n").replace("\r", "\n").split("\n")
    numbered = enumerate(map(normalize, all_lines), 1)
    lines = [TextOccurrence(path, number, line) for number, line in numbered if line]
    joined = " ".join(each.line for each in lines)
    starts = [0, *itertools.accumulate(len(each.line) + 1 for each in lines)]

    seen = set()
    for each, start in zip(lines, starts, strict=False):
        for word in index.keys() & _WORD.findall(each.line):
            for text in index[word]:
                if text.only_if_compared and not _is_compared_with(
                    each.line, text.text
                ):
                    continue
                reach = len(text.text)
                near = max(0, start - reach), start + len(each.line) + reach
                for at in _whole_matches(text.text, joined, *near):
                    first_line = lines[bisect.bisect(starts, at) - 1]
                    if (text, first_line) not in seen:
                        seen.add((text, first_line))
                        yield text, first_line


def _whole_matches(text: str, source: str, start: int, end: int) -> Iterator[int]:
    """Not as a part of a longer word or number, as `234567` is of `1.234567`."""
    at = source.find(text, start, end)
    while at >= 0:
        goes_back = _ENDS_A_WORD.search(source[max(0, at - 2) : at])
        if not goes_back and not _GOES_ON.match(source, at + len(text)):
            yield at
        at = source.find(text, at + 1, end)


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
    message = (
        f"this change adds {text.role} of frozen case `{text.case}` ({text.suite}): "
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
