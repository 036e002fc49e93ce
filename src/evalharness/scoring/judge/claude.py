"""Calls to Claude, with a bound on their number, their time and their retries."""

import asyncio
import json
import logging
import math
import random
import threading
from collections.abc import Callable, Coroutine, Sequence
from concurrent.futures import Future
from typing import TYPE_CHECKING, Any, TypeVar

from evalharness.findings import Finding, count, shorten
from evalharness.process import JUDGE_KEY, judge_key
from evalharness.results import JUDGE_BUDGET, JudgeUsage
from evalharness.scoring.judge.request import NoAnswer, Request, base_url
from evalharness.suites.config import JudgeConfig

if TYPE_CHECKING:
    from anthropic import APIStatusError, AsyncAnthropic

CONCURRENCY = 8
TRIES = 3
FIRST_WAIT = 0.5  # seconds, doubled at each retry
MAX_WAIT = 60

Answer = TypeVar("Answer")
# A request, and what reads its reply. The reader raises ValueError, which completes "the reply …".
Job = tuple[Request, Callable[[Any], Answer]]

_KEY_HINT = f"Set ANTHROPIC_API_KEY (or {JUDGE_KEY}) to a valid key; in the Action, `anthropic-api-key`."
_HOPELESS = {
    401: _KEY_HINT,
    402: "Check the account's billing.",
    403: _KEY_HINT,
    404: "Check `model` under [judge] in evalharness.toml, and ANTHROPIC_BASE_URL if you set it.",
}
_STOP_REASONS = {"refusal": "was a refusal", "max_tokens": "was cut off"}


class _Outage(Exception):
    """The service gave no reply, and may give one later."""

    def __init__(self, reason: str, wait: float | None = None) -> None:
        super().__init__(reason)
        self.wait = wait


