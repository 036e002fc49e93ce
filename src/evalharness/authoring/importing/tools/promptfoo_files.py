"""The files that a promptfoo config names, and the rows of its CSV files."""

import glob
import os
import re
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

from evalharness.authoring.importing.reading import open_file
from evalharness.authoring.importing.records import Source, SourceNode
from evalharness.authoring.importing.tools.checks import Unconvertible
from evalharness.files import read_text
from evalharness.findings import InputError, shorten
from evalharness.recognising import SUITE_SUFFIXES, TABLE_SUFFIXES
from evalharness.suites.parsing import read_document
from evalharness.suites.placeholders import cell_as_text

_FILE = "file://"
_SCRIPT_SUFFIXES = (".py", ".js", ".cjs", ".mjs", ".ts", ".cts", ".mts", ".rb")
_CSV_NAMES = ({"description"}, {"expected", "expected1"})
_MAX_NESTING = 20

# A cell that starts with any other word is an answer, to be matched whole.
_CHECK_IN_CELL = re.compile(
    r"""
    (?P<type> (?:not-)? (?:
        i?contains(?:-(?:all|any|html|json|sql|xml))? | equals | regex | starts-with
      | is-(?:html|json|refusal|sql|xml|valid-[a-z-]+) | javascript | python | ruby
      | (?:llm|agent|search)-rubric | g-eval | factuality | model-graded-[a-z]+
      | context-(?:faithfulness|recall|relevance) | (?:answer|conversation)-relevance
      | bleu | gleu | meteor | rouge-[nls] | levenshtein | similar | classifier | pi
      | cost | latency | perplexity(?:-score)? | finish-reason | word-count | webhook
      | guardrails | moderation | skill-used | tool-call-f1 | trace-[a-z-]+ | trajectory
    ))
    (?: \( (?P<threshold> \d+(?:\.\d+)? ) \) )?
    (?: : (?P<value> .* ) )?
    """,
    re.VERBOSE | re.DOTALL,
)
_SHORT_NAMES = {"fn": "javascript", "eval": "javascript", "grade": "llm-rubric"}
_THRESHOLD_COLUMN = re.compile(r"__config:__expected(\d{0,4}):threshold")


class PromptfooFiles:
    """Its methods raise Unconvertible for a value that is in no data file."""

    def __init__(self, folder: Path, source: Source) -> None:
        self._folder = folder
        self._source = source

    def loaded(self, node: SourceNode, depth: int = 0) -> Iterator[SourceNode]:
        """A list's objects, with each file and `$ref` replaced by what it holds."""
        if depth > _MAX_NESTING:
            raise node.error("this refers back to itself", "Break the loop.")
        for item in node.elements():
            if item.has("$ref"):
                yield from self.loaded(_referred_to(item), depth + 1)
            elif isinstance(item.value, str):
                yield from self._from_files(item, depth + 1)
            elif item.has("path") and set(item.value) <= {"path", "config"}:
                yield from self.loaded(item.get("path"), depth + 1)
            else:
                yield item

    def _from_files(self, name: SourceNode, depth: int) -> Iterator[SourceNode]:
        pattern = name.value.removeprefix(_FILE)
        is_data = pattern.endswith((*SUITE_SUFFIXES, *TABLE_SUFFIXES, "*"))
        if "://" in pattern or not is_data:
            message = f"`{shorten(name.value)}` was not read: it is no local data file"
            hint = "Save what it gives as CSV, JSON or YAML, and name that file."
            self._source.warn(name, "file-skipped", message, hint)
            return
        own_folder = Path(name.document.path).parent
        paths = _matching(own_folder, pattern) or _matching(self._folder, pattern)
        if not paths:
            raise name.error(
                f"there is no file `{shorten(pattern)}`", "Check the path."
            )
        for path in paths:
            opened = Source(self._source.request, findings=self._source.findings)
            top = open_file(path, _CSV_NAMES, opened)
            if opened.is_text:
                yield from map(test_in_row, top.elements())
            else:
                yield from self.loaded(top, depth)

    def texts(self, value: Any) -> list[Any]:
        """A variable's value, or the text of each file that it names."""
        if not str(value).startswith(_FILE):
            return [value]
        try:
            return [read_text(path, str(path)).strip() for path in self._files(value)]
        except InputError:
            raise Unconvertible(f"`{shorten(value)}` is not text") from None

    def check_value(self, value: Any) -> Any:
        if isinstance(value, list):
            return list(map(self.check_value, value))
        if str(value).startswith(_FILE) and value.endswith(SUITE_SUFFIXES):
            path = self._files(value)[0]
            return read_document(path, str(path)).value
        return self.texts(value)[0]

    def _files(self, reference: str) -> list[Path]:
        pattern = reference.removeprefix(_FILE)
        if pattern.partition(":")[0].endswith(_SCRIPT_SUFFIXES):  # as in `a.py:check`
            raise Unconvertible(f"`{shorten(pattern)}` is a script")
        if paths := _matching(self._folder, pattern):
            return paths
        raise Unconvertible(f"there is no file `{shorten(pattern)}`")

    def prompts_text(self, prompts: SourceNode) -> str:
        """All that can be read of the prompts, to see which variables they use."""
        texts = []
        for prompt in prompts.elements():
            try:
                texts += self.texts(
                    cell_as_text(prompt.get("id").value or prompt.value)
                )
            except Unconvertible:
                return ""  # that prompt may use any variable
            texts.append(cell_as_text(prompt.value))
        return "\n".join(texts)


