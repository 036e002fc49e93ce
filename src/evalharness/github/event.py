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
        payload = None
        if path := os.environ.get("GITHUB_EVENT_PATH"):
            try:
                payload = json.loads(read_text(Path(path), path))
            except ValueError as error:
                hint = "GITHUB_EVENT_PATH should name the payload that GitHub wrote."
                raise input_error(
                    "event", f"not valid JSON: {error}", path=path, hint=hint
                ) from error
        return cls(
            os.environ.get("GITHUB_EVENT_NAME", ""),
            payload,
            os.environ.get("GITHUB_REPOSITORY", ""),
            (os.environ.get("GITHUB_API_URL") or "https://api.github.com").rstrip("/"),
            (os.environ.get("GITHUB_SERVER_URL") or "https://github.com").rstrip("/"),
        )

    def get(self, path: str) -> str:
        """The payload's value at a dotted path, or "" where there is none."""
        value = self.payload
        for key in path.split("."):
            value = value.get(key) if isinstance(value, dict) else None
        return "" if value is None else str(value)

    @property
    def pull_request(self) -> int | None:
        ref = os.environ.get("GITHUB_REF", "")
        from_ref = ref.split("/")[2] if ref.startswith("refs/pull/") else ""
        number = self.get("pull_request.number") or self.get("number") or from_ref
        return int(number) if number.isdecimal() else None

    @property
    def run(self) -> tuple[int, int]:
        """The id and attempt of the run that did the measuring. Ids grow with time."""
        own = (
            os.environ.get("GITHUB_RUN_ID", ""),
            os.environ.get("GITHUB_RUN_ATTEMPT", ""),
        )
        triggering = (self.get("workflow_run.id"), self.get("workflow_run.run_attempt"))
        run_id, attempt = (
            int(text) if text.isdecimal() else 0
            for text in (triggering if triggering[0] else own)
        )
        return run_id, attempt
