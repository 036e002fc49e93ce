"""The commands that look back over commits: `history` and `bisect`."""

import argparse
from dataclasses import replace
from pathlib import Path

from evalharness.cli.options import (
    OVERLAYS,
    SUITE,
    argument,
    command,
    flag,
    formats,
    option,
)
from evalharness.cli.printing import print_document, print_findings
from evalharness.findings import (
    Finding,
    InputError,
    did_you_mean,
    distinct,
    has_errors,
    input_error,
    shorten,
)
from evalharness.history.bisecting import BisectOptions, bisect
from evalharness.history.branch import Branch
from evalharness.history.stored import project_folder
from evalharness.history.timelines import Timeline, timelines_of
from evalharness.integrity.records import read_records
from evalharness.plan.projects import unretired_entries
from evalharness.privacy.readers import Reader, shown_to
from evalharness.report.history import bisection, views
from evalharness.report.history.keeping import Keeper
from evalharness.results import EXIT_CODES, Verdict
from evalharness.suites.project import Project
from evalharness.system.git import Repo
from evalharness.system.progress import announce

_HISTORY_VIEWS = {
    "text": views.as_text,
    "json": views.as_json,
    "markdown": views.as_markdown,
    "html": views.as_html,
}
_KEPT = "Any runs are kept in this clone, and go with the next push."

_BISECTION_VIEWS = {"text": bisection.as_text, "json": bisection.as_json}


@command(
    argument("suite", "SUITE", "a suite or a group (default: all)", nargs="?"),
    option("--case ID", "tell this case's story"),
    flag(
        "--check",
        "exit 1 if a suite's newest run is worse than its earlier ones explain",
    ),
    flag("--push", "first send this clone's runs to the remote, and take the remote's"),
    formats(_HISTORY_VIEWS),
    examples=[
        "evalharness history",
        "evalharness history search --case 4",
        "evalharness history --format html > history.html",
        "evalharness history --push",
        "evalharness history --check",
    ],
)
def history_command(args: argparse.Namespace) -> int:
    """Show the trend of the recorded runs, or one case's story. It runs nothing."""
    repo = Repo.require(Path.cwd())
    project = Project.find(Path.cwd(), repo)
    findings = []
    verdict: Verdict = "pass"
    keeper = Keeper(repo)
    if args.push and not keeper.push(_KEPT):
        findings += [replace(each, severity="error") for each in keeper.warnings]
        verdict = "incomplete"

    folder = project_folder(project.prefix.rstrip("/"))
    branch = Branch(repo)
    reading = branch.read([f"{folder}suites/", f"{folder}groups/"])
    findings += shown_to(Reader.LOG, reading.findings)
    print_findings(findings)

    timelines = timelines_of(repo, reading.runs)
    is_unasked = branch.remote is not None and not args.push
    if_empty = views.nothing_recorded(remote_may_have_runs=is_unasked)
    if not timelines and (args.check or (args.suite, args.case) != (None, None)):
        raise input_error("empty-selection", "there is nothing to show", hint=if_empty)
    chosen = timelines
    if args.suite is not None:
        chosen = _named(timelines, args.suite, project)
    checked = []
    if args.check:
        checked = _check(_with_members(chosen, timelines), project, args.suite)
    if args.case is not None:
        chosen = _with_case(_with_members(chosen, timelines), args.case)
    view = views.HistoryView(chosen, args.case, findings + checked, if_empty)
    print_document(_HISTORY_VIEWS[args.format](view), args.format)
    print_findings(checked)
    if has_errors(checked):
        verdict = "fail"
    elif args.check:
        announce("No suite's newest run is worse than its earlier ones explain.")
    return EXIT_CODES[verdict]


def _check(
    timelines: list[Timeline], project: Project, named: str | None
) -> list[Finding]:
    from evalharness.history.checking import check  # which loads numpy

    if named is None:  # the last run of a suite that is gone would fail for ever
        records = read_records(project.root, project.prefix)
        names = {entry.name for entry in unretired_entries(project, records)}
        timelines = [each for each in timelines if each.latest.name in names]
    return shown_to(Reader.LOG, check(timelines))


def _named(timelines: list[Timeline], word: str, project: Project) -> list[Timeline]:
    """History also knows suites that the project no longer has."""
    recorded = [timeline.latest.name for timeline in timelines]
    names = [word]
    if word not in recorded and Path(word).is_file():
        names = [entry.name for entry in project.select([word], {})]
    if chosen := [each for each in timelines if each.latest.name in names]:
        return chosen
    raise _unknown(f"no run of `{word}` is recorded", word, recorded)


def _with_members(chosen: list[Timeline], known: list[Timeline]) -> list[Timeline]:
    """A group's cases are those of its members."""
    names = {each.latest.name for each in chosen}
    names.update(name for each in chosen for name in each.latest.members or ())
    return [each for each in known if each.latest.name in names]


def _with_case(timelines: list[Timeline], case_id: str) -> list[Timeline]:
    if chosen := [timeline for timeline in timelines if timeline.story(case_id)]:
        return chosen
    ids = [each for timeline in timelines for each in timeline.latest.cases.ids]
    raise _unknown(f"no recorded run has the case `{case_id}`", case_id, ids)


def _unknown(message: str, word: str, known: list[str]) -> InputError:
    listed = shorten(", ".join(distinct(known)), 200) or "none"
    hint = did_you_mean(word, known) or f"Recorded: {listed}."
    return input_error("empty-selection", message, hint=hint)


@command(
    SUITE,
    argument("case", "CASE", "the case's id"),
    option("--good REF", "a commit at which it did well", required=True),
    option(
        "--bad REF", "a later one at which it is worse (default: HEAD)", default="HEAD"
    ),
    OVERLAYS,
    formats(_BISECTION_VIEWS),
    examples=[
        "evalharness bisect search 4 --good v1.2",
        "evalharness bisect auth login --good v1.2 --bad v1.3 --with evals/adapter.py",
    ],
)
def bisect_command(args: argparse.Namespace) -> int:
    """Find the first commit at which a case fails, in temporary checkouts.

    Today's suite and config judge every commit. If the case's status has not
    changed, it looks for a fall on the gate's metric. Exits 4 where it cannot tell.
    """
    options = BisectOptions(args.suite, args.case, args.good, args.bad, args.overlays)
    found = bisect(Path.cwd(), options)
    print_document(_BISECTION_VIEWS[args.format](found), args.format)
    return EXIT_CODES["pass" if found.is_found else "incomplete"]
