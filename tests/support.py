"""Real folders, real git and the real command line."""

import ast
import functools
import json
import os
import subprocess
import sys
import textwrap
from pathlib import Path

from tests import in_process, warm_cli
from tests.done import Done

PROJECT = Path(__file__).parent.parent


@functools.cache
def source_nodes(file):
    """Every node of a file of ours, its module first."""
    return list(ast.walk(ast.parse(file.read_text())))


class Sandbox:
    BIN = str(Path(sys.executable).parent)

    def __init__(self, path):
        self.path = Path(path)
        self.path.mkdir(parents=True, exist_ok=True)

    def write(self, name, content):
        """Write bytes as they are, text dedented, and anything else as JSON."""
        file = self.path / name
        file.parent.mkdir(parents=True, exist_ok=True)
        if isinstance(content, str):
            content = textwrap.dedent(content).lstrip("\n").encode()
        elif not isinstance(content, bytes):
            content = (json.dumps(content, indent=2) + "\n").encode()
        file.write_bytes(content)
        return file

    def read(self, name):
        return (self.path / name).read_text()

    def call(self, *command, env=None, cwd=".", code=None):
        """Run a command; with `code`, insist on that exit code."""
        process = subprocess.run(
            [str(word) for word in command],
            cwd=self.path / cwd,
            env={**os.environ, **(env or {})},
            stdin=subprocess.DEVNULL,
            capture_output=True,
            encoding="utf-8",
            errors="replace",
            timeout=600,
        )
        done = Done(process.args, process.returncode, process.stdout, process.stderr)
        return done.expecting(code)

    def cli(self, *words, env=None, cwd=".", code=None):
        words = [str(word) for word in words]
        env = {**os.environ, **(env or {})}
        if warm_cli.can_run_in(env):
            done = Done(words, *warm_cli.Command(words, self.path / cwd, env).finish())
        else:
            command = [sys.executable, "-P", "-m", "evalharness", *words]
            done = self.call(*command, env=env, cwd=cwd)
        assert done.returncode != 70, done.text
        return done.expecting(code)

    def git(self, *words, **options):
        return self.call("git", *words, code=0, **options).stdout.strip()

    def commit(self, message="Change"):
        self.git("add", "-A")
        self.git("commit", "-q", "--allow-empty", "--no-verify", "-m", message)
        return self.git("rev-parse", "HEAD")

    def freeze(self, file, *options):
        """Commit everything, freeze the suite, and commit its record."""
        self.commit("Add the suite")
        in_process.cli(self, "freeze", file, *options)
        return self.commit("Freeze the suite")


def scenario(case_id, function="f", args=(), *assertions, module="app.py", **extra):
    return {
        "id": case_id,
        "target": {"module": module, "function": function},
        "input": {"args": args if isinstance(args, dict) else list(args)},
        "assertions": list(assertions) or [{"type": "truthy"}],
        **extra,
    }


def equals(expected, **extra):
    return {"type": "equals", "expected": expected, **extra}


def query(case_id, text, *patterns, **extra):
    return {"id": case_id, "query": text, "expectedPatterns": list(patterns), **extra}


def ask(session, ids, seen=None):
    """Each case's outcome after one try. `seen` collects the attempts as they end."""

    def go_on(attempt):
        if seen is not None:
            seen.append(attempt)
        return True

    attempts = session.ask(ids, go_on)
    return [attempts[case_id].outcome for case_id in ids]
