"""Puts stored runs in the order of their commits, one timeline for each suite."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import datetime
from functools import cached_property
from typing import NamedTuple

from evalharness.history.lineage import oldest_first
from evalharness.history.stored import (
    UNMEASURED,
    Ending,
    StoredRun,
    folder_of,
    outcome_of,
)
from evalharness.metrics import METRICS
from evalharness.results import Outcome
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
        old, new = self.previous.cases, self.run.cases
        before = dict(
            zip(zip(old.ids, old.digests, strict=True), old.endings, strict=True)
        )
        flips = {}
        for case_id, digest, now in zip(new.ids, new.digests, new.endings, strict=True):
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
    def latest(self) -> StoredRun:
        return self.points[-1].run

    @property
    def metrics(self) -> list[str]:
        """Those that the suite has today, the main one first."""
        own, measured = self.latest.metric, list(self.latest.metrics)
        of_groups = [name for name in self.group_metrics if name in measured]
        is_default = own == measured[0]  # which gives way to a group's choice
        leading = [*of_groups, own] if is_default else [own, *of_groups]
        return list(dict.fromkeys([*leading, *measured]))

    @property
    def metric(self) -> str:
        """The one to show where there is room for only one."""
        return self.metrics[0]

    def having(self, metric: str) -> "Timeline":
        """Only the runs that have a value for it."""
        runs = [point.run for point in self.points]
        return Timeline.of([run for run in runs if metric in run.metrics])

    def story(self, case_id: str) -> list[CaseEntry]:
        entries = []
        for point in self.points:
            cases = point.run.cases
            at = cases.position(case_id)
            if at is not None:
                digest, ending = cases.digests[at], cases.endings[at]
                entries.append(
                    CaseEntry(point.run, digest, ending, cases.scores_at(at))
                )
        return entries

    def last_passes(
        self, digests: dict[str, str | None], conditions: str | None
    ) -> dict[str, StoredRun]:
        """For these ids, the last run in which the case passed since it was revised."""
        found: dict[str, StoredRun] = {}
        for point in self.points:
            if point.run.conditions != conditions:
                found.clear()
                continue
            cases = point.run.cases
            rows = zip(cases.ids, cases.digests, cases.endings, strict=True)
            for case_id, digest, ending in rows:
                if digests.get(case_id) != digest:
                    found.pop(case_id, None)
                elif ending == "pass":
                    found[case_id] = point.run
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
    ordered = oldest_first(repo, tied, since=min(tied.values()))
    return {commit: rank for rank, commit in enumerate(ordered)}
