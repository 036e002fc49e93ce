"""What is known of a call that went wrong, from a worker's reply or from a log."""

import re
import signal
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

_ERROR_LINE = re.compile(
    r"(?P<link>\s*(?:\[cause\]|cause|Caused by):? )?"
    r"(?P<name>[\w.]*(?:Error|Exception|Timeout)\w*"
    r"|(?:[a-z_]\w*\.)+[A-Z]\w+(?=: )"
    r"|(?i:error|fatal|panic))\b:? ?"
)
_PYTHON_LINK = re.compile(r"direct cause of the following|During handling of the above")
_MARGIN = " " * 20
_FRAME = re.compile(r"\s+at ")
_ENVIRON_LOOKUP = re.compile(
    r"(?:environ\b|<frozen os>|\bos\.py\b)(?s:.*)\nKeyError: '(\w+)'"
)


@dataclass(frozen=True, slots=True)
class ErrorFacts:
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
        return bool(
            self.library
            or self.path
            or self.variables
            or (self.code or "").startswith("E")
        )


@dataclass(frozen=True, slots=True)
class Evidence:
    errors: tuple[ErrorFacts, ...] = ()  # the outermost first
    # The variables that were looked up in vain, at import or in this call. None where
    # look-ups cannot be seen.
    unset: tuple[str, ...] | None = None
    unset_earlier: tuple[str, ...] = ()  # in other calls, which may have kept a client
    mock_raised: bool = False
    last_words: str = ""  # what the code printed before it chose to exit


def evidence_in_reply(reply: Mapping[str, Any]) -> Evidence:
    errors = tuple(map(_facts, reply.get("errors", ())))
    exited = reply.get("cause") == "crashed" or any(
        error.type == "SystemExit" for error in errors
    )
    return Evidence(
        errors,
        unset=tuple(reply.get("unset", ())),
        unset_earlier=tuple(reply.get("unset_earlier", ())),
        mock_raised="mock_raised" in reply,
        last_words=reply.get("printed", "")[-500:] if exited else "",
    )


def _facts(sent: Mapping[str, Any]) -> ErrorFacts:
    lists = {key: tuple(sent.get(key, ())) for key in ("classes", "variables")}
    return ErrorFacts(**{**sent, **lists})


def evidence_in_text(text: str) -> Evidence:
    """The last error in a log, and its causes. Earlier ones were survived."""
    text = _unfolded(text)
    lines = [line[:2000] for line in text.splitlines() if line.strip()]
    starts = [
        (index, found)
        for index, line in enumerate(lines)
        if (found := _ERROR_LINE.match(line))
    ]
    if not starts:
        return Evidence((ErrorFacts(message="\n".join(lines[-1:])),))
    errors: list[ErrorFacts] = []
    end = len(lines)
    is_caused_by_next = True
    for index, found in reversed(starts):
        block = "\n".join(line for line in lines[index:end] if not _FRAME.match(line))
        message, *python_link = _PYTHON_LINK.split(block[found.end() :], maxsplit=1)
        if not is_caused_by_next and not python_link:
            break
        bare_name = found["name"].rpartition(".")[2]
        variables = (
            tuple(_ENVIRON_LOOKUP.findall(text)[-1:]) if bare_name == "KeyError" else ()
        )
        errors.append(
            ErrorFacts(
                bare_name, message, (bare_name, found["name"]), variables=variables
            )
        )
        end, is_caused_by_next = index, bool(found["link"])
    return Evidence(tuple(errors))


def _unfolded(text: str) -> str:
    """Undo the layout of rich's log handler, which MCP's SDK for Python installs.

    It indents a traceback to a narrow column, pads each line, and breaks long words.
    """
    lines = text.splitlines()
    folded = [line for line in lines if line.startswith(_MARGIN)]
    if not any(line.lstrip().startswith(("Traceback", "The above")) for line in folded):
        return text
    margin = min(len(line) - len(line.lstrip()) for line in folded)
    whole_words = ""
    for line in lines:
        is_broken_word = len(line) > margin and re.fullmatch(r"[^\s^]+", line[margin:])
        whole_words += line.strip() + ("" if is_broken_word else "\n")
    # Only an exception starts a line again.
    return re.sub(r"\n(?![\w.]*[A-Z]\w+(?::|$))", " ", whole_words, flags=re.MULTILINE)


def exit_kind(code: int) -> str:
    """How a process ended, as an outcome's `error`."""
    if code >= 0:
        return f"exit code {code}"
    try:
        return signal.Signals(-code).name
    except ValueError:
        return f"signal {-code}"
