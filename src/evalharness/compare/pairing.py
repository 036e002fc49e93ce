"""Which suites are compared, and how each side runs them. The base decides what gates."""

from collections.abc import Container
from dataclasses import dataclass, field, replace

from evalharness.config import HowToRun, HttpSearcher, SuiteConfig
from evalharness.findings import Finding, InputError, refusal
from evalharness.integrity.records import Records
from evalharness.results import Acceptance
from evalharness.runner.plans import Plan
from evalharness.suites.project import Entry, Project


@dataclass(frozen=True)
class Version:
    """The project as one side has it."""

    project: Project
    records: Records

    @property
    def entries(self) -> list[Entry]:
        entries = self.project.entries(self.records.files())
        active = set(self.records.files().values())
        retired = {record.suite for record in self.records.frozen.values()} - active
        return [entry for entry in entries if entry.configured or entry.settings.file not in retired]


@dataclass
class Pair:
    plan: Plan
    base: SuiteConfig
    head: SuiteConfig
    accepted: list[Acceptance] = field(default_factory=list)


def pair_suites(base: Version, head: Version, retired: Container[str]) -> tuple[list[Pair], list[Finding]]:
    """`retired` names the records that are retired at the tip of the base's branch."""
    binding = {record.suite: record for name, record in base.records.active().items() if name not in retired}
    base_entries, head_entries = base.entries, head.entries
    gating = [entry for entry in base_entries if entry.settings.file in binding]
    pairs: list[Pair] = []
    findings: list[Finding] = []
    counterparts = []
    for entry in gating:
        plan = replace(Plan.of(base.project, entry), record=binding[entry.settings.file])
        other = _counterpart(entry, head_entries, base_entries)
        counterparts += [other] if other and other.settings.file == entry.settings.file else []
        pair = Pair(plan, *_how_to_run(entry, base, other, head))
        findings += _take_acceptances(pair, base, head)
        pairs.append(pair)
    for entry in (entry for entry in head_entries if entry not in counterparts):
        try:
            plan = replace(Plan.of(head.project, entry), gates=False)
        except InputError as error:  # it does not gate, so it cannot stop the suites that do
            findings += [replace(finding, severity="warning") for finding in error.findings[:10]]
            continue
        if any(pair.plan.name == plan.name for pair in pairs):  # the entry now names a successor
            plan.name = entry.settings.file
        plan.record = next(
            (r for r in head.records.active().values() if r.suite == entry.settings.file), None
        )
        head_settings, base_settings = _how_to_run(
            entry, head, _counterpart(entry, base_entries, head_entries), base
        )
        pairs.append(Pair(plan, base_settings, head_settings))
        findings.append(_not_frozen(plan))
    for pair in pairs:
        findings += _check_sides_differ(pair)
    return pairs, findings


def _counterpart(entry: Entry, theirs: list[Entry], ours: list[Entry]) -> Entry | None:
    """The other side's entry of that name or, after a rename, of that file."""
    names = {each.name for each in ours}
    renamed = (
        each for each in theirs if each.settings.file == entry.settings.file and each.name not in names
    )
    return next((each for each in theirs if each.name == entry.name), None) or next(renamed, None)


def _how_to_run(
    entry: Entry, owner: Version, counterpart: Entry | None, other: Version
) -> tuple[SuiteConfig, SuiteConfig]:
    """The settings for the side that says what is measured, and for the other."""

    def run_as(source: HowToRun) -> SuiteConfig:
        return entry.settings.model_copy(update={key: getattr(source, key) for key in HowToRun.model_fields})

    if counterpart and counterpart.configured:
        theirs = run_as(counterpart.settings)
    elif entry.configured or other.project.config_document is None:
        theirs = entry.settings
    else:
        theirs = run_as(other.project.config)
    says_nothing = not entry.configured and (
        owner.project.config_document is None or (counterpart is not None and counterpart.configured)
    )
    return theirs if says_nothing else entry.settings, theirs


def _take_acceptances(pair: Pair, base: Version, head: Version) -> list[Finding]:
    """An acceptance counts only in the change that adds it."""
    assert pair.plan.record
    earlier = {accepted.path for accepted in base.records.accepted}
    names = (pair.plan.name, pair.plan.record.name)
    names_an_entry = {entry.name for entry in base.entries} - {pair.plan.name}
    findings = []
    for accepted in head.records.accepted:
        if accepted.path in earlier or accepted.suite not in names or accepted.suite in names_an_entry:
            continue
        if pair.plan.settings.gate.accept:
            pair.accepted.append(Acceptance(accepted.reason, list(accepted.cases)))
        else:
            message = (
                f"the base's gate for `{pair.plan.name}` has `accept = false`, so this record does not count"
            )
            findings.append(
                Finding("accept-forbidden", "warning", message, accepted.path, hint="Fix the regression.")
            )
    return findings


def _not_frozen(plan: Plan) -> Finding:
    if plan.record:
        message = f"`{plan.name}` is frozen by this very change, which may be tuned on it; it does not gate"
        hint = "It gates every change after this one is merged."
    else:
        message = f"`{plan.name}` is not frozen at the base, so it may have been tuned on; it does not gate"
        hint = f"To make it gate, run `evalharness freeze {plan.settings.file}` and merge the record."
    return Finding("not-frozen-at-base", "warning", message, plan.file, hint=hint)


def _check_sides_differ(pair: Pair) -> list[Finding]:
    """A gate that measures the same thing twice could never fail."""
    plan, searcher = pair.plan, pair.head.searcher
    if plan.suite.kind != "retrieval" or searcher != pair.base.searcher:
        return []
    if isinstance(searcher, HttpSearcher) and not searcher.start:
        error = refusal(
            "same-searcher",
            f"both sides of `{plan.name}` would ask one running service",
            path=plan.file,
            hint="Give its searcher a `start` command, so that each side starts its own.",
        )
        if plan.gates:
            raise error
        return [replace(error.findings[0], severity="warning")]
    if searcher == "bm25" and plan.settings.corpus_from == "base":
        message = (
            f"both sides of `{plan.name}` run the built-in searcher on one corpus, so they cannot differ"
        )
        hint = 'Name your own `searcher`, or set `corpus_from = "each"` if the corpus is what you test.'
        return [Finding("same-searcher", "warning", message, plan.file, hint=hint)]
    return []
