"""A search service, which is either running already or started by us."""

import json
import re
import time
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Self
from urllib.parse import quote, urljoin, urlsplit

from pydantic import AfterValidator, Field, JsonValue, model_validator

from evalharness import masking
from evalharness.findings import shorten
from evalharness.process import Workspace
from evalharness.targets.causes.evidence import ErrorFacts, Evidence
from evalharness.targets.searchers import ports
from evalharness.targets.searchers.base import Searcher, Unit
from evalharness.targets.searchers.failures import (
    CannotStart,
    NoReply,
    NotReady,
    SearchFailed,
    TimedOut,
    Unreachable,
)
from evalharness.targets.searchers.placeholders import fill, fill_command
from evalharness.targets.searchers.replies import read_reply
from evalharness.targets.searchers.service import Service, check_ready, wait_until_ready
from evalharness.targets.searchers.settings import (
    CommandLine,
    ServiceSettings,
    check_query_sent,
)

if TYPE_CHECKING:
    from evalharness.targets.searchers.http_client import HttpClient, Response

_VARIABLE = re.compile(r"\$\{(\w+)\}")  # ${SEARCH_TOKEN}
_BUSY_STATUSES = (202, 425, 503)
_NO_CONTENT = 204
_DEFAULT_BODY = {"query": "{query}", "limit": "{limit}"}
_NO_CONNECTION = Evidence((ErrorFacts(classes=("ConnectionError",)),))


def _check_address(address: str) -> str:
    try:
        parts = urlsplit(address.replace("{port}", "1"))
        valid = parts.scheme in ("http", "https") and parts.hostname and parts.port != 0
    except ValueError:
        valid = False
    if not valid:
        raise ValueError("should be an address such as `http://127.0.0.1:8000/search`")
    if "@" in parts.netloc:
        raise ValueError("should hold no credentials; send them in `headers`")
    return address


class HttpSearcher(ServiceSettings):
    http: Annotated[str, AfterValidator(_check_address)] = Field(
        description=(
            "The address: asked with GET where it holds {query}, else with POST."
        )
    )
    body: dict[str, JsonValue] | None = Field(
        None, description="The JSON to POST. Default: query and limit."
    )
    headers: dict[str, str] = Field(
        {}, description="Request headers; ${NAME} reads the environment."
    )
    start: CommandLine | None = Field(
        None, description="Starts the service, once a side; {port} is a free port."
    )

    command_keys = ("start",)

    @model_validator(mode="after")
    def _check_placeholders(self) -> Self:
        if self.body:
            check_query_sent([self.http, self.body])
        port_in_address = "{port}" in self.http
        port_in_command = any("{port}" in word for word in self.start or ())
        if port_in_address != port_in_command:
            raise ValueError(
                "should have {port} in both `http` and `start`, or in neither"
            )
        return self

    @property
    def is_shared(self) -> bool:
        return not self.start

    def open(self, workspace: Workspace, corpus: Path) -> Searcher:
        return Http(self, workspace, corpus)


