"""The trees in which the base and the head run."""

import os
from dataclasses import dataclass
from pathlib import Path

from evalharness.compare.checkout import check_out
from evalharness.compare.commits import Commits
from evalharness.compare.lending import lend_after_setup, lend_before_setup
from evalharness.compare.pairing import Pair
from evalharness.findings import Finding
from evalharness.git import Repo
from evalharness.runner.bench import Bench
from evalharness.runner.trees import Tree
from evalharness.suites.project import ROOT_MARKERS, find_root


@dataclass(frozen=True)
class Control:
    """The head's code, in a checkout that was made as the base's was."""

    tree: Tree
    lacking: list[str]  # the ignored paths that the user's tree has, and a checkout not
    remedy: str


class Layout:
    def __init__(
        self, repo: Repo, start: Path, commits: Commits, scratch: Path, *, head_is_commit: bool
    ) -> None:
        """Checks the base out, and the head too unless it is the working tree."""
        self._repo = repo
        self._commits = commits
        base_top = scratch / "base" / repo.top.name
        head_top = scratch / "head" / repo.top.name if head_is_commit else repo.top
        base_gaps = check_out(repo, commits.base, base_top)
        head_gaps = check_out(repo, commits.head, head_top) if head_is_commit else []
        self.findings = [*base_gaps, *head_gaps]
        prefix = _project_prefix(start, repo, base_top, self.findings)
        # The environment may have the project installed from another worktree.
        tops = dict.fromkeys((base_top, head_top, repo.top, *repo.worktrees()))
        self.base = Tree(
            "base", base_top, prefix, repo.top, [top for top in tops if top != base_top], base_gaps
        )
        self.head = Tree(
            "head", head_top, prefix, repo.top, [top for top in tops if top != head_top], head_gaps
        )
        self._spare = self.base

    def set_up(self, pairs: list[Pair], bench: Bench) -> list[Finding]:
        """Get both sides ready to run the suites."""
        self._set_up_base(pairs, bench)
        # The head comes second, so that an environment which both install into is left as the user had it.
        _set_up(self.head, {pair.head.setup for pair in pairs})
        return []

    def base_for(self, pair: Pair) -> Tree:
        return self.base if pair.plan.gates else self._spare

    def control_for(self, pair: Pair, bench: Bench) -> Control | None:
        """None where the head's tree holds nothing that a checkout lacks."""
        return None

    def _set_up_base(self, pairs: list[Pair], bench: Bench) -> None:
        """The head's setups must not touch the tree of the suites that gate."""
        tree = self.base
        gating, other = ({p.base.setup for p in pairs if p.plan.gates == gates} for gates in (True, False))
        if not gating or other <= {*gating, None}:
            _set_up(tree, gating | other)
            return
        top = bench.folder() / self._repo.top.name
        gaps = check_out(self._repo, self._commits.base, top)
        self._spare = Tree("base", top, tree.prefix, tree.home, [tree.top, *tree.others], gaps)
        _set_up(self._spare, other)
        _set_up(tree, gating)


def _project_prefix(start: Path, repo: Repo, base_top: Path, findings: list[Finding]) -> str:
    """The base says where the project is, or a change could hide its suites behind a new root."""
    here = start.resolve().relative_to(repo.top)
    at_head = find_root(start, repo).relative_to(repo.top)
    marked = (
        f for f in (here, *here.parents) if any(os.path.lexists(base_top / f / m) for m in ROOT_MARKERS)
    )
    root = next(marked, at_head)
    if root != at_head:
        message = f"the project's root moved from `{root.as_posix()}` to `{at_head.as_posix()}`"
        findings.append(
            Finding("config-changed", "warning", message, hint="The base's applies to this change.")
        )
    return f"{root.as_posix()}/" if root.parts else ""


def _set_up(tree: Tree, setups: set[str | None]) -> None:
    commands = sorted(filter(None, setups))
    if tree.is_checkout:
        tree.root.mkdir(parents=True, exist_ok=True)
        lend_before_setup(tree, set(commands))
    for command in commands:
        tree.set_up(command)
    if tree.is_checkout:
        lend_after_setup(tree)
