"""The Result that flows to every report. Its JSON form is a public format."""

import json
import re
from dataclasses import dataclass, field
from typing import Any, Literal

from evalharness import __version__
from evalharness.findings import Finding, shorten
from evalharness.terms import TRAITS, Gate, Kind, Shard, Traits

Verdict = Literal["pass", "fail", "integrity", "incomplete", "approval"]
Status = Literal["pass", "fail", "error", "ungraded"]
Cause = Literal[
    "wrong", "raised", "crashed", "timeout", "missing", "setup", "unavailable"
]
Change = Literal["regressed", "fixed", "unchanged", "flaky", "unknown"]
RevisionWay = Literal["revised", "superseded", "corpus-moved"]
# A case is `rescored` where it is as it was, but its rubric or its corpus is not.
CaseEdit = Literal["added", "removed", "corrected", "rescored"]
Metrics = dict[str, int | float]

# In the order of their precedence.
EXIT_CODES: dict[Verdict, int] = {
    "integrity": 3,
    "fail": 1,
    "incomplete": 4,
    "approval": 5,
    "pass": 0,
}

INPUT_START = 200  # the characters of a case's input that every report has room for

# What an `unavailable` outcome lacked, as its `error` names it.
RATE_LIMIT = "rate-limit"
OUTAGE = "outage"
REFUSED_KEY = "refused-key"
UNSET_VARIABLE = "unset-variable"
IGNORED_FILE = "ignored-file"
# The `error` of an ungraded outcome is the rule of the judge's warning.
JUDGE_AWAY = ("judge-no-key", "judge-refused", "judge-unavailable")
JUDGE_BUDGET = "judge-max-calls"
# How a revised case's difference ends, where the case became easier to pass.
LOOSENS_IT = ", which may loosen it"
EMPTY_ANSWER = "empty answer"  # the `error` of a failing text or stream that is empty
# Or a scorer of the user's gave no score. A broken one had time, and lacked nothing.
SCORER_FAILED = "scorer-failed"
SCORER_BROKEN = "scorer-broken"


def worst(*verdicts: Verdict) -> Verdict:
    return min(verdicts, key=list(EXIT_CODES).index)


@dataclass(slots=True)
class Grade:
    """The judge's score for one criterion."""

    rubric: str
    criterion: str
    score: float
    weight: float
    reason: str


@dataclass(slots=True)
class ModelCall:
    """A request that the relay carried. An absent count or price is unknown."""

    path: str  # of the address, such as /v1/chat/completions
    model: str | None = None
    status: int | None = None  # HTTP's; absent where no reply came
    request: str = ""  # its body
    reply: str = ""  # its body, with the pieces of a stream joined
    input_tokens: int | None = None
    output_tokens: int | None = None
    usd: float | None = None
    shared: bool = False  # whether it was given the reply to an earlier request


