"""What becomes of a group whose members the change retires, revises or supersedes."""

from collections.abc import Sequence
from dataclasses import replace
from typing import TYPE_CHECKING

from evalharness.gate.groups import means_of, missed_bounds
from evalharness.gate.version_scores import next_scores
from evalharness.findings import Finding
from evalharness.results import GroupResult, NextGroup, SuiteResult
from evalharness.suites.config import Config

if TYPE_CHECKING:
    from evalharness.compare.pairing import PairedSuite

_HINT = "`evalharness run` would fail. If this is meant, move the limit too."


def plan_next_group(
    group: GroupResult, pairs: Sequence["PairedSuite"], head: Config
) -> NextGroup | None:
    """The head's config says who its members and what its limits will be."""
    members = [pair for pair in pairs if pair.plan.name in group.suites]
    config = head.groups.get(group.name)
    if not config or not any(pair.succession or pair.is_retired for pair in members):
        return None
    suites = []
    for pair in pairs:
        name = pair.succession.entry.name if pair.succession else pair.plan.name
        if name in config.suites and pair.plan.record and not pair.is_retired:
            suites.append(pair.plan.name)
    return NextGroup(suites, dict(config.gate.min), dict(config.gate.max))


def with_next_means(group: GroupResult, suites: Sequence[SuiteResult]) -> GroupResult:
    """`suites` have their scores on both versions."""
    if group.revision is None:
        return group
    by_name = {suite.name: next_scores(suite) for suite in suites}
    after = means_of([by_name.get(name, {}) for name in group.revision.suites])
    return replace(group, revision=replace(group.revision, after=after or None))


def next_misses(group: GroupResult) -> list[Finding]:
    revision = group.revision
    if revision is None or revision.after is None:
        return []
    gate = replace(group.gate, min=revision.min, max=revision.max)
    misses = missed_bounds(gate, revision.after)
    if not misses:
        return []
    message = f"once this is merged, in the group `{group.name}` {'; '.join(misses)}"
    return [Finding("revision-misses-limit", "warning", message, hint=_HINT)]
