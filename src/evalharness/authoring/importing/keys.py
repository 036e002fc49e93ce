"""What the name of a key or column means."""

import re
from collections.abc import Iterator, Mapping
from functools import lru_cache
from typing import NamedTuple

ROLES = (
    "query",
    "files",
    "secondary",
    "not",
    "grade",
    "id",
    "category",
    "priority",
    "tags",
    "notes",
    "skip",
)
LABEL_ROLES = ("files", "secondary", "not")

# Ranks: how surely a key's name says that it fills a role.
LAST_RESORT = 1
WEAK = 10  # a key for labels with this rank must also be seen to hold paths
STRONG = 20
CHOSEN = 100  # by the user, with `--map`


class Meaning(NamedTuple):
    role: str
    rank: int  # of the keys that could fill one role, the highest counts


# What a source says by its layout is put into its rows under these made-up keys.
OWN_KEY = "(key)"
GROUP = "(group)"
FILE_NAME = "(file name)"
KEY_AS_QUERY = "(first of a pair)"
VALUE_AS_LABELS = "(second of a pair)"
LAYOUT = {
    OWN_KEY: Meaning("id", LAST_RESORT + 1),
    FILE_NAME: Meaning("id", LAST_RESORT),
    GROUP: Meaning("category", LAST_RESORT),
    KEY_AS_QUERY: Meaning("query", LAST_RESORT),
    VALUE_AS_LABELS: Meaning("files", LAST_RESORT),
}

_WORD = re.compile(
    r"""
    [A-Z]{2,}s?(?![a-z])    # ID, URLs
    | [A-Z]?[a-z]+          # expected, Files
    | [A-Z]                 # Q
    """,
    re.VERBOSE,
)
_MAX_KEY_LENGTH = 200


def _in_order(words: str) -> tuple[str, ...]:
    return tuple(words.split())


def _any_of(words: str) -> frozenset[str]:
    return frozenset(words.split())


# All the words below are singular. These name a role on their own, the best first.
_ROLE_NAMES = {
    "id": _in_order("id qid uid key slug topic number no name"),
    "query": _in_order(
        "text prompt input search ask task issue statement title description topic"
    ),
    "category": _in_order("category type kind class group bucket intent suite section"),
    "notes": _in_order(
        "note rationale reasoning reason why explanation comment description"
    ),
    "grade": _in_order("grade relevance rel score rating gain judgment relevant label"),
    "priority": ("priority",),
    "tags": ("tag",),
    "match": ("match",),
}
# These add nothing to such a name: `task_id` is an `id`.
_OWNERS = _any_of(
    "query question q task case test topic instance example sample eval problem is"
)

_QUERY = _any_of("query question q")
_AROUND_QUERY = _any_of(
    "text term phrase string str search user nl natural language input test eval the"
)

_EXPECTED = _any_of(
    "expect expected gold golden relevant relevance truth groundtruth gt target "
    "positive pos primary correct must should required label judgment judgement qrel "
    "answer want oracle ideal"
)
_PLACES = _any_of(
    "file filename filepath path pattern glob suffix prefix location dir directory "
    "folder uri"
)
_DOCUMENTS = _any_of("doc docid docno document corpus source module passage reference")
_NEGATIVE = _any_of(
    "not non negative neg exclude excluded forbidden irrelevant distractor avoid wrong "
    "bad unexpected anti decoy reject never absent banned disallowed unwanted"
)
_SECONDARY = _any_of(
    "secondary acceptable accept optional also related supporting partial partially "
    "alternative alternate alt nice bonus helpful"
)
_DEFINITIONS = _any_of("symbol function method class")
_NOT_LABELS = _DEFINITIONS | _any_of(
    "keyword term concept count min max num total line text content snippet rank regex "
    "type language retrieved actual predicted returned found repo root scope filter "
    "score grade note reason"
)
_FRAGMENTS = _any_of("pattern substring contain fragment suffix prefix")
_IDS = _any_of("id docid docno")


@lru_cache(maxsize=4096)
def words(key: str) -> tuple[str, ...]:
    """`expectedTopFiles` gives expected, top, file."""
    found = _WORD.findall(key[:_MAX_KEY_LENGTH])
    return tuple(_singular(word.lower()) for word in found)