@dataclass(slots=True)
class Outcome:
    """What one side did on one case."""

    # status     cause                               the code answered
    # pass       none                                yes
    # ungraded   none                                yes, and nothing graded it
    # fail       wrong                               yes
    # fail       raised, crashed, timeout, missing   no
    # error      setup, unavailable                  no, and it may not be to blame
    status: Status
    reason: str | None = None  # one line
    detail: str | None = None  # a diff, a traceback, captured output
    output: str | None = None  # what a scenario returned or raised
    digest: str | None = None  # of the whole output, where a judge grades it
    grades: list[Grade] | None = None
    ranking: list[str] | None = None  # a query's first ten files, if it got an answer
    hits: list[int] | None = None  # the ranks in it that are right, from 1
    scores: dict[str, float] | None = None  # the case's part in each metric
    runs: int | None = None  # with --repeat
    passes: int | None = None
    cause: Cause | None = None  # of a `fail` or an `error`
    # The kind of error that left no answer or no grade. Cases that end alike share it.
    error: str | None = None
    hint: str | None = None  # the remedy, where the surroundings may be at fault
    withheld: str | None = None  # a variable that the code looked up, and we kept
    score_reasons: dict[str, str] | None = None  # what a scorer said, by its metric
    label: str | None = None  # what it answered, where the case expects a label
    calls: list[ModelCall] | None = None  # to models, in order, while there is room
    # Of a wrong answer, whether each assertion held. None for one that was not checked.
    checks: list[bool | None] | None = None
    milliseconds: float | None = None  # where the gate has a limit on latency

    def score(self, metric: str) -> float | None:
        score = self.scores.get(metric) if self.scores else None
        if score is None and metric == "pass_rate":  # which follows from the status
            return float(self.status == "pass")
        return score

    @property
    def passed(self) -> bool:
        return self.status == "pass"

    @property
    def failed(self) -> bool:
        """Through the code's own fault, which an `error` need not be."""
        return self.status == "fail"

    @property
    def is_unavailable(self) -> bool:
        return self.cause == "unavailable"

    @property
    def is_answer(self) -> bool:
        """Whether the code answered, rightly or wrongly."""
        return self.status != "error" and self.cause in (None, "wrong")

    @property
    def is_measured(self) -> bool:
        return self.status in ("pass", "fail")

    def in_brief(self) -> "Outcome":
        """What the gate needs of a rerun."""
        return Outcome(
            self.status,
            scores=self.scores,
            cause=self.cause,
            error=self.error,
            checks=self.checks,
            milliseconds=self.milliseconds,
        )

    def as_rerun(self) -> "Outcome":
        """That, with the answer and what was said of it, for a reader."""
        run = self.in_brief()
        run.output, run.ranking, run.hits = self.output, self.ranking, self.hits
        run.reason, run.grades, run.calls = self.reason, self.grades, self.calls
        return run


RunPair = tuple[Outcome, Outcome]  # the base's and the head's


@dataclass(slots=True)
class Reruns:
    """A case's later runs, in pairs."""

    base: list[Outcome]
    head: list[Outcome]
    stopped_by: Outcome | None = None  # where they ended before they settled the case

    @property
    def pairs(self) -> list[RunPair]:
        return list(zip(self.base, self.head, strict=False))


@dataclass(slots=True)
class Repeats:
    """How often a noisy suite was run again, whole."""

    rounds: int
    stopped_by: Outcome | None = None  # such as an outage, or the judge's budget


@dataclass(slots=True)
class LastPass:
    """The latest recorded commit at which a case passed."""

    commit: str
    date: str


@dataclass(slots=True)
class PastScore:
    """The gate's metric at a recorded commit."""

    commit: str
    score: float
    revised: bool | None = None  # whether the suite changed just before it


@dataclass(slots=True)
class Case:
    """One query or scenario, with what each side made of it."""

    id: str
    title: str
    category: str
    priority: str
    head: Outcome
    base: Outcome | None = None
    change: Change | None = None
    reruns: Reruns | None = None
    tags: list[str] | None = None
    expected: list[str] | None = None
    line: int | None = None
    input: str | None = None  # a scenario's arguments, or their start
    assertions: list[str] | None = None  # all of a scenario's, in words and in order
    repeats: Reruns | None = None  # left out where every run was alike
    label: str | None = None  # the one it expects, where its data set has a few
    digest: str | None = None  # of its input and of what is expected; not in 1.0
    last_passed: LastPass | None = None  # where it fails on both sides

    @property
    def pair(self) -> RunPair:
        """Its first runs, in a comparison."""
        assert self.base is not None
        return self.base, self.head

    @property
    def short_input(self) -> str:
        return shorten(self.input or "", INPUT_START)


@dataclass(slots=True)
class Latency:
    """In milliseconds."""

    by_case: dict[str, float]
    p50: float = 0.0
    p95: float = 0.0


@dataclass(slots=True)
class Confusion:
    """How many cases expected one label, and got another."""

    expected: str
    got: str
    cases: int


@dataclass(slots=True)
class Scores:
    """One side's figures for a suite. Each group also holds its size, as `n`."""

    metrics: Metrics = field(default_factory=dict)
    categories: dict[str, Metrics] = field(default_factory=dict)
    priorities: dict[str, Metrics] = field(default_factory=dict)
    tags: dict[str, Metrics] = field(default_factory=dict)
    intervals: dict[str, tuple[float, float]] = field(default_factory=dict)
    latency: Latency | None = None
    counts: dict[str, int] | None = None  # the cases in a mean, where some lack a score
    runs: int | None = None  # of the whole suite, where the means are over several
    macro_f1: float | None = None
    confusions: list[Confusion] | None = None  # the commonest


