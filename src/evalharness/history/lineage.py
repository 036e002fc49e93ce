"""What git knows of commits: their subjects, their dates and their descent."""

from collections.abc import Collection
from datetime import UTC, datetime
from typing import NamedTuple

from evalharness.findings import shorten
from evalharness.privacy.masking import mask
from evalharness.system.files import decode_lossy
from evalharness.system.git import Repo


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


def oldest_first(repo: Repo, commits: Collection[str], since: datetime) -> list[str]:
    """Those that this clone has, among others. Parents come before their children."""
    options = ("--topo-order", "--reverse", f"--max-age={since.timestamp():.0f}")
    names = "".join(f"{commit}\n" for commit in commits).encode()
    done = repo.call("rev-list", *options, "--ignore-missing", "--stdin", stdin=names)
    return done.stdout.decode().split()


def line_of_descent(repo: Repo, good: str, bad: str) -> list[str]:
    """From `good` to `bad`, each a parent of the next. Empty if there is no such line.

    It keeps to first parents where it can, so a merged branch is one step.
    """
    listing = repo.text(
        "rev-list", "--ancestry-path", "--parents", bad, f"^{good}", "--"
    )
    parents = {}
    for row in listing.splitlines():
        commit, *its_parents = row.split()
        parents[commit] = its_parents
    if bad not in parents:
        return []
    line = [bad]
    while line[-1] != good:
        descending = (
            each for each in parents[line[-1]] if each == good or each in parents
        )
        line.append(next(descending))
    return line[::-1]


def merged_lines(repo: Repo, before: str, merge: str) -> list[list[str]]:
    """Each other branch that the commit merges, from where it forked to its tip."""
    lines = []
    for tip in repo.parents(merge):
        if tip != before and (fork := repo.merge_base(before, tip)):
            lines.append(line_of_descent(repo, fork, tip))
    return [line for line in lines if line]
