"""The one assertion engine: pure functions over a worker's reply, whatever its language."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from evalharness.assertions.diffs import contrast, diff, show_path
from evalharness.assertions.equality import equal, first_mismatch
from evalharness.assertions.models import (
    Assertion,
    Contains,
    Custom,
    Equals,
    JsonSchema,
    LlmRubric,
    Matches,
    PathAssertion,
    Throws,
    Truthiness,
    TypeOf,
)
from evalharness.assertions.patterns import PATTERN_SECONDS, search
from evalharness.expressions import parse_path
from evalharness.findings import shorten
from evalharness.targets.workers.protocol import Reply, Request, raised_summary
from evalharness.targets.workers.values import TOO_LARGE, preview, to_json

_KINDS = {"string", "number", "boolean", "object", "array", "null", "undefined"}


@dataclass(slots=True)
class Failure:
    reason: str
    diff: str | None = None


def failures(assertions: Sequence[Assertion], reply: Reply) -> list[Failure]:
    """What the deterministic assertions find wrong."""
    raised = reply.get("raised")
    expects_error = Throws in map(type, assertions)
    if raised and not expects_error:
        return [Failure(f"raised {raised_summary(raised)}")]
    if (
        expects_error and not raised
    ):  # the other assertions are about an error that is not there
        assertions = [each for each in assertions if type(each) is Throws]
    answers = reply.get("answers")
    found = []
    for index, assertion in enumerate(assertions):
        if failure := _check(assertion, reply, (answers and answers[index]) or {}):
            if assertion.description and type(assertion) is not Custom:
                failure.reason += f" ({shorten(assertion.description)})"
            found.append(failure)
    return found


def _check(
    assertion: Assertion, reply: Reply, answer: dict[str, Any]
) -> Failure | None:
    value = answer.get("value", reply["value"])
    if (
        type(assertion) is Equals and not answer and value is not TOO_LARGE
    ):  # by far the commonest
        return _equals(assertion, value)
    if isinstance(assertion, PathAssertion):
        return _check_part(assertion, value, answer, "raised" in reply)
    if isinstance(assertion, Throws):
        return _throws(assertion, reply)
    if isinstance(assertion, LlmRubric):
        return (
            Failure("the value is too large to grade") if value is TOO_LARGE else None
        )
    if "error" in answer:
        return Failure(
            f"the check `{shorten(assertion.check)}` raised {answer['error']}"
        )
    if answer["truth"]:
        return None
    if answer.get("reason"):
        return Failure(f"{shorten(assertion.description)}: {answer['reason']}")
    return Failure(
        f"{shorten(assertion.description)}: `{shorten(assertion.check)}` is false for {preview(value)}"
    )


def _check_part(
    assertion: PathAssertion, value: Any, answer: dict[str, Any], raised: bool
) -> Failure | None:
    if "error" in answer:
        return Failure(
            f"reading {f'`{assertion.path}`' if assertion.path else 'the value'} raised {answer['error']}"
        )
    if "absent" in answer:
        steps = parse_path(assertion.path)[: answer["absent"]]
        return Failure(
            f"`{assertion.path}` is absent: {show_path(steps) or 'the value'} is {preview(value)}"
        )
    if value is TOO_LARGE and not isinstance(assertion, TypeOf | Truthiness):
        return Failure(
            "the value is too large to compare: pick a part of it with `path`, or use `custom`"
        )
    if isinstance(assertion, Equals):
        return _equals(assertion, value)
    if raised and not assertion.path and isinstance(assertion, Matches | Contains):
        is_key = isinstance(assertion, Contains) and assertion.value in (
            "type",
            "message",
        )
        value = value if is_key else value["message"]
    try:
        reason = _objection(assertion, value, answer)
    except TimeoutError:
        reason = f"the pattern took more than {PATTERN_SECONDS} s to match"
    return (
        Failure(f"`{assertion.path}`: {reason}" if assertion.path else reason)
        if reason
        else None
    )


def _objection(
    assertion: PathAssertion, value: Any, answer: dict[str, Any]
) -> str | None:
    match assertion:
        case Contains() if not _contains(value, assertion.value):
            return f"expected {preview(value)} to contain {preview(assertion.value)}"
        case Matches() if not isinstance(value, str):
            return f"expected text matching /{shorten(assertion.pattern)}/, got {preview(value)}"
        case Matches() if not search(assertion.pattern, value):
            return f"expected {preview(value)} to match /{shorten(assertion.pattern)}/"
        case Truthiness() if answer["truth"] != (assertion.type == "truthy"):
            return f"expected a {assertion.type} value, got {preview(value)}"
        case TypeOf() if not _is_of_type(assertion.expected, answer):
            own_class = answer["kind"] if assertion.expected.lower() in _KINDS else None
            actual = own_class or next(iter(answer["classes"]), answer["kind"])
            return f"expected type {assertion.expected}, got {actual}: {preview(value)}"
        case JsonSchema():
            from evalharness.assertions.schemas import violation

            return violation(assertion.definition, value)
    return None


def _equals(assertion: Equals, value: Any) -> Failure | None:
    mismatch = first_mismatch(assertion.expected, value, assertion.tolerance)
    if mismatch is None:
        return None
    longest = max(len(to_json(each)) for each in (assertion.expected, value))
    steps = parse_path(assertion.path)
    if longest > 60:
        steps += mismatch.steps
        expected, actual = contrast(mismatch.expected, mismatch.actual)
    else:
        expected, actual = preview(assertion.expected), preview(value)
    place = f"`{show_path(steps)}`: " if steps else ""
    margin = f" ± {assertion.tolerance:g}" if assertion.tolerance else ""
    has_lines = any(_spans_lines(each) for each in (assertion.expected, value))
    return Failure(
        f"{place}expected {expected}{margin}, got {actual}",
        diff(assertion.expected, value) if longest > 60 and has_lines else None,
    )


def _spans_lines(value: Any) -> bool:
    return isinstance(value, list | dict) or (isinstance(value, str) and "\n" in value)


def _contains(container: Any, wanted: Any) -> bool:
    if isinstance(container, str):
        return isinstance(wanted, str) and wanted in container
    if isinstance(container, list):
        return any(equal(wanted, item) for item in container)
    if isinstance(container, dict):  # keys arrive as text
        return (wanted if isinstance(wanted, str) else to_json(wanted)) in container
    return False


def _is_of_type(expected: str, answer: dict[str, Any]) -> bool:
    return expected.lower() == answer["kind"] or _names_a_class(
        expected, answer["classes"]
    )


def _names_a_class(name: str, classes: list[str]) -> bool:
    """`json.JSONDecodeError` names `json.decoder.JSONDecodeError`: packages re-export their classes."""
    *modules, bare = name.split(".")
    paths = (each.split(".") for each in classes)
    return any(
        path[-1] == bare and set(modules) - {"src"} <= set(path[:-1]) for path in paths
    )


def meets_throws(assertion: Throws, reply: Reply) -> bool:
    return _throws(assertion, reply) is None


def _throws(assertion: Throws, reply: Reply) -> Failure | None:
    raised, wanted = reply.get("raised"), assertion.error_type
    if not raised:
        return Failure(
            f"expected {wanted or 'an error'} to be raised, got {preview(reply['value'])}"
        )
    if (
        wanted
        and wanted not in raised.get("aliases", ())
        and not _names_a_class(wanted, raised["classes"])
    ):
        return Failure(f"expected {wanted}, but it raised {raised_summary(raised)}")
    # Neither an exit nor a call whose arguments do not fit is the refusal that a suite means.
    if not wanted and raised.get("only_by_name"):
        return Failure(
            f"raised {raised_summary(raised)}, which counts only where `errorType` names it"
        )
    if (
        assertion.message_contains
        and assertion.message_contains not in raised["message"]
    ):
        text = preview(assertion.message_contains)
        return Failure(
            f"expected the message to contain {text}, got {preview(raised['message'])}"
        )
    return None


_WANTED = {"typeof": "type", "truthy": "truth", "falsy": "truth"}


def probe_for(assertion: Assertion) -> Request | None:
    """What the worker must find out for an assertion, where the whole value is not enough."""
    if type(assertion) is Custom:
        return {"check": assertion.check}
    if isinstance(assertion, PathAssertion) and (
        assertion.path or assertion.type in _WANTED
    ):
        return {
            "path": parse_path(assertion.path),
            "want": _WANTED.get(assertion.type, "value"),
        }
    return None
