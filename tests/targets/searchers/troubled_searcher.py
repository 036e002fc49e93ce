"""A searcher behind each kind of interface. A query is the Python that it runs."""

import json
import os  # noqa: F401 (queries use it)
import sys
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


class RateLimitError(Exception):
    pass


def search(query: str, corpus: str = "", limit: int = 0) -> list[str]:
    exec(query)
    return ["cart.ts"]


class Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        query = json.loads(self.rfile.read(int(self.headers["Content-Length"])))[
            "query"
        ]
        try:
            status, reply = (
                (int(query), []) if query.isdigit() else (200, search(query))
            )
        except Exception as error:
            print(repr(error), file=sys.stderr)
            status, reply = 500, "Internal Server Error"
        self.send_response(status)
        self.send_header("Retry-After", "7")
        self.end_headers()
        self.wfile.write(json.dumps(reply).encode())


if __name__ == "__main__":
    if sys.argv[1] == "command":
        print(json.dumps(search(sys.argv[2])))
    elif sys.argv[1] == "http":
        ThreadingHTTPServer(("127.0.0.1", int(sys.argv[2])), Handler).serve_forever()
    else:
        from mcp.server.mcpserver import MCPServer

        server = MCPServer("troubled")
        server.tool()(search)
        server.run()
