"""Convert another tool's query set to a suite.

Reads TREC qrels, BEIR, CSV, TSV, JSON, JSON Lines, YAML, or a folder of them, \
by what the keys mean.
"""

import argparse
import os
import shlex
from collections.abc import Iterator
from pathlib import Path

from evalharness.authoring.importing.convert import Conversion, convert
from evalharness.authoring.importing.keys import LAYOUT, ROLES
from evalharness.authoring.importing.remarks import listed
from evalharness.files import save
from evalharness.findings import count, input_error, shorten
from evalharness.recognising import SUITE_SUFFIXES
from evalharness.report.plain import by_severity, printable

EXAMPLES = (
    "evalharness import golden.csv --to fixtures/search.json --corpus .",
    "evalharness import qrels.txt --queries topics.tsv --to fixtures/search.yaml",
    "evalharness import cases.json --map ask=query --map hits=files"
    " --to fixtures/search.json",
)

_ROLE_DESCRIPTIONS = {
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
    _check_paths(args.to, args.corpus)
    conversion = convert(
        args.source,
        dict(args.map),
        texts_file=args.queries,
        labels=args.labels,
        corpus=args.corpus,
    )
    save(args.to, conversion.content(args.to))
    lines = [
        *_mapping_lines(conversion),
        *map(str, by_severity(conversion.findings)),
        *_closing_lines(conversion, args.to, args.corpus),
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
    total = len(conversion.queries)
    exact = sum("expectedFiles" in query for query in conversion.queries)
    if exact == 0:
        labels = "with patterns"
    elif exact == total:
        labels = "with exact paths"
    else:
        labels = f"{exact:,} with exact paths"
    yield f"Wrote {count(total, 'query', 'queries')}, {labels}, to {target}."

    audit = ["evalharness", "audit", str(target), "--corpus", str(corpus or "DIR")]
    yield f"Check the labels against the code: {shlex.join(audit)}"
