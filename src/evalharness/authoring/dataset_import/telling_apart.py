"""Tells a file of answers from a query set, so that no answer is taken for a path."""

import os
import re
import shlex
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from evalharness.authoring.dataset_import.columns import (
    INPUT_NAMES,
    names_an_answer,
    plain_name,
    with_role,
)
from evalharness.authoring.dataset_import.converting import LIKELY_COLUMNS
from evalharness.authoring.dataset_import.files import SourceFile
from evalharness.authoring.dataset_import.readers import table
from evalharness.authoring.dataset_import.readers.registry import tool_of
from evalharness.authoring.importing.convert import Conversion, convert
from evalharness.authoring.importing.corpus import CorpusPaths
from evalharness.authoring.importing.keys import (
    names_fragments,
    names_ids,
    names_place,
    words,
)
from evalharness.authoring.importing.labels import is_path
from evalharness.findings import Finding, InputError, input_error
from evalharness.recognising import SUITE_SUFFIXES, TABLE_SUFFIXES, looks_like_suite
from evalharness.suites.datasets import is_dataset

_SEARCH_WORDS = {"query", "search", "q"}
_ANSWER_WORDS = {"answer", "output", "response", "label", "ideal", "intent"}
# Below this share of queries with a path, what looks like one is an answer: `Node.js`.
_SHARE_WITH_PATHS = 1 / 5
_LETTER = re.compile(r"[^\W\d]")  # `3/4` and `1/2/2024` are no paths
_LABEL_KEYS = ("expectedFiles", "expectedPatterns", "expectedIds")
_NOT_A_QUERY_SET = ("missing-key", "no-queries", "ambiguous-key")


def convert_query_set(
    path: Path,
    chosen: Mapping[str, str],
    to: Path,
    *,
    texts_file: Path | None = None,
    labels: str | None = None,
    corpus: Path | None = None,
) -> Conversion:
    """Like `convert`, but asks for `--target` if the source holds answers."""
    _refuse_our_own_dataset(path)
    says_retrieval = bool(texts_file or labels or "files" in chosen.values())
    try:
        conversion = convert(
            path, chosen, texts_file=texts_file, labels=labels, corpus=corpus
        )
    except InputError as error:
        source = None if says_retrieval else _opened(path)
        if source and tool_of(source):
            raise InputError(_needs_target(source, to)) from None
        is_unread = error.findings[-1].rule in _NOT_A_QUERY_SET
        if source and is_unread and table.rows_of(source):
            raise InputError(*error.findings, _needs_target(source, to)) from None
        raise
    if not says_retrieval and (source := _file_of_answers(path, conversion, corpus)):
        raise InputError(_needs_target(source, to, could_be_labels=True))
    return conversion


def _refuse_our_own_dataset(path: Path) -> None:
    source = _opened(path) if looks_like_suite(path) else None
    if source and is_dataset(source.top.value):
        hint = f"Use it as it is: evalharness run {shlex.quote(str(path))}"
        raise input_error(
            "usage", "this is a data set already", path=str(path), hint=hint
        )


def import_advice(file: Path, shown: str) -> Finding | None:
    """For another tool's tests or a table: the `import` that reads it."""
    source = _opened(file)
    if source is None:
        return None
    tool = tool_of(source)
    is_table = file.suffix.lower() in TABLE_SUFFIXES
    if not (tool or is_table or _has_inputs_and_answers(source)):
        return None

    typed = os.path.relpath(file)
    if _is_query_set(file):
        holds = "a query set"
        command = ["evalharness", "import", typed, "--to", _free_name(file, ".json")]
        hint = f"Make a suite of it:\n{shlex.join(command)}"
    else:
        holds = tool or table.TOOL
        hint = _how_to_import(typed, _free_name(file, ".yaml"))
    message = f"this is no suite, but {holds}"
    return Finding("not-a-suite", "error", message, shown, hint=hint)


def _is_query_set(file: Path) -> bool:
    try:
        return not _file_of_answers(file, convert(file, {}), None)
    except InputError:
        return False


