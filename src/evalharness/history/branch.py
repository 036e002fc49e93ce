"""Reads the history branch: this clone's own, and its copy of the remote's."""

import re
from collections.abc import Iterable
from functools import cached_property
from typing import NamedTuple

from evalharness.findings import Finding
from evalharness.history.stored import StoredRun, UnreadableRun, file_ending, parse_run
from evalharness.system.git import Repo

BRANCH = "evalharness-history"
LOCAL_REF = f"refs/heads/{BRANCH}"

# Such as `projects/api/suites/search/runs/20260102-0123456789ab-0123abcd.json`.
_RUN_PATH = re.compile(
    r"(?:projects/[\w.-]+/)?(?:suites|groups)/[\w.-]+/runs/[\w.-]+\.json", re.ASCII
)
_MAX_RUN_MIB = 16
_BATCH_BYTES = 32 * 2**20  # how much is held in memory unparsed
_MOST_WARNINGS = 5
_HINTS = {
    "history-too-new": "Upgrade evalharness.",
    "history-damaged": f"To end this warning, delete it from the branch `{BRANCH}`.",
}


class RunFile(NamedTuple):
    oid: str
    size: int


class RunsRead(NamedTuple):
    """The runs that could be read, and warnings about the files that could not."""

    runs: list[StoredRun]
    findings: list[Finding]


class Branch:
    """The branch as it was when this was made. It never asks the network."""

    def __init__(self, repo: Repo) -> None:
        self.repo = repo
        self.remote = repo.default_remote()
        self.tracking_ref = f"refs/remotes/{self.remote or 'origin'}/{BRANCH}"
        self.local, self.fetched = repo.commits(LOCAL_REF, self.tracking_ref)

    @property
    def exists(self) -> bool:
        return bool(self.local or self.fetched)

    @cached_property
    def fork(self) -> str | None:
        """The last commit that the local branch and the remote's share."""
        if not self.local or not self.fetched:
            return None
        return self.repo.merge_base(self.local, self.fetched)

    @cached_property
    def unpushed(self) -> dict[str, RunFile]:
        """The runs recorded here that the remote lacks, and has not deleted."""
        if self.local in (None, self.fork):
            return {}
        pushed = self._files_at(self.fetched) | self._files_at(self.fork)
        ours = self._files_at(self.local)
        return {path: file for path, file in ours.items() if path not in pushed}

    @cached_property
    def files(self) -> dict[str, RunFile]:
        if self.fetched in (None, self.fork):
            return self._files_at(self.local)
        return self._files_at(self.fetched) | self.unpushed

    def read(self, starts: Iterable[str] = ("",)) -> RunsRead:
        """The runs whose paths start so. A folder ends in a slash."""
        starts = tuple(starts)
        paths = [path for path in self.files if path.startswith(starts)]
        runs = []
        skipped = {}
        for batch in self._batches(paths):
            files = [self.files[path] for path in batch]
            wanted = [file.oid for file in files if file.size <= _MAX_RUN_MIB * 2**20]
            contents = self.repo.objects(wanted)
            for path, file in zip(batch, files, strict=True):
                try:
                    runs.append(_run_in(path, contents.get(file.oid)))
                except UnreadableRun as error:
                    skipped[path] = error
        return RunsRead(runs, _warnings(skipped))

    def _batches(self, paths: list[str]) -> list[list[str]]:
        batches: list[list[str]] = []
        room = 0
        for path in paths:
            if room <= 0:
                batches.append([])
                room = _BATCH_BYTES
            batches[-1].append(path)
            room -= self.files[path].size
        return batches

    def _files_at(self, commit: str | None) -> dict[str, RunFile]:
        if commit is None:
            return {}
        files = {}
        for entry in self.repo.nul_fields("ls-tree", "-r", "-l", "-z", commit):
            details, _, path = entry.partition("\t")
            _, _, oid, size = details.split()
            if size.isdigit() and _RUN_PATH.fullmatch(path):  # a submodule has no size
                files[path] = RunFile(oid, int(size))
        return files


def find_run(repo: Repo, key: str) -> StoredRun | None:
    """The run last recorded under this key. It is no evidence for a verdict."""
    branch = Branch(repo)
    paths = [path for path in branch.files if path.endswith(file_ending(key))]
    runs = [run for run in branch.read(paths).runs if run.key == key]
    return max(runs, key=lambda run: run.recorded, default=None)


def _run_in(path: str, content: bytes | None) -> StoredRun:
    if content is None:
        raise UnreadableRun("history-damaged", f"it is over {_MAX_RUN_MIB} MiB")
    run = parse_run(content)
    if not path.startswith(f"{run.folder}/runs/"):
        raise UnreadableRun("history-damaged", "it lies in another suite's folder")
    return run


def _warnings(skipped: dict[str, UnreadableRun]) -> list[Finding]:
    """A newer release writes many files, so only the first few are named."""
    findings = []
    for path, error in list(skipped.items())[:_MOST_WARNINGS]:
        message = f"skipped `{BRANCH}:{path}`: {error}"
        if len(skipped) > _MOST_WARNINGS:
            message += f" (one of {len(skipped):,} skipped files)"
        findings.append(
            Finding(error.rule, "warning", message, hint=_HINTS[error.rule])
        )
    return findings
