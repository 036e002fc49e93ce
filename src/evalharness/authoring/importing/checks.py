"""What the readers that convert another tool's checks share."""

import re
from functools import cache
from typing import Any

from pydantic import TypeAdapter, ValidationError

from evalharness.assertions.models import Assertion
from evalharness.authoring.importing.records import Source, SourceNode, WrittenCheck
from evalharness.findings import shorten


class Unconvertible(Exception):
    """A check has no equal among ours. The message says why."""


def not_converted(
    source: Source, place: SourceNode, check: str, reason: object
) -> None:
    message = f"`{shorten(' '.join(check.split()), 60)}`: {reason}"
    source.warn(place, "check-not-converted", message)


def rubric_check(*criteria: Any) -> WrittenCheck:
    """With no rubric file, the judge grades a criterion on its own words."""
    if not all(isinstance(text, str) and text.strip() for text in criteria):
        raise Unconvertible("its rubric is not text")
    one_line_each = [" ".join(text.split()) for text in criteria]
    return {"type": "llm-rubric", "rubric": "rubric", "criteria": one_line_each}


def containing(texts: list[str], ignores_case: bool) -> WrittenCheck:
    """A check that a text holds one of these."""
    if ignores_case and any("ss" in text.casefold() for text in texts):
        # To `contains` `ß` is `ss`, and to these tools it is not.
        pattern = "|".join(map(re.escape, texts))
        return {"type": "matches", "pattern": pattern, "ignoreCase": True}
    wanted = {"value": texts[0]} if len(texts) == 1 else {"anyOf": texts}
    return {"type": "contains", **wanted} | (
        {"ignoreCase": True} if ignores_case else {}
    )


def require_valid(checks: list[WrittenCheck]) -> None:
    """Raises Unconvertible."""
    for check in checks:
        try:
            _assertion_model().validate_python(check)
        except ValidationError as error:
            problem = error.errors()[0]["msg"].removeprefix("Value error, ")
            reason = f"it makes no valid `{check['type']}`: {problem}"
            raise Unconvertible(reason) from None


@cache
def _assertion_model() -> TypeAdapter[Any]:
    return TypeAdapter(Assertion)
