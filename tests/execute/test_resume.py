"""An interrupted run goes on where it was, and only if nothing has changed."""

import os
import random
import signal
import time
from pathlib import Path

import pytest

from evalharness.system import procfs
from tests.fake_anthropic import FakeAnthropic, scores
from tests.in_process import cli
from tests.projects import SUITE, changes, doubling_suite
from tests.support import scenario
from tests.warm_cli import Command

# Each call is logged. The one whose number is in STOP_AT hangs, to be interrupted.
APP = """
import os, time

def double(x):
    with open(os.environ["CALLS"], "a") as log:
        log.write(f"{x}\\n")
    if str(len(open(os.environ["CALLS"]).readlines())) == os.environ.get("STOP_AT"):
        open(os.environ["CALLS"] + ".stopped", "w").close()
        time.sleep(60)
    return 2 * x
"""
SIZE = 6


def wait_until_idle(pid):
    """Under load, a process that has work to do may wait long for its turn."""
    idle_looks = 0
    while idle_looks < 10:
        time.sleep(0.01)
        is_busy = procfs.IS_AVAILABLE and not procfs.is_waiting(pid)
        idle_looks += not is_busy


class Project:
    def __init__(self, repo):
        self.repo = repo
        self.log = repo.path.parent / "calls"
        self.env = {"CALLS": str(self.log)}

    def freeze(self, app=APP, suite=None):
        self.repo.write(".gitignore", "__pycache__/\n.env\n*.log\ndata/\n")
        self.repo.write("evalharness.toml", "jobs = 1\n")
        self.repo.write("app.py", app)
        self.repo.write(SUITE, suite or doubling_suite(size=SIZE))
        self.repo.freeze(SUITE)
        self.repo.git("switch", "-qc", "work")

    def take_calls(self):
        made = len(self.log.read_text().split()) if self.log.exists() else 0
        self.log.write_text("")
        return made

    def interrupt(self, *words, at, how=signal.SIGINT):
        """During the call of that number. Returns what it said."""
        stopped = Path(f"{self.log}.stopped")
        stopped.unlink(missing_ok=True)
        env = {**os.environ, **self.env, "STOP_AT": str(at)}
        command = Command(words, self.repo.path, env)
        while not stopped.exists():
            assert not command.has_ended(), command.finish()
            time.sleep(0.01)
        wait_until_idle(command.pid)  # for the answer before it to be taken in
        os.kill(command.pid, how)
        _, _, said = command.finish()
        assert self.take_calls() == at
        return said

    def finish(self, *words, code):
        return cli(self.repo, *words, "--format", "json", env=self.env, code=code)

    @property
    def journals(self):
        return list(Path(os.environ["EVALHARNESS_CACHE"]).glob("journals/*"))


@pytest.fixture
def project(repo):
    return Project(repo)


def test_a_comparison_that_is_killed_at_random_moments(project):
    project.freeze()
    project.repo.write("app.py", APP.replace("2 * x", "0 if x in (2, 5) else 2 * x"))
    whole = project.finish("compare", code=1)
    calls = project.take_calls()
    assert calls > 30  # the screen, and five more pairs of each regression

    # Each run makes one or two calls, and is stopped in the next.
    rng = random.Random(0)
    done_so_far = 0
    for number in range(20):
        made = rng.randint(1, 2) if calls - done_so_far > 22 - number else 1
        how = rng.choice([signal.SIGINT, signal.SIGKILL])
        project.interrupt("compare", "--resume", at=made + 1, how=how)
        done_so_far += made
    resumed = project.finish("compare", "--resume", code=1)
    assert project.take_calls() == calls - done_so_far
    assert changes(resumed) == changes(whole) == {"d2": "regressed", "d5": "regressed"}
    assert resumed.json["suites"][0]["cases"] == whole.json["suites"][0]["cases"]
    assert project.journals == []


