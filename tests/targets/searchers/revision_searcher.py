"""An MCP server that speaks one revision, and refuses `initialize` with a given code.

Usage: revision_searcher.py REVISION [CODE]
"""

import json
import sys

REVISION = sys.argv[1]
TOOL = {"name": "search", "inputSchema": {"type": "object"}}
FRESH = {"ttlMs": 0, "cacheScope": "private"}


def answer(request):
    """What both kinds of revision have in common."""
    if request["method"] == "tools/list":
        return {"tools": [TOOL]}
    query = request["params"]["arguments"]["query"]
    return {"content": [{"type": "text", "text": query}]}


def with_handshake(request):
    if request["method"] == "server/discover":
        if not sys.argv[2:]:
            sys.exit("expected `initialize`")
        return {"error": {"code": -32601, "message": "no such method"}}
    if request["method"] != "initialize":
        return {"result": answer(request)}
    if sys.argv[2:]:
        return {"error": {"code": int(sys.argv[2]), "message": "no index"}}
    about = {"name": "old", "version": "1"}
    result = {"protocolVersion": REVISION, "capabilities": {}, "serverInfo": about}
    return {"result": result}


def without_handshake(request):
    if request["method"] == "initialize":
        return {"error": {"code": int(sys.argv[2]), "message": "no handshake"}}
    asked = request["params"]["_meta"]["io.modelcontextprotocol/protocolVersion"]
    if asked != REVISION:
        error = {"code": -32022, "message": f"only {REVISION} is spoken"}
        return {
            "error": error | {"data": {"supported": [REVISION], "requested": asked}}
        }
    if request["method"] == "server/discover":
        result = {"supportedVersions": [REVISION], "capabilities": {"tools": {}}}
    else:
        result = answer(request)
    return {"result": {"resultType": "complete", **FRESH, **result}}


if __name__ == "__main__":
    respond = with_handshake if REVISION < "2026" else without_handshake
    for request in map(json.loads, sys.stdin):
        if "id" in request:
            reply = {"jsonrpc": "2.0", "id": request["id"], **respond(request)}
            print(json.dumps(reply), flush=True)
