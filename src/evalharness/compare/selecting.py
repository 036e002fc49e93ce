"""The suites and cases that a partial comparison is asked for."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from evalharness.compare.pairing import PairedSuite
from evalharness.files import real_path
from evalharness.findings import InputError, did_you_mean, input_error
from evalharness.git import Repo
from evalharness.plan.plans import Filters, apply_filters


def select_pairs(
    pairs: list[PairedSuite], words: Sequence[str], filters: Filters, repo: Repo
) -> list[PairedSuite]:
    """Each word is a suite's name or its file. Raises InputError."""
    if words:
        named = {pair for word in words for pair in _named(word, pairs, repo)}
        pairs = [pair for pair in pairs if pair in named]
    filtered = apply_filters([pair.plan for pair in pairs], filters)
    plans = {plan.name: plan for plan in filtered}
    kept = [pair for pair in pairs if pair.plan.name in plans]
    return [replace(pair, plan=plans[pair.plan.name]) for pair in kept]


def _named(word: str, pairs: list[PairedSuite], repo: Repo) -> list[PairedSuite]:
    if by_name := [pair for pair in pairs if pair.plan.name == word]:
        return by_name
    file = real_path(Path(word))
    if by_file := [p for p in pairs if real_path(repo.top / p.plan.file) == file]:
        return by_file
    raise _unknown(word, [pair.plan.name for pair in pairs], repo)


def _unknown(word: str, names: list[str], repo: Repo) -> InputError:
    listing = f"The suites here are: {', '.join(names)}." if names else None
    hint = did_you_mean(word, names) or listing
    if repo.commit(word):
        hint = f"To compare with that commit, write `--base {word}`."
    message = f"`{word}` is neither the name nor the file of a suite that is compared"
    return input_error("unknown-suite", message, hint=hint)
