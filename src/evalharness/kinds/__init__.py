"""The kinds of suite. Each picks a target and a scorer for its cases.

This is where a loaded suite's kind is asked for. The code above works on a `SuiteKind`.
"""

from typing import Any

from evalharness.kinds.kind import SuiteKind
from evalharness.kinds.scenarios import Scenarios
from evalharness.suites.suite import ScenarioSuite, Suite


def kind_of(suite: Suite) -> SuiteKind[Any, Any]:
    if isinstance(suite, ScenarioSuite):
        return Scenarios(suite)
    from evalharness.kinds.queries import Queries  # and with it, all searchers

    return Queries(suite)
