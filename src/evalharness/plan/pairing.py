"""Which suites are compared, and which of them gate. The base decides."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import NamedTuple

from evalharness.findings import (
    Finding,
    InputError,
    as_warnings,
    did_you_mean,
    input_error,
)
from evalharness.integrity.records import Record
from evalharness.integrity.remedies import supersede_command
from evalharness.integrity.revisions import Chain, version_of
from evalharness.plan.approval import new_acceptances
from evalharness.plan.change import GatingSuite, ProjectChange
from evalharness.plan.plans import Filters, Plan, apply_filters, gate_of
from evalharness.plan.projects import ProjectAtCommit, retired_entries
from evalharness.plan.side_settings import (
    check_borrowed_paths,
    settings_of_sides,
    with_shared_keys,
)
from evalharness.results import Acceptance, RevisionWay, Sealed
from evalharness.suites.config import SuiteConfig
from evalharness.suites.project import Entry
from evalharness.system.files import real_path
from evalharness.system.git import Repo
from evalharness.terms import Gate

_LISTED_ERRORS = 10  # of a suite that does not gate


class Succession(NamedTuple):
    """What a gating suite becomes once the change is merged."""

    how: RevisionWay
    entry: Entry  # the head's
    plan: Plan  # of the new version, which does not gate
    reasons: list[str]


@dataclass(eq=False)
class PairedSuite:
    """A suite to measure, and how each side runs it."""

    plan: Plan
    base: SuiteConfig
    head: SuiteConfig
    accepted: list[Acceptance] = field(default_factory=list)
    setup_is_heads: bool = False  # the base has none of its own, and takes the head's
    succession: Succession | None = None  # where the change gives it a new version
    is_retired: bool = False  # by the change, and with no successor
    sealed: list[Plan] | Sealed | None = None  # its sealed cases, or why they are left

    @property
    def name(self) -> str:
        return self.plan.name

    @property
    def gates(self) -> bool:
        return self.plan.gates

    @property
    def control(self) -> SuiteConfig:
        """The head's settings, with no `setup` if the base ran none."""
        if self.base.setup:
            return self.head
        return self.head.replaced(setup=None)

    @property
    def runs_users_code(self) -> bool:
        return any(map(self.plan.runs_users_code, (self.base, self.head)))


def pair_suites(
    change: ProjectChange, named: Sequence[str] = ()
) -> tuple[list[PairedSuite], list[Finding]]:
    """First those that gate.

    A retired suite or a successor is paired only if the user has `named` it.
    """
    base = change.base
    head = change.head
    check_borrowed_paths(head.project)
    pairs = [_pair_gating(suite, change) for suite in change.gating]
    successors = [
        pair.succession.entry
        for pair in pairs
        if pair.succession and pair.succession.how == "superseded"
    ]
    entries = [entry for entry in head.entries if not _is_retired(entry, change)]
    entries += retired_entries(head.project, head.records, named).values()

    findings = []
    gating = [suite.at_base for suite in change.gating]
    for entry in entries:
        if entry in successors and entry.name not in named:
            continue
        if any(_is_same_suite(entry, suite) for suite in change.gating):
            continue
        record = head.record_of(entry, change.retired)
        try:
            plan = Plan.of(head.project, entry, record, gates=False)
            if record is None:
                plan.suite.refuse_misreadings()
        except InputError as error:
            # It does not gate, so it cannot stop the suites that do.
            findings += as_warnings(error.findings[:_LISTED_ERRORS])
            continue
        if any(pair.name == plan.name for pair in pairs):
            plan = replace(plan, name=entry.settings.file)  # the name's successor
        at_base = base.counterpart(entry, head)
        for_head, for_base = settings_of_sides(entry, head, at_base, base)
        pairs.append(PairedSuite(plan, *with_shared_keys(for_base, for_head)))
        if at_base in gating and at_base.settings.file != entry.settings.file:
            findings.append(_repointed(at_base, plan))
        else:
            findings.append(_not_frozen(plan, entry.name in base.records.retired))

    for pair in pairs:
        findings += _check_sides_differ(pair)
    return pairs, findings


