"""Gathers promptfoo's tests from a config, and from the files that it names."""

import glob
import os
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from evalharness.authoring.dataset_import.files import SourceFile
from evalharness.authoring.dataset_import.readers.promptfoo_csv import test_in_row
from evalharness.authoring.dataset_import.samples import SourceNode
from evalharness.files import read_text
from evalharness.findings import Finding, InputError, shorten
from evalharness.recognising import SUITE_SUFFIXES, TABLE_SUFFIXES
from evalharness.suites.placeholders import cell_as_text

_FILE = "file://"
_SCRIPT_SUFFIXES = (".py", ".js", ".cjs", ".mjs", ".ts", ".cts", ".mts", ".rb")
_TEST_SETTINGS = ("threshold", "assertScoringFunction", "providerOutput")
_CSV_COLUMNS = ("__expected", "__expected1", "__description")
_MAX_NESTING = 20


class NotData(Exception):
    """A value is not in a file that can be read as data. The message says why."""


@dataclass(frozen=True)
class PromptfooTest:
    place: SourceNode
    variables: dict[str, Any] = field(default_factory=dict)
    checks: list[SourceNode] = field(default_factory=list)
    settings: dict[str, SourceNode] = field(default_factory=dict)  # `options` too
    metadata: dict[str, Any] = field(default_factory=dict)
    description: str = ""

    def is_set(self, option: str) -> bool:
        return option in self.settings and bool(self.settings[option].value)

    def over(self, default: "PromptfooTest") -> "PromptfooTest":
        """With what it inherits from `defaultTest`, or from a scenario's `config`."""
        inherited = [] if self.is_set("disableDefaultAsserts") else default.checks
        return replace(
            self,
            variables=default.variables | self.variables,
            checks=inherited + self.checks,
            settings=default.settings | self.settings,
            metadata=default.metadata | self.metadata,
        )


