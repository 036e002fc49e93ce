"""`import --target`: writes a data set, and says what went into it."""

import os
import shlex
from collections.abc import Iterator, Mapping
from pathlib import Path

from evalharness.authoring.dataset_import.converting import (
    ImportedDataset,
    import_dataset,
)
from evalharness.authoring.dataset_import.saving import rows_path, save_dataset
from evalharness.authoring.dataset_import.targets import outline_target
from evalharness.authoring.importing.remarks import listed
from evalharness.authoring.validation.scenarios import check_targets
from evalharness.files import real_path
from evalharness.findings import Finding, count, input_error, shorten
from evalharness.git import Repo
from evalharness.report.plain import by_severity
from evalharness.suites.loading import ScenarioSuite
from evalharness.suites.project import Project


def write_dataset(
    source: Path, file: Path, target: str, chosen: Mapping[str, str]
) -> list[str]:
    """The lines to print. Raises InputError."""
    if file.suffix.lower() in (".jsonl", ".ndjson"):
        message = "a data set cannot be JSON Lines"
        hint = "End the name in .yaml or .json."
        raise input_error("usage", message, path=str(file), hint=hint)
    repo = Repo.find(Path.cwd())
    project = Project.find(Path.cwd(), repo)
    dataset = import_dataset(source, outline_target(target, project.root), chosen)
    rows = rows_path(dataset, file)
    if os.path.lexists(rows):
        hint = "The rows would go there. Choose another name, or delete it."
        raise input_error("exists", "the file exists", path=str(rows), hint=hint)
    save_dataset(dataset, file)

    findings = dataset.findings + _about_target(project, file)
    return [
        f"Read {count(dataset.cases_read, 'case')} from {source}, as {dataset.tool}.",
        *_mapping_lines(dataset),
        *map(str, by_severity(findings)),
        *_summary_lines(dataset, file, rows),
        *_next_steps(file, rows, project.root, is_in_git=repo is not None),
    ]


def _about_target(project: Project, file: Path) -> list[Finding]:
    """What `validate` would say, such as that the function's name is misspelt."""
    entry, *_ = project.select([str(file)], {})
    suite = project.load(entry)
    assert isinstance(suite, ScenarioSuite)
    return check_targets(suite, project.root, entry.settings)


def _mapping_lines(dataset: ImportedDataset) -> Iterator[str]:
    mapped = [(shorten(name, 40), became) for name, became in dataset.mapped]
    width = max(len(name) for name, _ in mapped)
    yield "Mapped:"
    for name, became in mapped:
        yield f"  {name:<{width}}  ->  {became}"
    if dataset.unused:
        yield f"Kept in the rows, but not used: {listed(dataset.unused)}."


def _summary_lines(dataset: ImportedDataset, file: Path, rows: Path) -> Iterator[str]:
    yield f"Wrote {file}, and its {count(len(dataset.rows), 'row')} to {rows}."
    if skipped := dataset.cases_read - len(dataset.rows):
        yield f"Skipped {count(skipped, 'case')}, listed above."
    if lost := sum(each.rule == "check-not-converted" for each in dataset.findings):
        yield (
            f"Could not convert {count(lost, 'check')}, listed above. "
            "Add what you need to the template's `assertions` before you freeze."
        )


def _next_steps(
    file: Path, rows: Path, root: Path, *, is_in_git: bool
) -> Iterator[str]:
    if not real_path(file).is_relative_to(root):
        yield f"To freeze it, first move both files into {root}."
        return
    commands = [["evalharness", "run", str(file)]]
    if not is_in_git:
        commands.append(["git", "init"])
    commands += [
        ["git", "add", str(file), str(rows)],
        ["evalharness", "freeze", str(file)],
    ]
    yield "Next, try it, and freeze it:"
    for command in commands:
        yield f"  {shlex.join(command)}"
