"""promptfoo's tests: a config, a list of tests, or a CSV file."""

import math
import re
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from itertools import product
from pathlib import Path
from typing import Any

from evalharness.authoring.importing.records import (
    Cell,
    Source,
    SourceNode,
    SourceRecord,
    names_for,
    plain_name,
)
from evalharness.authoring.importing.target import TargetOutline
from evalharness.authoring.importing.tools.checks import Unconvertible, not_converted
from evalharness.authoring.importing.tools.promptfoo_checks import (
    VARIABLE,
    converted,
    shown_check,
)
from evalharness.authoring.importing.tools.promptfoo_files import (
    PromptfooFiles,
    test_in_row,
)
from evalharness.suites.placeholders import cell_as_text
from evalharness.suites.rows import MAX_ROWS

TOOL = "promptfoo tests"

_NAME = "__description"
_EXPECTED = "__expected"
_TEMPLATE_TAG = re.compile(r"\{[{%][^{}]*+")
_NOT_APPLIED = ("providerOutput", "transformVars", "rubricPrompt", "storeOutputAs")


@dataclass(frozen=True)
class _Test:
    place: SourceNode
    variables: dict[str, Any] = field(default_factory=dict)
    checks: list[SourceNode] = field(default_factory=list)
    settings: dict[str, Any] = field(default_factory=dict)  # its `options` too
    metadata: dict[str, Any] = field(default_factory=dict)

    def over(self, default: "_Test") -> "_Test":
        """With what it inherits from `defaultTest`, or from a scenario's `config`."""
        inherited = [] if self.settings.get("disableDefaultAsserts") else default.checks
        return replace(
            self,
            variables=default.variables | self.variables,
            checks=inherited + self.checks,
            settings=default.settings | self.settings,
            metadata=default.metadata | self.metadata,
        )


def recognises(top: SourceNode) -> bool:
    if top.has("defaultTest", "redteam"):
        return True
    if top.has("prompts", "providers", "targets") and top.has("tests", "scenarios"):
        return True
    tests = top.get("tests") if top.has("tests") else top
    return any(map(_is_test, tests.elements()))


def _is_test(node: SourceNode) -> bool:
    if not isinstance(node.value, dict):
        return str(node.value).startswith("file://")
    if any(column.lower().startswith(_EXPECTED) for column in node.value):
        return True
    has_variables = isinstance(node.get("vars").value, dict)
    return has_variables or isinstance(node.get("assert").value, list)


def read(top: SourceNode, source: Source, target: TargetOutline) -> None:
    files = PromptfooFiles(Path(top.document.path).parent, source)
    default = next(_tests_in(top.get("defaultTest"), files), _Test(top))
    variables: dict[str, Any] = {}
    in_checks: set[str] = set()
    for own in _all_tests(top, files, source.is_text):
        test = own.over(default)
        variables |= test.variables
        in_checks |= _variables_in([check.value for check in test.checks])
        for name in filter(test.settings.get, _NOT_APPLIED):
            source.warn(
                test.place, "setting-not-applied", f"`{name}` has no equal here"
            )
        try:
            for each in _combinations(test, files, MAX_ROWS - len(source.records)):
                source.records.append(_record(test, each, files, source, target))
        except Unconvertible as reason:
            source.warn(test.place, "case-skipped", f"skipped: {reason}")

    # A variable that holds the answer must not reach the code under test.
    in_prompts = _variables_in(files.prompts_text(top.get("prompts")))
    source.roles = {_NAME: "name", _EXPECTED: "expected"}
    for name in variables:
        is_answer = plain_name(name) in names_for("expected") or "expected" in name
        is_for_checks = bool(in_prompts) and name in in_checks
        if name in in_prompts or not (is_answer or is_for_checks):
            source.roles[name] = "input"


def _variables_in(value: Any) -> set[str]:
    """The words in the template tags of a prompt or a check."""
    tags = _TEMPLATE_TAG.findall(cell_as_text(value))
    return {word for tag in tags for word in re.findall(r"\w+", tag)}


