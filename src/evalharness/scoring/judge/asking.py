"""Calls to the judge's model, with a bound on their number, pace and retries."""

import asyncio
import contextlib
import math
import os
import random
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, TypeVar

from anyio.from_thread import start_blocking_portal

from evalharness.findings import Finding, count
from evalharness.llm.client import (
    CUT_OFF,
    FINISHED,
    REFUSED,
    ModelClient,
    ModelError,
    ModelReply,
    ModelRequest,
    NoAccess,
    NoKey,
    parse_json,
    quote,
)
from evalharness.llm.providers import PROVIDERS
from evalharness.results import JUDGE_BUDGET, JudgeUsage
from evalharness.scoring.judge.pace import CONCURRENCY, MAX_WAIT, Pace, RateLimited
from evalharness.suites.config import JudgeConfig
from evalharness.system.process import JUDGE_KEY, judge_key

TRIES = 3
FIRST_WAIT = 0.5  # seconds, doubled at each retry

T = TypeVar("T")
# A request, and the function that reads its reply's JSON value. That may raise
# ValueError, with a text that completes "the reply …".
JudgeJob = tuple[ModelRequest, Callable[[Any], T]]

_CODE_FENCE = re.compile(r"```(?:json)?(.*)```", re.DOTALL | re.IGNORECASE)
_BILLING_HINT = "Add credit to the key's account, or raise its spending limit."
_MODEL_HINT = "Check `provider` and `model` under [judge] in evalharness.toml."
_REFUSAL_HINT = "Reword the case, or try another `model` under [judge]."
_RATE_LIMIT_HINT = (
    "Check the account's rate limits, and what else uses its key, then run it again."
)


@dataclass(frozen=True)
class NoAnswer:
    reason: str
    rule: str | None = None  # of the warning, where it gave one
    hint: str | None = None


class _CutOff(Exception):
    """The reply ran out of room, as it would again for the same request."""


class _Outage(Exception):
    """The service gave no reply. `wait` is the seconds that it asked for, if any."""

    def __init__(self, reason: str, wait: float | None = None) -> None:
        super().__init__(reason)
        self.wait = wait


