"""An HTTP service, which is either running already or started by us."""

import re
import socket
import time
from collections.abc import Mapping
from typing import TYPE_CHECKING, Annotated, ClassVar, Self
from urllib.parse import quote, urljoin, urlsplit

from pydantic import AfterValidator, Field, model_validator

from evalharness.findings import shorten
from evalharness.privacy import masking
from evalharness.system.process import Workspace
from evalharness.targets.causes.evidence import REFUSALS, ErrorFacts, Evidence
from evalharness.targets.external.callee import (
    POLL_SECONDS,
    CommandLine,
    Responder,
    Response,
    StartupSettings,
    fill,
    fill_command,
)
from evalharness.targets.external.failures import (
    CallFailed,
    CannotStart,
    NoReply,
    NotReady,
    TimedOut,
    Unreachable,
)
from evalharness.targets.external.programs import Service

if TYPE_CHECKING:
    from evalharness.targets.external.http_client import HttpClient

Placeholders = Mapping[str, str | int]

_VARIABLE = re.compile(r"\$\{(\w+)\}")  # ${SEARCH_TOKEN}
_NO_CONNECTION = Evidence((ErrorFacts(classes=("ConnectionError",)),))
_NO_CONTENT = 204
_DEFAULT_PORTS = {"http": 80, "https": 443}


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


Address = Annotated[str, AfterValidator(_check_address)]


class HttpSettings(StartupSettings):
    # The statuses with which the service asks us to wait.
    busy_statuses: ClassVar[tuple[int, ...]] = (425, 503)
    command_keys = ("start",)

    http: Address
    headers: dict[str, str] = Field(
        {}, description="Request headers; ${NAME} reads the environment."
    )
    start: CommandLine | None = Field(
        None, description="Starts the service, once a side; {port} is a free port."
    )

    @model_validator(mode="after")
    def _check_port(self) -> Self:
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

    @property
    def request(self) -> object:
        """A header may choose a version of the service, as the address may."""
        return self.http, self.headers


