"""A field's type whose validator is built only once a file needs it.

Pydantic builds every member of a union, and each hook would wait for those that its
file does not use.
"""

from collections.abc import Callable
from functools import cached_property
from importlib import import_module
from typing import Annotated, Any

import pydantic
from pydantic import BaseModel, ValidationError
from pydantic_core import CoreSchema, core_schema

# The one member of a union that a value can be, where that is plain to see.
MemberFor = Callable[[Any], type[BaseModel] | None]


def on_demand(module: str, name: str, member_for: MemberFor | None = None) -> Any:
    """An annotation that validates, and shows in a JSON schema, as that type does."""
    return Annotated[Any, OnDemand(module, name, member_for)]


class OnDemand:
    def __init__(self, module: str, name: str, member_for: MemberFor | None) -> None:
        self._module = module
        self._name = name
        self._member_for = member_for

    @cached_property
    def annotation(self) -> Any:
        return getattr(import_module(self._module), self._name)

    @cached_property
    def _adapter(self) -> "pydantic.TypeAdapter[Any]":
        return pydantic.TypeAdapter(self.annotation)

    def _validate(self, value: Any) -> Any:
        """Pydantic adds the errors of this validation to those of the whole model."""
        if self._member_for and (member := self._member_for(value)):
            try:
                return member.__pydantic_validator__.validate_python(value)
            except ValidationError:
                pass  # the union's errors also say which member was meant
        valid = self._adapter.validate_python(value)
        if isinstance(valid, BaseModel):
            valid.model_rebuild()  # or pydantic 2.12 could not dump it
        return valid

    def __get_pydantic_core_schema__(self, _source: Any, _handler: Any) -> CoreSchema:
        return core_schema.no_info_plain_validator_function(self._validate)

    def __get_pydantic_json_schema__(
        self, _schema: CoreSchema, handler: pydantic.GetJsonSchemaHandler
    ) -> dict[str, Any]:
        return handler(self._adapter.core_schema)
