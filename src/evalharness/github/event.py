"""What GitHub's environment variables and event payload say about this run."""

import json
import os
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from evalharness.files import read_text
from evalharness.findings import input_error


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
    if not text.isdecimal():
        return None
    return int(text)