def test_the_command_is_printed_and_a_torn_line_loses_only_itself(project):
    project.freeze()
    said = project.interrupt("run", "maths", at=5)
    assert "run: evalharness run --resume maths\n" in said
    [journal] = project.journals
    journal.write_bytes(journal.read_bytes()[:-9])
    project.interrupt("run", "--resume", "maths", at=2, how=signal.SIGKILL)
    done = project.finish("run", "--resume", "maths", code=0)
    assert "Going on after 4 calls." in done.stderr
    assert project.take_calls() == SIZE - 4
    assert len(done.json["suites"][0]["head"]["latency"]["by_case"]) == SIZE


@pytest.mark.parametrize(
    ("file", "words", "goes_on"),
    [
        ("app.py", [], False),
        ("new.txt", [], False),
        (".env", [], False),
        ("data/deep/index", [], False),
        ("app.log", ["--set", "timeout=9"], False),
        ("app.log", [], True),
    ],
)
def test_after_an_edit_nothing_old_is_reused(project, file, words, goes_on):
    project.freeze()
    for name in (".env", "data/deep/index", "app.log"):
        project.repo.write(name, "# Before\n")
    project.repo.write("app.py", f"{APP}# Not committed\n")
    project.interrupt("run", at=4)
    with (project.repo.path / file).open("a") as edited:
        edited.write("# After\n")
    done = project.finish("run", "--resume", *words, code=0)
    assert ("Starting afresh" not in done.stderr) == goes_on
    assert project.take_calls() == (SIZE - 3 if goes_on else SIZE)


def test_without_the_flag_it_starts_afresh(project):
    project.freeze()
    project.interrupt("run", at=4)
    project.finish("run", code=0)
    assert project.take_calls() == SIZE


@pytest.mark.skipif(not os.path.exists("/dev/full"), reason="needs /dev/full")
def test_a_full_disk_costs_only_the_journal(project):
    project.freeze()
    project.interrupt("run", at=2)
    [journal] = project.journals
    journal.unlink()
    journal.symlink_to("/dev/full")
    project.finish("run", code=0)
    assert project.take_calls() == SIZE
    assert journal.is_symlink()  # or it wrote elsewhere, and met no full disk


def test_the_journal_holds_no_secret(project):
    project.env["SHOP_KEY"] = secret = "k3y-0f-the-sh0p-12345"
    project.freeze(APP.replace("2 * x", "os.environ['SHOP_KEY']"))
    project.interrupt("run", at=4)
    [journal] = project.journals
    assert secret not in journal.read_text()
    assert "***" in journal.read_text()
    project.finish("run", "--resume", code=1)
    assert project.take_calls() == SIZE - 3


def test_answers_that_wait_for_a_scorer_and_the_judge(project):
    project.repo.write("scorers.py", "def half(output, *_):\n    return output / 2\n")
    score = {"type": "score", "name": "half", "scorer": "scorers.py:half"}
    rubric = {"type": "llm-rubric", "rubric": "tone", "criteria": ["kind"]}
    cases = [scenario(f"d{n}", "double", [n], score, rubric) for n in (1, 2, 3)]
    project.freeze(suite=cases)
    with FakeAnthropic(lambda call: scores(call, 1, "Kind.")) as claude:
        project.env |= claude.env
        project.interrupt("run", at=3)
        words = ("run", "--resume", "--format", "json")
        done = project.repo.cli(*words, env=project.env, code=0)  # it has the SDK
    assert project.take_calls() == 1
    [suite] = done.json["suites"]
    assert (suite["head"]["metrics"]["half"], suite["head"]["metrics"]["tone"]) == (
        2,
        1,
    )


@pytest.mark.parametrize("at_base_too", [False, True])
def test_a_read_of_the_suite_before_the_interruption_counts(project, at_base_too):
    read = "    if x == 1:\n        open('fix' + 'tures/mat' + 'hs.json').close()\n"
    reading = APP.replace("    return 2", f"{read}    return 2")
    project.freeze(reading if at_base_too else APP)
    project.repo.write("app.py", f"{reading}# Changed\n")
    # Either only the base has made that call by then, or both sides have.
    project.interrupt("compare", at=3 if at_base_too else SIZE + 3)
    project.finish("compare", "--resume", code=0 if at_base_too else 5)
