"""Secrets in what is printed outside the result of `run` and `compare`."""

import sys

import pytest

from tests.fake_anthropic import FakeAnthropic, scores

SECRET = "sk-dummy-0123456789"
ENV = {"SHOP_TOKEN": SECRET}


@pytest.mark.parametrize(
    "words",
    [("report", f"{SECRET}.json"), ("run", f"--key={SECRET}"), (SECRET,)],
    ids=["input", "option", "command"],
)
def test_an_error(folder, words):
    done = folder.cli(*words, env=ENV, code=2)
    assert "***" in done.stderr
    assert SECRET not in done.text


@pytest.mark.parametrize(("function", "code"), [("int", 70), ("open", 2)])
def test_a_traceback_and_a_system_error(folder, function, code):
    script = (
        "import os; from evalharness.cli.main import guarded; "
        f"raise SystemExit(guarded(lambda: {function}(os.environ['SHOP_TOKEN'])))"
    )
    done = folder.call(sys.executable, "-c", script, env=ENV, code=code)
    assert "***" in done.stderr
    assert SECRET not in done.text


def test_the_findings_of_a_command_that_runs_no_suite(folder):
    folder.write("fixtures/search.json", {"queries": [{"id": 1, SECRET: "cart"}]})
    done = folder.cli("validate", "--output", "result.json", env=ENV)
    assert "***" in done.stdout
    assert SECRET not in done.text + folder.read("result.json")


@pytest.mark.parametrize("form", ["text", "json"])
def test_the_judges_reason_in_a_calibration(folder, form):
    secret = 'pass"wörd-0123'  # JSON escapes it
    examples = [{"output": "Hi", "score": 1}]
    folder.write("known.json", {"rubric": "r", "criteria": ["a"], "examples": examples})
    with FakeAnthropic(lambda call: scores(call, 0.1, f"It says {secret}.")) as claude:
        env = {**claude.env, "SHOP_PASSWORD": secret}
        done = folder.cli("calibrate", "known.json", "--format", form, env=env, code=0)
    assert "It says ***." in done.stdout
