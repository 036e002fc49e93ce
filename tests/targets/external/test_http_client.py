"""The bounds of one request, against a server that sends the bytes it is given."""

import contextlib
import itertools
import os
import socket
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from evalharness.targets.external.failures import (
    CallFailed,
    CannotStart,
    NoReply,
    TimedOut,
    Unreachable,
    Unreadable,
)
from evalharness.targets.external.http_client import HttpClient

OK = b"HTTP/1.1 200 OK\r\n"


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        self.server.requests.append(self)
        with contextlib.suppress(OSError):  # the client may have given up
            for chunk in self.server.chunks:
                self.wfile.write(chunk)


@pytest.fixture
def server(monkeypatch):
    for name in list(os.environ):
        if name.lower().endswith("_proxy"):
            monkeypatch.delenv(name)
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.requests = []
        server.chunks = [OK + b"\r\n[]"]
        server.url = f"http://127.0.0.1:{server.server_port}/"
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        yield server
        server.shutdown()


def get(address, headers=None, timeout=60):
    return HttpClient("searcher", address, headers or {}).ask(address, None, timeout)


def test_a_redirect_is_not_followed(server):
    server.chunks = [b"HTTP/1.1 302 Found\r\nLocation: /other\r\n\r\n"]
    assert get(server.url).status == 302
    assert len(server.requests) == 1


def test_no_cookie_passes_from_one_query_to_the_next(server):
    server.chunks = [OK + b"Set-Cookie: seen=1\r\n\r\n[]"]
    client = HttpClient("searcher", server.url, {})
    for _ in range(2):
        client.ask(server.url, None, 60)
    assert [request.headers["Cookie"] for request in server.requests] == [None, None]


def test_the_users_headers_win_and_the_address_is_escaped(server):
    get(server.url + "é b?q=%26", {"accept": "text/plain ", "Team": "café"})
    [request] = server.requests
    assert request.path == "/%C3%A9%20b?q=%26"
    assert request.headers.get_all("Accept") == ["text/plain"]
    assert request.headers["Team"] == "café"


@pytest.mark.parametrize("value", ["secret\nmore", "secret€"])
def test_a_header_that_cannot_be_sent_is_not_quoted(server, value):
    with pytest.raises(CallFailed, match="a character that HTTP forbids") as raised:
        get(server.url, {"Key": value})
    assert raised.value.error == "unsendable query"
    assert "secret" not in raised.value.reason


def test_an_endless_reply_meets_the_size_limit(server):
    server.chunks = itertools.chain([OK + b"\r\n"], itertools.repeat(b" " * 2**20))
    with pytest.raises(Unreadable, match="over 32 MiB"):
        get(server.url)


def test_a_reply_that_trickles_in_meets_the_deadline(server):
    def trickle():
        yield OK + b"\r\n"
        while not threading.Event().wait(0.01):
            yield b" "

    server.chunks = trickle()
    with pytest.raises(TimedOut, match=r"after 0\.5 s"):
        get(server.url, timeout=0.5)


@pytest.mark.parametrize(
    "sent", [b"", b"not HTTP\r\n\r\n", OK + b"Content-Length: 9\r\n\r\n[]"]
)
def test_a_broken_reply(server, sent):
    server.chunks = [sent]
    with pytest.raises(NoReply, match=r"^the searcher broke off the connection$"):
        get(server.url)


def test_a_port_where_nothing_listens():
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        with pytest.raises(Unreachable) as raised:
            get(f"http://127.0.0.1:{unused.getsockname()[1]}/")
    assert raised.value.reason == "cannot reach the searcher: Connection refused"


@pytest.mark.parametrize("scheme", ["http://", ""])
def test_another_host_is_asked_through_the_proxy(server, monkeypatch, scheme):
    monkeypatch.setenv("http_proxy", f"{scheme}127.0.0.1:{server.server_port}")
    assert get("http://search.invalid/find").text == "[]"
    assert server.requests[0].path == "http://search.invalid/find"


def test_an_unusable_proxy_is_named_without_its_password(server, monkeypatch):
    monkeypatch.setenv("http_proxy", f"ftp://ann:secret@127.0.0.1:{server.server_port}")
    with pytest.raises(CannotStart, match="the proxy's address") as raised:
        HttpClient("searcher", "http://search.invalid/", {})
    assert "secret" not in raised.value.reason + raised.value.detail
    assert get(server.url).text == "[]"
