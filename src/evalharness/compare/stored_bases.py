"""Earlier runs of the base, for `reuse`: from the cache, or else from history.

Anyone who can push, or run code in this job, may have written them. gate/reuse.py says
why that is safe.
"""

import contextlib
import json
from collections.abc import Mapping
from pathlib import Path

from pydantic import FiniteFloat, TypeAdapter

from evalharness.files import cache_dir, read_bytes, write_atomically
from evalharness.findings import InputError
from evalharness.gate.journal import StoredBase
from evalharness.gate.reuse import is_scored
from evalharness.git import Repo
from evalharness.history.branch import find_run
from evalharness.results import Outcome

# The scores of each case that passed, by its id. No output is kept, so no secret is.
Passes = dict[str, dict[str, FiniteFloat]]


def find_stored_base(repo: Repo, key: str) -> StoredBase | None:
    """Whatever cannot be read is a miss."""
    # RuntimeError: there is no home folder.
    with contextlib.suppress(InputError, ValueError, RuntimeError):
        content = read_bytes(_file_for(key), key)
        return StoredBase(TypeAdapter(Passes).validate_json(content), "the cache")

    with contextlib.suppress(InputError):
        run = find_run(repo, key)
        if run and _is_complete(outcomes := run.cases.outcomes()):
            return StoredBase(_passes(outcomes), "history")
    return None


def cache_base(key: str, outcomes: Mapping[str, Outcome]) -> None:
    """For a live run of the whole suite. Trouble on disk only costs the next run."""
    if _is_complete(outcomes):
        with contextlib.suppress(OSError, RuntimeError):
            write_atomically(_file_for(key), json.dumps(_passes(outcomes)))


def _is_complete(outcomes: Mapping[str, Outcome]) -> bool:
    return all(map(is_scored, outcomes.values()))


def _passes(outcomes: Mapping[str, Outcome]) -> Passes:
    return {
        case_id: outcome.scores or {}
        for case_id, outcome in outcomes.items()
        if outcome.status == "pass"
    }


def _file_for(key: str) -> Path:
    return cache_dir("runs") / f"{key}.json"
