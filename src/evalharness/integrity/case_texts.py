"""Finds the texts of cases in a file, however they are quoted or wrapped.

Only a text that would be no coincidence in the source is looked for.
"""

import bisect
import itertools
import re
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator
from typing import Any, Literal, NamedTuple

from evalharness.assertions.types.contains import Contains
from evalharness.assertions.types.equals import Equals
from evalharness.suites.scenarios import Scenario
from evalharness.suites.suite import RetrievalSuite, ScenarioSuite, Suite
from evalharness.system.files import decode_lossy

_MIN_LENGTH = 12
_MIN_ANSWER_LENGTH = 3
_MIN_WORDS = 3
_MIN_DIGITS = 6
# A phrase needs one more word or this length, since `reset my password` is anyone's.
_LONG_PHRASE = 20
_SENTENCE_WORDS = 5
# A value that more cases share is the code's vocabulary, and not one case's own.
_MAX_CASES_SHARING = 3

_ESCAPES = re.compile(r"(\\[fnrt]|\\[xuU][0-9a-fA-F]{2,8})+")  # `\n` or `\u00e9`
_REPEATED_QUOTE = re.compile(r"""(["'])\1+""")  # as CSV and YAML escape one
# YAML may wrap a line after an escape, even within a word.
_WRAPPED = re.compile(r'\\("|[xuU][0-9A-F]+)\\\r?\n(.*\\\r?\n)*.*')
_EXACT_NAME_CATEGORY = re.compile("exact.?name")  # `exact-name` or `exact_name`
_LETTERS_OR_DIGITS = re.compile(r"[^\W_]+")  # `a` and `b2` in `a_b2`
_TWO_DIGITS = re.compile(r"\d.*\d")  # as in an id such as `ord-7f3a`
_QUOTE_MARKS = re.compile(r"^[ \t]*>+", re.MULTILINE)  # of a Markdown block quote
# Japanese, Chinese and Thai, which put no space between words. It is slow to compile.
_UNSPACED_LETTER = "[\u0e00-\u0e7f\u3040-\u30ff\u4e00-\u9fff]"
_LETTERS_A_WORD = 3  # in those scripts, roughly

# So many cases in one file are no coincidence, however short their texts are.
MANY_CASES = 3
_NEARBY_LINES = 2

_WORD = re.compile(r"\w+")
_ENDS_A_WORD = re.compile(r"(\w|\d\.)$")
_GOES_ON = re.compile(r"\w|\.\d")
_LINE_END = re.compile(r"\r\n|[\r\n]|\0+")  # a NUL parts the texts of a binary file

Role = Literal["the query", "the input", "an expected value"]
# The shorter a text, the more it takes to tell a paste from a coincidence.
Size = Literal["word", "short", "phrase", "sentence"]


class CaseText(NamedTuple):
    """Text of a case that the code should not know."""

    text: str  # normalized
    suite: str
    case: str
    role: Role
    size: Size = "sentence"  # as an expected value always counts
    answers: tuple[str, ...] = ()  # what the case of a query or an input expects


def normalize(text: str) -> str:
    """Without the case, spacing and escapes that quoting it may change."""
    text = _ESCAPES.sub(_unescaped, text).replace("\\", "")
    text = _REPEATED_QUOTE.sub(r"\1", _QUOTE_MARKS.sub("", text))
    return " ".join(text.lower().split())


def _unescaped(escapes: re.Match[str]) -> str:
    text = escapes[0].encode().decode("unicode_escape", "ignore")
    # JSON writes an emoji as two halves.
    return text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")


def _unwrapped(lines: re.Match[str]) -> str:
    """With as many lines as before."""
    return re.sub(r"\\\r?\n *", "", lines[0]) + "\n" * lines[0].count("\n")


def case_texts(suite: Suite) -> list[CaseText]:
    if isinstance(suite, RetrievalSuite):
        return _query_texts(suite)
    inputs = _own_texts(suite, "the input", _input_texts)
    return inputs + _own_texts(suite, "an expected value", _expected_texts)


def _query_texts(suite: RetrievalSuite) -> list[CaseText]:
    texts = []
    for case in suite.cases:
        text = _as_phrase(case.query)
        # Such a query is a name from the code, so the code holds it.
        is_name = _EXACT_NAME_CATEGORY.fullmatch(case.category.lower()) is not None
        size: Size = "word" if is_name else _size_of(text)
        path, answers = suite.document.path, _as_answers(case.expected)
        texts.append(CaseText(text, path, case.id, "the query", size, answers))
    return texts


def _own_texts(
    suite: ScenarioSuite, role: Role, texts_of: Callable[[Scenario], Iterator[str]]
) -> list[CaseText]:
    """Those that few cases share."""
    cases_by_text: dict[str, list[Scenario]] = defaultdict(list)
    for case in suite.cases:
        for text in dict.fromkeys(texts_of(case)):
            cases_by_text[text].append(case)

    texts = []
    for text, cases in cases_by_text.items():
        if len(cases) > _MAX_CASES_SHARING:
            continue
        own = CaseText(text, suite.document.path, cases[0].id, role)
        if role == "the input":
            answers = _as_answers(_expected_values(cases[0]))
            own = own._replace(size=_size_of(text), answers=answers)
        texts.append(own)
    return texts


