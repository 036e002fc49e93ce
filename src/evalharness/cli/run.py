"""Score the working tree."""

import argparse
import shlex
from pathlib import Path

from evalharness.cli.emitting import emit
from evalharness.cli.keeping import (
    add_record_option,
    add_resume_option,
    check_recordable,
    journal_for,
    record_if_asked,
)
from evalharness.cli.options import (
    add_overlay_option,
    add_result_options,
    add_scale_options,
    add_selection,
    filters_of,
    positive,
    prints_text_only,
)
from evalharness.execute.sealed import throwaway_cache
from evalharness.execute.working_tree import RunOptions, score_working_tree
from evalharness.findings import input_error
from evalharness.gate.concluding import conclude
from evalharness.plan.plans import selection_words
from evalharness.privacy.readers import Reader, shown_to
from evalharness.results import Result

EXAMPLES = [
    "evalharness run",
    "evalharness run fixtures/search.json --corpus ../shop",
    "evalharness run auth --priority critical --repeat 5",
    "evalharness run --at v1.2 --with evals/adapter.py",
    "evalharness run --set env.MODEL=large --output large.json",
]


def _override(text: str) -> tuple[str, str]:
    key, equals, value = text.partition("=")
    if not equals:
        message = f"should be KEY=VALUE, such as env.MODEL=large, not `{text}`"
        raise argparse.ArgumentTypeError(message)
    return key.strip(), value


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_selection(parser)
    parser.add_argument(
        "--corpus",
        type=Path,
        metavar="DIR",
        help="search this folder, not the configured one",
    )
    parser.add_argument(
        "--run-file",
        type=Path,
        metavar="FILE",
        help="score a saved TREC run, with no search",
    )
    parser.add_argument(
        "--repeat",
        type=positive,
        default=1,
        metavar="N",
        help="run each case N times; all N must pass",
    )
    parser.add_argument(
        "--at", metavar="REF", help="run today's suites on this commit's code"
    )
    add_overlay_option(parser)
    parser.add_argument(
        "--set",
        dest="overrides",
        action="append",
        default=[],
        type=_override,
        metavar="KEY=VALUE",
        help="override a how-to-run key of the config; may repeat",
    )
    parser.add_argument(
        "--replay",
        action="store_true",
        help="answer model calls from the last run's replies, where they match",
    )
    parser.add_argument(
        "--sealed",
        action="store_true",
        help="run and show the sealed cases, in place of the open ones; needs the key",
    )
    add_scale_options(parser)
    add_resume_option(parser)
    add_record_option(parser)
    add_result_options(parser)


def run(args: argparse.Namespace) -> int:
    check_recordable(args, args.at)
    if args.sealed and args.resume:
        message = "--sealed keeps no journal, so there is nothing to resume"
        raise input_error("usage", message, hint="Leave out --resume.")
    options = RunOptions(
        suites=args.suites,
        filters=filters_of(args),
        corpus=args.corpus,
        run_file=args.run_file,
        repeat=args.repeat,
        jobs=args.jobs,
        shard=args.shard,
        at=args.at,
        overlays=args.overlays,
        overrides=dict(args.overrides),
        replay=args.replay,
        with_digests=args.record or not prints_text_only(args),
        sealed=args.sealed,
    )
    with throwaway_cache() if args.sealed else journal_for(args) as journal:
        result = conclude(score_working_tree(Path.cwd(), options, journal))
        result.method.reproduce = _command(options, result)
        result = shown_to(Reader.LOG, result)
        record_if_asked(result, args)
        return emit(result, args)


def _command(options: RunOptions, result: Result) -> str:
    """The command that gives this result again, whole and on any machine."""
    words = ["evalharness", "run", *selection_words(options.suites, options.filters)]
    if options.sealed:
        words.append("--sealed")
    if options.corpus:
        words += ["--corpus", str(options.corpus)]
    if options.run_file:
        words += ["--run-file", str(options.run_file)]
    if options.repeat > 1:
        words += ["--repeat", str(options.repeat)]
    if options.at and result.head and result.head.commit:
        words += ["--at", result.head.commit[:12]]
    for path in options.overlays:
        words += ["--with", str(path)]
    for key, value in options.overrides.items():
        words += ["--set", f"{key}={value}"]
    if options.replay:
        words.append("--replay")
    return shlex.join(words)
