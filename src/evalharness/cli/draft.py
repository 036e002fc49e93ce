"""Write a starter EvalSpec from docstring examples, types and documented errors. \
Runs none of your code."""

import argparse
import os
import shlex
import sys
from collections import Counter
from pathlib import Path

from evalharness.authoring.draft.drafting import DraftSuite, draft_python, module_name
from evalharness.authoring.draft.llm import ModelDraft, draft_with_model
from evalharness.authoring.draft.sources import find_files
from evalharness.authoring.python_source import ModuleLoader
from evalharness.findings import Finding, InputError, count, input_error
from evalharness.report.plain import printable
from evalharness.results import EXIT_CODES
from evalharness.scoring.judge.asking import JudgeModel
from evalharness.suites.project import Project
from evalharness.system.files import save
from evalharness.system.git import Repo
from evalharness.targets.workers.protocol import PYTHON_SUFFIXES

EXAMPLES = [
    "evalharness draft src/shop/cart.py",
    "evalharness draft src/shop --to fixtures/shop.json",
    "evalharness draft src/cart.ts --llm",
]

_ORIGIN_BY_TAG = {
    "docstring-example": "from docstring examples",
    "return-type": "from return types",
    "documented-error": "from documented errors",
    "model-written": "from the model",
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
        help="also send the source to the judge's model for more scenarios",
    )


def run(args: argparse.Namespace) -> int:
    project = Project.find(Path.cwd(), Repo.find(Path.cwd()))
    paths = _source_paths(args.modules, project.root)
    python_paths = [path for path in paths if path.endswith(PYTHON_SUFFIXES)]
    other_paths = [path for path in paths if path not in python_paths]
    if not python_paths and not args.llm:
        raise input_error(
            "needs-llm",
            "only Python can be drafted from its source alone",
            path=other_paths[0],
            hint="Add --llm to have a model write the draft.",
        )
    file = args.to or _default_file(paths, project.root)
    _check_destination(file)

    draft = draft_python(ModuleLoader(project.root), python_paths)
    failures = []
    if args.llm:
        from_model = _ask_model(project, draft.targets, other_paths)
        for scenario in from_model.scenarios:
            draft.add(scenario)
        draft.skipped += from_model.skipped
        failures = from_model.failures
    else:
        for path in other_paths:
            note = Finding("skipped", "note", "only --llm can draft it", path)
            draft.skipped.append(note)

    for finding in (*draft.skipped, *failures):
        print(printable(str(finding)), file=sys.stderr)
    _save_draft(draft, file)
    print(printable(_summary(draft, file)))
    return EXIT_CODES["incomplete" if failures else "pass"]


def _source_paths(names: list[str], root: Path) -> list[str]:
    paths = []
    for name in names:
        paths += find_files(name, root)
    return list(dict.fromkeys(paths))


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
        raise input_error(
            "usage",
            "a draft is JSON",
            path=str(file),
            hint="Give --to a name that ends in .json.",
        )
    if os.path.lexists(file):
        raise input_error(
            "exists",
            "the file is already there",
            path=str(file),
            hint="Nothing was written. Name a new file with --to.",
        )


def _ask_model(
    project: Project, python_targets: dict[str, list[str]], other_paths: list[str]
) -> ModelDraft:
    model = JudgeModel(project.config.judge)
    paths = [*python_targets, *other_paths]
    draft = draft_with_model(model, project.root, paths, python_targets)

    usage = model.usage
    if usage.calls:
        calls = count(usage.calls, "call")
        tokens = f"{usage.input_tokens:,} tokens in, {usage.output_tokens:,} out"
        print(printable(f"{usage.model}: {calls}, {tokens}."), file=sys.stderr)
    # With no answer at all, a saved file would only be in the way of the next try.
    if draft.failures and len(draft.failures) == len(paths):
        raise InputError(*draft.failures)
    return draft


def _save_draft(draft: DraftSuite, file: Path) -> None:
    if not draft.scenarios:
        raise input_error(
            "nothing-to-draft",
            "found nothing to write a scenario from",
            hint=(
                "Give a public function `>>>` examples, or types and a return type; "
                "or try --llm."
            ),
        )
    _check_destination(file)  # again, since the model may have taken minutes
    save(file, draft.to_json())


def _summary(draft: DraftSuite, file: Path) -> str:
    tag_counts: Counter[str] = Counter()
    for scenario in draft.scenarios:
        tag_counts.update(scenario["tags"])
    origins = [
        f"{tag_counts[tag]:,} {origin}"
        for tag, origin in _ORIGIN_BY_TAG.items()
        if tag_counts[tag]
    ]
    scenarios = count(len(draft.scenarios), "scenario")
    written = f"Wrote {scenarios} to {file}: {', '.join(origins)}."
    if draft.skipped:
        written += f" Skipped {len(draft.skipped):,}, listed above."
    return (
        f"{written}\n"
        "Read them first, since running them calls your code. "
        f"Then: evalharness run {shlex.quote(str(file))}"
    )
