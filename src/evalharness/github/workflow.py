"""Speaking to the Actions runner: annotations, outputs and the job summary."""

import os
from collections import Counter
from collections.abc import Iterator, Mapping

from evalharness.findings import Finding, shorten
from evalharness.report import wording
from evalharness.report.plain import by_severity, without_controls
from evalharness.results import Result

SUMMARY_BYTES = 1_000_000  # GitHub drops a summary of over 1 MiB
_MOST_ANNOTATIONS = 10  # of each level; GitHub shows no more


def annotation(finding: Finding) -> str:
    def data(text: str) -> str:
        escaped = without_controls(text).replace("%", "%25").replace("\n", "%0A")
        return escaped.replace("##[", "## [")

    def property_(text: object) -> str:
        return data(shorten(str(text), 300)).replace(":", "%3A").replace(",", "%2C")

    properties = {
        "file": finding.path,
        "line": finding.line,
        "col": finding.column,
        "title": finding.rule,
    }
    listed = ",".join(
        f"{name}={property_(value)}" for name, value in properties.items() if value
    )
    level = "notice" if finding.severity == "note" else finding.severity
    message = "\n".join(filter(None, (finding.message, finding.hint)))
    return f"::{level} {listed}::{data(shorten(message, 3000))}"


def annotations(result: Result) -> Iterator[str]:
    shown: Counter[str] = Counter()
    for finding in by_severity([*result.findings, *_regressions(result)]):
        shown[finding.severity] += 1
        if shown[finding.severity] <= _MOST_ANNOTATIONS:
            yield annotation(finding)


def _regressions(result: Result) -> Iterator[Finding]:
    for suite in wording.gating(result):
        regressed = wording.sections(suite).get("Regressed", [])[:_MOST_ANNOTATIONS]
        if suite.verdict == "fail" and not regressed:  # or the red check gives no cause
            yield Finding(
                "gate", "error", f"{suite.name}: {'; '.join(suite.reasons)}", suite.file
            )
        for case in regressed:
            message = f"case `{case.id}` ({case.title}): {wording.why(case, suite)}"
            if case.input:
                message += f"\nInput: {case.input}"
            blocks = suite.verdict == "fail" and not wording.is_accepted(case, suite)
            yield Finding(
                "regressed",
                "error" if blocks else "warning",
                message,
                suite.file,
                case.line,
            )


def set_outputs(outputs: Mapping[str, object]) -> None:
    end = f"evalharness-{os.urandom(16).hex()}"
    lines = (
        f"{name}<<{end}\n{value}\n{end}\n"
        if "\n" in str(value)
        else f"{name}={value}\n"
        for name, value in outputs.items()
    )
    _append("GITHUB_OUTPUT", "".join(lines))


def write_summary(markdown: str) -> bool:
    return _append("GITHUB_STEP_SUMMARY", markdown)


def _append(variable: str, text: str) -> bool:
    if path := os.environ.get(variable):
        with open(path, "a", encoding="utf-8", errors="backslashreplace") as file:
            file.write(text)
    return bool(path)
