"""One program as a command and as a service. Its first argument says what to do.

toy_target.py           reads its arguments from stdin
toy_target.py PORT      serves them
"""

import json
import os
import sys
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path


class Refused(Exception):
    pass


def answer(arguments):
    """The text to send. Raises Refused with a status and a message."""
    match arguments:
        case ["say", text]:
            return text
        case ["refuse", status, message]:
            raise Refused(status, message)
        case ["limited", name] if not Path(name).exists():
            Path(name).touch()
            raise Refused(429, "RateLimitError: slow down")
        case ["meet", own, other]:  # ends only if both cases run at once
            Path(own).touch()
            while not Path(other).exists():
                time.sleep(0.01)
        case ["hang"]:
            time.sleep(600)
        case ["die"]:
            os.kill(os.getpid(), 9)
    return json.dumps(arguments)


class Handler(BaseHTTPRequestHandler):
    checks = 0

    def do_GET(self):
        Handler.checks += 1
        self.send(200, "up" if Handler.checks > 2 else "loading")

    def do_POST(self):
        arguments = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        if arguments == ["checks"]:
            return self.send(200, str(Handler.checks))
        if token := self.headers["Authorization"]:
            return self.send(401, f"unknown token {token}")
        try:
            self.send(200, answer(arguments))
        except Refused as refusal:
            self.send(*refusal.args)

    def send(self, status, text):
        self.send_response(status)
        if self.path == "/json":
            self.send_header("Content-Type", "application/json; charset=utf-8")
        self.send_header("Retry-After", "0")
        # Or a reply that another case's crash cut short would pass for whole.
        self.send_header("Content-Length", str(len(text.encode())))
        self.end_headers()
        self.wfile.write(text.encode())

    def log_message(self, *_):
        pass


if __name__ == "__main__":
    if sys.argv[1:]:
        ThreadingHTTPServer(("127.0.0.1", int(sys.argv[1])), Handler).serve_forever()
    try:
        print(answer(json.load(sys.stdin)))
    except Refused as refusal:
        sys.exit(refusal.args[1])
