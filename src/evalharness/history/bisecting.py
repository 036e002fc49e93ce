"""The `bisect` command: the first commit at which a case fails or scores worse.

It runs the case at each commit that it tries in a temporary checkout of its own.
"""

import shutil
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from evalharness.execute.grading import Grader
from evalharness.execute.old_commits import CommitCheckout
from evalharness.execute.suite_runner import RunContext, SidePlan, run_alone
from evalharness.findings import (
    Finding,
    InputError,
    as_warnings,
    count,
    distinct,
    input_error,
)
from evalharness.history.searching import (
    Narrowing,
    ScoreBar,
    Search,
    Untestable,
    bar_between,
)
from evalharness.history.stored import Ending, ending_of
from evalharness.history.timelines import describe
from evalharness.metrics import PASS_RATE, Metric, metric_in
from evalharness.plan.plans import Plan, rules_in
from evalharness.plan.todays_suites import RunOptions, plan_run
from evalharness.privacy.masking import mask
from evalharness.privacy.readers import Reader, shown_to
from evalharness.relay.starting import Relay
from evalharness.results import Outcome
from evalharness.sides.sharing import watching_home
from evalharness.suites.config import Config
from evalharness.system.git import Repo
from evalharness.system.progress import announce
from evalharness.system.watchdog import scratch_folder

# Two commits take turns, and each may have installed its dependencies.
_MOST_CHECKOUTS = 2
_DOES_NOT_BUILD: set[Ending] = {"setup", "missing"}
_NO_SERVICE: set[Ending] = {"unavailable", "ungraded"}


class ServiceDown(Exception):
    """What the case needs is away, whichever commit asks."""

    def __init__(self, outcome: Outcome) -> None:
        super().__init__(outcome.reason)
        self.outcome = outcome


