"""`diff`: saved runs side by side."""

import json

import pytest

from tests.in_process import cli
from tests.projects import SUITE
from tests.support import PROJECT, equals, scenario

RELEASED = PROJECT / "tests/released/format-1/result.json"
APP = """
    import os
    def f(n):
        knows = {"small": 1, "medium": 2, "large": 3}[os.environ["MODEL"]]
        return n if n <= knows else "<script>|@you"
"""


def suite(*expected):
    return {
        "scenarios": [
            scenario(f"n{n}", "f", [n], equals(wanted), category=f"c{n % 2}")
            for n, wanted in enumerate(expected, start=1)
        ]
    }


def save(folder, model):
    folder.cli("run", f"--set=env.MODEL={model}", "--output", f"{model}.json")
    return f"{model}.json"


@pytest.fixture
def small(folder):
    folder.write("app.py", APP)
    folder.write(SUITE, suite(1, 2, 3, 4))
    return save(folder, "small")


def diff(folder, *words):
    return cli(folder, "diff", *words, "--format", "json")


def test_three_models_in_every_format(folder, small):
    models = [small, save(folder, "medium"), save(folder, "large")]
    [maths] = diff(folder, *models).json["suites"]
    first, _, large = maths["columns"]
    assert (first["env"], large["env"]) == ({"MODEL": "small"}, {"MODEL": "large"})
    assert large["scores"]["metrics"] == {"pass_rate": 0.75}
    assert large["differences"]["pass_rate"]["change"] == 0.5
    assert [case["id"] for case in maths["cases"] if case["differs"]] == ["n2", "n3"]

    for form in ("text", "markdown", "html"):
        report = cli(folder, "diff", *models, "--format", form).stdout
        for words in ("differ on 2 of 4 paired cases", "MODEL=large", "75% (3/4)"):
            assert words in report, form
        assert form == "text" or "<script>" not in report
    assert "evalharness diff" in cli(folder, "report", *models, code=1).text


def test_a_corrected_or_added_case_is_left_out_of_every_score(folder, small):
    folder.write(SUITE, suite(1, 2, "corrected", 4, 5))
    done = diff(folder, small, save(folder, "large"))
    [maths] = done.json["suites"]
    assert [case["id"] for case in maths["cases"]] == ["n1", "n2", "n4"]
    assert [column["unpaired"] for column in maths["columns"]] == [1, 2]
    assert maths["columns"][0]["scores"]["metrics"] == {"pass_rate": 1 / 3}
    assert done.rules == ["diff-unpaired"] * 2


def test_results_of_the_first_release_have_no_digests(folder):
    released = json.loads(RELEASED.read_text())
    done = diff(folder, RELEASED, RELEASED)
    sizes = [len(each["cases"]) for each in released["suites"]]
    assert [len(each["cases"]) for each in done.json["suites"]] == sizes
    assert "diff-unpaired" not in done.rules

    released["suites"][0]["sha256"] = "0" * 64
    folder.write("edited.json", released)
    done = diff(folder, RELEASED, "edited.json")
    assert [len(each["cases"]) for each in done.json["suites"]] == sizes[1:]
    assert "diff-unpaired" in done.rules


def test_runs_with_nothing_in_common(folder, small):
    done = cli(folder, "diff", small, RELEASED)
    assert done.stdout.endswith("2 runs with no case in common\n")


def test_a_run_that_could_not_be_made_is_not_taken_for_a_bad_one(folder, small):
    cli(folder, "run", "--set=setup=exit 1", "--output", "down.json", code=4)
    assert diff(folder, small, "down.json").rules == ["diff-unmeasured"]


def test_bad_input(folder, small):
    assert "from 2 to 26" in cli(folder, "diff", small, code=2).text
    assert "not-a-result" in cli(folder, "diff", small, SUITE, code=2).text
    folder.cli("validate", "--output", "valid.json")
    assert "not-a-run" in cli(folder, "diff", small, "valid.json", code=2).text
