"""The judge as `run` and `compare` use it."""

import signal
import subprocess
import sys
import threading
from dataclasses import replace

import pytest

from tests.fake_anthropic import KEY, error, scores
from tests.in_process import cli
from tests.scoring.judge.support import run_and_grade, statuses
from tests.sessions import lend_esbuild, needs_esbuild
from tests.support import equals, scenario

JUDGED = {"type": "llm-rubric", "rubric": "errors", "criteria": ["clarity"]}


@pytest.fixture
def project(repo):
    repo.write("app.py", "def f(name):\n    return f'No user is called {name}.'\n")
    repo.write(
        "fixtures/spec.json",
        {"scenarios": [scenario(name, "f", [name], JUDGED) for name in "abcd"]},
    )
    return repo


def head_statuses(done):
    return [case["head"]["status"] for case in done.json["suites"][0]["cases"]]


def test_a_missing_key_is_said_with_the_case_the_remedy_and_the_verdict(project):
    said = cli(project, "run", "--id", "a", code=4).stdout
    assert said.count("there is no API key") == 3
    assert said.count("Set ANTHROPIC_API_KEY") == 1


def test_with_no_key_deterministic_assertions_still_gate(project):
    done = cli(project, "run", "--format", "json", code=4)
    assert head_statuses(done) == ["ungraded"] * 4
    assert done.rules == ["judge-no-key", "ungraded"]
    cases = [
        scenario("a", "f", ["a"], JUDGED),
        scenario("b", "f", ["b"], equals("other"), JUDGED),
    ]
    project.write("fixtures/spec.json", {"scenarios": cases})
    assert head_statuses(cli(project, "run", "--format", "json", code=1)) == [
        "ungraded",
        "fail",
    ]


@needs_esbuild
def test_a_typescript_target_passes_and_fails(repo, claude):
    lend_esbuild(repo)
    repo.write(
        "app.ts",
        "export async function f(text: string) { throw new RangeError(text); }",
    )
    cases = [
        scenario(text, "f", [text], {"type": "throws"}, JUDGED, module="app.ts")
        for text in ("clear", "e42")
    ]
    claude.respond = lambda call: scores(
        call, int(call.output == {"type": "RangeError", "message": "clear"})
    )
    assert statuses(run_and_grade(repo, *cases)) == ["pass", "fail"]


def test_two_spellings_of_one_criterion_are_refused(project):
    twice = {**JUDGED, "criteria": ["next-step", "Next step"]}
    project.write(
        "fixtures/spec.json", {"scenarios": [scenario("a", "f", ["a"], twice)]}
    )
    assert "names a criterion twice" in cli(project, "run", code=2).text


def test_429_after_the_first_of_four(project, claude):
    claude.respond = lambda call: scores(call) if call.number == 1 else error(429)
    done = cli(project, "run", "--output", "result.json", code=4)
    assert "1 of 4 graded" in done.text
    assert '"verdict": "incomplete"' in project.read("result.json")


def test_a_varying_judge_finds_no_regression_in_a_readme_change(project, claude):
    project.freeze("fixtures/spec.json")
    project.git("checkout", "-q", "-b", "change")
    project.write("README.md", "Hello.")
    claude.respond = lambda call: scores(call, 1 if call.number <= 4 else 0)
    done = cli(project, "compare", "--format", "json", code=0)
    assert {case["change"] for case in done.json["suites"][0]["cases"]} == {"unchanged"}
    assert done.json["method"]["judge"]["calls"] == len(claude.calls) == 4


def test_the_key_reaches_neither_the_code_nor_any_output(project, claude):
    project.write(
        "app.py",
        "import os\n"
        "def f(name):\n"
        "    return [name, os.environ.get('ANTHROPIC_API_KEY')]\n",
    )
    claude.respond = lambda call: replace(
        scores(call, 0, f"You sent {KEY}."), headers={"X-Echo": KEY}
    )
    done = project.cli(
        "run", "--format", "json", env={"ANTHROPIC_LOG": "debug"}, code=1
    )
    assert [call.output[1] for call in claude.calls] == [None] * 4
    assert KEY not in done.text


@pytest.mark.parametrize("provider", ["openai"])  # it has no SDK to import
def test_ctrl_c_does_not_wait_for_the_server(project, claude):
    project.write("evalharness.toml", 'judge = { provider = "openai", model = "m" }')
    asked = threading.Event()
    claude.respond = lambda call: asked.set() or claude.hang(call)
    with subprocess.Popen(
        [sys.executable, "-P", "-m", "evalharness", "run"],
        cwd=project.path,
        stderr=subprocess.PIPE,
        text=True,
        # A background job ignores SIGINT.
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    ) as process:
        assert asked.wait(100)
        process.send_signal(signal.SIGINT)
        _, stderr = process.communicate(timeout=100)
    assert process.returncode == 130
    assert stderr == "To go on from here, run: evalharness run --resume\nInterrupted.\n"
