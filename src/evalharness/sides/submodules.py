"""Finds a submodule that the change moves, and whose move cannot be measured."""

from pathlib import Path
from typing import NamedTuple

from evalharness.sides.checkout import SUBMODULE_HINT
from evalharness.sides.ignored import repo_at, submodules_in
from evalharness.sides.trees import SetupFailure


class _Submodule(NamedTuple):
    recorded: str  # the commit that the index names
    checked_out: str | None  # None where the folder is empty


def unmeasured_move(base_top: Path, head_top: Path) -> SetupFailure | None:
    on_base = _submodules(base_top)
    for path, head in _submodules(head_top).items():
        if _is_unmeasured(on_base.get(path), head):
            reason = (
                f"the change moves the submodule `{path}`, and a side lacks its commit"
            )
            return SetupFailure(reason, hint=SUBMODULE_HINT)
    return None


def _is_unmeasured(base: _Submodule | None, head: _Submodule) -> bool:
    if base is None:  # the change adds it
        return head.checked_out is None
    head_is_empty_or_stale = head.checked_out in (None, base.recorded)
    if base.recorded == head.recorded and head_is_empty_or_stale:
        return False  # it has not moved, in the index or in the folder
    return base.checked_out is None or head_is_empty_or_stale


def _submodules(top: Path) -> dict[str, _Submodule]:
    """By path, with the nested ones."""
    found = {}
    for path, commit in submodules_in(top).items():
        folder = top / path
        if not (folder / ".git").exists():
            found[path] = _Submodule(commit, None)
            continue
        found[path] = _Submodule(commit, repo_at(folder).commit("HEAD"))
        for inner_path, inner in _submodules(folder).items():
            found[f"{path}/{inner_path}"] = inner
    return found
