"""Notices a schema that passed a value only because none of its keywords applied."""

from evalharness.assertions.models import JsonSchema
from evalharness.findings import Finding
from evalharness.suites.loading import ScenarioSuite
from evalharness.suites.scenarios import Scenario
from evalharness.targets.workers.protocol import Reply


class IdleSchemas:
    def __init__(self, suite: ScenarioSuite) -> None:
        self._suite = suite
        self._found: dict[str, tuple[int, JsonSchema]] = {}  # by id, with its index

    def note(self, case: Scenario, reply: Reply) -> None:
        """For a reply that passed all of its assertions."""
        answers = reply.get("answers")
        for index, assertion in enumerate(case.assertions):
            if type(assertion) is not JsonSchema:  # `isinstance` is slow on models
                continue
            answer = answers[index] if answers else None
            if assertion.was_idle(reply, answer or {}):
                self._found.setdefault(case.id, (index, assertion))

    def findings(self) -> list[Finding]:
        """One for the suite, since one such schema is often copied to every case."""
        if not self._found:
            return []
        case_id = next(case.id for case in self._suite.cases if case.id in self._found)
        index, assertion = self._found[case_id]
        kind = assertion.assumed_kind
        message = f"the schema checked nothing, since the value is not an {kind}"
        hint = f'Add `"type": "{kind}"` to the schema.'
        if not assertion.parse:
            hint += (
                " If the answer is JSON as text, add `parse: json` to the assertion."
            )
        at = ("assertions", index, "schema")
        rule = "schema-not-applied"
        return [
            self._suite.finding(case_id, rule, "warning", message, at=at, hint=hint)
        ]
