"""The kinds of `[targets.NAME]` table, and calling one. It answers as a worker does.

The kinds' class names and docstrings go into the JSON schema.
"""

import json
from abc import abstractmethod
from collections.abc import Mapping
from functools import partial
from pathlib import PureWindowsPath
from typing import Annotated, Any, NamedTuple

from pydantic import AfterValidator, Field

from evalharness.findings import shorten
from evalharness.formats.models import RelativePath, Text
from evalharness.llm.providers import ProviderName
from evalharness.privacy.printed import HEADING
from evalharness.system.process import Workspace
from evalharness.targets.causes.evidence import evidence_in_text
from evalharness.targets.external.callee import (
    CalleeSettings,
    CommandLine,
    Responder,
    Response,
)
from evalharness.targets.external.calling import ExternalTarget
from evalharness.targets.external.endpoint import Address, Endpoint, HttpSettings
from evalharness.targets.external.failures import CallFailed, Unreadable
from evalharness.targets.external.programs import Command
from evalharness.targets.target import Unanswered
from evalharness.targets.workers.explaining import ROOT, Scrubber
from evalharness.targets.workers.protocol import Reply
from evalharness.targets.workers.values import parse_json


class NamedSettings(CalleeSettings):
    @property
    def files(self) -> list[str]:
        """Those that are the code under test, besides what its commands run."""
        return []

    @abstractmethod
    def open(self, name: str, workspace: Workspace) -> Responder:
        """One side's responder, not yet started. `name` is that of its table."""


class CommandTarget(NamedSettings):
    command_keys = ("command",)

    command: CommandLine = Field(
        description="Run for each case, with `input.args` as JSON on stdin."
    )

    def open(self, name: str, workspace: Workspace) -> Responder:
        return Command(self.command, workspace)


class HttpTarget(HttpSettings, NamedSettings):
    http: Address = Field(description="The address to which `input.args` is POSTed.")

    def open(self, name: str, workspace: Workspace) -> Responder:
        return Endpoint(self, table_of(name), workspace)


def _check_own_file(path: str) -> str:
    """Or both sides would read one file."""
    if PureWindowsPath(path).anchor or path.startswith("~/"):
        raise ValueError("should be a path relative to the project's root")
    return path


class PromptTarget(NamedSettings):
    prompt: Annotated[RelativePath, AfterValidator(_check_own_file)] = Field(
        description="A text file for the model; {{name}} takes a case's argument."
    )
    model: Text = Field(description="The model's id at its provider.")
    provider: ProviderName = "anthropic"

    @property
    def files(self) -> list[str]:
        return [self.prompt]

    def open(self, name: str, workspace: Workspace) -> Responder:
        from evalharness.targets.named.prompting import PromptResponder  # and asyncio

        return PromptResponder(self.prompt, self.provider, self.model, workspace)


class NamedCall(NamedTuple):
    arguments: Any
    expects_error: bool = False


class NamedCalls(ExternalTarget[Reply]):
    def __init__(
        self,
        name: str,
        settings: NamedSettings,
        calls: Mapping[str, NamedCall],
        workspace: Workspace,
        jobs: int | None,
    ) -> None:
        """`calls` has what each case asks, by id."""
        self._responder = settings.open(name, workspace)
        super().__init__(self._responder, workspace, jobs, self._without_root)
        self._responder.note_memory = self._throttle.note_memory
        self._calls = calls
        self._scrubber = Scrubber(workspace.root)
        # The suite was written for a value, and has no `parse: json`.
        self._returns_value = stands_for_function(name)
        self.method[f"Target {name}"] = self._responder.description

    def _ask(self, case_id: str) -> Reply:
        # JSON may hold half a surrogate pair, which this escapes as JSON does.
        text = json.dumps(self._calls[case_id].arguments, ensure_ascii=False)
        respond = partial(
            self._responder.respond, case_id, text.encode(errors="backslashreplace")
        )
        said, milliseconds, _ = self._timed(respond)
        return {**self._read(said), "milliseconds": milliseconds}

    def _read(self, said: Response) -> Reply:
        if said.is_json or self._returns_value:
            try:
                return {"value": parse_json(said.text), "parsed": True}
            except ValueError as error:
                if said.is_json:
                    reason = f"the target's reply is not the JSON it claims: {error}"
                    raise Unreadable(reason, shorten(said.text, 1000)) from None
        # As a shell does, since nearly every program ends its output with a line break.
        return {"value": said.text.rstrip("\r\n")}

    def _explain(self, case_id: str, failure: CallFailed) -> Reply | Unanswered:
        unanswered = super()._explain(case_id, failure)
        assert isinstance(unanswered, Unanswered)
        is_refusal = failure.is_refusal and not unanswered.outcome.is_unavailable
        if is_refusal and self._calls[case_id].expects_error:
            return _as_raised(failure)
        return unanswered

    def _without_root(self, text: str) -> str:
        return self._scrubber.text(text).replace(f"{ROOT}/", "")


def _as_raised(failure: CallFailed) -> Reply:
    """For `throws`. Its type is `exit code 2` or `HTTP 422`, or one that it names."""
    detail = failure.detail or ""
    message = detail.removeprefix(HEADING)
    named = evidence_in_text(message).errors[0].classes
    classes = [failure.error, *named]
    error = {"type": failure.error, "message": message}
    return {
        "value": error,
        "raised": {**error, "classes": classes, "is_printed": message != detail},
        "cause": failure.cause,
        "error": failure.error,
    }


def stands_for_function(name: str) -> bool:
    """An entry named `app/triage.py:classify` is called in place of that function."""
    return ":" in name


def table_of(name: str) -> str:
    """The entry's place in the config, as TOML spells it."""
    is_bare = name.isascii() and name.replace("_", "a").replace("-", "a").isalnum()
    return f"targets.{name}" if is_bare else f'targets."{name}"'
