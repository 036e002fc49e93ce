"""Notices an `equals` that expects one value, and is given the object that holds it."""

import contextlib
import json
from collections.abc import Iterator
from typing import Any

from evalharness.assertions.base import CannotCheck, probed
from evalharness.assertions.equality import show_path
from evalharness.assertions.json_answers import json_in
from evalharness.assertions.types.equals import Equals
from evalharness.findings import Finding, shorten
from evalharness.formats.expressions import parse_path
from evalharness.suites.scenarios import Scenario
from evalharness.suites.suite import ScenarioSuite
from evalharness.targets.workers.protocol import Reply

_MAX_DEPTH = 3


def missing_path(suite: ScenarioSuite, case: Scenario, reply: Reply) -> Finding | None:
    """For a case that returned a wrong answer."""
    for index, assertion in enumerate(case.assertions):
        if type(assertion) is not Equals or assertion.negated:
            continue
        if keys := _keys_that_would_pass(assertion, reply, index):
            message = "`equals` expects a single value, but the answer is an object"
            # A data set's finding is at its row, so the hint names the template's file.
            hint = (
                f"If the code is meant to return one, edit {suite.document.path} "
                f"and give the assertion {keys}."
            )
            at = ("assertions", index)
            rule = "path-missing"
            return suite.finding(case.id, rule, "warning", message, at=at, hint=hint)
    return None


def _keys_that_would_pass(equals: Equals, reply: Reply, index: int) -> str | None:
    with contextlib.suppress(CannotCheck, ValueError):
        value, _ = equals.pick(reply, probed(reply, index))
        parse = ""
        if isinstance(value, str) and not equals.path:
            value, parse = json_in(value), "`parse: json` and "
        for steps, leaf in _leaves(value):
            if equals.compare(leaf) is None:
                path = shorten(show_path([*parse_path(equals.path), *steps]))
                return f"{parse}`path: {_as_yaml(path)}`"
    return None


def _leaves(value: Any, depth: int = 1) -> Iterator[tuple[list[str], Any]]:
    """The single values that an object holds, and the keys that lead there."""
    if not isinstance(value, dict) or depth > _MAX_DEPTH:
        return
    for key, item in value.items():
        if isinstance(item, str | int | float):
            yield [key], item
        for steps, inner in _leaves(item, depth + 1):
            yield [key, *steps], inner


def _as_yaml(path: str) -> str:
    return path if path.replace(".", "_").isidentifier() else json.dumps(path)
