"""Warnings about the settings, since a reviewer would not see them in the scores."""

import json
import os
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from evalharness.compare.pairing import PairedSuite
from evalharness.files import CONFIG_FILE
from evalharness.findings import Finding, shorten
from evalharness.integrity.takeover import with_entry_moved, with_member_moved
from evalharness.models import lowercased
from evalharness.suites.config import RunSettings
from evalharness.suites.project import Project

_KeyPath = tuple[str, ...]

_EARLY_KEYS = {"rounds", "max_calls", "unavailable"}  # they may apply before the merge

# When a new value takes effect.
_BOTH_SIDES = "What either side names applies to both, in this change already."
_LARGER = "The larger of the two sides' values applies to this change."
_AT_ONCE = (
    f"It applies at once if the change touches nothing but {CONFIG_FILE}, and "
    "otherwise once it is merged."
)
_NEW_SETUP = (
    "A base with no `setup` takes this one, if it succeeds there and changes no "
    "tracked file."
)
_EACH_SIDE = (
    "Each side runs with its own value. Check that the head's still runs the real code."
)
_ONCE_MERGED = (
    "The base's settings apply to this change. The new ones apply once it is merged."
)


def config_changes(
    base: Project, head: Project, pairs: list[PairedSuite]
) -> list[Finding]:
    gating = [pair for pair in pairs if pair.plan.gates]
    if not gating:
        return []
    names = {pair.plan.name for pair in gating}
    at_head = _as_written(head)
    for pair in gating:
        at_head = _without_takeover(at_head, pair, base)
    changed_keys = _changed_keys(_as_written(base), at_head, head, names)
    return [*changed_keys, *_changed_fixtures(base, head, gating)]


def unset_variables(pairs: list[PairedSuite]) -> Iterator[Finding]:
    """The config says that the code needs these, and it may hide that it lacks them."""
    names = {name for pair in pairs if pair.plan.gates for name in pair.head.pass_env}
    for name in sorted(names):
        if not os.environ.get(name, "").strip():
            message = f"`pass_env` names `{name}`, which is not set"
            hint = "Set it. In the Action it goes in the step's `env:`."
            yield Finding("variable-unset", "warning", message, hint=hint)


def _without_takeover(config: Any, pair: PairedSuite, base: Project) -> Any:
    """A successor's entry under its old name again, so that only real changes show."""
    if pair.succession is None:
        return config
    old, new = pair.plan.name, pair.succession.entry.name
    entries = config.get("suites", {})
    if old in entries or new not in entries or old not in base.config.suites:
        return with_member_moved(config, new, old)
    return with_entry_moved(config, new, old, pair.plan.settings.file)


def _changed_keys(
    at_base: Any, at_head: Any, head: Project, gating: set[str]
) -> Iterator[Finding]:
    file = head.prefix + CONFIG_FILE
    for keys, old, new in _differences(at_base, at_head, ()):
        setting = keys
        if keys[0] == "suites":
            if len(keys) > 1 and keys[1] not in gating:
                continue
            setting = keys[2:]
        line = None
        if head.config_document:
            line, _ = head.config_document.locate(keys)
        message = f"`{'.'.join(keys)}` {_describe(old, new)}"
        hint = _when_it_applies(setting, old, new)
        yield Finding("config-changed", "warning", message, file, line, hint=hint)


def _changed_fixtures(
    base: Project, head: Project, gating: list[PairedSuite]
) -> Iterator[Finding]:
    message = "the fixtures module changed"
    hint = (
        "Each side runs its own copy. Check that it still sets the scenarios up "
        "honestly."
    )
    for pair in gating:
        old = pair.plan.kind.fixtures_module(pair.base)
        new = pair.plan.kind.fixtures_module(pair.head)
        if old and new and _content(base.root / old) != _content(head.root / new):
            path = head.prefix + new
            yield Finding("config-changed", "warning", message, path, hint=hint)


def _when_it_applies(setting: _KeyPath, old: Any, new: Any) -> str:
    """`setting` holds the keys below the suite's."""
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


def _as_written(project: Project) -> Any:
    return project.config_document.value if project.config_document else {}


def _content(file: Path) -> bytes | None:
    if not file.is_file():
        return None
    return file.read_bytes().replace(b"\r\n", b"\n")


def _differences(
    old: Any, new: Any, keys: _KeyPath
) -> Iterator[tuple[_KeyPath, Any, Any]]:
    if _is_shown_by_key(keys, old or new):
        old, new = old or {}, new or {}
    if isinstance(old, dict) and isinstance(new, dict):
        for key in old | new:
            yield from _differences(old.get(key), new.get(key), (*keys, key))
    elif old != new:
        yield keys, old, new


def _is_shown_by_key(keys: _KeyPath, table: Any) -> bool:
    """A table that one side leaves out is split where its keys need different hints."""
    if keys == ("suites",):
        return True
    if not keys or keys[-1] not in ("gate", "judge"):
        return False
    return isinstance(table, dict) and not _EARLY_KEYS.isdisjoint(table)


def _describe(old: Any, new: Any) -> str:
    if old is None:
        return f"was set to `{_show(new)}`"
    if new is None:
        return f"was removed; it was `{_show(old)}`"
    return f"changed from `{_show(old)}` to `{_show(new)}`"


def _show(value: Any) -> str:
    return shorten(json.dumps(value, ensure_ascii=False, default=str), 120)
