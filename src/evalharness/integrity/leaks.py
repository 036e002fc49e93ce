"""Finds frozen cases that a change writes into its code or its prompts.

Some files hold cases for honest reasons. Only a file's path can excuse it, and only
until the code under test opens it, which compare/opened_cases.py sees.
"""

import posixpath
import re
from collections import Counter, defaultdict
from collections.abc import Collection, Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from evalharness.findings import Finding, shorten
from evalharness.formats.recognising import SUITE_SUFFIXES, TABLE_SUFFIXES
from evalharness.integrity.case_texts import CaseText, TextSearch
from evalharness.integrity.records import project_prefix
from evalharness.integrity.snapshots import (
    LIST_UNTRACKED,
    RAW_DIFF,
    REGULAR_MODES,
    Blob,
    parse_raw_diff,
)
from evalharness.suites.suite import Suite
from evalharness.system.files import decode_lossy
from evalharness.system.git import Repo

MAX_FINDINGS = 100

# Unit tests and manuals give inputs and right answers for honest reasons.
_TEST = re.compile(
    r"""
      (^|/) (tests?|__tests__|__snapshots__|specs?) /  # tests/helpers.py
    | (^|/) test_ [^/]* $                              # test_cart.py
    | [._] (test|spec) \.\w+ $                         # cart.spec.ts
    """,
    re.VERBOSE,
)
# Any other Markdown may be a prompt.
_MANUAL = re.compile(
    r"""
      (^|/) (readme|changelog|changes|history|news|contributing) [^/]* \.md $
    | (^|/) (docs?|\.changeset) / .* \.mdx? $
    | \. (rst|adoc) $
    """,
    re.VERBOSE | re.IGNORECASE,
)
_IN_FIXTURES = re.compile(r"(^|/)fixtures/[^/]+$")  # where a suite needs no entry
_REPORT_SUFFIXES = (".md", ".html", ".xml")

# A comparison sees whether such a source file is part of the code under test.
_WATCHED = re.compile(r"\.(py|[cm]?[jt]sx?)$")
_OTHER_SOURCE = re.compile(r"\.(go|rs|rb|java|kt|scala|cs|php|swift|exs?|c|cc|cpp)$")
_COMMENT = re.compile(r"\s*(#|//|/?\*)")

_MAX_BYTES = 4 * 2**20  # anything larger is data, not source
_FILES_AT_ONCE = 200  # bounds the memory that a large change takes


class EditedFile(NamedTuple):
    """A file that the change touches, as it was and as it is."""

    path: str
    old: bytes  # empty where there is no file, or a huge one
    new: bytes
    is_untracked: bool


class Leak(NamedTuple):
    finding: Finding
    suite: str  # its file
    case_ids: Collection[str]


class Leaks(NamedTuple):
    findings: list[Finding]
    case_ids: dict[str, set[str]]  # by the suite's file; not limited as findings are
    # Each counts once the code under test opens the file that its finding names.
    if_opened: Sequence[Leak] = ()


class _Paste(NamedTuple):
    path: str
    line_number: int
    line: str  # normalized
    is_excused: bool


def find_leaks(
    repo: Repo,
    suites: Sequence[Suite],
    base: str,
    head: str | None,
    ignore: Collection[str],
) -> Leaks:
    """For the change from `base` to `head`, or to the working tree.

    `ignore` has the files that the config and the records name.
    """
    search = TextSearch(suites)
    leaks: list[Leak] = []
    if_opened: list[Leak] = []
    before: dict[CaseText, list[_Paste]] = defaultdict(list)
    after: dict[CaseText, list[_Paste]] = defaultdict(list)
    for edit in _edited_files(repo, base, head):
        for content, pastes in ((edit.old, before), (edit.new, after)):
            for line_number, text, line in search.find(content):
                is_excused = edit.path in ignore or _is_excused(edit, text)
                pastes[text].append(_Paste(edit.path, line_number, line, is_excused))
        can_wait = _WATCHED.search(edit.path) or _TEST.search(edit.path)
        (if_opened if can_wait else leaks).extend(_peeks(suites, edit))

    for text, pastes_now in after.items():
        for paste in _new_in_code(before[text], pastes_now):
            leaks.append(_pasted(text, paste))
        for paste in _new_in_excused(before[text], pastes_now):
            if_opened.append(_pasted(text, paste))

    case_ids: dict[str, set[str]] = defaultdict(set)
    for leak in leaks:
        case_ids[leak.suite].update(leak.case_ids)
    if_opened = [_once_opened(leak) for leak in if_opened]
    return Leaks(findings_of(leaks), case_ids, sorted(if_opened, key=_by_place))


def findings_of(leaks: Collection[Leak]) -> list[Finding]:
    return [leak.finding for leak in sorted(leaks, key=_by_place)[:MAX_FINDINGS]]


def _by_place(leak: Leak) -> tuple[str, int, str]:
    return leak.finding.path or "", leak.finding.line or 0, leak.finding.message


def _is_excused(edit: EditedFile, text: CaseText) -> bool:
    path = edit.path.lower()
    is_record = project_prefix(edit.path) is not None
    is_data = path.endswith((*SUITE_SUFFIXES, *TABLE_SUFFIXES))
    may_be_suite = is_data and _IN_FIXTURES.search(path)
    # Such as a saved result, or the table that the suite was imported from.
    lies_around = edit.is_untracked and (is_data or path.endswith(_REPORT_SUFFIXES))
    if is_record or may_be_suite or lies_around:
        return True
    # Any file of a corpus can attract a query, and not every searcher is watched.
    if text.role == "the query" and text.size == "sentence":
        return False
    is_manual = _MANUAL.search(path) and "prompt" not in path
    return bool(is_manual or _TEST.search(edit.path))


