"""A project whose code logs each call, as a paid model would, and each `SETUP`."""

import os

from tests.compare.shortcuts import copy_frozen
from tests.in_process import cli
from tests.projects import SUITE, doubling_suite

APP = """
import os

def double(x):
    with open(os.environ["CALLS"], "a") as log:
        log.write(f"{{os.getcwd()}} {{x}}\\n")
    {trouble}
    return -1 if x in {wrong} else 2 * x
"""
SETUP = """setup = 'echo "$(pwd -P) setup" >> "$CALLS"'\n"""
# Failing cases that happen to overlap are tried alone too, which would add calls.
ONE_JOB = "jobs = 1\n"


class Counted:
    """Frozen on main, with the branch `work` checked out."""

    def __init__(self, repo, config, *, wrong=(), size=5, trouble="pass"):
        self.repo = repo
        self._log = repo.path.parent / "calls.txt"
        self._trouble = trouble
        self.env = {"CALLS": str(self._log)}
        copy_frozen(repo, {SUITE: doubling_suite("app/maths.py", size)}, SUITE)
        self.get_wrong(*wrong)
        repo.write(".gitignore", "__pycache__/\n")
        repo.write("README.md", "Doubles.\n")
        repo.write("evalharness.toml", ONE_JOB + config)
        repo.commit()
        repo.git("switch", "-qc", "work")

    def get_wrong(self, *numbers):
        code = APP.format(wrong=list(numbers), trouble=self._trouble)
        self.repo.write("app/maths.py", code)

    def cli(self, *words, code=0, env=None):
        """Afterwards `base` and `head` list what each side was asked."""
        self._log.write_text("")
        done = cli(self.repo, *words, env=self.env | (env or {}), code=code)
        self.base, self.head = [], []
        for line in self._log.read_text().splitlines():
            folder, asked = line.rsplit(" ", 1)
            is_head = folder == os.path.realpath(self.repo.path) or "/head/" in folder
            (self.head if is_head else self.base).append(asked)
        return done

    def compare(self, *options, **keywords):
        return self.cli("compare", "--format", "json", *options, **keywords)
