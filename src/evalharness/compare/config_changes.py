"""Says what a change did to the settings, since a reviewer would not see it in the scores."""

import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from evalharness.compare.pairing import Pair
from evalharness.config import CONFIG_FILE, HowToRun
from evalharness.findings import Finding, shorten
from evalharness.suites.project import Project

_LOCK_FILES = (
    "package-lock.json",
    "pnpm-lock.yaml",
    "yarn.lock",
    "uv.lock",
    "poetry.lock",
    "requirements.txt",
)


def config_changes(base: Project, head: Project, pairs: list[Pair]) -> Iterator[Finding]:
    gating = [pair for pair in pairs if pair.plan.gates]
    if not gating:
        return
    before: Any = base.config_document.value if base.config_document else {}
    after: Any = head.config_document.value if head.config_document else {}
    for keys, old, new in _differences(before, after, ()):
        if keys[:1] == ("suites",) and len(keys) > 1 and all(pair.plan.name != keys[1] for pair in gating):
            continue
        setting = keys[2:3] if keys[0] == "suites" else keys[:1]
        if setting and setting[0] in HowToRun.model_fields:
            hint = "Each side runs with its own value. Check that the head's still runs the real code."
        else:
            hint = "The base's settings apply to this change. The new ones apply once it is merged."
        line = head.config_document.locate(keys)[0] if head.config_document else None
        message = f"`{'.'.join(keys)}` {_describe(old, new)}"
        yield Finding("config-changed", "warning", message, head.prefix + CONFIG_FILE, line, hint=hint)
    for old, new in {
        (pair.base.fixtures, pair.head.fixtures) for pair in gating if pair.plan.suite.kind == "scenarios"
    }:
        if old and new and _content(base.root / old) != _content(head.root / new):
            hint = "Each side runs its own copy. Check that it still sets the scenarios up honestly."
            yield Finding(
                "config-changed", "warning", "the fixtures module changed", head.prefix + new, hint=hint
            )


def shared_dependencies(base: Project, head: Project, pairs: list[Pair]) -> Iterator[Finding]:
    if any(pair.plan.gates and not pair.base.setup for pair in pairs):
        for name in _LOCK_FILES:
            if _content(base.root / name) != _content(head.root / name):
                message = "dependencies changed, but both sides ran with those that are installed now"
                hint = "To measure the change, give evalharness.toml a `setup` that installs each side's own."
                yield Finding("dependencies-shared", "warning", message, head.prefix + name, hint=hint)


def _content(file: Path) -> bytes | None:
    return file.read_bytes().replace(b"\r\n", b"\n") if file.is_file() else None


def _differences(old: Any, new: Any, keys: tuple[str, ...]) -> Iterator[tuple[tuple[str, ...], Any, Any]]:
    if keys == ("suites",):
        old, new = old or {}, new or {}
    if isinstance(old, dict) and isinstance(new, dict):
        for key in old | new:
            yield from _differences(old.get(key), new.get(key), (*keys, key))
    elif old != new:
        yield keys, old, new


def _describe(old: Any, new: Any) -> str:
    before, after = (shorten(json.dumps(value, ensure_ascii=False, default=str), 120) for value in (old, new))
    if old is None:
        return f"was set to `{after}`"
    return f"was removed; it was `{before}`" if new is None else f"changed from `{before}` to `{after}`"
