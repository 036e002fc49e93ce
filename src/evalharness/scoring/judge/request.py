"""A question for Claude, and the lack of an answer, as plain data."""

import os
from dataclasses import dataclass, replace
from typing import Any


@dataclass(frozen=True)
class ClaudeRequest:
    system: str
    message: str
    schema: dict[str, Any]  # of the reply
    max_tokens: int = 8_000  # thinking included
    timeout: float = 120  # seconds a try

    def with_more_room(self) -> "ClaudeRequest":
        return replace(self, max_tokens=2 * self.max_tokens, timeout=2 * self.timeout)


@dataclass(frozen=True)
class NoAnswer:
    reason: str
    rule: str | None = None  # of the warning, where it gave one
    hint: str | None = None


def base_url() -> str:
    configured = os.environ.get("ANTHROPIC_BASE_URL", "").strip().rstrip("/")
    return configured or "https://api.anthropic.com"


def closed_object(**properties: Any) -> dict[str, Any]:
    """The only kind of object that structured output allows."""
    return {
        "type": "object",
        "properties": properties,
        "required": list(properties),
        "additionalProperties": False,
    }
