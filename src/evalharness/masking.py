"""Keeps secrets out of every text that leaves the program.

GitHub masks them in a log, but not in a comment. A result passes `mask_result` once,
before it is printed or saved. Any other text that we print or store passes `mask`.
"""

from __future__ import annotations

import json
import os
import re
import shlex
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import groupby
from typing import TYPE_CHECKING

from evalharness.findings import Finding

if TYPE_CHECKING:
    from evalharness.results import Outcome, Result, SuiteResult

MASK = "***"

_SHORTEST = 8  # a shorter value would turn up inside ordinary words
# Reasons and diffs cut long values, so a part of a secret counts too. Any part this
# long holds a whole block of _SHORTEST characters, which is what we search for.
_SHORTEST_PART = 2 * _SHORTEST
_SHORTEST_AT_CUT = 4  # where our own `…` shows that the text was cut

_SECRET_VARIABLE = re.compile(
    r"""
    (?:key|token|secret|password|passwd|credentials?|_pass|_pwd)(?:_?\d+)?$  # API_KEY_2
    | secret_key | api_key_  # SECRET_KEY_BASE, API_KEY_OPENAI
    """,
    re.IGNORECASE | re.VERBOSE,
)
_SECRET_OPTION = re.compile(
    r"(?i)[\w-]*(?:key|token|secret|password|credentials?|auth|authorization)[=:]?"
)
_URL_PASSWORD = re.compile(r"://[^/\s:@]*:([^/\s@]+)@")
_URL_CREDENTIALS = re.compile(r"(?<=://)[^/\s]*@")

_Edit = Callable[[str], str]

_remembered: set[str] = set()


def remember(*secrets: str) -> None:
    """From now on, mask these too. The environment's secrets need no remembering."""
    _remembered.update(secret for secret in secrets if secret)


def secrets_in(variables: Mapping[str, str]) -> set[str]:
    values = []
    for name, value in variables.items():
        if _SECRET_VARIABLE.search(name):
            values.append(value.strip())
        values += _URL_PASSWORD.findall(value)
    long_enough = [value for value in values if len(value) >= _SHORTEST]
    # A key file's path shares its folders with every traceback.
    return {value for value in long_enough if not os.path.isfile(value)}


def mask(text: str) -> str:
    return _mask(text, _known_secrets())


def mask_finding(finding: Finding) -> Finding:
    """For one that is in no result, or that joins one later."""
    return _edited_finding(finding, mask)


def mask_result(result: Result) -> None:
    """In place. Ids and names stay: they are committed, and shards need them."""
    secrets = _known_secrets()
    long_secrets = {secret for secret in secrets if len(secret) >= _SHORTEST}
    _mask_texts(result, secrets, _edit_explanations)
    # A short value from a header, such as a tenant's name, may well name a folder too.
    _mask_texts(result, long_secrets, _edit_answers)


def _mask_texts(
    result: Result, secrets: set[str], edit_texts: Callable[[Result, _Edit], None]
) -> None:
    if not secrets:
        return
    texts: list[str] = []

    def collect(text: str) -> str:
        texts.append(text)
        return text

    # One look at all of it is quick, and a leak is rare.
    edit_texts(result, collect)
    everything = "\n".join(texts)
    leaked = [secret for secret in secrets if any(_places(everything, secret))]
    if leaked:
        edit_texts(result, lambda text: _mask(text, leaked))


def without_credentials(text: str) -> str:
    """For addresses from a config, whose passwords we know only by their place."""
    return _URL_CREDENTIALS.sub("", text)


def show_command(command: Sequence[str]) -> str:
    """A command from a config, less the values of options such as `--api-key`."""
    shown = []
    for previous, word in zip(["", *command], command, strict=False):
        word = _without_option_value(without_credentials(word), previous)
        needs_quotes = not word or re.search(r"\s", word)
        shown.append(shlex.quote(word) if needs_quotes else word)
    return " ".join(shown)


def _without_option_value(word: str, previous: str) -> str:
    if previous.startswith("-") and _SECRET_OPTION.fullmatch(previous):
        return MASK
    name = re.match(r"[\w-]+[=:]", word)
    if name and _SECRET_OPTION.fullmatch(name[0]):
        return name[0] + MASK
    return word


def _known_secrets() -> set[str]:
    secrets = secrets_in(os.environ) | _remembered
    # Answers are shown as JSON, which escapes quotes and backslashes.
    return secrets | {json.dumps(each, ensure_ascii=False)[1:-1] for each in secrets}


def _mask(text: str, secrets: Collection[str]) -> str:
    hidden: set[int] = set()
    for secret in secrets:
        for place in _places(text, secret):
            hidden.update(place)
    if not hidden:
        return text
    pieces = []
    for is_hidden, indexes in groupby(range(len(text)), hidden.__contains__):
        pieces.append(MASK if is_hidden else "".join(text[i] for i in indexes))
    return "".join(pieces)


