"""The two small languages inside a scenario: an assertion's `path` and a mock's `sideEffect`."""

import json
import re

_STEP = re.compile(
    r"""\.(?P<name>[^.\[\]\s]+)|\[(?:(?P<index>-?[0-9]{1,18})|(?P<json>"(?:[^"\\]|\\.)*+")|'(?P<quoted>[^']*)')\]"""
)
_SIDE_EFFECT = re.compile(
    r"(?:raises?|throws?)\s+([A-Za-z_$][\w$.]*+)\s*+(?::\s*+(.*))?", re.S | re.I
)


def parse_path(path: str) -> list[str | int]:
    """The steps of `a.b[0]`, `[0]` or `["a.b"]`. Raises ValueError."""
    text = path if not path or path.startswith("[") else f".{path}"
    steps: list[str | int] = []
    offset = 0
    while offset < len(text):
        step = _STEP.match(text, offset)
        try:
            if step is None:
                raise ValueError
            if step["index"]:
                steps.append(int(step["index"]))
            else:
                steps.append(
                    json.loads(step["json"])
                    if step["json"]
                    else step["name"] or step["quoted"]
                )
        except ValueError:
            raise ValueError('should look like `a.b[0]`, `[0]` or `["a.b"]`') from None
        offset = step.end()
    return steps


def parse_side_effect(text: str) -> tuple[str, str]:
    """The error type and the message of `raises ValueError: text`. Raises ValueError."""
    if match := _SIDE_EFFECT.fullmatch(text.strip()):
        return match[1], match[2] or ""
    raise ValueError(
        "should look like `raises ConnectionError` or `raises ValueError: text`"
    )
