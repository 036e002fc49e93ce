"""The model of each assertion type."""

from typing import Annotated, Any, Literal

from pydantic import AfterValidator, BeforeValidator, Field

from evalharness.assertions.rubrics import check_distinct
from evalharness.expressions import parse_path
from evalharness.models import CamelCase, Fraction, Text, lowercased


def _check_path(path: str) -> str:
    parse_path(path)
    return path


def _check_regex(pattern: str) -> str:
    import regex

    try:
        regex.compile(pattern)
    except (regex.error, RecursionError, OverflowError) as error:
        raise ValueError(f"is not a valid regular expression: {error}") from None
    return pattern


def _check_schema(schema: Any) -> Any:
    from jsonschema import Draft202012Validator, SchemaError
    from jsonschema.validators import validator_for

    if not isinstance(schema, dict | bool):
        raise ValueError("should be a JSON Schema object")
    try:
        validator_for(schema, Draft202012Validator).check_schema(schema)  # type: ignore[arg-type]
    except SchemaError as error:
        raise ValueError(f"is not a valid JSON Schema: {error.message}") from None
    except (AttributeError, TypeError, RecursionError):
        raise ValueError("is not a valid JSON Schema") from None
    return schema


class BaseAssertion(CamelCase):
    description: str = ""


class PathAssertion(BaseAssertion):
    path: Annotated[str, AfterValidator(_check_path)] = Field(
        "", description="Such as `a.b[0]`."
    )


class Equals(PathAssertion):
    nullable = ("expected",)
    type: Literal["equals"]
    expected: Any
    tolerance: float = Field(
        0, ge=0, allow_inf_nan=False, description="How far each number may be off."
    )


class Contains(PathAssertion):
    nullable = ("value",)
    type: Literal["contains"]
    value: Any = Field(description="A substring, an element or a key.")


class Throws(BaseAssertion):
    type: Literal["throws"]
    error_type: Text | None = None
    message_contains: str | None = None


class TypeOf(PathAssertion):
    nullable = ("expected",)
    type: Literal["typeof"]
    # YAML reads a bare `null` as the value, not as the name of its type.
    expected: Annotated[
        Text, BeforeValidator(lambda name: "null" if name is None else name)
    ] = Field(
        description="string, number, boolean, object, array, null, undefined, or a class name."
    )


class Matches(PathAssertion):
    type: Literal["matches"]
    pattern: Annotated[str, Field(max_length=10_000), AfterValidator(_check_regex)]


class Truthiness(PathAssertion):
    type: Literal["truthy", "falsy"]


class Custom(BaseAssertion):
    type: Literal["custom"]
    description: Text
    check: Text = Field(
        description="An expression over `result`, in the target's language."
    )


class JsonSchema(PathAssertion):
    type: Literal["json-schema"]
    definition: Annotated[Any, AfterValidator(_check_schema)] = Field(alias="schema")


class LlmRubric(BaseAssertion):
    type: Literal["llm-rubric"]
    rubric: str = Field(
        pattern=r"^\w[\w .-]*$",
        max_length=200,
        description="Names `rubrics/NAME.yaml`.",
    )
    criteria: Annotated[list[Text], Field(min_length=1), AfterValidator(check_distinct)]
    passing_threshold: Fraction | None = None


def _current_spelling(assertion: Any) -> Any:
    if not isinstance(assertion, dict) or "type" not in assertion:
        return assertion
    kind = lowercased(assertion["type"])
    if kind == "type" or "target" in assertion:
        advice = ['write `"type": "typeof"`'] if kind == "type" else []
        if "target" in assertion:
            advice.append("drop `target` (`path` picks a part of the returned value)")
        if kind == "contains" and "expected" in assertion:
            advice.append("write `value` for `expected`")
        raise ValueError(f"uses an older spelling: {', and '.join(advice)}")
    return assertion if kind == assertion["type"] else {**assertion, "type": kind}


Assertion = Annotated[
    Equals
    | Contains
    | Throws
    | TypeOf
    | Matches
    | Truthiness
    | Custom
    | JsonSchema
    | LlmRubric,
    Field(discriminator="type"),
    BeforeValidator(_current_spelling),
]
