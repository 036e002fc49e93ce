"""Recognising a service's refusal, by an error's status, types and codes.

This decides what is tried again, and which remedy is offered. An error that is not
recognised still leaves its case unanswered, and the gate counts those.
"""

import contextlib
import json
import math
import re
import time
from collections.abc import Sequence
from email.utils import parsedate_to_datetime
from typing import Any

from evalharness.results import OUTAGE, RATE_LIMIT, REFUSED_KEY
from evalharness.targets.causes.evidence import ErrorFacts, Evidence

REFUSALS = {401: REFUSED_KEY, 402: REFUSED_KEY, 403: REFUSED_KEY, 429: RATE_LIMIT}

_REQUEST_TIMEOUT = 408
_NOT_OUTAGES = (501, 505)  # the request is at fault
# Code that calls `fetch` itself can only put the status at the start of its message:
# `HTTP 429`, `API error: 503` or `Request failed with status code 429`.
_LEADING_STATUS = re.compile(
    r"(?i)[a-z !]{0,30}?\b(?:HTTP|status|error)(?: code)?:? ([45]\d\d)\b"
)
# What a web framework's handler raises to answer its own client.
_OWN_RESPONSES = re.compile(
    r"(?:starlette|fastapi|werkzeug|rest_framework|litestar|aiohttp\.web\w*)\..*"
    r"|HttpException"
)
# The keys under which the providers' replies name an error.
_CODE_KEYS = ("code", "error_code", "type", "status", "reason")
# Anthropic's 400 for a spent balance or limit has no code of its own.
_NO_CREDIT_MESSAGES = (
    "Your credit balance is too low",
    "You have reached your specified",
)

# Each is matched against an error's types and its codes.
_NO_CREDIT = re.compile(r"insufficient_quota|billing_\w+|\w+_spend_limit_reached")
_RATE_LIMIT = re.compile(
    r"\w*RateLimit(?:ed|Exceeded)?(?:Error|Exception)?|rate_limit_\w+"
    r"|TooManyRequests\w*|Throttling(?:Error|Exception)?|RESOURCE_EXHAUSTED"
)
_REFUSED_KEY = re.compile(
    r"API_KEY_(?:INVALID|EXPIRED)|UNAUTHENTICATED|PERMISSION_DENIED"
    r"|(?:No|Partial|Default)CredentialsError|AI_LoadAPIKeyError"
    r"|UnrecognizedClientException|ExpiredToken(?:Exception)?"
)
_OUTAGE = re.compile(
    r"\w*Connection(?:Refused|Reset|Aborted|Closed|Timeout)?Error|ConnectError"
    r"|(?:API|Connect|Read|Headers|Body|Server)Timeout(?:Error)?|NetworkError"
    r"|RemoteProtocolError|ProxyError|ChunkedEncodingError|IncompleteRead|gaierror"
    r"|ClientConnector\w*Error|ServerDisconnectedError|ClientPayloadError"
    r"|http(?:x|core)\d*\.(?:TimeoutException|ReadError|WriteError|PoolTimeout)"
    r"|UNAVAILABLE|DEADLINE_EXCEEDED|ECONN(?:REFUSED|RESET|ABORTED)|ETIMEDOUT"
    r"|ENOTFOUND|EAI_AGAIN|E(?:HOST|NET)UNREACH|UND_ERR_(?:SOCKET|\w+_TIMEOUT)"
    r"|(?:overloaded|api|server|timeout)_error"  # in a stream that began with a 200
)
_NETWORK_LIBRARIES = ("socket", "ssl", "aiohttp")  # these raise a plain TimeoutError


def trouble_in(errors: Sequence[ErrorFacts]) -> str | None:
    """RATE_LIMIT, OUTAGE or REFUSED_KEY, by the outermost error that tells."""
    return next(filter(None, map(_trouble, errors)), None)


def is_transient(evidence: Evidence) -> bool:
    """Whether another try may go better."""
    return trouble_in(evidence.errors) in (RATE_LIMIT, OUTAGE)


def is_out_of_credit(error: ErrorFacts) -> bool:
    """Providers say so with a 400 or a 429, but waiting does not help."""
    if any(map(_NO_CREDIT.fullmatch, _names_of(error))):
        return True
    messages = _texts_in_reply(error, ["message"])
    return any(message.startswith(_NO_CREDIT_MESSAGES) for message in messages)


def _trouble(error: ErrorFacts) -> str | None:
    names = _names_of(error)
    status = error.status or _leading_status(error.message) or 0

    def is_named(pattern: re.Pattern[str]) -> bool:
        return any(map(pattern.fullmatch, names))

    # A broken pipe is a ConnectionError, but seldom the network's.
    if error.type == "BrokenPipeError" or is_named(_OWN_RESPONSES):
        return None
    if is_out_of_credit(error):
        return REFUSED_KEY
    if status in REFUSALS:
        return REFUSALS[status]
    if is_named(_RATE_LIMIT):
        return RATE_LIMIT
    if is_named(_REFUSED_KEY):
        return REFUSED_KEY
    if status >= 400:
        return OUTAGE if _is_outage(status) else None
    has_timed_out = "TimeoutError" in names and error.library in _NETWORK_LIBRARIES
    return OUTAGE if has_timed_out or is_named(_OUTAGE) else None


def _names_of(error: ErrorFacts) -> list[str]:
    return [*error.classes, error.code or "", *_texts_in_reply(error, _CODE_KEYS)]


def _texts_in_reply(error: ErrorFacts, keys: Sequence[str]) -> list[str]:
    """Under these keys, at any depth. Some SDKs have the reply as their message."""
    objects: list[dict[str, Any]] = []
    with contextlib.suppress(ValueError, RecursionError):
        json.loads(error.body or error.message, object_hook=objects.append)
    values = (each.get(key) for each in objects for key in keys)
    return [value for value in values if isinstance(value, str)]


def _leading_status(message: str) -> int | None:
    found = _LEADING_STATUS.match(message)
    return int(found[1]) if found else None


def _is_outage(status: int) -> bool:
    if status == _REQUEST_TIMEOUT:
        return True
    return status >= 500 and status not in _NOT_OUTAGES


def seconds_to_wait(errors: Sequence[ErrorFacts]) -> float | None:
    """By the Retry-After header of the outermost error that has one."""
    for error in errors:
        if error.retry_after:
            return _parse_retry_after(error.retry_after)
    return None


def _parse_retry_after(header: str) -> float | None:
    """It holds either seconds or a date."""
    with contextlib.suppress(ValueError):
        seconds = float(header)
        if not math.isfinite(seconds):
            return None
        return max(seconds, 0.0)
    with contextlib.suppress(ValueError, OverflowError):
        retry_at = parsedate_to_datetime(header).timestamp()
        return max(retry_at - time.time(), 0.0)
    return None
