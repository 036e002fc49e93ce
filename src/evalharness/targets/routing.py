"""One suite's cases may go to several targets: functions, commands and services."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import replace

from evalharness.results import Outcome
from evalharness.targets.target import AnswerT, Deliver, Target, Unanswered


class Router(Target[AnswerT]):
    def __init__(self, routes: Mapping[str, Target[AnswerT] | Outcome]) -> None:
        """By id: each case's target, or the outcome of one that cannot be called."""
        super().__init__()
        self._routes = routes
        targets = (route for route in routes.values() if isinstance(route, Target))
        self._targets = list(dict.fromkeys(targets))
        for target in self._targets:
            self.throttles += target.throttles
            self.exclusive |= target.exclusive
            self.method |= target.method
            self.findings += target.findings

    def warm_up(self, case_id: str) -> None:
        if isinstance(route := self._routes[case_id], Target):
            route.warm_up(case_id)

    def call(self, ids: Sequence[str], deliver: Deliver[AnswerT]) -> None:
        is_stopped = False

        def deliver_and_note(case_id: str, answer: AnswerT | Unanswered) -> bool:
            nonlocal is_stopped
            if not deliver(case_id, answer):
                is_stopped = True
            return not is_stopped

        ids_by_target: dict[Target[AnswerT], list[str]] = defaultdict(list)
        for case_id in ids:
            route = self._routes[case_id]
            if isinstance(route, Outcome):
                deliver(case_id, Unanswered(replace(route)))
            else:
                ids_by_target[route].append(case_id)
        for target, its_ids in ids_by_target.items():
            if not is_stopped:
                target.call(its_ids, deliver_and_note)

    def close(self) -> None:
        for target in self._targets:
            target.close()
