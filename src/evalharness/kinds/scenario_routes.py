"""Gives each scenario of one side its way to the code."""

from collections.abc import Sequence

from evalharness.assertions.types.throws import expects_error
from evalharness.findings import did_you_mean
from evalharness.kinds.kind import RunSite
from evalharness.kinds.named_targets import (
    absent_program,
    arguments_of,
    cases_by_entry,
    misfit_message,
    misfits,
    undefined_message,
)
from evalharness.results import Outcome
from evalharness.suites.scenarios import Scenario
from evalharness.targets.named.calling import NamedCall, NamedCalls
from evalharness.targets.target import Target
from evalharness.targets.workers.protocol import Reply

Routes = dict[str, Target[Reply] | Outcome]


def named_routes(all_cases: Sequence[Scenario], site: RunSite) -> Routes:
    """For those that are no function's: a target, or why none can be called."""
    routes: Routes = {}
    for name, cases in cases_by_entry(all_cases, site.settings).items():
        route = _route_to(name, cases, site)
        for case in cases:
            routes[case.id] = _unfit(case, name) or route
    return routes


def _route_to(
    name: str, cases: Sequence[Scenario], site: RunSite
) -> Target[Reply] | Outcome:
    settings = site.settings.targets.get(name)
    if settings is None:
        reason = undefined_message(name)
        if suggestion := did_you_mean(name, site.settings.targets):
            reason += f". {suggestion}"
        return _missing(reason)
    # Where git ignores it, the case was found blocked before it got here.
    if file := absent_program(settings, site.workspace.root):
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
    misfit = next(misfits(case), None)
    if misfit is None:
        return None
    reason = misfit_message(misfit, name)
    return Outcome(
        "error", reason, cause="setup", error="setup failed", hint=misfit.hint
    )
