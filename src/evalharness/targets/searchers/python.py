"""A function, called in a worker under the project's interpreter."""

from pathlib import Path

from pydantic import Field

from evalharness.system.process import Workspace
from evalharness.targets.causes.evidence import cause_of, evidence_in_reply
from evalharness.targets.external.failures import CallFailed, CannotStart, Unreadable
from evalharness.targets.searchers.base import ResultUnit, Searcher, SearcherSettings
from evalharness.targets.searchers.replies import read_reply
from evalharness.targets.workers.explaining import Scrubber, detail, problem_reason
from evalharness.targets.workers.protocol import Reply, Unit, raised_summary
from evalharness.targets.workers.values import TOO_LARGE, plain
from evalharness.targets.workers.worker import Worker, python_command


class PythonSearcher(SearcherSettings):
    python: str = Field(
        pattern=r"^[\w.]+:[\w.]+$",
        description="`pkg.mod:fn`, called with (query, corpus, limit).",
    )

    @property
    def python_module(self) -> str:
        return self.python.partition(":")[0]

    def open(self, workspace: Workspace, corpus: Path) -> Searcher:
        return Python(self, workspace, corpus)


class Python(Searcher):
    def __init__(
        self, settings: PythonSearcher, workspace: Workspace, corpus: Path
    ) -> None:
        self._settings = settings
        self._corpus = corpus
        self._unit = Unit(settings.python_module, dotted=True)
        self._worker = Worker(python_command(workspace), workspace)
        self._scrubber = Scrubber(workspace.root)
        self._last_reply: Reply = {}
        self.description = f"python: {settings.python}"

    def start(self) -> bool:
        """Imports the module, outside the first query's time."""
        if problem := self._worker.load(self._unit):
            self._last_reply = problem
            raise self._failure(CannotStart, problem)
        return False

    def search(self, query: str, limit: int, unit: ResultUnit) -> list[str]:
        function = self._settings.python.partition(":")[2]
        request = {"function": function, "args": [query, str(self._corpus), limit]}
        # A worker gives no reply where the query deserves a clean process.
        replies: list[Reply] = []
        while not replies:
            self.start()
            replies = list(self._worker.run([(self._unit, request)]))
        reply = self._last_reply = replies[0]
        if "missing" in reply:
            raise self._failure(CannotStart, reply)
        if "status" in reply or "raised" in reply:
            raise self._failure(CallFailed, reply)
        if reply["value"] is TOO_LARGE:
            raise Unreadable("the searcher returned a value that is too large")
        return read_reply(plain(reply["value"]), self._settings, unit)

    def unset_variables(self) -> tuple[str, ...]:
        return evidence_in_reply(self._last_reply).unset_earlier

    def close(self) -> None:
        self._worker.close()

    def _failure(self, kind: type[CallFailed], reply: Reply) -> CallFailed:
        cause, error = cause_of(reply)
        scrubbed = self._scrubber.value(reply)
        if "raised" in scrubbed:
            reason = f"raised {raised_summary(scrubbed['raised'])}"
        else:
            reason = problem_reason(scrubbed)
        if kind is CallFailed and not reason.startswith("the "):  # it has no subject
            reason = f"the searcher {reason}"
        return kind(
            reason,
            detail(scrubbed),
            cause=cause if kind is CallFailed else None,
            error=error,
            evidence=evidence_in_reply(reply),
        )
