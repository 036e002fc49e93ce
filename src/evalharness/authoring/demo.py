"""Shows the whole loop by really doing it, in a scratch repository."""

import os
import shlex
import subprocess
import sys
import textwrap
from pathlib import Path

from evalharness.authoring import demo_project
from evalharness.files import save
from evalharness.findings import input_error
from evalharness.process import user_environment
from evalharness.report.terminal import BOLD, say

_OURSELVES = [sys.executable, "-P", "-m", "evalharness"]


def show_demo(folder: Path) -> None:
    if folder.exists() and (not folder.is_dir() or any(folder.iterdir())):
        raise input_error(
            "not-empty",
            "the demo needs a new or empty folder",
            path=str(folder),
            hint="Name another.",
        )
    stage = _Stage(folder)
    stage.prepare()

    stage.step(
        "Freeze a suite: eight code-search queries, each with the file that should come first."
    )
    stage.show(f"evalharness freeze {demo_project.SUITE}")
    stage.show("git commit -qm 'Freeze search'")

    stage.step(
        "On a branch, teach the search engine plurals. By mistake, it also stops skipping tests."
    )
    stage.show("git switch -qc plurals")
    save(folder / "engine.py", demo_project.CHANGED_ENGINE)
    stage.show("git commit -qam 'Match plurals'")

    stage.step(
        "Two queries now fail. Editing what one of them expects would hide that, so the hook refuses."
    )
    save(
        folder / demo_project.SUITE,
        demo_project.suite_text().replace('".spec."', '".test."', 1),
    )
    stage.show("git commit -qam 'Fix the evals'", expect=1)
    stage.show(f"git restore {demo_project.SUITE}")

    stage.step("Compare the branch with main, as the Action does on a pull request.")
    stage.show("evalharness compare --output result.json", expect=1)


class _Stage:
    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._steps = 0
        # The user's own git settings may sign commits, or put hooks elsewhere.
        self._env = {
            **user_environment(),
            "GIT_CONFIG_GLOBAL": os.devnull,
            "GIT_CONFIG_NOSYSTEM": "1",
        }
        self._env["VIRTUAL_ENV"] = sys.prefix
        self._env["PYTHONIOENCODING"] = "utf-8"

    def prepare(self) -> None:
        for name, content in demo_project.files().items():
            save(self._folder / name, content)
        self._run("git init -q --initial-branch=main")
        self._run("git config user.name 'evalharness demo'")
        self._run("git config user.email demo@example.invalid")
        self._run("git add -A")
        self._run("git commit -qm 'Add a search engine and its suite'")
        hook = self._folder / ".git" / "hooks" / "pre-commit"
        save(hook, f"#!/bin/sh\nexec {shlex.join(_OURSELVES)} verify --staged\n")
        hook.chmod(0o755)

    def step(self, text: str) -> None:
        self._steps += 1
        say(f"\n{self._steps}. {text}\n", BOLD)

    def show(self, command: str, expect: int = 0) -> None:
        print(f"   $ {command}", flush=True)
        print(textwrap.indent(self._run(command, expect), "   "), end="")
        if expect:
            print(f"   (exit code {expect})")

    def _run(self, command: str, expect: int = 0) -> str:
        program, *words = shlex.split(command)
        done = subprocess.run(
            [*(_OURSELVES if program == "evalharness" else [program]), *words],
            cwd=self._folder,
            env=self._env,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            encoding="utf-8",
            errors="replace",
        )
        if done.returncode != expect:
            raise RuntimeError(
                f"`{command}` exited with {done.returncode}, not {expect}:\n{done.stdout}"
            )
        return done.stdout
