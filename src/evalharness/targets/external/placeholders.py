"""Filling in `{query}` and the like, in a command, an address or a request."""

import re
from collections.abc import Mapping, Sequence
from typing import Any

_PLACEHOLDER = re.compile(r"\{(\w+)\}")  # {query}


def fill(template: Any, values: Mapping[str, Any]) -> Any:
    """Put in the values for their `{names}`. Other braces are left alone."""
    if isinstance(template, dict):
        return {key: fill(item, values) for key, item in template.items()}
    if isinstance(template, list):
        return [fill(item, values) for item in template]
    if not isinstance(template, str):
        return template

    # A placeholder on its own keeps its type, so that a limit is a number in JSON.
    if alone := _PLACEHOLDER.fullmatch(template):
        return values.get(alone[1], template)

    def value_of(placeholder: re.Match[str]) -> str:
        return str(values.get(placeholder[1], placeholder[0]))

    # One pass, so that braces in a query stay as they are.
    return _PLACEHOLDER.sub(value_of, template)


def fill_command(command: Sequence[str], values: Mapping[str, Any]) -> list[str]:
    return [str(fill(word, values)) for word in command]
