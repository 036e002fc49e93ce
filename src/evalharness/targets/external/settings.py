"""The settings that searchers and named targets share."""

from typing import Annotated, ClassVar, Self
from urllib.parse import urlsplit

from pydantic import AfterValidator, Field, model_validator

from evalharness.findings import shorten
from evalharness.formats.models import Seconds, Strict, Text
from evalharness.targets.external.failures import NotReady

_CommandWord = Annotated[str, Field(pattern=r"^[^\x00]*$")]
CommandLine = Annotated[list[_CommandWord], Field(min_length=1)]


def _check_address(address: str) -> str:
    try:
        parts = urlsplit(address.replace("{port}", "1"))
        valid = parts.scheme in ("http", "https") and parts.hostname and parts.port != 0
    except ValueError:
        valid = False
    if not valid:
        raise ValueError("should be an address such as `http://127.0.0.1:8000/search`")
    if "@" in parts.netloc:
        raise ValueError("should hold no credentials; send them in `headers`")
    return address


Address = Annotated[str, AfterValidator(_check_address)]


class CalleeSettings(Strict):
    """A table of the config that says how to reach the code."""

    role: ClassVar[str]  # what messages call the code
    # The fields that hold a command, which a checkout points at its own files.
    command_keys: ClassVar[tuple[str, ...]] = ()

    @property
    def is_shared(self) -> bool:
        """Whether both sides would ask one running service."""
        return False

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

    def check_ready_reply(self, reply: str) -> None:
        """Raises NotReady where the reply of `ready` says to wait."""
        wanted = self.ready_text
        if wanted and _without_spaces(wanted) not in _without_spaces(reply):
            reason = f"the reply of `ready` lacks `{wanted}`"
            raise NotReady(reason, shorten(reply, 1000))


def _without_spaces(text: str) -> str:
    return "".join(text.split())


class HttpSettings(StartupSettings):
    # The statuses with which the service asks us to wait.
    busy_statuses: ClassVar[tuple[int, ...]] = (425, 503)
    command_keys = ("start",)

    http: Address
    headers: dict[str, str] = Field(
        {}, description="Request headers; ${NAME} reads the environment."
    )
    start: CommandLine | None = Field(
        None, description="Starts the service, once a side; {port} is a free port."
    )

    @model_validator(mode="after")
    def _check_port(self) -> Self:
        port_in_address = "{port}" in self.http
        port_in_command = any("{port}" in word for word in self.start or ())
        if port_in_address != port_in_command:
            raise ValueError(
                "should have {port} in both `http` and `start`, or in neither"
            )
        return self

    @property
    def is_shared(self) -> bool:
        return not self.start