class PromptfooFiles:
    """Its methods raise InputError for a file that is absent or malformed."""

    def __init__(self, source: SourceFile) -> None:
        self._source = source
        self._top = source.top
        self._folder = source.path.parent
        self.findings: list[Finding] = []

    def default_test(self) -> PromptfooTest:
        tests = self._tests_in(self._top.get("defaultTest"))
        return next(tests, PromptfooTest(self._top))

    def tests(self) -> Iterator[PromptfooTest]:
        top = self._top
        if self._source.is_table:
            yield from map(self._test, map(test_in_row, top.elements()))
        elif isinstance(top.value, list) or top.has("vars", "assert"):
            yield from self._tests_in(top)
        else:
            yield from self._tests_in(top.get("tests"))
            for scenario in self._loaded(top.get("scenarios")):
                yield from self._scenario_tests(scenario)

    def _scenario_tests(self, scenario: SourceNode) -> Iterator[PromptfooTest]:
        tests = list(self._tests_in(scenario.get("tests")))
        for config in self._tests_in(scenario.get("config")):
            for test in tests or [PromptfooTest(config.place)]:
                yield test.over(config)

    def _tests_in(self, node: SourceNode) -> Iterator[PromptfooTest]:
        return map(self._test, self._loaded(node))

    def _test(self, node: SourceNode) -> PromptfooTest:
        written = node.members()
        settings = {key: node.get(key) for key in _TEST_SETTINGS if key in written}
        options = node.get("options")
        settings |= {key: options.get(key) for key in options.members()}
        variables: dict[str, Any] = {}
        for each in self._loaded(node.get("vars")):
            variables |= each.members()
        return PromptfooTest(
            place=node,
            variables=variables,
            checks=list(self._checks_in(node.get("assert"))),
            settings=settings,
            metadata=node.get("metadata").members(),
            description=cell_as_text(written.get("description")),
        )

    def _checks_in(self, node: SourceNode, depth: int = 0) -> Iterator[SourceNode]:
        for check in self._loaded(node, depth):
            is_set = check.get("type").value == "assert-set"
            if is_set and not check.has("threshold", "weight"):  # all must pass
                yield from self._checks_in(check.get("assert"), depth + 1)
            else:
                yield check

    def _loaded(self, node: SourceNode, depth: int = 0) -> Iterator[SourceNode]:
        """A list's objects, with each file and `$ref` replaced by what it holds."""
        if depth > _MAX_NESTING:
            raise node.error("this refers back to itself", "Break the loop.")
        for item in node.elements():
            if item.has("$ref"):
                yield from self._loaded(_referred_to(item), depth + 1)
            elif isinstance(item.value, str):
                yield from self._from_files(item, depth + 1)
            elif item.has("path") and set(item.value) <= {"path", "config"}:
                yield from self._loaded(item.get("path"), depth + 1)
            else:
                yield item

    def _from_files(self, name: SourceNode, depth: int) -> Iterator[SourceNode]:
        pattern = name.value.removeprefix(_FILE).partition("#")[0]  # a.xlsx#Sheet
        if "://" in pattern or _is_script(pattern):
            self._skip(name, name.value)
            return
        own_folder = Path(name.document.path).parent
        paths = _matching(own_folder, pattern) or _matching(self._folder, pattern)
        if not paths:
            message = f"there is no file `{shorten(pattern)}`"
            raise name.error(message, "Check the path.")
        for path in paths:
            if path.suffix.lower() not in SUITE_SUFFIXES + TABLE_SUFFIXES:
                self._skip(name, str(path))
                continue
            source = SourceFile(path, _CSV_COLUMNS)
            self.findings += source.warnings
            if source.is_table:
                yield from map(test_in_row, source.top.elements())
            else:
                yield from self._loaded(source.top, depth)

    def _skip(self, place: SourceNode, file: str) -> None:
        message = f"`{shorten(file)}` was not read: it is no local data file"
        hint = "Save what it gives as CSV, JSON or YAML, and name that file."
        self.findings.append(place.finding("file-skipped", "warning", message, hint))

    def variable_values(self, value: Any) -> list[Any]:
        """The value, or the text of each file that it names. Raises NotData."""
        if not _names_file(value):
            return [value]
        return [_text_of(path) for path in self._data_files(value)]

    def check_value(self, value: Any) -> Any:
        """The value, or what the file that it names holds. Raises NotData."""
        if not _names_file(value):
            return value
        path = self._data_files(value)[0]
        if path.suffix.lower() in SUITE_SUFFIXES:
            return SourceFile(path).top.value
        return _text_of(path)

    def _data_files(self, reference: str) -> list[Path]:
        pattern = reference.removeprefix(_FILE)
        if _is_script(pattern):
            raise NotData(f"`{shorten(pattern)}` is a script")
        paths = _matching(self._folder, pattern)
        if not paths:
            raise NotData(f"there is no file `{shorten(pattern)}`")
        return paths

    def prompts_text(self) -> str:
        """All that can be read of the prompts, to see which variables they use."""
        texts = []
        for prompt in self._top.get("prompts").elements():
            text = cell_as_text(prompt.get("id").value or prompt.value)
            try:
                texts += self.variable_values(text)
            except NotData:
                return ""  # that prompt may use any variable
            texts.append(cell_as_text(prompt.value))
        return "\n".join(texts)


def _names_file(value: Any) -> bool:
    return isinstance(value, str) and value.startswith(_FILE)


def _is_script(pattern: str) -> bool:
    return pattern.partition(":")[0].endswith(_SCRIPT_SUFFIXES)  # as in `a.py:check`


def _matching(folder: Path, pattern: str) -> list[Path]:
    if "\0" in pattern:
        return []
    names = sorted(glob.glob(pattern, root_dir=folder, recursive=True))
    paths = [Path(os.path.normpath(folder / name)) for name in names]
    return [path for path in paths if path.is_file()]


def _text_of(path: Path) -> str:
    try:
        return read_text(path, str(path)).strip()
    except InputError:
        raise NotData(f"{path} cannot be read as text") from None


def _referred_to(item: SourceNode) -> SourceNode:
    """What `$ref: "#/assertionTemplates/polite"` points at."""
    reference = str(item.value["$ref"])
    file, _, pointer = reference.partition("#")
    document = item.document
    if file:
        document = SourceFile(Path(document.path).parent / file).top.document
    node = SourceNode.top_of(document)
    for step in filter(None, pointer.split("/")):
        items = {str(index): each for index, each in enumerate(node.elements())}
        node = items[step] if step in items else node.get(step)
    if node.value is None:
        raise item.error(f"`{shorten(reference)}` points at nothing", "Check the name.")
    return node
