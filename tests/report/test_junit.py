from xml.etree import ElementTree

import pytest

from evalharness.findings import Finding
from evalharness.report import junit
from evalharness.results import Outcome
from tests.projects import case, result_of


def counts(result):
    root = ElementTree.fromstring(junit.render(result))
    return [int(root.get(name)) for name in ("failures", "errors", "skipped")]


@pytest.mark.parametrize(
    ("result", "expected"),
    [
        (result_of(case("pass", "pass"), case("fail", "fail")), [0, 0, 1]),
        (result_of(case("pass", "fail"), case("fail", "fail")), [2, 0, 1]),
        (result_of(case("error", "fail")), [0, 3, 0]),
        (result_of(case(1, 2), case(2, 1)), [0, 0, 1]),
        (result_of(case(None, 2), min={"top1": 0.5}), [2, 0, 0]),
        (
            result_of(
                case("pass", "pass"), findings=[Finding("case-added", "error", "added")]
            ),
            [1, 0, 0],
        ),
    ],
)
def test_it_is_red_exactly_where_the_gate_is(result, expected):
    assert counts(result) == expected


def test_any_output_makes_valid_xml():
    root = ElementTree.fromstring(
        junit.render(
            result_of(case("pass", Outcome("fail", "<&\0\ud800", "]]>\x1b\uffff")))
        )
    )
    failure = root.find(".//failure")
    assert (failure.get("message"), failure.text) == (
        "regressed: <&\\x00\\ud800",
        "]]>\\x1b\\uffff",
    )
