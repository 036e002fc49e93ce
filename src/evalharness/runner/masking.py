"""Keeping the environment's secrets out of outcomes: GitHub masks them in a log, but not in a comment."""

import contextlib
import operator
import os
import re
from collections.abc import Collection, Iterator, Mapping, Sequence
from itertools import chain, groupby, takewhile
from pathlib import Path

from evalharness.results import Outcome
from evalharness.runner.env_files import read_values

MASK = "***"

_SHORTEST = 8  # a shorter value would turn up in ordinary text
# Reasons and diffs cut long values, so a part counts too. Any part this long holds a whole block.
_PART = 2 * _SHORTEST
_NAME = re.compile(r"(?i)(?:key|token|secret|password|passwd|credentials?)$")
_URL_PASSWORD = re.compile(r"://[^/\s:@]*:([^/\s@]+)@")
_TEMPLATES = (".example", ".sample", ".template")

# The code loads these by itself, so our own environment does not show them.
_from_env_files: set[str] = set()


def remember_secrets(env_file: Path) -> None:
    """From now on, mask this `.env` file's secrets too."""
    if env_file.is_file() and env_file.suffix not in _TEMPLATES:
        with contextlib.suppress(OSError):  # then the code cannot read it either
            _from_env_files.update(secrets_in(read_values(env_file)))


def secrets_in(env: Mapping[str, str]) -> set[str]:
    named = (value.strip() for name, value in env.items() if _NAME.search(name))
    in_urls = (password for value in env.values() for password in _URL_PASSWORD.findall(value))
    # A key file's path shares its folders with every traceback.
    return {value for value in (*named, *in_urls) if len(value) >= _SHORTEST and not os.path.isfile(value)}


def known_secrets() -> set[str]:
    return secrets_in(os.environ) | _from_env_files


def mask_outcomes(outcomes: Sequence[Outcome], secrets: Collection[str]) -> None:
    secrets = {*secrets, *_from_env_files}
    if not secrets:
        return
    places = ((outcome, key) for outcome in outcomes for key in ("reason", "detail", "output"))
    grades = ((grade, "reason") for outcome in outcomes for grade in outcome.grades or ())
    texts = [(holder, key, text) for holder, key in chain(places, grades) if (text := getattr(holder, key))]
    everything = "\n".join(text for _, _, text in texts)  # one quick look, since a leak is rare
    if leaked := [secret for secret in secrets if any(_spans(everything, secret))]:
        for holder, key, text in texts:
            setattr(holder, key, mask(text, leaked))


def mask(text: str, secrets: Collection[str]) -> str:
    hidden = {index for secret in secrets for span in _spans(text, secret) for index in span}
    if not hidden:
        return text
    runs = groupby(range(len(text)), hidden.__contains__)
    return "".join(MASK if is_hidden else "".join(text[index] for index in run) for is_hidden, run in runs)


def _spans(text: str, secret: str) -> Iterator[range]:
    """Where the text holds the secret, or a long part of it."""
    for offset in range(0, len(secret) - _SHORTEST + 1, _SHORTEST):
        at = -1
        while (at := text.find(secret[offset : offset + _SHORTEST], at + 1)) >= 0:
            before = _shared_start(text[max(0, at - offset) : at][::-1], secret[:offset][::-1])
            after = _shared_start(text[at : at + len(secret) - offset], secret[offset:])
            if before + after >= min(_PART, len(secret)):
                yield range(at - before, at + after)


def _shared_start(first: str, second: str) -> int:
    return sum(takewhile(bool, map(operator.eq, first, second)))
