"""Finds a submodule that the change moves, and whose move cannot be measured."""

from dataclasses import dataclass
from pathlib import Path

from evalharness.sides.checkout import SUBMODULE_HINT
from evalharness.sides.ignored import repo_at, submodules_in
from evalharness.sides.trees import SetupFailure


@dataclass(frozen=True)
class _Submodule:
    recorded: str
    checked_out: str | None


def unmeasured_move(base_top: Path, head_top: Path) -> SetupFailure | None:
    before = _submodules(base_top)
    for path, head in _submodules(head_top).items():
        base = before.get(path)
        if base is None:
            is_unmeasured = head.checked_out is None
        elif base.recorded == head.recorded and head.checked_out in (
            None,
            head.recorded,
        ):
            is_unmeasured = False
        else:
            # The head's folder may be empty, or still at the base's commit.
            is_unmeasured = base.checked_out is None or head.checked_out in (
                None,
                base.recorded,
            )
        if is_unmeasured:
            reason = (
                f"the change moves the submodule `{path}`, and a side lacks its commit"
            )
            return SetupFailure(reason, hint=SUBMODULE_HINT)
    return None


def _submodules(top: Path) -> dict[str, _Submodule]:
    found = {}
    for path, commit in submodules_in(top).items():
        folder = top / path
        if not (folder / ".git").exists():
            found[path] = _Submodule(commit, None)
            continue
        found[path] = _Submodule(commit, repo_at(folder).commit("HEAD"))
        found |= {
            f"{path}/{inner}": each for inner, each in _submodules(folder).items()
        }
    return found
