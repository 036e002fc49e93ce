"""What `validate` can tell about a suite's cases without running anything."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

from evalharness.assertions.types.custom import Custom
from evalharness.assertions.types.llm_rubric import LlmRubric, loose_name
from evalharness.assertions.types.score import Score
from evalharness.authoring.flaws import Flaw, grouped
from evalharness.authoring.source_files import SourceNames
from evalharness.findings import Finding, did_you_mean, shorten
from evalharness.formats.line_ranges import read_span, runs_backwards
from evalharness.formats.python_source import parse
from evalharness.kinds.named_targets import (
    arguments_of,
    cases_by_entry,
    entry_name,
    misfits,
    undefined_message,
)
from evalharness.kinds.requests import fixtures_problem, moves_in
from evalharness.llm.prompt_files import MissingArgument, filled_prompt
from evalharness.suites.config import SuiteConfig
from evalharness.suites.documents import Keys
from evalharness.suites.loading import rubric_candidates
from evalharness.suites.queries import Query
from evalharness.suites.scenarios import NamedTarget, Scenario
from evalharness.suites.suite import RetrievalSuite, ScenarioSuite
from evalharness.system.files import CONFIG_FILE, read_text
from evalharness.targets.named.calling import PromptTarget
from evalharness.targets.workers.protocol import is_python

_ADD_ENTRY = "Add it, with a `prompt`, a `command` or an `http` address."
_ADD_FIXTURES = f'Define it in a module, and put `fixtures = "PATH"` in {CONFIG_FILE}.'
_WRITE_TARGET = f"Write it, or add a renamed file to `moved` in {CONFIG_FILE}."
_WRITE_SCORER = "Write it, or correct the path, which is from the project's root."

_MAX_EXPONENT = 1024  # of a JavaScript number


def check_labels(suite: RetrievalSuite) -> Iterator[Finding]:
    return grouped(
        suite, (flaw for query in suite.cases for flaw in _label_flaws(query))
    )


def _label_flaws(query: Query) -> Iterator[Flaw]:
    labels = {
        "expectedPatterns": query.expected_patterns,
        "expectedNotPatterns": query.expected_not_patterns,
        "expectedFiles": query.expected_files,
        "expectedIds": query.expected_ids,
    }
    for key, texts in labels.items():
        for text in texts:
            if text != text.strip():
                message = f'`"{shorten(text)}"` starts or ends with white space'
                hint = "It is compared as written. Take the white space out."
                yield Flaw(query.id, "padded-label", message, hint, (key,))

    for label in filter(runs_backwards, query.expected_files):
        message = f"the lines of `{shorten(label)}` end before they start"
        hint = "Write the first line and then the last, as in `a.py:10-20`."
        yield Flaw(query.id, "unusable-range", message, hint, ("expectedFiles",))
    for pattern in query.expected_patterns:
        if read_span(pattern).lines:
            message = f"the pattern `{shorten(pattern)}` has lines, and no path does"
            hint = "Put the whole path, with its lines, in `expectedFiles`."
            yield Flaw(query.id, "unusable-range", message, hint, ("expectedPatterns",))


def check_targets(
    suite: ScenarioSuite, root: Path, settings: SuiteConfig
) -> list[Finding]:
    """Check the targets, fixtures, expressions, scorers and rubrics of the cases."""
    return list(grouped(suite, _ScenarioChecker(suite, root, settings).flaws()))


class _ScenarioChecker:
    def __init__(self, suite: ScenarioSuite, root: Path, settings: SuiteConfig) -> None:
        self._suite = suite
        self._root = root
        self._settings = settings
        self._names = SourceNames(root)
        self._moved = moves_in(root, settings.moved)
        patterns = rubric_candidates("*", root / settings.file, root)
        self._rubric_files = [
            file.stem for each in patterns for file in each.parent.glob(each.name)
        ]

    def flaws(self) -> Iterator[Flaw]:
        for name, cases in cases_by_entry(self._suite.cases, self._settings).items():
            yield from self._of_named_target(name, cases)
        for case in self._suite.cases:
            yield from self._of_function(case)
            for index, assertion in enumerate(case.assertions):
                if type(assertion) is Score:  # `isinstance` is slow on models
                    yield from self._of_scorer(case, assertion, index)
                elif type(assertion) is LlmRubric:
                    yield from self._of_rubric(case, assertion, index)

    def _of_named_target(self, name: str, cases: list[Scenario]) -> Iterator[Flaw]:
        target = self._settings.targets.get(name)
        if target is None:
            message, at = undefined_message(name), ("target", "name")
            hint = did_you_mean(name, self._settings.targets) or _ADD_ENTRY
            yield Flaw(cases[0].id, "target-missing", message, hint, at)
        elif isinstance(target, PromptTarget):
            yield from _prompt_flaws(cases, self._root, target.prompt)
        for case in cases:
            for each in misfits(case, name):
                yield Flaw(
                    case.id, "needs-function", each.problem, each.hint, each.at, "error"
                )

    def _of_function(self, case: Scenario) -> Iterator[Flaw]:
        if isinstance(case.target, NamedTarget) or entry_name(case, self._settings):
            return
        module = self._moved.get(case.target.module, case.target.module)
        if lack := self._names.lack(module, case.target.function):
            message, hint = lack
            yield Flaw(
                case.id, "target-missing", message, hint or _WRITE_TARGET, ("target",)
            )
        for index, name in enumerate(case.setup.fixtures if case.setup else ()):
            if lack := self._lack_of_fixture(name, module):
                message = f"the fixture `{name}` is unknown: {lack[0]}"
                hint, at = lack[1] or _ADD_FIXTURES, ("setup", "fixtures", index)
                yield Flaw(case.id, "unknown-fixture", message, hint, at, "error")
        yield from (
            _invalid_checks(case) if is_python(module) else _rounded_integers(case)
        )

    def _lack_of_fixture(self, name: str, module: str) -> tuple[str, str | None] | None:
        fixtures = self._settings.fixtures
        if reason := fixtures_problem(module, fixtures, self._root):
            return reason, None
        return self._names.lack(fixtures, name) if fixtures else None

    def _of_scorer(
        self, case: Scenario, assertion: Score, index: int
    ) -> Iterator[Flaw]:
        """An error, since a scorer is frozen with its suite, and cannot come later."""
        scorer = assertion.scorer_name
        if scorer and (lack := self._names.lack(scorer.file, scorer.function)):
            message, hint = lack
            at = ("assertions", index, "scorer")
            yield Flaw(
                case.id, "scorer-missing", message, hint or _WRITE_SCORER, at, "error"
            )

    def _of_rubric(
        self, case: Scenario, assertion: LlmRubric, index: int
    ) -> Iterator[Flaw]:
        """A rubric needs no file, so a typo would silently lose its threshold."""
        at = ("assertions", index)
        rubric = self._suite.rubrics.get(assertion.rubric)
        if rubric is None:
            if hint := did_you_mean(assertion.rubric, self._rubric_files):
                message = f"the rubric `{assertion.rubric}` has no file"
                yield Flaw(case.id, "rubric-typo", message, hint, (*at, "rubric"))
            return
        defined = {loose_name(each.name): each.name for each in rubric.criteria}
        asked = {loose_name(name): name for name in assertion.criteria}
        unused = [defined[key] for key in defined if key not in asked]
        for key, name in asked.items():
            if key not in defined and (hint := did_you_mean(name, unused)):
                message = f"`{assertion.rubric}` has no criterion `{name}`"
                yield Flaw(case.id, "rubric-typo", message, hint, (*at, "criteria"))


def _prompt_flaws(cases: list[Scenario], root: Path, file: str) -> Iterator[Flaw]:
    if not (root / file).is_file():
        message = f"the prompt {file} does not exist"
        hint = f"Write it, or correct `prompt` in {CONFIG_FILE}."
        yield Flaw(cases[0].id, "target-missing", message, hint, ("target",))
        return
    template = read_text(root / file, file)
    for case in cases:
        try:
            filled_prompt(template, arguments_of(case.input))
        except MissingArgument as missing:
            hint = f"Give `args` that key, or edit {file}."
            yield Flaw(case.id, "missing-key", str(missing), hint, ("input",), "error")


def _invalid_checks(case: Scenario) -> Iterator[Flaw]:
    for index, assertion in enumerate(case.assertions):
        if type(assertion) is not Custom:
            continue
        try:  # in brackets a check may span lines, and it may end in a comment
            parse(f"({assertion.check}\n)")
        except SyntaxError as error:
            message = f"`check` is not a Python expression: {error.msg}"
            hint = "Write one expression over `result`, such as `len(result) > 2`."
            at = ("assertions", index, "check")
            yield Flaw(case.id, "invalid-check", message, hint, at, "error")


def _rounded_integers(case: Scenario) -> Iterator[Flaw]:
    given: dict[Keys, Any] = {("input", key): value for key, value in case.input}
    for index, mock in enumerate(case.setup.mocks if case.setup else ()):
        given["setup", "mocks", index, "returnValue"] = mock.return_value
    message = "JavaScript cannot hold this integer, so the target gets it rounded"
    hint = "Quote it. The code can read that with `BigInt`."
    for keys, value in given.items():
        for at in _rounded_in(value, keys):
            yield Flaw(case.id, "rounded-integer", message, hint, at)


def _rounded_in(value: Any, at: Keys) -> Iterator[Keys]:
    match value:
        case dict():
            for key, item in value.items():
                yield from _rounded_in(item, (*at, key))
        case list():
            for index, item in enumerate(value):
                yield from _rounded_in(item, (*at, index))
        case int() if value.bit_length() >= _MAX_EXPONENT or float(value) != value:
            yield at
