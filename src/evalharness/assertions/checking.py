"""Checks a case's assertions against a worker's reply, whatever its language."""

from collections.abc import Sequence

from evalharness.assertions.base import BaseAssertion, Failure
from evalharness.assertions.types.throws import Throws, expects_error
from evalharness.targets.workers.protocol import Reply, Request, raised_summary


def failures(assertions: Sequence[BaseAssertion], reply: Reply) -> list[Failure]:
    """What the deterministic assertions find wrong. What is undecided comes last."""
    raised = reply.get("raised")
    should_raise = any(map(expects_error, assertions))
    if raised and not should_raise:
        return [Failure(f"raised {raised_summary(raised)}")]

    answers = reply.get("answers")
    found = []
    for index, assertion in enumerate(assertions):
        if should_raise and not raised and type(assertion) is not Throws:
            continue  # it is about an error that is not there
        answer = answers[index] if answers else None
        if failure := assertion.check_reply(reply, answer or {}):
            failure.reason = assertion.with_description(failure.reason)
            failure.index = index
            found.append(failure)
    return sorted(found, key=lambda failure: failure.is_undecided)


def meets_throws(assertion: Throws, reply: Reply) -> bool:
    return assertion.check_reply(reply, {}) is None


def probe_for(assertion: BaseAssertion) -> Request | None:
    return assertion.probe()
