"""promptfoo's tests: a config, a list of tests, or a CSV file."""

import math
from collections.abc import Iterator
from itertools import product
from typing import Any

from evalharness.authoring.dataset_import.checks import accept
from evalharness.authoring.dataset_import.columns import names_an_answer
from evalharness.authoring.dataset_import.files import SourceFile
from evalharness.authoring.dataset_import.readers import table
from evalharness.authoring.dataset_import.readers.promptfoo_checks import (
    converted,
    variables_in,
    with_variables_filled,
)
from evalharness.authoring.dataset_import.readers.promptfoo_files import (
    NotData,
    PromptfooFiles,
    PromptfooTest,
)
from evalharness.authoring.dataset_import.samples import (
    Sample,
    SampleSet,
    SourceNode,
    Unconvertible,
    metadata_cells,
    not_converted,
)
from evalharness.findings import Finding
from evalharness.suites.placeholders import cell_as_text
from evalharness.suites.rows import MAX_ROWS

TOOL = "promptfoo tests"

_NAME_COLUMN = "__description"
_SETTINGS_NOT_APPLIED = {
    "threshold": "every check must pass, whatever its weight",
    "assertScoringFunction": "every check must pass",
    "providerOutput": "the target is called",
    "transform": "the checks see what the target returns",
    "postprocess": "the checks see what the target returns",
    "transformVars": "the target gets the variables as they are written",
    "prefix": "the target makes the prompt",
    "suffix": "the target makes the prompt",
    "rubricPrompt": "the judge has its own prompt",
    "storeOutputAs": "no case sees another's answer",
}


def recognises(source: SourceFile) -> bool:
    top = source.top
    if source.path.name.startswith("promptfooconfig"):
        return True
    if top.has("defaultTest", "redteam"):
        return True
    if top.has("prompts", "providers", "targets") and top.has("tests", "scenarios"):
        return True
    tests = top.get("tests") if top.has("tests") else top
    if any(map(_is_test, tests.elements())):
        return True
    columns = table.columns_of(source)
    return any(column.lower().startswith("__expected") for column in columns)


def _is_test(node: SourceNode) -> bool:
    if isinstance(node.value, str):
        return node.value.startswith("file://")
    has_variables = isinstance(node.get("vars").value, dict)
    return has_variables or isinstance(node.get("assert").value, list)


def read(source: SourceFile, language: str | None) -> SampleSet:
    reading = SampleSet(TOOL, is_text_table=source.is_table)
    files = PromptfooFiles(source)
    default = files.default_test()
    in_checks: set[str] = set()
    variables: dict[str, Any] = {}
    for own in files.tests():
        test = own.over(default)
        reading.findings += _settings_not_applied(test)
        variables |= test.variables
        for check in test.checks:
            in_checks |= variables_in(check.value)
        _add_samples(test, files, reading, language)
    reading.findings += files.findings

    reading.roles = _roles(list(variables), in_checks, files.prompts_text())
    if source.top.has("prompts", "providers"):
        message = "prompts and providers stay behind: the target gets the variables"
        place = source.top.get("prompts")
        reading.findings.append(place.finding("setting-not-applied", "note", message))
    return reading


def _roles(variables: list[str], in_checks: set[str], prompts: str) -> dict[str, str]:
    """A variable that holds the answer must not reach the code under test."""
    in_prompts = variables_in(prompts)
    roles = {_NAME_COLUMN: "name"}
    for name in variables:
        is_for_checks = bool(in_prompts) and name in in_checks
        if name in in_prompts or not (is_for_checks or names_an_answer(name)):
            roles[name] = "input"
    return roles


def _settings_not_applied(test: PromptfooTest) -> list[Finding]:
    findings = []
    for name, consequence in _SETTINGS_NOT_APPLIED.items():
        if name in test.settings:
            message = f"`{name}` has no equal here, so {consequence}"
            place = test.settings[name]
            findings.append(place.finding("setting-not-applied", "warning", message))
    return findings


def _combinations(
    test: PromptfooTest, files: PromptfooFiles, room: int
) -> Iterator[dict[str, Any]]:
    """The variables of each case that a test makes. Raises NotData."""
    choices = [_choices(value, test, files) for value in test.variables.values()]
    if math.prod(map(len, choices)) > room:
        message = f"the tests make more than {MAX_ROWS:,} cases"
        raise test.place.error(message, "Import a part of them.")
    return (dict(zip(test.variables, each, strict=True)) for each in product(*choices))


def _choices(value: Any, test: PromptfooTest, files: PromptfooFiles) -> list[Any]:
    """promptfoo makes a case for each text in a list, and each file of a glob."""
    is_texts = isinstance(value, list) and value and isinstance(value[0], str)
    if is_texts and not test.is_set("disableVarExpansion"):
        return [found for item in value for found in files.variable_values(item)]
    return files.variable_values(value)


def _add_samples(
    test: PromptfooTest, files: PromptfooFiles, reading: SampleSet, language: str | None
) -> None:
    try:
        combinations = _combinations(test, files, MAX_ROWS - len(reading.samples))
    except NotData as reason:
        finding = test.place.finding("case-skipped", "warning", f"skipped: {reason}")
        reading.findings.append(finding)
        return

    for variables in map(with_variables_filled, combinations):
        sample = Sample(test.place, variables | metadata_cells(test.metadata))
        if test.description:
            sample.cells[_NAME_COLUMN] = test.description
        reading.samples.append(sample)
        for check in test.checks:
            written = check.members()
            try:
                checks = converted(written, variables, files, language)
                accept(reading, str(written.get("type")), checks)
                sample.checks += checks
            except (Unconvertible, NotData) as reason:
                reading.findings.append(not_converted(check, _shown(written), reason))


def _shown(check: dict[str, Any]) -> str:
    """Such as `similar: Paris`."""
    parts = (cell_as_text(check.get(key)) for key in ("type", "value"))
    return ": ".join(filter(None, parts))
