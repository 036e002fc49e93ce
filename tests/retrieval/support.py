"""A project whose searcher answers from answers.json, in each of the four ways."""

import json
import sys

from tests.in_process import cli

ENGINE = """
    import json, pathlib, sys

    HERE = pathlib.Path(__file__).parent

    def search(query, corpus, limit):
        with open(HERE / "asked.log", "a") as log:
            print(query, limit, file=log)
        return json.loads((HERE / "answers.json").read_text())[query][: int(limit)]

    def serve_http(port):
        from http.server import BaseHTTPRequestHandler, HTTPServer

        class Handler(BaseHTTPRequestHandler):
            def do_POST(self):
                body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
                reply = {"results": search(body["query"], "", body["limit"])}
                self.send_response(200)
                self.end_headers()
                self.wfile.write(json.dumps(reply).encode())

        HTTPServer(("127.0.0.1", int(port)), Handler).serve_forever()

    def serve_mcp():
        from mcp.server.mcpserver import MCPServer

        server = MCPServer("engine")

        @server.tool()
        def search_code(query: str, top_k: int = 5) -> list:
            return search(query, "", top_k)

        server.run()

    if __name__ == "__main__":
        match sys.argv[1:]:
            case ["http", port]:
                serve_http(port)
            case ["mcp"]:
                serve_mcp()
            case ["search", query, limit]:
                print(json.dumps(search(query, "", limit)))
"""
_RUN = f'{json.dumps(sys.executable)}, "engine.py"'
SEARCHERS = {
    "python": '{ python = "engine:search" }',
    "command": f'{{ command = [{_RUN}, "search", "{{query}}", "{{limit}}"] }}',
    "http": (
        '{ http = "http://127.0.0.1:{port}", '
        f'start = [{_RUN}, "http", "{{port}}"] }}'
    ),
    "mcp": f'{{ mcp = [{_RUN}, "mcp"] }}',
}


def project(sandbox, labels, answers, settings="", searcher="python", key=None):
    """`labels` and `answers` are by the query's text, which is its id too."""
    key = key or "expectedFiles"
    queries = [{"id": text, "query": text, key: each} for text, each in labels.items()]
    sandbox.write("fixtures/search.json", {"queries": queries})
    sandbox.write("engine.py", ENGINE)
    sandbox.write("answers.json", answers)
    sandbox.write(".gitignore", "__pycache__/\nasked.log\n")
    for name in "abcdefghijkl":
        sandbox.write(f"{name}.py", "x = 1\n" * 100)
    sandbox.write(
        "evalharness.toml",
        f"searcher = {SEARCHERS.get(searcher, searcher)}\n"
        f'[suites.search]\nfile = "fixtures/search.json"\n{settings}\n',
    )


def frozen_project(repo, *arguments, **options):
    project(repo, *arguments, **options)
    repo.freeze("search")
    repo.git("switch", "-qc", "work")


def run(sandbox, *options, code=0):
    return cli(sandbox, "run", "--format", "json", *options, code=code)


def outcomes(done, side="head", suite=0):
    return {case["id"]: case[side] for case in done.json["suites"][suite]["cases"]}


def files(names):
    return [f"{name}.py" for name in names]
