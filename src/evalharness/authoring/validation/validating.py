"""The `validate` command: all that can be checked before anything runs."""

import contextlib
import os
from collections.abc import Iterator, Sequence
from pathlib import Path

from evalharness.authoring.validation.cases import check_labels, check_targets
from evalharness.findings import (
    Finding,
    InputError,
    count,
    distinct,
    has_errors,
    input_error,
)
from evalharness.formats.recognising import looks_like_rubric, looks_like_suite
from evalharness.integrity.records import read_records
from evalharness.plan.groups import check_members, plan_groups
from evalharness.plan.plans import Plan
from evalharness.plan.projects import unretired_entries
from evalharness.relay.addresses import meant_by
from evalharness.results import Result, Verdict
from evalharness.sides.env_files import entries_by_file
from evalharness.suites.config import Config, RunSettings
from evalharness.suites.datasets import RowsOwners, rows_path
from evalharness.suites.documents import Keys
from evalharness.suites.loading import load_rubric
from evalharness.suites.parsing import read_document
from evalharness.suites.project import Entry, Project, find_root, load_config
from evalharness.suites.suite import RetrievalSuite, ScenarioSuite
from evalharness.system.files import CONFIG_FILE
from evalharness.system.git import Repo


def validate(
    start: Path, files: Sequence[Path], *, skip_unrelated: bool = False
) -> Result:
    """Check the files, or with none the whole project. Raises InputError."""
    for file in files:
        if not skip_unrelated and not file.is_file():
            message, hint = "there is no such file", "Check the path."
            raise input_error("unreadable", message, path=str(file), hint=hint)
    validator = _Validator(start)
    if files or skip_unrelated:
        for file in filter(Path.is_file, files):
            # A link keeps its own name, by which the config knows it.
            validator.check_file(file.parent.resolve() / file.name, skip_unrelated)
    else:
        validator.check_project(validator.root)
        if not validator.checked:
            message = f"there is nothing to check in {validator.root}"
            hint = "Name a file, put a suite in fixtures/, or run `evalharness init`."
            raise input_error("no-suites", message, hint=hint)

    findings = distinct(validator.findings)
    summary = f"Checked {count(validator.checked, 'file')}."
    if not findings:
        summary += " No problems."
    verdict: Verdict = "fail" if has_errors(findings) else "pass"
    return Result(
        command="validate", verdict=verdict, summary=summary, findings=findings
    )


