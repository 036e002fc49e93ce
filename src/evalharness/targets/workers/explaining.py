"""Turning a reply into text that is short, and the same wherever the project is checked out."""

import os
import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from evalharness.findings import did_you_mean, shorten
from evalharness.targets.workers.protocol import Reply
from evalharness.targets.workers.values import Opaque

ROOT = "<root>"

_SECTION_LINES = 40
_ADDRESS = re.compile(r" at 0x[0-9a-fA-F]{6,}(?=[>,;])")
_OUR_FILES = str(Path(__file__).parent)


class Scrubber:
    """Hides what differs between runs, sides and machines: the workspace's root and memory addresses."""

    def __init__(self, root: Path) -> None:
        paths = {root.absolute(), root.resolve()} - {Path(root.anchor)}
        names = sorted(
            {name for path in paths for name in (path.as_uri(), str(path))},
            key=len,
            reverse=True,
        )
        self._root = re.compile(
            rf"(?<![\w.-])(?:{'|'.join(map(re.escape, names)) or '(?!)'})(?![\w-])"
        )

    def text(self, text: str) -> str:
        text = self._root.sub(ROOT, text) if os.sep in text else text
        return _ADDRESS.sub("", text) if " at 0x" in text else text

    def value(self, value: Any) -> Any:
        if isinstance(value, str):
            return self.text(value)
        if isinstance(value, list):
            return type(value)(map(self.value, value))
        if isinstance(value, dict):
            return {self.text(key): self.value(item) for key, item in value.items()}
        if isinstance(value, Opaque) and (text := self.text(value.text)) != value.text:
            return Opaque(text)
        return value


def one_line(text: str) -> str:
    return shorten(" ".join(text[:2000].splitlines()), 400)


def problem_reason(reply: Reply) -> str:
    """Why a case did not reach its assertions."""
    hint = (
        did_you_mean(reply["missing"], reply["known"]) if "missing" in reply else None
    )
    return one_line(". ".join(filter(None, (reply["reason"], hint)))).replace(
        f"{ROOT}/", ""
    )


def detail(reply: Reply, leading: Sequence[str] = ()) -> str | None:
    """The given sections, then the user's traceback and what the code printed."""
    sections = list(leading)
    if traceback := reply.get("raised", reply).get("traceback"):
        sections.append(_bounded(traceback))
    if printed := _bounded(reply.get("printed", "")):
        sections.append(f"Output:\n{printed}")
    return "\n\n".join(sections) or None


def _bounded(text: str) -> str:
    # A crash report names the worker's own frames too.
    lines = [
        line
        for line in text.replace(f"{ROOT}/", "").strip("\n").splitlines()
        if _OUR_FILES not in line
    ]
    if len(lines) > _SECTION_LINES:
        lines[10 : 11 - _SECTION_LINES] = ["…"]
    return "\n".join(shorten(line, 200) for line in lines)
