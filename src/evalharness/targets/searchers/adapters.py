"""The searchers that need little code of ours: a command, a service and a function."""

import json
from pathlib import Path
from typing import Annotated, Self

from pydantic import AfterValidator, Field, JsonValue, model_validator

from evalharness.system.process import Workspace
from evalharness.targets.causes.evidence import cause_of, evidence_in_reply
from evalharness.targets.external.callee import CommandLine, fill
from evalharness.targets.external.endpoint import Address, Endpoint, HttpSettings
from evalharness.targets.external.failures import CallFailed, CannotStart, Unreadable
from evalharness.targets.external.programs import Command
from evalharness.targets.searchers.base import (
    ResultUnit,
    Searcher,
    SearcherSettings,
    ServiceSettings,
    check_query_sent,
)
from evalharness.targets.searchers.replies import read_reply
from evalharness.targets.workers.explaining import Scrubber, detail, problem_reason
from evalharness.targets.workers.protocol import Reply, Unit, raised_summary
from evalharness.targets.workers.values import TOO_LARGE, plain
from evalharness.targets.workers.worker import Worker, python_command

_DEFAULT_BODY = {"query": "{query}", "limit": "{limit}"}


class CommandSearcher(SearcherSettings):
    command: Annotated[CommandLine, AfterValidator(check_query_sent)] = Field(
        description="Run for each query, with {query}, {corpus} and {limit} filled in."
    )

    command_keys = ("command",)

    def open(self, workspace: Workspace, corpus: Path) -> Searcher:
        return SearchCommand(self, workspace, corpus)


class SearchCommand(Searcher, Command):
    def __init__(
        self, settings: CommandSearcher, workspace: Workspace, corpus: Path
    ) -> None:
        super().__init__(settings.command, workspace)
        self._settings = settings
        self._corpus = corpus

    def search(self, query: str, limit: int, unit: ResultUnit) -> list[str]:
        values = {"query": query, "corpus": str(self._corpus), "limit": limit}
        printed = self._run(values, self._workspace.env)
        return read_reply(printed, self._settings, unit)


class HttpSearcher(HttpSettings, ServiceSettings):
    busy_statuses = (202, *HttpSettings.busy_statuses)

    http: Address = Field(
        description=(
            "The address: asked with GET where it holds {query}, else with POST."
        )
    )
    body: dict[str, JsonValue] | None = Field(
        None, description="The JSON to POST. Default: query and limit."
    )

    @model_validator(mode="after")
    def _check_body(self) -> Self:
        if self.body:
            check_query_sent([self.http, self.body])
        return self

    @property
    def request(self) -> object:
        return super().request, self.body or _DEFAULT_BODY

    def open(self, workspace: Workspace, corpus: Path) -> Searcher:
        return SearchEndpoint(self, workspace, corpus)


class SearchEndpoint(Searcher, Endpoint):
    _settings: HttpSearcher
    _needs_text = True

    def __init__(
        self, settings: HttpSearcher, workspace: Workspace, corpus: Path
    ) -> None:
        super().__init__(settings, "searcher", workspace)
        self._values["corpus"] = str(corpus)

    def search(self, query: str, limit: int, unit: ResultUnit) -> list[str]:
        settings = self._settings
        values = {**self._values, "query": query, "limit": limit}
        body = None  # for a GET
        if settings.body is not None or "{query}" not in settings.http:
            body = json.dumps(fill(settings.body or _DEFAULT_BODY, values)).encode()
        response = self._exchange(values, body)
        if not response.text:  # with the status 204
            return []
        return read_reply(response.text, settings, unit)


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
        is_new = self._unit not in self._worker.units
        if problem := self._worker.load(self._unit):
            raise self._failure(problem)
        return is_new

    def search(self, query: str, limit: int, unit: ResultUnit) -> list[str]:
        function = self._settings.python.partition(":")[2]
        request = {"function": function, "args": [query, str(self._corpus), limit]}
        reply = self._last_reply = self._worker.call(self._unit, request)
        if "status" in reply or "raised" in reply:
            raise self._failure(reply)
        if reply["value"] is TOO_LARGE:
            raise Unreadable("the searcher returned a value that is too large")
        return read_reply(plain(reply["value"]), self._settings, unit)

    def unset_variables(self) -> tuple[str, ...]:
        return evidence_in_reply(self._last_reply).unset_earlier

    def close(self) -> None:
        self._worker.close()

    def _failure(self, reply: Reply) -> CallFailed:
        cause, error = cause_of(reply)
        scrubbed = self._scrubber.value(reply)
        if "raised" in scrubbed:
            reason = f"raised {raised_summary(scrubbed['raised'])}"
        else:
            reason = problem_reason(scrubbed)
        evidence = evidence_in_reply(reply)
        if cause == "setup" or "missing" in reply:
            return CannotStart(reason, detail(scrubbed), error=error, evidence=evidence)
        if not reason.startswith("the "):  # it has no subject
            reason = f"the searcher {reason}"
        return CallFailed(
            reason, detail(scrubbed), cause=cause, error=error, evidence=evidence
        )
