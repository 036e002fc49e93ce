"""Calls to Claude, with a bound on their number, their time and their retries."""

import asyncio
import contextlib
import logging
import math
import random
import re
import threading
from collections.abc import Callable, Coroutine, Sequence
from concurrent.futures import Future
from functools import partial
from typing import TYPE_CHECKING, Any, TypeVar

from evalharness import masking
from evalharness.findings import Finding, count, shorten
from evalharness.process import JUDGE_KEY, judge_key
from evalharness.results import JUDGE_BUDGET, JudgeUsage
from evalharness.retrying import Retries
from evalharness.scoring.judge.pace import CONCURRENCY, MAX_WAIT, Pace, RateLimited
from evalharness.scoring.judge.replies import CutOff, Refusal, parse_json, value_of
from evalharness.scoring.judge.request import ClaudeRequest, NoAnswer, base_url
from evalharness.suites.config import JudgeConfig

if TYPE_CHECKING:
    from anthropic import APIStatusError, AsyncAnthropic

TRIES = 3
FIRST_WAIT = 0.5  # seconds, doubled at each retry

T = TypeVar("T")
# A request, and the function that reads its reply. That may raise ValueError, with a
# text that completes "the reply …".
JudgeJob = tuple[ClaudeRequest, Callable[[Any], T]]

_KEY_HINT = (
    f"Set ANTHROPIC_API_KEY (or {JUDGE_KEY}) to a valid key; "
    "in the Action, `anthropic-api-key`. "
    "A gateway's token may go in ANTHROPIC_AUTH_TOKEN."
)
_BILLING_HINT = "Add credit to the key's account, or raise its spending limit."
_REFUSAL_HINT = "Reword the case, or try another `model` under [judge]."
_OUTAGE_HINT = "Check the network and ANTHROPIC_BASE_URL, then run it again."
_RATE_LIMIT_HINT = (
    "Check the account's rate limits, and what else uses its key, then run it again."
)
# After one of these statuses, no other call can succeed either.
_HINTS_FOR_FATAL_STATUSES = {
    401: _KEY_HINT,
    402: _BILLING_HINT,
    403: _KEY_HINT,
    404: (
        "Check `model` under [judge] in evalharness.toml, "
        "and ANTHROPIC_BASE_URL if you set it."
    ),
}
# The API says so with a 400, which only its message tells from a bad request.
_OUT_OF_CREDIT = re.compile(r"credit balance|API usage limits", re.IGNORECASE)
# A dummy key such as `x`, for a gateway that needs none, could occur in any text.
_LONGEST_DUMMY_KEY = 4


class _FailedTry(Exception):
    """Another try may succeed. `wait` is the seconds until then, if known."""

    def __init__(self, reason: str, wait: float | None = None) -> None:
        super().__init__(reason)
        self.wait = wait


class _BadReply(_FailedTry):
    """The reply cannot be read."""


class _Outage(_FailedTry):
    """The service gave no reply."""

    others_answered = False  # whether other calls got one meanwhile


