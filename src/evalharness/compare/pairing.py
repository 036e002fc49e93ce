"""Which suites are compared, and which of them gate. The base decides."""

from collections.abc import Container, Sequence
from dataclasses import dataclass, field, replace

from evalharness.compare.side_settings import (
    check_borrowed_paths,
    settings_of_sides,
    with_shared_keys,
)
from evalharness.compare.succession import Succession, succession_of
from evalharness.findings import Finding, InputError
from evalharness.integrity.remedies import supersede_command
from evalharness.plan.approval import new_acceptances
from evalharness.plan.change import ProjectChange
from evalharness.plan.plans import Plan, gate_of
from evalharness.plan.projects import ProjectAtCommit
from evalharness.plan.retired import retired_entries
from evalharness.results import Acceptance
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
    change: ProjectChange, named: Sequence[str] = ()
) -> tuple[list[PairedSuite], list[Finding]]:
    """First those that gate.

    A retired suite or a successor is paired only if the user has `named` it.
    """
    base, head, retired = change.base, change.head, change.retired
    check_borrowed_paths(head.project)
    pairs: list[PairedSuite] = []
    findings: list[Finding] = []
    unpaired = [
        each for each in head.entries if not _is_retired(each, base, head, retired)
    ]
    unpaired += retired_entries(head.project, head.records, named).values()

    gating = [suite.at_base for suite in change.gating]
    for suite in change.gating:
        plan, record, entry, at_head = suite
        succession = succession_of(plan, at_head, head)
        if at_head and at_head.settings.file == entry.settings.file:
            if succession is None or succession.how == "corpus-moved":
                # Once merged, a gate that does not fit would stop its own repair.
                gate_of(head.project, at_head, plan.kind, plan.cases)
            unpaired = [each for each in unpaired if each != at_head]
        unpaired = [each for each in unpaired if not _is_same_suite(each, entry)]
        if succession and succession.how == "superseded":
            if succession.entry.name not in named:
                unpaired = [each for each in unpaired if each != succession.entry]
            if succession.takes_over(plan, at_head):
                at_head = succession.entry
        accepted = [
            Acceptance(each.reason, list(each.cases))
            for each in new_acceptances(suite, change)
            if plan.settings.gate.accept
        ]
        for_base, for_head = settings_of_sides(entry, base, at_head, head)
        setup_is_heads = bool(for_head.setup) and not entry.settings.setup
        settings = with_shared_keys(for_base, for_head)
        pair = PairedSuite(plan, *settings, accepted, setup_is_heads, succession)
        if succession is None:
            name, records = record.name, head.records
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
        at_base = base.counterpart(entry, head)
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
