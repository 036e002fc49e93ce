"""Running scenarios through a real session and real workers."""

import contextlib
import json
import os
import shutil
import sys

import pytest

from evalharness.execute.session import Session
from evalharness.kinds import kind_of
from evalharness.kinds.kind import RunSite
from evalharness.suites.config import SuiteConfig
from evalharness.suites.loading import parse_suite
from evalharness.system.process import Workspace
from tests.support import PROJECT, ask, scenario

ESBUILD = PROJECT / "tests/node/node_modules/esbuild"

needs_node = pytest.mark.skipif(not shutil.which("node"), reason="node is not on PATH")
needs_esbuild = pytest.mark.skipif(
    not shutil.which("node") or not ESBUILD.exists(),
    reason="needs node, and `npm install --prefix tests/node`",
)


def lend_esbuild(folder):
    (folder.path / "node_modules").mkdir(exist_ok=True)
    (folder.path / "node_modules/esbuild").symlink_to(ESBUILD)


def suite_of(cases):
    return parse_suite(
        json.dumps({"scenarios": cases}, indent=1).encode(), "suite.json"
    )


def workspace_in(folder, python=sys.executable, timeout=60):
    return Workspace(folder.path, python, dict(os.environ), timeout)


def session_for(suite, settings, workspace, corpus=None, jobs=None, run_file=None):
    kind = kind_of(suite)
    site = RunSite(settings, workspace, jobs, corpus, run_file)
    return Session(kind.target(site), kind.scorer(site))


def open_session(
    folder, cases, *, python=sys.executable, timeout=60, jobs=1, **settings
):
    config = SuiteConfig(file="suite.json", **settings)
    workspace = workspace_in(folder, python, timeout)
    suite = suite_of(cases) if isinstance(cases, list) else cases
    return contextlib.closing(session_for(suite, config, workspace, jobs=jobs))


def run(folder, *cases, **options):
    """Each case's outcome, in order. Cases need no ids of their own."""
    cases = [{**each, "id": f"case-{n}"} for n, each in enumerate(cases)]
    with open_session(folder, cases, **options) as session:
        return ask(session, [each["id"] for each in cases])


def case(target, args=(), *assertions, mocks=(), fixtures=(), **inputs):
    """`target` is `function` in app.py, or `file:function`."""
    module, _, function = target.rpartition(":")
    made = scenario("only", function, args, *assertions, module=module or "app.py")
    made["input"].update(inputs)
    return (
        {**made, "setup": {"mocks": mocks, "fixtures": fixtures}}
        if mocks or fixtures
        else made
    )


def check(kind, **keys):
    return {"type": kind, **keys}


def returns(target, value):
    return {"target": target, "returnValue": value}


def raises(target, error):
    return {"target": target, "sideEffect": f"raises {error}"}


def assert_all_pass(outcomes):
    others = [
        f"{n}: {each.reason}\n{each.detail}"
        for n, each in enumerate(outcomes)
        if each.status != "pass"
    ]
    assert not others, "\n".join(others)


def verdicts(outcomes):
    return [(each.status, each.reason) for each in outcomes]
