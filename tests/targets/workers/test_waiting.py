"""Cases that wait run many at once, and that must not cost any of them its result."""

import contextlib
import sys
import threading
import time
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest

from evalharness.system import procfs
from evalharness.targets import throttle
from evalharness.targets.named.calling import CommandTarget, NamedCall, NamedCalls
from tests.sessions import (
    assert_all_pass,
    case,
    needs_node,
    run,
    verdicts,
    workspace_in,
)

pytestmark = pytest.mark.skipif(not procfs.IS_AVAILABLE, reason="needs Linux's /proc")

MIB = 2**20
APP = """
    import glob, os, pathlib, sys, time

    def meet(count):
        pathlib.Path(f"{os.getpid()}.here").touch()
        while len(glob.glob("*.here")) < count:
            time.sleep(0.3)
        return True

    def company(mebibytes=0, crowd=1000):
        "How many run beside it, once it has waited with so much memory."
        held = b"x" * (mebibytes * 2**20)
        here = pathlib.Path(f"{os.getpid()}.here")
        here.touch()
        for _ in range(50):  # a crowd has time to be noticed, however busy we are
            time.sleep(0.4)
            pids = [name.removesuffix(".here") for name in glob.glob("*.here")]
            alive = sum(os.path.exists(f"/proc/{pid}") for pid in pids)
            if alive < crowd:
                break
        here.unlink()
        return alive

    def compute():
        while time.process_time() < 0.3:
            pass
        return os.getpid()

    def hang_once(name):
        if not os.path.exists(name):
            pathlib.Path(name).touch()
            time.sleep(600)
        return True

    def sleep(seconds):
        with open("calls", "a") as file:
            file.write("x")
        time.sleep(seconds)
        return True

    if __name__ == "__main__":
        print(company(int(sys.argv[1])))
"""
ASYNC_APP = """
    import asyncio, app

    async def meet(count):
        return await asyncio.to_thread(app.meet, count)
"""
FETCHES = """
    import urllib.request

    def fetch(url):
        return urllib.request.urlopen(url).status
"""
NODE_APP = """
    import fs from "node:fs";
    export async function meet(count) {
      fs.writeFileSync(`${process.pid}.here`, "");
      while (fs.readdirSync(".").filter((n) => n.endsWith(".here")).length < count) {
        await new Promise((resolve) => setTimeout(resolve, 300));
      }
      return true;
    }
"""


@pytest.fixture
def app(folder, monkeypatch):
    monkeypatch.setattr(throttle, "cores", lambda: 2)
    monkeypatch.setattr(throttle, "_total_memory", lambda: 64_000 * MIB)
    folder.write("app.py", APP)
    folder.write("aio.py", ASYNC_APP)
    folder.write("app.mjs", NODE_APP)
    return folder


@pytest.mark.parametrize(
    "target", ["meet", "aio.py:meet", pytest.param("app.mjs:meet", marks=needs_node)]
)
def test_it_widens_before_any_case_has_finished(app, target):
    assert_all_pass(run(app, *[case(target, [6])] * 6, jobs=None))


def test_cases_that_compute_get_one_worker_a_core(app, monkeypatch):
    # On a busy machine they get little of a core, but far more than a wait takes.
    monkeypatch.setattr(throttle, "_MOST_CPU_SHARE", 0.02)
    outcomes = run(app, *[case("compute")] * 8, jobs=None)
    assert len({each.output for each in outcomes}) <= 2


def test_jobs_is_a_hard_limit(app):
    outcomes = run(app, *[case("company")] * 9, jobs=3)
    assert max(int(each.output) for each in outcomes) <= 3


class OneAtATime(BaseHTTPRequestHandler):
    def do_GET(self):
        time.sleep(0.25)
        self.send_response(200)
        self.end_headers()

    def log_message(self, *_):
        pass


def test_a_service_that_takes_one_call_at_a_time_fails_no_case(app, monkeypatch):
    app.write("app.py", FETCHES)
    monkeypatch.setattr(HTTPServer, "request_queue_size", 100)
    with HTTPServer(("127.0.0.1", 0), OneAtATime) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        url = f"http://127.0.0.1:{server.server_port}"
        outcomes = run(app, *[case("fetch", [url])] * 30, jobs=None, timeout=2)
        server.shutdown()
    assert_all_pass(outcomes)


def test_a_case_that_timed_out_among_many_is_asked_again_alone(app):
    cases = [case("hang_once", [f"hung-{n}"]) for n in range(6)]
    assert_all_pass(run(app, *cases, jobs=None, timeout=2))


def test_others_that_finish_do_not_excuse_a_slow_case(app):
    cases = [case("sleep", [seconds]) for seconds in (1.5, 1.5, 1.5, 1.5, 4.2)]
    outcomes = run(app, *cases, jobs=None, timeout=3)
    assert verdicts(outcomes) == [("pass", None)] * 4 + [
        ("fail", "timed out after 3 s")
    ]


def test_where_all_hang_only_a_few_are_asked_again(app):
    outcomes = run(app, *[case("sleep", [600])] * 20, jobs=None, timeout=1)
    assert {each.cause for each in outcomes} == {"timeout"}
    assert len(app.read("calls")) <= 20 + 4


def test_workers_that_outgrow_the_memory_are_shed_and_lose_no_case(app, monkeypatch):
    monkeypatch.setattr(throttle, "_total_memory", lambda: 800 * MIB)
    late = "time.sleep(0.5)\n    return app.company(60, crowd=7)"
    app.write("late.py", f"import app, time\ndef f():\n    {late}")
    outcomes = run(app, *[case("late.py:f")] * 16, jobs=None)
    assert_all_pass(outcomes)
    assert max(int(each.output) for each in outcomes) <= 6


# A copy holds 60 MiB, and its interpreter's own share differs from machine to machine.
@pytest.mark.parametrize(("memory", "fitting"), [(1400, {2, 3, 4, 5}), (200, {1})])
def test_a_command_runs_only_as_many_copies_as_fit(app, monkeypatch, memory, fitting):
    monkeypatch.setattr(throttle, "_total_memory", lambda: memory * MIB)
    # The shell's child holds the memory.
    script = f"{sys.executable} -S app.py 60; true"
    settings = CommandTarget(command=["sh", "-c", script])
    calls = {f"c{n}": NamedCall([]) for n in range(8)}
    counts = []

    def deliver(_case_id, reply):
        counts.append(int(reply["value"]))
        return True

    target = NamedCalls("big", settings, calls, workspace_in(app), None)
    with contextlib.closing(target):
        target.call(list(calls), deliver)
    assert target.throttles[0].widest in fitting
    assert len(counts) == 8
    assert max(counts[2:]) <= max(fitting)  # two start before anything is known
