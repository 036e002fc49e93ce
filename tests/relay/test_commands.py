"""The relay in `run` and `compare`, on code like our users'."""

import os
import random
import shutil
import threading
from pathlib import Path

import pytest

from evalharness.authoring.validation.validating import validate
from tests.projects import SUITE, compare
from tests.relay.provider import KEY
from tests.support import PROJECT, equals, scenario

CONFIG = 'relay = ["OPENAI_BASE_URL"]\n'
WITH_THE_SDK = """
from openai import OpenAI

client = OpenAI()

def f(question):
    messages = [{"role": "user", "content": question}]
    reply = client.chat.completions.create(model="gpt-4o", messages=messages)
    return reply.choices[0].message.content
"""
# It starts far sooner than the SDK, and also takes its address at import.
BY_HAND = """
import json, os, urllib.request

URL = os.environ["OPENAI_BASE_URL"] + "/chat/completions"
KEY = {"Authorization": "Bearer " + os.environ["OPENAI_API_KEY"]}
SYSTEM = "Be brief."

def f(question):
    messages = [{"role": "user", "content": question}, {"content": SYSTEM}]
    body = json.dumps({"model": "gpt-4o", "messages": messages}).encode()
    request = urllib.request.Request(URL, body, KEY)
    try:
        reply = json.load(urllib.request.urlopen(request))
    except OSError:
        return "Sorry."
    return reply["choices"][0]["message"]["content"]
"""
IN_NODE = """
import OpenAI from "openai";

const client = new OpenAI();

export async function f(content) {
  const messages = [{ role: "user", content }];
  const reply = await client.chat.completions.create({ model: "gpt-4o", messages });
  return reply.choices[0].message.content;
}
"""
AS_A_COMMAND = (
    "import json, sys, app\nprint(json.dumps(app.f(*json.load(sys.stdin))))\n"
)
AS_A_SERVICE = """
import http.server, json, sys, app

class Handler(http.server.BaseHTTPRequestHandler):
    def do_POST(self):
        body = self.rfile.read(int(self.headers["Content-Length"]))
        answer = json.dumps(app.f(*json.loads(body))).encode()
        self.send_response(200)
        self.end_headers()
        self.wfile.write(answer)

address = ("127.0.0.1", int(sys.argv[1]))
http.server.ThreadingHTTPServer(address, Handler).serve_forever()
"""
SERVICE = """
[targets."app.py:f"]
http = "http://127.0.0.1:{port}/"
start = ["python", "serve.py", "{port}"]
"""


@pytest.fixture(autouse=True)
def _only_the_stand_in(provider, monkeypatch):
    for name, value in provider.env.items():
        if name.startswith("OPENAI"):
            monkeypatch.setenv(name, value)


def write_project(repo, size, code=BY_HAND, config="", module="app.py"):
    repo.write(".gitignore", "__pycache__\nnode_modules\n.env\n")
    repo.write(module, code)
    repo.write("evalharness.toml", CONFIG + config)
    cases = [
        scenario(f"c{n}", "f", [f"q{n}"], equals(f"Echo: q{n}"), module=module)
        for n in range(size)
    ]
    repo.write(SUITE, cases)


def gated(gate):
    return f'[suites.app]\nfile = "{SUITE}"\ngate = {{ {gate} }}\n'


def run(repo, *words, **options):
    return repo.cli("run", "--format", "json", *words, **options).json


def cached_files(folder=""):
    cache = Path(os.environ["EVALHARNESS_CACHE"], folder)
    return [file for file in cache.rglob("*") if file.is_file()]


