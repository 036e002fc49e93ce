"""Splitting code and queries into the terms that the built-in searcher matches."""

import functools
import re
from collections.abc import Iterable
from itertools import chain, pairwise

import Stemmer

_WORD = re.compile(r"\w+")
_PART = re.compile(r"[A-Z]{2,}s(?![a-z])|[A-Z]+(?![a-z])|[A-Z]?[^\W\dA-Z_]+|\d+")
_ASCII_SEPARATORS = {code: " " for code in range(128) if not _WORD.match(chr(code))}
_LONGEST_WORD = 80  # anything longer is data, such as base64
_FILLER = (
    "a about across after an and are as at be been before between by can could did do does during for from "
    "gets has have how i if in into is it its like of on onto or our should so such that the their them "
    "then there these they this those through to up used uses using via was we were what when where which "
    "while who why will with within work works would you"
)
_STOP_WORDS = frozenset(_FILLER.split())


def words(text: str) -> list[str]:
    if text.isascii():  # the usual case, and several times faster
        return text.translate(_ASCII_SEPARATORS).split()
    return _WORD.findall(text)


def parts(word: str) -> list[str]:
    """`parseHTTPReply_v2` -> parse, http, reply, v, 2."""
    return list(map(str.lower, _PART.findall(word)))


def joined(word: str) -> str:
    """One spelling for `keepAlive` and `KEEP_ALIVE`."""
    return "".join(parts(word))


class Vocabulary(dict[str, tuple[int, ...]]):
    """Each word's terms as numbers: the stems of its parts, then of the whole. A word is split only once."""

    def __init__(self) -> None:
        super().__init__()
        self.ids: dict[str, int] = {}
        self.stem = Stemmer.Stemmer(
            "english", 0
        ).stemWord  # its own cache is slower than none
        self._term = functools.cache(
            lambda piece: self.ids.setdefault(self.stem(piece), len(self.ids))
        )

    def __missing__(self, word: str) -> tuple[int, ...]:
        pieces = parts(word) if len(word) <= _LONGEST_WORD else []
        if len(pieces) > 1:
            pieces.append("".join(pieces))
        terms = self[word] = tuple(map(self._term, pieces))
        return terms

    @property
    def size(self) -> int:
        return len(self.ids)

    def terms(self, found: Iterable[str]) -> list[int]:
        return list(chain.from_iterable(map(self.__getitem__, found)))


def query_words(query: str) -> list[str]:
    """The words to look for, in lower case: identifiers whole and in parts, with no filler."""
    found = words(query)
    found = [word for word in found if word.lower() not in _STOP_WORDS] or found
    pieces = (piece for word in found for piece in (*parts(word), joined(word)))
    return [piece for piece in dict.fromkeys(pieces) if piece]


def joined_neighbours(query: str) -> list[str]:
    """`keep alive` may be spelt `keepAlive`, `keep_alive` or `keepalive` in the code."""
    return [joined(first) + joined(second) for first, second in pairwise(words(query))]
