"""A function, called in a worker under the project's interpreter."""

import contextlib
from collections.abc import Iterator
from pathlib import Path

from pydantic import Field

from evalharness.process import Workspace
from evalharness.targets.external.failures import CallFailed, CannotStart
from evalharness.targets.searchers.base import ResultUnit, Searcher
from evalharness.targets.searchers.replies import read_reply
from evalharness.targets.searchers.settings import (
    SearcherSettings,
)
from evalharness.targets.workers.python_function import (
    CannotCall,
    FunctionFailed,
    PythonFunction,
)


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
        self._function = PythonFunction(workspace, settings.python)
        self.description = f"python: {settings.python}"

    def start(self) -> bool:
        with self._as_search_failures():
            self._function.start()
        return False

    def search(self, query: str, limit: int, unit: ResultUnit) -> list[str]:
        with self._as_search_failures():
            reply = self._function.call([query, str(self._corpus), limit])
        return read_reply(reply, self._settings, unit)

    def unset_variables(self) -> tuple[str, ...]:
        return self._function.evidence.unset_earlier

    def close(self) -> None:
        self._function.close()

    @contextlib.contextmanager
    def _as_search_failures(self) -> Iterator[None]:
        try:
            yield
        except CannotCall as failure:
            raise CannotStart(
                failure.reason,
                failure.detail,
                error=failure.error,
                evidence=self._function.evidence,
            ) from None
        except FunctionFailed as failure:
            reason = failure.reason
            if not reason.startswith("the "):  # it has no subject: "raised KeyError"
                reason = f"the searcher {reason}"
            raise CallFailed(
                reason,
                failure.detail,
                cause=failure.cause,
                error=failure.error,
                evidence=self._function.evidence,
            ) from None
