"""A command or a service as a target. It answers in the form of a worker's reply."""

import contextlib
import json
from collections.abc import Mapping, Sequence
from functools import partial
from typing import Any, NamedTuple

from evalharness.findings import shorten
from evalharness.printed import HEADING
from evalharness.process import Workspace
from evalharness.targets.causes.diagnosis import Diagnoser
from evalharness.targets.causes.logs import evidence_in_text
from evalharness.targets.external.dispatching import Dispatcher
from evalharness.targets.external.explaining import as_unanswered
from evalharness.targets.external.failures import CallFailed, Unreadable
from evalharness.targets.named.names import stands_for_function
from evalharness.targets.named.registry import TargetSettings
from evalharness.targets.named.responders import Said
from evalharness.targets.strict_json import parse_json
from evalharness.targets.target import Deliver, Target, Unanswered
from evalharness.targets.throttle import Throttle
from evalharness.targets.workers.explaining import ROOT, Scrubber
from evalharness.targets.workers.protocol import Reply


class NamedCall(NamedTuple):
    arguments: Any
    expects_error: bool = False


class NamedCalls(Target[Reply]):
    def __init__(
        self,
        name: str,
        settings: TargetSettings,
        calls: Mapping[str, NamedCall],
        workspace: Workspace,
        jobs: int | None,
    ) -> None:
        """`calls` has what each case asks, by id."""
        super().__init__()
        self._calls = calls
        self._responder = settings.open(name, workspace)
        self._dispatcher = Dispatcher(self._responder)
        self._diagnoser = Diagnoser(workspace)
        self._scrubber = Scrubber(workspace.root)
        # The suite was written for a value, and has no `parse: json`.
        self._returns_value = stands_for_function(name)
        self._throttle = Throttle(jobs, workspace.timeout)
        self.throttles = [self._throttle]
        self._responder.note_memory = self._throttle.note_memory
        self.exclusive = self._responder.exclusive
        self.method[f"Target {name}"] = self._responder.description

    def call(self, ids: Sequence[str], deliver: Deliver[Reply]) -> None:
        calls = [self._calls[case_id] for case_id in ids]
        answers = self._dispatcher.ask_all(self._ask, calls, self._throttle)
        with contextlib.closing(answers):
            for index, answer in answers:
                result: Reply | Unanswered
                if isinstance(answer, CallFailed):
                    result = self._explain(answer, calls[index])
                else:
                    result = answer
                if not deliver(ids[index], result):
                    break

    def close(self) -> None:
        self._dispatcher.close()

    def _ask(self, call: NamedCall) -> Reply:
        # JSON may hold half a surrogate pair, which this escapes as JSON does.
        text = json.dumps(call.arguments, ensure_ascii=False)
        respond = partial(
            self._responder.respond, text.encode(errors="backslashreplace")
        )
        said, milliseconds = self._dispatcher.call_when_ready(respond)
        return {**self._read(said), "milliseconds": round(milliseconds, 3)}

    def _read(self, said: Said) -> Reply:
        if said.is_json or self._returns_value:
            try:
                return {"value": parse_json(said.text), "parsed": True}
            except ValueError as error:
                if said.is_json:
                    reason = f"the target's reply is not the JSON it claims: {error}"
                    raise Unreadable(reason, shorten(said.text, 1000)) from None
        # As a shell does, since nearly every program ends its output with a line break.
        return {"value": said.text.rstrip("\r\n")}

    def _explain(self, failure: CallFailed, call: NamedCall) -> Reply | Unanswered:
        unanswered = as_unanswered(failure, self._diagnoser, self._scrub)
        is_unavailable = unanswered.outcome.cause == "unavailable"
        if call.expects_error and failure.is_refusal and not is_unavailable:
            return _as_raised(failure)
        return unanswered

    def _scrub(self, text: str) -> str:
        return self._scrubber.text(text).replace(f"{ROOT}/", "")


def _as_raised(failure: CallFailed) -> Reply:
    """For `throws`. Its type is `exit code 2` or `HTTP 422`, or one that it names."""
    detail = failure.detail or ""
    message = detail.removeprefix(HEADING)
    named = evidence_in_text(message).errors[0].classes
    classes = [failure.error, *named]
    error = {"type": failure.error, "message": message}
    return {
        "value": error,
        "raised": {**error, "classes": classes, "is_printed": message != detail},
        "cause": failure.cause,
        "error": failure.error,
    }
