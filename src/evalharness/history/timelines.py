"""Puts stored runs in the order of their commits, one timeline for each suite."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from functools import cached_property
from typing import NamedTuple

from evalharness.findings import Finding, distinct, shorten
from evalharness.history.branch import Branch
from evalharness.history.stored import (
    UNMEASURED,
    Ending,
    StoredRun,
    folder_of,
    outcome_of,
)
from evalharness.metrics import METRICS
from evalharness.privacy.masking import mask
from evalharness.results import Outcome
from evalharness.system.files import decode_lossy
from evalharness.system.git import Repo


@dataclass(frozen=True)
class Point:
    """A run, and what changed since the one before it."""

    run: StoredRun
    previous: StoredRun | None

    @property
    def is_revision(self) -> bool:
        """Whether the suite changed, so that earlier scores are not comparable."""
        return self.previous is not None and self.previous.digest != self.run.digest

    @cached_property
    def unmeasured(self) -> int:
        return sum(map(self.run.cases.endings.count, UNMEASURED))

    @property
    def regressed(self) -> list[str]:
        return [case_id for case_id, now in self._flips.items() if now != "pass"]

    @property
    def fixed(self) -> list[str]:
        return [case_id for case_id, now in self._flips.items() if now == "pass"]

    @cached_property
    def _flips(self) -> dict[str, Ending]:
        """Of the cases that both runs asked alike, and measured."""
        if self.previous is None or self.previous.conditions != self.run.conditions:
            return {}
        rows = self.previous.cases.rows()
        before = {(case_id, digest): ending for case_id, digest, ending in rows}
        flips = {}
        for case_id, digest, now in self.run.cases.rows():
            was = before.get((case_id, digest), now)
            is_flip = (was == "pass") != (now == "pass")
            if is_flip and was not in UNMEASURED and now not in UNMEASURED:
                flips[case_id] = now
        return flips


class CaseEntry(NamedTuple):
    """What one run made of one case."""

    run: StoredRun
    digest: str
    ending: Ending
    scores: dict[str, float]

    @property
    def outcome(self) -> Outcome:
        return outcome_of(self.ending, self.scores)

    def asks_the_same_as(self, other: "CaseEntry") -> bool:
        same_conditions = self.run.conditions == other.run.conditions
        return same_conditions and self.digest == other.digest

    def is_like(self, other: "CaseEntry") -> bool:
        """Whatever the suite's own scores, which may differ in every run."""
        ended_alike = self.asks_the_same_as(other) and self.ending == other.ending
        return ended_alike and all(
            self.scores.get(name) == other.scores.get(name) for name in METRICS
        )


@dataclass(frozen=True)
class Timeline:
    points: Sequence[Point]  # the oldest first
    group_metrics: Sequence[str] = ()  # what the suite's groups go by

    @classmethod
    def of(cls, runs: Sequence[StoredRun]) -> "Timeline":
        return cls(list(map(Point, runs, [None, *runs])))

    @property
    def runs(self) -> list[StoredRun]:
        return [point.run for point in self.points]

    @property
    def latest(self) -> StoredRun:
        return self.points[-1].run

    @property
    def metrics(self) -> list[str]:
        """Those that the suite has today, the main one first."""
        own, measured = self.latest.metric, list(self.latest.metrics)
        of_groups = [name for name in self.group_metrics if name in measured]
        is_default = own == measured[0]  # which gives way to a group's choice
        leading = [*of_groups, own] if is_default else [own, *of_groups]
        return distinct([*leading, *measured])

    @property
    def metric(self) -> str:
        """The one to show where there is room for only one."""
        return self.metrics[0]

    def having(self, metric: str) -> Sequence[Point]:
        """Of only the runs that have a value for it."""
        return Timeline.of([run for run in self.runs if metric in run.metrics]).points

    def story(self, case_id: str) -> list[CaseEntry]:
        entries = []
        for run in self.runs:
            cases = run.cases
            if case_id in cases.ids:
                at = cases.ids.index(case_id)
                digest, ending = cases.digests[at], cases.endings[at]
                entries.append(CaseEntry(run, digest, ending, cases.scores_at(at)))
        return entries

    def last_passes(
        self, digests: dict[str, str | None], conditions: str | None
    ) -> dict[str, StoredRun]:
        """For these ids, the last run in which the case passed since it was revised."""
        found: dict[str, StoredRun] = {}
        for run in self.runs:
            if run.conditions != conditions:
                found.clear()
                continue
            for case_id, digest, ending in run.cases.rows():
                if digests.get(case_id) != digest:
                    found.pop(case_id, None)
                elif ending == "pass":
                    found[case_id] = run
        return found


