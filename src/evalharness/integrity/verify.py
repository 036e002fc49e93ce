"""Holds a candidate to the base's records, to its own, and to their tags.

The candidate is a commit, the index or the working tree.
"""

from collections.abc import Iterable
from typing import TYPE_CHECKING, NamedTuple

from evalharness.findings import (
    Finding,
    InputError,
    count,
    has_errors,
    input_error,
    shorten,
)
from evalharness.integrity.base import (
    MergeBase,
    default_base,
    fetch_default_base,
    short_name,
)
from evalharness.integrity.records import FOLDER, Record
from evalharness.integrity.remedies import (
    restore_command,
    retire_command,
    supersede_hint,
)
from evalharness.integrity.repo_records import (
    FreezeId,
    LocatedRecord,
    RepoRecords,
    Violation,
    find_violations,
)
from evalharness.integrity.revisions import RevisionCheck
from evalharness.integrity.sealed_files import (
    changed_finding,
    is_sealed,
    removal_finding,
    sealed_file,
)
from evalharness.integrity.snapshots import (
    BlobReader,
    Commit,
    Index,
    Snapshot,
    WorkingTree,
)
from evalharness.integrity.tags import check_tags, forged_record
from evalharness.system.git import Repo

if TYPE_CHECKING:
    from evalharness.results import Result

_BASE_MISSING = Finding(
    "base-missing",
    "warning",
    "this clone lacks the default branch, "
    "so a record that a commit dropped or rewrote would not show",
    hint="Fetch that branch and name it with `--base`, "
    "or with `git remote set-head origin BRANCH`.",
)


class Verification(NamedTuple):
    summary: str
    findings: list[Finding]
    base_commit: str | None
    head_commit: str | None

    def to_result(self) -> "Result":
        # Its many classes would add a sixth to a clean hook, which needs none.
        from evalharness.results import Result, Side

        return Result(
            command="verify",
            verdict="integrity" if has_errors(self.findings) else "pass",
            summary=self.summary,
            base=Side(self.base_commit) if self.base_commit else None,
            head=Side(self.head_commit),
            findings=self.findings,
        )


def verify(
    repo: Repo,
    *,
    base: str | None = None,
    head: str | None = None,
    staged: bool = False,
) -> Verification:
    """Check `head`, else the index if `staged`, else the working tree.

    Raises InputError.
    """
    if repo.bare and head is None:
        message = "a bare repository has no working tree or index"
        hint = "Name the commit to check with `--head`."
        raise input_error("usage", message, hint=hint)

    # A ref that the user gave must exist. A default need not, before the first commit.
    if base is None:
        base_name = default_base(repo)
        # A hook asks about one commit, for which HEAD will do.
        if base_name == "HEAD" and not staged:
            base_name = fetch_default_base(repo) or base_name
        base_ref = base_name
    else:
        base_name = base
        base_ref = repo.require_commit(base)
    head_ref = "HEAD" if head is None else repo.require_commit(head)
    base_commit, head_commit = repo.commits(base_ref, head_ref)

    reader = BlobReader(repo)
    candidate: Snapshot
    if head:
        candidate = Commit(reader, head_commit)
        checked = short_name(head)
    elif staged:
        candidate = Index(reader)
        checked = "the index"
    else:
        candidate = WorkingTree(reader)
        checked = "the working tree"

    base_snapshot = Commit(reader, base_commit)
    merge_base = MergeBase(base_snapshot, head_commit, uncommitted=not head)
    verifier = _Verifier(candidate, base_snapshot, merge_base)
    findings = verifier.findings()
    if base is None and base_name == "HEAD" and repo.default_remote():
        findings.append(_BASE_MISSING)

    failed = has_errors(findings)
    summary = f"{_headline(verifier.suite_count, failed)} in {checked}"
    if base_commit:
        summary += f", checked against {short_name(base_name)}"
    return Verification(f"{summary}.", findings, base_commit, head_commit)


def check_own_records(
    repo: Repo, prefix: str, records: Iterable[Record]
) -> dict[str, list[Finding]]:
    """How the working tree differs from each record, by the suite's name."""
    tree = WorkingTree(BlobReader(repo))
    located_records = [LocatedRecord(prefix, record) for record in records]
    violations = find_violations(tree, located_records)

    findings_by_name = {}
    for located in located_records:
        its_violations = [each for each in violations if each.located is located]
        findings = _explain(its_violations, tree, None)
        if not located.record.matches_its_tag_name:
            findings.append(forged_record(located))
        findings_by_name[located.record.name] = findings
    return findings_by_name


