"""Verdicts already paid for: in memory for this command, and on disk for the next."""

import contextlib
import hashlib
import json
from collections.abc import Sequence
from dataclasses import asdict

from evalharness.files import cache_dir, write_atomically
from evalharness.scoring.judge.prompt import CriterionScore, read_marks
from evalharness.scoring.judge.request import Request, base_url


def verdict_key(request: Request, model: str, repeat: int) -> str:
    """Covers the prompt's whole text, so a release that rewords it needs no version number."""
    parts = [base_url(), model, repeat, request.system, request.message, request.schema]
    return hashlib.sha256(json.dumps(parts).encode()).hexdigest()


class Verdicts:
    """One file a verdict, so that two runs at once cannot undo each other. Trouble on disk is a miss."""

    def __init__(self) -> None:
        self._known: dict[str, list[CriterionScore]] = {}

    def get(self, key: str, criteria: Sequence[str]) -> list[CriterionScore] | None:
        if key not in self._known:
            # RuntimeError: no home folder, or an entry nested too deeply.
            with contextlib.suppress(OSError, ValueError, RuntimeError):
                entry = json.loads((cache_dir("verdicts") / f"{key}.json").read_bytes())
                self._known[key] = read_marks(entry, criteria)
        return self._known.get(key)

    def put(self, key: str, marks: list[CriterionScore]) -> None:
        self._known[key] = marks
        with contextlib.suppress(OSError, RuntimeError):
            entry = json.dumps({"scores": [asdict(mark) for mark in marks]})
            write_atomically(cache_dir("verdicts") / f"{key}.json", entry)
