"""Loading a suite, with the rubrics that it names."""

import hashlib
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from itertools import islice
from pathlib import Path
from typing import Any, ClassVar, Generic, TypeVar

from pydantic import ValidationError

from evalharness.assertions.models import LlmRubric
from evalharness.assertions.rubrics import Rubric
from evalharness.files import read_bytes
from evalharness.findings import (
    Finding,
    InputError,
    Severity,
    did_you_mean,
    input_error,
    shorten,
)
from evalharness.results import Kind
from evalharness.suites.cases import id_as_text
from evalharness.suites.documents import Document, Keys, collector_paused
from evalharness.suites.explain import MAX_FINDINGS, explain, validated
from evalharness.suites.limits import check_assertions, check_size
from evalharness.suites.parsing import parse_document, read_document
from evalharness.suites.queries import Query, RetrievalHeader
from evalharness.suites.scenarios import Scenario

MAX_CASES = 200_000

CaseT = TypeVar("CaseT", Query, Scenario)


@dataclass
class BaseSuite(Generic[CaseT]):
    kind: ClassVar[Kind]
    document: Document
    sha256: str
    cases: list[CaseT]
    cases_at: Keys  # where the document holds the list of cases
    _indexes: dict[str, int] = field(default_factory=dict, init=False)

    def keys(self, case_id: str) -> Keys:
        if not self._indexes:
            self._indexes.update(
                (case.id, index) for index, case in enumerate(self.cases)
            )
        return [*self.cases_at, self._indexes[case_id]]

    def line(self, case_id: str) -> int:
        return self.document.locate(self.keys(case_id))[0]

    def finding(
        self,
        case_id: str,
        rule: str,
        severity: Severity,
        message: str,
        *,
        at: Keys = (),
        hint: str | None = None,
    ) -> Finding:
        """A finding on a case, or on the part of it under the keys `at`."""
        keys = [*self.keys(case_id), *at]
        return self.document.finding(
            keys,
            rule,
            severity,
            f"case `{case_id}`: {message}",
            hint=hint,
            case=case_id,
        )


@dataclass
class RetrievalSuite(BaseSuite[Query]):
    kind = "retrieval"


@dataclass
class ScenarioSuite(BaseSuite[Scenario]):
    kind = "scenarios"
    rubrics: dict[str, Rubric] = field(default_factory=dict)  # those that have a file

    def rubric_names(self) -> list[str]:
        found = (
            each
            for case in self.cases
            for each in case.assertions
            if type(each) is LlmRubric
        )
        return sorted({assertion.rubric for assertion in found})


Suite = RetrievalSuite | ScenarioSuite


def rubric_candidates(name: str, suite_file: Path, root: Path) -> list[Path]:
    """Where a rubric may be. The first that exists counts."""
    folders = dict.fromkeys((suite_file.parent, root))
    return [
        folder / "rubrics" / f"{name}{suffix}"
        for folder in folders
        for suffix in (".yaml", ".yml")
    ]


def load_rubric(path: Path, shown: str) -> Rubric:
    return validated(Rubric, read_document(path, shown))


def load_suite(path: Path, root: Path, show: Callable[[Path], str] = str) -> Suite:
    """`show` gives a file's name in messages. Raises InputError with all that is wrong."""
    suite = parse_suite(read_bytes(path, show(path)), show(path))
    if isinstance(suite, ScenarioSuite):
        for name in suite.rubric_names():
            if file := next(
                filter(Path.exists, rubric_candidates(name, path, root)), None
            ):
                suite.rubrics[name] = load_rubric(file, show(file))
    return suite


@collector_paused()
def parse_suite(data: bytes, shown: str) -> Suite:
    """A suite without its rubrics. Raises InputError."""
    document = parse_document(data, shown)
    sha256 = hashlib.sha256(data).hexdigest()
    key, at, items = _find_cases(document)
    if key == "scenarios":
        return ScenarioSuite(
            document, sha256, _validate_cases(Scenario, items, document, at), at
        )
    queries = _validate_cases(Query, items, document, at)
    header = (
        {"match": document.value["match"]}
        if at and document.value.get("match") is not None
        else {}
    )
    match = (
        validated(RetrievalHeader, replace(document, value=header)).match
        if header
        else "any"
    )
    for query in queries:
        query.match = query.match or match
    return RetrievalSuite(document, sha256, queries, at)


def _find_cases(document: Document) -> tuple[str, Keys, list[Any]]:
    value = document.value
    importing = "To convert another tool's query set, run `evalharness import FILE --to NEW.json`."
    if isinstance(value, list):  # JSON Lines, or a bare list of cases
        at: Keys = ()
        key = (
            "queries"
            if any(isinstance(item, dict) and "query" in item for item in value)
            else "scenarios"
        )
        items = value
    else:
        keys = [
            key
            for key in ("queries", "scenarios")
            if isinstance(value, dict) and key in value
        ]
        if len(keys) != 1:
            written = islice(value if isinstance(value, dict) else (), 100)
            near = (
                did_you_mean(key[:100], ("queries", "scenarios")) for key in written
            )
            hint = (
                "Give each kind a file of its own."
                if keys
                else next(filter(None, near), importing)
            )
            message = "a suite has either `queries` or `scenarios` at its top"
            raise InputError(
                document.finding((), "not-a-suite", "error", message, hint=hint)
            )
        key, at, items = keys[0], keys, value[keys[0]]
    if not isinstance(items, list) or not items:
        hint = importing if items else "Add a case."
        message = (
            f"`{key}` should be a list of one or more cases"
            if at
            else "the suite has no cases"
        )
        raise InputError(
            document.finding(at, "invalid-value", "error", message, hint=hint)
        )
    if len(items) > MAX_CASES:
        message = f"the suite has more than {MAX_CASES:,} cases"
        raise input_error(
            "too-large", message, path=document.path, hint="Split it into several."
        )
    return key, at, items


def _validate_cases(
    model: type[CaseT], items: Sequence[Any], document: Document, at: Keys
) -> list[CaseT]:
    cases: list[CaseT] = []
    findings: list[Finding] = []
    first_with_id: dict[str, int] = {}
    for index, item in enumerate(items):
        written = id_as_text(item.get("id")) if isinstance(item, dict) else None
        case_id = written if isinstance(written, str) else None
        check_size(item, document, (*at, index))
        check_assertions(item, document, (*at, index))
        try:
            cases.append(model.model_validate(item))
        except ValidationError as error:
            findings += explain(error, model, document, [*at, index], case_id)
        if case_id and (first := first_with_id.setdefault(case_id, index)) != index:
            message = f"the id `{shorten(case_id)}` is also on line {document.locate([*at, first, 'id'])[0]}"
            hint = "Give each case an id of its own."
            findings.append(
                document.finding(
                    [*at, index, "id"],
                    "repeated-id",
                    "error",
                    message,
                    hint=hint,
                    case=case_id,
                )
            )
        if len(findings) >= MAX_FINDINGS:
            message = f"stopped after {len(findings)} errors"
            findings.append(Finding("too-many-errors", "error", message, document.path))
            break
    if findings:
        raise InputError(*findings)
    return cases
