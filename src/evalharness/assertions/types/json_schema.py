"""`json-schema`: the value is valid. jsonschema is slow to import, so it loads late."""

from typing import Annotated, Any, Literal

from pydantic import AfterValidator, Field

from evalharness.assertions.base import CannotCheck, Failure, PathAssertion, ProbeAnswer
from evalharness.targets.workers.protocol import Reply

# Keywords that let any value pass but an object, or an array.
_KEYWORDS_BY_KIND = {
    "object": {"required", "properties", "additionalProperties", "minProperties"},
    "array": {"items", "prefixItems", "contains", "minItems"},
}
# With one of these, a schema may say what type the value has.
_TYPING_KEYWORDS = {
    "type",
    "const",
    "enum",
    "$ref",
    "allOf",
    "anyOf",
    "oneOf",
    "not",
    "if",
}


def _check_schema(schema: Any) -> Any:
    from jsonschema import Draft202012Validator, SchemaError
    from jsonschema.validators import validator_for

    if not isinstance(schema, dict | bool):
        raise ValueError("should be a JSON Schema object")
    try:
        draft = validator_for(schema, Draft202012Validator)
        draft.check_schema(schema)  # type: ignore[arg-type]
    except SchemaError as error:
        raise ValueError(f"is not a valid JSON Schema: {error.message}") from None
    except (AttributeError, TypeError, RecursionError):
        raise ValueError("is not a valid JSON Schema") from None
    return schema


class JsonSchema(PathAssertion):
    instead_of_not = None
    type: Literal["json-schema"]
    definition: Annotated[Any, AfterValidator(_check_schema)] = Field(alias="schema")

    @property
    def assumed_kind(self) -> str | None:
        """`object` or `array`, where the schema describes one but demands neither."""
        schema = self.definition
        if not isinstance(schema, dict) or not _TYPING_KEYWORDS.isdisjoint(schema):
            return None
        for kind, keywords in _KEYWORDS_BY_KIND.items():
            if not keywords.isdisjoint(schema):
                return kind
        return None

    def was_idle(self, reply: Reply, answer: ProbeAnswer) -> bool:
        """Whether the value passed only because it is not of the assumed kind."""
        if self.negated or self.assumed_kind is None:
            return False
        try:
            value, _ = self.pick(reply, answer)
        except CannotCheck:
            return False
        is_assumed = isinstance(value, dict if self.assumed_kind == "object" else list)
        return not is_assumed and self.check_reply(reply, answer) is None

    def check_value(self, value: Any, answer: ProbeAnswer) -> Failure | None:
        from evalharness.assertions.schemas import violation

        if reason := violation(self.definition, value):
            return self.fail(reason)
        return None

    def claim(self, value: Any) -> str:
        return "fit the schema"
