import os
import sys
from pathlib import Path

import pytest

from evalharness.system import process
from evalharness.system.process import run_to_end, user_environment
from tests.support import equals, scenario


def python(tmp_path, code, timeout=60, **options):
    return run_to_end(
        [sys.executable, "-c", code], tmp_path, user_environment(), timeout, **options
    )


def test_tokens_and_the_runners_files_are_withheld(monkeypatch):
    withheld = {
        "GITHUB_TOKEN",
        "GITHUB_OUTPUT",
        "ACTIONS_RUNTIME_TOKEN",
        "GIT_INDEX_FILE",
        "ANTHROPIC_API_KEY",
    }
    for name in (*withheld, "MY_TOKEN"):
        monkeypatch.setenv(name, "dummy")
    assert user_environment().keys() & {*withheld, "MY_TOKEN"} == {"MY_TOKEN"}


@pytest.mark.parametrize(
    ("judges", "passed_on"), [("dummy-other", "dummy"), ("dummy", None)]
)
def test_the_code_keeps_a_key_that_is_not_the_judges(monkeypatch, judges, passed_on):
    monkeypatch.setenv("ANTHROPIC_API_KEY", "dummy")
    monkeypatch.setenv("EVALHARNESS_JUDGE_KEY", judges)
    assert user_environment().get("ANTHROPIC_API_KEY") == passed_on
    assert "EVALHARNESS_JUDGE_KEY" not in user_environment()


def test_what_stops_a_command_is_named(tmp_path, monkeypatch):
    monkeypatch.setattr(process, "MAX_REPLY_BYTES", 2**20)
    assert python(tmp_path, "raise SystemExit(3)").problem == "exited with code 3"
    assert (
        python(tmp_path, "import os; os.kill(os.getpid(), 9)").problem
        == "was killed by SIGKILL"
    )
    assert (
        python(tmp_path, "import time; time.sleep(600)", 0.1).problem
        == "timed out after 0.1 s"
    )
    assert (
        python(tmp_path, "while True: print('x' * 999)").problem
        == "printed more than 1 MiB"
    )


@pytest.mark.skipif(not Path("/proc/self").exists(), reason="needs /proc")
def test_a_daemon_that_left_the_group_is_killed_too(tmp_path):
    os.mkfifo(tmp_path / "alive")
    reader = os.open(tmp_path / "alive", os.O_RDONLY | os.O_NONBLOCK)
    start = (
        "import subprocess as s; s.Popen(['sleep', '600'],"
        " stdout=open('alive', 'w'), start_new_session=True)"
    )
    assert python(tmp_path, start).problem is None
    os.set_blocking(reader, True)
    assert os.read(reader, 1) == b""  # the end of the pipe: nothing holds it open
    os.close(reader)


def test_our_setting_for_pydantic_does_not_reach_the_code(folder, monkeypatch):
    name = "PYDANTIC_DISABLE_PLUGINS"
    monkeypatch.delenv(name, raising=False)
    folder.write("app.py", f"import os\ndef f():\n    return os.getenv({name!r})\n")
    for users, env in ((None, {}), ("logfire", {name: "logfire"})):
        folder.write("a.json", {"scenarios": [scenario("a", "f", [], equals(users))]})
        folder.call("evalharness", "run", "a.json", env=env, code=0)
