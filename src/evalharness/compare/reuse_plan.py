"""Which suites of a comparison have a stored base, and which leave one for the next."""

from collections.abc import Sequence

from evalharness.compare.layout import Layout
from evalharness.compare.pairing import PairedSuite
from evalharness.compare.stored_bases import cache_base, find_stored_base
from evalharness.execute.suite_runner import RunContext
from evalharness.gate.journal import StoredBase
from evalharness.gate.limits import bounds_of
from evalharness.gate.reuse import METHOD_LABEL
from evalharness.git import Repo
from evalharness.plan.run_keys import CommittedCode, run_key
from evalharness.results import SuiteResult


class ReusePlan:
    def __init__(
        self,
        repo: Repo,
        base_commit: str,
        layout: Layout,
        pairs: Sequence[PairedSuite],
        context: RunContext,
    ) -> None:
        """Make it before the layout is set up."""
        self._repo = repo
        self._base_commit = base_commit
        self._layout = layout
        self._pairs = pairs
        self._context = context
        self._stored: dict[PairedSuite, StoredBase] = {}
        for pair in pairs:
            may_reuse = pair.plan.settings.reuse and not self._why_never(pair)
            if may_reuse and (stored := find_stored_base(repo, self._key(pair))):
                self._stored[pair] = stored

    @property
    def base_can_wait(self) -> bool:
        """Whether the head can run every suite before the base is set up."""
        return all(map(self._needs_no_base, self._pairs))

    def stored(self, pair: PairedSuite) -> StoredBase | None:
        return self._stored.get(pair)

    def keep(self, pair: PairedSuite, suite: SuiteResult) -> None:
        """Caches a base that ran live and whole, and says why it had to."""
        if not pair.plan.settings.reuse or suite.reused:
            return
        if why := self._why_never(pair):
            suite.method[METHOD_LABEL] = f"not used, since {why}"
            return
        suite.method.setdefault(METHOD_LABEL, "none was found")
        if len(suite.cases) == len(pair.plan.suite.cases) and not suite.doubts:
            bases = {case.id: case.base for case in suite.cases if case.base}
            cache_base(self._key(pair), bases)

    def _key(self, pair: PairedSuite) -> str:
        code = CommittedCode.at(self._repo, self._base_commit, self._layout.prefix)
        return run_key(code, pair.plan, pair.base, self._context.grader.model)

    def _why_never(self, pair: PairedSuite) -> str | None:
        """A stored pass may hide a gain, and here even a gain can decide a verdict."""
        gate = pair.plan.gate
        if self._context.shard:
            return "a gain in one shard may pay for a loss in another"
        if gate.group_metrics:
            return "a gain in one member of a group may pay for a loss in another"
        for bound in bounds_of(gate):
            if bound.direction != bound.metric.direction:
                return f"the gate limits how good `{bound.metric.name}` may get"
        return None

    def _needs_no_base(self, pair: PairedSuite) -> bool:
        plan, base = pair.plan, self._layout.base
        if pair not in self._stored or not plan.gates or pair.setup_is_heads:
            return False
        # Scorers run in the base's tree, and its `setup` may make the corpus.
        if plan.kind.user_scorers(pair.base, base, jobs=None):
            return False
        corpus = plan.settings.corpus
        if plan.kind.needs_corpus and isinstance(corpus, str):
            return (base.root / corpus).is_dir()
        return True
