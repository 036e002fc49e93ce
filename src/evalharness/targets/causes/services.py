"""Recognising a rate limit, an outage and a refused key."""

import contextlib
import math
import re
import time
from collections.abc import Sequence
from email.utils import parsedate_to_datetime

from evalharness.results import OUTAGE, RATE_LIMIT, REFUSED_KEY
from evalharness.targets.causes.evidence import ErrorFacts, Evidence

REFUSALS = {401: REFUSED_KEY, 402: REFUSED_KEY, 403: REFUSED_KEY, 429: RATE_LIMIT}

_REQUEST_TIMEOUT = 408
_NOT_OUTAGES = (501, 505)  # the request is at fault
# As in `Error code: 429`, `503 Service Unavailable` and `"status": 401`.
_STATUS_IN_TEXT = re.compile(
    r"(?i)\b(?:error code|status(?:[ _]?code)?|HTTP(?:/[\d.]+| error)?"
    r"|returned error|API error)[:=! (]+([45]\d\d)\b"
    r"|\b([45]\d\d):? (?:Client Error|Server Error|Too Many|Unauthorized|Forbidden"
    r"|Payment Required|Internal Server|Bad Gateway|Service Unavailable|Gateway Time)"
    r"|\"(?:status|status_?code|code)\": ?(40[123]|429)\b"
)
# Providers say this under 400 or 429, but waiting does not help.
_NO_CREDIT = re.compile(
    r"(?i)insufficient_quota|credit balance is too low|billing_hard_limit"
)
# What a web framework's handler raises to answer its own client.
_OWN_RESPONSES = re.compile(
    r"(?:starlette|fastapi|werkzeug|rest_framework|litestar|aiohttp\.web\w*)\..*"
    r"|HttpException"
)
# The start of a class's full name in a provider's SDK, such as `openai._errors.`.
_CLIENTS = r"(?:anthropic|openai|litellm|google|cohere|groq|mistralai)\.(?:\w+\.)*"

# Each is matched against an error's classes and its code.
_NAMES = {
    RATE_LIMIT: re.compile(
        r"\w*RateLimit(?:ed|Exceeded)?(?:Error|Exception)?|TooManyRequests\w*"
        r"|Throttling(?:Error|Exception)?|ResourceExhausted|RESOURCE_EXHAUSTED"
    ),
    REFUSED_KEY: re.compile(
        rf"{_CLIENTS}(?:Authentication|PermissionDenied|DefaultCredentials)Error"
        r"|(?:No|Partial)CredentialsError|AI_LoadAPIKeyError|UNAUTHENTICATED"
        r"|UnrecognizedClientException|ExpiredToken(?:Exception)?|PERMISSION_DENIED"
    ),
    OUTAGE: re.compile(
        r"\w*Connection(?:Refused|Reset|Aborted|Closed|Timeout)?Error|ConnectError"
        r"|(?:API|Connect|Read|Headers|Body|Server)Timeout(?:Error)?|NetworkError"
        r"|(?:Overloaded|ServiceUnavailable|BadGateway)(?:Error|Exception)?"
        r"|RemoteProtocolError|ProxyError|ChunkedEncodingError|IncompleteRead|gaierror"
        r"|ClientConnector\w*Error|ServerDisconnectedError|ClientPayloadError"
        r"|http(?:x|core)\d*\.(?:TimeoutException|ReadError|WriteError|PoolTimeout)"
        rf"|requests\.exceptions\.Timeout|{_CLIENTS}InternalServerError"
        r"|UNAVAILABLE|DEADLINE_EXCEEDED|ECONN(?:REFUSED|RESET|ABORTED)|ETIMEDOUT"
        r"|ENOTFOUND|EAI_AGAIN|E(?:HOST|NET)UNREACH|UND_ERR_(?:SOCKET|\w+_TIMEOUT)"
    ),
}
# For errors that were passed on as text.
_PHRASES = {
    RATE_LIMIT: re.compile(
        r"(?i)\brate[ _-]?limit(?:ed|[ _]exceeded| reached|_?error)\b"
        r"|\btoo many requests\b"
    ),
    REFUSED_KEY: re.compile(
        r"(?i)\bauthentication_error\b|\binvalid[ _](?:x-api-key|api_key)\b"
    ),
    OUTAGE: re.compile(
        r"(?i)\bconnection (?:refused|reset by peer)|\boverloaded_error\b"
        r"|\bE(?:CONNREFUSED|CONNRESET|AI_AGAIN)\b|getaddrinfo ENOTFOUND|socket hang up"
        r"|could not resolve host|failed to connect to \S+ port|aborted due to timeout"
        r"|^fetch failed$"
    ),
}
_NETWORK_LIBRARIES = ("socket", "ssl", "aiohttp")  # these raise a plain TimeoutError


def trouble_in(errors: Sequence[ErrorFacts]) -> str | None:
    """RATE_LIMIT, OUTAGE or REFUSED_KEY, by the outermost error that tells."""
    for error in errors:
        if trouble := _trouble(error):
            return trouble
    return None


def is_transient(evidence: Evidence) -> bool:
    """Whether another try may go better."""
    return trouble_in(evidence.errors) in (RATE_LIMIT, OUTAGE)


def _trouble(error: ErrorFacts) -> str | None:
    names = [*error.classes, error.code or ""]
    if error.type == "BrokenPipeError":  # a ConnectionError, but seldom the network's
        return None
    if any(map(_OWN_RESPONSES.fullmatch, names)):
        return None
    if _NO_CREDIT.search(f"{error.code} {error.message}"):
        return REFUSED_KEY
    status = error.status or _status_in(error.message)
    if status in REFUSALS:
        return REFUSALS[status]
    if status and _is_outage(status):
        return OUTAGE
    for trouble, pattern in _NAMES.items():
        if any(map(pattern.fullmatch, names)):
            return trouble
    if "TimeoutError" in names and error.library in _NETWORK_LIBRARIES:
        return OUTAGE
    if status and status >= 400:  # its text may quote the request
        return None
    for trouble, phrase in _PHRASES.items():
        if phrase.search(error.message):
            return trouble
    return None


def _is_outage(status: int) -> bool:
    if status == _REQUEST_TIMEOUT:
        return True
    return status >= 500 and status not in _NOT_OUTAGES


def _status_in(message: str) -> int | None:
    found = _STATUS_IN_TEXT.search(message)
    if not found:
        return None
    return int(found[1] or found[2] or found[3])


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