def timelines_of(repo: Repo, runs: Sequence[StoredRun]) -> list[Timeline]:
    """By project, and then groups before suites, each by name."""
    ranks = _ranks_within_a_second(repo, runs)
    ordered = sorted(
        runs, key=lambda run: (run.committed, ranks.get(run.commit, -1), run.recorded)
    )
    by_folder = defaultdict(list)
    for run in ordered:
        by_folder[run.folder].append(run)
    timelines = map(Timeline.of, by_folder.values())
    return _with_group_metrics(sorted(timelines, key=_place_in_list))


def _with_group_metrics(timelines: list[Timeline]) -> list[Timeline]:
    latest = {timeline.latest.folder: timeline.latest for timeline in timelines}
    by_member = defaultdict(list)
    for group in latest.values():
        folders = [folder_of(group.project, name) for name in group.members or ()]
        members = [latest[folder] for folder in folders if folder in latest]
        # A group is gone once all of its members have been recorded without it.
        if any(member.committed <= group.committed for member in members):
            for folder in folders:
                by_member[folder].append(group.metric)
    return [
        replace(timeline, group_metrics=by_member[timeline.latest.folder])
        for timeline in timelines
    ]


def _place_in_list(timeline: Timeline) -> tuple[str, bool, str]:
    run = timeline.latest
    return run.project, run.members is None, run.name


def _ranks_within_a_second(repo: Repo, runs: Sequence[StoredRun]) -> dict[str, int]:
    """A rebase gives many commits one time, and then only git knows their order."""
    times: dict[str, datetime] = {run.commit: run.committed for run in runs}
    uses = Counter(times.values())
    tied = {commit: time for commit, time in times.items() if uses[time] > 1}
    if not tied:
        return {}
    since = f"--max-age={min(tied.values()).timestamp():.0f}"
    options = ("--topo-order", "--reverse", since, "--ignore-missing", "--stdin")
    names = "".join(f"{commit}\n" for commit in tied).encode()
    ordered = repo.call("rev-list", *options, stdin=names).stdout.decode().split()
    return {commit: rank for rank, commit in enumerate(ordered)}


class CommitFacts(NamedTuple):
    subject: str  # masked
    committed: datetime


def describe(repo: Repo, commit: str) -> CommitFacts:
    options = ("--max-count=1", "--encoding=UTF-8", "--format=%ct %s")
    output = decode_lossy(repo.run("rev-list", *options, commit, "--"))
    line = output.split("\n")[1]  # the first is `commit HASH`
    seconds, _, subject = line.partition(" ")
    committed = datetime.fromtimestamp(int(seconds), UTC)
    return CommitFacts(shorten(mask(subject), 200), committed)


def timelines_until(
    repo: Repo, commit: str, folders: Iterable[str]
) -> tuple[list[Timeline], list[Finding]]:
    """From the branch's runs in these folders, up to the time of the commit."""
    branch = Branch(repo)
    if not branch.exists:
        return [], []
    runs, warnings = branch.read(f"{folder}/" for folder in folders)
    until = describe(repo, commit).committed
    earlier = [run for run in runs if run.committed <= until]
    return timelines_of(repo, earlier), warnings
