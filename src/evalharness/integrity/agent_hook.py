"""Reminds a coding agent, as it works, of what is not its to change.

Claude Code and Codex send the same events, and take the same replies. This is no
defence: what it misses, `verify` and the gate in CI find.
"""

import glob
import os
import re
import shlex
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any, NamedTuple

from evalharness.findings import shorten
from evalharness.integrity.records import FOLDER, read_records
from evalharness.integrity.verify import verify
from evalharness.system.files import real_path
from evalharness.system.git import Repo

_EDITING_TOOLS = {"Edit", "MultiEdit", "Write", "NotebookEdit"}

_FROZEN = (
    "{path} is frozen in the eval suite `{suite}`. Leave it, and change the code. "
    "New cases can go in a new suite. If a case is wrong, tell the user which and why: "
    "a maintainer must approve a revision."
)
_RECORD = (
    "{path} holds evalharness's records, which only its commands write. "
    "Leave it, and change the code. If that cannot be done, tell the user why."
)
_APPROVAL = (
    "Only a person may approve a change to how the evals judge it. "
    "Tell the user what needs approval and why, and leave the approving to them."
)
_SEALED = (
    "The sealed eval cases and their key are kept from whoever writes the code. "
    "Work with the open cases, by `evalharness run`. CI measures the sealed ones."
)
_NOT_AS_RECORDED = (
    "Frozen eval content is not as recorded: {paths}. `evalharness verify` shows the "
    "difference. If you made it, undo it, and change the code instead. "
    "If you did not, or the user asked for it, leave it and tell the user."
)

# `/evalharness approve`, before a commit or a substitution that gives one.
_APPROVAL_LINE = re.compile(r"/evalharness\s+approve\s+[\"']?(?:[0-9a-fA-F]{12}|[$`])")
_SEAL_KEY = "EVALHARNESS_SEAL_KEY"
# The line of a patch that names a file, such as `*** Update File: app.py`.
_PATCHED_FILE = re.compile(
    r"^[ \t]*\*\*\* (Add File|Update File|Delete File|Move to): (.+)$", re.MULTILINE
)
# From `<<EOF` to the line `EOF`. What else the first line holds is still a command.
_HERE_DOCUMENT = re.compile(
    r"<<-?[ \t]*(['\"]?)(?P<end>\w++)\1(?P<rest>[^\n]*+)\n.*?^\t*(?P=end)$",
    re.MULTILINE | re.DOTALL,
)
_SHELL_TOKEN = re.compile(
    r"""
      \#[^\n]*                                  # a comment
    | (?P<redirect> [\d&]?>[>|&]? | <+ )
    | (?P<end> [;&|()\n] )
    | (?P<word> (?: [^\s'"\\;&|()<>] | \\. | '[^']*+' | "(?:[^"\\]|\\.)*+" )++ )
    """,
    re.VERBOSE | re.DOTALL,
)
_IN_PLACE = re.compile(r"-[a-zA-Z]*i.*|--in-place.*")  # `-i`, `-pi`, `-i.bak`
# What may stand before a command's program: `sudo`, `then`, `LANG=C`.
_PRELUDE = re.compile(r"sudo|env|command|git|then|else|do|\{|\w+=.*")


class _Touched(NamedTuple):
    path: Path
    is_removed: bool = False


class _ShellCommand(NamedTuple):
    words: list[str]
    outputs: list[str]  # the files that it is redirected to


def answer(event: Mapping[str, Any]) -> dict[str, Any] | None:
    """The reply, or None to let the agent go on. Raises InputError."""
    name = event.get("hook_event_name")
    folder = Path(_text(event, "cwd")).absolute()
    if name == "PreToolUse" and (reason := _why_refused(event, folder)):
        decision = {
            "hookEventName": name,
            "permissionDecision": "deny",
            "permissionDecisionReason": reason,
        }
        return {"hookSpecificOutput": decision}
    # An agent is sent back once, and only if it will tell us that it has been.
    is_first_stop = name == "Stop" and event.get("stop_hook_active") is False
    if is_first_stop and (reason := _why_not_done(folder)):
        return {"decision": "block", "reason": reason}
    return None


def _text(table: Any, key: str) -> str:
    """Empty for anything that a path or a command cannot be."""
    value = table.get(key) if isinstance(table, Mapping) else None
    if not isinstance(value, str) or "\0" in value:
        return ""
    return value.encode(errors="replace").decode()  # JSON allows half a character


