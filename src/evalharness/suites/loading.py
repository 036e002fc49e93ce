"""Loading a suite, with the rubrics that it names."""

import hashlib
from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from evalharness.assertions.types.llm_rubric import Rubric
from evalharness.assertions.types.score import Score
from evalharness.findings import Finding, InputError, distinct, input_error, shorten
from evalharness.formats.models import id_as_text
from evalharness.suites.datasets import (
    FilledDocument,
    ReadRows,
    RowScenario,
    beside,
    fill_template,
    is_dataset,
    rows_file,
)
from evalharness.suites.documents import Document, Keys, collector_paused, too_many
from evalharness.suites.parsing import parse_document, read_document
from evalharness.suites.queries import Match, Query, RetrievalHeader
from evalharness.suites.rows import Rows, listed_rows, parse_rows
from evalharness.suites.scenarios import Scenario
from evalharness.suites.suite import (
    CaseT,
    DatasetSuite,
    RetrievalSuite,
    ScenarioSuite,
    Suite,
)
from evalharness.suites.templates import Template
from evalharness.suites.validating import (
    MAX_FINDINGS,
    check_assertions,
    check_size,
    explain,
    validated,
)
from evalharness.system.files import read_bytes
from evalharness.terms import Better

MAX_CASES = 200_000

_CASE_LIST_KEYS = ("queries", "scenarios")
_IMPORT_HINT = (
    "To convert another tool's query set, run `evalharness import FILE --to NEW.json`. "
    "For inputs and answers, add `--target MODULE:FUNCTION`."
)


def rubric_candidates(name: str, suite_file: Path, root: Path) -> list[Path]:
    """Where a rubric may be. The first that exists counts."""
    candidates = []
    for folder in dict.fromkeys([suite_file.parent, root]):
        candidates.append(folder / "rubrics" / f"{name}.yaml")
        candidates.append(folder / "rubrics" / f"{name}.yml")
    return candidates


def rubric_file(name: str, suite_file: Path, root: Path) -> Path | None:
    return next(filter(Path.exists, rubric_candidates(name, suite_file, root)), None)


def load_rubric(path: Path, shown: str) -> Rubric:
    return validated(Rubric, read_document(path, shown))


def load_suite(path: Path, root: Path, show: Callable[[Path], str] = str) -> Suite:
    """`show` gives a file's name in messages. Raises InputError with every error."""
    shown = show(path)
    suite = parse_suite(read_bytes(path, shown), shown, _from_disk(path, shown))
    if isinstance(suite, ScenarioSuite):
        _refuse_clashing_scores(suite)
        for scorer in suite.scorer_files():
            if (root / scorer).is_file():
                content = read_bytes(root / scorer, show(root / scorer))
                suite.scorer_digests[scorer] = _sha256(content.replace(b"\r\n", b"\n"))
        for name in suite.rubric_names():
            if file := rubric_file(name, path, root):
                suite.rubrics[name] = load_rubric(file, show(file))
    return suite


def _from_disk(suite_file: Path, shown: str) -> ReadRows:
    return lambda file: read_bytes(suite_file.parent / file, beside(shown, file))


@collector_paused()
def parse_suite(data: bytes, shown: str, read_rows: ReadRows | None = None) -> Suite:
    """A suite without its rubrics. Raises InputError.

    Without `read_rows`, a rows file is looked for on the disk, beside `shown`.
    """
    document = parse_document(data, shown)
    if not is_dataset(document.value):
        return _listed_suite(document, _sha256(data))
    template = Template(document)
    if file := rows_file(document):
        content = (read_rows or _from_disk(Path(shown), shown))(file)
        rows = parse_rows(content, beside(shown, file), template.columns)
        data += content
    else:
        rows = listed_rows(document, document.value["rows"], ["rows"])
    return _filled_suite(template, rows, _sha256(data))


