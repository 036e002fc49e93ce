"""Finds out whether a data set is one of labels, and which label an answer gives."""

from collections.abc import Sequence
from typing import Any

from evalharness.assertions.base import CannotCheck
from evalharness.assertions.models import Equals
from evalharness.findings import shorten
from evalharness.scoring.scores import probed
from evalharness.suites.scenarios import Scenario
from evalharness.targets.workers.protocol import Reply
from evalharness.targets.workers.values import render

MOST_LABELS = 20
_LABEL_LENGTH = 80  # a longer text is an answer to be read, and no label


class Labels:
    """An `equals` that every case has at one path, and that expects few values."""

    def __init__(self, checks: dict[str, tuple[int, Equals]]) -> None:
        """`checks` has that assertion and its index, by the id of its case."""
        self._checks = checks
        self._names = {_name(check.expected) for _, check in checks.values()}
        self._by_folded_name = {name.casefold(): name for name in sorted(self._names)}

    @classmethod
    def of(cls, cases: Sequence[Scenario]) -> "Labels | None":
        for path in _checks_by_path(cases[0]):
            checks = {}
            for case in cases:
                if check := _checks_by_path(case).get(path):
                    checks[case.id] = check
            labels = cls(checks)
            # Where most cases expect a value of their own, these are not classes.
            most = min(MOST_LABELS, len(cases) // 2)
            if len(checks) == len(cases) and 2 <= len(labels._names) <= most:
                return labels
        return None

    def expected(self, case_id: str) -> str:
        _, check = self._checks[case_id]
        return _name(check.expected)

    def answered(self, case_id: str, reply: Reply, *, passes: bool) -> str | None:
        """`passes` says that the whole case did. None where the answer has no label."""
        if passes:
            return self.expected(case_id)
        index, check = self._checks[case_id]
        try:
            value, answer = check.pick(reply, probed(reply, index))
        except CannotCheck:
            return None
        if check.check_value(value, answer) is None:
            return self.expected(case_id)

        name = _name(value)
        if check.ignore_case:
            name = self._by_folded_name.get(name.casefold(), name)
        if name == self.expected(case_id):  # such as the number 1, for the text "1"
            return f"{name} ({'as' if isinstance(value, str) else 'not'} text)"
        return shorten(name, _LABEL_LENGTH)


def _checks_by_path(case: Scenario) -> dict[str, tuple[int, Equals]]:
    return {
        check.path: (index, check)
        for index, check in enumerate(case.assertions)
        if type(check) is Equals and _expects_label(check)
    }


def _expects_label(check: Equals) -> bool:
    if check.negated or check.tolerance or not isinstance(check.expected, str | int):
        return False
    return len(_name(check.expected)) <= _LABEL_LENGTH


def _name(value: Any) -> str:
    """Text is shown bare, unless that would hide white space or its being empty."""
    if isinstance(value, str) and value and value == " ".join(value.split()):
        return value
    return render(value)
