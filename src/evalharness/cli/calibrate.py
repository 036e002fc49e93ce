"""Have the judge grade examples whose scores you know, and report its agreement and its drift."""

import argparse
import json
import os
from collections.abc import Iterator, Sequence
from dataclasses import asdict
from pathlib import Path

from evalharness.findings import count, input_error, shorten
from evalharness.git import Repo
from evalharness.report.plain import printable
from evalharness.results import EXIT_CODES
from evalharness.scoring.judge.calibration import Calibration, Figures, calibrate
from evalharness.scoring.judge.grading import Judge
from evalharness.scoring.judge.labelled import load_examples
from evalharness.suites.project import Project

EXAMPLES = [
    "evalharness calibrate calibration/error-messages.yaml",
    "evalharness calibrate calibration/error-messages.yaml --repeat 5 --format json",
]

MAX_REPEAT = 100


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "file",
        type=Path,
        metavar="FILE",
        help="a `rubric`, and `examples` with known scores",
    )
    parser.add_argument(
        "--repeat",
        type=int,
        default=3,
        metavar="N",
        help="gradings an example (default: 3)",
    )
    parser.add_argument(
        "--format",
        choices=("text", "json"),
        default="text",
        help="what to print (default: text)",
    )


def run(args: argparse.Namespace) -> int:
    if not 1 <= args.repeat <= MAX_REPEAT:
        raise input_error(
            "usage",
            f"--repeat is {args.repeat}",
            hint=f"Give a number from 1 to {MAX_REPEAT}.",
        )
    project = Project.find(Path.cwd(), Repo.find(Path.cwd()))
    standard, examples = load_examples(
        Path(os.path.abspath(args.file)), project.root, project.show
    )
    result = calibrate(Judge(project.config.judge), standard, examples, args.repeat)
    print(
        json.dumps(asdict(result))
        if args.format == "json"
        else printable("\n".join(_lines(result)))
    )
    return EXIT_CODES[
        "incomplete"
        if any(each.status == "ungraded" for each in result.examples)
        else "pass"
    ]


def _lines(result: Calibration) -> Iterator[str]:
    graded = result.overall.n if result.overall else 0
    agreeing = sum(each.status == "agrees" for each in result.examples)
    total = count(len(result.examples), "example")
    if graded == len(result.examples):
        yield f"{result.rubric}: the judge agrees on {agreeing} of {total}."
    else:
        yield f"{result.rubric}: incomplete, {graded} of {total} graded."
    if result.overall:
        yield f"Threshold {result.threshold:g}, {count(result.repeat, 'grading')} each.\n"
        rows = [
            _figures(*each)
            for each in (("Overall", result.overall), *result.criteria.items())
        ]
        yield from _table(
            [("", "n", "Agreement", "Mean error", "Bias", "Drift", "Flips"), *rows]
        )
    yield ""
    yield from _examples(result)
    yield from map(str, result.findings)
    usage = result.judge
    tokens = f"{usage.input_tokens:,} tokens in, {usage.output_tokens:,} out"
    yield f"{usage.model}: {count(usage.calls, 'call')}, {usage.cached:,} from the cache, {tokens}."


def _figures(name: str, figures: Figures) -> Sequence[str]:
    steadiness = (
        ("-", "-")
        if figures.drift is None
        else (f"{figures.drift:.2f}", str(figures.flips))
    )
    errors = f"{figures.mean_error:.2f}", f"{figures.bias:+z.2f}"
    return (
        shorten(name, 30),
        str(figures.n),
        f"{figures.agreement:.0%}",
        *errors,
        *steadiness,
    )


def _examples(result: Calibration) -> Iterator[str]:
    """A row each, and under those where the judge disagrees, its reason."""
    rows = [
        (shorten(each.id, 40), f"{each.expected:.2f}", _span(each.scores))
        for each in result.examples
    ]
    heading, *lines = _table([("Example", "Known", "Judge"), *rows])
    told = {finding.message for finding in result.findings}
    yield heading
    for line, example in zip(lines, result.examples, strict=True):
        yield f"{line}  {example.status.replace('-', ' ')}"
        if example.status != "agrees" and example.reason not in told:
            yield f"    {example.reason}"
    yield ""


def _span(scores: list[float]) -> str:
    return (
        " to ".join(dict.fromkeys(f"{pick(scores):.2f}" for pick in (min, max)))
        if scores
        else "-"
    )


def _table(rows: Sequence[Sequence[str]]) -> Iterator[str]:
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    for first, *rest in rows:
        yield "  ".join([first.ljust(widths[0]), *map(str.rjust, rest, widths[1:])])
