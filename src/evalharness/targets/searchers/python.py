"""A function, called in a worker under the project's interpreter."""

from pathlib import Path

from evalharness.process import Workspace
from evalharness.suites.config import PythonSearcher
from evalharness.targets.searchers.base import Searcher
from evalharness.targets.searchers.failures import CannotStart, SearchFailed
from evalharness.targets.searchers.replies import read_reply
from evalharness.targets.workers.worker import CallFailed, CannotCall, PythonFunction


class Python(Searcher):
    def __init__(
        self, settings: PythonSearcher, workspace: Workspace, corpus: Path
    ) -> None:
        self._settings = settings
        self._corpus = corpus
        self._function = PythonFunction(workspace, settings.python)
        self.description = f"python: {settings.python}"

    def start(self) -> bool:
        try:
            self._function.start()
        except CannotCall as failure:
            raise self._cannot_start(failure) from None
        return False

    def search(self, query: str, limit: int) -> list[str]:
        try:
            reply = self._function.call([query, str(self._corpus), limit])
        except CannotCall as failure:
            raise self._cannot_start(failure) from None
        except CallFailed as failure:
            subject = "" if failure.reason.startswith("the ") else "the searcher "
            raise SearchFailed(
                subject + failure.reason,
                failure.detail,
                cause=failure.cause,
                error=failure.error,
                evidence=self._function.evidence,
            ) from None
        return read_reply(reply, self._settings)

    def unset_variables(self) -> tuple[str, ...]:
        return self._function.evidence.unset_earlier

    def close(self) -> None:
        self._function.close()

    def _cannot_start(self, failure: CannotCall) -> CannotStart:
        evidence = self._function.evidence
        return CannotStart(
            failure.reason, failure.detail, error=failure.error, evidence=evidence
        )
