"""What `validate` can tell about scenarios that go to a command or a service."""

from collections.abc import Iterator

from evalharness.findings import Finding, did_you_mean
from evalharness.kinds.named_targets import cases_by_entry, misfits, undefined_message
from evalharness.suites.config import SuiteConfig
from evalharness.suites.loading import ScenarioSuite
from evalharness.suites.scenarios import Scenario

_ADD_ENTRY = 'Add it, with `command = ["./program"]` or `http = "http://…"`.'


def check_named_targets(suite: ScenarioSuite, settings: SuiteConfig) -> list[Finding]:
    findings = []
    for name, cases in cases_by_entry(suite.cases, settings).items():
        if name not in settings.targets:
            message = undefined_message(name)
            hint = did_you_mean(name, settings.targets) or _ADD_ENTRY
            at = ("target", "name")
            findings.append(
                suite.finding(
                    cases[0].id, "target-missing", "warning", message, at=at, hint=hint
                )
            )
        findings += _misfit_findings(suite, name, cases)
    return findings


def _misfit_findings(
    suite: ScenarioSuite, name: str, cases: list[Scenario]
) -> Iterator[Finding]:
    """Each kind once, since one such part is often copied to every case."""
    reported = set()
    for case in cases:
        for misfit in misfits(case, name):
            if misfit.problem in reported:
                continue
            reported.add(misfit.problem)
            yield suite.finding(
                case.id,
                "needs-function",
                "error",
                misfit.problem,
                at=misfit.at,
                hint=misfit.hint,
            )