class Endpoint(Responder):
    _needs_text = False  # whether an empty body is no answer

    def __init__(
        self, settings: HttpSettings, table: str, workspace: Workspace
    ) -> None:
        """`table` is where the config has the settings."""
        self._settings = settings
        self._table = table
        self._workspace = workspace
        self._values: dict[str, str | int] = {}  # for their placeholders
        self._client: HttpClient | None = None
        self._service: Service | None = None
        self._unresponsive: Service | None = None  # `start` replaces it
        self._was_reached = False
        self.indexing_timeout = settings.start_timeout
        self.exclusive = bool(settings.start) and "{port}" not in settings.http
        self.description = _describe(settings)

    def start(self) -> bool:
        from evalharness.targets.external.http_client import HttpClient

        service = self._service
        if service and (service is self._unresponsive or service.exit_failure()):
            self._stop(graceful=False)
        if self._client:
            return False

        settings = self._settings
        deadline = time.monotonic() + settings.start_timeout
        try:
            headers = _with_variables(settings.headers, self._table, self._workspace)
            self._client = HttpClient(self.role, settings.http, headers)
            if settings.start:
                self._service = self._launch(settings.start)
            settings.wait_until_ready(self._probe, deadline)
        except CallFailed as failure:
            if self._service and not failure.detail:
                failure.detail = self._service.log_section()
            self._stop(graceful=False)
            raise
        return True

    def respond(self, case_id: str, arguments: bytes) -> Response:
        return self._exchange({}, arguments)

    def _exchange(self, values: Placeholders, body: bytes | None) -> Response:
        """One case's request. Raises CallFailed."""
        address = _fill_address(self._settings.http, {**self._values, **values})
        service = self._service  # another case may replace it meanwhile
        log_offset = service.log_size() if service else 0
        try:
            response = self._ask(address, body, self._workspace.timeout)
            is_empty = not response.text and response.status != _NO_CONTENT
            if is_empty and self._needs_text:  # as when it dies after its headers
                raise NoReply(f"the {self.role}'s reply is empty", error="empty reply")
        except NoReply as failure:
            if service:
                self._unresponsive = service
                raise service.explain(failure, log_offset) from None
            if self._settings.is_shared:
                raise self._explain_external(failure) from None
            raise
        return response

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
            self._values["port"] = free_port()
        elif not _becomes_free(self._address()):
            host = urlsplit(self._settings.http).netloc
            raise CannotStart(
                f"something already answers at {host}, and would be measured "
                f"in place of this side's {self.role}; "
                "stop it, or use {port} in `http` and `start`"
            )
        return Service(self.role, fill_command(command, self._values), self._workspace)

    def _address(self) -> str:
        return _fill_address(self._settings.http, self._values)

    def _probe(self, seconds: float) -> None:
        if self._service:
            if exited := self._service.exit_failure():
                raise exited.at_start()
            if not _is_listening(self._address()):
                raise NotReady("nothing listens at its address")
        if self._settings.ready:
            template = urljoin(self._settings.http, self._settings.ready)
            try:
                reply = self._ask(_fill_address(template, self._values), None, seconds)
            except NoReply as failure:
                raise NotReady(failure.reason) from None
            self._settings.check_ready_reply(reply.text)

    def _ask(self, address: str, body: bytes | None, timeout: float) -> Response:
        client = self._client
        if client is None:
            raise NoReply(f"the {self.role} was being restarted")
        response = client.ask(address, body, timeout)
        self._was_reached = True
        is_busy = response.status in self._settings.busy_statuses
        if is_busy or not 200 <= response.status < 300:
            raise self._status_failure(response)
        return response

    def _status_failure(self, response: Response) -> CallFailed:
        status = response.status
        body = shorten(response.text.strip(), 1000)
        facts = ErrorFacts(status=status, retry_after=response.retry_after)
        if status in REFUSALS:  # the body may say that credit ran out
            evidence = Evidence((facts._replace(body=body),))
        elif self._settings.is_shared:
            evidence = Evidence((facts,))
        else:  # a service that we start is under test, so its 500 is no outage
            evidence = None
        kind = NotReady if status in self._settings.busy_statuses else CallFailed
        error = f"HTTP {status}"
        reason = f"the {self.role} answered {error}"
        failure = kind(reason, body, error=error, evidence=evidence)
        failure.is_refusal = kind is CallFailed and status >= 400
        return failure

    def _explain_external(self, failure: NoReply) -> CallFailed:
        """A lost connection to a service that we did not start is an outage."""
        if isinstance(failure, TimedOut):
            return failure
        failure.evidence = _NO_CONNECTION
        if isinstance(failure, Unreachable) and not self._was_reached:
            failure.detail = f"Start the service, or set `{self._table}.start`."
            return failure.at_start()
        return failure


def _describe(settings: HttpSettings) -> str:
    address = settings.http.partition("?")[0]  # a parameter may hold a key
    if not settings.start:
        return f"http: {address}"
    return f"http: {address}, started with {masking.show_command(settings.start)}"


def _with_variables(
    headers: Mapping[str, str], table: str, workspace: Workspace
) -> dict[str, str]:
    def value_of(variable: re.Match[str]) -> str:
        name = variable[1]
        value = workspace.env.get(name, "").strip()
        if not value:
            raise CannotStart(
                f"`{table}.headers` needs the environment variable {name}",
                evidence=Evidence((ErrorFacts(variable=name),)),
            )
        masking.remember_key(value)  # a service may echo the token that it refuses
        return value

    return {name: _VARIABLE.sub(value_of, text) for name, text in headers.items()}


def _fill_address(template: str, values: Placeholders) -> str:
    escaped = {
        name: quote(str(value), safe="", errors="replace")
        for name, value in values.items()
    }
    return str(fill(template, escaped))


def free_port() -> int:
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return int(probe.getsockname()[1])


def _is_listening(address: str) -> bool:
    parts = urlsplit(address)
    port = parts.port or _DEFAULT_PORTS[parts.scheme]
    try:
        socket.create_connection((parts.hostname, port), timeout=1).close()
    except OSError:
        return False
    return True


def _becomes_free(address: str) -> bool:
    """The children of a service that was just killed may hold its port for a moment."""
    for _ in range(10):
        if not _is_listening(address):
            return True
        time.sleep(POLL_SECONDS)
    return False
