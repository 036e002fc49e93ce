"""The `bisect` command: the first commit at which a case fails or scores worse."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import NamedTuple

from evalharness.execute.grading import Grader
from evalharness.execute.suite_runner import RunContext
from evalharness.execute.working_tree import RunOptions, plan_run
from evalharness.findings import Finding, InputError, count, input_error
from evalharness.history.lineage import describe, line_of_descent, merged_lines
from evalharness.history.searching import Narrowing, Search, Untestable, bar_between
from evalharness.history.trials import ServiceDown, Trials
from evalharness.metrics import PASS_RATE, metric_in
from evalharness.metrics.metric import Metric
from evalharness.plan.plans import Plan, rules_in
from evalharness.privacy.readers import Reader, shown_to
from evalharness.relay.starting import Relay
from evalharness.results import Outcome
from evalharness.sides.scratch import scratch_folder
from evalharness.sides.sharing import watching_home
from evalharness.suites.config import Config
from evalharness.system.git import Repo


class BisectOptions(NamedTuple):
    suite: str
    case: str
    good: str
    bad: str
    overlays: Sequence[Path] = ()


@dataclass
class TriedCommit:
    commit: str
    subject: str
    outcome: Outcome | None = None  # a typical one, with `runs` and `passes`
    skipped: str | None = None  # why, if it could not be tested


@dataclass
class Bisection:
    suite: str
    case: str
    before: TriedCommit  # the last that is known to be good
    after: TriedCommit  # the first that is known to be bad
    is_found: bool = False  # if not, an error among the findings says why
    metric: str | None = None  # where a fall in it was looked for, and not a failure
    skipped: list[TriedCommit] = field(default_factory=list)
    findings: list[Finding] = field(default_factory=list)


def bisect(start: Path, options: BisectOptions) -> Bisection:
    """Today's suite and config judge every commit. Raises InputError."""
    repo = Repo.require(start)
    line = _line(repo, options)
    run_options = RunOptions(
        suites=[options.suite],
        filters={"id": [options.case]},
        at=options.bad,
        overlays=options.overlays,
    )
    _, project, plans, planned = plan_run(start, run_options)
    if not plans:
        raise InputError(*planned.findings)
    if len(plans) > 1:
        raise _ambiguous(options, plans, project.config)
    metrics = _gated_scores(plans[0], project.config)

    relay = Relay()
    context = RunContext(Grader(project.config.judge), None, None, relay=relay)
    overlaid = planned.method.overlaid or ()
    with scratch_folder() as scratch, watching_home(scratch, repo.top), relay:
        trials = Trials(repo, project.prefix, plans[0], overlaid, context, scratch)
        state, doubt = _search(repo, trials, line, metrics)

    # An edited suite does not stop the search, but the user should know.
    findings = [replace(each, severity="warning") for each in planned.findings]
    findings += [*trials.findings, *context.grader.findings]
    if doubt:
        findings.append(doubt)
    ends = (state.good, state.bad)
    skipped = [commit for commit in trials.skipped if commit not in ends]
    return Bisection(
        suite=plans[0].name,
        case=options.case,
        before=_tried(repo, trials, state.good, is_good=True),
        after=_tried(repo, trials, state.bad),
        is_found=doubt is None,
        metric=trials.bar.metric.name if trials.bar else None,
        skipped=[_tried(repo, trials, commit) for commit in skipped],
        findings=shown_to(Reader.LOG, list(dict.fromkeys(findings))),
    )


def _ambiguous(options: BisectOptions, plans: list[Plan], config: Config) -> InputError:
    message = f"several suites share `{options.suite}`"
    if options.suite in config.groups:
        message = (
            f"`{options.suite}` is a group, and {len(plans)} of its suites have a "
            f"case `{options.case}`"
        )
    names = ", ".join(plan.name for plan in plans)
    return input_error("usage", message, hint=f"Name one of them: {names}.")


def _gated_scores(plan: Plan, config: Config) -> list[Metric]:
    """What the suite's gate goes by, and then its groups' gates."""
    names = list(plan.gate.metrics)
    available = plan.kind.metrics()
    for group in config.groups.values():
        if plan.name in group.suites:
            names += rules_in(group.gate, plan.kind).metrics
    return [
        metric_in(plan.gate, name)
        for name in dict.fromkeys(names)
        if name in available and name != PASS_RATE.name
    ]


def _line(repo: Repo, options: BisectOptions) -> list[str]:
    good, bad = repo.require_commit(options.good), repo.require_commit(options.bad)
    if line := line_of_descent(repo, good, bad):
        return line
    hint = "--good names an earlier commit, at which the case passed."
    if repo.is_shallow():
        hint += " This clone is shallow: run `git fetch --unshallow`."
    elif (fork := repo.merge_base(good, bad)) and fork not in (good, bad):
        hint += f" The two forked at {fork[:12]}: try that."
    message = f"`{options.good}` does not come before `{options.bad}`"
    raise input_error("usage", message, hint=hint)


