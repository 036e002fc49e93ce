"""A tool of an MCP server that talks on stdio."""

import contextlib
import json
import subprocess
import time
from pathlib import Path
from typing import Any

from evalharness.findings import did_you_mean, input_error, shorten
from evalharness.masking import show_command
from evalharness.process import Workspace
from evalharness.suites.config import McpSearcher
from evalharness.targets.causes.evidence import Evidence, evidence_in_text
from evalharness.targets.searchers.base import Searcher, fill, fill_command
from evalharness.targets.searchers.failures import (
    CannotStart,
    NoAnswer,
    NotReady,
    SearchFailed,
    Unreadable,
)
from evalharness.targets.searchers.replies import (
    STILL_INDEXING,
    check_reply,
    read_reply,
)
from evalharness.targets.searchers.service import Service, check_ready, wait_until_ready

try:
    from mcp import types

    from evalharness.targets.searchers.mcp_client import McpClient
except ImportError as error:
    raise input_error(
        "missing-extra",
        "an `mcp` searcher needs the MCP SDK, which is not installed",
        hint="Install evalharness with its `mcp` extra, or run `pip install 'mcp>=2.4,<3'` beside it.",
    ) from error


class Mcp(Searcher):
    def __init__(
        self, settings: McpSearcher, workspace: Workspace, corpus: Path
    ) -> None:
        self._settings = settings
        self._workspace = workspace
        self._values = {"corpus": str(corpus)}
        self._running: tuple[Service, McpClient] | None = None
        self._logged = 0  # the size of the server's log before the last call
        self._tool = ""
        self._arguments: dict[str, Any] = {}
        self._ceiling: int | None = None
        self.patience = settings.start_timeout
        tool = f", tool {settings.tool}" if settings.tool else ""
        self.description = f"mcp: {show_command(settings.mcp)}{tool}"

    def start(self) -> bool:
        if self._running and not self._running[0].ending():
            return False
        self._stop(gently=False)
        deadline = time.monotonic() + self._settings.start_timeout
        command = fill_command(self._settings.mcp, self._values)
        service = Service(
            command, self._workspace, stdin=subprocess.PIPE, stdout=subprocess.PIPE
        )
        client = McpClient(service.process)
        self._running = service, client
        self._logged = 0
        try:
            tools = {
                tool.name: tool for tool in client.greet(self._settings.start_timeout)
            }
            self._tool = _choose_tool(self._settings.tool, tools)
            self._arguments = self._settings.arguments or _default_arguments(
                tools[self._tool]
            )
            self._ceiling = _ceiling(tools[self._tool], self._arguments)
            if self._settings.ready:
                _choose_tool(self._settings.ready, tools)
                wait_until_ready(self._probe, deadline, self._settings)
        except SearchFailed as failure:
            raise self._give_up(failure).at_start() from None
        return True

    def search(self, query: str, limit: int) -> list[str]:
        limit = min(limit, self._ceiling or limit)
        arguments = fill(
            self._arguments, {**self._values, "query": query, "limit": limit}
        )
        try:
            result = self._call(self._tool, arguments, self._workspace.timeout)
        except NoAnswer as failure:
            raise self._give_up(failure) from None
        if self._settings.pattern:
            return read_reply("\n".join(_texts(result)), self._settings)
        if result.structured_content is not None:
            with contextlib.suppress(Unreadable):
                return read_reply(_unwrapped(result.structured_content), self._settings)
        return read_reply(_content(result), self._settings)

    def close(self) -> None:
        self._stop(gently=True)

    def _call(
        self, tool: str, arguments: dict[str, Any], timeout: float
    ) -> types.CallToolResult:
        assert self._running
        service, client = self._running
        self._logged = service.log_size()
        result = client.call(tool, arguments, timeout)
        if result.is_error:
            said = "\n".join(_texts(result))
            check_reply(said)
            kind = NotReady if STILL_INDEXING.search(said) else SearchFailed
            errors = evidence_in_text(said).errors
            # The SDK for Python keeps an exception from the client, and logs it.
            if "Traceback" in (log := service.log(self._logged)):
                errors += evidence_in_text(log).errors
            reason = f"the searcher reported an error: {shorten(said, 200)}"
            raise kind(reason, service.log(), evidence=Evidence(errors))
        return result

    def _probe(self, seconds: float) -> None:
        assert self._settings.ready
        result = self._call(self._settings.ready, {}, seconds)
        check_ready(
            "\n".join(_texts(result)) or json.dumps(result.structured_content),
            self._settings,
        )

    def _give_up(self, failure: SearchFailed) -> SearchFailed:
        """Stop the server, and say why."""
        assert self._running
        service = self._running[0]
        why = service.ending(0.5, self._logged) or failure
        why.detail = failure.detail or service.log() or None
        self._stop(gently=False)
        return why

    def _stop(self, *, gently: bool) -> None:
        if self._running:
            (service, client), self._running = self._running, None
            try:
                service.stop(gently=gently)
            finally:
                client.close()


def _choose_tool(name: str | None, tools: dict[str, types.Tool]) -> str:
    offered = f"it has {', '.join(f'`{tool}`' for tool in tools) or 'none'}"
    if name:
        if name not in tools:
            raise CannotStart(
                f"the server has no tool `{name}`; {offered}", did_you_mean(name, tools)
            )
        return name
    likely = [tool for tool in tools if "search" in tool.lower() or len(tools) == 1]
    if len(likely) != 1:
        raise CannotStart(
            f"name the server's search tool with `searcher.tool`; {offered}"
        )
    return likely[0]


def _default_arguments(tool: types.Tool) -> dict[str, str]:
    takes = tool.input_schema.get("properties") or {"query": {}, "limit": {}}
    arguments = {name: f"{{{name}}}" for name in ("query", "limit") if name in takes}
    if "query" not in takes or not arguments.keys() >= set(
        tool.input_schema.get("required") or ()
    ):
        names = ", ".join(f"`{name}`" for name in takes)
        raise CannotStart(
            f"the tool `{tool.name}` takes {names}; say what to send with `searcher.arguments`"
        )
    return arguments


def _ceiling(tool: types.Tool, arguments: dict[str, Any]) -> int | None:
    """The highest limit that the tool's schema allows. Asked for more, it would refuse every query."""
    name = next((name for name, value in arguments.items() if value == "{limit}"), None)
    takes = tool.input_schema.get("properties")
    match takes.get(name) if isinstance(takes, dict) else None:
        case {"maximum": int(most) | float(most)} | {
            "anyOf": [{"maximum": int(most) | float(most)}, *_]
        }:
            return int(most)
    return None


def _texts(result: types.CallToolResult) -> list[str]:
    return [
        block.text for block in result.content if isinstance(block, types.TextContent)
    ]


def _unwrapped(structured: Any) -> Any:
    """The SDKs put what is not an object under `result`."""
    return (
        structured["result"]
        if isinstance(structured, dict) and list(structured) == ["result"]
        else structured
    )


def _content(result: types.CallToolResult) -> Any:
    """The reply in a result's blocks: links to files, else JSON (with any prose around it), else lines."""
    resources = [getattr(block, "resource", block) for block in result.content]
    if links := [
        str(resource.uri) for resource in resources if hasattr(resource, "uri")
    ]:
        return links
    texts, values = _texts(result), []
    for text in texts:
        with contextlib.suppress(ValueError, RecursionError):
            values.append(json.loads(text))
    if values:
        return values[0] if len(values) == 1 else values
    if not texts and (result.content or result.structured_content is not None):
        return result.structured_content
    return "\n".join(texts)
