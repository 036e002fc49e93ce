"""Each call's outcome, written to the cache as it arrives, so that a run can go on.

The file has a JSON object on each line, and is named for all that decides the answers.
Trouble with it never stops a run.
"""

import contextlib
import json
import os
import threading
import time
from collections import defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

from pydantic import TypeAdapter

from evalharness import __version__
from evalharness.findings import count
from evalharness.privacy.masking import environment_values, mask_all
from evalharness.privacy.readers import Reader, shown_to
from evalharness.results import Outcome, record_to_json
from evalharness.scoring.scorer import Attempt, Scorer
from evalharness.sides.ignored import is_input, list_ignored
from evalharness.sides.leftovers import tree_digest
from evalharness.sides.reads import ReadLog
from evalharness.suites.digests import digest_of
from evalharness.system.files import cache_dir
from evalharness.system.git import Repo
from evalharness.system.progress import announce

Line = dict[str, Any]

_KEPT_SECONDS = 7 * 24 * 3600
_SCRATCH = "<scratch>"  # for the folder of the checkouts, which each command makes anew
_OUTCOME = TypeAdapter(Outcome)


class JournalFile:
    """Call `open` before any `setup` runs, and `remove` once the result is out."""

    def __init__(self, *, resume: bool) -> None:
        self.has_calls = False
        self.interrupted_at = 0.0  # the last write of the run that this one resumes
        self._resume = resume
        self._path: Path | None = None
        self._descriptor: int | None = None
        self._has_stamp = False
        self._is_stopped = False
        self._lock = threading.Lock()
        self.earlier: dict[str, list[Line]] = defaultdict(list)  # by side

    def open(self, repo: Repo | None, scratch: Path, settings: object) -> None:
        """`settings` is all that decides the calls, but for the working tree."""
        if repo is None:
            self._start_afresh("git does not know all that this run reads")
            return
        self._top = repo.top
        self.scratch = str(scratch)
        key = digest_of([__version__, str(repo.top), tree_digest(repo), repr(settings)])
        with contextlib.suppress(RuntimeError):  # there is no home folder
            self._path = cache_dir("journals") / f"{key}.jsonl"
        if self._resume:
            self._read()

    def write(self, line: str) -> None:
        """From any thread. It starts with a line break, which ends a torn line."""
        if self._is_stopped or self._path is None:
            return
        with self._lock, contextlib.suppress(OSError):  # such as a full disk
            if not self._has_stamp:
                self._begin(self._path)
            if self._descriptor is not None:
                os.write(self._descriptor, f"\n{line}".encode())
                self.has_calls = True

    def stop(self) -> None:
        """At an interruption. The calls that it cuts off must not count as failed."""
        self._is_stopped = True

    def remove(self) -> None:
        with contextlib.suppress(OSError):
            if self._path and self.has_calls:
                self._path.unlink()

    def _begin(self, path: Path) -> None:
        """Only at the first answer, when each `setup` has written its files."""
        self._has_stamp = True
        path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        flags = os.O_WRONLY | os.O_CREAT | os.O_APPEND
        if not self.has_calls:
            flags |= os.O_TRUNC
        self._descriptor = os.open(path, flags, 0o600)
        # The code may read these, such as `.env` or an index.
        ignored = [e for e in list_ignored(self._top) if is_input(self._top, e)]
        stamp = {"time": time.time(), "ignored": ignored}
        os.write(self._descriptor, f"\n{json.dumps(stamp)}".encode())
        for file in path.parent.iterdir():
            if file.stat().st_mtime < time.time() - _KEPT_SECONDS:
                file.unlink()

    def _read(self) -> None:
        lines = []
        with contextlib.suppress(OSError):
            for text in self._path.read_bytes().splitlines() if self._path else ():
                with contextlib.suppress(ValueError):  # it was torn
                    lines.append(json.loads(text))
        stamp = next((line for line in reversed(lines) if "time" in line), None)
        if stamp is None:
            self._start_afresh("no interrupted run has these files and settings")
        elif edited := _first_changed(self._top, stamp["ignored"], stamp["time"]):
            self._start_afresh(f"{edited} has changed")
        else:
            for line in lines:
                self.earlier[line.get("side", "")].append(line)
            calls = {(e["side"], e["step"], e["id"]) for e in lines if "outcome" in e}
            announce(f"Going on after {count(len(calls), 'call')}.")
            self.has_calls = True
            self.interrupted_at = self._path.stat().st_mtime if self._path else 0.0

    def _start_afresh(self, why: str) -> None:
        if self._resume:
            announce(f"Starting afresh, since {why}.")