def _search(
    repo: Repo, trials: Trials, line: list[str], metrics: list[Metric]
) -> tuple[Narrowing, Finding | None]:
    """How far the line could be narrowed, and why that is no answer if it is none."""
    search = Search(trials.passes)
    state = Narrowing(line[0], line[-1], line[1:-1])
    try:
        trials.begin(state.good, state.bad)
        search.narrow(line, state)
        if not state.ends_differ:
            search = _search_scores(trials, line, metrics, state) or search
    except ServiceDown as error:
        return state, _outage(state, error.outcome)
    except Untestable as error:
        return state, _untestable_end(str(error), trials)
    if not state.is_confirmed:
        doubt = _unconfirmed(search, line, state, metrics)
        if trials.bar:
            doubt = _unconfirmed_fall(trials.bar.metric, state)
        return Narrowing(line[0], line[-1]), doubt
    if state.between:
        return state, _hidden_by_skips(state)
    return _within_merges(repo, search, state), None


def _search_scores(
    trials: Trials, line: list[str], metrics: list[Metric], state: Narrowing
) -> Search | None:
    """Narrows on the first metric that fell. None if none even seems to have."""
    search = None
    for metric in metrics:
        good, bad = trials.outcomes[line[0]], trials.outcomes[line[-1]]
        if bar := bar_between(good, bad, metric):
            trials.bar = bar
            search = Search(trials.passes)
            search.narrow(line, state)
        if state.ends_differ:
            break
    return search


def _within_merges(repo: Repo, search: Search, found: Narrowing) -> Narrowing:
    """The commit on a merged branch that is to blame, where one can be shown to be."""
    for line in merged_lines(repo, found.good, found.bad):
        state = Narrowing(line[0], line[-1])
        try:
            search.narrow(line, state)
        except (ServiceDown, Untestable):
            continue
        if state.is_confirmed and not state.between:
            return _within_merges(repo, search, state)
    return found


def _outage(state: Narrowing, outcome: Outcome) -> Finding:
    message = f"the case could not be measured: {outcome.reason or outcome.status}"
    resume = f"Then go on with --good {state.good[:12]} --bad {state.bad[:12]}."
    remedy = outcome.hint or "Wait until the service answers again."
    return Finding("bisect-unavailable", "error", message, hint=f"{remedy}\n{resume}")


def _untestable_end(commit: str, trials: Trials) -> Finding:
    message = f"the case cannot run at {commit[:7]}: {trials.skipped[commit]}"
    hint = "Name another commit, or lay what this one lacks over it with --with PATH."
    return Finding("bisect-untestable", "error", message, hint=hint)


def _hidden_by_skips(state: Narrowing) -> Finding:
    message = (
        f"it is {state.bad[:7]}, or the {count(len(state.between), 'commit')} "
        "before it that could not be tested"
    )
    hint = "If today's copy of a file would mend them, give it with --with PATH."
    return Finding("bisect-untestable", "error", message, hint=hint)


def _unconfirmed(
    search: Search, line: list[str], state: Narrowing, metrics: list[Metric]
) -> Finding:
    good, bad = search.counts[line[0]], search.counts[line[-1]]
    names = " or ".join(f"`{metric.name}`" for metric in metrics)
    no_worse = f", and has not worsened on {names}" if metrics else ""
    if not bad.failures:
        message = f"the case passes at {line[-1][:7]} too{no_worse}"
        hint = (
            "Name a commit at which it fails with --bad. Edits that are not committed "
            "play no part, and nor do the suite's other cases."
        )
        return Finding("bisect-no-change", "error", message, hint=hint)
    if not good.passes:
        message = f"the case fails at {line[0][:7]} too{no_worse}"
        hint = (
            "Name an earlier commit with --good. If it did pass there once, the suite "
            "or its corpus may have changed: each commit is run with today's. Or "
            "the cause is outside git: a model, a service or a dependency."
        )
        return Finding("bisect-no-change", "error", message, hint=hint)
    return _noisy("the case fails more often than it did", "the case", state)


def _unconfirmed_fall(metric: Metric, state: Narrowing) -> Finding:
    score = f"the case's `{metric.name}`"
    return _noisy(f"{score} is worse than it was", score, state)


def _noisy(change: str, subject: str, state: Narrowing) -> Finding:
    if state.ends_differ:
        message = f"{change}, but no one commit explains it"
        hint = "It may have worsened step by step, or a service changed meanwhile."
    else:
        message = f"{subject} is too noisy to tell the good commit from the bad one"
        hint = "Pick a steadier case, or measure the whole suite with `compare`."
    return Finding("bisect-noisy", "error", message, hint=hint)


def _tried(
    repo: Repo, trials: Trials, commit: str, *, is_good: bool = False
) -> TriedCommit:
    tried = TriedCommit(commit, describe(repo, commit).subject)
    tried.skipped = trials.skipped.get(commit)
    if outcomes := trials.outcomes.get(commit):
        passed = [each for each in outcomes if each.status == "pass"]
        alike = [each for each in outcomes if trials.is_good(each) == is_good]
        typical = shown_to(Reader.LOG, (alike or outcomes)[0])
        tried.outcome = Outcome(
            typical.status,
            reason=typical.reason,
            output=typical.output,
            ranking=typical.ranking,
            scores=typical.scores,
            runs=len(outcomes),
            passes=len(passed),
            cause=typical.cause,
        )
    return tried
