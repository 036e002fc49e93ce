"""A program that is run once for each query."""

import errno
import re
from pathlib import Path
from typing import Annotated

from pydantic import AfterValidator, Field

from evalharness.files import decode_lossy
from evalharness.masking import show_command
from evalharness.process import Finished, Workspace, run_to_end
from evalharness.targets.causes.evidence import evidence_in_text, exit_kind
from evalharness.targets.searchers.base import Searcher, Unit
from evalharness.targets.searchers.failures import (
    SearchFailed,
    TimedOut,
    Unreadable,
    Unsendable,
    not_started,
    with_last_error,
)
from evalharness.targets.searchers.placeholders import fill_command
from evalharness.targets.searchers.replies import read_reply
from evalharness.targets.searchers.settings import (
    CommandLine,
    SearcherSettings,
    check_query_sent,
)

# A line that starts with `TypeError`, `fatal` or `Traceback`
_ERROR_IN_LOG = re.compile(r"(?im)^(?:[\w.]*error|fatal|traceback)\b")


class CommandSearcher(SearcherSettings):
    command: Annotated[CommandLine, AfterValidator(check_query_sent)] = Field(
        description="Run for each query, with {query}, {corpus} and {limit} filled in."
    )

    command_keys = ("command",)

    def open(self, workspace: Workspace, corpus: Path) -> Searcher:
        return Command(self, workspace, corpus)


class Command(Searcher):
    concurrent = True

    def __init__(
        self, settings: CommandSearcher, workspace: Workspace, corpus: Path
    ) -> None:
        self._settings = settings
        self._workspace = workspace
        self._corpus = corpus
        self.description = f"command: {show_command(settings.command)}"

    def search(self, query: str, limit: int, unit: Unit) -> list[str]:
        values = {"query": query, "corpus": str(self._corpus), "limit": limit}
        done = self._run(fill_command(self._settings.command, values))
        printed = decode_lossy(done.stdout)
        log = done.stderr
        if done.problem:
            raise _failure(done, log or printed[-1000:].strip())

        files = read_reply(printed, self._settings, unit)
        # Some programs exit with 0 after an error, which must not pass for no results.
        if not printed.strip() and _ERROR_IN_LOG.search(log):
            reason = with_last_error("the searcher printed only an error", log)
            raise SearchFailed(reason, log, evidence=evidence_in_text(log))
        return files

    def _run(self, command: list[str]) -> Finished:
        workspace = self._workspace
        try:
            return run_to_end(command, workspace.root, workspace.env, workspace.timeout)
        except ValueError as error:
            reason = f"the query cannot be passed as an argument: {error}"
            raise Unsendable(reason) from error
        except OSError as error:
            if error.errno == errno.E2BIG:
                reason = "the query is too long to pass as an argument"
                raise Unsendable(reason) from error
            raise not_started(command[0], error) from error


def _failure(done: Finished, log: str) -> SearchFailed:
    reason = f"the searcher {done.problem}"
    if done.code:
        # A signal ends a process whatever it last said.
        evidence = evidence_in_text(log) if done.code > 0 else None
        return SearchFailed(
            with_last_error(reason, log),
            log,
            cause="crashed",
            error=exit_kind(done.code),
            evidence=evidence,
        )
    # We stopped it, for taking too long or for printing too much.
    if "timed out" in reason:
        return SearchFailed(reason, log, cause="timeout", error=TimedOut.error)
    return SearchFailed(reason, log, cause="crashed", error=Unreadable.error)
