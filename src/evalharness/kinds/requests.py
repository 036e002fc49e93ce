"""From a scenario to what a worker is asked. No request holds an expected value."""

import os
from collections.abc import Mapping
from pathlib import Path

from evalharness.assertions.checking import probe_for
from evalharness.expressions import parse_side_effect
from evalharness.files import CONFIG_FILE
from evalharness.suites.scenarios import Mock, Scenario
from evalharness.targets.workers.protocol import Request, is_python


def moves_in(root: Path, moved: Mapping[str, str]) -> dict[str, str]:
    """The moves that this tree has made. One side may have borrowed the other's settings."""
    exists = os.path.isfile
    return {
        old: new
        for old, new in moved.items()
        if exists(root / new) or not exists(root / old)
    }


def follow_mock(target: str, moved: Mapping[str, str]) -> str:
    """A mock's target, with its module's new path where that has moved."""
    for old, new in moved.items():
        stem = old.rpartition(".")[0].removesuffix("/__init__")
        spellings = (
            old,
            stem,
            stem.replace("/", "."),
            stem.removeprefix("src/").replace("/", "."),
        )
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
    if any(probes := [probe_for(assertion) for assertion in case.assertions]):
        request["probes"] = probes
    return request


def _mock_request(mock: Mock, moved: Mapping[str, str]) -> Request:
    target = follow_mock(mock.target, moved)
    if mock.side_effect:
        return {"target": target, "raises": parse_side_effect(mock.side_effect)}
    return {"target": target, "value": mock.return_value}
