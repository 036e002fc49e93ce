"""Cheap ways to a frozen suite, a comparison and its reports."""

import atexit
import functools
import json
import shutil
import tempfile
from pathlib import Path

from evalharness.compare.checkouts import Checkouts
from evalharness.compare.comparison import CompareOptions, _plan_change
from evalharness.plan.change import GitDiff
from evalharness.sides.commits import resolve_commits
from evalharness.sides.leftovers import Leftovers
from evalharness.system.git import Repo
from tests.in_process import cli
from tests.projects import compare
from tests.support import Sandbox

SAVED = "../result.json"


def copy_frozen(repo, files, *suites):
    """Gives a repository with no commit a `main` on which `suites` are frozen."""
    shutil.copytree(_frozen(json.dumps(files), suites), repo.path, dirs_exist_ok=True)


@functools.cache
def _frozen(files_as_json, suites):
    repo = Sandbox(tempfile.mkdtemp())
    atexit.register(shutil.rmtree, repo.path)
    repo.git("init", "-q")
    for name, content in json.loads(files_as_json).items():
        repo.write(name, content)
    repo.commit("Add the suite")
    cli(repo, "freeze", *suites)
    repo.commit("Freeze the suite")
    return repo.path


def compare_serially(repo, *options, **keywords):
    """It starts fewer workers, and load cannot change which calls are made."""
    return compare(repo, "--jobs", "1", *options, **keywords)


def planned(repo, *suites, cwd="."):
    """What `compare` settles before it runs any code."""
    git = Repo(repo.path)
    commits = resolve_commits(git, None, None)
    diff = GitDiff(git, commits.base, commits.head, of_tree=True)
    with tempfile.TemporaryDirectory() as scratch:
        scratch = Path(scratch).resolve()
        checkouts = Checkouts(diff, repo.path / cwd, scratch, Leftovers(None))
        return _plan_change(checkouts, commits, CompareOptions(suites=suites))


def saved_report(repo, code, form="markdown"):
    """Of the last command that was given `--output SAVED`."""
    return cli(repo, "report", SAVED, "--format", form, code=code).stdout
