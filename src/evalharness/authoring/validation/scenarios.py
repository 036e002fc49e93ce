"""What `validate` can tell about a suite's targets, fixtures and rubrics without running anything."""

import ast
import os
import re
import warnings
from collections.abc import Iterator
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path

from evalharness.assertions.models import Custom, LlmRubric
from evalharness.assertions.rubrics import Rubric, loose_name
from evalharness.files import CONFIG_FILE
from evalharness.findings import Finding, did_you_mean
from evalharness.kinds.requests import fixtures_problem, moves_in
from evalharness.suites.config import SuiteConfig
from evalharness.suites.loading import ScenarioSuite, rubric_candidates
from evalharness.suites.scenarios import Scenario
from evalharness.targets.workers.protocol import (
    NODE_SUFFIXES,
    PYTHON_SUFFIXES,
    is_python,
)

_DEFINITIONS = (ast.FunctionDef, ast.AsyncFunctionDef, ast.ClassDef)
_SKIPPED_FOLDERS = {"node_modules", "site-packages", "__pycache__"}
_RE_EXPORT = (
    r"export\s*\*|import\s+\*\s*$|__exportStar|(?:exports\s*=|\.\.\.)\s*require\("
)


@dataclass(frozen=True)
class Names:
    """What a module or a class defines."""

    members: dict[str, "Names | None"]
    open: bool = False  # it may have more, through `import *` or a base class, say

    def missing(self, dotted: str) -> tuple[str, list[str]] | None:
        """The first part of the name that is surely absent, and the names in its place."""
        name, _, rest = dotted.partition(".")
        if name not in self.members:
            return None if self.open else (name, list(self.members))
        inner = self.members[name]
        return inner.missing(rest) if inner and rest else None


def check_targets(
    suite: ScenarioSuite, root: Path, settings: SuiteConfig
) -> list[Finding]:
    moved = moves_in(root, settings.moved)
    modules = {
        moved.get(case.target.module, case.target.module) for case in suite.cases
    }
    names = {
        path: _read_names(root / path) for path in {*modules, settings.fixtures} if path
    }
    findings: list[Finding] = []
    reported: set[tuple[str, str]] = (
        set()
    )  # a hundred cases on one absent target are one finding
    for case in suite.cases:
        module = moved.get(case.target.module, case.target.module)
        key = (module, case.target.function if names[module] else "")
        if key not in reported:
            reported.add(key)
            findings += _check_target(suite, case, root, module, names[module])
        findings += _check_fixtures(
            suite,
            case,
            root,
            module,
            settings.fixtures,
            names.get(settings.fixtures or ""),
        )
        if is_python(module):
            findings += _check_expressions(suite, case)
    return [*findings, *_check_rubrics(suite, root / settings.file, root)]


def _check_target(
    suite: ScenarioSuite, case: Scenario, root: Path, module: str, names: Names | None
) -> Iterator[Finding]:
    if names is None:
        hint = (
            _nearest_file(root, module)
            or f"If it was renamed, add it to `moved` in {CONFIG_FILE}."
        )
        message = f"{module} does not exist"
        yield suite.finding(
            case.id,
            "target-missing",
            "warning",
            message,
            at=("target", "module"),
            hint=hint,
        )
    elif missing := names.missing(case.target.function):
        hint = did_you_mean(*missing) or "The case fails until it is written."
        message = f"{module} does not define `{case.target.function}`"
        yield suite.finding(
            case.id,
            "target-missing",
            "warning",
            message,
            at=("target", "function"),
            hint=hint,
        )


def _check_fixtures(
    suite: ScenarioSuite,
    case: Scenario,
    root: Path,
    module: str,
    fixtures: str | None,
    names: Names | None,
) -> Iterator[Finding]:
    for index, name in enumerate(case.setup.fixtures if case.setup else ()):
        if problem := fixtures_problem(module, fixtures, root):
            hint = f'Define it in a module, and name that in {CONFIG_FILE}: fixtures = "PATH".'
        elif names and (missing := names.missing(name)):
            problem, hint = (
                f"{fixtures} does not define it",
                did_you_mean(*missing) or "Define it there.",
            )
        else:
            continue
        message = f"the fixture `{name}` is unknown: {problem}"
        yield suite.finding(
            case.id,
            "unknown-fixture",
            "error",
            message,
            at=("setup", "fixtures", index),
            hint=hint,
        )


def _check_expressions(suite: ScenarioSuite, case: Scenario) -> Iterator[Finding]:
    for index, assertion in enumerate(case.assertions):
        if type(assertion) is Custom and isinstance(
            error := _parse(f"({assertion.check}\n)", "eval"), str
        ):
            message = f"`check` is not a Python expression: {error}"
            hint = "Write one expression over `result`, such as `len(result) > 2`."
            at = ("assertions", index, "check")
            yield suite.finding(
                case.id, "invalid-check", "error", message, at=at, hint=hint
            )