def _all_tests(top: SourceNode, files: PromptfooFiles, is_csv: bool) -> Iterator[_Test]:
    if is_csv:
        for row in top.elements():
            yield from _tests_in(test_in_row(row), files)
    elif isinstance(top.value, list) or top.has("vars", "assert"):
        yield from _tests_in(top, files)
    yield from _tests_in(top.get("tests"), files)
    for scenario in files.loaded(top.get("scenarios")):
        tests = list(_tests_in(scenario.get("tests"), files))
        for config in _tests_in(scenario.get("config"), files):
            yield from (test.over(config) for test in tests or [_Test(config.place)])


def _tests_in(node: SourceNode, files: PromptfooFiles) -> Iterator[_Test]:
    for test in files.loaded(node):
        variables: dict[str, Any] = {}
        for each in files.loaded(test.get("vars")):
            variables |= each.members()
        checks = list(_checks_in(test.get("assert"), files))
        settings = test.members() | test.get("options").members()
        yield _Test(test, variables, checks, settings, test.get("metadata").members())


def _checks_in(
    node: SourceNode, files: PromptfooFiles, depth: int = 0
) -> Iterator[SourceNode]:
    for check in files.loaded(node, depth):
        is_set = check.get("type").value == "assert-set"
        if is_set and not check.has("threshold", "weight"):  # so all must pass
            yield from _checks_in(check.get("assert"), files, depth + 1)
        else:
            yield check


def _combinations(
    test: _Test, files: PromptfooFiles, room: int
) -> Iterator[dict[str, Any]]:
    """promptfoo makes a case for each text in a list, and each file of a glob."""
    choices = []
    for value in test.variables.values():
        is_texts = isinstance(value, list) and value and isinstance(value[0], str)
        is_expanded = is_texts and not test.settings.get("disableVarExpansion")
        items = value if is_expanded else [value]
        choices.append([found for item in items for found in files.texts(item)])
    if math.prod(map(len, choices)) > room:
        message = f"the tests make more than {MAX_ROWS:,} cases"
        raise test.place.error(message, "Import a part of them.")
    for each in product(*choices):
        yield _filled(dict(zip(test.variables, each, strict=True)))


def _filled(variables: dict[str, Any]) -> dict[str, Any]:
    """promptfoo drops a variable's last line break. One may hold `{{another}}`."""
    texts = {
        name: value.removesuffix("\n")
        for name, value in variables.items()
        if isinstance(value, str)
    }
    variables = variables | texts

    def other(tag: re.Match[str]) -> str:
        return cell_as_text(variables.get(tag[1], tag[0]))

    return variables | {name: VARIABLE.sub(other, texts[name]) for name in texts}


def _record(
    test: _Test,
    variables: dict[str, Any],
    files: PromptfooFiles,
    source: Source,
    target: TargetOutline,
) -> SourceRecord:
    metadata = {f"metadata.{key}": value for key, value in test.metadata.items()}
    record = SourceRecord(test.place, variables | metadata)
    if description := test.place.get("description").value:
        record.cells[_NAME] = description
    for node in test.checks:
        check = node.members()
        try:
            _require_that_it_decides(test)
            value = files.check_value(check.get("value"))
            whole = test.settings.get("transform") or test.settings.get("postprocess")
            check |= {"value": value, "transforms": [whole, check.get("transform")]}
            found = converted(check, variables, target.language)
        except Unconvertible as reason:
            not_converted(source, node, shown_check(node.members()), reason)
        else:
            record.checks += [each for each in found if each not in record.checks]
            if "defaultTest" in node.keys and not VARIABLE.search(str(node.value)):
                source.shared += found
    # As a column, the answers let a report show which labels are confused.
    for check in record.checks:
        if check.keys() == {"type", "expected", "asText"}:
            record.cells[_EXPECTED] = check["expected"]
            check["expected"] = Cell(_EXPECTED)
            break
    return record


def _require_that_it_decides(test: _Test) -> None:
    """With a threshold, a test may pass though one of its checks fails."""
    threshold = test.settings.get("threshold")
    if "assertScoringFunction" in test.settings or threshold not in (None, 1, "1"):
        raise Unconvertible("its test passes by a score, and not by each check")
