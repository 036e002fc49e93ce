"""Code that is called one case at a time, and the settings that say how to reach it."""

import re
import time
from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from typing import Annotated, Any, ClassVar, NamedTuple, Self

from pydantic import Field, model_validator

from evalharness.findings import shorten
from evalharness.formats.models import Seconds, Strict, Text
from evalharness.targets.external.failures import CallFailed, NotReady, never_ready

POLL_SECONDS = 0.1  # between tries, while it starts or indexes

_CommandWord = Annotated[str, Field(pattern=r"^[^\x00]*$")]
CommandLine = Annotated[list[_CommandWord], Field(min_length=1)]

_PLACEHOLDER = re.compile(r"\{(\w+)\}")  # {query}


class Callee:
    role = "target"  # what messages call it
    description: str  # for the report's Method section
    concurrent = False  # whether it may be given several cases at once
    exclusive = False  # whether the two sides must take turns, as at a fixed port
    indexing_timeout = 0.0  # seconds for which it may say that it is not ready

    def start(self) -> bool:
        """Called before each case, and not timed. Raises CannotStart.

        Returns True where it has just started, and may not be ready.
        """
        return False

    def unset_variables(self) -> tuple[str, ...]:
        """Those that it has looked up in vain, where that can be seen."""
        return ()

    def close(self) -> None:
        """Stop all processes."""


class Response(NamedTuple):
    text: str
    is_json: bool = False  # by its own account
    status: int = 200  # where it came over HTTP
    retry_after: str | None = None


class Responder(Callee, ABC):
    """It answers with text, as a command, a service or a model does."""

    concurrent = True
    note_memory: Callable[[int], None] | None = None  # told the bytes that a call holds

    @abstractmethod
    def respond(self, case_id: str, arguments: bytes) -> Response:
        """`arguments` is JSON. Raises CallFailed."""


class CalleeSettings(Strict):
    """A table of the config that says how to reach the code."""

    role: ClassVar[str] = Callee.role  # what messages call the code
    # The fields that hold a command, which a checkout points at its own files.
    command_keys: ClassVar[tuple[str, ...]] = ()

    @property
    def is_shared(self) -> bool:
        """Whether both sides would ask one running service."""
        return False

    @property
    def request(self) -> object:
        """Where it `is_shared`, two sides with equal requests ask the same thing."""
        return self

    def asks_same_service(self, other: object) -> bool:
        """`other` is what the other side's config has in this table's place."""
        if not isinstance(other, CalleeSettings):
            return False
        return self.is_shared and other.is_shared and self.request == other.request

    @property
    def commands(self) -> dict[str, list[str]]:
        """By key, those that are set."""
        every = {key: getattr(self, key) for key in self.command_keys}
        return {key: words for key, words in every.items() if words}


class StartupSettings(CalleeSettings):
    """For code that lives for the whole run, and may need time to get ready."""

    ready: Text | None = Field(
        None, description="An address or MCP tool to ask until it is ready."
    )
    ready_text: Text | None = Field(
        None, description="What the reply of `ready` holds once it is."
    )
    start_timeout: Seconds = Field(120, description="Seconds to start and get ready.")

    @model_validator(mode="after")
    def _check_ready(self) -> Self:
        if self.ready_text and not self.ready:
            raise ValueError(
                "has `ready_text` but no `ready` whose reply could hold it"
            )
        return self

    def wait_until_ready(self, probe: Callable[[float], None], deadline: float) -> None:
        """Call `probe(seconds left)` until no NotReady comes. Raises CannotStart."""
        while True:
            try:
                return probe(max(deadline - time.monotonic(), POLL_SECONDS))
            except NotReady as busy:
                if time.monotonic() > deadline:
                    raise never_ready(self.role, self.start_timeout, busy) from None
            except CallFailed as failure:
                raise failure.at_start() from None
            time.sleep(POLL_SECONDS)

    def check_ready_reply(self, reply: str) -> None:
        """Raises NotReady where the reply of `ready` says to wait."""
        wanted = self.ready_text
        if wanted and _without_spaces(wanted) not in _without_spaces(reply):
            reason = f"the reply of `ready` lacks `{wanted}`"
            raise NotReady(reason, shorten(reply, 1000))


def _without_spaces(text: str) -> str:
    return "".join(text.split())


def fill(template: Any, values: Mapping[str, Any]) -> Any:
    """Put in the values for their `{names}`. Other braces are left alone."""
    if isinstance(template, dict):
        return {key: fill(item, values) for key, item in template.items()}
    if isinstance(template, list):
        return [fill(item, values) for item in template]
    if not isinstance(template, str):
        return template

    # A placeholder on its own keeps its type, so that a limit is a number in JSON.
    if alone := _PLACEHOLDER.fullmatch(template):
        return values.get(alone[1], template)

    def value_of(placeholder: re.Match[str]) -> str:
        return str(values.get(placeholder[1], placeholder[0]))

    # One pass, so that braces in a query stay as they are.
    return _PLACEHOLDER.sub(value_of, template)


def fill_command(command: Sequence[str], values: Mapping[str, Any]) -> list[str]:
    return [str(fill(word, values)) for word in command]
