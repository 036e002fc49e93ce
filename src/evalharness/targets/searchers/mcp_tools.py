"""Which tool of an MCP server to call, what to send it, and what its result holds."""

import contextlib
import json
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

from evalharness.findings import did_you_mean
from evalharness.targets.external.failures import CannotStart, Unreadable
from evalharness.targets.searchers.base import ResultUnit
from evalharness.targets.searchers.replies import read_reply
from evalharness.targets.searchers.settings import ReplyMapping
from evalharness.targets.searchers.status import with_normal_keys

if TYPE_CHECKING:
    from mcp.types import CallToolResult, Tool

_DEFAULT_ARGUMENTS = {"query": "{query}", "limit": "{limit}"}
# What tools call their limit, in any case and with or without `_`. Earlier names win.
_LIMIT_NAMES = ("limit", "topk", "k", "nresults", "maxresults", "numresults", "topn")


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
    """`query`, and the limit where the tool takes one. Raises CannotStart."""
    parameters = tool.input_schema.get("properties") or _DEFAULT_ARGUMENTS
    required = tool.input_schema.get("required") or ()
    arguments = {"query": "{query}"}
    if limit := _limit_name(parameters):
        arguments[limit] = "{limit}"
    if "query" in parameters and set(required) <= arguments.keys():
        return arguments
    names = ", ".join(f"`{name}`" for name in parameters)
    raise CannotStart(
        f"the tool `{tool.name}` takes {names}; "
        "say what to send with `searcher.arguments`"
    )


def _limit_name(parameters: Mapping[str, Any]) -> str | None:
    spellings = with_normal_keys({name: name for name in parameters})
    return next((spellings[name] for name in _LIMIT_NAMES if name in spellings), None)


def max_limit(tool: "Tool", arguments: Mapping[str, Any]) -> int | None:
    """The highest limit that the schema allows. Above it, every query would fail."""
    parameters = tool.input_schema.get("properties")
    names = [name for name, value in arguments.items() if value == "{limit}"]
    if not names or not isinstance(parameters, dict):
        return None
    return _maximum(parameters.get(names[0]))


def _maximum(schema: Any) -> int | None:
    match schema:
        case {"maximum": int(maximum) | float(maximum)}:
            return int(maximum)
        case {"exclusiveMaximum": int(above) | float(above)}:
            return int(above) - 1
        case {"anyOf": [number, *_]}:  # or null
            return _maximum(number)
    return None


def read_result(
    result: "CallToolResult", mapping: ReplyMapping, unit: ResultUnit
) -> list[str]:
    """The files in a tool's result. Raises CallFailed."""
    if mapping.pattern:
        return read_reply(text_of(result), mapping, unit)
    if result.structured_content is not None:
        with contextlib.suppress(Unreadable):
            return read_reply(_unwrapped(result.structured_content), mapping, unit)
    return read_reply(_reply_in_blocks(result), mapping, unit)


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
    if len(values) == 1 and not isinstance(values[0], int | float):
        return values[0]
    if any(not isinstance(value, int | float) for value in values):  # a number is an id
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
