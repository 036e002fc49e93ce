"""The tag of a frozen suite: an annotated tag on a parentless commit that holds just the frozen files."""

import os
from collections.abc import Collection

from evalharness.findings import Finding
from evalharness.git import Repo
from evalharness.integrity.remedies import RESTORE, Archive, pathspec, successor
from evalharness.integrity.seals import Seal
from evalharness.integrity.snapshots import Blob, Fingerprint, Store, object_id


def list_tags(repo: Repo) -> list[str]:
    return repo.text("for-each-ref", "--format=%(refname:strip=2)", "refs/tags/evals/").splitlines()


def tagged_files(store: Store, tags: Collection[str]) -> dict[str, dict[str, Fingerprint]]:
    """What each of these tags holds, in a fixed number of git calls. They must exist."""
    if not tags:
        return {}
    names = os.fsencode("".join(f"refs/tags/{tag}^{{tree}}\n" for tag in tags))
    answers = store.repo.text("cat-file", "--batch-check=%(objectname)", stdin=names).split("\n")
    trees = {tag: tree for tag, tree in zip(tags, answers, strict=True) if not tree.endswith(" missing")}
    blobs = _list_trees(store.repo, set(trees.values()))
    store.load(blob.oid for files in blobs.values() for blob in files.values())
    return {tag: store.fingerprints(blobs[trees[tag]]) if tag in trees else {} for tag in tags}


def _list_trees(repo: Repo, trees: set[str]) -> dict[str, dict[str, Blob]]:
    """`ls-tree` takes one tree a call, but `diff-tree` can compare any number with the empty one."""
    pairs = "".join(f"{object_id('tree', b'', len(tree))} {tree}\n" for tree in trees)
    output = repo.run("diff-tree", "--stdin", "-r", "-z", "--raw", "--no-abbrev", stdin=pairs.encode())
    fields = os.fsdecode(output).split("\0")
    found: dict[str, dict[str, Blob]] = {tree: {} for tree in trees}
    files: dict[str, Blob] = {}
    for details, path in zip(fields[::2], fields[1::2], strict=False):
        *headings, change = details.split("\n")
        if headings:
            files = found[headings[-1].split()[1]]
        _, mode, _, oid, _ = change.split()
        files[path] = Blob(mode, oid)
    return found


def check_tags(store: Store, seals: Collection[Seal]) -> list[Finding]:
    if not seals:
        return []
    present = list_tags(store.repo)
    held = tagged_files(store, {seal.record.tag for seal in seals}.intersection(present))
    findings = []
    for seal in seals:
        if not seal.record.matches_its_tag_name:
            findings.append(_forged(store, seal))
        elif seal.record.tag not in held:
            findings.append(_missing(seal, present))
        elif held[seal.record.tag] != seal.record.files:
            findings.append(_moved(seal, held[seal.record.tag]))
    return findings


def _forged(store: Store, seal: Seal) -> Finding:
    commit = Archive(store).true_record(seal)
    source = commit[:12] if commit else "COMMIT_THAT_ADDED_IT"
    paths = " ".join(map(pathspec, (seal.path, seal.prefix + seal.record.suite)))
    hint = f"Restore it and the suite: {RESTORE.format(source)} {paths}\n{successor(seal.record)}"
    message = f"the record was edited: its hashes are not those that {seal.record.tag} is named for"
    return Finding("tag-mismatch", "error", message, seal.path, hint=hint)


def _moved(seal: Seal, held: dict[str, Fingerprint]) -> Finding:
    tag, files = seal.record.tag, seal.record.files
    first = min(path for path in {*held, *files} if held.get(path) != files.get(path))
    hint = f"The record is right, so make the tag again: git tag -d {tag} && evalharness tags"
    message = f"the tag {tag} holds other content than this record, starting with {first}"
    return Finding("tag-mismatch", "error", message, seal.path, hint=hint)


def _missing(seal: Seal, present: list[str]) -> Finding:
    record = seal.record
    hint = "Fetch it with `git fetch --tags`, or make it with `evalharness tags`."
    if others := [tag for tag in present if tag.rpartition("/")[0] == record.tag.rpartition("/")[0]]:
        hint += f"\nThis suite was also frozen with other content, as {', '.join(others)}."
    message = f"this clone lacks the tag {record.tag}; the record still binds"
    return Finding("tag-missing", "warning", message, seal.path, hint=hint)
