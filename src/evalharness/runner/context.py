"""Opens sessions and runs cases through them. Holds what all suites and sides of one command share."""

import contextlib
import os
import tempfile
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from evalharness.findings import InputError, input_error
from evalharness.kinds.entry_points import entry_points
from evalharness.results import Latency, Outcome, Scores, SuiteResult
from evalharness.runner.calling import Caller
from evalharness.runner.grading import Grader
from evalharness.runner.plans import Plan
from evalharness.runner.session import Attempt, GoOn, Session
from evalharness.sides.trees import SetupFailure, Tree
from evalharness.suites.config import GitCorpus, SuiteConfig
from evalharness.suites.loading import ScenarioSuite


@dataclass
class RunContext:
    scratch: Path
    grader: Grader
    jobs: int | None
    _fetch_failures: dict[str, SetupFailure] = field(default_factory=dict)  # by commit

    def folder(self) -> Path:
        """A new, empty folder that lasts as long as the command."""
        return Path(tempfile.mkdtemp(dir=self.scratch))

    def fetch(self, corpus: GitCorpus, tree: Tree) -> Path:
        """Where the network fails, the suite that searches the folder gets errors, and the others run."""
        from evalharness.sides.fetching import fetch_corpus

        destination = self.folder() / "corpus"
        if os.path.isdir(local := tree.home / tree.prefix / corpus.git):
            corpus = corpus.model_copy(update={"git": str(local)})
        if corpus.commit not in self._fetch_failures:
            try:
                fetch_corpus(corpus, destination)
            except InputError as error:
                first = error.findings[0]
                self._fetch_failures[corpus.commit] = SetupFailure(
                    first.message, hint=first.hint
                )
        return destination

    def open(
        self,
        plan: Plan,
        tree: Tree,
        settings: SuiteConfig,
        corpus: Path | None,
        run_file: Path | None = None,
    ) -> Session:
        """`settings` say how this side runs the plan's suite."""
        tree.remember_secrets()
        if plan.gates and tree.blocked:
            return _NotSetUp(plan, tree.blocked)
        setup = None if run_file else settings.setup
        if failure := tree.set_up(setup, settings.pass_env) or tree.lacks(
            _needs(plan, settings)
        ):
            return _NotSetUp(plan, failure)
        unbuilt = {} if run_file else _unbuilt_cases(plan, tree, settings)
        session = self._open_set_up(plan, tree, settings, corpus, run_file)
        return _PartlyBuilt(session, unbuilt) if unbuilt else session

    def _open_set_up(
        self,
        plan: Plan,
        tree: Tree,
        settings: SuiteConfig,
        corpus: Path | None,
        run_file: Path | None,
    ) -> Session:
        jobs = min(filter(None, (self.jobs, settings.jobs)), default=None)
        workspace = tree.workspace(settings)
        if isinstance(plan.suite, ScenarioSuite):
            from evalharness.runner.scenarios import ScenarioSession

            return ScenarioSession(plan.suite, settings, workspace, jobs)
        from evalharness.runner.retrieval import RetrievalSession

        if isinstance(settings.corpus, GitCorpus) and (
            failure := self._fetch_failures.get(settings.corpus.commit)
        ):
            return _NotSetUp(plan, failure)
        if corpus and not corpus.is_dir():
            hint = "Correct `corpus` in evalharness.toml, which is relative to the project's root."
            hint = workspace.remedy_for_absent(str(corpus)) or hint
            message = f"the corpus `{settings.corpus}` of `{plan.name}` is not a folder"
            # This setting is the base's, and the change that corrects it must be able to be accepted.
            if tree.label != "working tree" and plan.gates:
                return _NotSetUp(plan, SetupFailure(message, hint=hint))
            raise input_error("no-corpus", message, hint=hint)
        return RetrievalSession(
            plan.suite, tree.localized(settings), workspace, corpus, jobs, run_file
        )

    def add_keyword_baseline(
        self, result: SuiteResult, plan: Plan, tree: Tree, corpus: Path | None
    ) -> None:
        if (
            plan.settings.keyword_baseline
            and plan.suite.kind == "retrieval"
            and corpus
            and corpus.is_dir()
        ):
            settings = plan.settings.model_copy(
                update={"searcher": "bm25", "setup": None}
            )
            ids = [case.id for case in result.cases]
            with contextlib.closing(self.open(plan, tree, settings, corpus)) as session:
                [outcomes] = Caller([session], self.grader).run(
                    ids, f"{plan.name} (keywords)"
                )
            result.keyword = dict(
                zip(ids, map(Outcome.in_brief, outcomes), strict=True)
            )
            result.method["Keyword baseline"] = session.method.get(
                "Searcher", "not run"
            )


