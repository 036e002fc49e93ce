"""Hands a superseded suite's entry and its places in groups over to its successor.

The text is edited in place, so that comments and layout stay.
"""

import copy
import json
import re
import tomllib
from typing import Any

from evalharness.integrity.records import Record
from evalharness.suites.project import Project
from evalharness.system.files import CONFIG_FILE, decode

_BARE_KEY = r"[A-Za-z0-9_-]+"
_STRING = r""" "(?:[^"\\]|\\.)*" | '[^']*' """


def handed_over(project: Project, old: str, new: Record) -> str | None:
    """The config's new text; None where its layout defeats us."""
    assert project.config_document is not None
    lines = _config_text(project).split("\n")
    line, _ = project.config_document.locate(["suites", old, "file"])
    lines[line - 1] = _with_file(lines[line - 1], new.suite)
    text = "\n".join(lines)
    text = _with_key_renamed(text, old, new.name)
    text = _with_member_renamed(text, old, new.name)
    wanted = with_entry_moved(project.config_document.value, old, new.name, new.suite)
    return _checked(project, text, wanted)


def regrouped(project: Project, old: str, new: str) -> str | None:
    """Like `handed_over`, where only the groups change."""
    assert project.config_document is not None
    text = _with_member_renamed(_config_text(project), old, new)
    wanted = with_member_moved(project.config_document.value, old, new)
    return _checked(project, text, wanted)


def groups_to_join(project: Project, old: str, new: str) -> list[str]:
    return [
        name
        for name, group in project.config.groups.items()
        if old in group.suites and new not in group.suites
    ]


def with_entry_moved(
    config: dict[str, Any], old: str, new: str, file: str
) -> dict[str, Any]:
    """A copy of a parsed config, in which the suite has a new name and file."""
    moved = with_member_moved(config, old, new)
    entry = moved["suites"].pop(old)
    moved["suites"][new] = {**entry, "file": file}
    return moved


def with_member_moved(config: dict[str, Any], old: str, new: str) -> dict[str, Any]:
    """A copy of a parsed config. A group that already has `new` stays as it is."""
    moved = copy.deepcopy(config)
    for group in moved.get("groups", {}).values():
        if new not in group["suites"]:
            group["suites"] = [new if name == old else name for name in group["suites"]]
    return moved


def _config_text(project: Project) -> str:
    return decode((project.root / CONFIG_FILE).read_bytes(), CONFIG_FILE)


def _checked(project: Project, text: str, wanted: dict[str, Any]) -> str | None:
    """The edits know no TOML, so the parser has the last word."""
    try:
        if tomllib.loads(text) != wanted:
            return None
    except tomllib.TOMLDecodeError:
        return None
    has_crlf = b"\r\n" in (project.root / CONFIG_FILE).read_bytes()
    return text.replace("\n", "\r\n") if has_crlf else text


def _with_file(line: str, file: str) -> str:
    assignment = re.compile(rf"(\bfile \s* = \s*) (?:{_STRING})", re.VERBOSE)
    return assignment.sub(lambda found: found[1] + _quoted(file), line, count=1)


def _with_key_renamed(text: str, old: str, new: str) -> str:
    """In `[suites.OLD]` and `[suites.OLD.gate]`, or as `OLD = {…}` under `[suites]`."""
    key = new if re.fullmatch(_BARE_KEY, new) else _quoted(new)
    name = rf"""(["']?){re.escape(old)}\2(?=\s*[.\]=])"""
    for before in (r"^\s*\[?\s*suites\s*\.\s*", r"^\s*"):
        pattern = re.compile(f"({before}){name}", re.MULTILINE)
        if pattern.search(text):
            return pattern.sub(lambda found: found[1] + key, text)
    return text


def _with_member_renamed(text: str, old: str, new: str) -> str:
    """In a group's `suites = […]`."""
    member = re.compile(rf"""(["']){re.escape(old)}\1""")

    def rename(members: re.Match[str]) -> str:
        if _quoted(new) in members[0] or f"'{new}'" in members[0]:
            return members[0]
        return member.sub(lambda _: _quoted(new), members[0])

    return re.sub(r"\bsuites\s*=\s*\[[^\]]*\]", rename, text)


def _quoted(text: str) -> str:
    return json.dumps(text, ensure_ascii=False)
