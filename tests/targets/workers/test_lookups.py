"""A reply tells of a withheld variable's look-up, even where nothing went wrong."""

import contextlib
import os
import sys

import pytest

from evalharness.process import Workspace
from evalharness.targets.causes.diagnosis import Diagnoser
from evalharness.targets.causes.evidence import evidence_in_reply
from evalharness.targets.workers.protocol import Unit, is_python
from evalharness.targets.workers.worker import Worker, node_command, python_command
from tests.sessions import lend_esbuild, needs_esbuild, needs_node

KEY = "ANTHROPIC_API_KEY"

PYTHON = """
    import os
    from os import environ, getenv

    AT_IMPORT = {at_import}

    def ask(): return "offline" if AT_IMPORT or {in_call} else "online"
    def other(): return "offline"
"""
NODE = """
    import {{ env }} from "node:process";

    const AT_IMPORT = {at_import};

    export const ask = () => (AT_IMPORT || {in_call} ? "offline" : "online");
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


def hinted(folder, module, *, at_import="0", in_call="0", withheld=(KEY,)):
    """Whether each of three calls earns the hint: `ask`, `ask` again, and `other`."""
    template = PYTHON if is_python(module) else NODE
    folder.write(module, template.format(at_import=at_import, in_call=in_call))
    if module.endswith(".ts"):
        lend_esbuild(folder)
    env = {"PATH": os.environ["PATH"]}
    workspace = Workspace(folder.path, sys.executable, env, 60, frozenset(withheld))
    answers = []
    for reply in replies_to(("ask", "ask", "other"), module, workspace):
        assert reply["value"] == "offline"
        hint = Diagnoser(workspace).withheld_hint(evidence_in_reply(reply))
        has_hint = f'pass_env = ["{KEY}"]' in (hint or "")
        names_it = not workspace.withheld.isdisjoint(reply.get("unset", ()))
        assert names_it == has_hint
        answers.append(has_hint)
    return answers


@pytest.mark.parametrize(("module", "lookup"), LOOKUPS)
def test_a_look_up_in_a_call_counts_for_that_call(folder, module, lookup):
    lookup = lookup.replace("NAME", KEY)
    assert hinted(folder, module, in_call=lookup) == [True, True, False]


@pytest.mark.parametrize(("module", "lookup"), LOOKUPS)
def test_a_look_up_at_import_counts_for_every_call(folder, module, lookup):
    lookup = lookup.replace("NAME", KEY)
    assert hinted(folder, module, at_import=lookup) == [True, True, True]


@pytest.mark.parametrize(("name", "withheld"), [("OTHER_KEY", [KEY]), (KEY, [])])
def test_a_variable_that_was_not_withheld_earns_no_hint(folder, name, withheld):
    lookup = f"'{name}' not in os.environ"
    assert not any(hinted(folder, "app.py", in_call=lookup, withheld=withheld))


def blamed_variable(folder, module, message, empty):
    """For an error in code that reads no variable, after a case that sets one."""
    python = f"""
        import os
        def spoil(): os.environ["LEFT"] = "behind"
        def fail(): raise ValueError({message!r})
    """
    node = f"""
        export const spoil = () => {{ process.env.LEFT = "behind"; }};
        export const fail = () => {{ throw new Error({message!r}); }};
    """
    folder.write(module, python if is_python(module) else node)
    env = {"PATH": os.environ["PATH"], empty: ""}
    workspace = Workspace(folder.path, sys.executable, env, 60)
    _, reply = replies_to(("spoil", "fail"), module, workspace)
    lack = Diagnoser(workspace).lack(evidence_in_reply(reply))
    return lack and lack.name


@pytest.mark.parametrize(
    "module", ["app.py", pytest.param("app.mjs", marks=needs_node)]
)
@pytest.mark.parametrize(
    ("message", "empty", "is_blamed"),
    [
        ("missing credentials for ann", "DEPLOY_TOKEN", False),
        ("unknown url type: '/users'", "PREVIEW_URL", False),
        # As a program that the code started would say.
        ("DEPLOY_TOKEN is not set", "DEPLOY_TOKEN", True),
        ("no API key was given", "OPENAI_API_KEY", True),
    ],
)
def test_an_empty_variable_that_the_code_never_read_needs_a_reason_to_be_blamed(
    folder, module, message, empty, is_blamed
):
    expected = empty if is_blamed else None
    assert blamed_variable(folder, module, message, empty) == expected
