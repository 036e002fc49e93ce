"""What `validate` can tell about scenarios without running anything."""

import os
from collections.abc import Iterator
from functools import lru_cache
from pathlib import Path

from evalharness.assertions.models import Custom
from evalharness.authoring.validation.named_targets import check_named_targets
from evalharness.authoring.validation.names import Names, parse_python, read_names
from evalharness.authoring.validation.numbers import check_integers
from evalharness.authoring.validation.rubrics import check_rubric_names
from evalharness.authoring.validation.scorers import check_scorers
from evalharness.files import CONFIG_FILE
from evalharness.findings import Finding, did_you_mean
from evalharness.kinds.named_targets import entry_name
from evalharness.kinds.requests import fixtures_problem, moves_in
from evalharness.suites.config import SuiteConfig
from evalharness.suites.loading import ScenarioSuite
from evalharness.suites.scenarios import NamedTarget, Scenario
from evalharness.targets.workers.protocol import (
    NODE_SUFFIXES,
    PYTHON_SUFFIXES,
    is_python,
)

_SKIPPED_FOLDERS = {"node_modules", "site-packages", "__pycache__"}
_ENOUGH_SOURCE_FILES = 5000


def check_targets(
    suite: ScenarioSuite, root: Path, settings: SuiteConfig
) -> list[Finding]:
    """Check the targets, fixtures, expressions, scorers and rubrics of the cases."""
    moved = moves_in(root, settings.moved)
    checker = _ScenarioChecker(suite, root, settings.fixtures)
    findings = check_named_targets(suite, settings)
    in_javascript = []
    for case in suite.cases:
        if isinstance(case.target, NamedTarget) or entry_name(case, settings):
            continue
        module = moved.get(case.target.module, case.target.module)
        findings += checker.check_target(case, module, case.target.function)
        findings += checker.check_fixtures(case, module)
        if is_python(module):
            findings += checker.check_expressions(case)
        else:
            in_javascript.append(case)
    findings += check_integers(suite, in_javascript)
    findings += check_scorers(suite, root)
    return findings + check_rubric_names(suite, root / settings.file, root)


class _ScenarioChecker:
    def __init__(self, suite: ScenarioSuite, root: Path, fixtures: str | None) -> None:
        self._suite = suite
        self._root = root
        self._fixtures = fixtures
        self._names: dict[str, Names | None] = {}
        self._checked_targets: set[tuple[str, str]] = set()

    def check_target(
        self, case: Scenario, module: str, function: str
    ) -> Iterator[Finding]:
        """A hundred cases on one absent function or module are one finding."""
        names = self._names_in(module)
        target = (module, function if names else "")
        if target in self._checked_targets:
            return
        self._checked_targets.add(target)

        if names is None:
            at = ("target", "module")
            message = f"{module} does not exist"
            hint = _absent_module_hint(self._root, module)
        elif missing := names.missing(function):
            at = ("target", "function")
            message = f"{module} does not define `{function}`"
            hint = did_you_mean(*missing) or "The case fails until it is written."
        else:
            return
        yield self._suite.finding(
            case.id, "target-missing", "warning", message, at=at, hint=hint
        )

    def check_fixtures(self, case: Scenario, module: str) -> Iterator[Finding]:
        if not case.setup:
            return
        for index, name in enumerate(case.setup.fixtures):
            if problem := self._fixture_problem(name, module):
                reason, hint = problem
                message = f"the fixture `{name}` is unknown: {reason}"
                at = ("setup", "fixtures", index)
                yield self._suite.finding(
                    case.id, "unknown-fixture", "error", message, at=at, hint=hint
                )

    def check_expressions(self, case: Scenario) -> Iterator[Finding]:
        for index, assertion in enumerate(case.assertions):
            if type(assertion) is not Custom:  # `isinstance` is slow on models
                continue
            # In brackets a check may span lines, and it may end in a comment.
            parsed = parse_python(f"({assertion.check}\n)", "eval")
            if isinstance(parsed, str):
                message = f"`check` is not a Python expression: {parsed}"
                hint = "Write one expression over `result`, such as `len(result) > 2`."
                at = ("assertions", index, "check")
                yield self._suite.finding(
                    case.id, "invalid-check", "error", message, at=at, hint=hint
                )

    def _fixture_problem(self, name: str, module: str) -> tuple[str, str] | None:
        """Why the fixture cannot be found, and the remedy."""
        if reason := fixtures_problem(module, self._fixtures, self._root):
            hint = (
                f"Define it in a module, and name that in {CONFIG_FILE}: "
                'fixtures = "PATH".'
            )
            return reason, hint
        names = self._names_in(self._fixtures) if self._fixtures else None
        if names and (missing := names.missing(name)):
            hint = did_you_mean(*missing) or "Define it there."
            return f"{self._fixtures} does not define it", hint
        return None

    def _names_in(self, module: str) -> Names | None:
        if module not in self._names:
            self._names[module] = read_names(self._root / module)
        return self._names[module]


def _absent_module_hint(root: Path, module: str) -> str:
    files = _source_files(root)
    name = module.rpartition("/")[2]
    same_name = [file for file in files if file.rpartition("/")[2] == name]
    if len(same_name) == 1:
        return f"Did you mean `{same_name[0]}`?"
    if hint := did_you_mean(module, files):
        return hint
    return f"If it was renamed, add it to `moved` in {CONFIG_FILE}."


@lru_cache(maxsize=1)
def _source_files(root: Path) -> list[str]:
    """The project's source files, or in a huge project the first of them."""
    files: list[str] = []
    for folder, subfolders, names in os.walk(root):
        subfolders[:] = sorted(filter(_may_hold_source, subfolders))
        for name in sorted(names):
            if name.endswith(PYTHON_SUFFIXES + NODE_SUFFIXES):
                files.append(Path(folder, name).relative_to(root).as_posix())
        if len(files) > _ENOUGH_SOURCE_FILES:
            break
    return files


def _may_hold_source(folder_name: str) -> bool:
    return not folder_name.startswith(".") and folder_name not in _SKIPPED_FOLDERS
