"""Convert a table, or another tool's tests or query set, to a suite.

With --target it writes a data set, from a table of inputs and answers, or from \
promptfoo, pydantic-evals, openai/evals, inspect_ai or deepeval.

Without it, it writes a retrieval suite, from TREC qrels, BEIR, CSV, TSV, JSON, \
JSON Lines, YAML, or a folder of them.
"""

import argparse
import os
import shlex
from collections.abc import Iterator
from pathlib import Path

from evalharness.authoring.dataset_import.samples import COLUMN_ROLES
from evalharness.authoring.dataset_import.telling_apart import convert_query_set
from evalharness.authoring.importing.convert import Conversion, read
from evalharness.authoring.importing.keys import LAYOUT, ROLES
from evalharness.authoring.importing.remarks import listed
from evalharness.authoring.importing.splitting import config_lines, split
from evalharness.cli.import_dataset import write_dataset
from evalharness.files import CONFIG_FILE, save
from evalharness.findings import count, input_error, shorten
from evalharness.git import Repo
from evalharness.line_ranges import read_span
from evalharness.recognising import SUITE_SUFFIXES
from evalharness.report.plain import by_severity, printable
from evalharness.suites.project import find_root

EXAMPLES = (
    "evalharness import tickets.csv --to fixtures/triage.yaml"
    " --target app/triage.py:classify",
    "evalharness import golden.csv --to fixtures/search.json --corpus .",
    "evalharness import qrels.txt --queries topics.tsv --to fixtures/search.yaml",
    "evalharness import benchmark/ --to fixtures/",
    "evalharness import cases.json --map ask=query --map hits=files"
    " --to fixtures/search.json",
)

_ROLE_CHOICES = f"{', '.join(ROLES)}; with --target: {', '.join(COLUMN_ROLES)}"
_ROLE_DESCRIPTIONS = {
    "files": "right files",
    "secondary": "right files, at a lower grade",
    "not": "not-patterns",
    "lines": "the right file's lines",
}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "source", type=Path, metavar="SOURCE", help="a file or a folder"
    )
    parser.add_argument(
        "--to",
        required=True,
        metavar="FILE",
        help="the new suite: .json, .jsonl or .yaml; or a folder, for one a repository",
    )
    parser.add_argument(
        "--target",
        metavar="MODULE:FUNCTION",
        help="write a data set that calls this, or the [targets.NAME] of this name",
    )
    parser.add_argument(
        "--map",
        type=_key_and_role,
        action="append",
        default=[],
        metavar="KEY=ROLE",
        help=f"say what a key or column holds: {_ROLE_CHOICES}",
    )
    parser.add_argument(
        "--queries",
        type=Path,
        metavar="FILE",
        help="query texts, for a source with ids only",
    )
    parser.add_argument(
        "--corpus",
        type=Path,
        metavar="DIR",
        help="look up each label's exact path here",
    )
    parser.add_argument(
        "--labels",
        choices=("exact", "patterns", "ids"),
        help="whole paths, parts of them, or ids (default: by their look)",
    )


def _key_and_role(text: str) -> tuple[str, str]:
    key, _, role = text.lower().rpartition("=")
    if not key or role not in ROLES + COLUMN_ROLES:
        raise argparse.ArgumentTypeError(
            f"write KEY=ROLE, where ROLE is one of {_ROLE_CHOICES}"
        )
    return key, role


def run(args: argparse.Namespace) -> int:
    _check_options_fit(args)
    ends_in_slash = args.to.endswith(("/", os.sep))
    args.to = Path(args.to)
    if args.target is not None:
        _check_paths(args.to, None)
        lines = write_dataset(args.source, args.to, args.target, dict(args.map))
        print(printable("\n".join(lines)))
        return 0
    if _wants_several(args.source, args.to, ends_in_slash):
        return _import_several(args)
    _check_paths(args.to, args.corpus)
    conversion = _convert(args)
    save(args.to, conversion.content(args.to))
    lines = [
        *_mapping_lines(conversion),
        *map(str, by_severity(conversion.findings)),
        *_closing_lines(conversion, args.to, args.corpus),
    ]
    print(printable("\n".join(lines)))
    return 0


