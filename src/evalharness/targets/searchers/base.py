"""What the runner asks of a searcher."""

import os
import re
from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from typing import Any

from evalharness.targets.causes.evidence import ErrorFacts, Evidence
from evalharness.targets.searchers.failures import CannotStart, NotReady, SearchFailed

POLL_SECONDS = 0.1

_PLACEHOLDER = re.compile(r"\{(\w+)\}")


class Searcher(ABC):
    description: str  # for the report's Method section
    concurrent = False  # whether it may be asked several queries at once
    exclusive = False  # whether it needs something that the other side's would need too
    patience = 0.0  # seconds for which it may answer that it is still indexing

    def start(self) -> bool:
        """Called before each query, and not timed. True where it may be indexing anew. Raises CannotStart."""
        return False

    @abstractmethod
    def search(self, query: str, limit: int) -> list[str]:
        """The files as the searcher names them, best first. Raises SearchFailed."""

    def unset_variables(self) -> tuple[str, ...] | None:
        """Those that it has looked up in vain. None where that cannot be seen."""
        return None

    def close(self) -> None:  # noqa: B027
        """Stop all processes."""


def fill(template: Any, values: Mapping[str, Any]) -> Any:
    """Put values for their `{names}`, in one pass so that braces in a query stay. Others are left alone."""
    if isinstance(template, dict):
        return {key: fill(item, values) for key, item in template.items()}
    if isinstance(template, list):
        return [fill(item, values) for item in template]
    if not isinstance(template, str):
        return template
    if whole := _PLACEHOLDER.fullmatch(
        template
    ):  # keeps its type: a limit is a number in JSON
        return values.get(whole[1], template)
    return _PLACEHOLDER.sub(lambda found: str(values.get(found[1], found[0])), template)


def fill_command(command: Sequence[str], values: Mapping[str, Any]) -> list[str]:
    return [str(fill(word, values)) for word in command]


def not_started(command: Sequence[str], error: OSError) -> CannotStart:
    cause = error.strerror
    evidence = None
    if isinstance(error, FileNotFoundError) and os.path.dirname(command[0]):
        evidence = Evidence((ErrorFacts(path=command[0]),))
    elif isinstance(error, FileNotFoundError):
        cause = "it is not on PATH"
    return CannotStart(
        f"cannot start the searcher `{command[0]}`: {cause}", evidence=evidence
    )


def not_ready(seconds: float, last: SearchFailed) -> CannotStart:
    reason = f"the searcher was not ready within `start_timeout` ({seconds:g} s): {last.reason}"
    return CannotStart(reason, last.detail, error=NotReady.error)


def with_last_words(reason: str, log: str) -> str:
    """Add the line of a process's log that most likely says what went wrong."""
    lines = [line.strip() for line in log.splitlines() if line.strip()]
    errors = [
        line
        for line in lines
        if re.match(r"(?i)[\w.]*(?:error|exception|fatal|panic)\b", line)
    ]
    return f"{reason}: {(errors or lines)[-1]}" if lines else reason
