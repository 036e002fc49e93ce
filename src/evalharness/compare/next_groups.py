"""What becomes of a group whose members the change retires, revises or supersedes."""

from collections.abc import Sequence
from dataclasses import replace

from evalharness.compare.groups import means_of, missed_bounds
from evalharness.compare.version_scores import next_scores
from evalharness.findings import Finding
from evalharness.results import GroupResult, SuiteResult

_HINT = "`evalharness run` would fail. If this is meant, move the limit too."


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
