"""The scenarios that a side's config sends to a command or a service."""

import os
from collections import defaultdict
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from evalharness.assertions.types.custom import Custom
from evalharness.assertions.types.throws import expects_error
from evalharness.findings import Finding, did_you_mean
from evalharness.kinds.kind import RunSite, same_service
from evalharness.results import Outcome
from evalharness.sides.ignored import CODE_SUFFIXES
from evalharness.suites.config import SuiteConfig
from evalharness.suites.documents import Keys
from evalharness.suites.scenarios import Input, NamedTarget, Scenario
from evalharness.system.files import CONFIG_FILE
from evalharness.targets.named.calling import (
    NamedCall,
    NamedCalls,
    NamedSettings,
    table_of,
)
from evalharness.targets.target import Target
from evalharness.targets.workers.protocol import Reply

Route = Target[Reply] | Outcome  # or why the case cannot be called


class Misfit(NamedTuple):
    """A part of a scenario that works only inside a Python or Node process."""

    at: Keys
    problem: str
    hint: str


def entry_name(case: Scenario, settings: SuiteConfig) -> str | None:
    """Its name in `targets`, or None for a function that is called as it is."""
    target = case.target
    if type(target) is NamedTarget:
        return target.name
    name = f"{target.module}:{target.function}"
    return name if name in settings.targets else None


def cases_by_entry(
    cases: Sequence[Scenario], settings: SuiteConfig
) -> dict[str, list[Scenario]]:
    grouped = defaultdict(list)
    for case in cases:
        if name := entry_name(case, settings):
            grouped[name].append(case)
    return grouped


def arguments_of(given: Input) -> Any:
    """`kwargs` join an object of `args`, or end a list as they do in JavaScript."""
    if not given.kwargs:
        return given.args
    if isinstance(given.args, dict):
        return given.args | given.kwargs
    if given.args:
        return [*given.args, given.kwargs]
    return given.kwargs


def misfits(case: Scenario, name: str) -> Iterator[Misfit]:
    it = f"`{name}`, which is no function"
    if case.setup and case.setup.mocks:
        hint = "Point the program at a fake of your own, such as through `env`."
        yield Misfit(("setup", "mocks"), f"mocks cannot reach {it}", hint)
    if case.setup and case.setup.fixtures:
        hint = f"Prepare what it needs with `setup` in {CONFIG_FILE}."
        yield Misfit(("setup", "fixtures"), f"fixtures cannot reach {it}", hint)
    if case.input.init is not None:
        hint = "Put all that it needs in `input.args`."
        yield Misfit(("input", "init"), f"`init` cannot construct {it}", hint)
    for index, assertion in enumerate(case.assertions):
        if type(assertion) is Custom:
            hint = "Use a `score` with a `scorer` and a `min`."
            at = ("assertions", index, "check")
            yield Misfit(at, f"a `custom` check cannot run inside {it}", hint)


def undefined_message(name: str) -> str:
    return f"{CONFIG_FILE} has no `[{table_of(name)}]`"


def _absent_program(settings: NamedSettings, root: Path) -> str | None:
    """The project's own program or script that it would run, if this side lacks it."""
    files = list(settings.files)
    for program, *arguments in settings.commands.values():
        if "/" in program:
            files.append(program)
        if arguments and arguments[0].endswith(CODE_SUFFIXES):
            files.append(arguments[0])
    for file in files:
        if not file.startswith(("/", "-")) and not os.path.exists(root / file):
            return file
    return None


def shared_service(
    suite_name: str, cases: Sequence[Scenario], base: SuiteConfig, head: SuiteConfig
) -> Finding | None:
    """A gate that asks one running service twice could never fail."""
    for name in cases_by_entry(cases, head):
        settings = head.targets.get(name)
        if settings and settings.asks_same_service(base.targets.get(name)):
            return same_service(suite_name, f"`[{table_of(name)}]`")
    return None


def named_routes(cases: Sequence[Scenario], site: RunSite) -> dict[str, Route]:
    """By id, for the cases that are no function's."""
    routes: dict[str, Route] = {}
    for name, its_cases in cases_by_entry(cases, site.settings).items():
        route = _route_to(name, its_cases, site)
        for case in its_cases:
            routes[case.id] = _unfit(case, name) or route
    return routes


def _route_to(name: str, cases: Sequence[Scenario], site: RunSite) -> Route:
    settings = site.settings.targets.get(name)
    if settings is None:
        reason = undefined_message(name)
        if suggestion := did_you_mean(name, site.settings.targets):
            reason += f". {suggestion}"
        return _missing(reason)
    # Where git ignores it, the case was found blocked before it got here.
    if file := _absent_program(settings, site.workspace.root):
        return _missing(f"{file} does not exist")
    calls = {case.id: _call_for(case) for case in cases}
    return NamedCalls(name, settings, calls, site.workspace, site.jobs)


def _call_for(case: Scenario) -> NamedCall:
    should_raise = any(map(expects_error, case.assertions))
    return NamedCall(arguments_of(case.input), should_raise)


def _missing(reason: str) -> Outcome:
    """A suite may be written before its code."""
    return Outcome("fail", reason, cause="missing", error="missing target")


def _unfit(case: Scenario, name: str) -> Outcome | None:
    misfit = next(misfits(case, name), None)
    if misfit is None:
        return None
    return Outcome(
        "error", misfit.problem, cause="setup", error="setup failed", hint=misfit.hint
    )
