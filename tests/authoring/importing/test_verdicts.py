"""A converted check passes and fails the answers that its own tool does.

The files beside this one hold what promptfoo 0.126.0 and pydantic-evals 2.85.0 said of
each answer. A line with `converts: false` is a check that must be listed instead.
"""

import json
import shutil
from pathlib import Path

import pytest

VARIABLES = {"word": "abc\n", "count": 3}
CLASSES = """
    from dataclasses import dataclass

    @dataclass
    class Reply:
        a: int
        b: str = "x"
"""


def verdicts(tool, converts=True):
    lines = Path(__file__).with_name(f"{tool}_verdicts.jsonl").read_text().splitlines()
    rows = map(json.loads, lines)
    return [row for row in rows if row.get("converts", True) == converts]


def answers(rows):
    """Each check with each of its answers, and whether the tool passed that."""
    return [
        (row, answer, key == "passes")
        for row in rows
        for key in ("passes", "fails")
        for answer in row[key]
    ]


def disagreements(result, tried):
    assert result.rules == []
    return [
        (row["check"], answer, status)
        for (row, answer, passes), status in zip(tried, result.statuses(), strict=True)
        if status != ("pass" if passes else "fail")
    ]


def promptfoo_config(tried):
    tests = [
        {"vars": {"answer": json.dumps(answer), **VARIABLES}, "assert": [row["check"]]}
        for row, answer, _ in tried
    ]
    return {"prompts": ["{{answer}}"], "tests": tests}


def test_promptfoo_on_a_python_target(importer):
    rows = verdicts("promptfoo")
    tried = answers(row for row in rows if "javascript" not in row["check"]["type"])
    app = "import json\ndef f(answer):\n    return json.loads(answer)"
    result = importer.dataset("p.json", promptfoo_config(tried), app)
    assert disagreements(result, tried) == []


@pytest.mark.skipif(not shutil.which("node"), reason="Node is not installed")
def test_promptfoo_on_a_javascript_target(importer, folder):
    rows = verdicts("promptfoo")
    tried = answers(row for row in rows if "python" not in row["check"]["type"])
    folder.write("app.mjs", "export const f = (answer) => JSON.parse(answer);")
    result = importer.dataset("p.json", promptfoo_config(tried), target="app.mjs:f")
    assert disagreements(result, tried) == []


@pytest.mark.parametrize("row", verdicts("promptfoo", converts=False), ids=str)
def test_a_promptfoo_check_with_no_equal_is_listed(importer, row):
    checks = [{"type": "contains", "value": "b"}, row["check"]]
    tests = [{"vars": {"text": "a", **VARIABLES}, "assert": checks}]
    module = "app.mjs" if row["check"]["type"] == "javascript" else "app.py"
    result = importer.dataset("p.json", tests, target=f"{module}:f")
    assert [len(each) for each in result.each("assertions")] == [1]
    [said] = result.said("check-not-converted")
    assert f"`{row['check']['type']}" in said


@pytest.mark.parametrize("returns", ["", "-> str"])
def test_pydantic_evals(importer, returns):
    tried = answers(verdicts("pydantic_evals"))
    if returns:
        tried = [each for each in tried if each[1].startswith("'")]
    cases = [
        {
            "inputs": answer,
            "expected_output": row.get("expected"),
            "evaluators": [row["check"]],
        }
        for row, answer, _ in tried
    ]
    app = f"{CLASSES}\n    def f(inputs) {returns}:\n        return eval(inputs)"
    result = importer.dataset("d.json", {"cases": cases}, app)
    assert disagreements(result, tried) == []


@pytest.mark.parametrize("row", verdicts("pydantic_evals", converts=False), ids=str)
def test_an_evaluator_with_no_equal_is_listed(importer, row):
    case = {"inputs": "a", "evaluators": [{"Equals": "a"}, row["check"]]}
    result = importer.dataset("d.json", {"cases": [case]})
    assert [len(each) for each in result.each("assertions")] == [1]
    assert len(result.said("check-not-converted")) == 1
