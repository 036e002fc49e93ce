"""`import`: its options, its account of the source, and the next steps."""

import argparse
import os
import shlex
from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from evalharness.authoring.importing import importer
from evalharness.authoring.importing.records import (
    ANSWER_ROLES,
    DATASET_ROLES,
    QUERY_ROLES,
    ImportRequest,
    Source,
    kind_of,
)
from evalharness.authoring.importing.repositories import (
    config_lines,
    suite_name,
    toml_path,
)
from evalharness.authoring.validation.cases import check_targets
from evalharness.cli.options import argument, command, flag, option, repeated
from evalharness.cli.printing import say
from evalharness.findings import Finding, count, input_error, listed, shorten
from evalharness.formats.recognising import SUITE_SUFFIXES
from evalharness.suites.loading import load_suite
from evalharness.suites.project import Project
from evalharness.suites.suite import DatasetSuite, RetrievalSuite, ScenarioSuite
from evalharness.system.files import CONFIG_FILE, real_path
from evalharness.system.git import Repo

_ROLE_CHOICES = f"{', '.join(QUERY_ROLES)}; with --target: {', '.join(DATASET_ROLES)}"
_LABEL_KEYS = ("expectedFiles", "expectedPatterns", "expectedIds")
_MAX_LISTED = 8  # warnings of one rule
_ROLE_WORDING = {
    "files": "right files",
    "secondary": "right files, at a lower grade",
    "not": "not-patterns",
    "lines": "the right file's lines",
    "keep": "a column of the rows",
    "skip": "nothing",
}


def _key_and_role(text: str) -> tuple[str, str]:
    key, _, written = text.rpartition("=")
    role, dot, path = written.partition(".")
    role = role.lower()
    if not key or role not in (ANSWER_ROLES if dot else QUERY_ROLES + DATASET_ROLES):
        message = f"write KEY=ROLE, where ROLE is one of {_ROLE_CHOICES}"
        raise argparse.ArgumentTypeError(message)
    return key, role + dot + path


@command(
    argument("source", "SOURCE", "a file or a folder", type=Path),
    option(
        "--to FILE",
        "the suite: .json, .jsonl or .yaml; or a folder, for one a repository",
        required=True,
    ),
    option(
        "--target MODULE:FUNCTION",
        "write a data set that calls this, or the [targets.NAME] of this name",
    ),
    repeated(
        "--map KEY=ROLE",
        f"say what a key or column holds: {_ROLE_CHOICES}",
        type=_key_and_role,
    ),
    flag("--append", "add the new cases to an existing suite"),
    option("--queries FILE", "texts, for a source of query ids", type=Path),
    option("--corpus DIR", "look up each label's path here", type=Path),
    option(
        "--labels",
        "whole paths, parts of them, or ids (default: by their look)",
        choices=("exact", "patterns", "ids"),
    ),
    examples=[
        "evalharness import tickets.csv --to fixtures/triage.yaml"
        " --target app/triage.py:classify",
        "evalharness import new.csv --to fixtures/triage.yaml --append",
        "evalharness import golden.csv --to fixtures/search.json --corpus .",
        "evalharness import qrels.txt --queries topics.tsv --to fixtures/search.yaml",
        "evalharness import benchmark/ --to fixtures/",
        "evalharness import cases.json --map ask=query --map hits=files"
        " --to fixtures/search.json",
    ],
)
def import_command(args: argparse.Namespace) -> int:
    """Convert a table, or another tool's tests or query set, to a suite.

    With --target it writes a data set, from a table of inputs and answers, or from
    promptfoo, pydantic-evals, openai/evals, inspect_ai or deepeval.

    Without it, it writes a retrieval suite, from TREC qrels, BEIR, CSV, TSV, JSON,
    JSON Lines, YAML, or a folder of them.
    """
    options = (args.append, args.queries, args.corpus, args.labels)
    request = ImportRequest(args.source, args.to, args.target, dict(args.map), *options)
    source = Source(request)
    repo = Repo.find(Path.cwd())
    project = Project.find(Path.cwd(), repo)
    old = load_suite(Path(args.to), project.root) if args.append else None
    _check_options(request, bool(args.target) or isinstance(old, DatasetSuite))
    if isinstance(old, RetrievalSuite):
        source.request = _as_the_suite_reads_labels(request, old, project)
    if old:
        closing = _after_appending(source, importer.append(source, old, project.root))
    elif args.target:
        written = importer.import_dataset(source, project.root)
        source.findings += _about_target(project, args.to)
        closing = _after_dataset(source, written, project.root, repo is not None)
    else:
        written = importer.import_queries(source, None)
        closing = _after_queries(source, written, project)
    say("\n".join([*_account(source), *closing]))
    return 0


def _as_the_suite_reads_labels(
    request: ImportRequest, suite: RetrievalSuite, project: Project
) -> ImportRequest:
    """New labels are of no use unless they are like the old. Raises InputError."""
    if all(query.expected_ids for query in suite.cases):
        return replace(request, labels=request.labels or "ids")
    corpus = project.select([request.to], {})[0].settings.corpus
    if not isinstance(corpus, str) or corpus == ".":
        return request
    folder = Path(os.path.relpath(project.root / corpus))
    if request.corpus and real_path(request.corpus) != real_path(folder):
        message = f"the suite's labels are relative to its `corpus`, which is {corpus}"
        raise input_error("usage", message, hint="Leave `--corpus` out.")
    return replace(request, corpus=folder)


def _about_target(project: Project, file: str) -> list[Finding]:
    """What `validate` would say, such as that the function's name is misspelt."""
    entry, *_ = project.select([file], {})
    suite = project.load(entry)
    assert isinstance(suite, ScenarioSuite)
    return check_targets(suite, project.root, entry.settings)


