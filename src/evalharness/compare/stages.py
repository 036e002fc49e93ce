"""Sets a comparison's trees up, in an order that keeps each side from the other."""

import contextlib
import re
from collections.abc import Hashable
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

from evalharness.compare.checkouts import Checkouts
from evalharness.execute.supplies import Setups, Supplies, setups_of
from evalharness.findings import Finding
from evalharness.plan.pairing import PairedSuite
from evalharness.sides.dependencies import is_dependency_file
from evalharness.sides.ignored import list_ignored, repo_at
from evalharness.sides.remedies import absent_from, likeliest_first
from evalharness.sides.trees import Tree, setup_key, unmeasured_move
from evalharness.system.files import CONFIG_FILE

_MAY_INSTALL_ELSEWHERE = re.compile(r"\b(install|develop|link)\b")


class Control(NamedTuple):
    """The head's code, in a checkout that was made as the base's was."""

    tree: Tree
    lacking: list[str]  # the ignored paths that the user's tree has, and a checkout not


class Stage:
    """A checkout of the base and the head's tree, set up for the same suites."""

    def __init__(
        self,
        checkouts: Checkouts,
        base: Tree,
        pairs: list[PairedSuite],
        *,
        base_waits: bool = False,
    ) -> None:
        """A pair loses a `setup` that the base cannot take.

        With `base_waits`, the base's `setup` is left to `finish_base`. No pair may then
        take the head's `setup`.
        """
        self.checkouts = checkouts
        self.base = base
        self.head = head = checkouts.head
        self.lacking: list[str] = []  # the user's ignored paths that the base has not
        self._pairs = pairs
        self._needs = set(map(_needs_of, pairs))
        self._base_waits = base_waits
        self._head_setups = setups_of(pair.head for pair in pairs)

        self.supplies = Supplies(pairs, base, head, checkouts.diff.changed)
        blocked = unmeasured_move(base.top, head.top)

        # The base borrows before the head's code can write anything.
        self.supplies.before_setup(base, self._base_setups)
        while not base_waits and (spoiled := self._set_up_base()):
            self._start_over_without(*spoiled)
        self.base.blocked = head.blocked = blocked
        # The head comes last, so that an environment which both install into is left
        # as the user had it.
        self._set_up_head()
        self._ignored = self._ignored_at_head()
        self._note_lacking()

    def serves(self, pairs: list[PairedSuite]) -> bool:
        """Whether these need no more to be done to the trees."""
        return self._needs.issuperset(map(_needs_of, pairs))

    def finish_base(self) -> None:
        """Runs the `setup` that was left waiting, if one was."""
        if self._base_waits:
            self._base_waits = False
            self._set_up_base()
            if self._base_setups:
                self._restore_environment(self._head_setups)
            self._note_lacking()

    @cached_property
    def control(self) -> Control | None:
        """None where the head's tree holds nothing that a checkout lacks."""
        if not self.lacking:
            return None
        tree = self.checkouts.copy_of_head(f"control-{self.base.top.parent.name}")
        setups = setups_of(pair.control for pair in self._pairs)
        self.supplies.prepare(tree, setups)
        self._restore_environment(setups)
        lacking = list(absent_from(tree, self.lacking))
        return Control(tree, likeliest_first(lacking, tree)) if lacking else None

    @cached_property
    def sealed_trees(self) -> tuple[Tree, Tree]:
        """New checkouts, so that what the code logs of a case is removed with them."""
        base = self.checkouts.copy_of_base("sealed-base")
        head = self.checkouts.copy_of_head("sealed-head")
        self.supplies.prepare(base, self._base_setups)
        self.supplies.prepare(head, self._head_setups)
        self._restore_environment(self._head_setups)
        return base, head

    @property
    def _base_setups(self) -> Setups:
        return setups_of(pair.base for pair in self._pairs)

    def _set_up_base(self) -> tuple[str, str] | None:
        """Returns a command of the head's that spoils the base, and how it does."""
        base = self.base
        commit = self.checkouts.diff.base
        environments = self.supplies.environments
        own = {pair.base.setup for pair in self._pairs if not pair.setup_is_heads}
        environments.begin_base_setup()
        for (command, _), settings in self._base_setups.items():
            if command in own:
                base.set_up(settings)
                continue
            edits = _edits_in(base, commit)
            if failure := base.set_up(settings):
                return command, failure.reason or ""
            if _edits_in(base, commit) != edits:
                return command, "`setup` changed a tracked file"
        environments.after_setup(base)
        if self._base_setups:
            environments.end_base_setup(base)
        return None

    def _start_over_without(self, command: str, problem: str) -> None:
        findings = self.checkouts.findings
        message = f"the base ran without the new `setup`: in its tree, {problem}"
        hint = "If the base needs it, merge what the command relies on first."
        file = self.base.prefix + CONFIG_FILE
        findings.append(Finding("setup-not-taken", "warning", message, file, hint=hint))
        for pair in self._pairs:
            if pair.setup_is_heads and pair.base.setup == command:
                pair.base = pair.base.replaced(setup=None)
        # Moved aside, since a setup may leave files that are hard to remove.
        folder = self.base.top.parent
        folder.rename(folder.with_name(f"discarded-{len(findings)}"))
        self.base = self.checkouts.copy_of_base(folder.name)
        self.supplies.before_setup(self.base, self._base_setups)

    def _set_up_head(self) -> None:
        """A `setup` that rewrites the change's files leaves other code to measure."""
        top = self.head.top
        is_watched = self._head_setups and self._pairs[0].plan.gates
        watched = sorted(self.checkouts.diff.changed) if is_watched else []
        before = {path: _checksum(top / path) for path in watched}
        self.supplies.prepare(self.head, self._head_setups)
        message = "`setup` rewrites this file, so the change's version was not measured"
        for path, checksum in before.items():
            # An installer may tidy its lock file.
            if checksum != _checksum(top / path) and not is_dependency_file(path):
                finding = Finding("setup-overwrites", "warning", message, path)
                self.checkouts.findings.append(finding)

    def _ignored_at_head(self) -> set[str]:
        """Before the code runs, which may create an empty file where it finds none."""
        if self.head.is_checkout:
            return set()
        # Listing them walks the whole tree, and only a `setup` can have added any.
        if self._base_setups or self._head_setups:
            return list_ignored(self.head.top)
        return self.supplies.borrowing.ignored

    def _note_lacking(self) -> None:
        if not self._base_waits:
            self.lacking = list(absent_from(self.base, self._ignored))

    def _restore_environment(self, head_setups: Setups) -> None:
        """Or the user's environment would be left pointing at a checkout."""
        for (command, _), settings in head_setups.items():
            if _MAY_INSTALL_ELSEWHERE.search(command):
                self.head.run_setup(settings)


def _needs_of(pair: PairedSuite) -> Hashable:
    """What must be done to the trees before it can run."""
    needs = []
    for side in (pair.base, pair.head):
        setup = side.setup and setup_key(side)
        needs.append((setup, *side.borrow))
    return tuple(needs)


def _edits_in(checkout: Tree, commit: str) -> bytes:
    options = ("--no-ext-diff", "--no-textconv", "--ignore-submodules=untracked")
    return repo_at(checkout.top).call("diff", *options, commit, "--").stdout


def _checksum(file: Path) -> int | None:
    with contextlib.suppress(OSError):  # it was deleted, or is a submodule
        return hash(file.read_bytes())
    return None
