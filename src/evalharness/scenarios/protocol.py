"""What we and the workers say to each other. No message holds an expected value.

We send a line with a JSON list of requests. The worker answers each with a line, as it finishes.

    load   {unit, load: {module, fixtures?, mocks?, all_mocks?, dotted?}}
    case   {unit, function, args, construct?, kwargs?, init?, fixtures?, mocks?, probes?}

    reply  {value, raised?, answers?, called?}               the code was called
           {status, reason, traceback?, missing?, known?}    it was not, or its value could not be read

A load that worked gets an empty reply. `answers` follow `probes`, which follow the assertions, and
`called` follows `mocks`. Any reply may add `printed`, `lingering` (the case left something running) and
`last` (the rest of the batch is handed back).

Where something was raised, a reply adds `errors`, the facts of causes/evidence.py, and
perhaps `mock_raised`. A failure with no exception may give its own `cause` and `error`.
A worker may send a note at any time, and notes.py adds what they say to the reply.

    note   {note: "unset" or "set", name}    a variable was looked up in vain, or set
           {note: "uncaught", facts}         an error is about to end the process
"""

import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any, NamedTuple

from evalharness.config import CONFIG_FILE
from evalharness.findings import shorten
from evalharness.suites.assertions import Assertion, Custom, PathAssertion
from evalharness.suites.expressions import parse_path, parse_side_effect
from evalharness.suites.scenarios import PYTHON_SUFFIXES, Mock, Scenario

Request = dict[str, Any]
Reply = dict[str, Any]

_WANTED = {"typeof": "type", "truthy": "truth", "falsy": "truth"}


class Unit(NamedTuple):
    """What a worker loads before it can run a case."""

    module: str
    fixtures: str | None = None
    # Node must wrap a function before any module copies it: those that this module's cases mock, and,
    # since units share Node's own modules, those that any case mocks.
    mocks: tuple[str, ...] = ()
    all_mocks: tuple[str, ...] = ()
    dotted: bool = False  # `module` is a name to import, not a file


def is_python(module: str) -> bool:
    return module.endswith(PYTHON_SUFFIXES)


def moves_in(root: Path, moved: Mapping[str, str]) -> dict[str, str]:
    """The moves that this tree has made. One side may have borrowed the other's settings."""
    exists = os.path.isfile
    return {old: new for old, new in moved.items() if exists(root / new) or not exists(root / old)}


def follow_mock(target: str, moved: Mapping[str, str]) -> str:
    """A mock's target, with its module's new path where that has moved."""
    for old, new in moved.items():
        stem = old.rpartition(".")[0].removesuffix("/__init__")
        spellings = (old, stem, stem.replace("/", "."), stem.removeprefix("src/").replace("/", "."))
        for spelling in spellings:
            if target.startswith((f"{spelling}:", f"{spelling}.")):
                return f"{new}:{target[len(spelling) + 1 :]}"
    return target


def fixtures_problem(module: str, fixtures: str | None, root: Path) -> str | None:
    """Why no fixture can be used with a target in `module`."""
    if fixtures is None:
        return f"{CONFIG_FILE} names no `fixtures` module"
    if not os.path.isfile(root / fixtures):
        return f"the fixtures module {fixtures} does not exist"
    if is_python(fixtures) != is_python(module):
        return f"the fixtures module {fixtures} is not in the target's language"
    return None


def case_request(case: Scenario, moved: Mapping[str, str]) -> Request:
    request: Request = {"function": case.target.function, "args": case.input.args}
    if case.target.type == "class":
        request["construct"] = True
    if case.input.kwargs:
        request["kwargs"] = case.input.kwargs
    if case.input.init is not None:
        request["init"] = case.input.init
    if case.setup and case.setup.fixtures:
        request["fixtures"] = case.setup.fixtures
    if case.setup and case.setup.mocks:
        request["mocks"] = [_mock_request(mock, moved) for mock in case.setup.mocks]
    if any(probes := [_probe(assertion) for assertion in case.assertions]):
        request["probes"] = probes
    return request


def _mock_request(mock: Mock, moved: Mapping[str, str]) -> Request:
    target = follow_mock(mock.target, moved)
    if mock.side_effect:
        return {"target": target, "raises": parse_side_effect(mock.side_effect)}
    return {"target": target, "value": mock.return_value}


def _probe(assertion: Assertion) -> Request | None:
    """What the worker must find out for an assertion, where the whole value is not enough."""
    if type(assertion) is Custom:
        return {"check": assertion.check}
    if isinstance(assertion, PathAssertion) and (assertion.path or assertion.type in _WANTED):
        return {"path": parse_path(assertion.path), "want": _WANTED.get(assertion.type, "value")}
    return None


def raised_summary(raised: Reply) -> str:
    return shorten(": ".join(filter(None, (raised["type"], " ".join(raised["message"].split())))), 200)
