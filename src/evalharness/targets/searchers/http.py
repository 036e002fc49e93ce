"""A search service, which is either running already or started by us."""

import json
import re
import socket
import string
import time
from dataclasses import replace
from pathlib import Path
from urllib.parse import quote, urljoin, urlsplit

from evalharness.findings import shorten
from evalharness.masking import show_command
from evalharness.process import Workspace
from evalharness.suites.config import HttpSearcher
from evalharness.targets.causes.evidence import ErrorFacts, Evidence
from evalharness.targets.causes.services import REFUSALS
from evalharness.targets.searchers.base import Searcher, fill, fill_command
from evalharness.targets.searchers.failures import (
    CannotStart,
    NoAnswer,
    NotReady,
    SearchFailed,
    TimedOut,
)
from evalharness.targets.searchers.replies import read_reply
from evalharness.targets.searchers.service import Service, check_ready, wait_until_ready
from evalharness.targets.searchers.web import Response, Unreachable, WebClient

_VARIABLE = re.compile(r"\$\{(\w+)\}")
_BUSY_STATUSES = (202, 425, 503)
_DEFAULT_BODY = {"query": "{query}", "limit": "{limit}"}
_PORTS = {"http": 80, "https": 443}
_NO_CONNECTION = Evidence((ErrorFacts(classes=("ConnectionError",)),))


class Http(Searcher):
    concurrent = True

    def __init__(
        self, settings: HttpSearcher, workspace: Workspace, corpus: Path
    ) -> None:
        self._settings = settings
        self._workspace = workspace
        self._values: dict[str, str | int] = {"corpus": str(corpus)}
        self._secrets: list[str] = []
        self._client: WebClient | None = None
        self._service: Service | None = None
        self._suspect: Service | None = (
            None  # one that gave no answer, and is to be replaced
        )
        self._reached = False
        self.patience = settings.start_timeout
        self.exclusive = bool(settings.start) and "{port}" not in settings.http
        started = (
            f", started with {show_command(settings.start)}" if settings.start else ""
        )
        self.description = f"http: {settings.http.partition('?')[0]}{started}"

    def start(self) -> bool:
        if self._service and (self._service is self._suspect or self._service.ending()):
            self._stop(gently=False)
        if self._client:
            return False
        deadline = time.monotonic() + self._settings.start_timeout
        try:
            self._client = WebClient(self._settings.http, self._headers())
            if self._settings.start:
                self._launch(self._settings.start)
            wait_until_ready(self._probe, deadline, self._settings)
        except SearchFailed as failure:
            failure.detail = failure.detail or (
                self._service.log() if self._service else None
            )
            self._stop(gently=False)
            raise self._redacted(failure) from None
        return True

    def search(self, query: str, limit: int) -> list[str]:
        values = {**self._values, "query": query, "limit": limit}
        body = None
        if self._settings.body is not None or "{query}" not in self._settings.http:
            body = json.dumps(
                fill(self._settings.body or _DEFAULT_BODY, values)
            ).encode()
        service = self._service
        logged = service.log_size() if service else 0
        try:
            text = self._ask(
                _address(self._settings.http, values), body, self._workspace.timeout
            )
            if not text:  # as when a service dies after its headers
                raise NoAnswer("the searcher's reply is empty", error="empty reply")
            return read_reply(text, self._settings)
        except NoAnswer as failure:
            if service:
                self._suspect = service
                failure = service.ending(0.5, logged) or failure
                failure.detail = service.log() or None
            elif not self._settings.start and not isinstance(failure, TimedOut):
                failure.evidence = _NO_CONNECTION
                if isinstance(failure, Unreachable) and not self._reached:
                    failure.detail = "Start the service, or set `searcher.start`."
                    raise failure.at_start() from None
            raise self._redacted(failure) from None
        except SearchFailed as failure:
            failure.log = service.log(logged) if service else ""
            raise self._redacted(failure) from None

    def close(self) -> None:
        self._stop(gently=True)

    def _stop(self, *, gently: bool) -> None:
        service, self._service, self._client = self._service, None, None
        if service:
            service.stop(gently=gently)

    def _launch(self, command: list[str]) -> None:
        if not self.exclusive:
            self._values["port"] = _free_port()
        elif not self._port_frees_up():
            raise CannotStart(
                f"something already answers at {urlsplit(self._settings.http).netloc}, and would be measured "
                "in place of this side's searcher; stop it, or use {port} in `http` and `start`"
            )
        self._service = Service(fill_command(command, self._values), self._workspace)

    def _port_frees_up(self) -> bool:
        """The children of a service that was just killed may hold the port a moment longer."""
        for _ in range(10):
            if not self._is_listening():
                return True
            time.sleep(0.1)
        return False

    def _is_listening(self) -> bool:
        parts = urlsplit(_address(self._settings.http, self._values))
        try:
            socket.create_connection(
                (parts.hostname, parts.port or _PORTS[parts.scheme]), 1
            ).close()
        except OSError:
            return False
        return True

    def _probe(self, seconds: float) -> None:
        if self._service:
            if ending := self._service.ending():
                raise ending.at_start()
            if not self._is_listening():
                raise NotReady("nothing listens at its address")
        if self._settings.ready:
            address = _address(
                urljoin(self._settings.http, self._settings.ready), self._values
            )
            try:
                reply = self._ask(address, None, seconds)
            except NoAnswer as failure:
                raise NotReady(failure.reason) from None
            check_ready(reply, self._settings)

    def _ask(self, address: str, body: bytes | None, timeout: float) -> str:
        if (client := self._client) is None:
            raise NoAnswer("the searcher was being restarted")
        response = client.ask(address, body, timeout)
        self._reached = True
        if response.status in _BUSY_STATUSES or not 200 <= response.status < 300:
            raise self._failure(response)
        return "[]" if response.status == 204 else response.text

    def _failure(self, response: Response) -> SearchFailed:
        kind = NotReady if response.status in _BUSY_STATUSES else SearchFailed
        error, body = f"HTTP {response.status}", shorten(response.text.strip(), 1000)
        failure = kind(f"the searcher answered {error}", body, error=error)
        # A service that we start is under test, so its 500 is its own fault.
        if response.status in REFUSALS or not self._settings.start:
            facts = ErrorFacts(status=response.status, retry_after=response.retry_after)
            if response.status in REFUSALS:  # the body may say that credit ran out
                facts = replace(facts, message=body)
            failure.evidence = Evidence((facts,))
        return failure

    def _headers(self) -> dict[str, str]:
        def value_of(variable: re.Match[str]) -> str:
            if not (value := self._workspace.env.get(variable[1], "").strip()):
                reason = (
                    f"`searcher.headers` needs the environment variable {variable[1]}"
                )
                raise CannotStart(
                    reason, evidence=Evidence((ErrorFacts(variables=(variable[1],)),))
                )
            self._secrets.append(value)
            return value

        return {
            name: _VARIABLE.sub(value_of, text)
            for name, text in self._settings.headers.items()
        }

    def _redacted(self, failure: SearchFailed) -> SearchFailed:
        """A service may echo the token that it refuses, and reports are posted in public."""
        reason, detail = failure.reason, failure.detail or ""
        for secret in self._secrets:
            reason, detail = reason.replace(secret, "…"), detail.replace(secret, "…")
        failure.reason, failure.detail = reason, detail or None
        return failure


def _address(template: str, values: dict[str, str | int]) -> str:
    escaped = {
        name: quote(str(value), safe="", errors="replace")
        for name, value in values.items()
    }
    return quote(fill(template, escaped), safe=string.punctuation)


def _free_port() -> int:
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return int(probe.getsockname()[1])
