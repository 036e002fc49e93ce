"""Why a worker's reply holds no answer, leaving its surroundings aside."""

from evalharness.results import Cause
from evalharness.targets.causes.diagnosis import is_unwritten
from evalharness.targets.causes.evidence import evidence_in_reply
from evalharness.targets.workers.protocol import Reply


def cause_of(reply: Reply) -> tuple[Cause, str]:
    """The cause and the kind of error, for a reply that holds no answer."""
    errors = evidence_in_reply(reply).errors
    if reply.get("status") == "error":
        raised_type = errors[0].type if errors else None
        return "setup", reply.get("error") or raised_type or "setup failed"
    if "cause" in reply:
        return reply["cause"], reply["error"]
    if not errors:
        return "missing", "missing target"
    if is_unwritten(errors[0]) and not errors[0].mocked:
        return "missing", "not implemented"
    return "raised", errors[0].type
