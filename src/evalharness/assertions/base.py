"""What all assertion types share. A type overrides only what differs."""

from abc import abstractmethod
from dataclasses import dataclass
from typing import TYPE_CHECKING, Annotated, Any, ClassVar, Literal

from pydantic import AfterValidator, Field

from evalharness.assertions.diffs import show_path
from evalharness.assertions.patterns import PATTERN_SECONDS
from evalharness.expressions import parse_path
from evalharness.findings import shorten
from evalharness.models import CamelCase
from evalharness.targets.workers.protocol import Reply, Request
from evalharness.targets.workers.values import TOO_LARGE, preview

# What the worker found out for one assertion. It is empty if nothing was asked.
ProbeAnswer = dict[str, Any]


@dataclass(slots=True)
class Failure:
    reason: str
    diff: str | None = None


class BaseAssertion(CamelCase):
    """An assertion on a worker's whole reply."""

    description: str = ""
    if TYPE_CHECKING:
        # Each type declares its own. A field here would move it in the JSON schema.
        type: str

    def probe(self) -> Request | None:
        """What to ask the worker besides the value. It holds nothing expected."""
        return None

    @abstractmethod
    def check_reply(self, reply: Reply, answer: ProbeAnswer) -> Failure | None:
        """What is wrong with the reply, or None if the assertion holds."""

    def with_description(self, reason: str) -> str:
        if self.description:
            return f"{reason} ({shorten(self.description)})"
        return reason


def _check_path(path: str) -> str:
    parse_path(path)
    return path


class PathAssertion(BaseAssertion):
    """An assertion on the value, or on the part of it that `path` picks."""

    # What `check_value` looks at. A type comes in the answer as `kind` and
    # `classes`, and a truth as `truth`.
    wants: ClassVar[Literal["value", "type", "truth"]] = "value"

    path: Annotated[str, AfterValidator(_check_path)] = Field(
        "", description="Such as `a.b[0]`."
    )

    def probe(self) -> Request | None:
        if not self.path and self.wants == "value":
            return None  # every reply holds the whole value
        return {"path": parse_path(self.path), "want": self.wants}

    def check_reply(self, reply: Reply, answer: ProbeAnswer) -> Failure | None:
        value = reply["value"]
        if answer:
            value = answer.get("value", value)
            if reason := self._why_unread(value, answer):
                return Failure(reason)
        if value is TOO_LARGE and self.wants == "value":
            return Failure(
                "the value is too large to compare: "
                "pick a part of it with `path`, or use `custom`"
            )
        if "raised" in reply and not self.path:
            value = self.part_of_error(value)
        try:
            return self.check_value(value, answer)
        except TimeoutError:
            return self.fail(f"the pattern took more than {PATTERN_SECONDS} s to match")

    @abstractmethod
    def check_value(self, value: Any, answer: ProbeAnswer) -> Failure | None:
        """What is wrong with a value that is there, and could be read."""

    def part_of_error(self, error: Any) -> Any:
        """What to check of a raised error, where no `path` says."""
        return error

    def fail(self, reason: str) -> Failure:
        """A failure that names the path."""
        if self.path:
            return Failure(f"`{self.path}`: {reason}")
        return Failure(reason)

    def _why_unread(self, value: Any, answer: ProbeAnswer) -> str | None:
        if "error" in answer:
            subject = f"`{self.path}`" if self.path else "the value"
            return f"reading {subject} raised {answer['error']}"
        if "absent" in answer:
            # The worker says how many steps it could take, and what it found there.
            steps_taken = parse_path(self.path)[: answer["absent"]]
            parent = show_path(steps_taken) or "the value"
            return f"`{self.path}` is absent: {parent} is {preview(value)}"
        return None
