"""Reading JSON that the code under test wrote."""

from typing import Any

from pydantic_core import from_json


def parse_json(text: str) -> Any:
    """Raises ValueError, also for NaN and for nesting too deep to compare."""
    data = text.strip().removeprefix("\ufeff").encode(errors="replace")
    return from_json(data, allow_inf_nan=False)