@dataclass(slots=True)
class Difference:
    """Head less base for one metric, with its 95% interval and two-sided p-value."""

    change: float
    p: float
    interval: tuple[float, float] | None = None


@dataclass(slots=True)
class Acceptance:
    """A regression recorded as intended. With no cases it covers the whole suite."""

    reason: str
    cases: list[str]


@dataclass(slots=True)
class RevisedCase:
    """A case that two versions of a suite do not share."""

    id: str
    title: str
    change: CaseEdit
    old_id: str | None = None
    input: str | None = None
    expected: list[str] | None = None
    differences: list[str] = field(default_factory=list)  # with old and new values
    was: Status | None = None  # the head's code, on the old version
    outcome: Outcome | None = None  # the head's code, on the new version
    same_answer: bool | None = None  # whether both versions scored one answer


@dataclass(slots=True)
class NextVersion:
    """What the change makes of a suite that gates it."""

    how: RevisionWay
    name: str
    tag: str
    version: int
    reasons: list[str] = field(default_factory=list)
    differences: list[str] = field(default_factory=list)  # outside the cases
    # The head's code on each version, with the counts `n` and `passed`. Not in a shard.
    before: Metrics | None = None
    after: Metrics | None = None
    cases: list[RevisedCase] = field(default_factory=list)


@dataclass(frozen=True, slots=True)
class Spend:
    """Calls of a model, and their price if that of each is known."""

    calls: int = 0
    usd: float | None = None

    def __add__(self, other: "Spend") -> "Spend":
        if not self.calls or not other.calls:
            return self if self.calls else other
        if self.usd is None or other.usd is None:
            return Spend(self.calls + other.calls)
        return Spend(self.calls + other.calls, self.usd + other.usd)


@dataclass(slots=True)
class Sealed:
    """All that a comparison says of a suite's sealed cases."""

    cases: int
    change: Literal["better", "unclear", "worse"] | None = None
    overfit: bool | None = None
    # With no key they are `skipped`, unless the run needed one, as in CI.
    unmeasured: Literal["skipped", "no-key", "unanswered"] | None = None
    locked: str | None = None  # a shard's counts, encrypted for the job that merges


@dataclass(slots=True)
class SuiteResult:
    """One suite: what it was, how it was gated, and how it went."""

    name: str
    kind: Kind
    file: str
    sha256: str
    frozen: bool
    gates: bool  # whether it can change the verdict
    gate: Gate
    size: int  # the cases that filters left, over all shards
    tag: str | None = None
    frozen_on: str | None = None
    verdict: Verdict = "pass"
    reasons: list[str] = field(default_factory=list)  # why the verdict is not `pass`
    remarks: list[str] | None = None  # what else the gate has to say
    accepted: list[Acceptance] = field(default_factory=list)
    base: Scores | None = None
    head: Scores = field(default_factory=Scores)
    differences: dict[str, Difference] | None = None
    keyword: dict[str, Outcome] | None = None  # the built-in searcher, by case
    keyword_baseline: Scores | None = None
    method: dict[str, str] = field(default_factory=dict)
    repeats: Repeats | None = None
    doubts: list[Finding] | None = None  # what checks of the run itself found wrong
    env: dict[str, str] | None = None  # the head's `env`
    run_key: str | None = None  # to store the head's run under, if its code is clean
    conditions: str | None = None  # a digest of its corpus, its judge and the like
    reused: int | None = None  # the cases whose base comes from a stored run
    leaked: list[str] | None = None  # the cases that the change writes into its code
    rows_file: str | None = None  # a data set's, where its rows have a file
    revision: NextVersion | None = None
    retired: bool | None = None  # by this change, and with no successor
    trend: list[PastScore] | None = None  # from history, the oldest first
    spend: dict[str, Spend] | None = None  # by side, for one run of its cases
    sealed: Sealed | None = None
    cases: list[Case] = field(default_factory=list)

    @property
    def cases_file(self) -> str:
        """The file that a case's `line` is in."""
        return self.rows_file or self.file

    @property
    def traits(self) -> Traits:
        return TRAITS[self.kind]

    @property
    def heads(self) -> list[Outcome]:
        return [case.head for case in self.cases]

    @property
    def runs(self) -> int:
        """Of the whole suite: the first, and each repeat."""
        return 1 + self.repeats.rounds if self.repeats else 1

    @property
    def repeats_stopped_by(self) -> Outcome | None:
        return self.repeats.stopped_by if self.repeats else None

    @property
    def accepted_ids(self) -> set[str]:
        return {case_id for each in self.accepted for case_id in each.cases}

    @property
    def is_waived(self) -> bool:
        """Whether the change accepts whatever becomes of the suite."""
        return any(not each.cases for each in self.accepted)


