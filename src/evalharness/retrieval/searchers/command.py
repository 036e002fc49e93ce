"""A program that is run once for each query."""

import errno
import re
from pathlib import Path

from evalharness.config import CommandSearcher
from evalharness.process import Workspace, run_to_end
from evalharness.retrieval.failures import SearchFailed
from evalharness.retrieval.replies import read_reply
from evalharness.retrieval.searchers.base import (
    Searcher,
    fill_command,
    not_started,
    show_command,
    with_last_words,
)


class Command(Searcher):
    concurrent = True

    def __init__(self, settings: CommandSearcher, workspace: Workspace, corpus: Path) -> None:
        self._settings = settings
        self._workspace = workspace
        self._corpus = corpus
        self.description = f"command: {show_command(settings.command)}"

    def search(self, query: str, limit: int) -> list[str]:
        values = {"query": query, "corpus": str(self._corpus), "limit": limit}
        command = fill_command(self._settings.command, values)
        try:
            done = run_to_end(command, self._workspace.root, self._workspace.env, self._workspace.timeout)
        except ValueError as error:
            raise SearchFailed(f"the query cannot be passed as an argument: {error}") from error
        except OSError as error:
            if error.errno == errno.E2BIG:
                raise SearchFailed("the query is too long to pass as an argument") from error
            raise not_started(command, error) from error
        printed = done.stdout.decode(errors="replace")
        if done.problem:
            log = done.stderr or printed[-1000:].strip()
            raise SearchFailed(with_last_words(f"the searcher {done.problem}", log if done.code else ""), log)
        files = read_reply(printed, self._settings)
        if not printed.strip() and re.search(r"(?im)^(?:[\w.]*error|fatal|traceback)\b", done.stderr):
            raise SearchFailed(
                with_last_words("the searcher printed only an error", done.stderr), done.stderr
            )
        return files
