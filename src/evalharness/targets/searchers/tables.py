"""The `searcher` table of each built-in kind.

Every run loads these, so each imports its searcher only when it is opened.
"""

from pathlib import Path
from typing import Annotated, Self

from pydantic import AfterValidator, Field, JsonValue, model_validator

from evalharness.models import Text
from evalharness.process import Workspace
from evalharness.targets.external.settings import Address, CommandLine, HttpSettings
from evalharness.targets.searchers.base import Searcher
from evalharness.targets.searchers.settings import (
    SearcherSettings,
    ServiceSettings,
    check_query_sent,
)

_ToolArguments = Annotated[dict[str, JsonValue], AfterValidator(check_query_sent)]


class PythonSearcher(SearcherSettings):
    python: str = Field(
        pattern=r"^[\w.]+:[\w.]+$",
        description="`pkg.mod:fn`, called with (query, corpus, limit).",
    )

    @property
    def python_module(self) -> str:
        return self.python.partition(":")[0]

    def open(self, workspace: Workspace, corpus: Path) -> Searcher:
        from evalharness.targets.searchers.python import Python

        return Python(self, workspace, corpus)


class CommandSearcher(SearcherSettings):
    command: Annotated[CommandLine, AfterValidator(check_query_sent)] = Field(
        description="Run for each query, with {query}, {corpus} and {limit} filled in."
    )

    command_keys = ("command",)

    def open(self, workspace: Workspace, corpus: Path) -> Searcher:
        from evalharness.targets.searchers.command import Command

        return Command(self, workspace, corpus)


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

    def open(self, workspace: Workspace, corpus: Path) -> Searcher:
        from evalharness.targets.searchers.http import Http

        return Http(self, workspace, corpus)


class McpSearcher(ServiceSettings):
    mcp: CommandLine = Field(description="Starts an MCP server on stdio, once a side.")
    tool: Text | None = Field(
        None, description="Default: the only tool, or the only one named `…search…`."
    )
    arguments: _ToolArguments | None = Field(
        None,
        description=(
            "The tool's arguments. Default: query, and its limit if it takes one."
        ),
    )

    command_keys = ("mcp",)

    def open(self, workspace: Workspace, corpus: Path) -> Searcher:
        from evalharness.targets.searchers.mcp import Mcp

        return Mcp(self, workspace, corpus)
