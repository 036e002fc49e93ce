"""What the runner says of this job: its event, and the Action's inputs."""

import json
import os
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from evalharness.findings import InputError, input_error
from evalharness.system.files import read_text
from evalharness.terms import Shard

_MODES = ("compare", "verify", "publish")
# These events hold secrets even for a fork's change. Each has one mode that is safe.
_SAFE_MODES = {"pull_request_target": "verify", "workflow_run": "publish"}


@dataclass(frozen=True)
class Event:
    name: str
    payload: Any
    repository: str
    api_url: str
    server_url: str

    @classmethod
    def from_environment(cls) -> "Event":
        api_url = os.environ.get("GITHUB_API_URL") or "https://api.github.com"
        server_url = os.environ.get("GITHUB_SERVER_URL") or "https://github.com"
        return cls(
            name=os.environ.get("GITHUB_EVENT_NAME", ""),
            payload=_read_payload(),
            repository=os.environ.get("GITHUB_REPOSITORY", ""),
            api_url=api_url.rstrip("/"),
            server_url=server_url.rstrip("/"),
        )

    def get(self, path: str) -> str:
        """The payload's value at a dotted path, or "" where there is none."""
        value = self.payload
        for key in path.split("."):
            if not isinstance(value, dict) or value.get(key) is None:
                return ""
            value = value[key]
        return str(value)

    @property
    def pull_request(self) -> int | None:
        number = self.get("pull_request.number") or self.get("number")
        ref = os.environ.get("GITHUB_REF", "")
        if not number and ref.startswith("refs/pull/"):  # such as refs/pull/7/merge
            number = ref.split("/")[2]
        return _whole_number(number)

    @property
    def is_for_a_pull_request(self) -> bool:
        """A `workflow_run` is, if an open one is still at its commit."""
        return self.pull_request is not None or self.name == "workflow_run"

    @property
    def run(self) -> tuple[int, int]:
        """The id and attempt of the run that did the measuring. Ids grow with time."""
        if run_id := self.get("workflow_run.id"):
            attempt = self.get("workflow_run.run_attempt")
        else:
            run_id = os.environ.get("GITHUB_RUN_ID", "")
            attempt = os.environ.get("GITHUB_RUN_ATTEMPT", "")
        return _whole_number(run_id) or 0, _whole_number(attempt) or 0


def _read_payload() -> Any:
    path = os.environ.get("GITHUB_EVENT_PATH")
    if not path:
        return None
    try:
        return json.loads(read_text(Path(path), path))
    except ValueError as error:
        raise input_error(
            "event",
            f"not valid JSON: {error}",
            path=path,
            hint="GITHUB_EVENT_PATH should name the payload that GitHub wrote.",
        ) from error


def _whole_number(text: str) -> int | None:
    return int(text) if text.isdecimal() else None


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
