"""From a worker's reply to a scenario's outcome."""

import os
from dataclasses import replace

from evalharness.assertions.checking import failures, meets_throws
from evalharness.assertions.types.throws import Throws, expects_error
from evalharness.results import EMPTY_ANSWER, IGNORED_FILE, SCORER_FAILED, Outcome
from evalharness.suites.digests import digest_of
from evalharness.suites.scenarios import Scenario
from evalharness.targets.causes.diagnosis import Diagnoser, Lack
from evalharness.targets.causes.evidence import cause_of, evidence_in_reply
from evalharness.targets.workers.explaining import (
    Scrubber,
    detail,
    one_line,
    problem_reason,
)
from evalharness.targets.workers.protocol import Reply, raised_summary
from evalharness.targets.workers.values import is_partial, render

_LISTED_FAILURES = 10
_ANY_ERROR = (None, "Exception", "BaseException", "Error")
_NO_VERDICT = (
    "Make the `custom` check a comparison, such as `… >= 0.8`. "
    "A frozen suite takes `revise`, and `accept` if the answers vary. "
    "A maintainer must approve either."
)


def outcome_of(case: Scenario, reply: Reply, scrubber: Scrubber) -> Outcome:
    """The outcome by the deterministic assertions alone, whatever the surroundings."""
    if "status" in reply:
        return _not_called(reply, scrubber)
    found = failures(case.assertions, reply)
    if not found:
        return Outcome("pass", output=_output(reply, scrubber))

    # The real value decides. The wording comes from the scrubbed one, or a preview
    # could cut the project's path in two, and the scrubber would miss it.
    scrubbed = scrubber.value(reply)
    if scrubbed != reply:
        reworded = failures(case.assertions, scrubbed)
        if len(reworded) == len(found):
            found = reworded

    reason, *others = (
        scrubber.text(one_line(failure.reason)) for failure in found[:_LISTED_FAILURES]
    )
    sections = ["\n".join(f"Also: {other}" for other in others)] if others else []
    diffs = [failure.diff for failure in found if failure.diff]
    if diffs:
        sections.append(scrubber.text(diffs[0]))

    output = _output(reply, scrubber)
    outcome = Outcome("fail", reason, detail(scrubbed, sections), output, cause="wrong")
    if found[0].is_undecided:
        return _undecided(outcome, scrubbed)
    if "raised" in reply and not _error_is_answer(case, reply):
        outcome.cause, outcome.error = cause_of(reply)
    elif ("raised" in reply) == any(map(expects_error, case.assertions)):
        verdicts = {each.index: None if each.is_undecided else False for each in found}
        outcome.checks = [verdicts.get(at, True) for at in range(len(case.assertions))]
    else:  # no assertion could hold of what came
        outcome.checks = [False] * len(case.assertions)
    if reply.get("text", reply["value"]) == "":  # as where an SDK swallows its error
        outcome.error = EMPTY_ANSWER
    return outcome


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

    met = [throws for throws in _throws_of(case) if meets_throws(throws, reply)]
    if not met:
        return diagnoser.lack(evidence)
    if not all(_expects_any_error(throws) for throws in met):
        return None
    # "Any error" means a refusal by the code, and not whatever befalls it.
    lack = diagnoser.lack(evidence, external_only=True)
    if lack and _asks_for_absent_file(case, lack):
        return None
    return lack


def _undecided(outcome: Outcome, reply: Reply) -> Outcome:
    """Where both sides have one digest, they gave the same, and neither has lost."""
    seen = [reply["value"], reply["answers"]]
    return replace(
        outcome,
        status="ungraded",
        cause=None,
        error=SCORER_FAILED,
        hint=_NO_VERDICT,
        digest=None if is_partial(seen) else digest_of(seen),
    )


def _not_called(reply: Reply, scrubber: Scrubber) -> Outcome:
    cause, error = cause_of(reply)
    scrubbed = scrubber.value(reply)
    reason = problem_reason(scrubbed)
    return Outcome(reply["status"], reason, detail(scrubbed), cause=cause, error=error)


def _throws_of(case: Scenario) -> list[Throws]:
    return [each for each in case.assertions if expects_error(each)]


def _expects_any_error(throws: Throws) -> bool:
    return not throws.message_contains and throws.error_type in _ANY_ERROR


def _asks_for_absent_file(case: Scenario, lack: Lack) -> bool:
    name = os.path.basename(lack.name or "")
    return lack.error == IGNORED_FILE and name in str(case.input)


def _error_is_answer(case: Scenario, reply: Reply) -> bool:
    """An error is an answer where a `throws` judges it, unless a stub raised it."""
    assertions = _throws_of(case)
    if any(meets_throws(throws, reply) for throws in assertions):
        return True
    cause, _ = cause_of(reply)
    return bool(assertions) and cause != "missing"


def _output(reply: Reply, scrubber: Scrubber) -> str:
    if "raised" in reply:
        return raised_summary(scrubber.value(reply["raised"]))
    return scrubber.text(render(reply.get("text") or reply["value"]))
