"""From a `searcher` setting to the searcher. Each kind's libraries load only when it is chosen."""

from pathlib import Path

from evalharness.process import Workspace
from evalharness.suites import config
from evalharness.targets.searchers.base import Searcher


def choose_searcher(
    settings: config.Searcher, workspace: Workspace, corpus: Path
) -> Searcher:
    match settings:
        case config.CommandSearcher():
            from evalharness.targets.searchers.command import Command

            return Command(settings, workspace, corpus)
        case config.PythonSearcher():
            from evalharness.targets.searchers.python import Python

            return Python(settings, workspace, corpus)
        case config.HttpSearcher():
            from evalharness.targets.searchers.http import Http

            return Http(settings, workspace, corpus)
        case config.McpSearcher():
            from evalharness.targets.searchers.mcp import Mcp

            return Mcp(settings, workspace, corpus)
        case _:
            from evalharness.targets.searchers.builtin import Builtin

            return Builtin(corpus)