class SideJournal:
    """The lines of one suite on one side."""

    def __init__(
        self, file: JournalFile, name: str, scorer: Scorer[Any], reads: ReadLog | None
    ) -> None:
        self._file = file
        self._key = digest_of(name)
        earlier = file.earlier.pop(self._key, [])
        self._scorer = scorer
        self._environment = environment_values()
        self._reads = reads
        self._earlier = {(line["step"], line["id"]): line for line in earlier}
        self._ungraded: dict[str, Attempt] = {}  # of this batch, by id
        if reads:  # what the code opened then still counts
            opened = "".join(line.get("opened", "") for line in earlier)
            reads.extend(opened.replace(_SCRATCH, file.scratch))

    def recall(self, step: str, case_id: str) -> Attempt | None:
        line = self._earlier.pop((step, case_id), None)
        if line is None or "outcome" not in line:
            return None
        outcome = _OUTCOME.validate_python(line["outcome"])
        attempt = Attempt(outcome, milliseconds=line["ms"], is_warm_up=line["warm_up"])
        attempt.was_parallel = line["parallel"]
        if line["to_grade"] is not None:
            attempt = self._scorer.with_grading(case_id, attempt, line["to_grade"])
            self._ungraded[case_id] = attempt
        return attempt

    def record(self, step: str, case_id: str, attempt: Attempt) -> None:
        # What it lacked may be there by then, and a crash may be the interruption's.
        if attempt.outcome.status == "error" or attempt.outcome.cause == "crashed":
            return
        to_grade = self._scorer.grading_of(case_id, attempt)
        line: Line = {"side": self._key, "step": step, "id": case_id}
        if self._reads and (opened := self._reads.news()):
            line["opened"] = opened.replace(self._file.scratch, _SCRATCH)
        if to_grade is not None:
            self._ungraded[case_id] = attempt
        # With its secrets masked it would be graded otherwise, so it is asked again.
        if to_grade is None or not self._holds_secret(to_grade):
            outcome = attempt.outcome
            if self._holds_secret(outcome):
                outcome = shown_to(Reader.LOG, outcome)
            line |= {"outcome": outcome, "to_grade": to_grade}
            line |= {"ms": attempt.milliseconds, "warm_up": attempt.is_warm_up}
            line["parallel"] = attempt.was_parallel
        self._file.write(record_to_json(line, allow_nan=True).rstrip())

    def _holds_secret(self, value: object) -> bool:
        text = record_to_json(value, allow_nan=True)
        return mask_all([text], environment=self._environment)[text] != text

    def record_grades(self, step: str, outcomes: Mapping[str, Outcome]) -> None:
        """A later line for a call replaces an earlier one."""
        while self._ungraded:
            case_id, attempt = self._ungraded.popitem()
            if (outcome := outcomes[case_id]).status != "ungraded":
                graded = replace(attempt, submission=None, scorer_calls=())
                self.record(step, case_id, replace(graded, outcome=outcome))


def _first_changed(top: Path, paths: Iterable[str], since: float) -> str | None:
    """The first of these paths, or of the files in them, that is newer or gone."""
    for path in paths:
        file = top / path
        if file.is_dir() and not file.is_symlink():
            inside = (f"{path}/{name}" for name in os.listdir(file))
            inputs = (each for each in inside if is_input(top, each))
            if changed := _first_changed(top, inputs, since):
                return changed
        elif not os.path.exists(file) or file.stat().st_mtime > since:
            return path
    return None
