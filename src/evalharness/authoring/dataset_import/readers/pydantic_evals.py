"""A data set of pydantic-evals, with its evaluators."""

from typing import Any

from evalharness.authoring.dataset_import.checks import accept, rubric_check
from evalharness.authoring.dataset_import.files import SourceFile
from evalharness.authoring.dataset_import.samples import (
    Sample,
    SampleSet,
    SourceNode,
    Unconvertible,
    WrittenCheck,
    metadata_cells,
    not_converted,
)

TOOL = "pydantic-evals cases"

_CASE_KEYS = ("name", "inputs", "expected_output")
# The parameter that `- Contains: text` gives its value to.
_FIRST_PARAMETERS = {
    "EqualsExpected": "evaluation_name",
    "Equals": "value",
    "Contains": "value",
    "IsInstance": "type_name",
    "LLMJudge": "rubric",
}


def recognises(source: SourceFile) -> bool:
    return any(case.has("inputs") for case in source.top.get("cases").elements())


def read(source: SourceFile) -> SampleSet:
    reading = SampleSet(TOOL, roles={"name": "id", "expected_output": "expected"})
    cases = source.top.get("cases").elements()
    shared = source.top.get("evaluators").elements()
    input_keys = _input_keys(cases)
    reading.inputs_are_one_object = bool(input_keys)
    reading.roles |= dict.fromkeys(input_keys or ["inputs"], "input")

    for case in cases:
        written = case.members()
        cells = {key: written[key] for key in _CASE_KEYS if key in written}
        if input_keys:
            cells |= cells.pop("inputs")
        sample = Sample(case, cells | metadata_cells(written.get("metadata")))
        for evaluator in [*case.get("evaluators").elements(), *shared]:
            _add_checks(evaluator, sample, reading)
        reading.samples.append(sample)

    for evaluator in source.top.get("report_evaluators").elements():
        name, _given = _name_and_value(evaluator)
        reason = "it grades a whole report, not a case"
        reading.findings.append(not_converted(evaluator, name, reason))
    return reading


def _input_keys(cases: list[SourceNode]) -> list[str]:
    """The keys of `inputs`, if they can be columns: each case has the same."""
    inputs = [case.get("inputs").value for case in cases]
    first = inputs[0]
    if not all(isinstance(each, dict) for each in inputs):
        return []
    if any(each.keys() != first.keys() for each in inputs):
        return []
    return [] if first.keys() & _CASE_KEYS else list(first)


def _add_checks(evaluator: SourceNode, sample: Sample, reading: SampleSet) -> None:
    name, given = _name_and_value(evaluator)
    try:
        checks = _converted(name, given, sample.cells.get("expected_output"))
        accept(reading, name, checks)
    except Unconvertible as reason:
        reading.findings.append(not_converted(evaluator, name, reason))
    else:
        sample.checks += checks


def _name_and_value(evaluator: SourceNode) -> tuple[str, Any]:
    """Of `Name`, `Name: value` or `Name: {parameter: value}`."""
    if isinstance(evaluator.value, str):
        return evaluator.value, {}
    members = evaluator.members()
    if len(members) != 1:
        message = "an evaluator should be a name, or an object with one key"
        raise evaluator.error(message, "Indent its arguments below its name.")
    return members.popitem()


def _converted(name: str, given: Any, expected: Any) -> list[WrittenCheck]:
    if name not in _FIRST_PARAMETERS:
        raise Unconvertible("no assertion does the same")
    first_parameter = _FIRST_PARAMETERS[name]
    arguments = given if isinstance(given, dict) else {first_parameter: given}
    if name == "EqualsExpected":  # which passes over a case that expects nothing
        return [] if expected is None else [{"type": "equals", "expected": expected}]
    if first_parameter not in arguments:
        raise Unconvertible(f"it has no `{first_parameter}`")

    value = arguments[first_parameter]
    if name == "Equals":
        return [{"type": "equals", "expected": value}]
    if name == "IsInstance":
        return [{"type": "typeof", "expected": value}]
    if name == "Contains":
        return [_contains(value, arguments)]
    check = rubric_check(value)
    if arguments.get("assertion") is False:  # it gives a score, and fails no case
        check["passingThreshold"] = 0
    if arguments.get("include_expected_output") and expected is not None:
        check["reference"] = expected
    return [check]


def _contains(value: Any, arguments: dict[str, Any]) -> WrittenCheck:
    if arguments.get("as_strings"):
        value = str(value)
    if isinstance(value, dict):  # the output must have these keys and values
        return {"type": "equals", "expected": value, "partial": True}
    check: WrittenCheck = {"type": "contains", "value": value}
    if arguments.get("case_sensitive") is False and isinstance(value, str):
        check["ignoreCase"] = True
    return check
