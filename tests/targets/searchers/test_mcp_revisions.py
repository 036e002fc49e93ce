"""`run` against MCP servers that each speak one revision of the protocol."""

import json
import sys

import pytest

from tests.in_process import cli
from tests.support import PROJECT, query

SERVER = str(PROJECT / "tests/targets/searchers/revision_searcher.py")

# The SDK's server keeps to the kind of revision that its first request has.
SDK_SERVER = """
import json, subprocess, sys
serve = '''
from mcp.server.mcpserver import MCPServer
server = MCPServer("new")
@server.tool()
def search(query: str) -> list[str]:
    return [query]
server.run()
'''
server = subprocess.Popen(
    [sys.executable, "-c", serve], stdin=subprocess.PIPE, text=True, bufsize=1
)
meta = {
    "io.modelcontextprotocol/protocolVersion": "2026-07-28",
    "io.modelcontextprotocol/clientCapabilities": {},
}
first = {"jsonrpc": "2.0", "id": "first", "method": "server/discover"}
print(json.dumps(first | {"params": {"_meta": meta}}), file=server.stdin)
for line in sys.stdin:
    server.stdin.write(line)
"""


def run(repo, *arguments):
    command = json.dumps([sys.executable, *arguments])
    repo.write("evalharness.toml", f"searcher = {{ mcp = {command} }}\n")
    repo.write("cart.ts", "export class Cart {}")
    repo.write("fixtures/search.json", {"queries": [query(1, "cart.ts", "cart")]})
    return cli(repo, "run", "--corpus", ".", "--format", "json", code=None)


def ranking(done):
    assert done.returncode == 0, done.text
    (case,) = done.json["suites"][0]["cases"]
    return case["head"]["ranking"]


@pytest.mark.parametrize("code", ["-32022", "-32601", "-32602"])
def test_the_newest_revision_alone(repo, code):
    assert ranking(run(repo, SERVER, "2026-07-28", code)) == ["cart.ts"]


def test_the_sdks_server_held_to_the_newest_revision(repo):
    repo.write("server.py", SDK_SERVER)
    assert ranking(run(repo, "server.py")) == ["cart.ts"]


@pytest.mark.parametrize(
    "revision", ["2024-11-05", "2025-03-26", "2025-06-18", "2025-11-25"]
)
def test_an_older_revision_alone(repo, revision):
    assert ranking(run(repo, SERVER, revision)) == ["cart.ts"]


@pytest.mark.parametrize(
    ("arguments", "said"),
    [
        (["2099-01-01", "-32601"], "only 2099-01-01 is spoken"),
        (["2025-06-18", "-32603"], "no index"),
    ],
)
def test_a_server_that_cannot_be_used_is_quoted(repo, arguments, said):
    done = run(repo, SERVER, *arguments)
    assert done.returncode != 0
    assert said in done.text
