"""Globs over the paths of a repository, much as a workflow's `paths` has them."""

import re
from collections.abc import Sequence
from fnmatch import fnmatchcase

_ANY_FOLDERS = "**"
_STARS_BEFORE_A_NAME = re.compile(r"(^|/)\*\*+(?=[^/*])")  # `**.py` means `**/*.py`


def glob_covers(glob: str, path: str, *, is_opaque: bool = False) -> bool:
    """Whether the glob names the path, or a folder above it.

    An opaque path, such as a submodule, stands for all that may lie below it.
    """
    names = path.split("/")
    parts = _STARS_BEFORE_A_NAME.sub(r"\1**/*", glob).split("/")
    # How many of the names the parts so far can have used up.
    reached = {0}
    for part in parts:
        if is_opaque and len(names) in reached:
            return True
        reached = _after(part, reached, names)
        if not reached:
            return False
    return True


def _after(part: str, reached: set[int], names: Sequence[str]) -> set[int]:
    if part == _ANY_FOLDERS:
        return set(range(min(reached), len(names) + 1))
    if part == ".":
        return reached
    places = (place for place in reached if place < len(names))
    return {place + 1 for place in places if _fits(names[place], part)}


def _fits(name: str, part: str) -> bool:
    return name == part or fnmatchcase(name, part)  # a name may hold brackets: `[id]`
