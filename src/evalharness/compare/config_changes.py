"""Says what a change did to the settings, since a reviewer would not see it in the scores."""

import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from evalharness.compare.dependencies import changed_dependency_files
from evalharness.compare.pairing import Pair
from evalharness.files import CONFIG_FILE
from evalharness.findings import Finding, shorten
from evalharness.models import lowercased
from evalharness.suites.config import RunSettings
from evalharness.suites.project import Project

_EARLY_KEYS = {"rounds", "max_calls", "unavailable"}  # they may apply before the merge
_BOTH_SIDES = "What either side names applies to both, in this change already."
_LARGER = "The larger of the two sides' values applies to this change."
_AT_ONCE = f"It applies at once if the change touches nothing but {CONFIG_FILE}, and otherwise once it is merged."
_NEW_SETUP = "A base with no `setup` takes this one, if it succeeds there and changes no tracked file."
_EACH_SIDE = (
    "Each side runs with its own value. Check that the head's still runs the real code."
)
_ONCE_MERGED = (
    "The base's settings apply to this change. The new ones apply once it is merged."
)


def config_changes(
    base: Project, head: Project, pairs: list[Pair]
) -> Iterator[Finding]:
    gating = [pair for pair in pairs if pair.plan.gates]
    if not gating:
        return
    before: Any = base.config_document.value if base.config_document else {}
    after: Any = head.config_document.value if head.config_document else {}
    for keys, old, new in _differences(before, after, ()):
        if (
            keys[:1] == ("suites",)
            and len(keys) > 1
            and all(pair.plan.name != keys[1] for pair in gating)
        ):
            continue
        hint = _hint(keys[2:] if keys[0] == "suites" else keys, old, new)
        line = head.config_document.locate(keys)[0] if head.config_document else None
        message = f"`{'.'.join(keys)}` {_describe(old, new)}"
        yield Finding(
            "config-changed",
            "warning",
            message,
            head.prefix + CONFIG_FILE,
            line,
            hint=hint,
        )
    for old, new in {
        (pair.base.fixtures, pair.head.fixtures)
        for pair in gating
        if pair.plan.suite.kind == "scenarios"
    }:
        if old and new and _content(base.root / old) != _content(head.root / new):
            hint = "Each side runs its own copy. Check that it still sets the scenarios up honestly."
            yield Finding(
                "config-changed",
                "warning",
                "the fixtures module changed",
                head.prefix + new,
                hint=hint,
            )


def shared_dependencies(
    base: Project, head: Project, pairs: list[Pair]
) -> Iterator[Finding]:
    """Call it after set-up, which settles whether the base takes the head's `setup`."""
    if any(pair.plan.gates and not pair.base.setup for pair in pairs):
        message = (
            "dependencies changed, but both sides ran with those that are installed now"
        )
        hint = "To measure the change, give evalharness.toml a `setup` that installs each side's own."
        for path in changed_dependency_files(base, head):
            yield Finding("dependencies-shared", "warning", message, path, hint=hint)


def _hint(setting: tuple[str, ...], old: Any, new: Any) -> str:
    """When the new value takes effect. `setting` holds the keys below the suite's."""
    match setting:
        case ("borrow" | "pass_env",):
            return _BOTH_SIDES
        case ("gate", "rounds") | ("judge", "max_calls"):
            return _LARGER
        case ("gate" | "judge", "unavailable") if lowercased(new) == "warn":
            return _AT_ONCE
        case ("setup",) if old is None:
            return _NEW_SETUP
        case (key, *_) if key in RunSettings.model_fields:
            return _EACH_SIDE
    return _ONCE_MERGED


def _content(file: Path) -> bytes | None:
    return file.read_bytes().replace(b"\r\n", b"\n") if file.is_file() else None


def _differences(
    old: Any, new: Any, keys: tuple[str, ...]
) -> Iterator[tuple[tuple[str, ...], Any, Any]]:
    # A table that one side leaves out is split where its keys need different hints.
    table = old or new
    has_early_key = isinstance(table, dict) and not _EARLY_KEYS.isdisjoint(table)
    if keys == ("suites",) or (has_early_key and keys[-1:] in (("gate",), ("judge",))):
        old, new = old or {}, new or {}
    if isinstance(old, dict) and isinstance(new, dict):
        for key in old | new:
            yield from _differences(old.get(key), new.get(key), (*keys, key))
    elif old != new:
        yield keys, old, new


def _describe(old: Any, new: Any) -> str:
    before, after = (
        shorten(json.dumps(value, ensure_ascii=False, default=str), 120)
        for value in (old, new)
    )
    if old is None:
        return f"was set to `{after}`"
    return (
        f"was removed; it was `{before}`"
        if new is None
        else f"changed from `{before}` to `{after}`"
    )
