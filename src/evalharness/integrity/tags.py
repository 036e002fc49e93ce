"""The tag of a frozen suite: an annotated tag on a parentless commit that holds just the frozen files."""

from collections.abc import Collection

from evalharness.findings import Finding
from evalharness.git import Repo
from evalharness.integrity.remedies import RESTORE, Archive, pathspec, successor
from evalharness.integrity.seals import LocatedRecord
from evalharness.integrity.snapshots import (
    RAW,
    Blob,
    Fingerprint,
    Store,
    empty_tree,
    raw_changes,
)


def list_tags(repo: Repo) -> dict[str, str]:
    """Each of our tags and the tree of its commit, which is empty for a tag on anything else."""
    listing = repo.text(
        "for-each-ref",
        "--format=%(refname:strip=2) %(tree)%(*tree)",
        "refs/tags/evals/",
    )
    return dict(line.split(" ") for line in listing.split("\n") if line)


def _read_trees(store: Store, trees: set[str]) -> dict[str, dict[str, Fingerprint]]:
    """`ls-tree` takes one tree a call, but `diff-tree` can compare any number with the empty one."""
    pairs = "".join(f"{empty_tree(tree)} {tree}\n" for tree in trees if tree).encode()
    fields = (
        store.repo.text("diff-tree", "--stdin", *RAW, stdin=pairs).split("\0")[:-1]
        if pairs
        else []
    )
    found: dict[str, dict[str, Blob]] = {tree: {} for tree in trees}
    for details, (path, _, blob) in zip(fields[::2], raw_changes(fields), strict=True):
        if heading := details.rpartition("\n")[
            0
        ]:  # each pair is echoed before its first file
            files = found[heading.split()[-1]]
        files[path] = blob
    store.load(blob.oid for files in found.values() for blob in files.values())
    return {tree: store.fingerprints(files) for tree, files in found.items()}


def check_tags(store: Store, seals: Collection[LocatedRecord]) -> list[Finding]:
    if not seals:
        return []
    present = list_tags(store.repo)
    trees = _read_trees(
        store,
        {present[seal.record.tag] for seal in seals if seal.record.tag in present},
    )
    findings = []
    for seal in seals:
        if not seal.record.matches_its_tag_name:
            findings.append(forged_record(store, seal))
        elif seal.record.tag not in present:
            findings.append(_missing(seal, present))
        elif (held := trees[present[seal.record.tag]]) != seal.record.files:
            findings.append(_moved(seal, held))
    return findings


def forged_record(store: Store, seal: LocatedRecord) -> Finding:
    commit = Archive(store).true_record(seal)
    source = commit[:12] if commit else "COMMIT_THAT_ADDED_IT"
    paths = " ".join(map(pathspec, (seal.path, seal.prefix + seal.record.suite)))
    hint = f"Restore it and the suite: {RESTORE.format(source)} {paths}\n{successor(seal.record)}"
    message = f"the record was edited: its hashes are not those that {seal.record.tag} is named for"
    return Finding("tag-mismatch", "error", message, seal.path, hint=hint)


def _moved(seal: LocatedRecord, held: dict[str, Fingerprint]) -> Finding:
    tag, files = seal.record.tag, seal.record.files
    first = min(path for path in {*held, *files} if held.get(path) != files.get(path))
    hint = f"The record is right, so make the tag again: git tag -d {tag} && evalharness tags"
    message = (
        f"the tag {tag} holds other content than this record, starting with {first}"
    )
    return Finding("tag-mismatch", "error", message, seal.path, hint=hint)


def _missing(seal: LocatedRecord, present: Collection[str]) -> Finding:
    record = seal.record
    hint = "Fetch it with `git fetch --tags`, or make it with `evalharness tags`."
    if others := [
        tag
        for tag in present
        if tag.rpartition("/")[0] == record.tag.rpartition("/")[0]
    ]:
        hint += (
            f"\nThis suite was also frozen with other content, as {', '.join(others)}."
        )
    message = f"this clone lacks the tag {record.tag}; the record still binds"
    return Finding("tag-missing", "warning", message, seal.path, hint=hint)
