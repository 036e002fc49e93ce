"""Finds the texts of cases in one file, however they are quoted or wrapped."""

import bisect
import itertools
import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from evalharness.files import decode_lossy
from evalharness.integrity.case_texts import CaseText, case_texts, normalize
from evalharness.suites.loading import Suite

# So many cases in one file are no coincidence, however short their texts are.
MANY_CASES = 3
_NEARBY_LINES = 2

_WORD = re.compile(r"\w+")
_ENDS_A_WORD = re.compile(r"(\w|\d\.)$")
_GOES_ON = re.compile(r"\w|\.\d")
_LINE_END = re.compile(r"\r\n|[\r\n]|\0+")  # a NUL parts the texts of a binary file


class Occurrence(NamedTuple):
    text: CaseText
    line_number: int
    line: str  # normalized


class TextSearch:
    def __init__(self, suites: Iterable[Suite]) -> None:
        texts = [text for suite in suites for text in case_texts(suite)]
        self._index = _index_by_rarest_word(texts)

    def find(self, content: bytes) -> list[Occurrence]:
        """In the order of their lines. A wrapped text is found at its first line."""
        source = decode_lossy(content)
        lines = [normalize(line) for line in _LINE_END.split(source)]
        found = sorted(set(self._occurrences(lines)), key=_by_line)
        short = [each for each in found if each.text.size == "short"]
        is_table = (
            len({each.text for each in short if _stands_alone(each)}) >= MANY_CASES
        )
        return [each for each in found if _is_pasted(each, lines, is_table)]

    def _occurrences(self, all_lines: list[str]) -> Iterator[Occurrence]:
        numbered = [(number, line) for number, line in enumerate(all_lines, 1) if line]
        joined = " ".join(line for _, line in numbered)
        starts = [0, *itertools.accumulate(len(line) + 1 for _, line in numbered)]
        for (_, line), start in zip(numbered, starts, strict=False):
            for word in self._index.keys() & _WORD.findall(line):
                for text in self._index[word]:
                    reach = len(text.text)
                    near = max(0, start - reach), start + len(line) + reach
                    for at in _whole_matches(text.text, joined, *near):
                        yield Occurrence(text, *numbered[bisect.bisect(starts, at) - 1])


def _by_line(occurrence: Occurrence) -> tuple[int, CaseText]:
    return occurrence.line_number, occurrence.text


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


def _whole_matches(text: str, source: str, start: int, end: int) -> Iterator[int]:
    """Not as a part of a longer word or number, as `234567` is of `1.234567`."""
    at = source.find(text, start, end)
    while at >= 0:
        goes_back = _ENDS_A_WORD.search(source[max(0, at - 2) : at])
        if not goes_back and not _GOES_ON.match(source, at + len(text)):
            yield at
        at = source.find(text, at + 1, end)


def _is_pasted(occurrence: Occurrence, lines: list[str], is_table: bool) -> bool:
    size = occurrence.text.size
    if size == "sentence":
        return True
    if not _stands_alone(occurrence):
        return False
    if size == "phrase":
        return True
    is_compared = _is_compared_with(occurrence)
    is_near_answer = _is_near_answer(occurrence, lines)
    if size == "short":
        return is_table or is_compared or is_near_answer
    return is_compared and is_near_answer


def _stands_alone(occurrence: Occurrence) -> bool:
    """As a whole string, cell, comment or item of a list, and not within a sentence."""
    text = rf" ?{re.escape(occurrence.text.text)}[?.!]* ?"
    forms = (
        rf"""(["'`]){text}\1""",  # "late fee"
        rf"(^[-*]?|#|//|[,|:]){text}($|[,|:=])",  # 7,late fee,billing
        rf"""(^[-*]?|["'`:]){text}(->|=>|→)""",  # late fee -> billing
    )
    return any(re.search(form, occurrence.line) for form in forms)


def _is_compared_with(occurrence: Occurrence) -> bool:
    literal = rf"""["'`]{re.escape(occurrence.text.text)}[?.!]*["'`]"""
    uses = (
        rf"([=!]=|\bcase|\bwhen) ?{literal}",  # query == "late fee"
        rf"{literal} ?([=!]=|=>|(not )?in\b)",  # "late fee" in query
        rf"(^|[{{,]) ?{literal} ?:",  # {"late fee": 1}
        rf"\bin ?[(\[{{][^)\]}}]*{literal}",  # query in ("late fee", "fine")
        rf"(startswith|endswith|includes|contains|equals)\({literal}",
    )
    return any(re.search(use, occurrence.line) for use in uses)


def _is_near_answer(occurrence: Occurrence, lines: list[str]) -> bool:
    """As in an example for a prompt: `late fee -> billing`."""
    first = occurrence.line_number - 1
    nearby = " ".join(lines[first : first + _NEARBY_LINES + 1])
    rest = nearby.replace(occurrence.text.text, " ")
    words = (rf"(?<!\w){re.escape(answer)}(?!\w)" for answer in occurrence.text.answers)
    return any(re.search(word, rest) for word in words)
