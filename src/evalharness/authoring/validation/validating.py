"""The `validate` command: all that can be checked before anything runs."""

import contextlib
from collections.abc import Iterator, Sequence
from pathlib import Path

from evalharness.authoring.validation.scenarios import check_targets
from evalharness.files import CONFIG_FILE
from evalharness.findings import Finding, InputError, count, has_errors, input_error
from evalharness.git import Repo
from evalharness.integrity.records import read_records
from evalharness.recognising import looks_like_rubric, looks_like_suite
from evalharness.results import Result
from evalharness.runner.plans import Plan
from evalharness.suites.config import Config
from evalharness.suites.loading import ScenarioSuite, load_rubric
from evalharness.suites.parsing import read_document
from evalharness.suites.project import Entry, Project, find_root, load_config


def validate(
    start: Path, files: Sequence[Path], *, skip_unrelated: bool = False
) -> Result:
    if not skip_unrelated and (
        absent := [file for file in files if not file.is_file()]
    ):
        raise input_error(
            "unreadable",
            "there is no such file",
            path=str(absent[0]),
            hint="Check the path.",
        )
    validator = _Validator(start)
    for file in filter(Path.is_file, files):
        validator.check_file(file.parent.resolve() / file.name, skip_unrelated)
    if not files and not skip_unrelated:
        validator.check_project(validator.root)
        if not validator.checked:
            hint = "Name a file, put a suite in fixtures/, or run `evalharness init`."
            raise input_error(
                "no-suites", f"there is nothing to check in {validator.root}", hint=hint
            )
    findings = list(dict.fromkeys(validator.findings))
    return Result(
        command="validate",
        verdict="fail" if has_errors(findings) else "pass",
        summary=f"Checked {count(len(validator.checked), 'file')}."
        + ("" if findings else " No problems."),
        findings=findings,
    )


class _Validator:
    """Goes on past an error, to report all of them in one pass."""

    def __init__(self, start: Path) -> None:
        self._repo = Repo.find(start)
        self.root = find_root(start, self._repo)
        self._top = self._repo.top if self._repo else self.root
        self._projects: dict[Path, tuple[Project, list[Entry]]] = {}
        self.findings: list[Finding] = []
        self.checked: set[Path] = set()

    def check_project(self, root: Path) -> None:
        project, entries = self._open(root)
        self.checked.update(filter(Path.exists, [root / CONFIG_FILE]))
        for entry in entries:
            self._check_suite(project, entry)
        folders = {root, *((root / entry.settings.file).parent for entry in entries)}
        for file in sorted(
            file for folder in folders for file in folder.glob("rubrics/*")
        ):
            if looks_like_rubric(file):
                self._check_rubric(project, file)

    def check_file(self, file: Path, skip_unrelated: bool) -> None:
        if file.name == CONFIG_FILE:
            self.check_project(file.parent)
            return
        inside = self._repo is not None and file.is_relative_to(self._top)
        project, entries = self._open(
            find_root(file.parent, self._repo) if inside else self.root
        )
        known = [
            entry for entry in entries if project.root / entry.settings.file == file
        ]
        in_rubrics = file.parent.name == "rubrics"
        if known or looks_like_suite(file):
            self._check_suite(project, *(known or project.select([str(file)], {})))
        elif looks_like_rubric(file) and (in_rubrics or not skip_unrelated):
            self._check_rubric(project, file)
        elif skip_unrelated:
            return
        elif in_rubrics:
            self._check_rubric(project, file)
        elif file.suffix == ".toml":
            with self._checking(file):
                load_config(read_document(file, project.show(file)))
        else:
            self._check_suite(project, *project.select([str(file)], {}))

    def _open(self, root: Path) -> tuple[Project, list[Entry]]:
        if root not in self._projects:
            top = self._top if root.is_relative_to(self._top) else root
            project, frozen = Project(root, top, Config.model_construct(), None), {}
            with self._checking():
                project = Project.at(root, top)
            with self._checking():
                frozen = read_records(root, project.prefix).files()
            self._projects[root] = project, project.entries(frozen)
        return self._projects[root]

    def _check_suite(self, project: Project, *entries: Entry) -> None:
        for entry in entries:
            with self._checking(project.root / entry.settings.file):
                suite = Plan.of(project, entry).suite
                if isinstance(suite, ScenarioSuite):
                    self.findings += check_targets(suite, project.root, entry.settings)

    def _check_rubric(self, project: Project, file: Path) -> None:
        with self._checking(file):
            load_rubric(file, project.show(file))

    @contextlib.contextmanager
    def _checking(self, *files: Path) -> Iterator[None]:
        self.checked.update(files)
        try:
            yield
        except InputError as error:
            self.findings += error.findings
