"""Which tool of an MCP server to call, what to send it, and what its result holds."""

import contextlib
import json
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

from evalharness.findings import did_you_mean
from evalharness.targets.searchers.failures import CannotStart, Unreadable
from evalharness.targets.searchers.replies import read_reply
from evalharness.targets.searchers.settings import ReplyMapping

if TYPE_CHECKING:
    from mcp.types import CallToolResult, Tool

_DEFAULT_ARGUMENTS = {"query": "{query}", "limit": "{limit}"}


def choose_tool(name: str | None, tools: Mapping[str, "Tool"]) -> "Tool":
    """The named tool, or else the one that must be the search. Raises CannotStart."""
    offered = ", ".join(f"`{tool}`" for tool in tools) or "none"
    if name:
        if name not in tools:
            reason = f"the server has no tool `{name}`; it has {offered}"
            raise CannotStart(reason, did_you_mean(name, tools))
        return tools[name]

    candidates = list(tools)
    if len(candidates) > 1:
        candidates = [tool for tool in candidates if "search" in tool.lower()]
    if len(candidates) != 1:
        raise CannotStart(
            f"name the server's search tool with `searcher.tool`; it has {offered}"
        )
    return tools[candidates[0]]


def default_arguments(tool: "Tool") -> dict[str, str]:
    """`query`, and `limit` where the tool takes it. Raises CannotStart."""
    parameters = tool.input_schema.get("properties") or _DEFAULT_ARGUMENTS
    required = tool.input_schema.get("required") or ()
    arguments = {
        name: value for name, value in _DEFAULT_ARGUMENTS.items() if name in parameters
    }
    if "query" in arguments and set(required) <= arguments.keys():
        return arguments
    names = ", ".join(f"`{name}`" for name in parameters)
    raise CannotStart(
        f"the tool `{tool.name}` takes {names}; "
        "say what to send with `searcher.arguments`"
    )


def max_limit(tool: "Tool", arguments: Mapping[str, Any]) -> int | None:
    """The highest limit that the schema allows. Above it, every query would fail."""
    parameters = tool.input_schema.get("properties")
    names = [name for name, value in arguments.items() if value == "{limit}"]
    if not names or not isinstance(parameters, dict):
        return None
    match parameters.get(names[0]):
        case {"maximum": int(maximum) | float(maximum)}:
            return int(maximum)
        case {"anyOf": [{"maximum": int(maximum) | float(maximum)}, *_]}:  # or null
            return int(maximum)
    return None


def read_result(result: "CallToolResult", mapping: ReplyMapping) -> list[str]:
    """The files in a tool's result. Raises SearchFailed."""
    if mapping.pattern:
        return read_reply(text_of(result), mapping)
    if result.structured_content is not None:
        with contextlib.suppress(Unreadable):
            return read_reply(_unwrapped(result.structured_content), mapping)
    return read_reply(_reply_in_blocks(result), mapping)


def text_of(result: "CallToolResult") -> str:
    return "\n".join(_texts(result))


def _texts(result: "CallToolResult") -> list[str]:
    return [block.text for block in result.content if block.type == "text"]


def _unwrapped(structured: Any) -> Any:
    """The SDKs put what is not an object under `result`."""
    if isinstance(structured, dict) and list(structured) == ["result"]:
        return structured["result"]
    return structured


def _reply_in_blocks(result: "CallToolResult") -> Any:
    """Links to files, else the blocks that are JSON, else all the text."""
    if links := _links(result):
        return links

    texts = _texts(result)
    values = []
    for text in texts:
        with contextlib.suppress(ValueError, RecursionError):
            values.append(json.loads(text))
    if len(values) == 1:
        return values[0]
    if values:
        return values

    is_empty = not result.content and result.structured_content is None
    if texts or is_empty:
        return "\n".join(texts)
    return result.structured_content  # unreadable, which must not pass for no results


def _links(result: "CallToolResult") -> list[str]:
    links = []
    for block in result.content:
        if block.type == "resource_link":
            links.append(str(block.uri))
        elif block.type == "resource":
            links.append(str(block.resource.uri))
    return links
