"""The steps of an import, from a source to a template and its rows."""

from collections import Counter
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from evalharness.authoring.dataset_import.answers import (
    add_answer_checks,
    answer_paths,
    tokens_path,
)
from evalharness.authoring.dataset_import.arguments import Binding, bind
from evalharness.authoring.dataset_import.cell_types import give_type
from evalharness.authoring.dataset_import.columns import (
    ANSWER_NAMES,
    INPUT_NAMES,
    assign_column_roles,
    with_role,
)
from evalharness.authoring.dataset_import.files import SourceFile
from evalharness.authoring.dataset_import.misfits import (
    expectations_left_out,
    inputs_left_out,
    instances_wanted,
)
from evalharness.authoring.dataset_import.readers.registry import read_samples
from evalharness.authoring.dataset_import.samples import (
    SampleSet,
    is_blank,
)
from evalharness.authoring.dataset_import.targets import TargetOutline
from evalharness.authoring.dataset_import.templating import TemplateBuilder
from evalharness.findings import Finding, InputError
from evalharness.suites.cases import id_as_text
from evalharness.suites.rows import DataRow

LIKELY_COLUMNS = (*INPUT_NAMES, *ANSWER_NAMES, "id", "__expected", "__expected1")


@dataclass(frozen=True)
class ImportedDataset:
    tool: str
    cases_read: int
    template: dict[str, Any]
    rows: list[DataRow]
    is_csv: bool  # whether the rows are to be saved as CSV
    mapped: list[tuple[str, str]]  # each column or kind of check, and what it became
    unused: list[str]  # columns that stay in the rows, though nothing reads them
    findings: list[Finding]


def import_dataset(
    path: Path, target: TargetOutline, chosen: Mapping[str, str]
) -> ImportedDataset:
    """`chosen` maps lowercase column names to roles. Raises InputError."""
    shown = str(path)
    source = SourceFile(path, [*LIKELY_COLUMNS, *target.parameter_names, *chosen])
    reading = read_samples(source, target.language)
    cases_read = len(reading.samples)
    findings = reading.findings
    if not reading.samples:
        hint = "Cases that a tool generates must first be saved to a file."
        raise _no_cases(findings, "found no case in it", shown, hint)

    roles = assign_column_roles(reading, target, chosen, shown)
    binding = bind(with_role("input", roles), reading, target, shown)
    findings += inputs_left_out(reading, roles, binding, target)
    findings += instances_wanted(reading, binding, target)
    for column, parameter in binding.names.items():
        findings += give_type(reading, column, target.type_of(parameter))

    paths = answer_paths(with_role("expected", roles), reading, target)
    findings += add_answer_checks(reading, paths, target)
    if not reading.converted:
        findings += expectations_left_out(reading, roles)
    findings += _drop_unchecked_cases(reading)
    if not reading.samples:
        hint = "If a column holds the answers, say which with `--map COLUMN=expected`."
        raise _no_cases(findings, "no case in it has a check or an answer", shown, hint)
    findings += _make_ids_distinct(reading, roles)

    is_csv = source.is_table and not reading.converted
    builder = TemplateBuilder(reading.samples, roles, is_csv=is_csv)
    template = builder.build(target.written, binding)
    mapped = [*_mapping(roles, binding, _checked_only(paths, reading))]
    mapped += reading.converted.items()
    if tokens := tokens_path(target):
        score = {"type": "score", "name": "tokens", "path": tokens, "better": "lower"}
        template["assertions"].append(score)
        mapped.append((f"the answer's {tokens}", "the score `tokens`"))

    unused = [name for column, name in builder.names.items() if column not in roles]
    return ImportedDataset(
        tool=reading.tool,
        cases_read=cases_read,
        template=template,
        rows=builder.rows,
        is_csv=is_csv,
        mapped=mapped,
        unused=[name for name in unused if f"{{{{{name}}}}}" not in str(template)],
        findings=list(dict.fromkeys(findings)),  # a shared check is met in every case
    )


def _checked_only(paths: Mapping[str, str], reading: SampleSet) -> dict[str, str]:
    """The expected columns that some check compares with, and at which path."""
    checked = {}
    for column in paths:
        for sample in reading.samples:
            for check in sample.checks:
                if column in sample.cells and sample.cells[column] in check.values():
                    checked[column] = check.get("path", "")
    return checked


def _mapping(
    roles: Mapping[str, str], binding: Binding, paths: Mapping[str, str]
) -> Iterator[tuple[str, str]]:
    for column, role in roles.items():
        if column in binding.names:
            place = "the argument's key" if binding.is_one_object else "the argument"
            yield column, f"{place} `{binding.names[column]}`"
        elif paths.get(column):
            yield column, f"the expected answer, at `{paths[column]}`"
        elif column in paths:
            yield column, "the expected answer"
        elif role == "expected":
            yield column, "nothing: no check of the source reads it"
        elif role in ("skip", "input"):
            yield column, "nothing"
        else:
            yield column, role


def _drop_unchecked_cases(reading: SampleSet) -> list[Finding]:
    """Such a case could never fail."""
    message = "skipped, for want of a check or an expected answer"
    findings = [
        sample.place.finding("case-skipped", "warning", message)
        for sample in reading.samples
        if not sample.checks
    ]
    reading.samples = [sample for sample in reading.samples if sample.checks]
    return findings


def _make_ids_distinct(reading: SampleSet, roles: Mapping[str, str]) -> list[Finding]:
    findings = []
    for column in with_role("id", roles):
        taken = {str(id_as_text(cell)) for cell in reading.filled_cells(column)}
        seen: Counter[str] = Counter()
        for sample in reading.samples:
            if is_blank(sample.cells.get(column)):
                continue
            written = str(id_as_text(sample.cells[column]))
            seen[written] += 1
            if seen[written] == 1:
                continue
            while f"{written}-{seen[written]}" in taken:
                seen[written] += 1
            sample.cells[column] = new = f"{written}-{seen[written]}"
            message = f"the id `{written}` is taken, so this case is `{new}`"
            findings.append(sample.place.finding("repeated-id", "warning", message))
    return findings


def _no_cases(
    findings: list[Finding], message: str, shown: str, hint: str
) -> InputError:
    error = Finding("no-cases", "error", message, shown, hint=hint)
    reasons = [each for each in findings if each.severity != "note"]
    return InputError(*dict.fromkeys(reasons), error)