def _needs(plan: Plan, settings: SuiteConfig) -> Iterator[str]:
    """The paths without which the suite would fail on both sides alike."""
    if isinstance(plan.suite, ScenarioSuite):
        yield from (
            settings.moved.get(case.target.module, case.target.module)
            for case in plan.suite.cases
        )
    elif isinstance(settings.corpus, str):
        yield settings.corpus


def _unbuilt_cases(
    plan: Plan, tree: Tree, settings: SuiteConfig
) -> dict[str, SetupFailure]:
    """The cases whose code lies in a git-ignored path that this side lacks, by id."""
    failures: dict[str, SetupFailure] = {}
    for path, ids in entry_points(plan.suite, settings, tree).items():
        if failure := tree.unbuilt(path, settings):
            failures |= dict.fromkeys(ids, failure)
    return failures


@contextlib.contextmanager
def scratch_folder() -> Iterator[Path]:
    with tempfile.TemporaryDirectory(
        prefix="evalharness-", ignore_cleanup_errors=True
    ) as scratch:
        yield Path(scratch).resolve()


def timings(session: Session) -> Scores:
    by_case = {
        case_id: round(milliseconds, 2)
        for case_id, milliseconds in session.latencies.items()
    }
    return Scores(latency=Latency(by_case) if by_case else None)


def describe_corpus(corpus: str | GitCorpus) -> str:
    if isinstance(corpus, str):
        return corpus
    scheme, separator, rest = corpus.git.partition("://")
    address = (
        f"{scheme}://{rest.rpartition('@')[2]}" if separator else corpus.git
    )  # it may hold a password
    return f"{address} at {corpus.commit}"


def _outcome_of(failure: SetupFailure) -> Outcome:
    return Outcome(
        "error",
        failure.reason,
        failure.detail,
        cause=failure.cause,
        error=failure.error,
        hint=failure.hint,
    )


class _PartlyBuilt(Session):
    """Asks a session only the cases whose code is there."""

    def __init__(self, session: Session, unbuilt: dict[str, SetupFailure]) -> None:
        super().__init__()
        self.findings = session.findings
        self.method = session.method
        self.latencies = session.latencies
        self.width = session.width
        self.exclusive = session.exclusive
        self._session = session
        self._unbuilt = unbuilt

    def ask(self, ids: Sequence[str], go_on: GoOn) -> dict[str, Attempt]:
        built = [case_id for case_id in ids if case_id not in self._unbuilt]
        attempts = self._session.ask(built, go_on) if built else {}
        for case_id in filter(self._unbuilt.__contains__, ids):
            outcome = _outcome_of(self._unbuilt[case_id])
            attempts[case_id] = Attempt(self.unanswered(case_id, outcome))
        return attempts

    def unanswered(self, case_id: str, outcome: Outcome) -> Outcome:
        return self._session.unanswered(case_id, outcome)

    def close(self) -> None:
        self._session.close()


class _NotSetUp(Session):
    def __init__(self, plan: Plan, failure: SetupFailure) -> None:
        super().__init__()
        self._outcome = _outcome_of(failure)
        self._suite = plan.suite
        self._cases: dict[str, Any] = {case.id: case for case in plan.suite.cases}

    def ask(self, ids: Sequence[str], go_on: GoOn) -> dict[str, Attempt]:
        return {
            case_id: Attempt(self.unanswered(case_id, replace(self._outcome)))
            for case_id in ids
        }

    def unanswered(self, case_id: str, outcome: Outcome) -> Outcome:
        if isinstance(self._suite, ScenarioSuite):
            return outcome
        from evalharness.scoring.ranking.scores import score

        return replace(outcome, scores=score(self._cases[case_id], []))

    def close(self) -> None:
        """Nothing was started."""
