"""The steps of an import: read the records, give them roles, and write the suite."""

import os
from collections.abc import Iterable
from pathlib import Path

from evalharness.authoring.importing import (
    appending,
    dataset,
    promptfoo,
    pydantic_evals,
    queries,
    reading,
    writing,
)
from evalharness.authoring.importing.records import (
    ANSWER_ROLES,
    ImportRequest,
    Source,
    names_for,
    plain_name,
    unused_name,
)
from evalharness.authoring.importing.repositories import suites_of
from evalharness.authoring.importing.target import TargetOutline, outline_target
from evalharness.authoring.importing.tools import recognise_table
from evalharness.findings import Finding, InputError, distinct
from evalharness.formats.recognising import TABLE_SUFFIXES
from evalharness.suites.datasets import is_dataset
from evalharness.suites.queries import Query
from evalharness.suites.rows import DataRow
from evalharness.suites.suite import DatasetSuite, RetrievalSuite, Suite

Written = dict[Path, list[DataRow]]  # the rows or the queries of each file


def import_dataset(source: Source, root: Path) -> Written:
    """Raises InputError."""
    request = source.request
    source.target = outline_target(request.target or "", root)
    _read(source, request.path, source.target.parameters)
    dataset.give_dataset_roles(source)
    top, rows = dataset.build_dataset(source)

    file = Path(request.to)
    cells = (cell for row in rows for cell in row.values())
    if source.is_text and all(isinstance(cell, str | None) for cell in cells):
        rows_file = file.with_suffix(".rows.csv")
        columns = distinct(column for row in rows for column in row)
        text = writing.table_with_header(rows, columns)
    else:
        rows_file = file.with_suffix(".rows.jsonl")
        text = writing.document_text(rows, rows_file)
    own = writing.document_text({"rows": rows_file.name} | top, file)
    contents = {file: writing.encoded(own), rows_file: writing.encoded(text)}
    writing.read_back(file, *contents.values())
    writing.save_new(contents)
    return {rows_file: rows}


def append(source: Source, suite: Suite, root: Path) -> Written:
    """Raises InputError."""
    if isinstance(suite, RetrievalSuite):
        return import_queries(source, suite)
    if not isinstance(suite, DatasetSuite):
        raise source.stop("usage", "`--append` cannot add to written scenarios")
    written = suite.document.template.value["target"]
    named = written.get("name") or f"{written['module']}:{written['function']}"
    source.target = outline_target(named, root)
    _read(source, source.request.path, suite.document.template.columns)
    rows = appending.new_rows(source, suite)
    return {writing.append(suite, Path(source.request.to), rows): rows}


def import_queries(source: Source, old: RetrievalSuite | None) -> Written:
    """With an `old` suite, it adds the queries that it lacks. Raises InputError."""
    request = source.request
    path = request.path
    if splits := sorted(path.glob("qrels/*.tsv")):  # BEIR's scores are on `test`
        path = path / "qrels/test.tsv" if len(splits) > 1 else splits[0]
    beir_texts = path.parent.parent / "queries.jsonl"
    is_beir = path.parent.name == "qrels" and beir_texts.is_file()
    _read(source, path)
    texts = {}
    if request.queries or is_beir:
        texts = queries.read_texts(request.queries or beir_texts, source)
    queries.give_query_roles(source, bool(texts))
    if old:
        queries.require_roles_of(old.cases, source)

    written = {}
    for file, records, corpus in suites_of(source):
        found = queries.gather(source, records, texts)
        writer = queries.LabelWriter(source, found, corpus)
        written[file] = _cases(source, found, writer, old.cases if old else [], is_beir)
        if old:
            return {writing.append(old, file, written[file]): written[file]}
        if not written[file]:
            raise source.stop("no-cases", "no query has a right file")
    writing.save_new({file: _content(file, written[file]) for file in written})
    return written


def _cases(
    source: Source,
    found: list[queries.SourceQuery],
    writer: queries.LabelWriter,
    old: list[Query],
    is_beir: bool,
) -> list[DataRow]:
    known = {case.query for case in old}
    ids = {case.id.casefold() for case in old}
    cases = []
    for query in found:
        labels = {} if query.text in known else writer.expectations(query)
        if not labels:
            continue
        case = {"id": None, "query": query.text} | query.details | labels
        if is_beir and "expectedIds" in case:  # as BEIR does when it scores
            case["ignoredIds"] = [case["id"]]
        dataset.make_id_distinct(source, query.record, case, ids)
        case["id"] = case["id"] or unused_name(str(len(ids) + 1), ids)
        cases.append(case)
    return cases


def _content(file: Path, cases: list[DataRow]) -> bytes:
    is_lines = file.suffix.lower() in writing.LINES_SUFFIXES
    text = writing.document_text(cases if is_lines else {"queries": cases}, file)
    content = writing.encoded(text)
    writing.read_back(file, content)
    return content


def import_advice(file: Path, shown: str) -> Finding | None:
    """What `validate` says of another tool's tests, or of a table."""
    to = f"fixtures/{file.stem}-suite.yaml"
    request = ImportRequest(Path(os.path.relpath(file)), to)
    source = Source(request, TargetOutline({"name": "any"}))
    try:
        _read(source, file)
    except InputError:  # the caller has a better error for it
        return None
    names = set(map(plain_name, source.columns))
    has_answers = names & names_for("input") and names & names_for("expected")
    if not (source.tool or has_answers or file.suffix.lower() in TABLE_SUFFIXES):
        return None
    hint = f"Make a suite of it:\n{request.command()}"
    message = f"this is no suite, but {source.tool or 'a table'}"
    return Finding("not-a-suite", "error", message, shown, hint=hint)


def _read(source: Source, path: Path, inputs: Iterable[str] = ()) -> None:
    """Fills the source in. With no target it is read as a query set."""
    names = _main_names(source, inputs)
    if path.is_dir():
        reading.read_folder(path, names, source)
    else:
        _read_file(path, names, source)
    if not source.records:
        raise source.stop("no-cases", "found no table in it, nor a list of cases")
    source.take(source.records)
    if source.target.written and not source.tool:
        recognise_table(source)
    source.apply_map()


def _main_names(source: Source, inputs: Iterable[str]) -> reading.MainNames:
    has_target = bool(source.target.written)
    asks, answers = ("input", "expected") if has_target else ("query", "files")
    asked = names_for(asks) | set(map(plain_name, inputs))
    answered = names_for(answers)
    for column, role in source.request.chosen.items():
        key = plain_name(column.partition(".")[0])
        if role == asks:
            asked.add(key)
        elif role.startswith((answers, *ANSWER_ROLES)):
            answered.add(key)
    return reading.MainNames(asked, answered)


def _read_file(path: Path, names: reading.MainNames, source: Source) -> None:
    top = reading.open_file(path, names, source)
    if is_dataset(top.value):
        hint = "Give it to `evalharness run` as it is."
        raise source.stop("usage", "this is a data set already", hint)
    for reader in (promptfoo, pydantic_evals):  # whose files hold their checks
        if reader.recognises(top):
            source.tool = reader.TOOL
            reader.read(top, source)
            return
    source.records = reading.records_in(top, names, source)