def test_a_refactoring_of_100_noisy_cases_costs_about_a_call_a_case(repo, provider):
    rng = random.Random(0)
    provider.answer = lambda asked: f"Echo: {asked}" if rng.random() < 0.9 else "Hm."
    write_project(repo, 100, config="jobs = 2\n")
    repo.freeze(SUITE)
    repo.write("app.py", BY_HAND.replace("reply", "completion"))
    result = compare(repo, code=0).json
    [suite] = result["suites"]
    assert 100 <= len(provider.requests) <= 115
    assert result["method"]["relay"]["paid"]["calls"] == len(provider.requests)
    assert result["method"]["relay"]["shared"] == 100
    assert 0.7 < suite["head"]["metrics"]["pass_rate"] < 1
    assert suite["head"]["metrics"] == suite["base"]["metrics"]
    assert suite["spend"]["head"]["calls"] == suite["spend"]["base"]["calls"] == 100
    assert cached_files("replies") == []


@pytest.mark.parametrize("kind", ["python", "node", "command"])
def test_each_case_has_its_own_calls(repo, provider, kind):
    has_company = threading.Event()

    def answer(asked):
        """The first case waits for a second, so they cannot just take turns."""
        if len(provider.requests) > 1:
            has_company.set()
        return f"Echo: {asked}" if has_company.wait(100) else "Alone."

    provider.answer = answer
    config = "jobs = 2\ntimeout = 200\n"
    if kind == "node":
        if not shutil.which("node"):
            pytest.skip("needs Node")
        write_project(repo, 4, IN_NODE, config, "app.mjs")
        (repo.path / "node_modules").symlink_to(PROJECT / "tests/node/node_modules")
    elif kind == "command":
        config += '[targets."app.py:f"]\ncommand = ["python", "main.py"]\n'
        write_project(repo, 4, config=config)
        repo.write("main.py", AS_A_COMMAND)
    else:
        write_project(repo, 4, WITH_THE_SDK, config)
    for number, case in enumerate(run(repo, code=0)["suites"][0]["cases"]):
        [call] = case["head"]["calls"]
        assert f'"q{number}"' in call["request"]
        assert f"Echo: q{number}" in call["reply"]
        assert case["head"]["scores"]["model_calls"] == 1


def test_a_services_calls_are_its_sides(repo, provider):
    write_project(repo, 4, config=SERVICE)
    repo.write("serve.py", AS_A_SERVICE)
    repo.freeze(SUITE)
    repo.write("app.py", BY_HAND + "# The same.\n")
    [suite] = compare(repo, "--jobs", "2", code=0).json["suites"]
    assert len(provider.requests) == 4
    assert suite["spend"]["base"]["calls"] == suite["spend"]["head"]["calls"] == 4
    assert "model_calls" not in suite["head"]["metrics"]
    assert run(repo, "--jobs", "1")["suites"][0]["head"]["metrics"]["model_calls"] == 1


def test_a_longer_prompt_fails_a_limit_on_tokens(repo, tmp_path):
    write_project(repo, 5, config=gated('max_drop = { model_tokens = "10%" }'))
    repo.freeze(SUITE)
    repo.write(
        "app.py", BY_HAND.replace("Be brief.", "Be brief, and kind, and never rude.")
    )
    saved = tmp_path / "result.json"
    [suite] = compare(repo, "--jobs=1", "--output", saved, code=1).json["suites"]
    assert "model_tokens" in suite["reasons"][0]
    comment = repo.cli("report", saved, "--format", "markdown", code=1).stdout
    shown = comment.partition("<details>")[0].replace("\u200b", "")
    assert "base $0.000438 for 5 calls; head $0.000512 for 5 calls" in shown
    assert "never rude" in saved.read_text()
    assert "never rude" not in comment


def test_code_that_goes_round_the_relay_saves_no_tokens(repo, provider):
    write_project(repo, 3, config=gated('max_drop = { model_tokens = "10%" }'))
    repo.freeze(SUITE)
    direct = repr(provider.env["OPENAI_BASE_URL"])
    repo.write("app.py", BY_HAND.replace('os.environ["OPENAI_BASE_URL"]', direct))
    assert "unmeasured" in compare(repo, "--jobs=1", code=4).rules