def _check_options(request: ImportRequest, is_dataset: bool) -> None:
    to = Path(request.to)
    suffixes = (".yaml", ".yml", ".json") if is_dataset else SUITE_SUFFIXES
    is_folder = request.to.endswith(("/", os.sep)) or to.is_dir()
    is_folder |= request.path.is_dir() and not to.suffix
    if to.suffix.lower() not in suffixes and (is_dataset or not is_folder):
        hint = "End the name in .yaml or .json. Queries may also go to .jsonl."
        raise input_error("usage", "cannot write that format", path=str(to), hint=hint)
    for key, role in request.chosen.items():
        if kind_of(role) not in (DATASET_ROLES if is_dataset else QUERY_ROLES):
            kind = "a query set" if is_dataset else "a data set, which needs `--target`"
            hint = f"The roles are {_ROLE_CHOICES}."
            raise input_error("usage", f"`--map {key}={role}` is for {kind}", hint=hint)
    if is_dataset and (request.queries or request.corpus or request.labels):
        message = "`--queries`, `--corpus` and `--labels` are for a query set"
        raise input_error("usage", message, hint="Leave them out, or `--target`.")


def _account(source: Source) -> Iterator[str]:
    """What became of each column, and all that differs from the source."""
    read = count(source.records, "record")
    yield f"Read {read} from {source.request.path}, as {source.tool or 'a table'}."
    mapped = {c: source.roles[c] for c in source.columns if c in source.roles}
    mapped |= source.became
    width = min(40, max(map(len, mapped), default=0))
    yield "Mapped:"
    for column, role in mapped.items():
        yield f"  {shorten(column, 40):<{width}}  ->  {_ROLE_WORDING.get(role, role)}"
    if left_out := source.left_out():
        yield f"Left out: {listed(left_out)}. To use one, pass `--map COLUMN=ROLE`."
    yield from source.notes
    counts: Counter[str] = Counter()
    for finding in dict.fromkeys(source.findings):  # a shared check is in every case
        counts[finding.rule] += 1
        if counts[finding.rule] <= _MAX_LISTED or finding.rule == "check-not-converted":
            yield str(finding)
    if lost := counts.pop("check-not-converted", 0):
        yield f"Could not convert {count(lost, 'check')}. Add your own for each."
    for rule, number in counts.items():
        if number > _MAX_LISTED:
            yield f"{rule}: and {number - _MAX_LISTED:,} more"


def _after_appending(source: Source, written: importer.Written) -> Iterator[str]:
    [(file, added)] = written.items()
    yield f"Added {count(added, 'new case')} to {file}."
    if added:
        reason = f"Add cases from {source.request.path.name}"
        yield "If the suite is frozen, record that, with your own reason:"
        yield _typed("git", "add", file)
        yield _typed("evalharness", "revise", source.request.to, "--reason", reason)


def _after_dataset(
    source: Source, written: importer.Written, root: Path, is_in_git: bool
) -> Iterator[str]:
    file = Path(source.request.to)
    [(rows_file, rows)] = written.items()
    yield f"Wrote {file}, and its {count(rows, 'row')} to {rows_file}."
    if any(each.startswith("the expected answer") for each in source.became.values()):
        yield "Answers must be equal. For free text, use `llm-rubric` instead."
    if roles := source.if_an_object:
        again = replace(source.request, chosen=source.request.chosen | roles)
        yield "The whole answer is compared, and its type is not known."
        yield "If it is an object, import anew, with its field in place of PATH:"
        yield _typed("rm", file, rows_file)
        yield f"  {again.command()}"
    if not real_path(file).is_relative_to(root):
        yield f"To freeze it, first move both files into {root}."
        return
    yield "Next, try it, and freeze it:"
    yield _typed("evalharness", "run", file)
    if not is_in_git:
        yield _typed("git", "init")
    yield _typed("git", "add", file, rows_file)
    yield _typed("evalharness", "freeze", file)


def _after_queries(
    source: Source, written: importer.Written, project: Project
) -> Iterator[str]:
    request = source.request
    for file, queries in written.items():
        keys = [key for key in _LABEL_KEYS if any(key in query for query in queries)]
        number = count(queries, "query", "queries")
        yield f"Wrote {number}, with {listed(keys)}, to {file}."
    if Path(request.to) not in written:
        yield f"Add this to {CONFIG_FILE}, and check each `corpus`:"
        yield from config_lines(source, written, project.root)
    elif keys == ["expectedIds"]:
        yield "Score them with a searcher that returns these ids, or with `--run-file`."
    else:
        if request.corpus:
            yield from _about_corpus(Path(request.to), request.corpus, project)
        yield "Check the labels against the code:"
        corpus = request.corpus or "DIR"
        yield _typed("evalharness", "audit", request.to, "--corpus", corpus)


def _about_corpus(file: Path, corpus: Path, project: Project) -> Iterator[str]:
    """No label can match in another folder."""
    entry, *_ = project.select([str(file)], {})
    searched = entry.settings.corpus
    if not isinstance(searched, str):  # a repository, of which `corpus` is a copy
        return
    if real_path(project.root / searched) == real_path(corpus):
        return
    yield f"The labels are relative to {corpus}, and `run` would search `{searched}`."
    yield f"So have this in {CONFIG_FILE}:"
    yield f"  [suites.{entry.name if entry.configured else suite_name(file.stem)}]"
    yield f"  file = {toml_path(file, project.root)}"
    yield f"  corpus = {toml_path(corpus, project.root)}"


def _typed(*words: object) -> str:
    return f"  {shlex.join(map(str, words))}"
