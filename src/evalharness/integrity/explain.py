"""Findings that say what was done to a frozen file, and lead to restoring it."""

import re
from collections.abc import Iterator, Sequence
from itertools import groupby

from evalharness.findings import Finding, InputError, count
from evalharness.integrity.differences import (
    Difference,
    same,
    suite_differences,
    value_differences,
)
from evalharness.integrity.remedies import Archive, Original, pathspec, successor
from evalharness.integrity.seals import Breach, LocatedRecord
from evalharness.integrity.snapshots import (
    EXECUTABLE,
    PLAIN,
    SUBMODULE,
    SYMLINK,
    Commit,
    Index,
    Snapshot,
)
from evalharness.recognising import SUITE_SUFFIXES
from evalharness.suites.parsing import parse_document

MAX_FINDINGS = 50  # for one file

_FORMATTING = "only its formatting changed"
_KINDS = {
    PLAIN: "a plain file",
    EXECUTABLE: "executable",
    SYMLINK: "a symbolic link",
    SUBMODULE: "a submodule",
}


def explain_breaches(
    breaches: Sequence[Breach], candidate: Snapshot, base: Commit | None
) -> list[Finding]:
    store = candidate.store
    archive = Archive(store, base)
    paths = {breach.path for breach in breaches}
    contents = store.read(candidate.blobs(paths))
    tracked = paths if isinstance(candidate, Commit) else Index(store).blobs(paths)
    findings: list[Finding] = []
    for seal, group in groupby(breaches, lambda breach: breach.seal):
        members = list(group)
        originals = archive.originals(
            seal, [breach.path for breach in members if breach.recorded]
        )
        forward = _way_forward(seal, base)
        for breach in members:
            if not breach.recorded:
                findings.append(_added(breach, breach.path in tracked, forward))
                continue
            original = originals.get(breach.path)
            old = store.contents[original.blob.oid] if original else None
            for rule, message, line, case in _changes(
                breach, old, contents.get(breach.path, b"")
            ):
                hint = _hint(breach, rule, message, original, forward)
                findings.append(
                    Finding(
                        rule, "error", message, breach.path, line, case=case, hint=hint
                    )
                )
    return findings


def _way_forward(seal: LocatedRecord, base: Commit | None) -> str:
    if base and base.commit and not base.blobs([seal.path]):
        return (
            f"{successor(seal.record)}\n"
            "Until its record is merged, a branch may also redo the freeze: evalharness freeze FILE --amend"
        )
    return successor(seal.record)


def _added(breach: Breach, tracked: bool, forward: str) -> Finding:
    record = breach.seal.record
    if breach.path.removeprefix(breach.seal.prefix) in record.absent:
        message = f"this new rubric file would change how the frozen suite `{record.name}` is graded"
    else:
        message = f"the file was added to a folder that is frozen with `{record.name}`"
    command = f"git {'rm -f' if tracked else 'clean -fx'} -- {pathspec(breach.path)}"
    hint = f"Move it elsewhere, or delete it: {command}\n{forward}"
    return Finding("frozen-changed", "error", message, breach.path, hint=hint)


def _hint(
    breach: Breach, rule: str, message: str, original: Original | None, forward: str
) -> str:
    command = (
        original.command
        if original
        else "git fetch --tags, then `evalharness verify` gives the command"
    )
    if message.endswith(_FORMATTING):
        pattern = re.sub(r"[^\w/ -]", r"\\\g<0>", breach.path).replace("'", "''")
        return (
            f"Keep formatters off it. Under the formatter's pre-commit hook, add: exclude: '^{pattern}$'\n"
            f"In .prettierignore, add the line: /{breach.path}\n"
            f"Restore it: {command}\n{forward}"
        )
    if rule == "frozen-deleted":
        retire = "It may go once the suite's retirement (`evalharness retire`) is merged and fetched."
        return f"Restore it: {command}\n{retire}\n{forward}"
    return f"The file is frozen: change the code, not the suite. Restore it: {command}\n{forward}"


def _changes(
    breach: Breach, old: bytes | None, new: bytes
) -> Iterator[tuple[str, str, int | None, str | None]]:
    """The rule, message, line and case of each finding."""
    recorded, found = breach.recorded, breach.found
    owner = f"frozen with `{breach.seal.record.name}`"
    if not (recorded and found):
        yield (
            "frozen-deleted",
            f"the file is {owner}, and was deleted or moved",
            None,
            None,
        )
        return
    if found.mode != recorded.mode:
        kind = _KINDS.get(found.mode, found.mode)
        yield (
            "frozen-changed",
            f"the file is {owner}, and its mode changed: it is now {kind}",
            None,
            None,
        )
    if found.sha256 == recorded.sha256 or found.mode not in (PLAIN, EXECUTABLE):
        return
    if old is None:
        yield (
            "frozen-changed",
            f"the file is {owner}, and its content changed",
            None,
            None,
        )
    elif changes := _parsed_changes(breach, old, new):
        yield from changes
    elif old.split() == new.split():
        yield (
            "frozen-changed",
            f"the file is {owner}, and {_FORMATTING}",
            _first_line(old, new),
            None,
        )
    else:
        yield (
            "frozen-changed",
            f"the file is {owner}, and its content changed",
            _first_line(old, new),
            None,
        )


def _parsed_changes(
    breach: Breach, old: bytes, new: bytes
) -> list[tuple[str, str, int | None, str | None]]:
    record = breach.seal.record
    is_suite = breach.path == breach.seal.prefix + record.suite
    if not is_suite and not breach.path.lower().endswith(SUITE_SUFFIXES):
        return []
    try:
        before, after = (
            parse_document(old, breach.path),
            parse_document(new, breach.path),
        )
    except InputError:
        return []
    if same(before.value, after.value):
        message = f"the file is frozen with `{record.name}`, and {_FORMATTING}"
        return [("frozen-changed", message, _first_line(old, new), None)]
    found = (suite_differences if is_suite else value_differences)(
        before.value, after.value
    )
    if len(found) > MAX_FINDINGS:
        found.sort(key=lambda each: each.rule == "frozen-changed")
        more = count(len(found) - MAX_FINDINGS, "more change")
        found[MAX_FINDINGS:] = [
            Difference("frozen-changed", f"and {more} to this file")
        ]
    return [
        (rule, text, after.locate(keys)[0] if keys else None, case)
        for rule, text, keys, case in found
    ]


def _first_line(old: bytes, new: bytes) -> int:
    before, after = old.split(b"\n"), new.split(b"\n")
    pairs = enumerate(zip(before, after, strict=False), 1)
    return next(
        (number for number, (a, b) in pairs if a != b), min(len(before), len(after))
    )
