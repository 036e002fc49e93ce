"""Keeps text from suites and from the code under test inert in GitHub's Markdown."""

import re

from evalharness.findings import shorten
from evalharness.report.plain import printable, without_controls

# GitHub acts on these in the rendered text, so no escape stops them. Only an invisible
# character after the match does.
_ACTIVE_TEXT = re.compile(
    r"""
      (?<!\w)@                      # @name
    | @(?!10\b(?![.-]))             # a@b.example, but not MRR@10
    | \$                            # maths
    | \#(?=[\w\[])                  # the issue #12, and the log command ##[error]
    | :(?=//|:|[\w+-]+:)            # https://, ::error and :smile:
    | (?<=www)\.                    # www.a.example
    | (?<=gh)-(?=\d)                # GH-3
    """,
    re.IGNORECASE | re.VERBOSE,
)
# GitHub links a commit's hash, but not in code, where it can still be copied.
_HASH = re.compile(r"\b(?!\d+\b)[0-9a-f]{7,64}\b", re.IGNORECASE)
# `src/app/cart.ts:10-20`, of which the end says most.
_PATH = re.compile(r"[^\"'{\n]*/[^/\"'{\n]*\.\w+(?::[\d-]+)?")
_MARKUP = re.compile(
    r"""
      [\\`*\[\]~|<>&]
    | (?<![^\W_])_ | _(?![^\W_])    # _emphasis_, but not snake_case
    | ^[-+=\#] | \#$                # a list, a rule or a heading
    | (?<=\d)[.)](?=[ ]|$)          # 1. a numbered list
    """,
    re.VERBOSE,
)
# A backtick, a bar, `##[` or a final backslash: a code span in a table cannot hold it.
_BREAKS_CODE_SPAN = re.compile(r"[`|]|##\[|\\$")
_LINE_BREAK_OR_TAB = re.compile(r"\s*[\n\r\t]\s*")
_BACKTICKS = re.compile("`+")
CODE_SPAN = re.compile(r"`([^`]+)`")

_ZERO_WIDTH_SPACE = "\u200b"
_NAMED_ENTITIES = {"<": "&lt;", ">": "&gt;", "&": "&amp;"}


def text(raw: str, limit: int = 300) -> str:
    return _prose(_one_line(raw, limit).strip())


def code(raw: str | None, limit: int = 120) -> str:
    line = _one_line(_keeping_end_of_path(raw or "", limit), limit)
    if not line.strip():
        return ""
    if _BREAKS_CODE_SPAN.search(line):
        return f"<code>{_escaped(line)}</code>"
    return f"`{line}`"


def sentence(raw: str, limit: int = 500) -> str:
    """Like `text`, but what stands in backticks is shown as code."""
    line = _one_line(raw, limit).strip()
    line = line.replace("``", f"`{_ZERO_WIDTH_SPACE}`")
    pieces = []
    # The pieces alternate between prose and code.
    for index, piece in enumerate(CODE_SPAN.split(line)):
        if index % 2 == 0:
            pieces.append(_prose(piece))
        else:
            pieces.append(code(piece, limit))
    return "".join(pieces)


def block(raw: str, limit: int = 2000) -> str:
    content = printable(shorten(raw.strip("\n"), limit))
    longest_run = max(map(len, _BACKTICKS.findall(content)), default=0)
    fence = "`" * max(3, longest_run + 1)
    return f"{fence}text\n{content}\n{fence}"


def _keeping_end_of_path(raw: str, limit: int) -> str:
    is_long_path = limit < len(raw) < 5000 and raw.count("/") > raw.count(" ")
    if is_long_path and _PATH.fullmatch(raw):
        return f"…{raw[1 - limit :]}"
    return raw


def _prose(line: str) -> str:
    return _HASH.sub(r"<code>\g<0></code>", _escaped(line))


def _one_line(raw: str, limit: int) -> str:
    line = _LINE_BREAK_OR_TAB.sub(" ", shorten(raw, limit))
    return without_controls(line)


def _escaped(line: str) -> str:
    inactive = _ACTIVE_TEXT.sub(rf"\g<0>{_ZERO_WIDTH_SPACE}", line)
    # Entities, since a backslash means something else again inside a table.
    return _MARKUP.sub(_entity, inactive)


def _entity(match: re.Match[str]) -> str:
    character = match[0]
    return _NAMED_ENTITIES.get(character, f"&#{ord(character)};")