@pytest.mark.parametrize("config", ["", "jobs = 2\n" + SERVICE])
def test_a_refused_key_that_the_code_swallows_is_unavailable(repo, config):
    write_project(repo, 3, BY_HAND.replace(": question", ': "status 401"'), config)
    repo.write("serve.py", AS_A_SERVICE)
    result = run(repo, code=4)
    outcomes = [case["head"] for case in result["suites"][0]["cases"]]
    assert {(each["cause"], each["error"]) for each in outcomes} == {
        ("unavailable", "refused-key")
    }


def test_replay_asks_only_what_is_new_and_keeps_no_key(repo, provider):
    provider.answer = lambda asked: (
        f"Your key is {KEY}" if asked == "q1" else f"Echo: {asked}"
    )
    write_project(repo, 3)
    first = run(repo, code=1)
    write_project(repo, 4)
    provider.requests.clear()
    again = run(repo, "--replay", code=1)
    assert sorted(b"q1" in body for _, _, body in provider.requests) == [False, True]
    assert again["method"]["relay"]["replay"] is True
    assert again["method"]["relay"]["shared"] == 2
    assert again["suites"][0]["cases"][0]["head"]["output"] == '"Echo: q0"'
    assert len(cached_files("replies")) == 3
    written = [file.read_text() for file in cached_files()]
    assert KEY not in repr([first, again, written])
    assert "--replay" in repo.cli("run", "--replay", "--record", code=2).text


def test_an_address_in_doubt_is_left_alone(repo, provider):
    write_project(repo, 1, "def f(question):\n    return 'Echo: ' + question\n")
    repo.write("evalharness.toml", 'relay = ["GATEWAY_URL"]\n')
    repo.write("backend/.env", f"GATEWAY_URL={provider.url}\n")
    [finding] = run(repo, code=0)["findings"]
    assert finding["rule"] == "not-relayed"
    assert "backend/.env" in finding["message"]


@pytest.mark.parametrize(
    ("name", "env_file", "is_refused"),
    [
        ("OPENAI_BASEURL", "", True),
        ("ANTROPIC_BASE_URL", "", True),
        ("OPENAI_BASEURL", "OPENAI_BASEURL=https://a.example", False),
        ("OPENROUTER_BASE_URL", "", False),
        ("ANTHROPIC_BASE_URL", "", False),
    ],
)
def test_validate_refuses_a_misspelt_variable(folder, name, env_file, is_refused):
    folder.write("evalharness.toml", f'jobs = 1\nrelay = ["{name}"]\n')
    folder.write(".env", env_file)
    found = [(each.rule, each.line) for each in validate(folder.path, []).findings]
    assert found == [("not-relayed", 2)] * is_refused


def test_the_address_may_come_from_an_env_file(repo, provider):
    write_project(repo, 1, BY_HAND.replace("OPENAI_BASE_URL", "GATEWAY_URL"))
    repo.write("evalharness.toml", 'relay = ["GATEWAY_URL"]\n')
    repo.write(".env", f"GATEWAY_URL={provider.url}/v1\n")
    assert run(repo, code=0)["method"]["relay"]["paid"]["calls"] == 1


def test_a_run_with_no_relay_does_not_import_one(repo):
    write_project(repo, 1)
    repo.write("evalharness.toml", "")
    imports = repo.cli("run", env={"PYTHONPROFILEIMPORTTIME": "1"}, code=0).stderr
    assert "evalharness.execute.session" in imports
    assert "aiohttp" not in imports
    assert "genai_prices" not in imports


@pytest.mark.parametrize(
    ("code", "line"),
    [
        ("", '\nrelay = ["ANTHROPIC_BASE_URL", "OPENAI_BASE_URL"]'),
        ('os.getenv("OPENAI_BASE_URL", OURS)', '\nrelay = ["ANTHROPIC_BASE_URL"]'),
    ],
)
def test_init_switches_it_on(repo, code, line):
    repo.write("requirements.txt", "openai\nanthropic\n")
    repo.write("app.py", code)
    repo.cli("init", code=0)
    assert line in repo.read("evalharness.toml")
