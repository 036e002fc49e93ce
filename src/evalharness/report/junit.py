"""JUnit XML, for other CI systems. It shows a failure or an error exactly when the verdict is not `pass`."""

from collections.abc import Mapping
from xml.etree.ElementTree import Element, SubElement, indent, tostring

from evalharness.report import wording
from evalharness.report.plain import printable
from evalharness.results import Case, Result, SuiteResult


def render(result: Result) -> str:
    root = Element("testsuites", name=f"evalharness {printable(result.command)}")
    checks = _add(root, "testsuite", name="evalharness")
    _add_properties(checks, dict(wording.method(result)))
    errors = [finding for finding in result.findings if finding.severity == "error"]
    for finding in errors:
        test = _add(
            checks,
            "testcase",
            classname=finding.place or "evalharness",
            name=finding.rule,
        )
        _add(
            test,
            "error" if result.verdict == "incomplete" else "failure",
            str(finding),
            message=finding.message,
        )
    if not errors:
        _add(checks, "testcase", classname="evalharness", name="no errors")
    if warnings := [
        str(finding) for finding in result.findings if finding.severity != "error"
    ]:
        _add(checks, "system-out", "\n".join(warnings))
    for suite in result.suites:
        _add_suite(root, suite)
    for element in (root, *root):
        for attribute, tag in (
            ("tests", "testcase"),
            ("failures", "failure"),
            ("errors", "error"),
            ("skipped",) * 2,
        ):
            element.set(attribute, str(sum(1 for _ in element.iter(tag))))
    indent(root)
    return f'<?xml version="1.0" encoding="UTF-8"?>\n{tostring(root, encoding="unicode")}\n'


def _add(
    parent: Element, tag: str, text: str | None = None, /, **attributes: str
) -> Element:
    element = SubElement(
        parent, tag, {key: printable(value) for key, value in attributes.items()}
    )
    element.text = printable(text) if text else None
    return element


def _add_properties(parent: Element, values: Mapping[str, object]) -> None:
    properties = _add(parent, "properties")
    for name, value in values.items():
        _add(properties, "property", name=name, value=str(value))


def _add_suite(root: Element, suite: SuiteResult) -> None:
    element = _add(root, "testsuite", name=suite.name, file=suite.file)
    _add_properties(
        element, {"standing": wording.standing(suite), **suite.head.metrics}
    )
    blocks = suite.gates and suite.verdict != "pass"
    for case in suite.cases:
        test = _add(
            element,
            "testcase",
            classname=suite.name,
            name=f"{case.id} {case.title}",
            file=suite.file,
        )
        if case.line:
            test.set("line", str(case.line))
        if case.head.status != "pass":
            tag = _blame(case) if blocks else "skipped"
            lead = f"{case.change or case.head.status}{', which does not gate' if tag == 'skipped' else ''}"
            _add(
                test,
                tag,
                case.head.detail,
                message=f"{lead}: {wording.why(case, suite)}",
            )
        if case.input:
            _add(test, "system-out", f"Input: {case.input}")
    if suite.gates:
        gate = _add(element, "testcase", classname=suite.name, name="gate")
        if blocks:
            _add(
                gate,
                "failure" if suite.verdict == "fail" else "error",
                message="; ".join(suite.reasons),
            )


def _blame(case: Case) -> str:
    if case.change in ("unchanged", "flaky"):
        return "skipped"
    return (
        "failure"
        if case.head.status == "fail" and case.change != "unknown"
        else "error"
    )