class Claude:
    """One command's access to the API.

    Once calling is pointless it stops for good, with a finding.
    """

    def __init__(self, config: JudgeConfig) -> None:
        self.usage = JudgeUsage(config.model)
        self.findings: list[Finding] = []
        self._max_calls = config.max_calls
        self._key = judge_key()
        self._replies = 0
        self._calls_refused = 0
        self._stopped: NoAnswer | None = None
        if self._key and len(self._key) > _LONGEST_DUMMY_KEY:
            masking.remember_key(self._key)  # a server may echo it

    def ask(self, jobs: Sequence[JudgeJob[T]]) -> list[T | NoAnswer]:
        """An answer for each job. Nothing is spent unless `max_calls` covers all."""
        if not jobs:
            return []
        refused = self._stopped or self._check_key() or self._check_budget(len(jobs))
        if refused:
            return [refused] * len(jobs)
        try:
            return _run_in_thread(self._ask_all(jobs))
        except KeyboardInterrupt:
            # Spend nothing more while the command cleans up.
            self._stopped = NoAnswer("interrupted")
            raise

    def warn(self, rule: str, reason: str, hint: str) -> NoAnswer:
        """Adds a finding, once for each rule."""
        if all(finding.rule != rule for finding in self.findings):
            self.findings.append(Finding(rule, "warning", reason, hint=hint))
        return NoAnswer(reason, rule, hint)

    def _stop(self, rule: str, reason: str, hint: str) -> NoAnswer:
        self._stopped = self.warn(rule, reason, hint)
        return self._stopped

    def _check_key(self) -> NoAnswer | None:
        if not self._key:
            reason = "there is no API key for Claude"
            return self._stop("judge-no-key", reason, _KEY_HINT)
        # The HTTP library would refuse such a key, and quote it in its error.
        if not (self._key.isascii() and self._key.isprintable()):
            reason = "the API key holds a character that no key has"
            return self._stop("judge-no-key", reason, _KEY_HINT)
        return None

    def _check_budget(self, needed: int) -> NoAnswer | None:
        left = self._max_calls - self.usage.calls
        if needed <= left:
            return None
        self._calls_refused += needed
        reason = (
            f"`max_calls` = {self._max_calls} leaves {count(left, 'call')}, "
            f"with {needed:,} to make"
        )
        # Threefold leaves room for the reruns of a noisy suite.
        enough = 3 * (self.usage.calls + self._calls_refused)
        rounded_up = math.ceil(enough / 100) * 100
        hint = f"Set `max_calls = {rounded_up}` under [judge] in evalharness.toml."
        return self.warn(JUDGE_BUDGET, reason, hint)

    async def _ask_all(self, jobs: Sequence[JudgeJob[T]]) -> list[T | NoAnswer]:
        client = self._new_client()
        if isinstance(client, NoAnswer):
            return [client] * len(jobs)
        pace = Pace()
        # A job keeps its slot between tries, so an outage shows after a few jobs.
        slots = asyncio.Semaphore(CONCURRENCY)

        async def ask_in_turn(job: JudgeJob[T]) -> T | NoAnswer:
            async with slots:
                return await self._ask_with_enough_room(client, pace, job)

        async with client:
            return await asyncio.gather(*map(ask_in_turn, jobs))

    def _new_client(self) -> "AsyncAnthropic | NoAnswer":
        from anthropic import AsyncAnthropic

        # With ANTHROPIC_LOG=debug the SDK logs replies, which may echo the key.
        logging.getLogger("anthropic").setLevel(logging.WARNING)
        try:
            # The SDK sends `api_key` as a bearer token, just as it does `auth_token`.
            # Its own retries would escape `max_calls`, and obey any Retry-After.
            return AsyncAnthropic(api_key=self._key, base_url=base_url(), max_retries=0)
        except Exception as error:  # its HTTP library's, for a bad address or proxy
            reason = f"the client for Claude could not start: {_quote(error)}"
            hint = (
                "Check ANTHROPIC_BASE_URL, and the proxy settings in the environment."
            )
            return self._stop("judge-unavailable", reason, hint)

    async def _ask_with_enough_room(
        self, client: "AsyncAnthropic", pace: Pace, job: JudgeJob[T]
    ) -> T | NoAnswer:
        request, read = job
        larger = request.with_more_room()
        for each in (request, larger):
            with contextlib.suppress(CutOff):
                return await self._ask_with_retries(client, pace, (each, read))
        return NoAnswer(
            f"Claude's reply was cut off, even with {larger.max_tokens:,} tokens"
        )

    async def _ask_with_retries(
        self, client: "AsyncAnthropic", pace: Pace, job: JudgeJob[T]
    ) -> T | NoAnswer:
        """Raises CutOff."""
        retries = Retries(_FailedTry, _wait_after, tries=TRIES, max_wait=MAX_WAIT)
        try_once = partial(self._try_once, client, job)
        try:
            return await retries.call_async(lambda: pace.run(try_once))
        except RateLimited as limit:
            return self._stop("judge-unavailable", str(limit), _RATE_LIMIT_HINT)
        except _BadReply as failure:
            return NoAnswer(f"{failure} ({TRIES} tries)")
        except _Outage as outage:
            return self._give_up(outage)

    async def _try_once(
        self, client: "AsyncAnthropic", job: JudgeJob[T]
    ) -> T | NoAnswer:
        """Raises _FailedTry, CutOff or RateLimited."""
        if refused := self._stopped or self._check_budget(1):
            return refused
        request, read = job
        replies_before = self._replies
        try:
            reply = await self._call(client, request)
            if isinstance(reply, NoAnswer):
                return reply
            return read(reply)
        except ValueError as error:
            raise _BadReply(f"Claude's reply {_quote(error)}", wait=0) from None
        except _Outage as outage:
            outage.others_answered = self._replies > replies_before
            raise

    def _give_up(self, outage: _Outage) -> NoAnswer:
        if outage.others_answered:  # the service is up, so only this job is lost
            return self.warn("judge-unavailable", str(outage), _OUTAGE_HINT)
        return self._stop("judge-unavailable", str(outage), _OUTAGE_HINT)

    async def _call(self, client: "AsyncAnthropic", request: ClaudeRequest) -> Any:
        """The reply's JSON value, or NoAnswer where a retry cannot help.

        Raises ValueError, CutOff, RateLimited or _Outage.
        """
        from anthropic import APIError, APIStatusError, APITimeoutError

        self.usage.calls += 1
        try:
            body = await _post(client, self.usage.model, request)
        except (TimeoutError, APITimeoutError):
            reason = f"Claude did not answer within {request.timeout:g} s"
            raise _Outage(reason) from None
        except APIStatusError as error:
            return self._handle_status(error)
        except APIError as error:
            reason = f"Claude could not be reached: {_quote(error.__cause__ or error)}"
            raise _Outage(reason) from None

        self._replies += 1
        message = parse_json(body)
        try:
            self._count_tokens(message)
            return value_of(message)
        except Refusal as refusal:
            reason = f"Claude's reply was a refusal ({_quote(refusal)})"
            return NoAnswer(reason, hint=_REFUSAL_HINT)
        except (AttributeError, KeyError, TypeError, OverflowError):
            raise ValueError("was not a message") from None

    def _handle_status(self, error: "APIStatusError") -> NoAnswer:
        """Raises RateLimited or _Outage where the status may pass."""
        status = error.status_code
        reason = f"the API answered {status}"
        match error.body:
            case {"error": {"message": message}} if message:
                reason += f": {_quote(message)}"
        if _is_out_of_credit(error):
            return self._stop("judge-refused", reason, _BILLING_HINT)
        if hint := _HINTS_FOR_FATAL_STATUSES.get(status):
            return self._stop("judge-refused", reason, hint)
        if status == 429:
            self.usage.calls -= 1  # it cost nothing, and the pace bounds such calls
            raise RateLimited(reason, _retry_after(error))
        if status in (408, 409) or status >= 500:
            raise _Outage(reason, _retry_after(error))
        return NoAnswer(reason)

    def _count_tokens(self, message: Any) -> None:
        usage = message.get("usage") or {}
        self.usage.input_tokens += int(usage.get("input_tokens") or 0)
        self.usage.output_tokens += int(usage.get("output_tokens") or 0)