def _check_rubrics(suite: ScenarioSuite, file: Path, root: Path) -> Iterator[Finding]:
    """A rubric needs no file, nor a criterion an entry, so a slip could lose a threshold or a weight."""
    files = [
        found.stem
        for each in rubric_candidates("*", file, root)
        for found in each.parent.glob(each.name)
    ]
    reported: set[str] = set()
    for case in suite.cases:
        for index, assertion in enumerate(case.assertions):
            if type(assertion) is not LlmRubric:
                continue
            for key, message, hint in _near_misses(
                assertion, suite.rubrics.get(assertion.rubric), files
            ):
                if hint and message not in reported:
                    reported.add(message)
                    at = ("assertions", index, key)
                    yield suite.finding(
                        case.id, "rubric-typo", "warning", message, at=at, hint=hint
                    )


def _near_misses(
    assertion: LlmRubric, rubric: Rubric | None, files: list[str]
) -> Iterator[tuple[str, str, str | None]]:
    """The key, the message and any suggestion, for each name that the rubric files lack."""
    if rubric is None:
        yield (
            "rubric",
            f"the rubric `{assertion.rubric}` has no file",
            did_you_mean(assertion.rubric, files),
        )
        return
    listed = {loose_name(criterion.name) for criterion in rubric.criteria}
    asked = set(map(loose_name, assertion.criteria))
    unused = [
        criterion.name
        for criterion in rubric.criteria
        if loose_name(criterion.name) not in asked
    ]
    for name in assertion.criteria:
        if loose_name(name) not in listed:
            yield (
                "criteria",
                f"`{assertion.rubric}` has no criterion `{name}`",
                did_you_mean(name, unused),
            )


def _parse(source: str | bytes, mode: str) -> ast.AST | str:
    """The tree, or what is wrong."""
    try:
        with warnings.catch_warnings(action="ignore"):
            return ast.parse(source, mode=mode)
    except SyntaxError as error:
        return error.msg
    except (ValueError, RecursionError, MemoryError):
        return "it cannot be parsed"


def _read_names(file: Path) -> Names | None:
    try:
        source = file.read_bytes()
    except (OSError, ValueError):
        return None
    if is_python(file.name) and isinstance(tree := _parse(source, "exec"), ast.Module):
        return _python_names(tree)
    # JavaScript, or a Python newer than ours: a name is surely absent only where the text never has it.
    text = source.decode(errors="replace")
    words = Names(
        dict.fromkeys(re.findall(r"[\w$]+", text)), bool(re.search(_RE_EXPORT, text))
    )
    inner = Names(
        words.members,
        words.open or "extends" in words.members or "import" in words.members,
    )
    return Names({"default": None} | dict.fromkeys(words.members, inner), words.open)


def _python_names(scope: ast.Module | ast.ClassDef) -> Names:
    members: dict[str, Names | None] = {}
    pending: list[ast.AST] = list(scope.body)
    while pending:
        node = pending.pop()
        if isinstance(node, _DEFINITIONS):
            members.setdefault(
                node.name,
                _python_names(node) if isinstance(node, ast.ClassDef) else None,
            )
        elif isinstance(node, ast.alias):
            members[node.asname or node.name.partition(".")[0]] = None
        elif isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store):
            members[node.id] = None
        else:
            pending += ast.iter_child_nodes(node)
    inherits = isinstance(scope, ast.ClassDef) and bool(
        scope.bases or scope.decorator_list
    )
    return Names(members, inherits or "*" in members or "__getattr__" in members)


def _nearest_file(root: Path, module: str) -> str | None:
    files = _source_files(root)
    namesakes = [
        file for file in files if file.rpartition("/")[2] == module.rpartition("/")[2]
    ]
    return (
        f"Did you mean `{namesakes[0]}`?"
        if len(namesakes) == 1
        else did_you_mean(module, files)
    )


@lru_cache(maxsize=1)
def _source_files(root: Path) -> list[str]:
    """The project's source files, or in a huge project the first of them."""
    files: list[str] = []
    for folder, folders, names in os.walk(root):
        folders[:] = sorted(
            name for name in folders if name[0] != "." and name not in _SKIPPED_FOLDERS
        )
        sources = (
            name
            for name in sorted(names)
            if name.endswith(PYTHON_SUFFIXES + NODE_SUFFIXES)
        )
        files += (Path(folder, name).relative_to(root).as_posix() for name in sources)
        if len(files) > 5000:
            break
    return files
