"""A reply tells of a withheld variable's look-up, even where nothing went wrong."""

import contextlib
import os
import sys

import pytest

from evalharness.system.process import Workspace
from evalharness.targets.causes.diagnosis import Diagnoser
from evalharness.targets.workers.protocol import Unit, is_python
from evalharness.targets.workers.worker import Worker, node_command, python_command
from tests.sessions import lend_esbuild, needs_esbuild, needs_node

IMPORTS_KEY, CALLS_KEY = KEYS = ("ANTHROPIC_API_KEY", "OPENAI_API_KEY")

PYTHON = """
    import os
    from os import environ, getenv

    AT_IMPORT = {at_import}

    def ask(): return "offline" if AT_IMPORT and {in_call} else "online"
    def other(): return "offline"
"""
NODE = """
    import {{ env }} from "node:process";

    const AT_IMPORT = {at_import};

    export const ask = () => (AT_IMPORT && {in_call} ? "offline" : "online");
    export const other = () => "offline";
"""
# Each is true where the variable is absent.
PYTHON_LOOKUPS = [
    "'NAME' not in os.environ",
    "'NAME' not in environ.keys()",
    "not os.environ.get('NAME')",
    "not os.getenv('NAME', '')",
    "getenv('NAME') is None",
]
NODE_LOOKUPS = [
    "!process.env.NAME",
    "!env['NAME']",
    "!('NAME' in process.env)",
    "(({ NAME }) => !NAME)(process.env)",
    "!Object.hasOwn(process.env, 'NAME')",
    "!process.env.hasOwnProperty('NAME')",
]
LOOKUPS = [
    *[("app.py", each) for each in PYTHON_LOOKUPS],
    *[pytest.param("app.mjs", each, marks=needs_node) for each in NODE_LOOKUPS],
    pytest.param("app.ts", NODE_LOOKUPS[0], marks=needs_esbuild),
]


def replies_to(functions, module, workspace):
    """From one worker, which calls each in turn."""
    command = python_command if is_python(module) else node_command
    unit = Unit(module)
    replies = []
    with contextlib.closing(Worker(command(workspace), workspace)) as worker:
        assert worker.load(unit) is None
        for function in functions:
            [reply] = worker.run([(unit, {"function": function, "args": []})])
            replies.append(reply)
    return replies


def hinted(folder, module, lookup, withheld=KEYS):
    """The keys that earn a hint in three calls: `ask`, `ask` again, and `other`."""
    at_import, in_call = (lookup.replace("NAME", key) for key in KEYS)
    template = PYTHON if is_python(module) else NODE
    folder.write(module, template.format(at_import=at_import, in_call=in_call))
    if module.endswith(".ts"):
        lend_esbuild(folder)
    env = {"PATH": os.environ["PATH"]}
    workspace = Workspace(folder.path, sys.executable, env, 60, frozenset(withheld))
    diagnoser = Diagnoser(workspace)
    answers = []
    for reply in replies_to(("ask", "ask", "other"), module, workspace):
        assert reply["value"] == "offline"
        hints = (diagnoser.withheld_among([key]) for key in reply.get("unset", ()))
        answers.append(set(hints) - {None})
    return answers


@pytest.mark.parametrize(("module", "lookup"), LOOKUPS)
def test_a_look_up_counts_for_its_call_or_at_import_for_all(folder, module, lookup):
    both = {IMPORTS_KEY, CALLS_KEY}
    assert hinted(folder, module, lookup) == [both, both, {IMPORTS_KEY}]


@pytest.mark.parametrize("withheld", [["OTHER_KEY"], []])
def test_a_variable_that_was_not_withheld_earns_no_hint(folder, withheld):
    assert not any(hinted(folder, "app.py", PYTHON_LOOKUPS[0], withheld))