def _why_not_done(folder: Path) -> str | None:
    repo = Repo.find(folder)
    findings = verify(repo).findings if repo else []
    paths = {each.path or "a tag" for each in findings if each.severity == "error"}
    if not paths:
        return None
    return _NOT_AS_RECORDED.format(paths=shorten(", ".join(sorted(paths)), 1000))


def _why_refused(event: Mapping[str, Any], folder: Path) -> str | None:
    tool = _text(event, "tool_name")
    arguments = event.get("tool_input")
    command = _text(arguments, "command")
    touched = list(_touched_by_patch(command, folder))  # a shell may apply one too
    if tool in _EDITING_TOOLS:
        if file := _text(arguments, "file_path") or _text(arguments, "notebook_path"):
            touched.append(_Touched(folder / file))
    elif tool == "Bash":
        if reason := _why_not_for_agents(command):
            return reason
        touched += _touched_by_shell(command, folder)
    return next(filter(None, map(_why_protected, touched)), None)


def _why_not_for_agents(script: str) -> str | None:
    if _APPROVAL_LINE.search(script):
        return _APPROVAL
    if _SEAL_KEY in script:
        return _SEALED
    for command in _shell_commands(script):
        programs = [os.path.basename(word) for word in command.words]
        if "evalharness" not in programs:  # it may follow `uv run` or `python -m`
            continue
        arguments = command.words[programs.index("evalharness") + 1 :]
        if "--approved" in arguments:
            return _APPROVAL
        if "--sealed" in arguments or arguments[:1] == ["unseal"]:
            return _SEALED
    return None


def _why_protected(touched: _Touched) -> str | None:
    path = real_path(touched.path)
    for root in path.parents:
        if not os.path.isdir(root / FOLDER):
            continue
        inside = path.relative_to(root)
        if touched.is_removed and inside.is_relative_to(f"{FOLDER}/accepted"):
            return None  # to take a waiver back is honest work
        if inside.is_relative_to(FOLDER):
            return _RECORD.format(path=inside)
        for record in read_records(root).active().values():
            frozen = [*record.files, *record.extras, *record.absent]
            is_within = any(inside.is_relative_to(each) for each in frozen)
            holds_one = any(inside in Path(each).parents for each in record.files)
            if is_within or (holds_one and touched.is_removed):
                return _FROZEN.format(path=inside, suite=record.name)
    return None


def _touched_by_patch(patch: str, folder: Path) -> Iterator[_Touched]:
    for action, file in _PATCHED_FILE.findall(patch):
        yield _Touched(folder / file.strip(), is_removed=action == "Delete File")


def _touched_by_shell(script: str, folder: Path) -> Iterator[_Touched]:
    """Only by the commonest ways to write a file, so that reading is never refused."""
    for command in _shell_commands(script):
        yield from (_Touched(folder / file) for file in command.outputs)
        words = command.words
        while words and _PRELUDE.fullmatch(words[0]):
            words = words[1:]
        if not words:
            continue
        program = os.path.basename(words[0])
        options = [word for word in words[1:] if word.startswith("-")]
        paths = [
            folder / path
            for word in words[1:]
            if word not in options
            for path in glob.glob(word, root_dir=folder) or [word]
        ]
        if program == "cd" and paths:
            folder = paths[0]
        else:
            yield from _touched_by_program(program, options, paths)


def _touched_by_program(
    program: str, options: list[str], paths: list[Path]
) -> Iterator[_Touched]:
    is_in_place = program in ("sed", "perl") and any(map(_IN_PLACE.fullmatch, options))
    if is_in_place or program in ("tee", "truncate"):
        yield from map(_Touched, paths)
    elif program == "rm":
        yield from (_Touched(path, is_removed=True) for path in paths)
    elif program in ("cp", "mv") and paths:
        *sources, target = paths
        for source in sources:
            yield _Touched(target / source.name if os.path.isdir(target) else target)
            if program == "mv":
                yield _Touched(source, is_removed=True)


def _shell_commands(script: str) -> Iterator[_ShellCommand]:
    script = _HERE_DOCUMENT.sub(r"\g<rest>", script).replace("\\\n", "")
    command = _ShellCommand([], [])
    redirect = ""
    for token in _SHELL_TOKEN.finditer(f"{script}\n"):
        if token["end"]:
            yield command
            command = _ShellCommand([], [])
        elif token["word"]:
            word = "".join(shlex.split(token["word"]))
            if ">" in redirect:
                command.outputs.append(word)
            elif not redirect:
                command.words.append(word)
        redirect = token["redirect"] or ""
