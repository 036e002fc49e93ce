"""`custom`: an expression of the user's, which the worker evaluates, is true."""

from typing import Literal

from pydantic import Field

from evalharness.assertions.base import BaseAssertion, Failure, ProbeAnswer
from evalharness.findings import shorten
from evalharness.formats.models import Text
from evalharness.targets.workers.protocol import Reply, Request
from evalharness.targets.workers.values import preview


class Custom(BaseAssertion):
    instead_of_not = None
    type: Literal["custom"]
    description: Text
    check: Text = Field(
        description="An expression over `result` or `row`, in the target's language."
    )

    def probe(self) -> Request:
        return {"check": self.check}

    def check_reply(self, reply: Reply, answer: ProbeAnswer) -> Failure | None:
        if "error" in answer:
            check = shorten(self.check)
            return Failure(f"the check `{check}` raised {answer['error']}")
        if "unclear" in answer and not self.negated:
            gave = f"`{shorten(self.check)}` gave {preview(answer['unclear'])}"
            doubt = f"{gave}, which is neither true nor false"
            return Failure(f"{shorten(self.description)}: {doubt}", is_undecided=True)
        if answer["truth"] != self.negated:
            return None
        reason = answer.get("reason")
        if not reason:
            truth = "true" if self.negated else "false"
            reason = f"`{shorten(self.check)}` is {truth} for {preview(reply['value'])}"
        return Failure(f"{shorten(self.description)}: {reason}")

    def with_description(self, reason: str) -> str:
        return reason  # `check_reply` has put the description first
