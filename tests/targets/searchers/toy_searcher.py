"""One searcher behind each kind of interface.

A query names the file to return, or a way to misbehave.
"""

import json
import os
import subprocess
import sys
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl, urlsplit

busy = int(os.environ.get("TOY_BUSY", "0"))  # how many requests find it still indexing


def note(file, line):
    with open(file, "a") as log:
        log.write(f"{line}\n")


def status():
    global busy
    busy -= 1
    return {"state": "done" if busy < 0 else "working"}


def search(query, corpus, limit):
    note(
        "calls",
        json.dumps(
            {
                "query": query,
                "corpus": corpus,
                "limit": limit,
                "env": sorted(os.environ),
            }
        ),
    )
    print("noise", file=sys.stderr)
    if busy > 0:
        status()
        return {"status": "indexing", "results": []}
    if query == "die":
        os._exit(3)
    if query == "hang":
        note(
            "pids",
            subprocess.Popen(["sleep", "600"]).pid,
        )
        time.sleep(600)
    if query == "error":
        return {
            "status": "error",
            "message": f"cannot read {corpus}/index",
            "results": [],
        }
    files = [] if query == "nothing" else [query]
    if query == "chunks":
        files = ["cart.ts"] * 60 + [f"{number}.ts" for number in range(12)]
    results = [
        {"file": f"{corpus}/{file}:{line}-99", "score": 0.8}
        for line, file in enumerate(files)
    ]
    return {"status": "success", "results": results[:limit]}


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        address = urlsplit(self.path)
        asked = dict(parse_qsl(address.query))
        if address.path == "/status":
            self.reply(status())
        elif address.path == "/empty":
            self.send_response(int(asked["q"]))
            self.end_headers()
        elif address.path == "/private":
            self.reply({"refused": self.headers["Authorization"]}, 401)
        else:
            self.reply(search(asked["q"], sys.argv[2], int(asked["n"])))

    def do_POST(self):
        asked = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        asked = asked.get("nested", asked)
        self.reply(search(asked["query"], sys.argv[2], asked["limit"]))

    def reply(self, value, code=200):
        self.send_response(code)
        self.end_headers()
        self.wfile.write(json.dumps(value).encode())


def serve_mcp_by_hand():
    """As many servers answer: JSON inside text, and a banner on stdout."""
    print("Toy server is starting", flush=True)
    limit = json.loads(os.environ.get("TOY_LIMIT", "{}"))
    takes = os.environ.get("TOY_TAKES", "query")
    schema = {
        "type": "object",
        "properties": {takes: {}, "limit": limit},
        "required": [takes],
    }
    tools = [
        {"name": name, "inputSchema": schema} for name in ("search_codebase", "status")
    ]
    for request in map(json.loads, sys.stdin):
        params = request.get("params", {})
        if request["method"] == "initialize":
            about = {"name": "toy", "version": "1"}
            result = {
                "protocolVersion": "2024-11-05",
                "capabilities": {"tools": {}},
                "serverInfo": about,
            }
        elif request["method"] == "tools/list":
            result = {"tools": tools}
        elif request["method"] == "tools/call":
            value = (
                status()
                if params["name"] == "status"
                else search(corpus=sys.argv[2], **params["arguments"])
            )
            result = {"content": [{"type": "text", "text": json.dumps(value)}]}
        else:
            continue
        print(
            json.dumps({"jsonrpc": "2.0", "id": request["id"], "result": result}),
            flush=True,
        )


def serve_mcp_by_sdk():
    from mcp.server.mcpserver import MCPServer

    server = MCPServer("toy")

    @server.tool()
    def find(text: str, top: int) -> list[str]:
        if text == "error":
            raise ValueError("no index")
        return [text, "other.ts"][:top]

    server.run()


if os.path.exists("down"):
    raise ConnectionError("the model's host does not answer")
note("pids", os.getpid())
if __name__ == "__main__":
    if sys.argv[1] == "command":
        print(json.dumps(search(sys.argv[3], sys.argv[2], int(sys.argv[4]))))
    elif sys.argv[1] == "http":
        ThreadingHTTPServer(("127.0.0.1", int(sys.argv[3])), Handler).serve_forever()
    else:
        serve_mcp_by_hand() if sys.argv[1] == "mcp" else serve_mcp_by_sdk()