class Claude:
    """One command's access to the API. Once calling is pointless it stops for good, with a finding."""

    def __init__(self, config: JudgeConfig) -> None:
        self.usage = JudgeUsage(config.model)
        self.findings: list[Finding] = []
        self._max_calls = config.max_calls
        self._key = judge_key()
        self._replies = 0
        self._calls_refused = 0
        self._stopped: NoAnswer | None = None

    def ask(self, jobs: Sequence[Job[Answer]]) -> list[Answer | NoAnswer]:
        """An answer for each job. Where `max_calls` cannot cover them all, nothing is spent."""
        if jobs and (
            refused := self._stopped
            or self._check_key()
            or self._check_budget(len(jobs))
        ):
            return [refused] * len(jobs)
        try:
            return _run_aside(self._ask_all(jobs)) if jobs else []
        except KeyboardInterrupt:
            self._stopped = NoAnswer(
                "interrupted"
            )  # spend nothing more while the command cleans up
            raise

    def redact(self, text: str) -> str:
        """Whatever a server sends passes through here, since it may echo the key."""
        # A stand-in such as `x`, for a gateway that needs no key, is no secret and occurs in any text.
        return (
            text.replace(self._key, "[key]")
            if self._key and len(self._key) > 4
            else text
        )

    def warn(self, rule: str, reason: str, hint: str) -> NoAnswer:
        if all(finding.rule != rule for finding in self.findings):
            self.findings.append(Finding(rule, "warning", reason, hint=hint))
        return NoAnswer(reason, rule, hint)

    def _stop(self, rule: str, reason: str, hint: str) -> NoAnswer:
        self._stopped = self.warn(rule, reason, hint)
        return self._stopped

    def _check_key(self) -> NoAnswer | None:
        if not self._key:
            return self._stop(
                "judge-no-key", "there is no API key for Claude", _KEY_HINT
            )
        if not (
            self._key.isascii() and self._key.isprintable()
        ):  # the HTTP library's error would quote it
            return self._stop(
                "judge-no-key",
                "the API key holds a character that no key has",
                _KEY_HINT,
            )
        return None

    def _check_budget(self, needed: int) -> NoAnswer | None:
        left = self._max_calls - self.usage.calls
        if needed <= left:
            return None
        reason = f"`max_calls` = {self._max_calls} leaves {count(left, 'call')}, with {needed:,} to make"
        self._calls_refused += needed
        # Threefold leaves room for the reruns of a noisy suite.
        enough = math.ceil(3 * (self.usage.calls + self._calls_refused) / 100) * 100
        hint = f"Set `max_calls = {enough}` under [judge] in evalharness.toml."
        return self.warn(JUDGE_BUDGET, reason, hint)

    async def _ask_all(self, jobs: Sequence[Job[Answer]]) -> list[Answer | NoAnswer]:
        from anthropic import AsyncAnthropic

        # With ANTHROPIC_LOG=debug the SDK logs what a server sends, which may echo the key.
        logging.getLogger("anthropic").setLevel(logging.WARNING)
        try:
            # The SDK's own retries would escape `max_calls`, and obey any Retry-After.
            client = AsyncAnthropic(
                api_key=self._key, base_url=base_url(), max_retries=0
            )
        except (
            Exception
        ) as error:  # a bad address or proxy; the types are its HTTP library's
            reason = f"the client for Claude could not start: {self._quote(error)}"
            hint = (
                "Check ANTHROPIC_BASE_URL, and the proxy settings in the environment."
            )
            return [self._stop("judge-unavailable", reason, hint)] * len(jobs)
        slots = asyncio.Semaphore(CONCURRENCY)

        async def in_turn(job: Job[Answer]) -> Answer | NoAnswer:
            async with slots:
                return await self._ask_one(client, *job)

        async with client:
            return await asyncio.gather(*map(in_turn, jobs))

    async def _ask_one(
        self, client: "AsyncAnthropic", request: Request, read: Callable[[Any], Answer]
    ) -> Answer | NoAnswer:
        for tries in range(1, TRIES + 1):
            if refused := self._stopped or self._check_budget(1):
                return refused
            replies = self._replies
            try:
                reply = await self._call(client, request)
                return reply if isinstance(reply, NoAnswer) else read(reply)
            except ValueError as error:
                reason = f"Claude's reply {self._quote(error)}"
            except _Outage as outage:
                reason = str(outage)
                backoff = FIRST_WAIT * 2 ** (tries - 1) * random.uniform(1, 1.5)
                wait = backoff if outage.wait is None else outage.wait
                if tries == TRIES or wait > MAX_WAIT:
                    return self._give_up(
                        reason, others_answered=self._replies > replies
                    )
                await asyncio.sleep(wait)
        return NoAnswer(f"{reason} ({TRIES} tries)")

    def _give_up(self, reason: str, *, others_answered: bool) -> NoAnswer:
        hint = "Check the network, ANTHROPIC_BASE_URL and the account's rate limits, then run it again."
        return (self.warn if others_answered else self._stop)(
            "judge-unavailable", reason, hint
        )

    async def _call(self, client: "AsyncAnthropic", request: Request) -> Any:
        """The reply's JSON value, or NoAnswer where a retry cannot help. Raises ValueError or _Outage."""
        from anthropic import APIError, APIStatusError, APITimeoutError

        self.usage.calls += 1
        try:
            # The SDK's time-out is for each read, so a reply that trickles in would outlast it.
            async with asyncio.timeout(request.timeout):
                response = await client.messages.with_raw_response.create(
                    model=self.usage.model,
                    max_tokens=request.max_tokens,
                    system=_encodable(request.system),
                    messages=[{"role": "user", "content": _encodable(request.message)}],
                    output_config={
                        "format": {"type": "json_schema", "schema": request.schema}
                    },
                    timeout=request.timeout,
                )
                body = await response.read()
        except (TimeoutError, APITimeoutError):
            raise _Outage(
                f"Claude did not answer within {request.timeout:g} s"
            ) from None
        except APIStatusError as error:
            return self._refused(error)
        except APIError as error:
            raise _Outage(
                f"Claude could not be reached: {self._quote(error.__cause__ or error)}"
            ) from None
        self._replies += 1
        return self._content(_json(body))

    def _refused(self, error: "APIStatusError") -> NoAnswer:
        status = error.status_code
        details = error.body.get("error") if isinstance(error.body, dict) else None
        message = details.get("message") if isinstance(details, dict) else None
        reason = f"the API answered {status}" + (
            f": {self._quote(message)}" if message else ""
        )
        if status in _HOPELESS:
            return self._stop("judge-refused", reason, _HOPELESS[status])
        if status in (408, 409, 429) or status >= 500:
            seconds = error.response.headers.get("retry-after", "")
            raise _Outage(
                reason,
                float(seconds) if seconds.replace(".", "", 1).isdecimal() else None,
            )
        return NoAnswer(reason)

    def _content(self, message: Any) -> Any:
        try:
            usage = message.get("usage") or {}
            self.usage.input_tokens += int(usage.get("input_tokens") or 0)
            self.usage.output_tokens += int(usage.get("output_tokens") or 0)
            if (stop := message["stop_reason"]) != "end_turn":
                raise ValueError(_STOP_REASONS.get(stop, f"ended with `{stop}`"))
            return _json(
                "".join(
                    block["text"]
                    for block in message["content"]
                    if block["type"] == "text"
                )
            )
        except (AttributeError, KeyError, TypeError, OverflowError):
            raise ValueError("was not a message") from None

    def _quote(self, text: object) -> str:
        return (
            shorten(" ".join(self.redact(str(text)).split()), 200)
            or type(text).__name__
        )


def _run_aside(work: Coroutine[None, None, Answer]) -> Answer:
    """In a thread of its own, since a Ctrl-C that lands inside a task leaves a traceback."""
    result: Future[Answer] = Future()

    def run() -> None:
        try:
            result.set_result(asyncio.run(work))
        except BaseException as error:
            result.set_exception(error)

    threading.Thread(target=run, daemon=True).start()
    return result.result()


def _json(text: str | bytes) -> Any:
    try:
        return json.loads(text)
    except (ValueError, RecursionError):
        raise ValueError("was not JSON") from None


def _encodable(text: str) -> str:
    return text.encode("utf-8", "backslashreplace").decode()
