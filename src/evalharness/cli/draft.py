"""`draft`: where the draft goes, and what is said of it."""

import argparse
import os
import shlex
import sys
from pathlib import Path

from evalharness.authoring.draft.candidates import DraftSuite
from evalharness.authoring.draft.drafting import draft_python, module_name
from evalharness.authoring.draft.llm import add_from_model
from evalharness.authoring.source_files import find_files
from evalharness.cli.options import argument, command, flag, option
from evalharness.cli.printing import print_findings, say
from evalharness.findings import Finding, InputError, count, distinct, input_error
from evalharness.formats.python_source import ModuleLoader
from evalharness.report.plain import printable
from evalharness.report.wording import judge_usage
from evalharness.results import EXIT_CODES
from evalharness.scoring.judge.asking import JudgeModel
from evalharness.suites.project import Project
from evalharness.system.files import save
from evalharness.system.git import Repo
from evalharness.targets.workers.protocol import PYTHON_SUFFIXES


@command(
    argument("modules", "MODULE", "a source file, folder or dotted name", nargs="+"),
    option("--to FILE", "the new file (default: fixtures/MODULE.json)", type=Path),
    flag("--llm", "also send the source to the judge's model for more scenarios"),
    examples=[
        "evalharness draft src/shop/cart.py",
        "evalharness draft src/shop --to fixtures/shop.json",
        "evalharness draft src/cart.ts --llm",
    ],
)
def draft_command(args: argparse.Namespace) -> int:
    """Write a starter EvalSpec from docstring examples, types and documented errors.
    Runs none of your code.
    """
    project = Project.find(Path.cwd(), Repo.find(Path.cwd()))
    found = [path for name in args.modules for path in find_files(name, project.root)]
    paths = distinct(found)
    python_paths = [path for path in paths if path.endswith(PYTHON_SUFFIXES)]
    other_paths = [path for path in paths if path not in python_paths]
    if not python_paths and not args.llm:
        message = "only Python can be drafted from its source alone"
        hint = "Add --llm to have a model write the draft."
        raise input_error("needs-llm", message, path=paths[0], hint=hint)
    file = args.to or _default_file(paths, project.root)
    _check_destination(file)

    draft = draft_python(ModuleLoader(project.root), python_paths)
    failures = []
    if args.llm:
        failures = _ask_model(draft, project, [*draft.targets, *other_paths])
    else:
        for path in other_paths:
            draft.skip("only --llm can draft it", path)
    print_findings([*draft.skipped, *failures])

    if not draft.scenarios:
        message = "found nothing to write a scenario from"
        hint = "Give a public function `>>>` examples, or plain types; or try --llm."
        raise input_error("nothing-to-draft", message, hint=hint)
    _check_destination(file)  # again, since the model may have taken minutes
    save(file, draft.to_json())
    say(f"Wrote {count(draft.scenarios, 'scenario')} to {file}.")
    say("Read them first, since running them calls your code. Then:")
    say(f"  evalharness run {shlex.quote(str(file))}")
    return EXIT_CODES["incomplete" if failures else "pass"]


def _default_file(paths: list[str], root: Path) -> Path:
    """It is named after the files' common folder, or else after the first file."""
    common_folder = os.path.commonpath(paths)
    if len(paths) > 1 and common_folder:
        name = module_name(f"{common_folder}/__init__.py")
    else:
        name = module_name(paths[0])
    return Path(os.path.relpath(root / "fixtures" / f"{name}.json"))


def _check_destination(file: Path) -> None:
    if file.suffix.lower() != ".json":
        hint = "Give --to a name that ends in .json."
        raise input_error("usage", "a draft is JSON", path=str(file), hint=hint)
    if os.path.lexists(file):
        hint = "Nothing was written. Name a new file with --to."
        raise input_error(
            "exists", "the file is already there", path=str(file), hint=hint
        )


def _ask_model(draft: DraftSuite, project: Project, paths: list[str]) -> list[Finding]:
    model = JudgeModel(project.config.judge)
    failures = add_from_model(draft, model, project.root, paths)
    if model.usage.calls:
        print(printable(judge_usage(model.usage)), file=sys.stderr)
    # With no answer at all, a saved file would only be in the way of the next try.
    if failures and len(failures) == len(paths):
        raise InputError(*failures)
    return failures
