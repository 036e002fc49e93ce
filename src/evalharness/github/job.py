"""The Action's inputs, which action.yml hands to each step as environment variables."""

import os
from dataclasses import dataclass
from pathlib import Path

from evalharness.findings import InputError, input_error
from evalharness.github.event import Event
from evalharness.terms import Shard

_MODES = ("compare", "verify", "publish")
# These events hold secrets even for a fork's change. Each has one mode that is safe.
_SAFE_MODES = {"pull_request_target": "verify", "workflow_run": "publish"}


def action_input(name: str) -> str:
    """Empty where it is not set, or where action.yml does not give it to this step."""
    return os.environ.get(f"EVALHARNESS_ACTION_{name}", "").strip()


@dataclass(frozen=True)
class ActionJob:
    """What all steps know."""

    event: Event
    mode: str
    shard: Shard | None
    directory: Path  # the project's
    folder: Path  # for this use of the Action alone, and outside the workspace

    @classmethod
    def from_environment(cls) -> "ActionJob":
        return cls(
            event=Event.from_environment(),
            mode=action_input("MODE") or "compare",
            shard=_shard(),
            directory=Path(action_input("WORKING_DIRECTORY") or ".").absolute(),
            folder=Path(action_input("FOLDER")),
        )

    @property
    def sides_file(self) -> Path:
        return self.folder / "sides.json"

    @property
    def report_file(self) -> Path:
        return self.folder / "report.md"

    @property
    def result_file(self) -> Path:
        if self.shard is None:
            return self.folder / "result.json"
        # Artifacts that are downloaded into one folder need names of their own.
        return self.folder / f"result-{self.shard.index}-of-{self.shard.count}.json"


def _shard() -> Shard | None:
    try:
        return Shard.parse(action_input("SHARD"))
    except ValueError:  # `check_inputs` tells a wrong one from none
        return None


def check_inputs(job: ActionJob) -> None:
    _check_mode(job.mode, job.event.name)
    shard = action_input("SHARD")
    if shard and (job.shard is None or job.mode != "compare"):
        hint = "Write I/N, such as 2/3, and only with `mode: compare`."
        raise _bad_input(f"`shard` is `{shard}`", hint)
    if job.mode == "publish" and not action_input("RESULT"):
        hint = "Name the saved result, or a folder of shards."
        raise _bad_input("`mode: publish` needs `result`", hint)
    for switch in ("comment", "history", "upload"):
        value = action_input(switch.upper())
        if value.lower() not in ("", "true", "false"):
            raise _bad_input(f"`{switch}` is `{value}`", "Use true or false.")
    if job.mode != "publish" and not job.directory.is_dir():
        message = f"`{action_input('WORKING_DIRECTORY')}` is not a folder"
        raise _bad_input(message, "Correct `working-directory`.")


def _check_mode(mode: str, event_name: str) -> None:
    if mode not in _MODES:
        raise _bad_input(f"`mode` is `{mode}`", f"Use one of: {', '.join(_MODES)}.")
    if mode == "compare" and event_name in _SAFE_MODES:
        message = (
            "`mode: compare` runs the change's code, "
            f"which `{event_name}` would trust with secrets"
        )
        hint = f"Compare on `pull_request`. Use `mode: {_SAFE_MODES[event_name]}` here."
        raise _bad_input(message, hint)
    if mode == "verify" and event_name == "workflow_run":
        message = (
            "under `workflow_run`, `mode: verify` would check the default branch "
            "and not the change"
        )
        raise _bad_input(message, "Verify on `pull_request_target`.")


def _bad_input(message: str, hint: str) -> InputError:
    return input_error("action-input", message, hint=hint)