def _matching(folder: Path, pattern: str) -> list[Path]:
    names = (
        [] if "\0" in pattern else glob.glob(pattern, root_dir=folder, recursive=True)
    )
    paths = [Path(os.path.normpath(folder / name)) for name in sorted(names)]
    return [path for path in paths if path.is_file()]


def _referred_to(item: SourceNode) -> SourceNode:
    """What `$ref: "#/assertionTemplates/polite"` points at."""
    reference = str(item.value["$ref"])
    file, _, pointer = reference.partition("#")
    document = item.document
    if file:
        path = Path(document.path).parent / file
        document = read_document(path, str(path))
    node = SourceNode(document, document.value)
    for step in filter(None, pointer.split("/")):
        items = {str(index): each for index, each in enumerate(node.elements())}
        node = items[step] if step in items else node.get(step)
    if node.value is None:
        raise item.error(f"`{shorten(reference)}` points at nothing", "Check the name.")
    return node


def test_in_row(row: SourceNode) -> SourceNode:
    """A row of CSV, respelt as a test of YAML. Each part stands on the row's line."""
    test: dict[str, Any] = {"vars": {}, "assert": [], "metadata": {}}
    checks = {}
    for column, cell in row.members().items():
        if not column.startswith("__"):
            test["vars"][column] = cell
        elif cell and column.lower().startswith("__expected"):
            checks[column.lower().removeprefix("__expected")] = _check_in_cell(cell)
        elif cell and column.startswith("__metadata:"):
            test["metadata"][column.partition(":")[2].removesuffix("[]")] = cell
        elif cell and (number := _THRESHOLD_COLUMN.fullmatch(column)):
            checks.get(number[1], {})["threshold"] = cell
        elif cell:
            test[column.removeprefix("__")] = cell
    return replace(row, value=test | {"assert": list(checks.values())})


def _check_in_cell(cell: str) -> dict[str, Any]:
    prefix, colon, rest = cell.partition(":")
    if colon and prefix in _SHORT_NAMES:
        return {"type": _SHORT_NAMES[prefix], "value": rest.strip()}
    if match := _CHECK_IN_CELL.fullmatch(cell):
        return match.groupdict() | {"value": (match["value"] or "").strip()}
    return {"type": "equals", "value": cell}