class _Validator:
    """Goes on past an error, to report all of them in one pass."""

    def __init__(self, start: Path) -> None:
        self._repo = Repo.find(start)
        self.root = find_root(start, self._repo)
        self._top = self._repo.top if self._repo else self.root
        self._projects: dict[Path, tuple[Project, list[Entry]]] = {}
        self._owners = RowsOwners()
        self._frozen: set[Path] = set()
        self.findings: list[Finding] = []
        self.checked: set[Path] = set()

    def check_project(self, root: Path) -> None:
        project, entries = self._open_project(root)
        if (root / CONFIG_FILE).exists():
            self.checked.add(root / CONFIG_FILE)
        with self._collecting_errors():
            entries = unretired_entries(project, read_records(root, project.prefix))
        self._check_suites(project, entries)
        self._check_groups(project, entries)
        self.findings += _misspelt_relays(project)
        for file in _rubric_files(root, entries):
            self._check_rubric(project, file)

    def check_file(self, file: Path, skip_unrelated: bool) -> None:
        if file.name == CONFIG_FILE:
            self.check_project(file.parent)
            return
        project, entries = self._open_project(self._root_of(file))
        own_entries = [
            entry for entry in entries if project.root / entry.settings.file == file
        ]
        in_rubrics = file.parent.name == "rubrics"
        if own_entries:
            self._check_suites(project, own_entries)
        elif datasets := self._datasets_with_rows(file, project, entries):
            for dataset in datasets:
                self.check_file(dataset, skip_unrelated=False)
        elif looks_like_suite(file):
            self._check_unlisted_suite(project, file)
        elif skip_unrelated:
            if in_rubrics and looks_like_rubric(file):
                self._check_rubric(project, file)
        elif advice := _import_advice(file, project.show(file)):
            self.checked.add(file)
            self.findings.append(advice)
        elif in_rubrics or looks_like_rubric(file):
            self._check_rubric(project, file)
        elif file.suffix == ".toml":
            self._check_config(project, file)
        else:
            # The user asked about it, so the errors say why it is no suite.
            self._check_unlisted_suite(project, file)

    def _datasets_with_rows(
        self, file: Path, project: Project, entries: Sequence[Entry]
    ) -> list[Path]:
        if rows_path(file):  # two data sets could name each other
            return []
        listed = [project.root / entry.settings.file for entry in entries]
        owners = self._owners.among(listed, file)
        return owners or self._owners.near(file, project.root)

    def _root_of(self, file: Path) -> Path:
        """A repository may hold several projects."""
        if self._repo and file.is_relative_to(self._top):
            return find_root(file.parent, self._repo)
        return self.root

    def _open_project(self, root: Path) -> tuple[Project, list[Entry]]:
        if root in self._projects:
            return self._projects[root]
        top = self._top if root.is_relative_to(self._top) else root
        # If the config or the records are broken, the suites are checked without them.
        project = Project(root, top, Config.model_construct(), None)
        frozen: dict[str, str] = {}
        with self._collecting_errors():
            project = Project.at(root, top)
        with self._collecting_errors():
            frozen = read_records(root, project.prefix).files()
        self._frozen.update(root / file for file in frozen.values())
        self._projects[root] = project, project.entries(frozen)
        return self._projects[root]

    def _check_unlisted_suite(self, project: Project, file: Path) -> None:
        self._check_suites(project, project.select([str(file)], {}))

    def _check_suites(self, project: Project, entries: Sequence[Entry]) -> None:
        for entry in entries:
            self.checked.add(project.root / entry.settings.file)
            with self._collecting_errors():
                suite = Plan.of(project, entry).suite
                if isinstance(suite, ScenarioSuite):
                    self.findings += check_targets(suite, project.root, entry.settings)
                if isinstance(suite, RetrievalSuite):
                    self.findings += check_labels(suite)
                is_frozen = project.root / entry.settings.file in self._frozen
                self.findings += suite.doubts(is_frozen=is_frozen)

    def _check_groups(self, project: Project, entries: Sequence[Entry]) -> None:
        if not project.config.groups:
            return
        with self._collecting_errors():
            check_members(project, read_records(project.root, project.prefix))
            plan_groups(project, [Plan.of(project, entry) for entry in entries])

    def _check_rubric(self, project: Project, file: Path) -> None:
        self.checked.add(file)
        with self._collecting_errors():
            load_rubric(file, project.show(file))

    def _check_config(self, project: Project, file: Path) -> None:
        self.checked.add(file)
        with self._collecting_errors():
            load_config(read_document(file, project.show(file)))

    @contextlib.contextmanager
    def _collecting_errors(self) -> Iterator[None]:
        try:
            yield
        except InputError as error:
            self.findings += error.findings


def _misspelt_relays(project: Project) -> Iterator[Finding]:
    """Any other variable that is not set may be one that only CI sets."""
    config, document = project.config, project.config_document
    tables: dict[Keys, RunSettings] = {(): config}
    tables |= {("suites", name): suite for name, suite in config.suites.items()}
    seen = set()
    for keys, settings in tables.items():
        for name in filter(meant_by, settings.relay):
            files = entries_by_file(project.top, project.root)
            places = [os.environ, settings.env, *files.values()]
            if document and name not in seen and not any(name in at for at in places):
                seen.add(name)
                message = f"`relay` names `{name}`, which is set nowhere"
                hint = f"Did you mean `{meant_by(name)}`? If not, set it in `env`."
                at = (*keys, "relay")
                yield document.finding(at, "not-relayed", "error", message, hint=hint)


def _import_advice(file: Path, shown: str) -> Finding | None:
    # The hook never gets here, and should not wait for the importers to load.
    from evalharness.authoring.importing.importer import import_advice

    return import_advice(file, shown)


def _rubric_files(root: Path, entries: Sequence[Entry]) -> list[Path]:
    """Rubrics lie at the project's root, or beside a suite."""
    suite_folders = {(root / entry.settings.file).parent for entry in entries}
    files: list[Path] = []
    for folder in {root, *suite_folders}:
        files += folder.glob("rubrics/*")
    return [file for file in sorted(files) if looks_like_rubric(file)]
