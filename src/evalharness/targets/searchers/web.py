"""One HTTP request, within a time and a size limit."""

import ipaddress
import time
import urllib.error
import urllib.request
from collections.abc import Mapping
from dataclasses import dataclass
from http.client import HTTPException, HTTPResponse, IncompleteRead
from urllib.parse import urlsplit

from evalharness.process import MAX_REPLY_BYTES
from evalharness.targets.searchers.failures import (
    NoAnswer,
    SearchFailed,
    TimedOut,
    Unreadable,
)


class Unreachable(NoAnswer):
    """No connection was made."""

    error = "unreachable"


@dataclass(frozen=True)
class Response:
    status: int
    text: str
    retry_after: str | None


class WebClient:
    """Follows no redirect, since that would carry the headers to another host."""

    def __init__(self, address: str, headers: Mapping[str, str]) -> None:
        self._headers = {"Accept": "application/json", **headers}
        self._opener = urllib.request.OpenerDirector()
        self._opener.add_handler(urllib.request.HTTPHandler())
        self._opener.add_handler(urllib.request.HTTPSHandler())
        if not _is_local(urlsplit(address).hostname or ""):
            self._opener.add_handler(urllib.request.ProxyHandler())

    def ask(self, address: str, body: bytes | None, timeout: float) -> Response:
        """GET, or POST the JSON `body`. Raises SearchFailed."""
        headers = (
            {"Content-Type": "application/json", **self._headers}
            if body
            else self._headers
        )
        deadline = time.monotonic() + timeout
        try:
            with self._opener.open(
                urllib.request.Request(address, body, headers), timeout=timeout
            ) as reply:
                text = _read(reply, deadline).decode(errors="replace")
                return Response(reply.status, text, reply.headers.get("Retry-After"))
        except urllib.error.URLError as error:
            cause = getattr(error.reason, "strerror", None) or error.reason
            raise Unreachable(f"cannot reach the searcher: {cause}") from error
        except TimeoutError as error:
            raise TimedOut(timeout) from error
        except (OSError, HTTPException) as error:
            raise NoAnswer("the searcher broke off the connection") from error
        except ValueError as error:  # its text may hold a secret
            reason = "the address or a header holds a character that HTTP forbids"
            raise SearchFailed(reason, error="unsendable query") from error


def _read(reply: HTTPResponse, deadline: float) -> bytes:
    data = bytearray()
    while chunk := reply.read1(2**16):
        data += chunk
        if len(data) > MAX_REPLY_BYTES:
            raise Unreadable(
                f"the searcher's reply is over {MAX_REPLY_BYTES // 2**20} MiB"
            )
        if time.monotonic() > deadline:
            raise TimeoutError
    if reply.length:  # fewer bytes came than were promised
        raise IncompleteRead(bytes(data))
    return bytes(data)


def _is_local(host: str) -> bool:
    try:
        address = ipaddress.ip_address(host)
    except ValueError:
        return host == "localhost" or host.endswith(".localhost")
    return address.is_loopback or address.is_unspecified
