"""Holds a candidate to the base's records, to its own, and to their tags."""

from collections.abc import Iterable, Iterator

from evalharness.findings import (
    Finding,
    InputError,
    count,
    has_errors,
    input_error,
    shorten,
)
from evalharness.git import Repo
from evalharness.integrity.history import Fork, default_base, short_name
from evalharness.integrity.ledger import Ledger
from evalharness.integrity.records import FOLDER, Record
from evalharness.integrity.remedies import record_changed
from evalharness.integrity.seals import Breach, Identity, LocatedRecord, find_breaches
from evalharness.integrity.snapshots import Commit, Index, Snapshot, Store, WorkingTree
from evalharness.integrity.tags import check_tags, forged_record
from evalharness.results import Result, Side

_BASE_MISSING = Finding(
    "base-missing",
    "warning",
    "this clone lacks the default branch, so a record that a commit dropped or rewrote would not show",
    hint="Fetch that branch and name it with `--base`, or with `git remote set-head origin BRANCH`.",
)


def verify(
    repo: Repo,
    *,
    base: str | None = None,
    head: str | None = None,
    staged: bool = False,
) -> Result:
    """Check `head`, else the index if `staged`, else the working tree. Raises InputError."""
    if repo.bare and head is None:
        message = "a bare repository has no working tree or index"
        raise input_error(
            "usage", message, hint="Name the commit to check with `--head`."
        )
    store = Store(repo)
    base_name = default_base(repo) if base is None else base
    given = [None if ref is None else repo.require_commit(ref) for ref in (base, head)]
    base_commit, head_commit = repo.commits(given[0] or base_name, given[1] or "HEAD")
    tip = Commit(store, base_commit)
    candidate = (
        Commit(store, head_commit)
        if head
        else Index(store)
        if staged
        else WorkingTree(store)
    )
    check = _Check(candidate, tip, Fork(tip, head_commit, uncommitted=not head))
    findings = check.findings()
    if base is None and base_name == "HEAD" and repo.default_remote():
        findings.append(_BASE_MISSING)
    broken = has_errors(findings)
    where = short_name(head) if head else "the index" if staged else "the working tree"
    against = f", checked against {short_name(base_name)}" if tip.commit else ""
    return Result(
        command="verify",
        verdict="integrity" if broken else "pass",
        summary=f"{_outcome(len(check.own) + len(check.inherited), broken)} in {where}{against}.",
        base=Side(tip.commit) if tip.commit else None,
        head=Side(head_commit),
        findings=findings,
    )


def check_own_records(
    repo: Repo, prefix: str, records: Iterable[Record]
) -> dict[str, list[Finding]]:
    """How the working tree differs from each record, by name. An empty list means that it does not."""
    tree = WorkingTree(Store(repo))
    seals = [LocatedRecord(prefix, record) for record in records]
    breaches = list(find_breaches(tree, seals))
    found = {}
    for seal in seals:
        forged = (
            []
            if seal.record.matches_its_tag_name
            else [forged_record(tree.store, seal)]
        )
        found[seal.record.name] = (
            _explained([b for b in breaches if b.seal is seal], tree, None) + forged
        )
    return found


def _outcome(suites: int, broken: bool) -> str:
    if broken:
        return "Frozen content is not as recorded"
    return f"{count(suites, 'frozen suite')} intact" if suites else "Nothing is frozen"


def _explained(
    breaches: list[Breach], candidate: Snapshot, base: Commit | None
) -> list[Finding]:
    if not breaches:
        return []
    from evalharness.integrity.explain import (
        explain_breaches,  # loads the parsers; a clean run must not
    )

    return explain_breaches(breaches, candidate, base)