class JudgeModel:
    """Serves one command. Once calling is pointless it stops, with a finding."""

    _client: ModelClient  # these three last for one batch
    _pace: Pace
    _blank_try: asyncio.Task[bool] | None

    def __init__(self, config: JudgeConfig) -> None:
        self.usage = JudgeUsage(config.model)
        self.findings: list[Finding] = []
        self._provider = PROVIDERS[config.provider]
        self.address = self._provider.address(os.environ) or config.provider
        self._max_calls = config.max_calls
        self._replies = 0
        self._calls_refused = 0
        self._stopped: NoAnswer | None = None

    def ask(self, jobs: Sequence[JudgeJob[T]]) -> list[T | NoAnswer]:
        """An answer for each job. Nothing is spent unless `max_calls` covers all."""
        if not jobs:
            return []
        if refused := self._stopped or self._connect() or self._check_budget(len(jobs)):
            return [refused] * len(jobs)
        try:
            # In the main thread, a Ctrl-C inside a task would leave a traceback.
            with start_blocking_portal() as portal:
                return portal.call(self._ask_all, jobs)
        except KeyboardInterrupt:
            # Spend nothing more while the command cleans up.
            self._stopped = NoAnswer("interrupted")
            raise

    def warn(self, rule: str, reason: str, hint: str) -> NoAnswer:
        """Adds a finding, once for each rule."""
        if all(finding.rule != rule for finding in self.findings):
            self.findings.append(Finding(rule, "warning", reason, hint=hint))
        return NoAnswer(reason, rule, hint)

    def _stop(self, rule: str, reason: object, hint: str) -> NoAnswer:
        self._stopped = self.warn(rule, str(reason), hint)
        return self._stopped

    def _connect(self) -> NoAnswer | None:
        provider = self._provider
        key = judge_key(provider.keys)
        try:
            self._client = ModelClient(provider, self.usage.model, key, os.environ)
        except NoKey as error:
            return self._stop("judge-no-key", error, self._key_hint)
        except NoAccess as error:
            return self._stop("judge-unavailable", error, error.hint)
        return None

    @property
    def _key_hint(self) -> str:
        hint = f"{self._provider.sign_in} A key for the judge alone goes in {JUDGE_KEY}"
        if self._provider.name == "anthropic":
            hint += ", or in the Action's `anthropic-api-key`"
        return f"{hint}."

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
        self._pace = Pace()
        self._blank_try = None
        # A job keeps its slot between tries, so an outage shows after a few jobs.
        slots = asyncio.Semaphore(CONCURRENCY)

        async def ask_in_turn(job: JudgeJob[T]) -> T | NoAnswer:
            async with slots:
                return await self._ask_with_enough_room(*job)

        try:
            return await asyncio.gather(*map(ask_in_turn, jobs))
        finally:
            await self._client.close()

    async def _ask_with_enough_room(
        self, request: ModelRequest, read: Callable[[Any], T]
    ) -> T | NoAnswer:
        room = 2 * request.max_tokens
        larger = replace(request, max_tokens=room, timeout=2 * request.timeout)
        for each in (request, larger):
            with contextlib.suppress(_CutOff):
                return await self._ask_with_retries(each, read)
        return NoAnswer(f"the model's reply was cut off, even with {room:,} tokens")

    async def _ask_with_retries(
        self, request: ModelRequest, read: Callable[[Any], T]
    ) -> T | NoAnswer:
        """Raises _CutOff."""
        for tries in range(1, TRIES + 1):
            replies_before = self._replies
            try:
                reply = await self._pace.run(partial(self._call, request))
                return reply if isinstance(reply, NoAnswer) else _read(reply, read)
            except RateLimited as limit:
                return self._stop("judge-unavailable", limit, _RATE_LIMIT_HINT)
            except ValueError as error:
                unreadable = f"the model's reply {quote(error)} ({TRIES} tries)"
            except _Outage as outage:
                wait = _backoff(tries) if outage.wait is None else outage.wait
                if tries == TRIES or wait > MAX_WAIT:
                    return self._give_up(outage, self._replies > replies_before)
                await asyncio.sleep(wait)
        return NoAnswer(unreadable)

    def _give_up(self, outage: _Outage, others_were_answered: bool) -> NoAnswer:
        variable = self._provider.address_variable
        hint = f"Check the network and {variable}, then run it again."
        if others_were_answered:  # the service is up, so only this job is lost
            return self.warn("judge-unavailable", str(outage), hint)
        return self._stop("judge-unavailable", outage, hint)

    async def _call(self, request: ModelRequest) -> ModelReply | NoAnswer:
        """Raises ValueError, RateLimited or _Outage where another try may help."""
        if refused := self._stopped or self._check_budget(1):
            return refused
        try:
            return await self._counted(request)
        except TimeoutError:
            reason = f"the model did not answer within {request.timeout:g} s"
            raise _Outage(reason) from None
        except NoKey as error:
            return self._stop("judge-no-key", error, self._key_hint)
        except ModelError as error:
            return await self._handle(error, request)

    async def _counted(self, request: ModelRequest) -> ModelReply:
        self.usage.calls += 1
        reply = await self._client.ask(request)
        self._replies += 1
        self.usage.input_tokens += reply.input_tokens
        self.usage.output_tokens += reply.output_tokens
        return reply

    async def _handle(self, error: ModelError, request: ModelRequest) -> NoAnswer:
        status = error.status
        if status == 429:
            self.usage.calls -= 1  # it cost nothing, and the pace bounds such calls
            raise RateLimited(str(error), _seconds(error.retry_after))
        if status is None or status in (408, 409) or status >= 500:
            raise _Outage(str(error), _seconds(error.retry_after))
        if status in (401, 403):
            return self._stop("judge-refused", error, self._key_hint)
        if status == 402:
            return self._stop("judge-refused", error, _BILLING_HINT)
        if status == 404:
            hint = f"{_MODEL_HINT} Check {self._provider.address_variable} too."
            return self._stop("judge-refused", error, hint)

        # Providers also answer 400 to an empty account, or to a model that they lack.
        # The same request without its case tells whether the case is to blame.
        if self._blank_try is None:
            blank = replace(request, message="{}")
            self._blank_try = asyncio.create_task(self._is_rejected(blank, status))
        if await self._blank_try:
            return self._stop("judge-refused", error, f"{_BILLING_HINT} {_MODEL_HINT}")
        return NoAnswer(str(error))

    async def _is_rejected(self, request: ModelRequest, status: int) -> bool:
        if self.usage.calls >= self._max_calls:
            return False
        try:
            await self._counted(request)
        except (ModelError, NoKey, TimeoutError, ValueError) as error:
            return isinstance(error, ModelError) and error.status == status
        return False


def _read(reply: ModelReply, read: Callable[[Any], T]) -> T | NoAnswer:
    """Raises _CutOff or ValueError."""
    text = reply.text.strip()
    if reply.ending == CUT_OFF:
        raise _CutOff
    if reply.ending == REFUSED:
        why = quote(text or "no reason given")
        return NoAnswer(f"the model's reply was a refusal ({why})", hint=_REFUSAL_HINT)
    if reply.ending != FINISHED:
        raise ValueError(f"ended with `{reply.ending}`")
    # Only a fence around the whole reply: one amid prose may quote the graded output.
    if fenced := _CODE_FENCE.fullmatch(text):
        text = fenced[1]
    return read(parse_json(text))


def _seconds(retry_after: str | None) -> float | None:
    if retry_after and retry_after.replace(".", "", 1).isdecimal():
        return float(retry_after)
    return None


def _backoff(tries: int) -> float:
    jitter = random.uniform(1, 1.5)  # calls that failed together come back apart
    return FIRST_WAIT * 2.0 ** (tries - 1) * jitter