class Http(Searcher):
    concurrent = True

    def __init__(
        self, settings: HttpSearcher, workspace: Workspace, corpus: Path
    ) -> None:
        self._settings = settings
        self._workspace = workspace
        self._values: dict[str, str | int] = {"corpus": str(corpus)}
        self._client: HttpClient | None = None
        self._service: Service | None = None
        self._unresponsive: Service | None = None  # `start` replaces it
        self._was_reached = False
        self.indexing_timeout = settings.start_timeout
        self.exclusive = bool(settings.start) and "{port}" not in settings.http
        self.description = _describe(settings)

    def start(self) -> bool:
        from evalharness.targets.searchers.http_client import HttpClient

        service = self._service
        if service and (service is self._unresponsive or service.exit_failure()):
            self._stop(graceful=False)
        if self._client:
            return False

        settings = self._settings
        deadline = time.monotonic() + settings.start_timeout
        try:
            headers = _with_variables(settings.headers, self._workspace.env)
            self._client = HttpClient(settings.http, headers)
            if settings.start:
                self._service = self._launch(settings.start)
            wait_until_ready(self._probe, deadline, settings)
        except SearchFailed as failure:
            if self._service and not failure.detail:
                failure.detail = self._service.log_end() or None
            self._stop(graceful=False)
            raise
        return True

    def search(self, query: str, limit: int, unit: Unit) -> list[str]:
        values = {**self._values, "query": query, "limit": limit}
        address = _fill_address(self._settings.http, values)
        body = self._body(values)
        service = self._service  # another query may replace it meanwhile
        log_offset = service.log_size() if service else 0
        try:
            text = self._ask(address, body, self._workspace.timeout)
            if not text:  # as when a service dies after its headers
                raise NoReply("the searcher's reply is empty", error="empty reply")
            return read_reply(text, self._settings, unit)
        except NoReply as failure:
            if service:
                self._unresponsive = service
                explained = service.explain(failure, log_offset)
                explained.detail = service.log_end() or None
                raise explained from None
            if self._settings.is_shared:
                raise self._explain_external(failure) from None
            raise
        except SearchFailed as failure:
            if service:
                failure.log = service.log_since(log_offset)
            raise

    def close(self) -> None:
        self._stop(graceful=True)

    def _stop(self, *, graceful: bool) -> None:
        service = self._service
        self._service = None
        self._client = None  # it keeps no connection, so there is nothing to close
        if service:
            service.stop(graceful=graceful)

    def _launch(self, command: list[str]) -> Service:
        if not self.exclusive:
            self._values["port"] = ports.free_port()
        elif not ports.becomes_free(self._address()):
            host = urlsplit(self._settings.http).netloc
            raise CannotStart(
                f"something already answers at {host}, and would be measured "
                "in place of this side's searcher; "
                "stop it, or use {port} in `http` and `start`"
            )
        return Service(fill_command(command, self._values), self._workspace)

    def _address(self) -> str:
        return _fill_address(self._settings.http, self._values)

    def _probe(self, seconds: float) -> None:
        if self._service:
            if exited := self._service.exit_failure():
                raise exited.at_start()
            if not ports.is_listening(self._address()):
                raise NotReady("nothing listens at its address")
        if self._settings.ready:
            template = urljoin(self._settings.http, self._settings.ready)
            try:
                reply = self._ask(_fill_address(template, self._values), None, seconds)
            except NoReply as failure:
                raise NotReady(failure.reason) from None
            check_ready(reply, self._settings)

    def _body(self, values: Mapping[str, str | int]) -> bytes | None:
        """What to POST, or None for a GET."""
        if self._settings.body is None and "{query}" in self._settings.http:
            return None
        template = self._settings.body or _DEFAULT_BODY
        return json.dumps(fill(template, values)).encode()

    def _ask(self, address: str, body: bytes | None, timeout: float) -> str:
        client = self._client
        if client is None:
            raise NoReply("the searcher was being restarted")
        response = client.ask(address, body, timeout)
        self._was_reached = True
        if response.status in _BUSY_STATUSES or not 200 <= response.status < 300:
            raise self._status_failure(response)
        if response.status == _NO_CONTENT:
            return "[]"
        return response.text

    def _status_failure(self, response: "Response") -> SearchFailed:
        from evalharness.targets.causes.services import REFUSALS

        status = response.status
        body = shorten(response.text.strip(), 1000)
        facts = ErrorFacts(status=status, retry_after=response.retry_after)
        if status in REFUSALS:  # the body may say that credit ran out
            evidence = Evidence((replace(facts, message=body),))
        elif self._settings.is_shared:
            evidence = Evidence((facts,))
        else:  # a service that we start is under test, so its 500 is no outage
            evidence = None
        kind = NotReady if status in _BUSY_STATUSES else SearchFailed
        error = f"HTTP {status}"
        reason = f"the searcher answered {error}"
        return kind(reason, body, error=error, evidence=evidence)

    def _explain_external(self, failure: NoReply) -> SearchFailed:
        """A lost connection to a service that we did not start is an outage."""
        if isinstance(failure, TimedOut):
            return failure
        failure.evidence = _NO_CONNECTION
        if isinstance(failure, Unreachable) and not self._was_reached:
            failure.detail = "Start the service, or set `searcher.start`."
            return failure.at_start()
        return failure


def _describe(settings: HttpSearcher) -> str:
    address = settings.http.partition("?")[0]  # a parameter may hold a key
    if not settings.start:
        return f"http: {address}"
    return f"http: {address}, started with {masking.show_command(settings.start)}"


def _with_variables(
    headers: Mapping[str, str], env: Mapping[str, str]
) -> dict[str, str]:
    def value_of(variable: re.Match[str]) -> str:
        name = variable[1]
        value = env.get(name, "").strip()
        if not value:
            raise CannotStart(
                f"`searcher.headers` needs the environment variable {name}",
                evidence=Evidence((ErrorFacts(variables=(name,)),)),
            )
        masking.remember(value)  # a service may echo the token that it refuses
        return value

    return {name: _VARIABLE.sub(value_of, text) for name, text in headers.items()}


def _fill_address(template: str, values: Mapping[str, str | int]) -> str:
    escaped = {
        name: quote(str(value), safe="", errors="replace")
        for name, value in values.items()
    }
    return str(fill(template, escaped))