def select_pairs(
    pairs: list[PairedSuite], words: Sequence[str], filters: Filters, repo: Repo
) -> list[PairedSuite]:
    """Each word is a suite's name or its file. Raises InputError."""
    if words:
        named = {pair for word in words for pair in _named(word, pairs, repo)}
        pairs = [pair for pair in pairs if pair in named]
    filtered = apply_filters([pair.plan for pair in pairs], filters)
    by_name = {pair.name: pair for pair in pairs}
    return [replace(by_name[plan.name], plan=plan) for plan in filtered]


def _named(word: str, pairs: list[PairedSuite], repo: Repo) -> list[PairedSuite]:
    if by_name := [pair for pair in pairs if pair.name == word]:
        return by_name
    file = real_path(Path(word))
    by_file = [pair for pair in pairs if real_path(repo.top / pair.plan.file) == file]
    if by_file:
        return by_file
    names = [pair.name for pair in pairs]
    listing = f"The suites here are: {', '.join(names)}." if names else None
    hint = did_you_mean(word, names) or listing
    if repo.commit(word):
        hint = f"To compare with that commit, write `--base {word}`."
    message = f"`{word}` is neither the name nor the file of a suite that is compared"
    raise input_error("unknown-suite", message, hint=hint)


def _pair_gating(suite: GatingSuite, change: ProjectChange) -> PairedSuite:
    plan, _, entry, at_head = suite
    head = change.head
    succession = _succession(suite, change)
    keeps_its_cases = succession is None or succession.how == "corpus-moved"
    if suite.in_place and keeps_its_cases:
        # Once merged, a gate that does not fit would stop its own repair.
        gate_of(head.project, suite.in_place, plan.kind, plan.cases)
    if succession and _takes_over(succession, suite):
        at_head = succession.entry
    for_base, for_head = settings_of_sides(entry, change.base, at_head, head)
    accepted = new_acceptances(suite, change) if plan.settings.gate.accept else []
    return PairedSuite(
        replace(plan, gate=_remedied_gate(suite, change)),
        *with_shared_keys(for_base, for_head),
        accepted=[Acceptance(each.reason, list(each.cases)) for each in accepted],
        setup_is_heads=bool(for_head.setup) and not entry.settings.setup,
        succession=succession,
        is_retired=change.retires(suite) and succession is None,
    )


def _remedied_gate(suite: GatingSuite, change: ProjectChange) -> Gate:
    """The change that applies the remedy for `incomplete` must not be stopped by it.

    It may ask for more measuring, and for less where a maintainer approves.
    """
    gate = replace(suite.plan.gate)
    if suite.at_head:
        wanted = suite.at_head.settings.gate
        gate.rounds = max(gate.rounds, wanted.rounds)
        gate.max_unanswered = max(gate.max_unanswered, wanted.max_unanswered)
        if wanted.unavailable == "warn":
            gate.unavailable = "warn"
    if change.head.config.judge.unavailable == "warn":
        gate.ungraded = "warn"
    if change.retires(suite):
        gate.unavailable = "warn"  # so that a suite whose service is gone can go too
    return gate


def _succession(suite: GatingSuite, change: ProjectChange) -> Succession | None:
    """Raises InputError where the new version, or its gate, would not work."""
    old, record, _, _ = suite
    head = change.head
    if change.retires(suite):
        return _superseded(record, head)
    entry = suite.in_place
    if entry is None:
        return _revised(record, Entry(old.name, old.settings, False), head)
    return _revised(record, entry, head) or _moved_pin(old, entry, head)