@dataclass
class Trials:
    repo: Repo
    prefix: str
    plan: Plan  # which holds just the one case
    overlaid: Sequence[str]
    context: RunContext
    scratch: Path

    def __post_init__(self) -> None:
        self._sides: dict[str, SidePlan] = {}
        self._rounds: Counter[str] = Counter()
        self._ends: tuple[str, ...] = ()
        self._skipped_endings = _DOES_NOT_BUILD
        self.bar: ScoreBar | None = None  # once set, a run is judged by its score
        self.outcomes: dict[str, list[Outcome]] = defaultdict(list)
        self.skipped: dict[str, str] = {}  # the reason, by commit
        self.findings: list[Finding] = []

    def begin(self, good: str, bad: str) -> None:
        """Where the bad commit does not build, that is the failure to look for."""
        self._ends = (good, bad)
        self._skipped_endings = _DOES_NOT_BUILD - {ending_of(self._run(bad))}

    def passes(self, commit: str) -> bool:
        """Runs the case once more. Raises Untestable, ServiceDown and InputError."""
        try:
            outcome = self._run_with_service(commit)
        except InputError as error:
            if commit in self._ends:
                raise
            raise self._skip(commit, error.findings[0].message) from error
        ending = ending_of(outcome)
        # A commit that has answered before does build, and has only failed this time.
        is_unbuilt = ending in self._skipped_endings and commit not in self.outcomes
        if is_unbuilt or ending in _NO_SERVICE:
            raise self._skip(commit, outcome.reason or ending)
        self.outcomes[commit].append(outcome)
        return self.is_good(outcome)

    def is_good(self, outcome: Outcome) -> bool:
        if self.bar:
            return self.bar.is_met_by(outcome)
        return outcome.passed

    def _run_with_service(self, commit: str) -> Outcome:
        """An old commit may need a service or a variable that is gone for good."""
        outcome = self._run(commit)
        if ending_of(outcome) not in _NO_SERVICE:
            return outcome
        good = self._ends[0]
        if commit == good or ending_of(self._run(good)) in _NO_SERVICE:
            raise ServiceDown(outcome)
        return self._run(commit)  # the outage may have just ended

    def _run(self, commit: str) -> Outcome:
        """In a new process, so that no answer comes from a cache in memory."""
        number = self._rounds[commit]
        self._rounds[commit] += 1
        rounds = range(number, number + 1)
        suite = run_alone(self.plan, self._side(commit), self.context, rounds)
        return suite.cases[0].head

    def _side(self, commit: str) -> SidePlan:
        if commit in self._sides:  # it is now the one that was used last
            self._sides[commit] = self._sides.pop(commit)
        else:
            if len(self._sides) == _MOST_CHECKOUTS:
                self._remove(next(iter(self._sides)))
            announce(f"Trying {commit[:7]}")
            folder = self.scratch / commit
            folder.mkdir(exist_ok=True)
            checkout = CommitCheckout(
                self.repo, commit, self.prefix, [self.plan], folder, self.overlaid
            )
            self.findings += checkout.findings
            self._sides[commit] = checkout.side_for(self.plan)
        return self._sides[commit]

    def _skip(self, commit: str, reason: str) -> Untestable:
        self.skipped[commit] = mask(reason)
        self._remove(commit)
        return Untestable(commit)

    def _remove(self, commit: str) -> None:
        self._sides.pop(commit, None)
        shutil.rmtree(self.scratch / commit, ignore_errors=True)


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
    line = _line_to_search(repo, options)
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
        message = f"several suites of `{options.suite}` have a case `{options.case}`"
        hint = f"Name one of them: {', '.join(plan.name for plan in plans)}."
        raise input_error("usage", message, hint=hint)
    metrics = _gated_scores(plans[0], project.config)

    relay = Relay()
    context = RunContext(Grader(project.config.judge), None, None, relay=relay)
    overlaid = planned.method.overlaid or ()
    with scratch_folder() as scratch, watching_home(scratch, repo.top), relay:
        trials = Trials(repo, project.prefix, plans[0], overlaid, context, scratch)
        state, doubt = _search(trials, line, metrics)

    # An edited suite does not stop the search, but the user should know.
    findings = as_warnings(planned.findings)
    findings += [*trials.findings, *context.grader.findings]
    if doubt:
        findings.append(doubt)
    ends = (state.good, state.bad)
    skipped = [commit for commit in trials.skipped if commit not in ends]
    return Bisection(
        suite=plans[0].name,
        case=options.case,
        before=_tried(trials, state.good, is_good=True),
        after=_tried(trials, state.bad),
        is_found=doubt is None,
        metric=trials.bar.metric.name if trials.bar else None,
        skipped=[_tried(trials, commit) for commit in skipped],
        findings=shown_to(Reader.LOG, distinct(findings)),
    )


def _gated_scores(plan: Plan, config: Config) -> list[Metric]:
    """What the suite's gate goes by, and then its groups' gates."""
    names = list(plan.gate.metrics)
    available = plan.kind.metrics()
    for group in config.groups.values():
        if plan.name in group.suites:
            names += rules_in(group.gate, plan.kind).metrics
    return [
        metric_in(plan.gate, name)
        for name in distinct(names)
        if name in available and name != PASS_RATE.name
    ]


def _line_to_search(repo: Repo, options: BisectOptions) -> list[str]:
    good, bad = repo.require_commit(options.good), repo.require_commit(options.bad)
    if line := _line_of_descent(repo, good, bad):
        return line
    hint = "--good names an ancestor of --bad, at which the case passed."
    if repo.is_shallow():
        hint += " This clone is shallow: run `git fetch --unshallow`."
    message = f"`{options.good}` does not come before `{options.bad}`"
    raise input_error("usage", message, hint=hint)


def _line_of_descent(repo: Repo, good: str, bad: str) -> list[str]:
    """From `good` to `bad`, each a parent of the next. Empty if there is no such line.

    It keeps to first parents where it can, so a merged branch is one step.
    """
    listing = repo.text("rev-list", "--ancestry-path", "--parents", f"{good}..{bad}")
    parents: dict[str, list[str]] = {good: []}
    for row in listing.splitlines():
        commit, *its_parents = row.split()
        parents[commit] = its_parents
    if bad == good or bad not in parents:
        return []
    line = [bad]
    while line[-1] != good:
        line.append(next(each for each in parents[line[-1]] if each in parents))
    return line[::-1]


