"""Why a worker's reply holds no answer, leaving its surroundings aside."""

import re

from evalharness.results import Cause
from evalharness.targets.causes.evidence import ErrorFacts, evidence_in_reply
from evalharness.targets.workers.protocol import Reply

# As in "Not yet implemented" and `NotImplementedError`.
_NOT_IMPLEMENTED = re.compile(
    r"(?i)\bnot[ _-]?(?:yet[ _-]?)?implemented|\bunimplemented"
)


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
    if _is_unwritten(errors[0]) and not errors[0].mocked:
        return "missing", "not implemented"
    return "raised", errors[0].type


def _is_unwritten(error: ErrorFacts) -> bool:
    """Whether the error stands in for code that is yet to be written."""
    is_from_python = "builtins.BaseException" in error.classes
    if is_from_python:
        return "NotImplementedError" in error.classes
    # JavaScript has no class for it, and a server's "501 Not Implemented" is no stub.
    if error.status or "501" in error.message:
        return False
    return _NOT_IMPLEMENTED.search(f"{error.type} {error.message}") is not None
