"""Ids, tags and priorities, from the words in a target's name and path."""

import re
import unicodedata
from pathlib import PurePosixPath

from evalharness.models import Priority

# The first theme found in the name wins, and then the first found in the path.
_THEMES: list[tuple[str, Priority, str]] = [
    (
        "payment",
        "critical",
        r"pay(ment|out)?|billing|charge|refund|invoice|checkout|tax|price|pricing",
    ),
    (
        "security",
        "critical",
        r"auth|auth(enticat|ori[sz])\w+|login|password|permission|credential|secret|security|token|signature"
        r"|(en|de)crypt|crypto|saniti[sz]e|csrf|jwt",
    ),
    ("core", "critical", r"core|engine"),
    (
        "data-integrity",
        "high",
        r"validat\w+|save|store|persist|migrat\w+|(de)?seriali[sz]e|checksum|transaction",
    ),
    ("formatting", "low", r"format(ter|ting)?|fmt|pretty|render|display|print"),
    ("logging", "low", r"log(ger|ging)?|debug|trace"),
    ("helper", "medium", r"helper|util|utilit(y|ie)|misc|common"),
]


def words(name: str) -> list[str]:
    plain = unicodedata.normalize("NFKD", name).encode("ascii", "ignore").decode()
    return [
        word.lower()
        for word in re.findall(r"[A-Z]+(?![a-z])\d*|[A-Z]?[a-z][a-z\d]*|\d+", plain)
    ]


def kebab(*parts: str) -> str:
    return "-".join(words(" ".join(parts)))


def module_name(path: str) -> str:
    file = PurePosixPath(path)
    return (
        kebab(file.parent.name if file.stem in ("__init__", "index") else file.stem)
        or "module"
    )


def theme(name: str, path: str) -> tuple[str, Priority]:
    """A tag and a priority. What is public and fits no theme is public API."""
    of_name, of_path = (
        [
            (tag, priority)
            for tag, priority, pattern in _THEMES
            if _mentions(text, pattern)
        ]
        for text in (name, path)
    )
    # Checking a card number is payment logic before it is validation; formatting a receipt is not.
    if of_name and of_name[0][1] == "high" and of_path and of_path[0][1] == "critical":
        return of_path[0]
    return next(iter(of_name + of_path), ("public-api", "high"))


def _mentions(text: str, pattern: str) -> bool:
    return any(re.fullmatch(f"(?:{pattern})s?", word) for word in words(text))


class Ids:
    """Hands out each id once."""

    def __init__(self) -> None:
        self._taken: set[str] = set()

    def take(self, *parts: str) -> str:
        found = wanted = kebab(*parts)
        number = 1
        while found in self._taken:
            number += 1
            found = f"{wanted}-{number}"
        self._taken.add(found)
        return found
