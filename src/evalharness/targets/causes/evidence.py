"""What is known of a call that went wrong, from a worker's reply or from a log."""

import signal
from collections.abc import Mapping
from typing import Any, NamedTuple

_LAST_WORDS_LENGTH = 500


class ErrorFacts(NamedTuple):
    """One error, without those that led to it."""

    type: str = ""
    message: str = ""
    classes: tuple[str, ...] = ()  # with its bases, both bare and with their modules
    status: int | None = None  # HTTP's
    code: str | None = None  # such as ECONNRESET, or gRPC's UNAVAILABLE
    retry_after: str | None = None  # the header, as it came
    path: str | None = None  # the file that was not found
    variables: tuple[str, ...] = ()  # those that the error is known to be about
    library: str | None = None  # where it was raised, unless that is the project
    line: str = ""  # the source that raised it
    mocked: bool = False

    @property
    def is_external(self) -> bool:
        """Whether it came from a library or the system, and not from a `raise`."""
        has_errno = (self.code or "").startswith("E")
        return bool(self.library or self.path or self.variables or has_errno)


class Evidence(NamedTuple):
    errors: tuple[ErrorFacts, ...] = ()  # the outermost first
    # The variables that were looked up in vain, at import or in this call. None where
    # look-ups cannot be seen.
    unset: tuple[str, ...] | None = None
    unset_earlier: tuple[str, ...] = ()  # in other calls, which may have kept a client
    mock_raised: bool = False
    last_words: str = ""  # what the code printed before it chose to exit


def evidence_in_reply(reply: Mapping[str, Any]) -> Evidence:
    errors = tuple(map(_error_facts, reply.get("errors", ())))
    crashed = reply.get("cause") == "crashed"
    last_words = ""
    if crashed or any(error.type == "SystemExit" for error in errors):
        last_words = reply.get("printed", "")[-_LAST_WORDS_LENGTH:]
    return Evidence(
        errors,
        unset=tuple(reply.get("unset", ())),
        unset_earlier=tuple(reply.get("unset_earlier", ())),
        mock_raised="mock_raised" in reply,
        last_words=last_words,
    )


def _error_facts(sent: Mapping[str, Any]) -> ErrorFacts:
    fields = dict(sent)
    for key in ("classes", "variables"):
        fields[key] = tuple(sent.get(key, ()))
    return ErrorFacts(**fields)


def exit_kind(code: int) -> str:
    """How a process ended, as an outcome's `error`."""
    if code >= 0:
        return f"exit code {code}"
    try:
        return signal.Signals(-code).name
    except ValueError:
        return f"signal {-code}"
