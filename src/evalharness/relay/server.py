"""The HTTP server. It runs in a thread of its own, on loopback.

A variable's address is http://127.0.0.1:PORT/SECRET/LINE/VARIABLE, and then the path
of its upstream. The line tells which process is calling.
"""

import asyncio
import re
import secrets
import socket
import threading
from collections.abc import AsyncIterator, Iterable, Mapping
from dataclasses import dataclass, field
from functools import cache
from ipaddress import IPv4Address
from urllib.parse import urljoin, urlsplit
from urllib.request import getproxies, proxy_bypass

import aiohttp
from aiohttp import web
from httpx2 import create_ssl_context
from yarl import URL

from evalharness.privacy import masking
from evalharness.relay.addresses import Upstream
from evalharness.relay.exchanges import Exchange, Headers, Offers, key_of
from evalharness.relay.reading import is_success
from evalharness.relay.replays import Replays

LOOPBACK = IPv4Address("127.0.0.1")

_PATH = re.compile(r"/([^/]+)/(\d{1,9})/(\w+)(/.*)", re.ASCII)
# These are about one connection. The relay gives the code each reply uncompressed.
_OF_ONE_HOP = re.compile(
    r"(?i)host|connection|keep-alive|te|trailer|upgrade|expect|proxy-.*"
    r"|transfer-encoding|content-length|accept-encoding"
)
_HOLDS_A_KEY = re.compile(r"(?i)authorization|.*api-key")
_CONNECT_SECONDS = 10
_IDLE_SECONDS = 4  # less than servers wait before they close a connection
# An SDK may hang up at a stream's last event, just before the stream itself ends.
_GRACE_SECONDS = 1
_SECONDS_APART = 0.002  # about what a call costs our process


@dataclass(eq=False)
class Party:
    """One suite on one side."""

    upstreams: Mapping[str, Upstream]  # by variable
    replays: Replays | None = None
    offers: Offers[asyncio.Task[Exchange]] | None = None  # where it has a partner


@dataclass(eq=False)
class Caller:
    """The calls of one process, or of all that have no line of their own."""

    party: Party
    case_id: str | None = None  # the one that is running
    log: list[Exchange] = field(default_factory=list)


class RelayServer:
    def __init__(self) -> None:
        self._secret = secrets.token_urlsafe(24)
        self._lines: list[Caller | None] = [None]  # a line's number is its index
        self._lock = threading.Lock()
        self._socket = socket.create_server((str(LOOPBACK), 0))
        self.port: int = self._socket.getsockname()[1]
        self._stopping = asyncio.Event()
        self._next_turn = 0.0  # by the loop's clock
        self._loop = asyncio.new_event_loop()
        self._thread = threading.Thread(target=self._run, daemon=True)
        self._thread.start()

    def add(self, line: Caller) -> tuple[dict[str, str], str]:
        """The variables that lead to the line, and the source address that does too."""
        with self._lock:
            number = len(self._lines)
            self._lines.append(line)
        start = f"http://{LOOPBACK}:{self.port}/{self._secret}/{number}"
        variables = {
            name: f"{start}/{name}{upstream.path}"
            for name, upstream in line.party.upstreams.items()
        }
        return variables, str(LOOPBACK + number)

    def stop(self) -> None:
        self._loop.call_soon_threadsafe(self._stopping.set)
        self._thread.join()
        for party in {line.party for line in self._lines if line}:
            if party.replays:
                party.replays.save()

    def _run(self) -> None:
        with asyncio.Runner(loop_factory=lambda: self._loop) as runner:
            runner.run(self._serve())

    async def _serve(self) -> None:
        self._client = aiohttp.ClientSession(
            connector=aiohttp.TCPConnector(limit=0, keepalive_timeout=_IDLE_SECONDS),
            timeout=aiohttp.ClientTimeout(sock_connect=_CONNECT_SECONDS),
            cookie_jar=aiohttp.DummyCookieJar(),
            skip_auto_headers=("Accept", "Content-Type", "User-Agent"),
        )
        server = web.Server(
            self._handle, handler_cancellation=True, auto_decompress=False
        )
        runner = web.ServerRunner(server, shutdown_timeout=_GRACE_SECONDS)
        async with self._client:
            await runner.setup()
            await web.SockSite(runner, self._socket, backlog=1024).start()
            await self._stopping.wait()
            await runner.cleanup()

    async def _handle(self, request: web.BaseRequest) -> web.StreamResponse:
        line, upstream, path = self._route(request)
        if "Upgrade" in request.headers and request.method == "GET":
            raise web.HTTPNotImplemented(text="The relay carries no WebSockets.")
        case_id, log = line.case_id, line.log  # the case may end while we read
        body = await request.content.read()
        url, headers = upstream.url_for(path), _end_to_end(request.headers.items())
        for name, value in headers:
            if _HOLDS_A_KEY.fullmatch(name):  # the code may have it from anywhere
                masking.remember(value.rpartition(" ")[2])
        key = key_of(case_id, url, headers, body)
        exchange = Exchange(request.method, url, body, key)
        log.append(exchange)
        prefix = request.raw_path.removesuffix(path)
        transfer = _Transfer(request, headers, exchange, upstream, prefix)
        task = asyncio.create_task(self._answer(line.party, transfer))
        try:
            await asyncio.shield(task)
        except asyncio.CancelledError:  # the code hung up
            self._loop.call_later(_GRACE_SECONDS, task.cancel)
            raise
        return transfer.response

    def _route(self, request: web.BaseRequest) -> tuple[Caller, Upstream, str]:
        found = _PATH.fullmatch(request.raw_path)
        if not found or not secrets.compare_digest(
            ascii(found[1]), ascii(self._secret)
        ):
            raise web.HTTPNotFound
        # A forked worker has its template's address, and calls from one of its own.
        number = int(IPv4Address(request.remote)) - int(LOOPBACK) or int(found[2])
        line = self._lines[number] if 0 < number < len(self._lines) else None
        if line is None or found[3] not in line.party.upstreams:
            raise web.HTTPNotFound
        return line, line.party.upstreams[found[3]], found[4]

    async def _take_turn(self) -> None:
        """Calls that left in a bunch would come back in one, and wait again."""
        now = self._loop.time()
        turn = max(now, self._next_turn)
        self._next_turn = turn + _SECONDS_APART
        if turn > now:
            await asyncio.sleep(turn - now)

    async def _answer(self, party: Party, transfer: "_Transfer") -> Exchange:
        exchange = transfer.exchange
        await self._take_turn()
        try:
            if exchange.endpoint and (earlier := await _earlier_reply(party, exchange)):
                await transfer.play(earlier)
                return exchange
            await transfer.forward(self._client)
        except (aiohttp.ClientError, OSError, ValueError) as error:
            transfer.hang_up(error)
        is_worth_keeping = exchange.endpoint and exchange.is_whole
        if party.replays and is_worth_keeping and is_success(exchange):
            party.replays.keep(exchange)
        return exchange


