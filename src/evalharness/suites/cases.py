"""What queries and scenarios have in common."""

from typing import Annotated, Any

from pydantic import AfterValidator, BeforeValidator, Field, WithJsonSchema
from pydantic.alias_generators import to_camel

from evalharness.models import Priority, Strict, Text


class CamelCase(Strict, alias_generator=to_camel):
    pass


def _number_as_text(value: Any) -> Any:
    return str(value) if type(value) is int else value


def _check_tag(tag: str) -> str:
    if tag != tag.lower():
        raise ValueError(f"should be lowercase: `{tag.lower()}`")
    return tag


CaseId = Annotated[Text, BeforeValidator(_number_as_text), WithJsonSchema({"type": ["string", "integer"]})]


class BaseCase(CamelCase):
    id: CaseId = Field(description="Unique in its suite.")
    category: Text = "uncategorized"
    priority: Priority = "medium"
    tags: tuple[Annotated[Text, AfterValidator(_check_tag)], ...] = ()