def _input_texts(case: Scenario) -> Iterator[str]:
    """Phrases only. A path, a date or a number may well be a default in the code."""
    values = _leaves([case.input.args, case.input.kwargs])
    texts = [_as_phrase(value) for value in values if isinstance(value, str)]
    for text in texts:
        # Beside a longer text, a short one is a setting, such as `New York`.
        is_main = text == max(texts, key=len)
        size = _size_of(text)
        if size in ("phrase", "sentence") or (size == "short" and is_main):
            yield text


def _as_phrase(text: str) -> str:
    return normalize(text).rstrip("?.! ")


def _size_of(text: str) -> Size:
    words = len(text.split())
    if not text.isascii():
        words += len(re.findall(_UNSPACED_LETTER, text)) // _LETTERS_A_WORD
    if words <= 1:
        return "word"
    shortest = _LONG_PHRASE if words == _MIN_WORDS else _MIN_LENGTH
    if words < _MIN_WORDS or len(text) < shortest:
        return "short"
    return "phrase" if words < _SENTENCE_WORDS else "sentence"


def _as_answers(expected: Iterable[Any]) -> tuple[str, ...]:
    values = _leaves(list(expected))
    texts = (normalize(value) for value in values if isinstance(value, str))
    return tuple(text for text in texts if len(text) >= _MIN_ANSWER_LENGTH)


def _expected_texts(case: Scenario) -> Iterator[str]:
    for value in _leaves(_expected_values(case)):
        if isinstance(value, str):
            text = normalize(value)
            if _is_distinctive_text(text):
                yield text
        elif type(value) in (int, float) and _is_distinctive_number(abs(value)):
            yield str(abs(value))


def _expected_values(case: Scenario) -> list[Any]:
    """Other types of assertion state no answer that the code could return as it is."""
    values = []
    for assertion in case.assertions:
        if assertion.negated:
            continue
        if isinstance(assertion, Equals):
            values += [assertion.expected, assertion.any_of]
        elif isinstance(assertion, Contains):
            values += [assertion.value, assertion.any_of]
    return values


def _leaves(value: Any) -> Iterator[Any]:
    if isinstance(value, dict):
        value = list(value.values())
    if isinstance(value, list):
        for part in value:
            yield from _leaves(part)
    else:
        yield value


def _is_distinctive_text(text: str) -> bool:
    if len(text) < _MIN_LENGTH:
        return False
    words = _LETTERS_OR_DIGITS.findall(text)
    is_phrase = len(words) >= _MIN_WORDS and not text.isidentifier()
    return is_phrase or _TWO_DIGITS.search(text) is not None


def _is_distinctive_number(number: int | float) -> bool:
    """Long, and neither round nor a limit such as 2**31 - 1."""
    if _is_power_of_two(number) or _is_power_of_two(number + 1):
        return False
    digits = str(number).replace(".", "").strip("0")
    return digits.isdigit() and len(digits) >= _MIN_DIGITS and len(set(digits)) > 2


def _is_power_of_two(number: int | float) -> bool:
    return isinstance(number, int) and number.bit_count() == 1


class Occurrence(NamedTuple):
    line_number: int
    text: CaseText
    line: str  # normalized, with any others that the text runs over


class TextSearch:
    def __init__(self, suites: Iterable[Suite]) -> None:
        texts = [text for suite in suites for text in case_texts(suite)]
        self._index = _index_by_rarest_word(texts)

    def find(self, content: bytes) -> list[Occurrence]:
        """In the order of their lines. A wrapped text is found at its first line."""
        source = _WRAPPED.sub(_unwrapped, decode_lossy(content))
        lines = [normalize(line) for line in _LINE_END.split(source)]
        found = sorted(set(self._occurrences(lines)))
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
                        first = bisect.bisect(starts, at) - 1
                        end = starts[bisect.bisect(starts, at + reach)] - 1
                        lines = joined[starts[first] : end]
                        yield Occurrence(numbered[first][0], text, lines)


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


def _pattern_of(occurrence: Occurrence) -> str:
    """A quote at either end of its text may have merged with a string's own."""
    text = re.escape(occurrence.text.text.strip("\"'"))
    return rf"""["']?{text}[?.!"']*"""


def _stands_alone(occurrence: Occurrence) -> bool:
    """As a whole string, cell, comment or item of a list, and not within a sentence."""
    text = f" ?{_pattern_of(occurrence)} ?"
    forms = (
        rf"""(["'`]){text}\1""",  # "late fee"
        rf"(^[-*]?|#|//|[,|:]){text}($|[,|:=])",  # 7,late fee,billing
        rf"""(^[-*]?|["'`:]){text}(->|=>|→)""",  # late fee -> billing
    )
    return any(re.search(form, occurrence.line) for form in forms)


def _is_compared_with(occurrence: Occurrence) -> bool:
    literal = rf"""["'`]{_pattern_of(occurrence)}["'`]"""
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
