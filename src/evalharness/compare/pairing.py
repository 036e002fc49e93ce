"""Which suites are compared, and which of them gate. The base decides."""

from collections.abc import Container, Sequence
from dataclasses import dataclass, field, replace

from evalharness.compare.projects import ProjectAtCommit
from evalharness.compare.side_settings import (
    added_borrowing,
    check_borrowed_paths,
    settings_of_sides,
    with_shared_keys,
)
from evalharness.compare.succession import Succession, succession_of
from evalharness.findings import Finding, InputError
from evalharness.integrity.remedies import supersede_command
from evalharness.results import Acceptance
from evalharness.runner.plans import Plan, gate_of
from evalharness.runner.retired import retired_entries
from evalharness.suites.config import SuiteConfig
from evalharness.suites.project import Entry

_LISTED_ERRORS = 10  # of a suite that does not gate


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


def pair_suites(
    base: ProjectAtCommit,
    head: ProjectAtCommit,
    retired: Container[str],
    named: Sequence[str] = (),
) -> tuple[list[PairedSuite], list[Finding]]:
    """First those that gate. `retired` names records, as of the base branch's tip.

    A retired suite or a successor is paired only if the user has `named` it.
    """
    check_borrowed_paths(head.project)
    pairs: list[PairedSuite] = []
    findings: list[Finding] = []
    unpaired = [
        each for each in head.entries if not _is_retired(each, base, head, retired)
    ]
    unpaired += retired_entries(head.project, head.records, named).values()

    gating = [entry for entry in base.entries if base.record_of(entry, retired)]
    for entry in gating:
        plan = replace(
            Plan.of(base.project, entry), record=base.record_of(entry, retired)
        )
        at_head = _counterpart(entry, base, head)
        succession = succession_of(plan, at_head, head)
        names = {entry.name}  # by which an acceptance may call it
        if at_head and at_head.settings.file == entry.settings.file:
            if succession is None or succession.how == "corpus-moved":
                # Once merged, a gate that does not fit would stop its own repair.
                gate_of(head.project, at_head, plan.kind, plan.cases)
            unpaired = [each for each in unpaired if each != at_head]
            names.add(at_head.name)
        unpaired = [each for each in unpaired if not _is_same_suite(each, entry)]
        if succession and succession.how == "superseded":
            if succession.entry.name not in named:
                unpaired = [each for each in unpaired if each != succession.entry]
            if succession.takes_over(plan, at_head):
                at_head = succession.entry
        if plan.record and all(each.name != plan.record.name for each in gating):
            names.add(plan.record.name)
        accepted, refused = _new_acceptances(plan, names, base, head)
        findings += refused
        for_base, for_head = settings_of_sides(entry, base, at_head, head)
        setup_is_heads = bool(for_head.setup) and not entry.settings.setup
        settings = with_shared_keys(for_base, for_head)
        pair = PairedSuite(plan, *settings, accepted, setup_is_heads, succession)
        if plan.record and succession is None:
            name, records = plan.record.name, head.records
            pair.is_retired = name in records.retired and name not in records.active()
        pairs.append(pair)

    for entry in unpaired:
        try:
            plan = Plan.of(head.project, entry)
        except InputError as error:
            # It does not gate, so it cannot stop the suites that do.
            findings += map(_as_warning, error.findings[:_LISTED_ERRORS])
            continue
        plan = replace(plan, gates=False, record=head.record_of(entry, retired))
        if any(pair.plan.name == plan.name for pair in pairs):
            plan = replace(plan, name=entry.settings.file)  # the name's successor
        at_base = _counterpart(entry, head, base)
        for_head, for_base = settings_of_sides(entry, head, at_base, base)
        pairs.append(PairedSuite(plan, *with_shared_keys(for_base, for_head)))
        if (
            at_base in gating
            and at_base
            and at_base.settings.file != entry.settings.file
        ):
            findings.append(_repointed(at_base, plan))
        else:
            findings.append(_not_frozen(plan, entry.name in base.records.retired))

    for pair in pairs:
        findings += _check_sides_differ(pair)
    in_use = {pattern for pair in pairs for pattern in pair.head.borrow}
    findings += added_borrowing(in_use, base.project, head.project)
    return pairs, findings


def _is_retired(
    entry: Entry, base: ProjectAtCommit, head: ProjectAtCommit, at_tip: Container[str]
) -> bool:
    record = head.record_of(entry, retired=())
    if record and record.name in at_tip and record.name not in base.records.retired:
        return True  # since the change forked off
    return head.records.is_retired(entry.name, entry.settings.file)


def _is_same_suite(at_head: Entry, gating: Entry) -> bool:
    """Another entry on its file is a suite of its own only if the config says so."""
    has_own_entry = at_head.configured and at_head.name != gating.name
    return at_head.settings.file == gating.settings.file and not has_own_entry


def _counterpart(
    entry: Entry, own: ProjectAtCommit, other: ProjectAtCommit
) -> Entry | None:
    """The other side's entry of that name or, after a rename, of that file."""
    for candidate in other.entries:
        if candidate.name == entry.name:
            return candidate
    own_names = {each.name for each in own.entries}
    for candidate in other.entries:
        has_same_file = candidate.settings.file == entry.settings.file
        if has_same_file and candidate.name not in own_names:
            return candidate
    return None


def _new_acceptances(
    plan: Plan, names: set[str], base: ProjectAtCommit, head: ProjectAtCommit
) -> tuple[list[Acceptance], list[Finding]]:
    """An acceptance counts only in the change that adds it, and if the base allows."""
    earlier = {record.path for record in base.records.accepted}
    added = [
        record
        for record in head.records.accepted
        if record.suite in names and record.path not in earlier
    ]
    if plan.settings.gate.accept:
        return [Acceptance(record.reason, list(record.cases)) for record in added], []
    message = (
        f"the base's gate for `{plan.name}` has `accept = false`, so this record does "
        "not count"
    )
    refused = Finding(
        "accept-forbidden", "warning", message, hint="Fix the regression."
    )
    return [], [replace(refused, path=record.path) for record in added]


def _repointed(at_base: Entry, plan: Plan) -> Finding:
    name, old = at_base.name, at_base.settings.file
    message = (
        f"the change points `{name}` at {plan.settings.file}, which does not gate; "
        f"{old} is the frozen file, and still does"
    )
    hint = (
        f"Once merged, {old} would run without the settings of that entry. "
        f"To replace a suite, run: {supersede_command(name)}"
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
    return [_as_warning(finding)]


def _as_warning(finding: Finding) -> Finding:
    return replace(finding, severity="warning")