def _check_options_fit(args: argparse.Namespace) -> None:
    """Some are for a query set, and some for a data set."""
    for key, role in args.map:
        if args.target is None and role not in ROLES:
            message = f"`--map {key}={role}` is for a data set"
            raise input_error("usage", message, hint="Add `--target MODULE:FUNCTION`.")
        if args.target is not None and role not in COLUMN_ROLES:
            message = f"`--map {key}={role}` is for a query set"
            hint = f"With `--target`, the roles are {', '.join(COLUMN_ROLES)}."
            raise input_error("usage", message, hint=hint)
    if args.target is not None and (args.queries or args.corpus or args.labels):
        message = "`--queries`, `--corpus` and `--labels` are for a query set"
        raise input_error("usage", message, hint="Leave them out, or `--target`.")


def _convert(args: argparse.Namespace) -> Conversion:
    return convert_query_set(
        args.source,
        dict(args.map),
        args.to,
        texts_file=args.queries,
        labels=args.labels,
        corpus=args.corpus,
    )


def _wants_several(source: Path, target: Path, ends_in_slash: bool) -> bool:
    if target.suffix.lower() in SUITE_SUFFIXES:
        return False
    return ends_in_slash or target.is_dir() or (source.is_dir() and not target.suffix)


def _import_several(args: argparse.Namespace) -> int:
    """A suite for each repository."""
    _convert(args)  # which refuses a source of answers
    mapped = read(args.source, dict(args.map), args.queries)
    suites = split(mapped, args.to, args.labels, args.corpus)
    # All are checked before any is saved.
    contents = [suite.conversion.content(suite.file) for suite in suites]
    for suite, content in zip(suites, contents, strict=True):
        save(suite.file, content)

    findings = [finding for suite in suites for finding in suite.conversion.findings]
    root = find_root(Path.cwd(), Repo.find(Path.cwd()))
    then = "check each `corpus`, and run `evalharness audit`"
    if not any(suite.needs_corpus for suite in suites):
        then = "and name a `searcher` that returns these ids"
    lines = [
        *_mapping_lines(suites[0].conversion),
        *map(str, by_severity(list(dict.fromkeys(findings)))),
        *(_wrote(suite.conversion, suite.file) for suite in suites),
        f"Add this to {CONFIG_FILE}, {then}:",
        "",
        *config_lines(suites, args.source, root),
    ]
    print(printable("\n".join(lines)))
    return 0


def _check_paths(target: Path, corpus: Path | None) -> None:
    if target.suffix.lower() not in SUITE_SUFFIXES:
        raise input_error(
            "usage",
            "cannot tell which format to write",
            path=str(target),
            hint="End the name in .json, .jsonl or .yaml.",
        )
    if os.path.lexists(target):
        raise input_error(
            "exists",
            "the file exists",
            path=str(target),
            hint="Choose another name, or delete it.",
        )
    if corpus and not corpus.is_dir():
        raise input_error(
            "no-corpus",
            "the corpus is not a folder",
            path=str(corpus),
            hint="Check the path.",
        )


def _mapping_lines(conversion: Conversion) -> Iterator[str]:
    """What became of each of the source's keys."""
    mapped = {}
    skipped = []
    for key, role in conversion.roles.items():
        if role != "skip":
            mapped[shorten(key, 40)] = _ROLE_DESCRIPTIONS.get(role, role)
        elif key not in LAYOUT:
            skipped.append(key)
    if conversion.texts_file:
        mapped[str(conversion.texts_file)] = "query"

    width = max(map(len, mapped))
    yield "Mapped:"
    for key, description in mapped.items():
        yield f"  {key:<{width}}  ->  {description}"
    if skipped:
        yield f"Skipped: {listed(skipped)}. To use one, pass `--map KEY=ROLE`."


def _closing_lines(
    conversion: Conversion, target: Path, corpus: Path | None
) -> Iterator[str]:
    yield _wrote(conversion, target)
    if "expectedIds" in conversion.queries[0]:
        yield "Score them with a searcher that returns these ids, or with `--run-file`."
        return
    audit = ["evalharness", "audit", str(target), "--corpus", str(corpus or "DIR")]
    yield f"Check the labels against the code: {shlex.join(audit)}"


def _wrote(conversion: Conversion, target: Path) -> str:
    total = len(conversion.queries)
    files = [query.get("expectedFiles", ()) for query in conversion.queries]
    exact = sum(map(bool, files))
    if "expectedIds" in conversion.queries[0]:
        labels = "with ids"
    elif exact == 0:
        labels = "with patterns"
    elif exact == total:
        labels = "with exact paths"
    else:
        labels = f"{exact:,} with exact paths"
    ranges = sum(bool(read_span(label).lines) for each in files for label in each)
    if ranges:
        labels += f" and {count(ranges, 'line range')}"
    return f"Wrote {count(total, 'query', 'queries')}, {labels}, to {target}."
