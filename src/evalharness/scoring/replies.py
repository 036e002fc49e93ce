"""From a worker's reply to a case's outcome."""

import os

from evalharness.assertions.checking import failures, meets_throws
from evalharness.assertions.models import Throws
from evalharness.findings import shorten
from evalharness.results import IGNORED_FILE, Cause, Outcome
from evalharness.suites.scenarios import Scenario
from evalharness.targets.causes.diagnosis import Diagnoser, Lack, is_unwritten
from evalharness.targets.causes.evidence import evidence_in_reply
from evalharness.targets.workers.explaining import (
    Scrubber,
    detail,
    one_line,
    problem_reason,
)
from evalharness.targets.workers.protocol import Reply, raised_summary
from evalharness.targets.workers.values import render

_LISTED_FAILURES = 10
_ANY_ERROR = (None, "Exception", "BaseException", "Error")


def outcome_of(case: Scenario, reply: Reply, scrubber: Scrubber) -> Outcome:
    """The outcome by the deterministic assertions alone, whatever the surroundings."""
    if "status" in reply:
        cause, error = cause_of(reply)
        reply = scrubber.value(reply)
        return Outcome(
            reply["status"],
            problem_reason(reply),
            detail(reply),
            cause=cause,
            error=error,
        )
    found = failures(case.assertions, reply)
    if not found:
        return Outcome("pass", output=_output(reply, scrubber))
    # The real value decides. The wording comes from the scrubbed one, or a preview could cut the root in two.
    scrubbed = scrubber.value(reply)
    if scrubbed != reply and len(
        reworded := failures(case.assertions, scrubbed)
    ) == len(found):
        found = reworded
    reasons = [
        scrubber.text(one_line(failure.reason)) for failure in found[:_LISTED_FAILURES]
    ]
    others = "\n".join(f"Also: {reason}" for reason in reasons[1:])
    diff = next((scrubber.text(failure.diff) for failure in found if failure.diff), "")
    sections = [section for section in (others, diff) if section]
    outcome = Outcome(
        "fail",
        reasons[0],
        detail(scrubbed, sections),
        _output(reply, scrubber),
        cause="wrong",
    )
    if "raised" in reply and not _is_answer(case, reply):
        outcome.cause, outcome.error = cause_of(reply)
    return outcome


def cause_of(reply: Reply) -> tuple[Cause, str]:
    """The cause and the kind of error, for a reply that holds no answer."""
    errors = evidence_in_reply(reply).errors
    kind = reply.get("error") or (errors[0].type if errors else None)
    if reply.get("status") == "error":
        return "setup", kind or "setup failed"
    if "cause" in reply:
        return reply["cause"], reply["error"]
    if not errors:
        return "missing", "missing target"
    if is_unwritten(errors[0]) and not errors[0].mocked:
        return "missing", "not implemented"
    return "raised", errors[0].type


def lack_in(case: Scenario, reply: Reply, diagnoser: Diagnoser) -> Lack | None:
    """What kept the case from being measured, unless it expects that very error."""
    evidence = evidence_in_reply(reply)
    if "status" in reply:
        return diagnoser.lack(evidence)
    if "raised" not in reply:  # a check raised, as it called the project's code
        lack = diagnoser.lack(evidence, external_only=True)
        if lack and lack.error == IGNORED_FILE:
            return None  # the check may be reading what the code should have written
        return lack
    met = [each for each in _throws_of(case) if meets_throws(each, reply)]
    if not met:
        return diagnoser.lack(evidence)
    if any(each.message_contains or each.error_type not in _ANY_ERROR for each in met):
        return None
    # "Any error" means a refusal by the code, and not whatever befalls it.
    lack = diagnoser.lack(evidence, external_only=True)
    if (
        lack
        and lack.error == IGNORED_FILE
        and os.path.basename(lack.name or "") in str(case.input)
    ):
        return None  # the case asks for an absent file on purpose
    return lack


def _throws_of(case: Scenario) -> list[Throws]:
    return [each for each in case.assertions if isinstance(each, Throws)]


def _is_answer(case: Scenario, reply: Reply) -> bool:
    """An error is an answer where a `throws` judges it, unless a stub raised it."""
    throws = _throws_of(case)
    if any(meets_throws(each, reply) for each in throws):
        return True
    return bool(throws) and cause_of(reply)[0] != "missing"


def _output(reply: Reply, scrubber: Scrubber) -> str:
    if "raised" in reply:
        return shorten(raised_summary(scrubber.value(reply["raised"])))
    return shorten(scrubber.text(render(reply["value"])))
