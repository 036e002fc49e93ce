"""Grades already paid for: in memory for this command, and on disk for the next."""

import contextlib
import hashlib
import json
from collections.abc import Sequence
from dataclasses import asdict
from pathlib import Path

from evalharness.files import cache_dir, write_atomically
from evalharness.scoring.judge.prompt import CriterionScore, read_scores
from evalharness.scoring.judge.request import ClaudeRequest, base_url

_FOLDER = "verdicts"  # users' caches have this name


def grade_key(request: ClaudeRequest, model: str, repeat: int) -> str:
    """Covers the whole prompt, so that rewording it needs no version number."""
    parts = [base_url(), model, repeat, request.system, request.message, request.schema]
    return hashlib.sha256(json.dumps(parts).encode()).hexdigest()


class GradeCache:
    """One file a grade, so that two runs at once cannot undo each other.

    Trouble on disk is a miss.
    """

    def __init__(self) -> None:
        self._known: dict[str, list[CriterionScore]] = {}

    def get(self, key: str, criteria: Sequence[str]) -> list[CriterionScore] | None:
        if key not in self._known:
            # RuntimeError: no home folder, or an entry nested too deeply.
            with contextlib.suppress(OSError, ValueError, RuntimeError):
                entry = json.loads(_file_for(key).read_bytes())
                self._known[key] = read_scores(entry, criteria)
        return self._known.get(key)

    def put(self, key: str, scores: list[CriterionScore]) -> None:
        self._known[key] = scores
        entry = {"scores": [asdict(score) for score in scores]}
        with contextlib.suppress(OSError, RuntimeError):
            write_atomically(_file_for(key), json.dumps(entry))


def _file_for(key: str) -> Path:
    return cache_dir(_FOLDER) / f"{key}.json"