def _singular(word: str) -> str:
    if word.endswith("ies"):
        return word.removesuffix("ies") + "y"
    if word.endswith(("xes", "ches", "sses")):
        return word.removesuffix("es")
    if word.endswith(("ss", "us", "is", "pos")):
        return word
    return word.removesuffix("s")


def meanings(key: str, chosen: Mapping[str, str]) -> tuple[Meaning, ...]:
    """The roles that a key could fill. `chosen` maps lowercase keys to roles."""
    if chosen and key.lower() in chosen:
        return (Meaning(chosen[key.lower()], CHOSEN),)
    return _meanings_of_name(key)


def rank(key: str, roles: tuple[str, ...], chosen: Mapping[str, str]) -> int:
    """The key's best rank in any of the roles, or 0."""
    ranks = [each.rank for each in meanings(key, chosen) if each.role in roles]
    return max(ranks, default=0)


@lru_cache(maxsize=4096)
def _meanings_of_name(key: str) -> tuple[Meaning, ...]:
    if key in LAYOUT:
        return (LAYOUT[key],)
    found = []
    as_labels = _label_meaning(set(words(key)))
    if as_labels:
        found.append(as_labels)

    # The other roles go by the last part of a nested key.
    own_words = words(key.rpartition(".")[2])
    if _names_query(own_words):
        bonus = 1 if len(own_words) == 1 else 0  # `query` outranks `query_text`
        found.append(Meaning("query", STRONG + bonus))
    if own_words in (("correct",), ("is", "correct")):
        found.append(Meaning("grade", LAST_RESORT))
    for meaning in _one_word_meanings(own_words):
        if "." not in key:
            found.append(meaning)
        elif meaning.role == "grade" or not as_labels:  # `expected.id` is a label's
            found.append(Meaning(meaning.role, meaning.rank - 5))
    return tuple(found)


def _names_query(own_words: tuple[str, ...]) -> bool:
    """Such as `question`, `user_query` or `search_term`."""
    said = set(own_words)
    if not said <= _QUERY | _AROUND_QUERY:
        return False
    return bool(said & _QUERY) or ("search" in said and len(own_words) > 1)


def _one_word_meanings(own_words: tuple[str, ...]) -> Iterator[Meaning]:
    name = [word for word in own_words if word not in _OWNERS] or own_words
    if len(name) != 1 and name != ["relevance", "score"]:
        return
    for role, names in _ROLE_NAMES.items():
        if name[0] in names:
            preference = len(names) - names.index(name[0])
            yield Meaning(role, WEAK + preference)


def _label_meaning(said: set[str]) -> Meaning | None:
    if said & _NOT_LABELS:
        if said & _EXPECTED and said & _DEFINITIONS and not said & _NEGATIVE:
            return Meaning("files", WEAK)  # `expected_symbols` may hold `path::Symbol`
        return None
    if said & _NEGATIVE:
        return Meaning("not", STRONG)
    if "related" in said:  # related files may belong to another task
        return Meaning("secondary", STRONG - 1)
    if said & _SECONDARY:
        return Meaning("secondary", STRONG)

    bonus = _place_bonus(said)
    if not said & _EXPECTED and not bonus:
        return None
    if said <= {"answer", "label"} or said <= {"source", "reference"}:
        return Meaning("files", WEAK)  # these often hold prose
    if said & _EXPECTED:
        return Meaning("files", STRONG + bonus)
    return Meaning("files", WEAK + bonus)


def _place_bonus(said: set[str]) -> int:
    """`gold_files` outranks `gold_docs`, which outranks `gold`."""
    if said & _PLACES:
        return 2
    if said & _DOCUMENTS:
        return 1
    return 0


def names_fragments(key: str) -> bool:
    """Whether the key says that its labels are parts of paths."""
    return key == "expectedTopFiles" or not _FRAGMENTS.isdisjoint(words(key))


def names_ids(key: str) -> bool:
    return not _IDS.isdisjoint(words(key))


def says_expected(key: str) -> bool:
    return not _EXPECTED.isdisjoint(words(key))


def names_place(key: str) -> bool:
    return any(word in _PLACES or word in _DOCUMENTS for word in words(key))
