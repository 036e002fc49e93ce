"""Where one side's files are, and how a path is spelt from each starting point."""

import os
import posixpath
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Literal

from evalharness.sides.homes import make_home
from evalharness.sides.redirecting import Redirector


@dataclass
class TreePaths:
    # The last two are for a run, in which nothing is compared.
    label: Literal["base", "head", "working tree", "checkout"]
    top: Path
    prefix: str  # from the top to the project's root, such as `shop/`
    home: Path  # the top of the user's working tree, which a checkout borrows from
    # The trees whose code must not run here.
    others: list[Path] = field(default_factory=list)
    # The ignored paths that it got from the user's tree, from the top.
    borrowed: set[str] = field(default_factory=set, kw_only=True)
    # Where it keeps a home of its own. Without one, its processes get the user's.
    scratch: Path | None = field(default=None, kw_only=True)
    # The Python environment that was installed for it, and the `python` it stands for.
    venv: Path | None = field(default=None, init=False)
    venv_replaces: str | None = field(default=None, init=False)

    @property
    def root(self) -> Path:
        return self.top / self.prefix

    @property
    def is_checkout(self) -> bool:
        return self.top != self.home

    @cached_property
    def redirector(self) -> Redirector:
        return Redirector(self.home, self.top, self.borrowed)

    @cached_property
    def own_folders(self) -> dict[str, str]:
        """The variables that name its home and its temporary folder."""
        return make_home(self.scratch) if self.scratch else {}

    def relative(self, path: str) -> str | None:
        """From the top, for a path that is absolute or starts at the project's root."""
        if "\0" in path:
            return None
        for resolve in (os.path.normpath, os.path.realpath):
            full = Path(resolve(self.root / path))
            for top in (self.top, self.home):
                if full.is_relative_to(top):
                    return full.relative_to(top).as_posix()
        return None

    def shown(self, path: str) -> str:
        """As the config would spell a path that starts at the top."""
        return posixpath.relpath(f"/{path}", f"/{self.prefix}")
