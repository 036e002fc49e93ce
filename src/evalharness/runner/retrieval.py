"""A retrieval suite on one side."""

import contextlib
from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property
from pathlib import Path

from evalharness.findings import Finding, count, shorten
from evalharness.metrics.metric import DEPTH
from evalharness.process import Workspace
from evalharness.results import Outcome
from evalharness.runner.session import Attempt, GoOn, Session
from evalharness.scoring.ranking.matching import is_expected
from evalharness.scoring.ranking.reasons import why_failed
from evalharness.scoring.ranking.scores import score
from evalharness.suites.config import SuiteConfig
from evalharness.suites.loading import RetrievalSuite
from evalharness.suites.queries import Query
from evalharness.targets.causes.diagnosis import Diagnoser
from evalharness.targets.causes.evidence import Evidence
from evalharness.targets.corpus import list_paths
from evalharness.targets.searchers.asking import Answer, Asker
from evalharness.targets.searchers.choose import choose_searcher
from evalharness.targets.searchers.failures import CannotStart, SearchFailed
from evalharness.targets.searchers.paths import Roots
from evalharness.targets.searchers.trec import read_run


class RetrievalSession(Session):
    def __init__(
        self,
        suite: RetrievalSuite,
        settings: SuiteConfig,
        workspace: Workspace,
        corpus: Path | None,
        jobs: int | None,
        run_file: Path | None = None,
    ) -> None:
        """`corpus` is an absolute folder; it may be None with a `run_file`. Raises InputError."""
        super().__init__()
        self._queries = {query.id: query for query in suite.cases}
        self._contamination_min = settings.contamination_min
        self._corpus = corpus
        self.width = jobs or 1
        configured = (
            settings.corpus if corpus and isinstance(settings.corpus, str) else None
        )
        self._roots = Roots(corpus or workspace.root, workspace.root, configured)
        self._saved: dict[str, list[str]] = {}
        self._diagnoser = Diagnoser(workspace)
        self._asker = None
        if run_file:
            self._load_run(run_file)
        else:
            assert corpus is not None
            searcher = choose_searcher(settings.searcher, workspace, corpus)
            self._asker = Asker(searcher, self._roots)
            self.method["Searcher"] = searcher.description
            self.exclusive = searcher.exclusive

    def ask(self, ids: Sequence[str], go_on: GoOn) -> dict[str, Attempt]:
        queries = [self._queries[case_id] for case_id in ids]
        if self._asker is None:
            return {
                query.id: Attempt(self._ranked(query, self._saved_ranking(query)))
                for query in queries
            }
        attempts = {}
        answers = self._asker.ask_all([query.query for query in queries], self.width)
        with contextlib.closing(answers):
            for index, answer in answers:
                query = queries[index]
                attempts[query.id] = self._attempt(
                    query, answer, self._asker.unset_variables()
                )
                if not go_on(attempts[query.id]):
                    break
        return attempts

    def unanswered(self, case_id: str, outcome: Outcome) -> Outcome:
        return replace(outcome, scores=score(self._queries[case_id], []))

    def close(self) -> None:
        if self._asker:
            self._asker.close()

    def _load_run(self, file: Path) -> None:
        self._saved = read_run(file, str(file))
        self.method["Searcher"] = f"run file: {file.name}"
        if unknown := [
            case_id for case_id in self._saved if case_id not in self._queries
        ]:
            message = (
                f"the run ranks {count(len(unknown), 'query', 'queries')} that the suite lacks: "
                + shorten(", ".join(unknown))
            )
            hint = "They are not scored. The first column should hold the suite's ids."
            self.findings.append(
                Finding("unknown-query", "warning", message, file.name, hint=hint)
            )

    def _saved_ranking(self, query: Query) -> list[str]:
        def file(name: str) -> str:
            """A document's id need not be a path, and `wiki:12` is no line of `wiki`."""
            path = self._roots.ranking([name])[0]
            is_path = "/" in path or "." in path or is_expected(query, path)
            return path if is_path and name not in query.expected_files else name

        # Looking a name up is slow, and one far below the scored ranks only places the right file.
        ranking: dict[str, None] = {}
        for name in self._saved.get(query.id, []):
            ranking[file(name) if len(ranking) < 3 * DEPTH else name] = None
        return list(ranking)

    def _attempt(
        self, query: Query, answer: Answer | SearchFailed, unset: tuple[str, ...] | None
    ) -> Attempt:
        if isinstance(answer, Answer):
            self.latencies.setdefault(query.id, answer.milliseconds)
            outcome = self._ranked(query, answer.ranking)
            if outcome.status != "pass":
                outcome.hint = self._diagnoser.withheld_hint(Evidence(unset=unset))
            return Attempt(outcome)
        outcome = self._failed(query, answer)
        evidence = replace(answer.evidence, unset=unset)
        if lack := self._diagnoser.lack(evidence):
            return Attempt(lack.explain(outcome), retry_after=lack.retry_after)
        said = "\n".join([answer.reason, answer.detail or "", answer.log])
        outcome.hint = self._diagnoser.withheld_hint(evidence, said)
        return Attempt(outcome)

    def _failed(self, query: Query, answer: SearchFailed) -> Outcome:
        return Outcome(
            "error" if isinstance(answer, CannotStart) else "fail",
            reason=shorten(" ".join(self._roots.scrub(answer.reason).split()), 300),
            detail=answer.detail and self._roots.scrub(answer.detail),
            scores=score(query, []),
            cause=answer.cause,
            error=answer.error,
        )

    def _ranked(self, query: Query, ranking: list[str]) -> Outcome:
        scores = score(query, ranking, self._contamination_min)
        if scores["top1"]:
            return Outcome("pass", ranking=ranking[:DEPTH], scores=scores)
        reason = " ".join(why_failed(query, ranking, self._files).split())
        return Outcome(
            "fail", reason, ranking=ranking[:DEPTH], scores=scores, cause="wrong"
        )

    @cached_property
    def _files(self) -> list[str] | None:
        return list_paths(self._corpus) if self._corpus else None