def _free_name(source: Path, suffix: str) -> str:
    name = f"fixtures/{source.stem}{suffix}"
    return f"fixtures/{source.stem}-suite{suffix}" if Path(name).exists() else name


def _opened(path: Path) -> SourceFile | None:
    """The file or, as a sample of a folder, its first."""
    if path.is_dir():
        suffixes = SUITE_SUFFIXES + TABLE_SUFFIXES
        files = (file for file in path.iterdir() if file.suffix.lower() in suffixes)
        path = min(files, default=path)
    try:
        return SourceFile(path, LIKELY_COLUMNS)
    except InputError:  # the caller has a better error for it
        return None


def _has_inputs_and_answers(source: SourceFile) -> bool:
    columns = table.columns_of(source)
    if columns & {"assertions", "scenarios"}:  # a suite with a mistake in it
        return False
    has_input = any(plain_name(column) in INPUT_NAMES for column in columns)
    return has_input and any(map(names_an_answer, columns))


def _file_of_answers(
    path: Path, conversion: Conversion, corpus: Path | None
) -> SourceFile | None:
    """The source, if what was read as its labels are answers."""
    label_keys = with_role("files", conversion.roles)
    for key in label_keys:
        if names_place(key) or names_ids(key) or names_fragments(key):
            return None
    if _has_paths(conversion.queries, corpus):
        return None
    source = _opened(path)
    if source and (tool_of(source) or _named_as_answers(conversion.roles)):
        return source
    return None


def _named_as_answers(roles: Mapping[str, str]) -> bool:
    """Beside `input`, `expected` is an answer. Beside `query`, it is part of a path."""
    label_keys = with_role("files", roles)
    if any(_ANSWER_WORDS.intersection(words(key)) for key in label_keys):
        return True
    query_keys = with_role("query", roles)
    if any(_SEARCH_WORDS.intersection(words(key)) for key in query_keys):
        return False
    if not query_keys or {"grade", "not", "secondary"}.intersection(roles.values()):
        return False
    return any(map(names_an_answer, label_keys))


def _has_paths(queries: list[dict[str, Any]], corpus: Path | None) -> bool:
    known = CorpusPaths(corpus) if corpus else None

    def is_place(label: str) -> bool:
        if not _LETTER.search(label):
            return False
        return is_path(label) or bool(known and known.has_pattern(label))

    with_paths = 0
    for query in queries:
        labels = [label for key in _LABEL_KEYS for label in query.get(key, ())]
        with_paths += any(map(is_place, labels))
    return with_paths >= _SHARE_WITH_PATHS * len(queries)


def _needs_target(
    source: SourceFile, to: Path, *, could_be_labels: bool = False
) -> Finding:
    tool = tool_of(source)
    if tool:
        message = f"to import {tool}, say what they test with `--target`"
    elif could_be_labels:
        message = "it holds answers, not paths, so say what gives them with `--target`"
    else:
        message = "if it holds inputs and answers, say what to call with `--target`"
    hint = _how_to_import(str(source.path), str(_dataset_file(to, source.path)))
    if could_be_labels and not tool:
        hint += "\nIf they are parts of paths after all, pass `--labels patterns`."
        hint += " For ids of documents, pass `--labels ids`."
    return Finding("target-needed", "error", message, str(source.path), hint=hint)


def _dataset_file(to: Path, source: Path) -> Path:
    """A data set is one file, and cannot be JSON Lines."""
    if to.suffix.lower() not in SUITE_SUFFIXES:
        return to / f"{source.stem}.yaml"
    if to.suffix.lower() in (".jsonl", ".ndjson"):
        return to.with_suffix(".yaml")
    return to


def _how_to_import(source: str, to: str) -> str:
    command = shlex.join(["evalharness", "import", source, "--to", to])
    return (
        "Make a data set of it, with your own file and function in place of these:\n"
        f"{command} --target app.py:answer"
    )
