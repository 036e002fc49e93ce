"""Each call's outcome, written to the cache as it arrives, so that a run can go on.

The file has a JSON object on each line, and is named for all that decides the answers.
Trouble with it never stops a run.
"""

import contextlib
import functools
import json
import os
import threading
import time
from collections import defaultdict, deque
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

from pydantic import TypeAdapter

from evalharness import __version__
from evalharness.findings import InputError, count
from evalharness.privacy.masking import mask, mask_all
from evalharness.privacy.readers import Reader, shown_to
from evalharness.results import Outcome, record_to_json
from evalharness.scoring.scorer import Attempt, Scorer
from evalharness.sides.ignored import is_input, list_ignored
from evalharness.sides.leftovers import TreeState
from evalharness.sides.reads import ReadLog
from evalharness.suites.digests import digest_of
from evalharness.system.files import cache_dir, remove_old_files
from evalharness.system.progress import announce

Line = dict[str, Any]

_SCRATCH = "<scratch>"  # for the folder of the checkouts, which each command makes anew
_QUICK_CALL = 1.0  # milliseconds. To mask its line alone would take about as long


class JournalFile:
    """Enter `opened` before any `setup` runs, and `remove` once the result is out."""

    def __init__(self, *, resume: bool) -> None:
        self.has_calls = False
        self.is_open = False
        self.interrupted_at = 0.0  # the last write of the run that this one resumes
        self.earlier: dict[str, list[Line]] = defaultdict(list)  # by side
        self._resume = resume
        self._has_begun = False
        self._waiting: deque[str] = deque()
        self._has_news = threading.Event()
        self._writing = threading.Lock()

    @contextlib.contextmanager
    def opened(
        self, tree: TreeState | None, scratch: Path, settings: object
    ) -> Iterator[None]:
        """`settings` is all that decides the calls, but for the working tree."""
        why_afresh: str | None = "git does not know all that this run reads"
        with contextlib.suppress(RuntimeError):  # there is no home folder
            if tree:
                key = [__version__, str(tree.top), tree.digest, repr(settings)]
                self._path = cache_dir("journals") / f"{digest_of(key)}.jsonl"
                self._top = tree.top
                self.scratch = str(scratch)
                why_afresh = self._read() if self._resume else None
                self.is_open = True
        if self._resume and why_afresh:
            announce(f"Starting afresh, since {why_afresh}.")
        writer = threading.Thread(target=self._keep_writing, daemon=True)
        writer.start()
        try:
            yield
        finally:
            self.stop()
            self._has_news.set()
            writer.join()
            self._flush()

    def write(self, line: Line, *, may_wait: bool) -> None:
        """From any thread. Unless it `may_wait`, it is on disk when this returns."""
        if not self.is_open:
            return
        self._waiting.append(record_to_json(line, allow_nan=True))
        if may_wait:
            self._has_news.set()
        else:
            self._flush()

    def stop(self) -> None:
        """At an interruption. The calls that it cuts off must not count as failed."""
        self.is_open = False

    def remove(self) -> None:
        if self.has_calls:
            with contextlib.suppress(OSError):
                self._path.unlink()

    def _keep_writing(self) -> None:
        while self.is_open:
            self._has_news.wait()
            self._has_news.clear()
            self._flush()

    def _flush(self) -> None:
        """Masks what waits in one go, which is far quicker than a line at a time."""
        with self._writing, contextlib.suppress(OSError, InputError):  # a full disk
            lines = []
            while self._waiting:
                lines.append(self._waiting.popleft())
            if not lines:
                return
            if not self._has_begun:
                self._begin()
                self._has_begun = True
            self._append("".join(_without_secrets(lines)))
            self.has_calls = True

    def _begin(self) -> None:
        """Only at the first answer, when each `setup` has written its files."""
        folder = self._path.parent
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        flags = os.O_APPEND if self.has_calls else os.O_TRUNC
        os.close(os.open(self._path, os.O_WRONLY | os.O_CREAT | flags, 0o600))
        # The code may read these, such as `.env` or an index.
        ignored = [e for e in list_ignored(self._top) if is_input(self._top, e)]
        self._append(json.dumps({"time": time.time(), "ignored": ignored}))
        remove_old_files(folder)

    def _append(self, text: str) -> None:
        """After a line break, which ends a torn line."""
        with self._path.open("a", encoding="utf-8") as file:
            file.write(f"\n{text.rstrip()}")

    def _read(self) -> str | None:
        """Takes the interrupted run's lines, or returns why it cannot."""
        lines = []
        with contextlib.suppress(OSError):
            for text in self._path.read_bytes().splitlines():
                with contextlib.suppress(ValueError):  # it was torn
                    lines.append(json.loads(text))
        stamps = [line for line in lines if "time" in line]
        if not stamps:
            return "no interrupted run has these files and settings"
        stamp = stamps[-1]
        if edited := _first_changed(self._top, stamp["ignored"], stamp["time"]):
            return f"{edited} has changed"
        for line in lines:
            self.earlier[line.get("side", "")].append(line)
        calls = {(line["side"], line["call"]) for line in lines if "outcome" in line}
        announce(f"Going on after {count(calls, 'call')}.")
        self.has_calls = True
        self.interrupted_at = self._path.stat().st_mtime
        return None


