"""Convert another tool's query set to a suite.

Reads TREC qrels, BEIR, CSV, TSV, JSON, JSON Lines, YAML, or a folder of them, by what the keys mean.
"""

import argparse
import os
import shlex
from collections.abc import Iterator
from pathlib import Path

from evalharness.authoring.importing.convert import Conversion, convert
from evalharness.authoring.importing.keys import LAYOUT, ROLES
from evalharness.authoring.importing.mapping import listed
from evalharness.files import save
from evalharness.findings import count, input_error, shorten
from evalharness.recognising import SUITE_SUFFIXES
from evalharness.report.plain import by_severity, printable

EXAMPLES = (
    "evalharness import golden.csv --to fixtures/search.json --corpus .",
    "evalharness import qrels.txt --queries topics.tsv --to fixtures/search.yaml",
    "evalharness import cases.json --map ask=query --map hits=files --to fixtures/search.json",
)

_BECAME = {
    "files": "right files",
    "secondary": "right files, at a lower grade",
    "not": "not-patterns",
}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "source", type=Path, metavar="SOURCE", help="a file or a folder"
    )
    parser.add_argument(
        "--to",
        type=Path,
        required=True,
        metavar="FILE",
        help="the new suite: .json, .jsonl or .yaml",
    )
    parser.add_argument(
        "--map",
        type=_key_and_role,
        action="append",
        default=[],
        metavar="KEY=ROLE",
        help=f"say what a key or column holds: {', '.join(ROLES)}",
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
        choices=("exact", "patterns"),
        help="whole paths, or parts of them (default: by their look)",
    )


def _key_and_role(text: str) -> tuple[str, str]:
    key, _, role = text.lower().rpartition("=")
    if not key or role not in ROLES:
        raise argparse.ArgumentTypeError(
            f"write KEY=ROLE, where ROLE is one of {', '.join(ROLES)}"
        )
    return key, role


def run(args: argparse.Namespace) -> int:
    if args.to.suffix.lower() not in SUITE_SUFFIXES:
        hint = "End the name in .json, .jsonl or .yaml."
        raise input_error(
            "usage", "cannot tell which format to write", path=str(args.to), hint=hint
        )
    if os.path.lexists(args.to):
        raise input_error(
            "exists",
            "the file exists",
            path=str(args.to),
            hint="Choose another name, or delete it.",
        )
    if args.corpus and not args.corpus.is_dir():
        raise input_error(
            "no-corpus",
            "the corpus is not a folder",
            path=str(args.corpus),
            hint="Check the path.",
        )
    conversion = convert(
        args.source,
        dict(args.map),
        texts_file=args.queries,
        labels=args.labels,
        corpus=args.corpus,
    )
    save(args.to, conversion.content(args.to))
    print(printable("\n".join(_account(conversion, args))))
    return 0


def _account(conversion: Conversion, args: argparse.Namespace) -> Iterator[str]:
    mapped = {
        shorten(key, 40): role
        for key, role in conversion.roles.items()
        if role != "skip"
    }
    if conversion.texts:
        mapped[str(conversion.texts)] = "query"
    width = max(map(len, mapped))
    yield "Mapped:"
    yield from (
        f"  {key:<{width}}  ->  {_BECAME.get(role, role)}"
        for key, role in mapped.items()
    )
    if skipped := [
        key
        for key, role in conversion.roles.items()
        if role == "skip" and key not in LAYOUT
    ]:
        yield f"Skipped: {listed(skipped)}. To use one, pass `--map KEY=ROLE`."
    yield from map(str, by_severity(conversion.findings))
    total = len(conversion.queries)
    exact = sum("expectedFiles" in query for query in conversion.queries)
    kinds = {total: "with exact paths", 0: "with patterns"}.get(
        exact, f"{exact:,} with exact paths"
    )
    yield f"Wrote {count(total, 'query', 'queries')}, {kinds}, to {args.to}."
    audit = shlex.join(
        ["evalharness", "audit", str(args.to), "--corpus", str(args.corpus or "DIR")]
    )
    yield f"Check the labels against the code: {audit}"