def retirement_finding(name: str, reason: str, path: str) -> Finding:
    message = f"this change retires `{name}`: {shorten(reason, 200)}"
    hint = "It gates this change, and none after it."
    return Finding("suite-retired", "warning", message, path, hint=hint)


def _headline(suite_count: int, failed: bool) -> str:
    if failed:
        return "Frozen content is not as recorded"
    if not suite_count:
        return "Nothing is frozen"
    return f"{count(suite_count, 'frozen suite')} intact"


def _explain(
    violations: list[Violation], candidate: Snapshot, base: Commit | None
) -> list[Finding]:
    if not violations:
        return []
    # This loads the parsers, which a clean run must not.
    from evalharness.integrity.explain import explain_violations

    repo = candidate.repo
    base = base or Commit(candidate.reader, repo.commit(default_base(repo)))
    return explain_violations(violations, candidate, base)


class _Verifier:
    """Sorts the records of both sides by how each binds the candidate.

    As in a merge, "ours" is the candidate and "theirs" is the base.
    """

    def __init__(
        self, candidate: Snapshot, base: Commit, merge_base: MergeBase
    ) -> None:
        self._candidate = candidate
        self._base = base
        self._merge_base = merge_base
        self._ours = RepoRecords(candidate)
        self._theirs = RepoRecords(base)

        # The base's records that bind us, by path.
        self._binding = {
            path: located
            for path, located in self._theirs.frozen.items()
            if self._binds(located)
        }
        # Those that we do not hold as they are: we changed them, or we are older.
        self._inherited = {
            path: located
            for path, located in self._binding.items()
            if not self._is_shared(path)
        }
        # The paths of those that we did change, or delete.
        untouched = merge_base.untouched(self._inherited, self._ours.blobs)
        changed = self._inherited.keys() - untouched

        # Where revisions account for the change, our record takes the base's place.
        self._revisions = RevisionCheck(self._ours, self._theirs, base, merge_base)
        self._revised = set(filter(self._revisions.explains, changed))
        for path in self._revised:
            del self._inherited[path]
        self._rewritten = changed - self._revised
        self._dropped_revisions = self._revisions.dropped(self._binding.values())

        self._own = self._own_records_in_effect()

    @property
    def suite_count(self) -> int:
        return len(self._own) + len(self._inherited)

    def findings(self) -> list[Finding]:
        self._refuse_unreadable_records()

        doubtful = self._doubtful()
        violations = [
            violation
            for violation in self._violations()
            if violation.located.path not in doubtful
        ]
        findings = _explain(violations, self._candidate, self._base)
        for path in sorted(self._rewritten - doubtful):
            findings.append(self._record_changed(self._inherited[path]))
        broken = {violation.located.path for violation in violations}
        for path in sorted(self._revised):
            is_intact = path not in broken
            findings += self._revisions.findings_on_change(path, is_intact=is_intact)
        dropped = self._dropped_revisions - doubtful
        findings += self._revisions.findings_on_files(self._binding.values(), dropped)
        findings += check_tags(self._candidate.reader, self._own)
        findings += self._new_retirements()
        findings += self._changes_to_sealed_files()

        if doubtful and not has_errors(findings):
            raise _too_shallow(min(doubtful))
        return findings

    def _doubtful(self) -> set[str]:
        """With no merge base, a record may be newer than we are, or we changed it."""
        changed = self._rewritten | self._dropped_revisions
        if not changed or not self._merge_base.is_hidden:
            return set()
        lacking = changed - self._ours.blobs.keys()
        return lacking | set(filter(self._revisions.needs_merge_base, self._rewritten))

    def _is_shared(self, path: str) -> bool:
        return self._ours.blobs.get(path) == self._theirs.blobs[path]

    def _binds(self, theirs: LocatedRecord) -> bool:
        if self._theirs.retires(theirs):
            return False
        ours = self._ours.frozen.get(theirs.path)
        if ours is None or self._is_shared(theirs.path):
            return True
        if theirs.record.matches_its_tag_name:
            return True
        # A record that was forged on the base gives way to the one that its tag is
        # named for.
        same_tag = ours.record.tag == theirs.record.tag
        we_restore_it = same_tag and ours.record.matches_its_tag_name
        return not we_restore_it

    def _own_records_in_effect(self) -> list[LocatedRecord]:
        retired = self._retirements_in_effect()
        records = []
        for path, located in self._ours.frozen.items():
            if path in self._rewritten or located.freeze_id in retired:
                continue
            # Our own retirement counts at once only if the base's record does not bind.
            if path in self._binding or not self._ours.retires(located):
                records.append(located)
        return records

    def _retirements_in_effect(self) -> set[FreezeId]:
        """The base's, but for those that we take back."""
        theirs = self._theirs.retirements
        lacking = theirs.keys() - self._ours.retirements.keys()
        revoked = lacking - self._merge_base.untouched(lacking, self._ours.blobs)
        return {
            freeze_id for path, (freeze_id, _) in theirs.items() if path not in revoked
        }

    def _violations(self) -> list[Violation]:
        """All that violate our own records; of the base's, only what we changed."""
        violations = find_violations(self._candidate, self._own)

        inherited = find_violations(self._candidate, self._inherited.values())
        paths = {violation.path for violation in inherited}
        untouched = self._merge_base.untouched(paths, self._candidate.blobs(paths))
        for violation in inherited:
            record_is_rewritten = violation.located.path in self._rewritten
            if record_is_rewritten or violation.path not in untouched:
                violations.append(violation)

        # A file that several records freeze alike is reported once.
        distinct = {(each.path, each.recorded): each for each in violations}
        return list(distinct.values())

    def _record_changed(self, theirs: LocatedRecord) -> Finding:
        name = theirs.record.name
        change = "edited" if theirs.path in self._ours.blobs else "deleted or moved"
        message = f"the record that freezes `{name}` was {change}"
        hint = (
            f"Restore it: {restore_command(self._base.commit, theirs.path)}\n"
            "To stop gating on the suite, first merge its retirement, "
            "which a maintainer must approve: "
            f"{retire_command(name)}\n"
            f"{supersede_hint(name)}"
        )
        return Finding("record-changed", "error", message, theirs.path, hint=hint)

    def _new_retirements(self) -> list[Finding]:
        """Retiring is the one way out of a freeze, so a reviewer must see it."""
        gating = {
            located.freeze_id
            for located in self._theirs.frozen.values()
            if not self._theirs.retires(located)
        }
        gating |= {self._ours.frozen[path].freeze_id for path in self._revised}
        findings = []
        for path, (freeze_id, record) in self._ours.retirements.items():
            if freeze_id in gating and path not in self._theirs.blobs:
                findings.append(retirement_finding(record.name, record.reason, path))
        return findings

    def _changes_to_sealed_files(self) -> list[Finding]:
        """None may be edited, and a frozen suite loses one only by a revision."""
        ours, theirs = self._ours.files, self._theirs.files
        base = self._base.commit
        sealed = filter(is_sealed, theirs)
        differing = {path for path in sealed if ours.get(path) != theirs[path]}
        findings = []
        for path in sorted(differing - self._merge_base.untouched(differing, ours)):
            file = sealed_file(path)
            record = self._theirs.frozen.get(file.record_path) if file else None
            is_gone = path not in ours
            if record and self._theirs.retires(record):
                continue
            if is_gone and self._merge_base.is_hidden:
                raise _too_shallow(path)
            if is_gone and (record is None or record.path in self._revised):
                findings.append(removal_finding(path))
            else:
                findings.append(changed_finding(path, base, is_gone=is_gone))
        return findings

    def _refuse_unreadable_records(self) -> None:
        errors = {}
        # These are reported as changed or forged.
        changed = self._rewritten | self._revisions.edited()
        for path, error in self._ours.unreadable.items():
            if path not in changed:
                errors[path] = error
        for path, error in self._theirs.unreadable.items():
            folder = path.rpartition("/")[0]
            freezes_a_suite = folder.endswith(f"{FOLDER}/frozen")
            # The change that repairs the base's damage must be able to land.
            needs_repair = freezes_a_suite and path not in self._ours.frozen
            if needs_repair or error.rule == "record-too-new":
                errors.setdefault(path, error)
        if errors:
            raise InputError(*errors.values())


def _too_shallow(path: str) -> InputError:
    message = (
        "the base has this record, "
        "and the clone is too shallow to tell whether the change dropped it"
    )
    hint = (
        "Fetch the history with `git fetch --unshallow`, "
        "or merge the base into this branch."
    )
    return input_error("shallow-history", message, path=path, hint=hint)
