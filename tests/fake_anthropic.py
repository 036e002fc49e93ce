"""A loopback server that speaks enough of the Messages API for the real SDK.

with FakeAnthropic(lambda call: scores(call, 0.9)) as claude:
    repo.cli("run", env=claude.env)
"""

import contextlib
import json
import threading
import time
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

KEY = "dummy-key-for-loopback-tests"
# Each client would take longer to read the certificates than to make its call.
ON_LOOPBACK = {"no_proxy": "127.0.0.1", "SSL_CERT_FILE": ""}


@dataclass
class Call:
    number: int  # from 1, in order of arrival
    headers: dict
    body: dict

    @property
    def message(self):
        return self.body["messages"][0]["content"]

    @property
    def output(self):
        """What the judge is asked to grade."""
        return json.loads(self.message).get("output")

    @property
    def criteria(self):
        """Those of the rubric, which follows the instructions as JSON."""
        listed = self.body["system"].partition("The rubric:\n")[2]
        rubric, _ = json.JSONDecoder().raw_decode(listed)
        return [criterion["name"] for criterion in rubric["criteria"]]


@dataclass
class Reply:
    body: object  # bytes go as they are, and anything else as JSON
    status: int = 200
    headers: dict = field(default_factory=dict)


def message(content, stop_reason="end_turn"):
    text = content if isinstance(content, str) else json.dumps(content)
    thinking = {"type": "thinking", "thinking": "Let me see.", "signature": "none"}
    return Reply(
        {
            "id": "msg_1",
            "type": "message",
            "role": "assistant",
            "model": "fake",
            "content": [thinking, {"type": "text", "text": text}],
            "stop_reason": stop_reason,
            "usage": {"input_tokens": 100, "output_tokens": 20},
        }
    )


def scores(call, score=1.0, reason="As the rubric asks.", stop_reason="end_turn"):
    """A verdict. `score` is one number, or one for each criterion's name."""
    by_name = score if isinstance(score, dict) else dict.fromkeys(call.criteria, score)
    marks = [
        {"criterion": name, "reason": reason, "score": value}
        for name, value in by_name.items()
    ]
    return message({"scores": marks}, stop_reason)


def error(status, text="No.", retry_after="0", kind="api_error"):
    body = {"type": "error", "error": {"type": kind, "message": text}}
    headers = {} if retry_after is None else {"Retry-After": retry_after}
    return Reply(body, status, headers)


class RateLimit:
    """A `respond` that grades `calls` calls in each window of `seconds`."""

    def __init__(self, calls, seconds, says_when=True):
        self._calls = calls
        self._seconds = seconds
        self._says_when = says_when
        self._lock = threading.Lock()
        self._window_ends = 0
        self._left = 0

    def __call__(self, call):
        with self._lock:
            now = time.monotonic()
            if now >= self._window_ends:
                self._window_ends = now + self._seconds
                self._left = self._calls
            if self._left:
                self._left -= 1
                return scores(call)
            wait = f"{self._window_ends - now + 0.001:.3f}"
        return error(429, "Slow down.", wait if self._says_when else None)


class FakeAnthropic(ThreadingHTTPServer):
    """`respond` may be replaced at any time. It gives a Reply, or None to hang up."""

    request_queue_size = 64

    def __init__(self, respond=scores):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.respond = respond
        self.calls = []
        self.lock = threading.Lock()
        self.closing = threading.Event()
        url = f"http://127.0.0.1:{self.server_port}"
        self.env = {"ANTHROPIC_BASE_URL": url, "ANTHROPIC_API_KEY": KEY, **ON_LOOPBACK}

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self.closing.set()
        self.shutdown()
        self.server_close()

    def answer(self, path, call):
        return self.respond(call) if path.startswith("/v1/messages") else error(404)

    def hang(self, _call):
        """A `respond` that never does."""
        self.closing.wait()


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        try:
            body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        except ValueError:  # the client was interrupted as it sent
            return
        with self.server.lock:
            call = Call(len(self.server.calls) + 1, dict(self.headers), body)
            self.server.calls.append(call)
        reply = self.server.answer(self.path, call)
        if reply is not None:
            with contextlib.suppress(ConnectionError):
                self._send(reply)

    def _send(self, reply):
        data = (
            reply.body
            if isinstance(reply.body, bytes)
            else json.dumps(reply.body).encode()
        )
        self.send_response(reply.status)
        headers = {
            "Content-Type": "application/json",
            "Content-Length": len(data),
            **reply.headers,
        }
        for name, value in headers.items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(data)

    def log_message(self, *_):
        pass
