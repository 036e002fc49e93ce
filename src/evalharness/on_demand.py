"""A field's type whose validator is built only once a file needs it.

Pydantic builds every member of a union, and each hook would wait for those that its
file does not use.
"""

from functools import cached_property
from importlib import import_module
from typing import Annotated, Any

import pydantic
from pydantic import BaseModel
from pydantic_core import CoreSchema, core_schema


def on_demand(module: str, name: str) -> Any:
    """An annotation that validates, and shows in a JSON schema, as that type does."""
    return Annotated[Any, OnDemand(module, name)]


class OnDemand:
    def __init__(self, module: str, name: str) -> None:
        self._module = module
        self._name = name

    @cached_property
    def annotation(self) -> Any:
        return getattr(import_module(self._module), self._name)

    @cached_property
    def _adapter(self) -> "pydantic.TypeAdapter[Any]":
        return pydantic.TypeAdapter(self.annotation)

    def _validate(self, value: Any) -> Any:
        """Pydantic adds the errors of this validation to those of the whole model."""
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
