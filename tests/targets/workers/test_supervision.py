"""Supervision, parallel running and grading."""

import os
import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest

from evalharness.execute.grading import Grader
from evalharness.suites.config import JudgeConfig
from tests.in_process import cli
from tests.sessions import assert_all_pass, case, check, open_session, run, verdicts
from tests.support import Sandbox, ask, equals, scenario
from tests.warm_cli import Command

APP = """
    import ctypes, io, os, pathlib, subprocess, sys, threading, time

    def act(*statements):
        scope = dict(globals(), result=True)
        exec("\\n".join(statements), scope)
        return scope["result"]

    def hang_with_children():
        sleep = ["sleep", "600"]
        children = [
            subprocess.Popen(sleep, start_new_session=alone) for alone in (False, True)
        ]
        pids = [os.getpid(), *(each.pid for each in children)]
        pathlib.Path("draft").write_text(" ".join(map(str, pids)))
        os.rename("draft", "pids")
        time.sleep(600)

    def meet(name, *others):
        pathlib.Path(name).touch()
        while not all(map(os.path.exists, others)):
            time.sleep(0.01)
        return name
"""
needs_proc = pytest.mark.skipif(
    not Path("/proc/self/stat").exists(), reason="needs Linux's /proc"
)


@pytest.fixture
def app(folder):
    folder.write("app.py", APP)
    return folder


def act(*statements):
    return case("act", statements)


def wait_until(condition):
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.02)


def is_running(pid):
    try:
        return (
            Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[0] != "Z"
        )
    except OSError:
        return False


def test_only_the_case_that_misbehaves_fails(app):
    reasons = {
        "os._exit(0)": "the worker exited with code 0",
        "sys.exit(0)": "raised SystemExit: 0",
        "raise KeyboardInterrupt": "raised KeyboardInterrupt",
        "ctypes.string_at(0)": "the worker was killed by SIGSEGV",
        "input()": "raised EOFError: EOF when reading a line",
        "os.closerange(0, 100); os._exit(4)": "the worker exited with code 4",
        "time.sleep(600) if os.fork() == 0 else os._exit(5)": (
            "the worker exited with code 5"
        ),
        "while True: print('x' * 50_000); time.sleep(0.005)": "timed out after 2 s",
    }
    healthy = [case("act", [f"result = {n}"], equals(n)) for n in range(10)]
    passes = [("pass", None)] * len(healthy)
    cases, expected = [*healthy], [*passes]
    for statement, reason in reasons.items():
        cases += [act(statement), *healthy]
        expected += [("fail", reason), *passes]
    outcomes = run(app, *cases, timeout=2)
    assert verdicts(outcomes) == expected
    assert all(len(each.detail or "") < 10_000 for each in outcomes)


def test_exiting_passes_only_where_the_suite_names_it(app):
    unnamed, named = (
        case("act", ["sys.exit(2)"], check("throws", errorType=name))
        for name in (None, "SystemExit")
    )
    assert [each.status for each in run(app, unnamed, named)] == ["fail", "pass"]


def test_an_alarm_that_a_case_left_does_not_fail_the_next(app):
    left = act("import signal", "signal.alarm(600)")
    rings = act(
        "import signal", "if signal.alarm(0): signal.raise_signal(signal.SIGALRM)"
    )
    assert verdicts(run(app, left, rings)) == [("pass", None)] * 2


def test_a_crash_shows_the_users_frames_and_last_words(app):
    (outcome,) = run(app, act("print('about to')", "ctypes.string_at(0)"))
    assert "about to" in outcome.detail
    assert 'File "app.py", line 5 in act' in outcome.detail
    assert "worker" not in outcome.detail


def test_output_belongs_to_its_case_and_cannot_forge_a_reply(app):
    forged = """os.write(1, b'{"value": true}\\n')"""
    flood, first, second = run(
        app,
        act("print('x' * 20_000_000)"),
        act(forged, "print('é', file=sys.stderr)", "result = 0"),
        act("os.system('echo child')", "result = 0"),
    )
    assert flood.status == "pass"
    assert (first.status, first.detail) == ("fail", 'Output:\n{"value": true}\né')
    assert second.detail == "Output:\nchild"