def _places(text: str, secret: str) -> Iterator[range]:
    """Where the text holds the secret, or a long part of it."""
    if len(secret) < _SHORTEST:  # it was remembered, and counts as a whole word
        pattern = rf"(?<![^\W_]){re.escape(secret)}(?![^\W_])"
        yield from (range(*found.span()) for found in re.finditer(pattern, text))
        return
    yield from _places_at_cuts(text, secret)
    for offset in range(0, len(secret) - _SHORTEST + 1, _SHORTEST):
        block = secret[offset : offset + _SHORTEST]
        for at in _indexes_of(block, text):
            place = _widened(text, at, secret, offset)
            if len(place) >= min(_SHORTEST_PART, len(secret)):
                yield place


def _places_at_cuts(text: str, secret: str) -> Iterator[range]:
    """The secret's start before a `…`, and its end after one."""
    ends = secret[:_SHORTEST_AT_CUT], secret[-_SHORTEST_AT_CUT:]
    if "…" not in text or not any(end in text for end in ends):  # a quick look first
        return
    for length in range(_SHORTEST_AT_CUT, min(len(secret), _SHORTEST_PART)):
        for at in _indexes_of(f"{secret[:length]}…", text):
            yield range(at, at + length)
        for at in _indexes_of(f"…{secret[-length:]}", text):
            yield range(at + 1, at + 1 + length)


def _indexes_of(part: str, text: str) -> Iterator[int]:
    at = text.find(part)
    while at >= 0:
        yield at
        at = text.find(part, at + 1)


def _widened(text: str, at: int, secret: str, offset: int) -> range:
    """All that agrees, around the text's index `at` and the secret's `offset`."""
    text_before = text[max(0, at - offset) : at]
    text_after = text[at : at + len(secret) - offset]
    before = _shared_start(text_before[::-1], secret[:offset][::-1])
    after = _shared_start(text_after, secret[offset:])
    return range(at - before, at + after)


def _shared_start(first: str, second: str) -> int:
    for index, (ours, theirs) in enumerate(zip(first, second, strict=False)):
        if ours != theirs:
            return index
    return min(len(first), len(second))


def _edit_answers(result: Result, edit: _Edit) -> None:
    """What the cases asked, and what the code answered."""
    for suite in result.suites:
        for case in suite.cases:
            case.input = case.input and edit(case.input)
            case.label = case.label and edit(case.label)
        if revision := suite.revision:
            revision.reasons = [edit(each) for each in revision.reasons]
            revision.differences = [edit(each) for each in revision.differences]
            for revised in revision.cases:
                revised.input = revised.input and edit(revised.input)
                revised.differences = [edit(each) for each in revised.differences]
        for side in (suite.base, suite.head):
            for confusion in (side.confusions if side else None) or ():
                confusion.expected = edit(confusion.expected)
                confusion.got = edit(confusion.got)
        for outcome in _outcomes(suite):
            outcome.label = outcome.label and edit(outcome.label)
            if outcome.output:
                outcome.output = edit(outcome.output)
            if outcome.ranking:
                outcome.ranking = [edit(path) for path in outcome.ranking]


def _edit_settings(result: Result, edit: _Edit) -> None:
    """What `env` and `--set` gave the code."""
    method = result.method
    if overrides := method.overrides:
        method.overrides = {key: edit(value) for key, value in overrides.items()}
        method.reproduce = method.reproduce and edit(method.reproduce)
    for suite in result.suites:
        if suite.env:
            suite.env = {name: edit(value) for name, value in suite.env.items()}


def _edit_explanations(result: Result, edit: _Edit) -> None:
    _edit_settings(result, edit)
    result.summary = result.summary and edit(result.summary)
    result.findings = [_edited_finding(finding, edit) for finding in result.findings]
    for suite in result.suites:
        suite.reasons = [edit(reason) for reason in suite.reasons]
        suite.method = {label: edit(value) for label, value in suite.method.items()}
        if suite.remarks:
            suite.remarks = [edit(remark) for remark in suite.remarks]
        if suite.doubts:
            suite.doubts = [_edited_finding(doubt, edit) for doubt in suite.doubts]
        for outcome in _outcomes(suite):
            outcome.reason = outcome.reason and edit(outcome.reason)
            outcome.detail = outcome.detail and edit(outcome.detail)
            outcome.hint = outcome.hint and edit(outcome.hint)
            for grade in outcome.grades or ():
                grade.reason = edit(grade.reason)
            if said := outcome.score_reasons:
                outcome.score_reasons = {name: edit(said[name]) for name in said}


def _outcomes(suite: SuiteResult) -> Iterator[Outcome]:
    """Those that hold text. A rerun keeps only its status and its scores."""
    if suite.revision:
        yield from (case.outcome for case in suite.revision.cases if case.outcome)
    if suite.repeats and suite.repeats.stopped_by:
        yield suite.repeats.stopped_by
    for case in suite.cases:
        yield case.head
        if case.base:
            yield case.base
        if case.reruns and case.reruns.stopped_by:
            yield case.reruns.stopped_by


def _edited_finding(finding: Finding, edit: _Edit) -> Finding:
    hint = finding.hint and edit(finding.hint)
    return replace(finding, message=edit(finding.message), hint=hint)
