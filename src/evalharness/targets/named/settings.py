"""A `[targets.NAME]` table. Class names and docstrings go into the JSON schema."""

from abc import abstractmethod

from pydantic import Field

from evalharness.process import Workspace
from evalharness.targets.external.settings import (
    Address,
    CalleeSettings,
    CommandLine,
    HttpSettings,
)
from evalharness.targets.named.responders import (
    CommandResponder,
    HttpResponder,
    Responder,
)


class NamedSettings(CalleeSettings):
    role = "target"

    @property
    def request(self) -> object:
        """Where it `is_shared`, two sides with equal requests ask the same thing."""
        return self

    @abstractmethod
    def open(self, name: str, workspace: Workspace) -> Responder:
        """One side's responder, not yet started. `name` is that of its table."""


class CommandTarget(NamedSettings):
    command_keys = ("command",)

    command: CommandLine = Field(
        description="Run for each case, with `input.args` as JSON on stdin."
    )

    def open(self, name: str, workspace: Workspace) -> Responder:
        return CommandResponder(self.role, self.command, workspace)


class HttpTarget(HttpSettings, NamedSettings):
    http: Address = Field(description="The address to which `input.args` is POSTed.")

    @property
    def request(self) -> object:
        """A header may choose a version of the service, as the address may."""
        return self.http, self.headers

    def open(self, name: str, workspace: Workspace) -> Responder:
        return HttpResponder(name, self, workspace)
