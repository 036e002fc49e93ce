"""The scenarios that a side's config sends to a command or a service."""

import os
from collections import defaultdict
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

from evalharness.assertions.models import Custom
from evalharness.files import CONFIG_FILE
from evalharness.findings import Finding
from evalharness.sides.remedies import CODE_SUFFIXES
from evalharness.suites.config import SuiteConfig
from evalharness.suites.documents import Keys
from evalharness.suites.scenarios import Input, NamedTarget, Scenario
from evalharness.targets.named.names import table_of

if TYPE_CHECKING:
    from evalharness.targets.named.settings import NamedSettings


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
    if not settings.targets:
        return None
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


def misfits(case: Scenario) -> Iterator[Misfit]:
    if case.setup and case.setup.mocks:
        hint = "Point the program at a fake of your own, such as through `env`."
        yield Misfit(("setup", "mocks"), "mocks cannot reach", hint)
    if case.setup and case.setup.fixtures:
        hint = f"Prepare what it needs with `setup` in {CONFIG_FILE}."
        yield Misfit(("setup", "fixtures"), "fixtures cannot reach", hint)
    if case.input.init is not None:
        hint = "Put all that it needs in `input.args`."
        yield Misfit(("input", "init"), "`init` cannot construct", hint)
    for index, assertion in enumerate(case.assertions):
        if type(assertion) is Custom:
            hint = "Use a `score` with a `scorer` and a `min`."
            at = ("assertions", index, "check")
            yield Misfit(at, "a `custom` check cannot run inside", hint)


def misfit_message(misfit: Misfit, name: str) -> str:
    return f"{misfit.problem} `{name}`, which is a command or a service"


def undefined_message(name: str) -> str:
    return f"{CONFIG_FILE} has no `[{table_of(name)}]`"


def absent_program(settings: "NamedSettings", root: Path) -> str | None:
    """The project's own program or script that it would run, if this side lacks it."""
    for program, *arguments in settings.commands.values():
        files = [program] if "/" in program else []
        files += [word for word in arguments[:1] if _is_script(word)]
        for file in files:
            if not os.path.isabs(file) and not os.path.exists(root / file):
                return file
    return None


def _is_script(word: str) -> bool:
    return word.endswith(CODE_SUFFIXES) and not word.startswith("-")


def shared_service(
    suite_name: str, cases: Sequence[Scenario], base: SuiteConfig, head: SuiteConfig
) -> Finding | None:
    """A gate that asks one running service twice could never fail."""
    for name in cases_by_entry(cases, head) if head.targets else ():
        request = _shared_request(head.targets.get(name))
        if request and request == _shared_request(base.targets.get(name)):
            message = f"both sides of `{suite_name}` would ask one running service"
            hint = (
                f"Give `[{table_of(name)}]` a `start` command, "
                "so that each side starts its own."
            )
            return Finding("same-service", "error", message, hint=hint)
    return None


def _shared_request(settings: "NamedSettings | None") -> object:
    return settings.request if settings and settings.is_shared else None
