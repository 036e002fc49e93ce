"""The files at which a suite enters the user's code, relative to the project's root."""

import os
import re
from collections.abc import Iterator
from itertools import pairwise
from pathlib import Path

from evalharness.kinds.requests import moves_in
from evalharness.sides.remedies import CODE_SUFFIXES
from evalharness.sides.trees import Tree
from evalharness.suites.config import PythonSearcher, SuiteConfig
from evalharness.suites.loading import ScenarioSuite, Suite

_INTERPRETER = re.compile(r"node|tsx|bun|python[\d.]*|ruby|(ba)?sh")
_SHELL_WORD = re.compile(r"""[^\s;&|'"=]+""")


def entry_points(
    suite: Suite, settings: SuiteConfig, tree: Tree
) -> dict[str, list[str]]:
    """Each target, fixtures module or searcher, with the ids of its cases."""
    if not isinstance(suite, ScenarioSuite):
        ids = [case.id for case in suite.cases]
        return dict.fromkeys(_searcher_files(settings, tree), ids)
    moved = moves_in(tree.root, settings.moved)
    cases: dict[str, list[str]] = {}
    for case in suite.cases:
        module = moved.get(case.target.module, case.target.module)
        cases.setdefault(module, []).append(case.id)
        if settings.fixtures and case.setup and case.setup.fixtures:
            cases.setdefault(settings.fixtures, []).append(case.id)
    return cases


def _searcher_files(settings: SuiteConfig, tree: Tree) -> Iterator[str]:
    searcher = tree.localized(settings).searcher
    if isinstance(searcher, PythonSearcher):
        yield from _module_files(searcher.python.partition(":")[0], tree)
    for key in ("command", "mcp", "start"):
        if words := getattr(searcher, key, None):
            yield from _command_files(words, tree)


def _command_files(words: list[str], tree: Tree) -> Iterator[str]:
    """The program and its scripts. Any other argument may be data, such as an index."""
    home_root = tree.home / tree.prefix
    if "/" in words[0]:
        yield words[0]
    for before, word in pairwise(words):
        if before == "-m":
            yield from _module_files(word, tree)
        elif before == "-c":  # a shell's command line
            yield from _command_files(["env", *_SHELL_WORD.findall(word)], tree)
        elif not word.startswith("-") and not re.search(r"[{*\s]", word):
            is_run = before == "env" or _INTERPRETER.fullmatch(Path(before).name)
            is_script = is_run or word.endswith(CODE_SUFFIXES)
            if is_script and ("/" in word or os.path.exists(home_root / word)):
                yield word


def _module_files(name: str, tree: Tree) -> Iterator[str]:
    """Where the user's tree keeps the module, unless this side has it elsewhere."""
    stem = name.replace(".", "/")
    extra = os.environ.get("PYTHONPATH", "").split(os.pathsep)
    files = [
        tree.relative(os.path.join(folder, stem + ending))
        for folder in ("", "src", *extra)
        for ending in (".py", "/__init__.py", "/__main__.py")
    ]
    for top in (tree.top, tree.home):
        for file in filter(None, files):
            if os.path.isfile(top / file):
                yield tree.shown(file)
                return
