"""The providers' refusals, as their real SDKs raise them."""

import contextlib
import json
import os
import sys
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from evalharness.suites.config import SuiteConfig
from evalharness.system.process import Workspace
from tests.fake_anthropic import ON_LOOPBACK
from tests.projects import SUITE, compare
from tests.sessions import ESBUILD, case, session_for, suite_of
from tests.support import scenario

NODE_MODULES = ESBUILD.parent
needs_sdks = pytest.mark.skipif(
    not (NODE_MODULES / "ai").exists(), reason="needs `npm install --prefix tests/node`"
)


def claudes(kind, message, **more):
    return {"type": "error", "error": {"type": kind, "message": message, **more}}


def openais(kind, code=None):
    return {"error": {"message": "No.", "type": kind, "param": None, "code": code}}


def geminis(reason):
    details = [{"@type": "type.googleapis.com/google.rpc.ErrorInfo", "reason": reason}]
    return {"error": {"code": 400, "status": "INVALID_ARGUMENT", "details": details}}


BAD = "invalid_request_error"
TIER = {"error_code": "enforced_spend_limit_reached"}
# By the prompt: the status and the body. A 200 is a stream that ends in this error.
REPLIES = {
    "spend limit": (400, claudes(BAD, "You have reached your specified API usage…")),
    "tier's limit": (429, claudes("rate_limit_error", "No.", details=TIER)),
    "overloaded": (200, claudes("overloaded_error", "Overloaded")),
    "429": (429, claudes("rate_limit_error", "No.")),
    "529": (529, claudes("overloaded_error", "No.")),
    "500": (500, claudes("api_error", "No.")),
    "401": (401, claudes("authentication_error", "No.")),
    "no credit": (400, claudes(BAD, "Your credit balance is too low")),
    "too long": (400, claudes(BAD, "prompt is too long: too many requests")),
    "quota": (429, openais("insufficient_quota", "insufficient_quota")),
    "slow down": (429, openais("requests", "rate_limit_exceeded")),
    "broke off": (200, openais("server_error")),
    "dead key": (401, openais(BAD, "invalid_api_key")),
    "gemini's key": (400, [geminis("API_KEY_INVALID")]),
    "gemini's other": (400, geminis("FIELD_INVALID")),
}
QUOTA = ("unavailable", "refused-key", "quota")
KEY = ("unavailable", "refused-key", "key is set and valid")
OUTAGE = ("unavailable", "outage", "service is up")
RATE_LIMIT = ("unavailable", "rate-limit", "Lower `jobs`, or run again later.")
NO_KEY = ("unavailable", "unset-variable")
OURS = ("raised", "BadRequestError", "")

PYTHON = """
    import os, anthropic, openai, requests

    def options(text):
        key = None if text == "no key" else "dummy"
        return {"base_url": os.environ["URL"], "api_key": key, "max_retries": 0}

    def claude(text):
        client = anthropic.Anthropic(**options(text))
        asked = [{"role": "user", "content": text}]
        yield from client.messages.create(
            model="m", max_tokens=9, messages=asked, stream=True
        )

    def gpt(text):
        client = openai.OpenAI(**options(text))
        asked = [{"role": "user", "content": text}]
        yield from client.chat.completions.create(
            model="m", messages=asked, stream=True
        )

    def wrapped(text):
        try:
            return list(claude(text))
        except Exception:
            raise RuntimeError("no luck") from None

    def plain(text):
        asked = {"messages": [{"content": text}]}
        requests.post(os.environ["URL"], json=asked).raise_for_status()
"""
NODE = """
    import Anthropic from "@anthropic-ai/sdk";
    import { createOpenAI } from "@ai-sdk/openai";
    import { generateText } from "ai";
    import OpenAI from "openai";

    const options = (text) => ({
      baseURL: process.env.URL,
      apiKey: text === "no key" ? undefined : "dummy",
      maxRetries: 0,
    });
    const model = createOpenAI(options()).chat("m");
    const ask = (content) => ({
      model: "m", max_tokens: 9, stream: true, messages: [{ role: "user", content }],
    });

    export async function* claude(text) {
      yield* await new Anthropic(options(text)).messages.create(ask(text));
    }
    export async function* gpt(text) {
      yield* await new OpenAI(options(text)).chat.completions.create(ask(text));
    }
    export const wrapped = (text) =>
      claude(text).next().catch((cause) => { throw new Error("no luck", { cause }); });
    export const plain = (prompt) => generateText({ model, prompt, maxRetries: 0 });
"""
STREAMS = """
    import { createOpenAI } from "@ai-sdk/openai";
    import { streamText } from "ai";

    const model = createOpenAI({ baseURL: process.env.URL, apiKey: "dummy" }).chat("m");
    export const streams = (prompt) => streamText({ model, prompt }).textStream;
"""


