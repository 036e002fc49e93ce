"""A tool of an MCP server that talks on stdio."""

import json
import subprocess
import time
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from pydantic import AfterValidator, Field, JsonValue

from evalharness.findings import input_error, shorten
from evalharness.masking import show_command
from evalharness.models import Text
from evalharness.process import Workspace
from evalharness.targets.causes.evidence import Evidence
from evalharness.targets.causes.logs import evidence_in_text
from evalharness.targets.external.failures import CallFailed, NoReply, NotReady
from evalharness.targets.external.placeholders import fill, fill_command
from evalharness.targets.external.service import Service, wait_until_ready
from evalharness.targets.external.settings import CommandLine
from evalharness.targets.searchers import mcp_tools
from evalharness.targets.searchers.base import ResultUnit, Searcher
from evalharness.targets.searchers.settings import (
    ServiceSettings,
    check_query_sent,
)
from evalharness.targets.searchers.status import check_reply, says_indexing

if TYPE_CHECKING:
    from mcp.types import CallToolResult

    from evalharness.targets.searchers.mcp_client import McpClient


_ToolArguments = Annotated[dict[str, JsonValue], AfterValidator(check_query_sent)]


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
        return Mcp(self, workspace, corpus)


class Mcp(Searcher):
    def __init__(
        self, settings: McpSearcher, workspace: Workspace, corpus: Path
    ) -> None:
        self._connect = _load_client()
        self._settings = settings
        self._workspace = workspace
        self._values = {"corpus": str(corpus)}
        self._service: Service | None = None
        self._client: McpClient | None = None
        self._log_offset = 0  # the size of the server's log before the last call
        self._tool = ""
        self._arguments: dict[str, Any] = {}
        self._max_limit: int | None = None
        self.indexing_timeout = settings.start_timeout
        self.description = f"mcp: {show_command(settings.mcp)}"
        if settings.tool:
            self.description += f", tool {settings.tool}"

    def start(self) -> bool:
        if self._service and not self._service.exit_failure():
            return False
        self._stop(graceful=False)

        deadline = time.monotonic() + self._settings.start_timeout
        command = fill_command(self._settings.mcp, self._values)
        self._service = Service(
            self.role,
            command,
            self._workspace,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
        )
        self._client = self._connect(self._service.process)
        self._log_offset = 0
        try:
            self._set_up(self._client, deadline)
        except CallFailed as failure:
            raise self._stop_after(failure).at_start() from None
        return True

    def search(self, query: str, limit: int, unit: ResultUnit) -> list[str]:
        if self._max_limit:
            limit = min(limit, self._max_limit)
        values = {**self._values, "query": query, "limit": limit}
        arguments = fill(self._arguments, values)
        try:
            result = self._call(self._tool, arguments, self._workspace.timeout)
        except NoReply as failure:
            raise self._stop_after(failure) from None
        return mcp_tools.read_result(result, self._settings, unit)

    def close(self) -> None:
        self._stop(graceful=True)

    def _set_up(self, client: "McpClient", deadline: float) -> None:
        settings = self._settings
        tools = client.initialize(settings.start_timeout)
        tool = mcp_tools.choose_tool(settings.tool, tools)
        self._tool = tool.name
        self._arguments = settings.arguments or mcp_tools.default_arguments(tool)
        self._max_limit = mcp_tools.max_limit(tool, self._arguments)
        if settings.ready:
            mcp_tools.choose_tool(settings.ready, tools)  # fails where there is none
            wait_until_ready(self._probe, deadline, settings)

    def _probe(self, seconds: float) -> None:
        assert self._settings.ready
        result = self._call(self._settings.ready, {}, seconds)
        reply = mcp_tools.text_of(result) or json.dumps(result.structured_content)
        self._settings.check_ready_reply(reply)

    def _call(
        self, tool: str, arguments: dict[str, Any], timeout: float
    ) -> "CallToolResult":
        assert self._service
        assert self._client
        self._log_offset = self._service.log_size()
        result = self._client.call(tool, arguments, timeout)
        if not result.is_error:
            return result

        said = mcp_tools.text_of(result)
        check_reply(said)
        errors = evidence_in_text(said).errors
        log = self._service.log_since(self._log_offset)
        # The SDK for Python keeps an exception from the client, and logs it.
        if "Traceback" in log:
            errors += evidence_in_text(log).errors
        kind = NotReady if says_indexing(said) else CallFailed
        reason = f"the searcher reported an error: {shorten(said, 200)}"
        raise kind(reason, self._service.log_section(), evidence=Evidence(errors))

    def _stop_after(self, failure: CallFailed) -> CallFailed:
        """Stop the server, and return the best account of what went wrong."""
        assert self._service
        explained = self._service.explain(failure, self._log_offset)
        explained.detail = failure.detail or self._service.log_section()
        self._stop(graceful=False)
        return explained

    def _stop(self, *, graceful: bool) -> None:
        service, client = self._service, self._client
        self._service = self._client = None
        try:
            if service:
                service.stop(graceful=graceful)
        finally:
            if client:
                client.close()


def _load_client() -> type["McpClient"]:
    try:
        from evalharness.targets.searchers.mcp_client import McpClient
    except ImportError as error:
        raise input_error(
            "missing-extra",
            "an `mcp` searcher needs the MCP SDK, which is not installed",
            hint=(
                "Install evalharness with its `mcp` extra, "
                "or run `pip install 'mcp>=2.4,<3'` beside it."
            ),
        ) from error
    return McpClient
