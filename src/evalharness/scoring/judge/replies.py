"""The JSON value in a reply from Claude.

The text of each ValueError completes "the reply …".
"""

import json
import re
from typing import Any

_CUT_OFF = ("max_tokens", "model_context_window_exceeded")
_CODE_FENCE = re.compile(r"```(?:json)?(.*)```", re.DOTALL | re.IGNORECASE)


class CutOff(Exception):
    """The reply ran out of room, as it would again for the same request."""


class Refusal(Exception):
    """Claude declined, as it would again. The text is its reason."""


def value_of(message: Any) -> Any:
    """Raises CutOff, Refusal or ValueError."""
    text = _text_of(message).strip()
    # Only a fence around the whole reply: one amid prose may quote the graded output.
    if fenced := _CODE_FENCE.fullmatch(text):
        text = fenced[1]
    return parse_json(text)


def parse_json(text: str | bytes) -> Any:
    try:
        return json.loads(text)
    except (ValueError, RecursionError):
        raise ValueError("was not JSON") from None


def _text_of(message: Any) -> str:
    stop_reason = message["stop_reason"]
    if stop_reason in _CUT_OFF:
        raise CutOff
    if stop_reason == "refusal":
        details = message.get("stop_details") or {}
        said = filter(None, [details.get("category"), details.get("explanation")])
        raise Refusal(": ".join(said) or _joined_blocks(message) or "no reason given")
    if stop_reason != "end_turn":
        raise ValueError(f"ended with `{stop_reason}`")
    return _joined_blocks(message)


def _joined_blocks(message: Any) -> str:
    blocks = message["content"]
    return "".join(block["text"] for block in blocks if block["type"] == "text")
