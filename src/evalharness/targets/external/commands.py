"""Running a program once, for one case."""

import errno
import re
from collections.abc import Callable, Sequence

from evalharness.privacy.printed import as_section, with_last_words
from evalharness.system.files import decode_lossy
from evalharness.system.process import Finished, Workspace, run_to_end
from evalharness.targets.causes.evidence import evidence_in_text, exit_kind
from evalharness.targets.external.failures import (
    CallFailed,
    TimedOut,
    Unreadable,
    Unsendable,
    not_started,
)

# A line that starts with `TypeError`, `fatal` or `Traceback`
_ERROR_IN_LOG = re.compile(r"(?im)^(?:[\w.]*error|fatal|traceback)\b")


def run_command(
    role: str,
    command: Sequence[str],
    workspace: Workspace,
    stdin: bytes = b"",
    note_memory: Callable[[int], None] | None = None,
) -> str:
    """What it printed. Raises CallFailed."""
    done = _run(role, command, workspace, stdin, note_memory)
    printed = decode_lossy(done.stdout)
    log = done.stderr
    if done.problem:
        raise _failure(role, done, log or printed[-1000:].strip())
    # Some programs exit with 0 after an error, which must not pass for an empty answer.
    if not printed.strip() and _ERROR_IN_LOG.search(log):
        reason = with_last_words(f"the {role} gave no answer", log)
        raise CallFailed(reason, as_section(log), evidence=evidence_in_text(log))
    return printed


def _run(
    role: str,
    command: Sequence[str],
    workspace: Workspace,
    stdin: bytes,
    note_memory: Callable[[int], None] | None,
) -> Finished:
    try:
        return run_to_end(
            command,
            workspace.root,
            workspace.env,
            workspace.timeout,
            stdin=stdin,
            note_memory=note_memory,
        )
    except ValueError as error:
        reason = f"the query cannot be passed as an argument: {error}"
        raise Unsendable(reason) from error
    except OSError as error:
        if error.errno == errno.E2BIG:
            reason = "the query is too long to pass as an argument"
            raise Unsendable(reason) from error
        raise not_started(role, command[0], error) from error


def _failure(role: str, done: Finished, log: str) -> CallFailed:
    reason = f"the {role} {done.problem}"
    if done.code:
        # A signal ends a process whatever it last said.
        chose_to_exit = done.code > 0
        failure = CallFailed(
            with_last_words(reason, log),
            as_section(log),
            cause="crashed",
            error=exit_kind(done.code),
            evidence=evidence_in_text(log) if chose_to_exit else None,
        )
        failure.is_refusal = chose_to_exit
        return failure
    # We stopped it, for taking too long or for printing too much.
    if "timed out" in reason:
        return CallFailed(
            reason, as_section(log), cause="timeout", error=TimedOut.error
        )
    return CallFailed(reason, as_section(log), cause="crashed", error=Unreadable.error)
