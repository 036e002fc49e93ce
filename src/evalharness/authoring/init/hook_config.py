"""Adds our entry to a pre-commit config as text, which keeps comments and layout."""

import re
import textwrap

from evalharness.findings import InputError
from evalharness.suites.yaml_text import parse_yaml

FILE = ".pre-commit-config.yaml"

_HOOK_TYPES = "default_install_hook_types: [pre-commit, pre-merge-commit]"
_DEFAULT_INDENT = "  "

_REPOS = re.compile(
    r"""
    ^repos:[ \t]*
    (?P<empty_list>\[[ \t]*\])?         # as in `repos: []`
    [ \t]*(?:\#.*)?\n
    (?P<body>(?:(?:[ \t\#-].*)?\n)*)    # the lines up to the next top-level key
    """,
    re.MULTILINE | re.VERBOSE,
)
_LIST_ITEM = re.compile(r"^(?P<indent> *)-", re.MULTILINE)
# A line that is neither blank nor a comment.
_CONTENT_LINE = re.compile(r"^[ \t]*[^#\s].*\n", re.MULTILINE)
# `- id: evalharness-verify`, unless it is commented out.
_OUR_HOOK = re.compile(r"^[^#\n]*\bid:\s*[\"']?evalharness-verify", re.MULTILINE)


def has_our_hook(text: str) -> bool:
    return bool(_OUR_HOOK.search(text))


def with_entry(text: str, entry: str) -> str | None:
    """None where the file has a shape that we cannot safely add to."""
    if not text.strip():
        return f"{_HOOK_TYPES}\nrepos:\n{textwrap.indent(entry, _DEFAULT_INDENT)}"
    if not text.endswith("\n"):
        text += "\n"
    repos = _REPOS.search(text)
    if not repos:
        return None
    merged = _append_to_repos(text, repos, entry)
    if _adds_only_the_entry(text, entry, merged):
        return merged
    return None


def _append_to_repos(text: str, repos: re.Match[str], entry: str) -> str:
    # Comments after the last item are likely about the next key, and stay with it.
    end = repos.start("body")
    if content_lines := list(_CONTENT_LINE.finditer(repos["body"])):
        end += content_lines[-1].end()

    before = text[:end]
    if repos["empty_list"]:
        list_start, list_end = repos.span("empty_list")
        before = text[:list_start].rstrip(" ") + text[list_end:end]

    indent = _DEFAULT_INDENT
    if first_item := _LIST_ITEM.search(repos["body"]):
        indent = first_item["indent"]
    return before + textwrap.indent(entry, indent) + text[end:]


def _adds_only_the_entry(text: str, entry: str, merged: str) -> bool:
    """The edit knows little of YAML, so a real parser checks what it did."""
    try:
        old_config = parse_yaml(text, FILE).value
        added_repos = parse_yaml(entry, FILE).value
        new_config = parse_yaml(merged, FILE).value
    except InputError:
        return False
    old_repos = old_config["repos"] or []
    expected = {**old_config, "repos": [*old_repos, *added_repos]}
    return bool(new_config == expected)