class SideJournal:
    """The lines of one suite on one side. A later one for a call replaces the last."""

    def __init__(
        self, file: JournalFile, name: str, scorer: Scorer[Any], reads: ReadLog | None
    ) -> None:
        self._file = file
        self._side = digest_of(name)
        self._scorer = scorer
        self._reads = reads
        earlier = file.earlier.pop(self._side, [])
        self._earlier = {line["call"]: line for line in earlier}
        self._ungraded: dict[str, Attempt] = {}  # of this batch, by id
        if reads:  # what the code opened then still counts
            opened = "".join(line.get("opened", "") for line in earlier)
            reads.extend(opened.replace(_SCRATCH, file.scratch))

    def recall(self, step: str, case_id: str) -> Attempt | None:
        line = self._earlier.pop(f"{step}: {case_id}", {})
        if "outcome" not in line:
            return None
        attempt = Attempt(
            _outcome_in(line),
            milliseconds=line["ms"],
            is_warm_up=line["warm_up"],
            was_parallel=line["parallel"],
        )
        if line["to_grade"] is not None:
            attempt = self._scorer.with_grading(case_id, attempt, line["to_grade"])
            self._ungraded[case_id] = attempt
        return attempt

    def record(self, step: str, case_id: str, attempt: Attempt) -> None:
        outcome = attempt.outcome
        # What it lacked may be there by then, and a crash may be the interruption's.
        if outcome.status == "error" or outcome.cause == "crashed":
            return
        to_grade = self._scorer.grading_of(case_id, attempt)
        if to_grade is not None:
            self._ungraded[case_id] = attempt
        line = {
            "side": self._side,
            "call": f"{step}: {case_id}",
            "outcome": outcome,
            "to_grade": to_grade,
            "ms": attempt.milliseconds,
            "warm_up": attempt.is_warm_up,
            "parallel": attempt.was_parallel,
        }
        if self._reads:
            line["opened"] = self._reads.news().replace(self._file.scratch, _SCRATCH)
        is_quick = (attempt.milliseconds or _QUICK_CALL) < _QUICK_CALL
        self._file.write(line, may_wait=is_quick and not outcome.grades)

    def record_grades(self, step: str, outcomes: Mapping[str, Outcome]) -> None:
        while self._ungraded:
            case_id, attempt = self._ungraded.popitem()
            outcome = outcomes[case_id]
            if outcome.status != "ungraded":
                graded = replace(attempt, submission=None, scorer_calls=())
                self.record(step, case_id, replace(graded, outcome=outcome))


@functools.cache
def _outcome_reader() -> TypeAdapter[Outcome]:
    return TypeAdapter(Outcome)


def _outcome_in(line: Line) -> Outcome:
    return _outcome_reader().validate_python(line["outcome"])


def _without_secrets(texts: list[str]) -> Iterator[str]:
    masked = mask_all(texts)
    for text in texts:
        if masked[text] == text:
            yield text
            continue
        line = json.loads(text)
        line["outcome"] = shown_to(Reader.LOG, _outcome_in(line))
        # With its secrets masked it would be graded otherwise, so it is asked again.
        to_grade = record_to_json(line["to_grade"], allow_nan=True)
        if mask(to_grade) != to_grade:
            del line["outcome"], line["to_grade"]
        yield record_to_json(line, allow_nan=True)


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
