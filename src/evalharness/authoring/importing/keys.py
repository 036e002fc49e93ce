"""What the name of a key or column means."""

import re
from collections.abc import Mapping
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

# What a source says by its layout. Each stands in for a key of last resort.
OWN_KEY, GROUP, FILE_NAME = "(key)", "(group)", "(file name)"
KEY_AS_QUERY, VALUE_AS_LABELS = "(first of a pair)", "(second of a pair)"

WEAK, STRONG, CHOSEN = (
    10,
    20,
    100,
)  # a label key that is no more than WEAK must be seen to hold paths
VERDICT = 1  # `correct` grades a `file`, but beside an `expected_file` it grades some searcher


class Meaning(NamedTuple):
    role: str
    rank: int  # of the keys that could fill one role, the highest counts


def _any_of(words: str) -> frozenset[str]:
    return frozenset(words.split())


# In the order of preference. All words here are singular.
_NAMES = {
    "id": ("id", "qid", "uid", "key", "slug", "topic", "number", "no", "name"),
    "query": (
        "text",
        "prompt",
        "input",
        "search",
        "ask",
        "task",
        "issue",
        "statement",
        "title",
        "description",
        "topic",
    ),
    "category": (
        "category",
        "type",
        "kind",
        "class",
        "group",
        "bucket",
        "intent",
        "suite",
        "section",
    ),
    "notes": (
        "note",
        "rationale",
        "reasoning",
        "reason",
        "why",
        "explanation",
        "comment",
        "description",
    ),
    "grade": (
        "grade",
        "relevance",
        "rel",
        "score",
        "rating",
        "gain",
        "judgment",
        "relevant",
        "label",
    ),
    "priority": ("priority",),
    "tags": ("tag",),
    "match": ("match",),
}
_QUERY = _any_of("query question q")
_QUERY_EXTRAS = _any_of(
    "text term phrase string str search user nl natural language input test eval the"
)
_OWNERS = _any_of(
    "query question q task case test topic instance example sample eval problem is"
)
_EXPECTED = _any_of(
    "expect expected gold golden relevant relevance truth groundtruth gt target positive pos primary "
    "correct must should required label judgment judgement qrel answer want oracle ideal"
)
_PLACES = _any_of(
    "file filename filepath path pattern glob suffix prefix location dir directory folder uri"
)
_DOCUMENTS = _any_of("doc docid docno document corpus source module passage reference")
_NEGATIVE = _any_of(
    "not non negative neg exclude excluded forbidden irrelevant distractor avoid wrong bad unexpected anti "
    "decoy reject never absent banned disallowed unwanted"
)
_SECONDARY = _any_of(
    "secondary acceptable accept optional also related supporting partial partially alternative alternate "
    "alt nice bonus helpful"
)
_DEFINITIONS = _any_of("symbol function method class")
_NOT_LABELS = _DEFINITIONS | _any_of(
    "keyword term concept count min max num total line text content snippet "
    "rank regex type language retrieved actual predicted returned found repo root scope filter score grade "
    "note reason"
)
_FRAGMENTS = _any_of("pattern substring contain fragment suffix prefix")
LAYOUT = {
    OWN_KEY: Meaning("id", 2),
    FILE_NAME: Meaning("id", 1),
    GROUP: Meaning("category", 1),
    KEY_AS_QUERY: Meaning("query", 1),
    VALUE_AS_LABELS: Meaning("files", 1),
}


@lru_cache(maxsize=4096)
def words(key: str) -> tuple[str, ...]:
    """`expectedTopFiles` gives expected, top, file."""
    found = re.findall(r"[A-Z]{2,}s?(?![a-z])|[A-Z]?[a-z]+|[A-Z]", key[:200])
    return tuple(_singular(word.lower()) for word in found)


def _singular(word: str) -> str:
    if word.endswith("ies"):
        return f"{word[:-3]}y"
    if word.endswith(("xes", "ches", "sses")):
        return word[:-2]
    return word if word.endswith(("ss", "us", "is", "pos")) else word.removesuffix("s")


def meanings(key: str, chosen: Mapping[str, str]) -> tuple[Meaning, ...]:
    """The roles that a key could fill. `chosen` is the user's word: lowercase key -> role."""
    role = chosen.get(key.lower()) if chosen else None
    return (Meaning(role, CHOSEN),) if role else _meanings(key)


def rank(key: str, roles: tuple[str, ...], chosen: Mapping[str, str]) -> int:
    return max(
        (meaning.rank for meaning in meanings(key, chosen) if meaning.role in roles),
        default=0,
    )


@lru_cache(maxsize=4096)
def _meanings(key: str) -> tuple[Meaning, ...]:
    if key in LAYOUT:
        return (LAYOUT[key],)
    last = words(key.rpartition(".")[2])
    found = [label] if (label := _label_meaning(set(words(key)))) else []
    searched = "search" in last and len(last) > 1
    if (searched or _QUERY & set(last)) and set(last) <= _QUERY | _QUERY_EXTRAS:
        found.append(Meaning("query", STRONG + (len(last) == 1)))
    if last in (("correct",), ("is", "correct")):
        found.append(Meaning("grade", VERDICT))
    name = [word for word in last if word not in _OWNERS] or last
    if len(name) == 1 or name == ["relevance", "score"]:
        nested = "." in key
        found += [
            Meaning(role, WEAK + len(names) - names.index(name[0]) - 5 * nested)
            for role, names in _NAMES.items()
            if name[0] in names and (role == "grade" or not (nested and label))
        ]
    return tuple(found)


def _label_meaning(said: set[str]) -> Meaning | None:
    if said & _NOT_LABELS:  # though `expected_symbols` may hold `path::Symbol`
        hopeful = said & _EXPECTED and said & _DEFINITIONS and not said & _NEGATIVE
        return Meaning("files", WEAK) if hopeful else None
    if said & _NEGATIVE:
        return Meaning("not", STRONG)
    if said & _SECONDARY:
        return Meaning(
            "secondary", STRONG - ("related" in said)
        )  # which may belong to another task
    kind = 2 if said & _PLACES else 1 if said & _DOCUMENTS else 0
    if said & _EXPECTED:
        return Meaning("files", WEAK if said <= {"answer", "label"} else STRONG + kind)
    return (
        Meaning("files", WEAK + kind * (not said <= {"source", "reference"}))
        if kind
        else None
    )


def names_fragments(key: str) -> bool:
    """Whether the key says that its labels are parts of paths."""
    return bool(_FRAGMENTS.intersection(words(key))) or key == "expectedTopFiles"


def names_ids(key: str) -> bool:
    return bool({"id", "docid", "docno"}.intersection(words(key)))


def says_expected(key: str) -> bool:
    return bool(_EXPECTED.intersection(words(key)))


def names_place(key: str) -> bool:
    return bool((_PLACES | _DOCUMENTS).intersection(words(key)))
