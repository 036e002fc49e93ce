"""Causes, checks and tables as `evalharness run` reports them."""

import pytest

from tests.fake_anthropic import FakeAnthropic
from tests.sessions import case, check, needs_node
from tests.support import equals

each_language = pytest.mark.parametrize(
    "module", ["app.py", pytest.param("app.mjs", marks=needs_node)]
)

# As much of pandas as a form needs.
TABLES = """
    class Index(list):
        names = [None]
        def tolist(self): return list(self)
        def get_level_values(self, level): return self

    class DataFrame:
        def __init__(self, index, columns):
            self.index, self._columns = Index(index), columns
        def items(self): return iter(self._columns)
        def __str__(self): return "[100 rows x 1 columns]"

    def table(middle):
        return DataFrame(range(100), [("price", [0] * 50 + [middle] + [0] * 49)])

    def labelled():
        return DataFrame(["x"], [("price", [1]), ("price", [2])])
"""


def run(folder, cases, **options):
    folder.write(
        "suite.json",
        {"scenarios": [{**each, "id": f"case-{n}"} for n, each in enumerate(cases)]},
    )
    result = folder.cli("run", "suite.json", "--format", "json", **options).json
    return [each["head"] for each in result["suites"][0]["cases"]], result["findings"]


def checks(folder, module, expressions):
    folder.write("app.py", "def f(): return 1")
    folder.write("app.mjs", "export const f = () => 1;")
    return [
        case(f"{module}:f", [], check("custom", description="Tone", check=each))
        for each in expressions
    ]


def test_causes(folder):
    source = (
        "import os\ndef one(): return 1\ndef bug(): 1 / 0\n"
        "def keyed(): os.environ['NO_SUCH_KEY']"
    )
    folder.write("app.py", source)
    outcomes, _ = run(
        folder,
        [case("one"), case("one", [], equals(2)), *map(case, ["bug", "keyed", "new"])],
    )
    assert [
        (each["status"], each.get("cause"), each.get("error")) for each in outcomes
    ] == [
        ("pass", None, None),
        ("fail", "wrong", None),
        ("fail", "raised", "ZeroDivisionError"),
        ("error", "unavailable", "unset-variable"),
        ("fail", "missing", "missing target"),
    ]
    assert outcomes[3]["hint"] == "Set the environment variable NO_SUCH_KEY."


@each_language
def test_a_check_may_give_a_verdict(folder, module):
    verdicts = [
        '{"pass": %s, "reason": "too curt"}',
        '{"passed": %s, "reason": "too curt"}',
        '[%s, "too curt"]',
    ]
    if module == "app.py":
        verdicts += [
            '(%s, "too curt")',
            'type("Grade", (), {"passed": %s, "reason": "too curt"})()',
        ]
    expressions = [
        verdict % truth
        for verdict in verdicts
        for truth in ("result == 2", "result == 1")
    ]
    outcomes, findings = run(folder, checks(folder, module, expressions))
    told = [(each["status"], each.get("reason")) for each in outcomes]
    assert told == [("fail", "Tone: too curt"), ("pass", None)] * len(verdicts)
    assert findings == []


@each_language
def test_a_check_that_gives_no_verdict_leaves_the_run_incomplete(folder, module):
    outcomes, [finding] = run(
        folder, checks(folder, module, ["result > 0", "0.01", "0.02"]), code=4
    )
    assert [each["status"] for each in outcomes] == ["pass", "ungraded", "ungraded"]
    assert finding["rule"] == "ungraded"
    assert "gave 0.01" in finding["message"]
    assert ">= 0.8" in finding["hint"]


def test_a_data_frames_form_holds_every_cell(folder):
    folder.write("app.py", TABLES)
    rubric = check("llm-rubric", rubric="prices", criteria=["plausible"])
    cases = [
        case("table", [1], rubric),
        case("table", [2], rubric),
        case("table", [3], equals(3, path="price[50]")),
        case("labelled", [], equals({"index": ["x"], "price": [1], "price.1": [2]})),
    ]
    with FakeAnthropic() as claude:
        outcomes, _ = run(folder, cases, env=claude.env)
    assert [each["status"] for each in outcomes] == ["pass"] * 4
    assert sorted(call.output["price"][50] for call in claude.calls) == [1, 2]
    assert outcomes[0]["digest"] != outcomes[1]["digest"]
