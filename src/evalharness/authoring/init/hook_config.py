"""Adds our entry to a pre-commit config as text, so that its comments and layout stay."""

import re
import textwrap

from evalharness.findings import InputError
from evalharness.suites.yaml_text import parse_yaml

FILE = ".pre-commit-config.yaml"

_HOOK_TYPES = "default_install_hook_types: [pre-commit, pre-merge-commit]"
_REPOS = re.compile(
    r"^repos:[ \t]*(?P<empty>\[[ \t]*\])?[ \t]*(?:#.*)?\n(?P<body>(?:(?:[ \t#-].*)?\n)*)",
    re.M,
)


def with_entry(text: str, entry: str) -> str | None:
    """None where the file has a shape that we cannot safely add to."""
    if not text.strip():
        return f"{_HOOK_TYPES}\nrepos:\n{textwrap.indent(entry, '  ')}"
    text = text if text.endswith("\n") else f"{text}\n"
    if not (repos := _REPOS.search(text)):
        return None
    first_item = re.search(r"^( *)-", repos["body"], re.M)
    lines = list(re.finditer(r"^[ \t]*[^#\s].*\n", repos["body"], re.M))
    end = repos.start("body") + (lines[-1].end() if lines else 0)
    before = (
        text[: repos.start("empty")].rstrip(" ") + text[repos.end("empty") : end]
        if repos["empty"]
        else text[:end]
    )
    merged = (
        before
        + textwrap.indent(entry, first_item[1] if first_item else "  ")
        + text[end:]
    )
    try:
        old, added, new = (
            parse_yaml(each, FILE).value for each in (text, entry, merged)
        )
    except InputError:
        return None
    return merged if new == {**old, "repos": [*(old["repos"] or []), *added]} else None