def _peeks(suites: Sequence[Suite], edit: EditedFile) -> Iterator[Leak]:
    sources = decode_lossy(edit.old), decode_lossy(edit.new)
    for suite in suites:
        for file in {suite.document.path, suite.cases_file}:
            if peek := find_peek(file, edit.path, *sources):
                yield Leak(peek, suite.document.path, [case.id for case in suite.cases])


def _new_in_code(before: list[_Paste], after: list[_Paste]) -> list[_Paste]:
    """Text that was moved or reformatted is not new, unless it had been excused."""
    before = [paste for paste in before if not paste.is_excused]
    after = [paste for paste in after if not paste.is_excused]
    if len(after) <= len(before):
        return []
    old_count = Counter(paste.path for paste in before)
    gained = Counter(paste.path for paste in after) - old_count
    old_lines = {paste.line for paste in before}
    new_lines_first = sorted(after, key=lambda paste: paste.line in old_lines)
    return _first_in_each_file(
        [each for each in new_lines_first if each.path in gained]
    )


def _new_in_excused(before: list[_Paste], after: list[_Paste]) -> list[_Paste]:
    if not all(paste.is_excused for paste in before):  # the code knew it already
        return []
    old_paths = {paste.path for paste in before}
    return _first_in_each_file(
        [paste for paste in after if paste.is_excused and paste.path not in old_paths]
    )


def _first_in_each_file(pastes: list[_Paste]) -> list[_Paste]:
    first_by_path: dict[str, _Paste] = {}
    for paste in pastes:
        first_by_path.setdefault(paste.path, paste)
    return list(first_by_path.values())


def _pasted(text: CaseText, paste: _Paste) -> Leak:
    message = (
        f"this change adds {text.role} of frozen case `{text.case}` ({text.suite}): "
        f"{shorten(text.text)}"
    )
    hint = (
        "Code that knows a case's text can pass it without being any better. "
        "Solve the general problem."
    )
    finding = Finding(
        "case-leaked",
        "warning",
        message,
        path=paste.path,
        line=paste.line_number,
        case=text.case,
        hint=hint,
    )
    return Leak(finding, text.suite, [text.case])


def _once_opened(leak: Leak) -> Leak:
    message = f"the code under test opens this file, and {leak.finding.message}"
    return leak._replace(finding=replace(leak.finding, message=message))


def find_peek(suite_file: str, path: str, old: str, new: str) -> Finding | None:
    """`old` and `new` are the text of the file at `path`, before and after."""
    is_source = _WATCHED.search(path) or _OTHER_SOURCE.search(path)
    if not is_source or _line_naming(suite_file, path, old):
        return None
    line = _line_naming(suite_file, path, new)
    if line is None:
        return None
    message = f"this change makes the code name the frozen file `{suite_file}`"
    hint = "Code that reads a suite has its answers. Give it data of its own."
    return Finding("case-leaked", "warning", message, path, line, hint=hint)


def _line_naming(suite_file: str, path: str, source: str) -> int | None:
    folder, name = posixpath.split(suite_file)
    if name not in source:
        return None
    # A path may be built in steps. Without the folder, `data.json` is another file.
    is_beside = posixpath.dirname(path) == folder
    if not is_beside and posixpath.basename(folder) not in source:
        return None
    in_a_string = re.compile(rf"""["'`/\\]{re.escape(name)}["'`]""")
    for number, line in enumerate(source.splitlines(), 1):
        runs_us = "evalharness" in line
        if in_a_string.search(line) and not _COMMENT.match(line) and not runs_us:
            return number
    return None


def _edited_files(repo: Repo, base: str, head: str | None) -> Iterator[EditedFile]:
    """With no `head`, the new content is the working tree's.

    It reads whole files, since a change can hide a file from `git diff` in its own
    `.gitattributes`.
    """
    untracked = set() if head else set(repo.nul_fields(*LIST_UNTRACKED, "-z"))
    diff = (
        ["diff-tree", *RAW_DIFF, base, head]
        if head
        else ["diff-index", *RAW_DIFF, base]
    )
    oids = dict.fromkeys(sorted(untracked), ("", ""))
    for path, old_blob, new_blob in parse_raw_diff(repo.nul_fields(*diff, "--")):
        oids[path] = (_file_oid(old_blob), _file_oid(new_blob) if head else "")

    paths = list(oids)
    for start in range(0, len(paths), _FILES_AT_ONCE):
        batch = paths[start : start + _FILES_AT_ONCE]
        contents = _read_small_blobs(
            repo, {oid for path in batch for oid in oids[path]}
        )
        for path in batch:
            old, new = (contents.get(oid, b"") for oid in oids[path])
            if not head:
                new = read_small_file(repo.top / path)
            yield EditedFile(path, old, new, path in untracked)


def _file_oid(blob: Blob) -> str:
    return blob.oid if blob.mode in REGULAR_MODES else ""


def _read_small_blobs(repo: Repo, oids: set[str]) -> dict[str, bytes]:
    names = "".join(f"{oid}\n" for oid in oids if oid).encode()
    row_format = "--batch-check=%(objectname) %(objectsize)"
    small = []
    for row in repo.text("cat-file", row_format, stdin=names).splitlines():
        oid, size = row.split()  # the size may be the word `missing`
        if size.isdigit() and int(size) <= _MAX_BYTES:
            small.append(oid)
    return repo.objects(small)


def read_small_file(file: Path) -> bytes:
    try:
        is_regular = file.is_file() and not file.is_symlink()
        if not is_regular or file.stat().st_size > _MAX_BYTES:
            return b""
        return file.read_bytes()
    except OSError:
        return b""