@dataclass(slots=True)
class NextGroup:
    """What the change makes of a group, by what it makes of its members."""

    suites: list[str]  # those that then count, by their names in this result
    min: dict[str, float] = field(default_factory=dict)
    max: dict[str, float] = field(default_factory=dict)
    after: Metrics | None = None  # the head's means, if all of them were measured


@dataclass(slots=True)
class GroupResult:
    """Suites with one score, the mean of theirs, and one gate."""

    name: str
    suites: list[str]  # the members that count
    gate: Gate
    gates: bool = True
    verdict: Verdict = "pass"
    reasons: list[str] = field(default_factory=list)
    base: Metrics | None = None
    head: Metrics = field(default_factory=dict)
    revision: NextGroup | None = None
    trend: list[PastScore] | None = None


@dataclass(slots=True)
class Side:
    """The code that was measured."""

    commit: str | None = None
    dirty: bool | None = None


@dataclass(slots=True)
class JudgeUsage:
    """What the judge cost."""

    model: str
    calls: int = 0
    cached: int = 0
    input_tokens: int = 0
    output_tokens: int = 0


@dataclass(slots=True)
class RelayUsage:
    """What the code's own model calls cost."""

    paid: Spend = field(default_factory=Spend)
    shared: int = 0  # the calls that were free, since they got an earlier reply
    replay: bool | None = None  # whether such replies came from an earlier run


@dataclass(slots=True)
class Method:
    """How the result was made."""

    version: str = __version__
    reproduce: str | None = None
    project: str | None = None  # its root, where that is not the repository's
    filters: dict[str, list[str]] | None = None
    repeat: int | None = None
    shard: Shard | None = None
    judge: JudgeUsage | None = None
    relay: RelayUsage | None = None
    at: str | None = None  # the commit, as `--at` named it
    overlaid: list[str] | None = None  # the paths of `--with`
    overrides: dict[str, str] | None = None  # from `--set`, each value as typed
    partial: bool | None = None  # a comparison of only some suites or cases


@dataclass(slots=True)
class Approval:
    """Where a change stands that alters how it or later changes are judged."""

    state: Literal["needed", "given", "not-asked"]
    commit: str | None = None  # the pull request's head, which an approval must name
    by: str | None = None  # the maintainer's login; absent for `--approved`
    refused: list[str] | None = None  # why each other attempt does not count


@dataclass(slots=True, kw_only=True)
class Result:
    """What one command found."""

    format: Literal[1] = 1
    command: str
    verdict: Verdict
    summary: str | None = None  # for a command that runs no suite: what it checked
    base: Side | None = None
    head: Side | None = None
    method: Method = field(default_factory=Method)
    findings: list[Finding] = field(default_factory=list)
    approval: Approval | None = None  # absent where nothing needs it
    skipped: list[str] | None = None  # the suites whose `paths` were not touched
    groups: list[GroupResult] | None = None
    suites: list[SuiteResult] = field(default_factory=list)

    def to_json(self) -> str:
        return record_to_json(self)


def record_to_json(record: object, *, allow_nan: bool = False) -> str:
    """For a dataclass with slots. A key without a value is left out."""
    text = json.dumps(
        record, default=_fields_in_use, ensure_ascii=False, allow_nan=allow_nan
    )
    # The code under test can print half a surrogate pair, which strict JSON readers
    # refuse.
    return re.sub("[\ud800-\udfff]", "\ufffd", text) + "\n"


def _fields_in_use(record: Any) -> dict[str, Any]:
    fields = {}
    for name in record.__slots__:
        value = getattr(record, name)
        if value is not None:
            fields[name] = value
    return fields