class Provider(BaseHTTPRequestHandler):
    def do_POST(self):
        asked = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        prompt = asked["messages"][0]["content"]
        if prompt == "hang up":
            return
        status, body = REPLIES[prompt]
        text, kind = json.dumps(body), "application/json"
        if status == 200:
            text, kind = f"event: error\ndata: {text}\n\n", "text/event-stream"
        self.send_response(status)
        self.send_header("Content-Type", kind)
        self.send_header("Retry-After", "7")
        self.end_headers()
        self.wfile.write(text.encode())

    def log_message(self, *_):
        pass


@pytest.fixture
def env():
    with ThreadingHTTPServer(("127.0.0.1", 0), Provider) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        yield {
            "URL": f"http://127.0.0.1:{server.server_port}",
            "PATH": os.environ["PATH"],
            **ON_LOOPBACK,
        }
        server.shutdown()


def attempts_at(folder, module, calls, env):
    """In one worker, since importing the SDKs takes longer than all the calls."""
    folder.write(module, PYTHON if module.endswith(".py") else NODE)
    (folder.path / "node_modules").symlink_to(NODE_MODULES)
    cases = [
        case(f"{module}:{function}", [text]) | {"id": f"case-{n}"}
        for n, (function, text) in enumerate(calls)
    ]
    env = {**env, "HOME": str(folder.path)}
    withheld = frozenset(["ANTHROPIC_API_KEY"])
    workspace = Workspace(folder.path, sys.executable, env, 120, withheld)
    session = session_for(suite_of(cases), SuiteConfig(file="s"), workspace, jobs=1)
    with contextlib.closing(session):
        attempts = session.ask([each["id"] for each in cases], bool)
    return dict(zip(calls, (attempts[each["id"]] for each in cases), strict=True))


@pytest.mark.parametrize(
    "module", ["app.py", pytest.param("app.mjs", marks=needs_sdks)]
)
def test_each_refusal(folder, env, module):
    table = {
        ("claude", "spend limit"): QUOTA,
        ("claude", "tier's limit"): QUOTA,
        ("claude", "overloaded"): OUTAGE,
        ("claude", "429"): RATE_LIMIT,
        ("wrapped", "429"): RATE_LIMIT,
        ("claude", "529"): OUTAGE,
        ("claude", "500"): OUTAGE,
        ("claude", "hang up"): OUTAGE,
        ("claude", "401"): KEY,
        ("claude", "no credit"): QUOTA,
        ("claude", "too long"): OURS,
        ("gpt", "quota"): QUOTA,
        ("gpt", "slow down"): RATE_LIMIT,
        ("gpt", "broke off"): OUTAGE,
        ("gpt", "dead key"): KEY,
        ("gpt", "gemini's other"): OURS,
        ("plain", "gemini's key"): KEY,
        ("plain", "quota"): QUOTA,
        # Last, since a worker remembers the keys that it looked for in vain.
        ("claude", "no key"): (*NO_KEY, 'pass_env = ["ANTHROPIC_API_KEY"]'),
        ("wrapped", "no key"): (*NO_KEY, 'pass_env = ["ANTHROPIC_API_KEY"]'),
        ("gpt", "no key"): (*NO_KEY, "Set the environment variable OPENAI_API_KEY."),
    }
    attempts = attempts_at(folder, module, table, env)
    for call, (cause, error, words) in table.items():
        outcome = attempts[call].outcome
        assert (outcome.cause, outcome.error) == (cause, error), call
        assert words in (outcome.hint or ""), call
    for function in ("claude", "wrapped"):
        assert attempts[function, "429"].retry_after == 7
        assert "ANTHROPIC_API_KEY" in attempts[function, "no key"].outcome.reason


@needs_sdks
def test_a_stream_that_swallows_its_error_is_no_answer(repo, env):
    """One case still passes, since all that it asks is that a word be absent."""
    (repo.path / "node_modules").symlink_to(NODE_MODULES)
    repo.write(".gitignore", "node_modules\n")
    repo.write("app.mjs", STREAMS)
    checks = [{"type": "contains", "value": "refund"}] * 3
    checks.append({"type": "equals", "expected": "secret", "not": True})
    cases = [
        scenario(f"s{n}", "streams", ["dead key"], check, module="app.mjs")
        for n, check in enumerate(checks)
    ]
    repo.write(SUITE, {"scenarios": cases})
    repo.freeze(SUITE)
    repo.write("README.md", "Words.\n")
    [finding] = compare(repo, "--jobs=1", env=env, code=4).json["findings"]
    assert "3 of 4 cases gave no answer" in finding["message"]
    assert "let it through" in finding["hint"]
