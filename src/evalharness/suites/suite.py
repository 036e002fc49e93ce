"""A loaded suite of each kind: its cases, and where they are written."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import ClassVar, Generic, TypeVar

from evalharness.assertions.types.llm_rubric import LlmRubric, Rubric
from evalharness.assertions.types.score import scorer_files
from evalharness.findings import Finding, InputError, Severity, as_warnings
from evalharness.suites.datasets import (
    FilledDocument,
    LabelCheck,
    label_check,
    rows_file,
)
from evalharness.suites.documents import Document, Keys
from evalharness.suites.queries import Query
from evalharness.suites.scenarios import Scenario, metrics_of
from evalharness.terms import Better, Kind

CaseT = TypeVar("CaseT", Query, Scenario)


# Never compared or printed, and each method that is generated slows the start.
@dataclass(eq=False, repr=False)
class BaseSuite(Generic[CaseT]):
    kind: ClassVar[Kind]
    document: Document
    sha256: str
    cases: list[CaseT]
    cases_at: Keys  # where the document holds the list of cases
    # By id, those that `case_digest` has made. A run and its key both ask for them.
    digests: dict[str, str] = field(default_factory=dict, init=False)

    @property
    def cases_file(self) -> str:
        """The file that `line` counts in, by its name in messages."""
        return self.document.path

    def doubts(self, *, is_frozen: bool) -> list[Finding]:
        """What loads, and yet is most likely not meant. Frozen, none is an error."""
        return []

    def refuse_misreadings(self) -> None:
        """For a suite that is not frozen as it stands. Raises InputError."""
        doubts = self.doubts(is_frozen=False)
        if errors := [each for each in doubts if each.severity == "error"]:
            raise InputError(*errors)

    @cached_property
    def _indexes(self) -> dict[str, int]:
        return {case.id: index for index, case in enumerate(self.cases)}

    def keys(self, case_id: str) -> Keys:
        """Where the document holds the case."""
        return [*self.cases_at, self._indexes[case_id]]

    def line(self, case_id: str) -> int:
        line, _column = self.document.locate(self.keys(case_id))
        return line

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
        message = f"case `{case_id}`: {message}"
        return self.document.finding(
            keys, rule, severity, message, hint=hint, case=case_id
        )


class RetrievalSuite(BaseSuite[Query]):
    kind = "retrieval"


@dataclass(eq=False, repr=False)
class ScenarioSuite(BaseSuite[Scenario]):
    kind: ClassVar[Kind] = "scenarios"
    rubrics: dict[str, Rubric] = field(default_factory=dict)  # those that have a file
    scorer_digests: dict[str, str] = field(default_factory=dict)  # by file, likewise

    def rubric_names(self) -> list[str]:
        names = set()
        for case in self.cases:
            for assertion in case.assertions:
                if type(assertion) is LlmRubric:
                    names.add(assertion.rubric)
        return sorted(names)

    @cached_property
    def metrics(self) -> dict[str, Better]:
        """Its own, each with its direction."""
        return metrics_of(each for case in self.cases for each in case.assertions)

    def scorer_files(self) -> list[str]:
        """Relative to the project's root. They may not exist."""
        return scorer_files(each for case in self.cases for each in case.assertions)


@dataclass(eq=False, repr=False)
class DatasetSuite(ScenarioSuite):
    """Its `sha256` covers its rows file too."""

    kind = "dataset"
    document: FilledDocument

    @property
    def cases_file(self) -> str:
        return self.document.rows.document.path

    @property
    def rows_file(self) -> str | None:
        """Relative to the data set's file. None where the rows are in that file."""
        return rows_file(self.document.template.document)

    def doubts(self, *, is_frozen: bool) -> list[Finding]:
        found = self.document.doubts()
        return as_warnings(found) if is_frozen else found

    @cached_property
    def label_check(self) -> LabelCheck | None:
        """Where every row expects one of a few labels, at one path."""
        return label_check(self.document.template, self.cases)


Suite = RetrievalSuite | ScenarioSuite