@pytest.mark.parametrize(
    "spoil",
    [
        "os.chdir('/'); os.environ['SPOILT'] = '1'; del os.environ['PATH']",
        "sys.stdout = io.StringIO(); sys.setrecursionlimit(40)",
        "sys.stdout.close(); sys.stdin.close(); os.close(1)",
        "sys.stdout = io.TextIOWrapper(sys.stdout.buffer)",
        "threading.Timer(0.1, os._exit, [9]).start()",
        "os.fork()",
    ],
)
def test_a_case_does_not_spoil_the_next(app, spoil):
    look = (
        "result = [os.path.exists('app.py'), 'SPOILT' in os.environ,"
        " 'PATH' in os.environ, sys.stdin.read()]"
    )
    _, later = run(
        app,
        act(spoil),
        case("act", ["time.sleep(0.3)", "print('seen')", look], check("falsy")),
    )
    assert (later.output, later.detail) == ('[true, false, true, ""]', "Output:\nseen")


@needs_proc
def test_a_hang_fails_at_its_time_out_and_its_children_die(app):
    cases = [scenario("hang", "hang_with_children"), scenario("next", "act")]
    with open_session(app, cases, timeout=3) as session:
        outcomes = ask(session, ["hang", "next"])
        assert verdicts(outcomes) == [("fail", "timed out after 3 s"), ("pass", None)]
        wait_until(lambda: not any(map(is_running, app.read("pids").split())))


def test_the_time_out_is_for_each_case_and_leaves_out_the_import(app):
    app.write(
        "slow.py",
        "import time\ntime.sleep(1.6)\ndef f():\n    time.sleep(0.4)\n    return True",
    )
    assert_all_pass(run(app, *[case("slow.py:f")] * 4, timeout=1.5))


@needs_proc
def test_ctrl_c_leaves_no_process(app):
    app.write("suite.json", {"scenarios": [scenario("hang", "hang_with_children")]})
    command = [sys.executable, "-P", "-m", "evalharness", "run", "suite.json"]
    with subprocess.Popen(
        command,
        cwd=app.path,
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        # A background job ignores SIGINT.
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    ) as process:
        wait_until((app.path / "pids").exists)
        process.send_signal(signal.SIGINT)
        _, stderr = process.communicate(timeout=60)
    assert process.returncode == 130
    assert b"Traceback" not in stderr
    wait_until(lambda: not any(map(is_running, app.read("pids").split())))


@needs_proc
def test_a_looping_worker_ends_when_we_are_killed(app):
    loop = "open('pid', 'w').write(str(os.getpid()))\n    while True: pass"
    app.write("looping.py", f"import os\ndef f():\n    {loop}\n")
    app.write("suite.json", {"scenarios": [scenario("loop", module="looping.py")]})
    command = Command(["run", "suite.json", "--jobs=1"], app.path, dict(os.environ))
    wait_until(lambda: (app.path / "pid").exists() and app.read("pid"))
    os.kill(command.pid, signal.SIGKILL)
    command.finish()
    wait_until(lambda: not is_running(app.read("pid")))


def test_a_crash_stays_in_the_denominator(app):
    bodies = ["pass", "result = False", "os._exit(0)", "pass", "pass"]
    app.write(
        "suite.json",
        {
            "scenarios": [
                scenario(f"c{n}", "act", [body]) for n, body in enumerate(bodies)
            ]
        },
    )
    (suite,) = cli(app, "run", "suite.json", "--format", "json", code=1).json["suites"]
    assert suite["head"]["metrics"]["pass_rate"] == 0.6


