import contextlib
import io
import json
import random

import pytest

from evalharness.findings import Finding, InputError
from evalharness.github.workflow import annotations
from evalharness.report import html, junit, markdown, terminal
from evalharness.report.saved import read_results
from evalharness.results import Acceptance, Outcome
from evalharness.terms import Shard
from tests.projects import case, result_of


def sample():
    finding = Finding("case-leaked", "warning", "leaked", "a.py", 3, hint="Remove it.")
    cases = (
        case(1, 2, ([1] * 2, [2, 1])),
        case(2, 1, case_id="b", tags=["t"], expected=["x"]),
    )
    return result_of(
        *cases, findings=[finding], accepted=[Acceptance("why", ["b"])], min={"top3": 1}
    )


def test_a_result_is_read_as_it_was_written(folder):
    result = sample()
    assert (
        read_results([folder.write("r.json", result.to_json().encode("utf-16"))])
        == result
    )


def test_a_lone_surrogate_in_output_does_not_lose_the_result(folder):
    result = result_of(case("pass", Outcome("fail", "\ud800 \\ud800 😀")))
    file = folder.write("r.json", result.to_json().encode("utf-8", "backslashreplace"))
    assert read_results([file]).suites[0].cases[0].head.reason == "\ufffd \\ud800 😀"


@pytest.mark.parametrize(
    ("content", "said"),
    [
        ("{", "not an evalharness result"),
        ("[" * 100_000, "not an evalharness result"),
        ('{"queries": []}', "no `format`"),
        ('{"format": 2}', "newer evalharness"),
        ('{"format": "1"}', "not an evalharness result: format: Input should be 1"),
        ('{"format": 0}', "not an evalharness result: format"),
        ('{"format": 1, "command": "run", "verdict": "great"}', "verdict"),
    ],
    ids=range(7),
)
def test_what_is_no_result(folder, content, said):
    with pytest.raises(InputError, match=said):
        read_results([folder.write("r.json", content)])


def places(value):
    for key in (
        value
        if isinstance(value, dict)
        else range(len(value))
        if isinstance(value, list)
        else ()
    ):
        yield value, key
        yield from places(value[key])


def test_a_forged_result_is_refused_or_rendered(folder):
    rng = random.Random(1)
    accepted = 0
    for _ in range(250):
        result = sample()
        result.method.shard = rng.choice((None, Shard(1, 1)))
        forged = json.loads(result.to_json())
        for holder, key in rng.sample(list(places(forged)), 1):
            holder[key] = rng.choice(
                (
                    [],
                    {},
                    None,
                    "",
                    "x",
                    0,
                    -1,
                    2.5,
                    10**14,
                    10**400,
                    "1e999",
                    "nan",
                    True,
                )
            )
        with contextlib.suppress(InputError):
            read = read_results([folder.write("r.json", forged)])
            assert all(module.render(read) for module in (markdown, html, junit))
            assert all(
                line.startswith("::") and "\n" not in line for line in annotations(read)
            )
            with contextlib.redirect_stdout(io.StringIO()):
                terminal.show(read)
            accepted += bool(read.to_json())
    assert accepted > 20


def test_a_result_that_contradicts_itself(folder):
    impossible, one_sided = sample(), sample()
    impossible.suites[0].cases[0].head.scores["top1"] = 2.5
    one_sided.suites[0].cases[0].base = None
    for result, said in (
        (impossible, "between 0 and 1"),
        (one_sided, "whether there is a base"),
    ):
        with pytest.raises(InputError, match=said):
            read_results([folder.write("r.json", result.to_json())])
