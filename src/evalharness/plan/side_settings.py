"""How each side runs a suite, where their configs differ or one of them is silent.

The owner is the side whose entry says what is measured: the base, for a suite that
gates. The other side takes its ways of running (`searcher`, `setup`, ...) from the
first of these that applies.

    it has an entry for the suite          that entry
    neither side has an entry              its own top level
    it has the suite, and no entry         the owner's entry, under its own top level
    it lacks the suite                     the owner's entry

`targets` are always a side's own, but for the names that the base lacks.
"""

import json
import os
import posixpath
from collections.abc import Iterable, Iterator

from evalharness.findings import Finding, InputError, distinct
from evalharness.plan.change import ProjectChange
from evalharness.plan.projects import ProjectAtCommit
from evalharness.sides import env_files
from evalharness.suites.config import RunSettings, SuiteConfig
from evalharness.suites.project import Entry, Project
from evalharness.system.files import CONFIG_FILE
from evalharness.targets.named.calling import stands_for_function

_RUN_KEYS = frozenset(RunSettings.model_fields)


def settings_of_sides(
    entry: Entry,
    owner: ProjectAtCommit,
    counterpart: Entry | None,
    other: ProjectAtCommit,
) -> tuple[SuiteConfig, SuiteConfig]:
    """For the side that owns the entry, and for the other.

    Both measure what the entry says. Each runs it in its own way, since a change may
    rename its entry point.
    """
    theirs = _for_other_side(entry, counterpart, other.project)
    own = counterpart.settings if counterpart else other.project.config
    theirs = _taking(theirs, own, ["targets"])
    if counterpart:  # a change that drops the suite's entry drops its `env` too
        theirs = _taking(theirs, counterpart.settings, ["env"])
    other_has_entry = counterpart is not None and counterpart.configured
    has_no_config = owner.project.config_document is None
    if entry.configured or not (has_no_config or other_has_entry):
        return entry.settings, theirs

    # The owner says nothing on this suite, so it runs as the other side does. But a
    # case that such a setting made fail at the base could no longer regress.
    kept = {*_top_level_keys(owner.project), "moved", "env", "targets"}
    if theirs.timeout < entry.settings.timeout:
        kept.add("timeout")
    return _taking(theirs, entry.settings, kept), theirs


def with_shared_keys(
    base: SuiteConfig, head: SuiteConfig
) -> tuple[SuiteConfig, SuiteConfig]:
    """Gives each side what the other's config names for both."""
    pass_env = sorted({*base.pass_env, *head.pass_env})
    # Where the head replaces a function, the base must still call the function.
    lent = {k: v for k, v in head.targets.items() if not stands_for_function(k)}
    for_base = {
        "pass_env": pass_env,
        "borrow": distinct([*base.borrow, *head.borrow]),
        "setup": base.setup or head.setup,
        "targets": lent | base.targets,
    }
    # The head's `borrow` stays its own, to show which paths the change takes out.
    for_head = {"pass_env": pass_env}
    return base.replaced(**for_base), head.replaced(**for_head)


def unset_variables(sides: Iterable[SuiteConfig], head: Project) -> Iterator[Finding]:
    """The config says that the code needs these, and it may hide that it lacks them."""
    for name in sorted({name for settings in sides for name in settings.pass_env}):
        is_exported = os.environ.get(name, "").strip()
        if not is_exported and not env_files.file_with([head.root, head.top], name):
            message = f"`pass_env` names `{name}`, which is not set"
            hint = "Set it. In the Action it goes in the step's `env:`."
            yield Finding("variable-unset", "warning", message, hint=hint)


def unfollowed_renames(change: ProjectChange) -> Iterator[Finding]:
    """Targets whose file the change renames, with no `moved` to follow it."""
    for suite in change.gating:
        for module, old in suite.modules().items():
            is_gone = not (change.head.project.root / old).exists()
            if is_gone and change.touches(old) and (new := change.renamed_to(old)):
                message = f"`{old}` was renamed to `{new}`, and `moved` does not say so"
                line = f"moved = {{ {json.dumps(module)} = {json.dumps(new)} }}"
                hint = f"Put `{line}` at the top of {CONFIG_FILE}."
                yield Finding("target-renamed", "warning", message, hint=hint)


def check_borrowed_paths(project: Project) -> None:
    """Raises InputError where `borrow` leaves the repository."""
    document = project.config_document
    config = project.config
    places: dict[tuple[str, ...], list[str]] = {("borrow",): config.borrow}
    for name, suite in config.suites.items():
        places["suites", name, "borrow"] = suite.borrow
    hint = "Take it out, and give the code its absolute path in a variable."
    for keys, patterns in places.items():
        for pattern in patterns:
            from_top = posixpath.normpath(project.prefix + pattern)
            if document and from_top.split("/")[0] == "..":
                message = f"`borrow` names `{pattern}`, which is outside the repository"
                raise InputError(
                    document.finding(keys, "invalid-value", "error", message, hint=hint)
                )


def _for_other_side(
    entry: Entry, counterpart: Entry | None, other: Project
) -> SuiteConfig:
    if counterpart and counterpart.configured:
        return _taking(entry.settings, counterpart.settings, _RUN_KEYS)
    if not entry.configured and other.config_document is not None:
        return _taking(entry.settings, other.config, _RUN_KEYS)
    if counterpart:  # it has the suite but no entry, so only its top level speaks
        return _taking(entry.settings, other.config, _top_level_keys(other))
    return entry.settings


def _top_level_keys(project: Project) -> set[str]:
    """The ways of running that its config sets for every suite."""
    return project.config.model_fields_set & _RUN_KEYS


def _taking(
    settings: SuiteConfig, source: RunSettings, keys: Iterable[str]
) -> SuiteConfig:
    return settings.replaced(**{key: getattr(source, key) for key in keys})
