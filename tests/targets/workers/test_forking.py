"""Importing once for all workers, and only where they would then share nothing."""

import os
import signal
import time
from pathlib import Path

import pytest

from evalharness.system import procfs
from tests.sessions import assert_all_pass, case, open_session, run, verdicts
from tests.support import ask, scenario
from tests.warm_cli import Command

pytestmark = pytest.mark.skipif(not procfs.IS_AVAILABLE, reason="needs Linux's /proc")

APP = """
import ctypes, os, pathlib, random, subprocess, sys, time
with open("imports", "a") as file:
    file.write("x")
{at_import}

def act(source):
    return eval(source)

def meet(name, source):
    "Two cases, each in a worker of its own."
    pathlib.Path(name).touch()
    while not all(map(os.path.exists, "ab")):
        time.sleep(0.01)
    return eval(source)

def hang():
    child = subprocess.Popen(["sleep", "600"], start_new_session=True)
    pathlib.Path("draft").write_text(f"{{os.getpid()}} {{child.pid}}")
    os.rename("draft", "pids")
    time.sleep(600)
"""


def write_app(folder, at_import=""):
    folder.write("app.py", APP.format(at_import=at_import))


def in_two_workers(folder, source, at_import=""):
    write_app(folder, at_import)
    return run(folder, *[case("meet", [name, source]) for name in "ab"], jobs=2)


def wait_until(condition):
    for _ in range(3000):
        if condition():
            return
        time.sleep(0.02)
    pytest.fail("it never happened")


@pytest.mark.parametrize("generator", ["random", "random.Random()"])
def test_workers_share_one_import_but_no_random_numbers(folder, generator):
    outcomes = in_two_workers(folder, "held.random()", f"held = {generator}")
    assert_all_pass(outcomes)
    assert len({each.output for each in outcomes}) == 2
    assert folder.read("imports") == "x"


def test_workers_share_one_import_of_a_real_sdk(folder):
    at_import = "import aiohttp, anthropic; client = anthropic.Anthropic(api_key='x')"
    assert_all_pass(in_two_workers(folder, "True", at_import))
    assert folder.read("imports") == "x"


def test_output_belongs_to_its_case(folder):
    at_import = "import logging; logging.basicConfig(format='%(message)s'); print('hi')"
    source = "[print(name), logging.error(name), os.system('echo ' + name)] and None"
    outcomes = in_two_workers(folder, source, at_import)
    expected = [f"Output:\n{name}\n{name}\n{name}" for name in "ab"]
    assert [each.detail for each in outcomes] == expected
    assert folder.read("imports") == "x"


@pytest.mark.parametrize(
    "at_import",
    [
        "import threading; threading.Thread(target=time.sleep, args=[600]).start()",
        "import socket; held = socket.socket()",
        "import sqlite3; held = sqlite3.connect('data.db')",
        "held = subprocess.Popen(['sleep', '600'])",
        "import mmap; held = mmap.mmap(-1, 8)",
        "import tempfile; held = tempfile.mkdtemp(dir='.')",
        "held = f'scratch-{os.getpid()}'",
        "import uuid; held = uuid.uuid4()",
        "held = random.Random(0)",
        "held = random.Random(); held.random()",
        "random.seed(0)",
    ],
)
def test_each_worker_imports_what_cannot_be_shared(folder, at_import):
    assert_all_pass(in_two_workers(folder, "True", at_import))
    assert folder.read("imports") == "xx"


def test_a_crash_or_a_hang_costs_one_case_and_no_import(folder):
    write_app(folder)
    sources = ["os._exit(3)", "True", "ctypes.string_at(0)", "time.sleep(600)", "True"]
    outcomes = run(
        folder, *[case("act", [each]) for each in sources], jobs=2, timeout=3
    )
    assert verdicts(outcomes) == [
        ("fail", "the worker exited with code 3"),
        ("pass", None),
        ("fail", "the worker was killed by SIGSEGV"),
        ("fail", "timed out after 3 s"),
        ("pass", None),
    ]
    assert 'File "app.py"' in outcomes[2].detail
    assert folder.read("imports") == "x"


def test_workers_start_afresh_if_the_template_dies(folder):
    write_app(folder)
    sources = {"parent": "os.getppid()", "crash": "os._exit(3)", "next": "True"}
    cases = [scenario(name, "act", [source]) for name, source in sources.items()]
    with open_session(folder, cases, jobs=2) as session:
        template = int(ask(session, ["parent"])[0].output)
        assert template != os.getpid()
        os.kill(template, signal.SIGKILL)
        outcomes = ask(session, ["crash"]) + ask(session, ["next"])
    assert [each.status for each in outcomes] == ["fail", "pass"]


@pytest.mark.parametrize(
    ("first", "module", "is_inherited"),
    [
        ("__import__('colorsys')", "colorsys", True),
        ("__import__('own')", "own", False),
        ("os.environ.update(A='1'), __import__('colorsys')", "colorsys", False),
    ],
)
def test_later_workers_inherit_a_library_that_a_case_imported(
    folder, first, module, is_inherited
):
    write_app(folder)
    folder.write("own.py", "")
    sources = [first, "os._exit(0)", f"{module!r} in sys.modules"]
    cases = [scenario(f"c{n}", "act", [each]) for n, each in enumerate(sources)]
    with open_session(folder, cases, jobs=2) as session:
        *_, last = [ask(session, [each["id"]])[0] for each in cases]
    assert last.output == str(is_inherited).lower()


def test_a_variable_that_the_import_lacked_is_known_to_every_worker(folder):
    at_import = "key = os.environ.get('SHOP_API_KEY')"
    outcomes = in_two_workers(
        folder, "exec('raise ValueError(\"set SHOP_API_KEY\")')", at_import
    )
    assert [each.error for each in outcomes] == ["unset-variable"] * 2


def test_a_time_out_kills_the_workers_daemon_and_closing_leaves_no_zombie(folder):
    write_app(folder)
    cases = [scenario("hang", "hang"), scenario("pid", "act", ["os.getpid()"])]
    with open_session(folder, cases, jobs=2, timeout=3) as session:
        ask(session, ["hang"])
        pids = [int(each) for each in folder.read("pids").split()]
        wait_until(lambda: not any(map(procfs.is_alive, pids)))
        (outcome,) = ask(session, ["pid"])
    assert not Path("/proc", outcome.output).exists()


def test_neither_template_nor_worker_survives_our_kill(folder):
    loop = "open('pids', 'w').write(f'{os.getpid()} {os.getppid()}')\n    while 1: pass"
    folder.write("app.py", f"import os\ndef f():\n    {loop}\n")
    folder.write("suite.json", {"scenarios": [scenario("loop")]})
    command = Command(["run", "suite.json"], folder.path, dict(os.environ))
    wait_until(lambda: (folder.path / "pids").exists() and folder.read("pids"))
    os.kill(command.pid, signal.SIGKILL)
    command.finish()
    pids = [int(each) for each in folder.read("pids").split()]
    assert command.pid not in pids
    wait_until(lambda: not any(map(procfs.is_alive, pids)))
