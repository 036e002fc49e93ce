"""Splitting code and queries into the terms that the built-in searcher matches."""

import functools
import re
from collections.abc import Iterable
from itertools import chain, pairwise

import Stemmer

_WORD = re.compile(r"\w+")
_PART = re.compile(
    r"[A-Z]{2,}s(?![a-z])"  # IDs
    r"|[A-Z]+(?![a-z])"  # HTTP
    r"|[A-Z]?[^\W\dA-Z_]+"  # Reply, parse, größe
    r"|\d+"
)
_ASCII_SEPARATORS = {code: " " for code in range(128) if not _WORD.match(chr(code))}
_LONGEST_WORD = 80  # anything longer is data, such as base64
_STOP_WORD_LIST = """
    a about across after an and are as at be been before between by can could did do
    does during for from gets has have how i if in into is it its like of on onto or our
    should so such that the their them then there these they this those through to up
    used uses using via was we were what when where which while who why will with within
    work works would you
"""
_STOP_WORDS = frozenset(_STOP_WORD_LIST.split())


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
    """Each word's terms as numbers: the stems of its parts, then that of the whole.

    It is a dict, so that a word which was seen before costs no call in Python.
    """

    def __init__(self) -> None:
        super().__init__()
        self.ids: dict[str, int] = {}  # by stem
        cache_size = 0  # the stemmer's own cache is slower than none
        self.stem = Stemmer.Stemmer("english", cache_size).stemWord
        self._cached_term = functools.cache(self._term)

    def __missing__(self, word: str) -> tuple[int, ...]:
        pieces = parts(word) if len(word) <= _LONGEST_WORD else []
        if len(pieces) > 1:
            pieces.append("".join(pieces))
        terms = tuple(map(self._cached_term, pieces))
        self[word] = terms
        return terms

    def _term(self, piece: str) -> int:
        return self.ids.setdefault(self.stem(piece), len(self.ids))

    @property
    def size(self) -> int:
        return len(self.ids)

    def terms(self, found: Iterable[str]) -> list[int]:
        """The terms of all these words. New ones are added."""
        return list(chain.from_iterable(map(self.__getitem__, found)))

    def known_term(self, piece: str) -> int | None:
        return self.ids.get(self.stem(piece))


def query_words(query: str) -> list[str]:
    """What to look for, in lower case: each word in parts and whole."""
    found = words(query)
    meaningful = [word for word in found if word.lower() not in _STOP_WORDS]
    pieces = []
    for word in meaningful or found:
        pieces += [*parts(word), joined(word)]
    return [piece for piece in dict.fromkeys(pieces) if piece]


def joined_neighbours(query: str) -> list[str]:
    """Code may spell `keep alive` as `keepAlive`, `keep_alive` or `keepalive`."""
    return [joined(first) + joined(second) for first, second in pairwise(words(query))]