async def _earlier_reply(party: Party, exchange: Exchange) -> Exchange | None:
    """If there is none, the reply that this task is about to get is offered."""
    offers, key = party.offers, exchange.key
    if offers is None:
        return party.replays.recall(key) if party.replays else None
    while task := offers.take(party, key):
        await asyncio.wait([task])
        if (
            not task.cancelled()
            and task.result().is_whole
            and is_success(task.result())
        ):
            return task.result()
    if task := asyncio.current_task():
        offers.offer(party, key, task)
    return None


@dataclass
class _Transfer:
    """One reply, on its way to the code."""

    request: web.BaseRequest
    headers: Headers
    exchange: Exchange
    upstream: Upstream
    prefix: str  # the start of the request's path, which is ours
    response: web.StreamResponse = field(default_factory=web.StreamResponse)

    async def forward(self, client: aiohttp.ClientSession) -> None:
        exchange = self.exchange
        async with client.request(
            exchange.method,
            URL(exchange.url, encoded=True),
            headers=self.headers,
            data=exchange.request or None,
            allow_redirects=False,
            proxy=_proxy_for(self.upstream.origin),
            ssl=_trusted() if exchange.url.startswith("https:") else True,
        ) as reply:
            headers = _end_to_end(reply.headers.items())
            # JSON of a stated length is no stream, and is of no use until it is whole.
            is_json = reply.content_type == "application/json"
            if reply.content.is_eof() or (is_json and reply.content_length):
                await self._send_whole(reply.status, headers, await reply.read())
            else:
                await self._stream(reply.status, headers, reply.content.iter_any())

    async def play(self, earlier: Exchange) -> None:
        """At its first pace, or the side that asks second would seem the quicker."""
        self.exchange.is_shared = True

        async def chunks() -> AsyncIterator[bytes]:
            for seconds, chunk in earlier.chunks:
                await asyncio.sleep(seconds - self.exchange.seconds)
                yield chunk

        await asyncio.sleep(earlier.headers_after - self.exchange.seconds)
        await self._stream(200, earlier.headers, chunks())

    def hang_up(self, error: Exception) -> None:
        """As the provider did, unless it was the code that went away."""
        transport = self.request.transport
        if transport and not transport.is_closing():
            self.exchange.failure = type(error).__name__
            transport.close()

    async def _send_whole(self, status: int, headers: Headers, body: bytes) -> None:
        """In one write, since each wakes the code and gives up the GIL."""
        self.response = web.Response(body=body)
        self._begin(status, headers)
        self.exchange.chunks.append((self.exchange.seconds, body))
        self.exchange.is_whole = True
        await self.response.prepare(self.request)
        await self.response.write_eof()

    async def _stream(
        self, status: int, headers: Headers, chunks: AsyncIterator[bytes]
    ) -> None:
        self._begin(status, headers)
        await self.response.prepare(self.request)
        async for chunk in chunks:
            self.exchange.chunks.append((self.exchange.seconds, chunk))
            await self.response.write(chunk)
        self.exchange.is_whole = True
        await self.response.write_eof()

    def _begin(self, status: int, headers: Headers) -> None:
        exchange, response = self.exchange, self.response
        exchange.headers, exchange.headers_after = headers, exchange.seconds
        exchange.status = status
        response.set_status(status)
        response.headers.extend(headers)
        response.headers.popall("Content-Encoding", None)
        if location := response.headers.get("Location"):
            response.headers["Location"] = self._redirected(location)

    def _redirected(self, location: str) -> str:
        """The code follows it itself, and drops its key if the host changes."""
        url, origin = urljoin(self.exchange.url, location), self.upstream.origin
        if url.startswith(f"{origin}/"):
            return self.prefix + url.removeprefix(origin)
        return url


def _end_to_end(headers: Iterable[tuple[str, str]]) -> Headers:
    return [(name, value) for name, value in headers if not _OF_ONE_HOP.fullmatch(name)]


@cache
def _proxy_for(origin: str) -> str | None:
    """Not by aiohttp's `trust_env`, which would also add the passwords in .netrc."""
    parts = urlsplit(origin)
    if parts.hostname in ("localhost", str(LOOPBACK)) or proxy_bypass(parts.netloc):
        return None
    proxies = getproxies()
    return proxies.get(parts.scheme) or proxies.get("all")


_trusted = cache(create_ssl_context)  # the certificates that Python's SDKs trust
