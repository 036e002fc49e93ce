"""A program that is run once for each query."""

import errno
import re
from pathlib import Path

from evalharness.masking import show_command
from evalharness.process import Finished, Workspace, run_to_end
from evalharness.suites.config import CommandSearcher
from evalharness.targets.causes.evidence import evidence_in_text, exit_kind
from evalharness.targets.searchers.base import (
    Searcher,
    fill_command,
    not_started,
    with_last_words,
)
from evalharness.targets.searchers.failures import SearchFailed, TimedOut
from evalharness.targets.searchers.replies import read_reply


class Command(Searcher):
    concurrent = True

    def __init__(
        self, settings: CommandSearcher, workspace: Workspace, corpus: Path
    ) -> None:
        self._settings = settings
        self._workspace = workspace
        self._corpus = corpus
        self.description = f"command: {show_command(settings.command)}"

    def search(self, query: str, limit: int) -> list[str]:
        values = {"query": query, "corpus": str(self._corpus), "limit": limit}
        command = fill_command(self._settings.command, values)
        try:
            done = run_to_end(
                command,
                self._workspace.root,
                self._workspace.env,
                self._workspace.timeout,
            )
        except ValueError as error:
            reason = f"the query cannot be passed as an argument: {error}"
            raise SearchFailed(reason, error="unsendable query") from error
        except OSError as error:
            if error.errno == errno.E2BIG:
                reason = "the query is too long to pass as an argument"
                raise SearchFailed(reason, error="unsendable query") from error
            raise not_started(command, error) from error
        printed = done.stdout.decode(errors="replace")
        if done.problem:
            raise _failure(done, done.stderr or printed[-1000:].strip())
        files = read_reply(printed, self._settings)
        if not printed.strip() and re.search(
            r"(?im)^(?:[\w.]*error|fatal|traceback)\b", done.stderr
        ):
            reason = with_last_words("the searcher printed only an error", done.stderr)
            raise SearchFailed(
                reason, done.stderr, evidence=evidence_in_text(done.stderr)
            )
        return files


def _failure(done: Finished, log: str) -> SearchFailed:
    reason = f"the searcher {done.problem}"
    if done.code:
        # A signal ends a process whatever it last said.
        evidence = evidence_in_text(log) if done.code > 0 else None
        reason = with_last_words(reason, log)
        return SearchFailed(
            reason, log, cause="crashed", error=exit_kind(done.code), evidence=evidence
        )
    if "timed out" in reason:
        return SearchFailed(reason, log, cause="timeout", error=TimedOut.error)
    return SearchFailed(reason, log, cause="crashed", error="unreadable reply")