def _sha256(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()


def _listed_suite(
    document: Document, sha256: str, header: Document | None = None
) -> Suite:
    """Of queries or scenarios. `header` gives `match`, where the document does not."""
    at: Keys
    if isinstance(document.value, list):  # JSON Lines, or a bare list of cases
        items = document.value
        at = ()
        is_retrieval = any(isinstance(item, dict) and "query" in item for item in items)
    else:
        key = _case_list_key(document)
        items = document.value[key]
        at = [key]
        is_retrieval = key == "queries"
    _check_case_list(items, document, at)

    if not is_retrieval:
        scenarios = _validate_cases(Scenario, items, document, at)
        return ScenarioSuite(document, sha256, scenarios, at)
    queries = _validate_cases(Query, items, document, at)
    default_match = _default_match(document) or _default_match(header or document)
    for query in queries:
        query.match = query.match or default_match or "any"
    return RetrievalSuite(document, sha256, queries, at)


def _filled_suite(template: Template, rows: Rows, sha256: str) -> DatasetSuite:
    document = fill_template(template, rows)
    try:
        cases = _validate_cases(RowScenario, document.value, document, ())
    except InputError as error:
        raise _dataset_error(document, error.findings) from None
    return DatasetSuite(document, sha256, list(cases), ())


def _dataset_error(document: FilledDocument, findings: list[Finding]) -> InputError:
    """A mistake in the template is met again in every row, and is told once."""
    document = document.blaming_template(findings)
    try:
        _validate_cases(RowScenario, document.value, document, ())
    except InputError as error:
        findings = error.findings
    kept = distinct(findings)
    if len(kept) < len(findings):
        kept = [each for each in kept if each.rule != "too-many-errors"]
    return InputError(*kept)


def _case_list_key(document: Document) -> str:
    top = document.value if isinstance(document.value, dict) else {}
    present = [key for key in _CASE_LIST_KEYS if key in top]
    if len(present) == 1:
        return present[0]
    message = (
        "a suite has either `queries` or `scenarios` at its top, "
        "or else both `template` and `rows`"
    )
    raise document.error((), "not-a-suite", message, hint=_IMPORT_HINT)


def _check_case_list(items: Any, document: Document, at: Keys) -> None:
    if not isinstance(items, list) or not items:
        message = "the suite should have a list of one or more cases"
        hint = _IMPORT_HINT if items else "Add a case."
        raise document.error(at, "invalid-value", message, hint=hint)
    if len(items) > MAX_CASES:
        raise too_many("cases", MAX_CASES, document.path)


def _default_match(document: Document) -> Match | None:
    """The file's `match`, for the queries that give none."""
    top = document.value
    if not isinstance(top, dict) or top.get("match") is None:
        return None
    header = replace(document, value={"match": top["match"]})
    return validated(RetrievalHeader, header).match


def _validate_cases(
    model: type[CaseT], items: Sequence[Any], document: Document, at: Keys
) -> list[CaseT]:
    cases: list[CaseT] = []
    findings: list[Finding] = []
    first_index_by_id: dict[str, int] = {}
    for index, item in enumerate(items):
        keys = (*at, index)
        case_id = _written_id(item)
        check_size(item, document, keys)
        check_assertions(item, document, keys)
        if cases and not findings:
            item = _with_shared_target(item, items[index - 1], cases[-1])
        try:
            cases.append(model.model_validate(item))
        except ValidationError as error:
            findings += explain(error, document, keys, case_id)

        if case_id:
            first = first_index_by_id.setdefault(case_id, index)
            if first != index:
                findings.append(_repeated_id(document, case_id, (*at, first), keys))
        if len(findings) >= MAX_FINDINGS:
            message = f"stopped after {len(findings)} errors"
            findings.append(Finding("too-many-errors", "error", message, document.path))
            break
    if findings:
        raise InputError(*findings)
    return cases


def _with_shared_target(item: Any, last_item: Any, last_case: Any) -> Any:
    """Neighbours mostly have one target, and validating it is a quarter of the work."""
    target = last_item.get("target")
    if target and type(item) is dict and item.get("target") == target:
        return {**item, "target": last_case.target}
    return item


def _written_id(item: Any) -> str | None:
    """The id of a case that may not be valid."""
    if not isinstance(item, dict):
        return None
    case_id = id_as_text(item.get("id"))
    return case_id if isinstance(case_id, str) else None


def _repeated_id(
    document: Document, case_id: str, first: Keys, repeat: Keys
) -> Finding:
    line, _column = document.locate([*first, "id"])
    message = f"the id `{shorten(case_id)}` is also on line {line}"
    hint = "Give each case an id of its own."
    return document.finding(
        [*repeat, "id"], "repeated-id", "error", message, hint=hint, case=case_id
    )


def _refuse_clashing_scores(suite: ScenarioSuite) -> None:
    """A name may not stand for two things. Raises InputError, for the first only."""
    if not suite.metrics:
        return
    rubrics = suite.rubric_names()
    directions: dict[str, Better] = {}
    for case in suite.cases:
        names = []
        for index, score in enumerate(case.assertions):
            if type(score) is not Score:
                continue
            first = directions.setdefault(score.name, score.better)
            hint = "Rename one of them."
            if score.name in names:
                problem = "is given twice"
            elif score.name in rubrics:
                problem = "has the name of a rubric"
            elif score.better != first:
                problem = f"has `better: {score.better}`, and elsewhere `{first}`"
                hint = "Give it the same `better` in every case."
            else:
                names.append(score.name)
                continue
            message = f"the score `{score.name}` {problem}"
            at = ("assertions", index, "name")
            raise InputError(
                suite.finding(
                    case.id, "invalid-value", "error", message, at=at, hint=hint
                )
            )


def load_more_cases(
    suite: Suite, content: bytes, shown: str, root: Path, suite_file: str
) -> Suite:
    """A suite of the cases, or for a data set the rows, in `content`.

    They take the template, rubrics and scorers of `suite`. Raises InputError.
    """
    sha256 = _sha256(content)
    more: Suite
    if isinstance(suite, DatasetSuite):
        template = suite.document.template
        rows = parse_rows(content, shown, template.columns)
        more = _filled_suite(template, rows, sha256)
    else:
        document = parse_document(content, shown)
        more = _listed_suite(document, sha256, header=suite.document)
    if more.kind != suite.kind:
        message = f"its cases are of another kind than those of {suite.document.path}"
        hint = "Write them as the suite's own are written."
        raise input_error("not-a-suite", message, path=shown, hint=hint)
    if not isinstance(more, ScenarioSuite) or not isinstance(suite, ScenarioSuite):
        return more

    _refuse_clashing_scores(more)
    # Only the files that the suite names are frozen with it.
    unfrozen = set(more.scorer_files()) - set(suite.scorer_files())
    for name in set(more.rubric_names()) - set(suite.rubric_names()):
        if rubric_file(name, root / suite_file, root):
            unfrozen.add(name)
    if unfrozen:
        message = f"a case is graded by `{min(unfrozen)}`, and no open case is"
        hint = "Use it in an open case too, so that it is frozen with the suite."
        raise input_error("invalid-value", message, path=shown, hint=hint)
    return replace(more, rubrics=suite.rubrics, scorer_digests=suite.scorer_digests)
