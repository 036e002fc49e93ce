"""Lets a scenario's new version be scored on the answer that its old version got."""

from typing import Any

from evalharness.assertions.base import ProbeAnswer
from evalharness.assertions.json_answers import look_at_path
from evalharness.assertions.types.throws import expects_error
from evalharness.kinds.requests import probes_of
from evalharness.suites.scenarios import Scenario
from evalharness.targets.workers.protocol import Reply, Request
from evalharness.targets.workers.values import is_partial


def reply_for(new: Scenario, old: Scenario, reply: Reply) -> Reply | None:
    """None if the call differs, or if only a worker can say what `new` asks of it."""
    if _call_of(new) != _call_of(old):
        return None
    old_probes = probes_of(old)
    known = reply.get("answers")
    answers: list[ProbeAnswer | None] = []
    for probe in probes_of(new):
        if probe is None:
            answers.append(None)
        elif probe in old_probes:
            answers.append(known[old_probes.index(probe)] if known else None)
        elif _value_shows(probe, reply):
            answers.append(None)  # the assertion then looks for itself
        else:
            return None
    return {**reply, "answers": answers}


def _call_of(case: Scenario) -> tuple[Any, ...]:
    # As JSON, since Python takes 1, 1.0 and True for equal.
    call = case.model_dump_json(include={"target", "input", "setup"})
    return call, any(map(expects_error, case.assertions))


def _value_shows(probe: Request, reply: Reply) -> bool:
    """A live value may have attributes that its JSON form lacks."""
    if probe.get("want") != "value" or "value" not in reply:
        return False
    found = look_at_path(probe["path"], reply["value"])
    return "absent" not in found and not is_partial(found["value"])
