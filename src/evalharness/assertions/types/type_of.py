"""`typeof`: the value is of a basic kind, such as `string`, or of a named class."""

from typing import Annotated, Any, Literal

from pydantic import BeforeValidator, Field

from evalharness.assertions.base import Failure, PathAssertion, ProbeAnswer
from evalharness.assertions.class_names import names_a_class
from evalharness.models import Text
from evalharness.targets.workers.values import preview

_KINDS = ("string", "number", "boolean", "object", "array", "null", "undefined")


def _null_as_name(name: Any) -> Any:
    """YAML reads a bare `null` as the value, not as the name of its type."""
    return "null" if name is None else name


class TypeOf(PathAssertion):
    wants = "type"
    nullable = ("expected",)
    type: Literal["typeof"]
    expected: Annotated[Text, BeforeValidator(_null_as_name)] = Field(
        description=f"{', '.join(_KINDS)}, or a class name."
    )

    def check_value(self, value: Any, answer: ProbeAnswer) -> Failure | None:
        kind = answer["kind"]
        if self.expected.lower() == kind:
            return None
        classes = answer["classes"]
        if names_a_class(self.expected, classes):
            return None

        # Answer in the suite's terms: a class where it names a class.
        expects_class = self.expected.lower() not in _KINDS
        actual = classes[0] if expects_class and classes else kind
        return self.fail(
            f"expected type {self.expected}, got {actual}: {preview(value)}"
        )
