"""Finds frozen queries and expected values that a change writes into the source."""

import os
import re
from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Iterator, Sequence
from operator import attrgetter
from typing import Any, NamedTuple

from evalharness.assertions.models import Contains, Equals
from evalharness.files import decode
from evalharness.findings import Finding, InputError, shorten
from evalharness.git import Repo
from evalharness.integrity.edits import edited_files
from evalharness.integrity.records import prefix_of
from evalharness.recognising import SUITE_SUFFIXES
from evalharness.results import is_saved_report
from evalharness.suites.loading import RetrievalSuite, Suite, parse_suite

MAX_FINDINGS = 100

_MIN_LENGTH = 12
_MIN_WORDS = 3
_MIN_DIGITS = 6
_MAX_SHARERS = (
    3  # a value that more cases expect is the code's vocabulary, not one case's answer
)
_WORD = re.compile(r"\w+")
# Unit tests and manuals state right answers for honest reasons.
_TEST_OR_MANUAL = re.compile(
    r"(^|/)(tests?|__tests__|__snapshots__|specs?)/|(^|/)test_[^/]*$|[._](test|spec)\.\w+$|\.(md|rst|adoc)$"
)


class Secret(NamedTuple):
    """Text that the code has no business knowing."""

    text: str  # in the form that `_plain` gives
    suite: str
    case: str
    is_query: bool


class Sighting(NamedTuple):
    path: str
    number: int
    line: str


def find_leaks(
    repo: Repo,
    suites: Sequence[Suite],
    base: str,
    head: str | None,
    ignore: Collection[str],
) -> list[Finding]:
    """`case-leaked` warnings for the change from `base` to `head`, or to the working tree."""
    index = _by_rarest_word([secret for suite in suites for secret in _secrets(suite)])
    if not index:
        return []
    before, after = (
        defaultdict[Secret, list[Sighting]](list),
        defaultdict[Secret, list[Sighting]](list),
    )
    for path, old, new in edited_files(repo, base, head, skip=set(ignore)):
        for content, seen in ((old, before), (new, after)):
            for secret, sighting in _sightings(index, path, content):
                seen[secret].append(sighting)
    leaks = [
        (each, secret)
        for secret, seen in after.items()
        for each in _gained(before[secret], seen)
    ]
    return [
        _finding(secret, sighting) for sighting, secret in sorted(leaks)[:MAX_FINDINGS]
    ]


def _plain(text: str) -> str:
    """Without the case, spacing and backslashes that quoting it in source code may change."""
    return " ".join(re.sub(r"\\[nrt]", " ", text).replace("\\", "").lower().split())


def _secrets(suite: Suite) -> list[Secret]:
    path = suite.document.path
    if isinstance(suite, RetrievalSuite):
        queries = (
            case
            for case in suite.cases
            if not re.fullmatch("exact.?name", case.category.lower())
        )
        texts = ((case.id, _plain(case.query).rstrip("?.! ")) for case in queries)
        return [
            Secret(text, path, case, True) for case, text in texts if _is_phrase(text)
        ]
    owners = defaultdict[str, dict[str, None]](dict)
    for case in suite.cases:
        for assertion in case.assertions:
            if isinstance(assertion, Equals | Contains):
                value = (
                    assertion.expected
                    if isinstance(assertion, Equals)
                    else assertion.value
                )
                for text in _distinctive_parts(value):
                    owners[text][case.id] = None
    return [
        Secret(text, path, next(iter(ids)), False)
        for text, ids in owners.items()
        if len(ids) <= _MAX_SHARERS
    ]


def _is_phrase(text: str) -> bool:
    return len(text) >= _MIN_LENGTH and len(text.split()) >= _MIN_WORDS


def _distinctive_parts(value: Any) -> Iterator[str]:
    if isinstance(value, dict | list):
        for part in value.values() if isinstance(value, dict) else value:
            yield from _distinctive_parts(part)
    elif isinstance(value, str):
        text = _plain(value)
        has_parts = (
            len(re.findall(r"[^\W_]+", text)) >= _MIN_WORDS and not text.isidentifier()
        )
        if len(text) >= _MIN_LENGTH and (has_parts or re.search(r"\d.*\d", text)):
            yield text
    elif type(value) in (int, float) and _is_odd_number(abs(value)):
        yield str(abs(value))


def _is_odd_number(number: int | float) -> bool:
    """Long, and neither round nor a limit such as 2**31 - 1."""
    if isinstance(number, int) and 1 in (number.bit_count(), (number + 1).bit_count()):
        return False
    digits = str(number).replace(".", "").strip("0")
    return digits.isdigit() and len(digits) >= _MIN_DIGITS and len(set(digits)) > 2


def _by_rarest_word(secrets: list[Secret]) -> dict[str, list[Secret]]:
    """So that a file is searched only for what it may hold, however large the suites are."""
    words = {secret: _WORD.findall(secret.text) for secret in secrets}
    uses = Counter(word for each in words.values() for word in set(each))
    index = defaultdict[str, list[Secret]](list)
    for secret, each in words.items():
        if each:
            index[min(each, key=lambda word: (uses[word], -len(word)))].append(secret)
    return index


def _sightings(
    index: dict[str, list[Secret]], path: str, content: bytes
) -> list[tuple[Secret, Sighting]]:
    try:
        text = decode(content, path)
    except InputError:
        text = content.decode("latin-1")
    if "\0" in text or prefix_of(path) is not None or is_saved_report(text):
        return []
    queries_only = _TEST_OR_MANUAL.search(path) is not None
    found = []
    for number, line in enumerate(map(_plain, text.split("\n")), 1):
        for word in index.keys() & _WORD.findall(line):
            found += [
                (secret, Sighting(path, number, line))
                for secret in index[word]
                if (secret.is_query or not queries_only) and _holds(line, secret.text)
            ]
    return [] if found and _is_suite(path, content) else found


def _holds(line: str, text: str) -> bool:
    return (
        text in line
        and re.search(rf"(?<!\w)(?<!\d\.){re.escape(text)}(?!\w|\.\d)", line)
        is not None
    )


def _is_suite(path: str, content: bytes) -> bool:
    if os.path.splitext(path)[1].lower() not in SUITE_SUFFIXES:
        return False
    try:
        parse_suite(content, path)
    except InputError:
        return False
    return True


def _gained(before: list[Sighting], after: list[Sighting]) -> list[Sighting]:
    """The first new sighting in each file. Text that was only moved or reformatted is not seen more often."""
    fresh = after
    for key in (
        attrgetter("path", "line"),
        attrgetter("line"),
        attrgetter("path"),
        lambda _: None,
    ):
        before, fresh = _without(before, fresh, key), _without(fresh, before, key)
    return list({sighting.path: sighting for sighting in reversed(fresh)}.values())


def _without(
    sightings: list[Sighting], others: list[Sighting], key: Callable[[Sighting], Any]
) -> list[Sighting]:
    """Each of the others cancels one sighting with the same key."""
    spare = Counter(map(key, others))
    left = []
    for sighting in sightings:
        spare[key(sighting)] -= 1
        if spare[key(sighting)] < 0:
            left.append(sighting)
    return left


def _finding(secret: Secret, sighting: Sighting) -> Finding:
    what = "the query" if secret.is_query else "an expected value"
    message = f"this change adds {what} of frozen case `{secret.case}` ({secret.suite}): {shorten(secret.text)}"
    hint = "Code that knows a case's text can pass it without being any better. Solve the general problem."
    return Finding(
        "case-leaked",
        "warning",
        message,
        sighting.path,
        sighting.number,
        case=secret.case,
        hint=hint,
    )
