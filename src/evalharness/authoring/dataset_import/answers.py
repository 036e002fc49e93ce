"""Checks for the cases that have an expected answer, and no check of their own."""

from evalharness.authoring.dataset_import.cell_types import give_type
from evalharness.authoring.dataset_import.columns import (
    ANSWER_NAMES,
    field_name,
    plain_name,
)
from evalharness.authoring.dataset_import.samples import (
    Sample,
    SampleSet,
    WrittenCheck,
    is_blank,
)
from evalharness.authoring.dataset_import.targets import TargetOutline
from evalharness.authoring.importing.remarks import listed
from evalharness.findings import Finding, count

_TOKEN_FIELDS = ("total_tokens", "tokens")


def tokens_path(target: TargetOutline) -> str | None:
    """Where the function's answer counts its tokens, if its source shows that."""
    for name in _TOKEN_FIELDS:
        for path, annotated in target.fields.items():
            has_parts = any(other.startswith(f"{path}.") for other in target.fields)
            is_number = annotated in (None, "int") and not has_parts
            if path.rpartition(".")[2] == name and is_number:
                return path
    return None


def answer_paths(
    columns: list[str], reading: SampleSet, target: TargetOutline
) -> dict[str, str]:
    """For each column, the part of the target's answer that it is compared with."""
    returned = {plain_name(path): path for path in target.fields}
    paths = {}
    for column in columns:
        name = field_name(column)
        if name in returned or len(columns) > 1:
            paths[column] = returned.get(name, name)
        elif _holds_objects(reading, column):
            paths[column] = ""
        else:
            paths[column] = _main_field(target)
    return paths


def _holds_objects(reading: SampleSet, column: str) -> bool:
    cells = reading.filled_cells(column)
    return all(isinstance(cell, dict) or str(cell).startswith("{") for cell in cells)


def _main_field(target: TargetOutline) -> str:
    """The only field beside the count of tokens, or the only one named as an answer."""
    counting = (tokens_path(target) or "").partition(".")[0]
    fields = [path for path in target.fields if "." not in path and path != counting]
    if len(fields) > 1:
        fields = [path for path in fields if plain_name(path) in ANSWER_NAMES]
    return fields[0] if len(fields) == 1 else ""


def add_answer_checks(
    reading: SampleSet, paths: dict[str, str], target: TargetOutline
) -> list[Finding]:
    """Gives `equals` to each case that has no check. Raises InputError."""
    unchecked = [sample for sample in reading.samples if not sample.checks]
    if not unchecked:
        return []
    findings = []
    for column, path in paths.items():
        annotated = target.fields.get(path) if path else target.return_type
        if target.fields and not path:
            if _holds_objects(reading, column):
                annotated = "dict"
            else:
                findings.append(_path_unknown(unchecked[0], column, target))
        findings += give_type(reading, column, annotated)
        lists_are_alternatives = reading.lists_are_alternatives and annotated != "list"
        _add_equals(unchecked, column, path, lists_are_alternatives)

    if checked := [sample for sample in unchecked if sample.checks]:
        message = (
            f"the source gives no check to use for {count(len(checked), 'case')}, "
            f"so the answer must equal {listed(list(paths))}"
        )
        hint = (
            "For answers in free text, change `equals` to `contains`, "
            "or to `llm-rubric` with a `reference`."
        )
        findings.append(
            checked[0].place.finding("equals-assumed", "note", message, hint)
        )
    return findings


def _add_equals(
    samples: list[Sample], column: str, path: str, lists_are_alternatives: bool
) -> None:
    answered = [each for each in samples if not is_blank(each.cells.get(column))]
    key = "expected"
    if lists_are_alternatives:
        answered = [each for each in answered if each.cells[column] != []]
        key = _align_alternatives(answered, column)
    for sample in answered:
        check: WrittenCheck = {"type": "equals"}
        if path:
            check["path"] = path
        sample.checks.append(check | {key: sample.cells[column]})


def _align_alternatives(samples: list[Sample], column: str) -> str:
    """Makes all of the cells lists, or none, so that one template fits them all."""
    cells = [sample.cells[column] for sample in samples]
    lists = [cell if isinstance(cell, list) else [cell] for cell in cells]
    has_several = any(len(answers) > 1 for answers in lists)
    for sample, answers in zip(samples, lists, strict=True):
        sample.cells[column] = answers if has_several else answers[0]
    return "anyOf" if has_several else "expected"


def _path_unknown(first: Sample, column: str, target: TargetOutline) -> Finding:
    message = f"`{target.name}` returns an object, which can never equal `{column}`"
    hint = f"Add a `path` to the template's `equals`: {listed(list(target.fields))}."
    return first.place.finding("type-differs", "warning", message, hint)
