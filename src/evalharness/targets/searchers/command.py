"""A program that is run once for each query."""

from pathlib import Path
from typing import Annotated

from pydantic import AfterValidator, Field

from evalharness.privacy.masking import show_command
from evalharness.system.process import Workspace
from evalharness.targets.external.commands import run_command
from evalharness.targets.external.placeholders import fill_command
from evalharness.targets.external.settings import CommandLine
from evalharness.targets.searchers.base import (
    ResultUnit,
    Searcher,
    SearcherSettings,
    check_query_sent,
)
from evalharness.targets.searchers.replies import read_reply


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

    def search(self, query: str, limit: int, unit: ResultUnit) -> list[str]:
        values = {"query": query, "corpus": str(self._corpus), "limit": limit}
        command = fill_command(self._settings.command, values)
        printed = run_command(self.role, command, self._workspace)
        return read_reply(printed, self._settings, unit)
