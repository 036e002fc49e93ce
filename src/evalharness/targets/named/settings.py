"""A `[targets.NAME]` table. Class names and docstrings go into the JSON schema."""

from typing import Annotated, Any

from pydantic import Discriminator, Field, Tag

from evalharness.targets.external.settings import (
    Address,
    CalleeSettings,
    CommandLine,
    HttpSettings,
)


class CommandTarget(CalleeSettings):
    role = "target"
    command_keys = ("command",)

    command: CommandLine = Field(
        description="Run for each case, with `input.args` as JSON on stdin."
    )


class HttpTarget(HttpSettings):
    role = "target"

    http: Address = Field(description="The address to which `input.args` is POSTed.")


def _tag_of(value: Any) -> str | None:
    """Which member of the union the value means. A model's tag is its class name."""
    if not isinstance(value, dict):
        return type(value).__name__
    if ("command" in value) == ("http" in value):
        return None
    return "CommandTarget" if "command" in value else "HttpTarget"


TargetSettings = Annotated[
    Annotated[CommandTarget, Tag("CommandTarget")]
    | Annotated[HttpTarget, Tag("HttpTarget")],
    Discriminator(
        _tag_of,
        custom_error_type="target",
        custom_error_message="should be a table with one of `command` and `http`",
    ),
]
