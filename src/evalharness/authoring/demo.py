"""Shows the whole loop by really doing it, in a scratch repository."""

import os
import shlex
import subprocess
import sys
import tempfile
import textwrap
from pathlib import Path

from evalharness.authoring import demo_project
from evalharness.findings import input_error
from evalharness.report.terminal import BOLD, say
from evalharness.system.files import decode_lossy, save
from evalharness.system.process import SEAL_KEY, user_environment

# With -P, nothing in the current folder can stand in for our package.
_EVALHARNESS = [sys.executable, "-P", "-m", "evalharness"]


def show_demo(folder: Path) -> None:
    if folder.exists() and (not folder.is_dir() or any(folder.iterdir())):
        raise input_error(
            "not-empty",
            "the demo needs a new or empty folder",
            path=str(folder),
            hint="Name another.",
        )
    repo = _DemoRepository(folder)
    repo.create()

    _heading(
        "1. Freeze a suite: eight code-search queries, "
        "each with the file that should come first."
    )
    repo.show(f"evalharness freeze {demo_project.SUITE}")
    repo.show("git commit -qm 'Freeze search'")

    _heading(
        "2. On a branch, teach the search engine plurals. "
        "By mistake, it also stops skipping tests."
    )
    repo.show("git switch -qc plurals")
    save(folder / "engine.py", demo_project.CHANGED_ENGINE)
    repo.show("git commit -qam 'Match plurals'")

    _heading(
        "3. Two queries now fail. "
        "Editing what one of them expects would hide that, so the hook refuses."
    )
    weakened_suite = demo_project.suite_text().replace('".spec."', '".test."', 1)
    save(folder / demo_project.SUITE, weakened_suite)
    repo.show("git commit -qam 'Fix the evals'", exit_code=1)
    repo.show(f"git restore {demo_project.SUITE}")

    _heading("4. Compare the branch with main, as the Action does on a pull request.")
    repo.show("evalharness compare --output result.json", exit_code=1)

    with tempfile.TemporaryDirectory(prefix="evalharness-demo-") as outside:
        _show_sealed_cases(repo, folder, Path(outside))


def _show_sealed_cases(repo: "_DemoRepository", folder: Path, outside: Path) -> None:
    _heading(
        "5. A freeze stops edits, but not tuning. So on main, add eight questions that "
        "all can read, and seal eight more."
    )
    repo.show("git switch -q main")
    for name, content in demo_project.files_with_questions().items():
        save(folder / name, content)
    key, more = outside / "evals.key", outside / "more.json"
    save(more, demo_project.questions_text(sealed=True))
    repo.show(shlex.join(["evalharness", "seal", "--new-key", str(key)]))
    repo.show(shlex.join(["evalharness", "seal", "questions", "--cases", str(more)]))
    repo.show("git add evalharness.toml fixtures")
    repo.show("evalharness freeze questions")
    repo.show("git commit -qm 'Add questions'")

    _heading(
        "6. On a branch, add a synonym for each question that can be read. All eight "
        "now pass, but the sealed ones gain nothing, so a maintainer must look."
    )
    repo.show("git switch -qc synonyms")
    save(folder / "engine.py", demo_project.TUNED_ENGINE)
    repo.show("git commit -qam 'Understand questions'")
    repo.env[SEAL_KEY] = key.read_text()
    repo.show("evalharness compare", exit_code=5)


def _heading(text: str) -> None:
    say(f"\n{text}\n", BOLD)


class _DemoRepository:
    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self.env = {
            **user_environment(),
            # The user's own git settings may sign commits, or put hooks elsewhere.
            "GIT_CONFIG_GLOBAL": os.devnull,
            "GIT_CONFIG_NOSYSTEM": "1",
            "VIRTUAL_ENV": sys.prefix,
            "PYTHONIOENCODING": "utf-8",
        }

    def create(self) -> None:
        for name, content in demo_project.files().items():
            save(self._folder / name, content)
        self._run("git init -q --initial-branch=main")
        self._run("git config user.name 'evalharness demo'")
        self._run("git config user.email demo@example.invalid")
        self._run("git add -A")
        self._run("git commit -qm 'Add a search engine and its suite'")
        hook = self._folder / ".git" / "hooks" / "pre-commit"
        save(hook, f"#!/bin/sh\nexec {shlex.join(_EVALHARNESS)} verify --staged\n")
        hook.chmod(0o755)

    def show(self, command: str, exit_code: int = 0) -> None:
        """Prints the command, runs it and prints its output."""
        print(f"   $ {command}", flush=True)
        output = self._run(command, exit_code)
        print(textwrap.indent(output, "   "), end="")
        if exit_code:
            print(f"   (exit code {exit_code})")

    def _run(self, command: str, exit_code: int = 0) -> str:
        """Any other exit code is a bug, in the demo or in what it shows."""
        words = shlex.split(command)
        if words[0] == "evalharness":
            words = _EVALHARNESS + words[1:]
        done = subprocess.run(
            words,
            cwd=self._folder,
            env=self.env,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
        )
        output = decode_lossy(done.stdout)
        if done.returncode != exit_code:
            raise RuntimeError(
                f"`{command}` exited with {done.returncode}, not {exit_code}:\n{output}"
            )
        return output