def _search(
    trials: Trials, line: list[str], metrics: list[Metric]
) -> tuple[Narrowing, Finding | None]:
    """How far the line could be narrowed, and why that is no answer if it is none."""
    search = Search(trials.passes)
    state = Narrowing(line[0], line[-1], line[1:-1])
    try:
        trials.begin(state.good, state.bad)
        search.narrow(line, state)
        # With no change of status, look for a fall in the first metric that has one.
        for metric in metrics:
            if state.ends_differ:
                break
            good, bad = trials.outcomes[line[0]], trials.outcomes[line[-1]]
            if bar := bar_between(good, bad, metric):
                trials.bar = bar
                search = Search(trials.passes)
                search.narrow(line, state)
    except ServiceDown as error:
        return state, _outage(state, error.outcome)
    except Untestable as error:
        end = str(error)
        message = f"the case cannot run at {end[:7]}: {trials.skipped[end]}"
        return state, _untestable(message)
    if not state.is_confirmed:
        no_change = None if trials.bar else _no_change(search, line, metrics)
        return Narrowing(line[0], line[-1]), no_change or _too_noisy(state)
    if state.between:
        skipped = count(state.between, "untestable commit")
        return state, _untestable(f"it is {state.bad[:7]}, or the {skipped} before it")
    return _within_merges(trials.repo, search, state), None


def _within_merges(repo: Repo, search: Search, found: Narrowing) -> Narrowing:
    """The commit on a merged branch that is to blame, where one can be shown to be."""
    for tip in repo.parents(found.bad):
        fork = repo.merge_base(found.good, tip)
        line = _line_of_descent(repo, fork, tip) if fork else []
        if not line:
            continue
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


def _untestable(message: str) -> Finding:
    hint = "Name another commit, or give today's copy of a file with --with PATH."
    return Finding("bisect-untestable", "error", message, hint=hint)


def _no_change(
    search: Search, line: list[str], metrics: list[Metric]
) -> Finding | None:
    good, bad = line[0], line[-1]
    if not search.counts[bad].failures:
        message = f"the case passes at {bad[:7]} too"
        hint = (
            "Name a commit at which it fails with --bad. Edits that are not committed "
            "play no part, and nor do the suite's other cases."
        )
    elif not search.counts[good].passes:
        message = f"the case fails at {good[:7]} too"
        hint = (
            "Name an earlier commit with --good. If it did pass there once, the suite "
            "or its corpus may have changed: each commit is run with today's. Or "
            "the cause is outside git: a model, a service or a dependency."
        )
    else:
        return None
    if names := " or ".join(f"`{metric.name}`" for metric in metrics):
        message += f", and has not worsened on {names}"
    return Finding("bisect-no-change", "error", message, hint=hint)


def _too_noisy(state: Narrowing) -> Finding:
    if state.ends_differ:
        message = "the case does worse than it did, but no one commit explains it"
        hint = "It may have worsened step by step, or a service changed meanwhile."
    else:
        message = "the case is too noisy to tell the good commit from the bad one"
        hint = "Pick a steadier case, or measure the whole suite with `compare`."
    return Finding("bisect-noisy", "error", message, hint=hint)


def _tried(trials: Trials, commit: str, *, is_good: bool = False) -> TriedCommit:
    tried = TriedCommit(commit, describe(trials.repo, commit).subject)
    tried.skipped = trials.skipped.get(commit)
    if outcomes := trials.outcomes.get(commit):
        alike = [each for each in outcomes if trials.is_good(each) == is_good]
        typical = shown_to(Reader.LOG, (alike or outcomes)[0])
        tried.outcome = Outcome(
            typical.status,
            reason=typical.reason,
            output=typical.output,
            ranking=typical.ranking,
            scores=typical.scores,
            runs=len(outcomes),
            passes=sum(each.passed for each in outcomes),
            cause=typical.cause,
        )
    return tried
