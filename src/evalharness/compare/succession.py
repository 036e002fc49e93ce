"""What a gating suite becomes once the change is merged."""

from dataclasses import replace
from typing import NamedTuple

from evalharness.integrity.chains import Chain, version_of
from evalharness.integrity.records import Record
from evalharness.plan.plans import Plan
from evalharness.plan.projects import ProjectAtCommit
from evalharness.results import RevisionWay
from evalharness.suites.project import Entry


class Succession(NamedTuple):
    how: RevisionWay
    entry: Entry  # the head's
    plan: Plan  # of the new version, which does not gate
    reasons: list[str]

    def takes_over(self, old: Plan, at_head: Entry | None) -> bool:
        """Whether its entry now says how the head runs the old suite too."""
        keeps_its_entry = at_head is not None and at_head.configured
        keeps_its_entry = keeps_its_entry and at_head != self.entry
        is_same_kind = old.kind.needs_corpus == self.plan.kind.needs_corpus
        return self.entry.configured and is_same_kind and not keeps_its_entry


def succession_of(
    old: Plan, at_head: Entry | None, head: ProjectAtCommit
) -> Succession | None:
    """Raises InputError where the new version, or its gate, would not work."""
    assert old.record is not None
    if old.record.name in head.records.retired:
        return _superseded(old.record, head)
    if at_head is None or at_head.settings.file != old.settings.file:
        return _revised(old.record, Entry(old.name, old.settings, False), head)
    return _revised(old.record, at_head, head) or _moved_pin(old, at_head, head)


def _revised(old: Record, entry: Entry, head: ProjectAtCommit) -> Succession | None:
    new = head.records.frozen.get(old.name)
    if new is None:
        return None
    chain = Chain(
        new, [each for each in head.records.revisions if each.name == old.name]
    )
    if not chain.comes_after(old):
        return None
    reasons = [each.reason for each in chain.revisions_from([version_of(old)])]
    plan = replace(Plan.of(head.project, entry), record=new, gates=False)
    return Succession("revised", entry, plan, reasons)


def _superseded(old: Record, head: ProjectAtCommit) -> Succession | None:
    entry, reasons = head.successor(old.name)
    if entry is None:
        return None
    record = head.record_of(entry, retired=())
    plan = replace(Plan.of(head.project, entry), record=record, gates=False)
    return Succession("superseded", entry, plan, reasons)


def _moved_pin(old: Plan, at_head: Entry, head: ProjectAtCommit) -> Succession | None:
    before, after = old.settings.corpus, at_head.settings.corpus
    if not old.kind.needs_corpus or before == after:
        return None
    # From folder to folder is a rename. One that is not there has to be tried, though.
    is_folder = isinstance(after, str) and (head.project.root / after).is_dir()
    if isinstance(before, str) and is_folder:
        return None
    plan = replace(old, settings=at_head.settings, gates=False)
    return Succession("corpus-moved", at_head, plan, [])
