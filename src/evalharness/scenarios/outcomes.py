"""From a worker's reply to a case's outcome."""

from evalharness.findings import shorten
from evalharness.results import Outcome
from evalharness.scenarios.assertions import failures
from evalharness.scenarios.explaining import Scrubber, detail, one_line, problem_reason
from evalharness.scenarios.protocol import Reply, raised_summary
from evalharness.scenarios.values import render
from evalharness.suites.scenarios import Scenario

_LISTED_FAILURES = 10


def outcome_of(case: Scenario, reply: Reply, scrubber: Scrubber) -> Outcome:
    """The outcome by the deterministic assertions alone."""
    if "status" in reply:
        reply = scrubber.value(reply)
        return Outcome(reply["status"], problem_reason(reply), detail(reply))
    found = failures(case.assertions, reply)
    if not found:
        return Outcome("pass", output=_output(reply, scrubber))
    # The real value decides. The wording comes from the scrubbed one, or a preview could cut the root in two.
    scrubbed = scrubber.value(reply)
    if scrubbed != reply and len(reworded := failures(case.assertions, scrubbed)) == len(found):
        found = reworded
    reasons = [scrubber.text(one_line(failure.reason)) for failure in found[:_LISTED_FAILURES]]
    others = "\n".join(f"Also: {reason}" for reason in reasons[1:])
    diff = next((scrubber.text(failure.diff) for failure in found if failure.diff), "")
    sections = [section for section in (others, diff) if section]
    return Outcome("fail", reasons[0], detail(scrubbed, sections), _output(reply, scrubber))


def _output(reply: Reply, scrubber: Scrubber) -> str:
    if "raised" in reply:
        return shorten(raised_summary(scrubber.value(reply["raised"])))
    return shorten(scrubber.text(render(reply["value"])))
