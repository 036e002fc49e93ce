"""Write a starter EvalSpec from docstring examples, types and documented errors. Runs none of your code."""

import argparse
import os
import shlex
import sys
from collections import Counter
from pathlib import Path

from evalharness.authoring.draft.drafting import Draft, draft_python
from evalharness.authoring.draft.labels import module_name
from evalharness.authoring.draft.sources import Library, find_files
from evalharness.files import save
from evalharness.findings import Finding, InputError, count, input_error
from evalharness.git import Repo
from evalharness.report.plain import printable
from evalharness.results import EXIT_CODES
from evalharness.suites.project import Project
from evalharness.targets.workers.protocol import PYTHON_SUFFIXES

EXAMPLES = [
    "evalharness draft src/shop/cart.py",
    "evalharness draft src/shop --to fixtures/shop.json",
    "evalharness draft src/cart.ts --llm",
]

_BASES = {
    "docstring-example": "from docstring examples",
    "return-type": "from return types",
    "documented-error": "from documented errors",
    "model-written": "from Claude",
}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "modules",
        nargs="+",
        metavar="MODULE",
        help="a source file, folder or dotted name",
    )
    parser.add_argument(
        "--to",
        type=Path,
        metavar="FILE",
        help="the new file (default: fixtures/MODULE.json)",
    )
    parser.add_argument(
        "--llm",
        action="store_true",
        help="also send the source to Claude for more scenarios",
    )


def run(args: argparse.Namespace) -> int:
    project = Project.find(Path.cwd(), Repo.find(Path.cwd()))
    paths = list(
        dict.fromkeys(
            path for word in args.modules for path in find_files(word, project.root)
        )
    )
    python = [path for path in paths if path.endswith(PYTHON_SUFFIXES)]
    others = [path for path in paths if path not in python]
    if not python and not args.llm:
        message = "only Python can be drafted from its source alone"
        raise input_error(
            "needs-llm",
            message,
            path=others[0],
            hint="Add --llm to have Claude write the draft.",
        )
    file = args.to or Path(
        os.path.relpath(project.root / "fixtures" / f"{_suite_name(paths)}.json")
    )
    _check_new(file)
    draft = draft_python(Library(project.root), python)
    failures = (
        _ask_claude(draft, project, [*draft.targets, *others]) if args.llm else []
    )
    if not args.llm:
        draft.skipped += [
            Finding("skipped", "note", "only --llm can draft it", path)
            for path in others
        ]
    for finding in (*draft.skipped, *failures):
        print(printable(str(finding)), file=sys.stderr)
    if not draft.scenarios:
        hint = "Give a public function `>>>` examples, or types and a return type; or try --llm."
        raise input_error(
            "nothing-to-draft", "found nothing to write a scenario from", hint=hint
        )
    _check_new(file)
    save(file, draft.to_json())
    print(printable(_summary(draft, file)))
    return EXIT_CODES["incomplete" if failures else "pass"]


def _suite_name(paths: list[str]) -> str:
    folder = os.path.commonpath(paths)
    return module_name(
        f"{folder}/__init__.py" if len(paths) > 1 and folder else paths[0]
    )


def _check_new(file: Path) -> None:
    if file.suffix.lower() != ".json":
        raise input_error(
            "usage",
            "a draft is JSON",
            path=str(file),
            hint="Give --to a name that ends in .json.",
        )
    if os.path.lexists(file):
        hint = "Nothing was written. Name a new file with --to."
        raise input_error(
            "exists", "the file is already there", path=str(file), hint=hint
        )


def _ask_claude(draft: Draft, project: Project, paths: list[str]) -> list[Finding]:
    from evalharness.authoring.draft.llm import add_from_claude
    from evalharness.scoring.judge.claude import Claude

    claude = Claude(project.config.judge)
    failures = add_from_claude(draft, claude, project.root, paths)
    if (usage := claude.usage).calls:
        tokens = f"{usage.input_tokens:,} tokens in, {usage.output_tokens:,} out"
        print(
            printable(f"{usage.model}: {count(usage.calls, 'call')}, {tokens}."),
            file=sys.stderr,
        )
    if failures and len(failures) == len(
        paths
    ):  # a file now would be in the way of the next try
        raise InputError(*failures)
    return failures


def _summary(draft: Draft, file: Path) -> str:
    tags = Counter(tag for scenario in draft.scenarios for tag in scenario["tags"])
    parts = ", ".join(
        f"{tags[tag]:,} {words}" for tag, words in _BASES.items() if tags[tag]
    )
    left = f" Skipped {len(draft.skipped):,}, listed above." if draft.skipped else ""
    return (
        f"Wrote {count(len(draft.scenarios), 'scenario')} to {file}: {parts}.{left}\n"
        f"Read them first, since running them calls your code. Then: evalharness run {shlex.quote(str(file))}"
    )