class _Check:
    """Sorts the records of the candidate (ours) and the base (theirs) by how each binds the candidate."""

    def __init__(self, candidate: Snapshot, base: Commit, fork: Fork) -> None:
        self.candidate, self.base, self.fork = candidate, base, fork
        self.ours, self.theirs = Ledger(candidate), Ledger(base)
        binding = {
            path: seal for path, seal in self.theirs.seals.items() if self._binds(seal)
        }
        # The base's records that we do not hold as they are: either we changed them, or we are older.
        self.inherited = {
            path: seal for path, seal in binding.items() if not self._shares(path)
        }
        self.rewritten = self.inherited.keys() - fork.untouched(
            self.inherited, self.ours.blobs
        )
        retired = self._retirements_in_effect()
        self.own = [
            seal
            for path, seal in self.ours.seals.items()
            if path not in self.rewritten
            and seal.identity not in retired
            and (path in binding or not self.ours.retires(seal))
        ]

    def findings(self) -> list[Finding]:
        self._refuse_unreadable()
        # With no merge base, a record that we lack may be newer than we are, or dropped by us.
        doubtful = {
            path
            for path in self.rewritten
            if path not in self.ours.blobs and self.fork.is_hidden
        }
        rewritten = [self.inherited[path] for path in sorted(self.rewritten - doubtful)]
        breaches = [
            breach for breach in self._breaches() if breach.seal.path not in doubtful
        ]
        findings = [
            *_explained(breaches, self.candidate, self.base),
            *(
                record_changed(
                    seal, self.base, dropped=seal.path not in self.ours.blobs
                )
                for seal in rewritten
            ),
            *check_tags(self.candidate.store, self.own),
            *self._retiring(),
        ]
        if doubtful and not has_errors(findings):
            raise _too_shallow(min(doubtful))
        return findings

    def _retiring(self) -> Iterator[Finding]:
        """Retiring is the one way out of a freeze, so it must not pass a reviewer unseen."""
        gating = {
            seal.identity
            for seal in self.theirs.seals.values()
            if not self.theirs.retires(seal)
        }
        for path, (identity, reason) in self.ours.retirements.items():
            if identity in gating and path not in self.theirs.blobs:
                message = f"this change retires `{identity[1]}`: {shorten(reason, 200)}"
                hint = "It gates this change, and none after it."
                yield Finding("suite-retired", "warning", message, path, hint=hint)

    def _shares(self, path: str) -> bool:
        return self.ours.blobs.get(path) == self.theirs.blobs[path]

    def _binds(self, seal: LocatedRecord) -> bool:
        """A record that was forged on the base gives way to the one that its tag is named for."""
        if self.theirs.retires(seal):
            return False
        ours = self.ours.seals.get(seal.path)
        if not ours or self._shares(seal.path) or seal.record.matches_its_tag_name:
            return True
        return not (
            ours.record.tag == seal.record.tag and ours.record.matches_its_tag_name
        )

    def _retirements_in_effect(self) -> set[Identity]:
        """The base's, but for those that we take back."""
        lacking = self.theirs.retirements.keys() - self.ours.retirements.keys()
        revoked = lacking - self.fork.untouched(lacking, self.ours.blobs)
        return {
            identity
            for path, (identity, _) in self.theirs.retirements.items()
            if path not in revoked
        }

    def _breaches(self) -> list[Breach]:
        """All that break our own records; of those that break the base's, only what we changed."""
        own = list(find_breaches(self.candidate, self.own))
        inherited = list(find_breaches(self.candidate, self.inherited.values()))
        paths = {breach.path for breach in inherited}
        untouched = self.fork.untouched(paths, self.candidate.blobs(paths))
        changed = [
            each
            for each in inherited
            if each.path not in untouched or each.seal.path in self.rewritten
        ]
        return list(
            {(each.path, each.recorded): each for each in (*own, *changed)}.values()
        )

    def _refuse_unreadable(self) -> None:
        errors = {
            path: error
            for path, error in self.ours.unreadable.items()
            if path not in self.rewritten
        }
        for path, error in self.theirs.unreadable.items():
            # The change that mends the base's damage must be able to land.
            mended = path in self.ours.seals or not path.rpartition("/")[0].endswith(
                f"{FOLDER}/frozen"
            )
            if not mended or error.rule == "record-too-new":
                errors.setdefault(path, error)
        if errors:
            raise InputError(*errors.values())


def _too_shallow(path: str) -> InputError:
    return input_error(
        "shallow-history",
        "the base has this record, and the clone is too shallow to tell whether the change dropped it",
        path=path,
        hint="Fetch the history with `git fetch --unshallow`, or merge the base into this branch.",
    )
