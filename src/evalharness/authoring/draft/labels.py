"""Ids, tags and priorities, from the words in a target's name and path."""

import re
import unicodedata
from pathlib import PurePosixPath
from typing import NamedTuple

from evalharness.models import Priority


class Theme(NamedTuple):
    tag: str
    priority: Priority


_PUBLIC_API = Theme("public-api", "high")
# Each pattern matches a whole word, such as `refund` or `refunds`. The first wins.
_THEME_WORDS = {
    Theme("payment", "critical"): (
        r"pay(ment|out)?|billing|charge|refund|invoice|checkout|tax|price|pricing"
    ),
    Theme("security", "critical"): (
        r"auth|auth(enticat|ori[sz])\w+|login|password|permission|credential|secret"
        r"|security|token|signature|(en|de)crypt|crypto|saniti[sz]e|csrf|jwt"
    ),
    Theme("core", "critical"): r"core|engine",
    Theme("data-integrity", "high"): (
        r"validat\w+|save|store|persist|migrat\w+|(de)?seriali[sz]e|checksum"
        r"|transaction"
    ),
    Theme("formatting", "low"): r"format(ter|ting)?|fmt|pretty|render|display|print",
    Theme("logging", "low"): r"log(ger|ging)?|debug|trace",
    Theme("helper", "medium"): r"helper|util|utilit(y|ie)|misc|common",
}

_WORD = re.compile(
    r"""
    [A-Z]+(?![a-z])\d*      # URL, SHA256
    | [A-Z]?[a-z][a-z\d]*   # get, Parser, i18n
    | \d+
    """,
    re.VERBOSE,
)


def words(name: str) -> list[str]:
    """`["get", "url"]`, of `getURL` or `get_url`."""
    # Decomposed first, so that a letter with an accent loses only the accent.
    decomposed = unicodedata.normalize("NFKD", name)
    plain = decomposed.encode("ascii", "ignore").decode()
    return [word.lower() for word in _WORD.findall(plain)]


def kebab(*parts: str) -> str:
    return "-".join(words(" ".join(parts)))


def module_name(path: str) -> str:
    file = PurePosixPath(path)
    name = file.stem
    if name in ("__init__", "index"):
        name = file.parent.name
    return kebab(name) or "module"


def theme_of(name: str, path: str) -> Theme:
    """The theme of a target's name, or else that of its file's path."""
    of_name = _first_theme(name)
    of_path = _first_theme(path)
    # Checking a card number is payment logic before it is validation. Formatting a
    # receipt is not, so only a high priority gives way.
    if of_name and of_path:
        priorities = (of_name.priority, of_path.priority)
        if priorities == ("high", "critical"):
            return of_path
    return of_name or of_path or _PUBLIC_API


def _first_theme(text: str) -> Theme | None:
    text_words = words(text)
    for theme, pattern in _THEME_WORDS.items():
        if any(re.fullmatch(f"(?:{pattern})s?", word) for word in text_words):
            return theme
    return None
