"""Today's suites and config, on another commit's code."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from evalharness.execute.opening import SidePlan
from evalharness.findings import Finding, input_error
from evalharness.git import Repo
from evalharness.plan.plans import Plan
from evalharness.sides.borrowing import Borrowing
from evalharness.sides.checkout import check_out
from evalharness.sides.corpora import Corpora, CorpusFolder
from evalharness.sides.lending import lend_after_setup, lend_before_setup, repoint_links
from evalharness.sides.overlaying import lay_over
from evalharness.sides.trees import Tree


class CommitCheckout:
    """A commit in a folder of its own, ready to run the plans.

    The user's tree is only read. Where `setup` fails, every outcome is an `error`
    with the cause `setup`.

        with scratch_folder() as scratch:
            checkout = CommitCheckout(repo, commit, prefix, plans, scratch)
            runner = SuiteRunner(plan, [checkout.side_for(plan)], context)
    """

    def __init__(
        self,
        repo: Repo,
        commit: str,
        prefix: str,
        plans: Sequence[Plan],
        scratch: Path,
        overlaid: Sequence[str] = (),
    ) -> None:
        """`overlaid` comes from `overlay_paths`. Raises InputError."""
        self.findings = [each for plan in plans for each in _check_runs_code(plan)]
        top = scratch / "checkout" / repo.top.name
        unfilled = check_out(repo, commit, top)
        self.findings += unfilled
        others = list(dict.fromkeys([repo.top, *repo.worktrees()]))
        self.tree = Tree("checkout", top, prefix, repo.top, others, unfilled)
        self._today = Tree("working tree", repo.top, prefix, repo.top)
        self._corpora = Corpora(scratch)
        for path in overlaid:
            lay_over(self.tree, path)
        self._set_up(plans)

    def side_for(self, plan: Plan) -> SidePlan:
        self._corpora.remove_copies()  # those of the suite before
        return SidePlan(
            self.tree, plan.settings, self._corpus(plan), scorer_tree=self._today
        )

    def _set_up(self, plans: Sequence[Plan]) -> None:
        tree = self.tree
        self._today.remember_secrets()
        tree.root.mkdir(parents=True, exist_ok=True)
        repoint_links(tree)
        commands = {plan.settings.setup for plan in plans if plan.settings.setup}
        lend_before_setup(tree, commands)
        self._borrowing(plans).copy_into(tree)
        for plan in plans:
            tree.set_up(plan.settings)
        lend_after_setup(tree)

    def _borrowing(self, plans: Sequence[Plan]) -> Borrowing:
        patterns: set[str] = set()
        code: set[str] = set()
        for plan in plans:
            patterns.update(plan.settings.borrow)
            files = plan.kind.entry_points(plan.settings, self.tree)
            code.update(filter(None, map(self.tree.relative, files)))
        return Borrowing(self.tree, by_base=set(), by_head=patterns, code=sorted(code))

    def _corpus(self, plan: Plan) -> CorpusFolder | None:
        """Today's, which the labels describe, unless it is the thing under test."""
        settings = plan.settings
        if not plan.kind.needs_corpus:
            return None
        if settings.corpus_from == "each" or not isinstance(settings.corpus, str):
            return self._corpora.of_tree(settings.corpus, self.tree)
        today = self._corpora.of_tree(settings.corpus, self._today)
        if not today.path.is_dir():  # `setup` may make it
            return self._corpora.of_tree(settings.corpus, self.tree)
        # A searcher may keep its index there, and each commit must build its own.
        return replace(today, path=self._corpora.copy_of(today.path))


def _check_runs_code(plan: Plan) -> list[Finding]:
    """What could not tell a base from a head cannot tell any two commits apart."""
    same = plan.kind.check_sides_differ(plan.name, plan.settings, plan.settings)
    if same is None:
        return []
    message = f"`{plan.name}` runs nothing of the commit, so every commit scores alike"
    if same.severity == "error":
        raise input_error(same.rule, message, path=plan.file, hint=same.hint)
    return [Finding("commit-unused", "warning", message, plan.file, hint=same.hint)]