async def _post(client: "AsyncAnthropic", model: str, request: ClaudeRequest) -> bytes:
    # The SDK times each read, so a reply that trickles in would never time out.
    async with asyncio.timeout(request.timeout):
        response = await client.messages.with_raw_response.create(
            model=model,
            max_tokens=request.max_tokens,
            system=_encodable(request.system),
            messages=[{"role": "user", "content": _encodable(request.message)}],
            output_config={"format": {"type": "json_schema", "schema": request.schema}},
            timeout=request.timeout,
        )
        return await response.read()


def _is_out_of_credit(error: "APIStatusError") -> bool:
    match error.body:
        case {"error": {"type": "billing_error"}}:
            return True
        case {"error": {"message": str(message)}}:
            return bool(_OUT_OF_CREDIT.search(message))
    return False


def _retry_after(error: "APIStatusError") -> float | None:
    seconds = error.response.headers.get("retry-after", "")
    is_number = seconds.replace(".", "", 1).isdecimal()
    return float(seconds) if is_number else None


def _wait_after(failure: _FailedTry, tries: int) -> float:
    if failure.wait is not None:
        return failure.wait
    jitter = random.uniform(1, 1.5)  # calls that failed together come back apart
    return FIRST_WAIT * 2.0 ** (tries - 1) * jitter


def _quote(said: object) -> str:
    """What a server or a library said, on one short line."""
    masked = masking.mask(str(said))  # first, or shortening could leave part of a key
    line = " ".join(masked.split())
    return shorten(line, 200) or type(said).__name__


def _run_in_thread(work: Coroutine[None, None, T]) -> T:
    """In the main thread, a Ctrl-C that lands inside a task would leave a traceback."""
    result: Future[T] = Future()

    def run() -> None:
        try:
            result.set_result(asyncio.run(work))
        except BaseException as error:
            result.set_exception(error)

    threading.Thread(target=run, daemon=True).start()
    return result.result()


def _encodable(text: str) -> str:
    """With any lone surrogate written as an escape."""
    return text.encode("utf-8", "backslashreplace").decode()
