"""Cells that hold a value as JSON, Python or NumPy writes it."""

import ast
import json
import re
from typing import Any

# `['a.py', 'b.py']` as Python prints it, and `['a.py' 'b.py']` as NumPy does.
_QUOTED = re.compile(r""" '([^']*+)' | "([^"]*+)" """, re.VERBOSE)
_AROUND_QUOTED = re.compile(r"(?:array|dtype=object|nan|None|[\s,;|()\[\]{}])*+")
_MAX_LITERAL = 100_000


def quoted_items(cell: str) -> list[str] | None:
    """For a cell that is all quoted texts, whose quotes hold each together."""
    quoted = [single or double for single, double in _QUOTED.findall(cell)]
    if not quoted or not _AROUND_QUOTED.fullmatch(_QUOTED.sub("", cell)):
        return None
    return [item.strip() for item in quoted if item.strip()]


def structure_in(cell: str) -> list[Any] | dict[str, Any] | None:
    """For a cell that holds JSON, or objects as Python prints them."""
    text = cell.strip()
    if not text.startswith(("[", "{")) or len(text) > _MAX_LITERAL:
        return None
    try:
        value = json.loads(text)
    except (ValueError, RecursionError):
        value = _python_objects(text)
    is_numbers = isinstance(value, list) and not any(
        isinstance(item, str | list | dict) for item in value
    )
    return None if is_numbers or not isinstance(value, list | dict) else value


def _python_objects(text: str) -> Any:
    # Python would join NumPy's `['a.py' 'b.py']` into one name.
    if not text.startswith(("[{", "{", "[(")):
        return None
    try:
        return json.loads(json.dumps(ast.literal_eval(text)))
    except (ValueError, TypeError, SyntaxError, RecursionError, MemoryError):
        return None