def _revised(old: Record, entry: Entry, head: ProjectAtCommit) -> Succession | None:
    new = head.records.frozen.get(old.name)
    if new is None:
        return None
    revisions = [each for each in head.records.revisions if each.name == old.name]
    chain = Chain(new, revisions)
    if not chain.comes_after(old):
        return None
    reasons = [each.reason for each in chain.revisions_from([version_of(old)])]
    plan = Plan.of(head.project, entry, new, gates=False)
    return Succession("revised", entry, plan, reasons)


def _superseded(old: Record, head: ProjectAtCommit) -> Succession | None:
    entry, reasons = head.successor(old.name)
    if entry is None:
        return None
    plan = Plan.of(head.project, entry, head.record_of(entry), gates=False)
    return Succession("superseded", entry, plan, reasons)


def _moved_pin(old: Plan, at_head: Entry, head: ProjectAtCommit) -> Succession | None:
    before = old.settings.corpus
    after = at_head.settings.corpus
    if not old.kind.needs_corpus or before == after:
        return None
    # From folder to folder is a rename. One that is not there has to be tried, though.
    is_folder = isinstance(after, str) and (head.root / after).is_dir()
    if isinstance(before, str) and is_folder:
        return None
    plan = replace(old, settings=at_head.settings, gates=False)
    return Succession("corpus-moved", at_head, plan, [])


def _takes_over(succession: Succession, suite: GatingSuite) -> bool:
    """Whether a successor's entry now says how the head runs the old suite too."""
    how, entry, plan, _ = succession
    if suite.at_head and suite.at_head.configured and suite.at_head != entry:
        return False  # the old one keeps its own
    is_same_kind = suite.plan.kind.needs_corpus == plan.kind.needs_corpus
    return how == "superseded" and entry.configured and is_same_kind


def _is_retired(entry: Entry, change: ProjectChange) -> bool:
    record = change.head.record_of(entry)
    name = record.name if record else ""
    if name in change.retired and name not in change.base.records.retired:
        return True  # since the change forked off
    return change.head.records.is_retired(entry.name, entry.settings.file)


def _is_same_suite(entry: Entry, suite: GatingSuite) -> bool:
    """Another entry on its file is a suite of its own only if the config says so."""
    has_own_entry = entry.configured and entry.name != suite.at_base.name
    has_same_file = entry.settings.file == suite.at_base.settings.file
    return has_same_file and (entry == suite.at_head or not has_own_entry)


def _repointed(at_base: Entry, plan: Plan) -> Finding:
    name = at_base.name
    old = at_base.settings.file
    message = (
        f"the change points `{name}` at {plan.settings.file}, which does not gate; "
        f"{old} is the frozen file, and still does"
    )
    hint = (
        f"Once merged, {old} would run without the settings of that entry. "
        "To replace a suite, which a maintainer must approve, "
        f"run: {supersede_command(name)}"
    )
    return Finding("not-frozen-at-base", "warning", message, plan.file, hint=hint)


def _not_frozen(plan: Plan, is_retired: bool) -> Finding:
    if plan.record:
        state = "is frozen by this very change, which may be tuned on it;"
        hint = "It gates every change after this one is merged."
    elif is_retired:
        state = "is retired, so"
        hint = "Its file and its entry in evalharness.toml may be deleted."
    else:
        state = "is not frozen at the base, so it may have been tuned on;"
        freeze = f"evalharness freeze {plan.settings.file}"
        hint = f"To make it gate, run `{freeze}` and merge the record."
    message = f"`{plan.name}` {state} it does not gate"
    return Finding("not-frozen-at-base", "warning", message, plan.file, hint=hint)


def _check_sides_differ(pair: PairedSuite) -> list[Finding]:
    plan = pair.plan
    finding = plan.kind.check_sides_differ(plan.name, pair.base, pair.head)
    if finding is None:
        return []
    finding = replace(finding, path=plan.file)
    if finding.severity == "error" and plan.gates:
        raise InputError(finding)
    return as_warnings([finding])
