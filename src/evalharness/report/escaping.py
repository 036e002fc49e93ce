"""Keeps text from suites and from the code under test inert in GitHub's Markdown."""

import re

from evalharness.findings import shorten
from evalharness.report.plain import printable, without_controls

# GitHub finds these in the rendered text, so only an invisible character between their parts stops them:
# mentions, issue and commit links, addresses, emoji, maths and log commands.
_LIVE = re.compile(
    r"(?<!\w)@|@(?!10\b(?![.-]))|\$"
    r"|#(?=[\w\[])|:(?=//|:|[\w+-]+:)|(?<=www)\.|(?<=gh)-(?=\d)|\b[0-9a-f]{4}(?=[0-9a-f]{3})",
    re.I,
)
_MARKUP = re.compile(
    r"[\\`*\[\]~|<>&]|(?<![^\W_])_|_(?![^\W_])|^[-+=#]|#$|(?<=\d)[.)](?= |$)"
)
_CODE_SPAN = re.compile(r"`([^`]+)`")
_ENTITIES = {"<": "&lt;", ">": "&gt;", "&": "&amp;"}


def _one_line(raw: str, limit: int) -> str:
    return without_controls(re.sub(r"\s*[\n\r\t]\s*", " ", shorten(raw, limit)))


def _escaped(line: str) -> str:
    broken = _LIVE.sub("\\g<0>\u200b", line)
    # Entities, since a backslash means something else again inside a table.
    return _MARKUP.sub(
        lambda found: _ENTITIES.get(found[0]) or f"&#{ord(found[0])};", broken
    )


def text(raw: str, limit: int = 300) -> str:
    return _escaped(_one_line(raw, limit).strip())


def code(raw: str | None, limit: int = 120) -> str:
    line = _one_line(raw or "", limit)
    if not line.strip():
        return ""
    # A span has no way to hold these in a table.
    awkward = re.search(r"[`|]|##\[|\\$", line)
    return f"<code>{_escaped(line)}</code>" if awkward else f"`{line}`"


def sentence(raw: str, limit: int = 500) -> str:
    """Like `text`, but what stands in backticks is shown as code."""
    pieces = _CODE_SPAN.split(_one_line(raw, limit).strip().replace("``", "`\u200b`"))
    return "".join(
        code(piece, limit) if index % 2 else _escaped(piece)
        for index, piece in enumerate(pieces)
    )


def block(raw: str, limit: int = 2000) -> str:
    content = printable(shorten(raw.strip("\n"), limit))
    fence = "`" * max(3, *(len(run) + 1 for run in re.findall("`*", content)))
    return f"{fence}text\n{content}\n{fence}"