@pytest.mark.parametrize("failure", ["raise RuntimeError('no config')", "os._exit(1)"])
def test_a_failed_import_is_an_error_and_is_tried_once(app, failure):
    app.write(
        "broken.py",
        f"import os\nwith open('tries', 'a') as file: file.write('x')\n{failure}",
    )
    outcomes = run(app, *[act("time.sleep(0.05)"), case("broken.py:f")] * 10, jobs=3)
    assert [each.status for each in outcomes] == ["pass", "error"] * 10
    assert "importing broken.py" in outcomes[1].reason
    assert app.read("tries") == "x"


def test_slow_cases_spread_over_workers_and_keep_their_order(app):
    names = ["a", "b", "c"]
    meetings = [
        case("meet", [name, *names], equals(name)) for name in names
    ]  # each waits for the others
    assert_all_pass(run(app, *meetings, jobs=3))


def test_slow_cases_that_follow_quick_ones_are_shared_too(app):
    slow = case("act", ["time.sleep(0.1)", "result = os.getpid()"])
    outcomes = run(app, *[act("pass")] * 70, *[slow] * 30, jobs=2)
    assert len({each.output for each in outcomes[70:]}) == 2


def test_one_job_runs_cases_in_order_in_one_warm_worker(app):
    cases = [
        scenario(
            f"c{n}",
            "act",
            [f"print({n}, file=open('order', 'a'))", "result = os.getpid()"],
        )
        for n in range(300)
    ]
    ids = [each["id"] for each in cases]
    steps = []
    with open_session(app, cases) as session:
        pids = {
            each.output
            for each in ask(session, ids, steps) + ask(session, ["c7"], steps)
        }
        session.close()
        assert ask(session, ["c8"], steps)[0].output not in pids
    assert len(pids) == 1
    assert app.read("order").split() == [*map(str, range(300)), "7", "8"]
    assert len(steps) == 302


RUBRIC = check("llm-rubric", rubric="tone", criteria=["kind"])


def test_the_judge_gets_only_cases_that_passed_the_rest(app):
    cases = [
        scenario("set", "act", ["result = {'b', 'c', 'a'}"], RUBRIC),
        scenario("wrong", "act", ["result = 1"], RUBRIC, equals(2)),
        scenario("error", "act", ["raise KeyError(object())"], check("throws"), RUBRIC),
        scenario("unexpected", "act", ["1 / 0"], RUBRIC),
        scenario("huge", "act", ["result = 'x' * 10**7"], RUBRIC),
        scenario("plain", "act"),
    ]
    attempts = []
    with open_session(app, cases) as session:
        ask(session, [each["id"] for each in cases], attempts)
    submitted = [
        (each.submission.scenario.id, *each.submission.output)
        for each in attempts
        if each.submission
    ]
    assert submitted == [
        ("set", ["a", "b", "c"]),
        ("error", {"type": "KeyError", "message": "<object object>"}),
    ]
    outcomes = Grader(JudgeConfig()).grade(attempts, 0)
    assert [each.status for each in outcomes] == [
        "ungraded",
        "fail",
        "ungraded",
        "fail",
        "fail",
        "pass",
    ]
    assert [bool(each.digest) for each in outcomes] == [
        True,
        False,
        True,
        False,
        False,
        False,
    ]
    assert outcomes[0].output == '["a", "b", "c"]'


def test_outcomes_are_the_same_wherever_the_project_is(tmp_path):
    cases = [
        case("act", ["result = [os.getcwd()] * 3"], RUBRIC),
        case("act", ["result = 'x' * 60 + ' ' + __file__"], equals("y")),
        case("act", ["print(__file__)", "open(os.path.abspath('gone'))"]),
        case("act", ["result = list({'a', 'b', 'c', 'd', 'e'})"]),
    ]
    results = []
    for name in ("here", "a place with a longer name"):
        folder = Sandbox(tmp_path / name)
        folder.write("app.py", APP)
        results.append(run(folder, *cases))
    assert results[0] == results[1]
    assert os.fspath(tmp_path)[:10] not in repr(results)
