"""The two small languages in a scenario: a `path`, and a mock's `sideEffect`."""

import json
import re

_PATH_STEP = re.compile(
    r"""
      \. (?P<name> [^.\[\]\s]+ )                        # .total
    | \[ (?P<index> -?[0-9]{1,18} ) \]                  # [0]
    | \[ (?P<double_quoted> "(?:[^"\\]|\\.)*+" ) \]     # ["a.b"], with JSON's escapes
    | \[ ' (?P<single_quoted> [^']* ) ' \]              # ['a.b'], with none
    """,
    re.VERBOSE,
)
_BAD_PATH = 'should look like `a.b[0]`, `[0]` or `["a.b"]`'

_SIDE_EFFECT = r"""(?isx)
    (?:raises?|throws?) \s+
    (?P<error_type> [A-Za-z_$] [\w$.]*+ ) \s*+  # ValueError, or httpx.ReadTimeout
    (?: : \s*+ (?P<message> .* ) )?
"""


def parse_path(path: str) -> list[str | int]:
    """The steps of `a.b[0]`, `[0]` or `["a.b"]`. Raises ValueError."""
    if path and not path.startswith("["):
        path = f".{path}"  # so that the first name is like any other
    steps = []
    offset = 0
    while offset < len(path):
        step = _PATH_STEP.match(path, offset)
        if step is None:
            raise ValueError(_BAD_PATH)
        steps.append(_step_key(step))
        offset = step.end()
    return steps


def _step_key(step: re.Match[str]) -> str | int:
    if step["name"]:
        return step["name"]
    if step["index"]:
        return int(step["index"])
    if step["double_quoted"]:
        try:
            return str(json.loads(step["double_quoted"]))
        except ValueError:
            raise ValueError(_BAD_PATH) from None
    return step["single_quoted"]


def parse_side_effect(text: str) -> tuple[str, str]:
    """The error type and message of `raises ValueError: text`. Raises ValueError."""
    match = re.fullmatch(_SIDE_EFFECT, text.strip())
    if match is None:
        raise ValueError(
            "should look like `raises ConnectionError` or `raises ValueError: text`"
        )
    return match["error_type"], match["message"] or ""
