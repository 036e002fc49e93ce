"""Every example of the manual is run, by the test that is named after its page.

A test writes the code that its page takes for granted. It fails if it leaves an
example unused.
"""

import json
import os
import re
import shutil

import pytest
import yaml

from evalharness import __version__
from tests.fake_anthropic import FakeAnthropic, message
from tests.fake_github import FakeGitHub
from tests.in_process import cli
from tests.manual.reader import (
    NOT_RUN,
    Reader,
    Shell,
    examples_in,
    failures_in,
    misquoted,
)
from tests.manual.workflows import PullRequest, jobs_of
from tests.projects import BROKEN, answer, maths_project, search_project
from tests.support import PROJECT, Sandbox, equals, query, scenario

PAGES = {
    "test_" + page.stem.lower().replace("-", "_"): page
    for page in (PROJECT / "README.md", *PROJECT.glob("docs/*.md"))
}
needs_node = pytest.mark.skipif(not shutil.which("node"), reason="There is no node")

CONFIG = "evalharness.toml"
TICKETS = "id,ticket,label\nT-1,I was charged,billing\nT-2,It crashes,bug\n"
TRIAGE = """
def classify(ticket):
    label = "billing" if "charged" in ticket else "bug"
    return {"label": label, "summary": ticket, "usage": {"total_tokens": 30}}
"""
DATA_SET = """
rows: tickets.csv
template:
  target: {module: app/triage.py, function: classify}
  input: {args: ["{{ticket}}"]}
  assertions: [{type: equals, path: label, expected: "{{label}}"}]
"""


@pytest.fixture
def page(request, repo, tmp_path):
    shell = Shell(repo.path, tmp_path / "shell.log")
    reader = Reader(PAGES[request.node.name].read_text(), shell)
    yield reader
    shell.close()
    assert reader.unused == [], "Nothing ran these examples."


@pytest.fixture
def github():
    with FakeGitHub() as api:
        yield api


@pytest.fixture
def programs(tmp_path, monkeypatch):
    """Puts a shell script on the PATH, as a stand-in for the reader's program."""
    folder = Sandbox(tmp_path / "bin")
    monkeypatch.setenv("PATH", f"{folder.path}{os.pathsep}{os.environ['PATH']}")
    return lambda name, code: folder.write(name, f"#!/bin/sh\n{code}\n").chmod(0o755)


def run(repo, *options, code=0, env=None):
    """The first suite of the result."""
    done = repo.cli("run", "--format", "json", *options, code=code, env=env)
    return done.json["suites"][0]


def statuses(suite):
    return [case["head"]["status"] for case in suite["cases"]]


def edit(repo, file, old, new):
    assert old in repo.read(file)
    repo.write(file, repo.read(file).replace(old, new))


def add_origin(repo):
    origin = repo.path.with_name(f"{repo.path.name}.git")
    repo.git("init", "-q", "--bare", origin)
    repo.git("remote", "add", "origin", origin)


def run_hooks(config, repo):
    """The exit codes. It stands in for pre-commit, which test_hooks.py runs."""
    [ours] = yaml.safe_load(config)["repos"]
    assert ours["rev"] == f"v{__version__}"
    offered = yaml.safe_load((PROJECT / ".pre-commit-hooks.yaml").read_text())
    entries = {hook["id"]: hook["entry"] for hook in offered}
    commands = [entries[hook["id"]].split()[1:] for hook in ours["hooks"]]
    return [repo.cli(*words).returncode for words in commands]


def test_each_page_with_an_example_has_a_test():
    texts = []
    for name, file in PAGES.items():
        examples = [example.text for example in examples_in(file.read_text())]
        assert name in globals() or not examples, f"Nothing runs {file.name}."
        texts += examples
    assert [text for text in NOT_RUN if text not in "".join(texts)] == []


def test_a_failed_command_a_wrong_quotation_and_an_unused_example_are_noticed(tmp_path):
    shell = Shell(tmp_path, tmp_path / "shell.log")
    reader = Reader("```sh\nevalharness nothing\necho one\n```\n\n> two\n", shell)
    output = shell.run(reader.take("echo"))
    shell.close()
    assert failures_in(output) == [2]
    assert misquoted("o…\n\non\ntwo\n", output) == ["on", "two"]
    assert [example.text for example in reader.unused] == ["two\n"]


def test_walkthrough_search(page, repo):
    shutil.rmtree(repo.path / ".git")
    push = page.take("git push").replace("URL", "../origin")
    page.follow(failures=[1, 3])
    output = page.shell.run(f"git init -q --bare ../origin\n{push}")
    assert failures_in(output) == []
    assert "evals/search/" in output


LIGHT_SDK = """
import json, os, types, urllib.request

def create(**request):
    url = os.environ["ANTHROPIC_BASE_URL"] + "/v1/messages"
    headers = {"x-api-key": os.environ["ANTHROPIC_API_KEY"]}
    sent = urllib.request.Request(url, json.dumps(request).encode(), headers)
    reply = urllib.request.urlopen(sent)
    return json.load(reply, object_hook=lambda keys: types.SimpleNamespace(**keys))

class Anthropic:
    messages = types.SimpleNamespace(create=create)
"""


def test_walkthrough_llm(page, repo, folder):
    shutil.rmtree(repo.path / ".git")
    page.follow(failures=[], until="evalharness freeze")
    # The page's code has run with the real SDK, which each round would import again.
    folder.write("anthropic.py", LIGHT_SDK)
    page.shell.run(f"export PYTHONPATH={folder.path}")
    page.follow(failures=[1])


def test_readme(page, repo, github, tmp_path):
    page.take("### ❌ Evals")  # which authoring/test_demo.py compares with the demo
    repo.write("fixtures/shop/editor/history.ts", "// Undo")
    repo.write("fixtures/shop/cart/coupon.ts", "// Coupons")
    find = "def find(query, corpus, limit):\n    return [{}]\n"
    either = "'editor/history.ts' if 'undo' in query else 'cart/coupon.ts'"
    repo.write("search.py", find.format(either))
    page.save("queries:")
    page.save("[suites.search]")
    assert "100% (2/2)" in page.type("freeze search")
    assert run_hooks(page.take("repos:"), repo) == [0, 0]

    repo.git("switch", "-qc", "work")
    repo.write("search.py", find.format("'cart/coupon.ts'"))
    repo.commit()
    steps = jobs_of(page.take("jobs:"))["evals"]["steps"]
    assert PullRequest(repo, github, tmp_path / "ci").run(steps).code == 1
    assert "1 regressed" in github.bodies[0]

    feature = Sandbox(tmp_path / "feature")
    for name in ("triage.py", "prompt.txt"):
        shutil.copy(PROJECT / "examples/tickets" / name, feature.path)
    page.shell.run("cd ../feature && git init")
    page.follow(failures=[])
    feature.git("switch", "-qc", "work")
    feature.write("prompt.txt", "billing: charged\n")
    assert "FAIL: 1 regressed" in cli(feature, "compare", code=1).text


def test_action(page, repo, github, tmp_path):
    maths_project(repo)
    repo.write("app.py", BROKEN)
    head = repo.commit()
    pull = PullRequest(repo, github, tmp_path / "ci")

    steps = jobs_of(page.take("concurrency:"))["evals"]["steps"]
    assert pull.run(steps).code == 1
    assert "1 regressed" in github.comments.pop()["body"]

    shard, merge = jobs_of(page.take("matrix:")).values()
    for index in shard["strategy"]["matrix"]["index"]:
        pull.run(shard["steps"], context={"matrix.index": index})
    assert github.comments == []
    assert pull.run(merge["steps"]).code == 1
    assert "1 regressed" in github.comments.pop()["body"]

    steps[-1:] = yaml.load(page.take("comment: false"), yaml.BaseLoader)
    assert pull.run(steps).code == 1
    assert github.comments == []
    github.pulls = [{"number": 7, "head": {"label": "author:work", "sha": head}}]
    fork = {"owner": {"login": "author"}}
    ended = {"id": 5, "head_sha": head, "head_branch": "work", "head_repository": fork}
    pull.payload = {"workflow_run": ended}
    pull.run(jobs_of(page.take("workflow_run:"))["comment"]["steps"], "workflow_run")
    assert "1 regressed" in github.bodies[0]

    # GitLab's job, from after its installs.
    script = yaml.safe_load(page.take("GIT_DEPTH"))["evals"]["script"][3:]
    script = "\n".join(script).replace("/tmp/evalharness/bin/", "")
    repo.git("remote", "add", "origin", repo.path)
    output = page.shell.run(
        f"(CI_MERGE_REQUEST_TARGET_BRANCH_NAME=main\n{script.replace('/tmp/', '../')})"
    )
    assert failures_in(output) == [1]
    assert "<failure" in repo.read("evals.xml")


def test_approval(page, repo, github, tmp_path):
    maths_project(repo)
    repo.write(CONFIG, "timeout = 60\n")
    head = repo.commit()
    steps = jobs_of(page.take("mode: verify"))["frozen-suites"]["steps"]
    pull = PullRequest(repo, github, tmp_path / "ci")
    assert pull.run(steps, "pull_request_target").code == 5

    line = page.take("/evalharness approve").split()
    line[-1] = head
    assert " ".join(line) in github.bodies[0]


def test_authoring(page, repo):
    repo.write("src/history.py", "# Undo the last edit.")
    repo.write("golden.csv", "query,expected\nundo an edit,src/history.py\n")
    page.type("import golden.csv")
    assert "100% (1/1)" in page.type("evalharness audit")

    repo.write("tickets.csv", TICKETS)
    repo.write("app/triage.py", TRIAGE)
    page.type("app/triage.py")
    assert statuses(run(repo, "triage")) == ["pass", "pass"]

    written = yaml.safe_load(repo.read("fixtures/triage.yaml"))["template"]
    shutil.rmtree(repo.path / "fixtures")
    repo.write("src/triage.ts", "export const classify = (ticket: string) => ({})")
    page.type("src/triage.ts")
    template = yaml.safe_load(repo.read("fixtures/triage.yaml"))["template"]
    assert template["input"] == written["input"]
    assert template["assertions"][0] == {**written["assertions"][0], "parse": "json"}

    repo.write("src/cart.py", 'def total(n):\n    ">>> total(2)\\n4"')
    page.type("evalharness draft")
    assert statuses(run(repo, "fixtures/cart.json", code=1)) == ["fail"]


def test_baselines(programs, page, repo):
    programs("npm", 'test "$1" = ci || { mkdir -p dist; cp app.py dist/; }')
    repo.write(".gitignore", "dist/\ndata/\n")
    repo.write("data/index", "4")
    repo.write("app.py", "def f():\n    return open('data/index').read()\n")
    case = scenario("a", "f", [], equals("4"), module="dist/app.py")
    repo.write("fixtures/built.json", {"scenarios": [case]})
    page.save("borrow =", CONFIG)
    repo.freeze("built")
    repo.git("switch", "-qc", "work")
    repo.write("app.py", "def f():\n    return '5'\n")
    assert "1 regressed" in cli(repo, "compare", code=1).text


def test_datasets(page, repo):
    repo.write("app/triage.py", TRIAGE)
    page.save("T-1,", "fixtures/tickets.csv")
    page.save("rows:", "fixtures/tickets.yaml")
    assert statuses(run(repo)) == ["pass", "pass"]

    data_set = yaml.safe_load(repo.read("fixtures/tickets.yaml"))
    data_set["template"] |= yaml.safe_load(page.take("type: score"))
    data_set["rows"] = [{"ticket": "It crashes", "summary": "it crashes often, sadly"}]
    repo.write("fixtures/tickets.yaml", data_set)
    page.save("def overlap", "evals/scorers.py")
    page.save("[suites.tickets]", CONFIG)
    metrics = run(repo)["head"]["metrics"]
    assert (metrics["overlap"], metrics["tokens"]) == (0.5, 30)


def test_evalspec(page, repo):
    repo.write("src/auth.py", "def login(user, token):\n    return {'role': 'member'}")
    page.save("scenarios:")
    assert statuses(run(repo)) == ["pass"]

    repo.write("shop/api.py", "def fetch_rates():\n    return 'fetched'")
    repo.write("shop/db.py", "opened = []\nconnect = opened.append\ndisconnect = list")
    repo.write(
        "app.py",
        """
        import time
        from shop import api, db

        def reply():
            return '```json\\n{"team": "Payments"}\\n```'

        def offline():
            try:
                return api.fetch_rates()
            except ConnectionError as error:
                return [str(error), time.time()]

        def opened():
            return db.opened
        """,
    )
    page.save("def empty_database", "tests/eval_fixtures.py")
    repo.write(CONFIG, 'fixtures = "tests/eval_fixtures.py"')
    mocks = yaml.safe_load(page.take("mocks:"))
    database = {"fixtures": ["empty_database"]}
    cases = [
        scenario("a", "reply", [], yaml.safe_load(page.take("anyOf"))),
        scenario("b", "offline", [], equals(["no route", 1700000000]), **mocks),
        scenario("c", "opened", [], equals([":memory:"]), setup=database),
    ]
    repo.write("more.json", {"scenarios": cases})
    assert statuses(run(repo, "more.json")) == ["pass"] * 3


def test_findings(page, repo):
    queries = [query(1, "undo", "history", expectedNotPatterns=[".spec."])]
    repo.write("fixtures/search.json", {"queries": queries})
    repo.freeze("search")
    edit(repo, "fixtures/search.json", ".spec.", ".test.")
    page.see("expectation-changed", cli(repo, "verify", code=3).text)


def test_gate(page, repo, folder):
    search_project(repo, size=13)
    repo.git("update-ref", "refs/remotes/origin/release", "main")
    answer(repo, size=13, q7=[], q12=[])
    repo.commit()
    assert page.type("--base origin/release", failures=[1, 1]).count("2 regressed") == 2
    page.type("evalharness accept")
    cli(repo, "compare", code=5)

    repo = folder
    repo.git("init", "-q")
    repo.write("app.py", "def f():\n    return 100")
    tokens = {"type": "score", "name": "tokens", "better": "lower"}
    repo.write("fixtures/triage.json", {"scenarios": [scenario("a", "f", [], tokens)]})
    repo.write(CONFIG, page.take("[suites.triage]"))
    repo.freeze("triage")
    repo.git("switch", "-qc", "work")
    repo.write("app.py", "def f():\n    return 111")
    assert "tokens" in cli(repo, "compare", code=1).stdout.splitlines()[-1]

    repo.write(CONFIG, page.take("[groups.benchmark]"))
    repo.write("routes.py", "# Routing")
    for name, file in (("flask", "routes"), ("express", "routes"), ("requests", "app")):
        found = {"id": 1, "query": "routing", "expectedFiles": [f"{file}.py"]}
        repo.write(f"fixtures/{name}.json", {"queries": [found]})
    [group] = cli(repo, "run", "benchmark", "--format", "json", code=1).json["groups"]
    assert group["head"]["ndcg10"] == pytest.approx(2 / 3)


def test_integrity(page, repo):
    add_origin(repo)
    repo.write(CONFIG, 'revise = "add"\n')
    repo.write("app/triage.py", TRIAGE)
    repo.write("fixtures/tickets.csv", TICKETS)
    repo.write("fixtures/tickets.yaml", DATA_SET)
    repo.freeze("tickets")
    repo.write("fixtures/search.json", {"queries": [query(7, "undo", "history")]})
    page.type("tags --push")
    assert "evals/search/" in repo.git("ls-remote", "origin")
    repo.git("push", "-q", "origin", "main", "main:release")

    repo.git("switch", "-qc", "work")
    repo.write("fixtures/tickets.csv", TICKETS + "T-3,It hangs,bug\nT-4,No sound,bug\n")
    repo.git("add", "fixtures")
    assert run_hooks(page.take("repos:"), repo) == [3, 0]
    assert "version 2" in page.type("evalharness revise")
    assert page.type("verify --staged").count("intact") == 3

    repo.git("switch", "-qc", "retiring", "main")
    repo.write("fixtures/search-2.json", {"queries": [query(7, "undo", "undo")]})
    repo.git("add", "fixtures")
    page.type("--supersedes")
    assert len(list(repo.path.glob(".evalharness/retired/*"))) == 2


def test_models(page, repo):
    repo.write("src/money.py", "def convert(amount, currency):\n    raise ValueError")
    page.save("scenarios:")
    page.save("[judge]", CONFIG)
    with FakeAnthropic() as claude:
        page.shell.run("\n".join(f"export {k}={v}" for k, v in claude.env.items()))
        page.type("run errors")
        assert claude.calls[-1].criteria == ["clarity", "actionability"]
        assert claude.calls[-1].body["model"] in repo.read(CONFIG)

        page.save("examples:\n  - id", "known.yaml")
        graded = repo.cli("calibrate", "known.yaml", "--format", "json", env=claude.env)
        assert graded.json["overall"]["agreement"] == 0.5

        repo.write(
            "app.py",
            """
            import os, urllib.request

            def f():
                address = os.environ["ANTHROPIC_BASE_URL"] + "/v1/messages"
                return urllib.request.urlopen(address, b"{}").status
            """,
        )
        page.save("name: release-notes", "rubrics/release-notes.yaml")
        page.save("relay =", CONFIG)
        judge = claude.respond
        claude.respond = lambda call: judge(call) if call.body else message("Notes")
        rubric = {"type": "llm-rubric", "rubric": "release-notes"}
        case = scenario("a", "f", [], {**rubric, "criteria": ["impact"]})
        repo.write("notes.json", {"scenarios": [case]})
        metrics = run(repo, "notes.json", env=claude.env)["head"]["metrics"]
        assert metrics["model_calls"] == 1
        assert "what a user must change" in claude.calls[-1].body["system"]


@needs_node
def test_reference(programs, page, repo):
    programs("npm", 'test "$1" = ci || { mkdir -p dist; cp cli.js dist/; }')
    repo.write(".gitignore", "dist/\n")
    repo.write("cli.js", "console.log(process.argv.at(-2) + '.ts')")
    repo.write("fixtures/codebases/shop/cart.ts", "")
    repo.write("fixtures/search.json", {"queries": [query(1, "cart", "cart")]})
    page.save("[suites.search]", CONFIG)
    repo.freeze("search")
    assert "100% (1/1)" in page.type("--format html")
    assert "<html" in repo.read("evals.html")


# Each stand-in finds the history file if it was given the query and the corpus.
NODE_SEARCHER = """
const [corpus, , query] = process.argv.slice(-3);
if (query.includes("edit")) console.log(corpus + "/src/editor/history.ts");
"""
HTTP_SEARCHER = """
import sys
from http.server import BaseHTTPRequestHandler, HTTPServer

class Search(BaseHTTPRequestHandler):
    def do_GET(self):
        self.send_response(200 if "edit" in self.path else 204)
        self.end_headers()
        self.wfile.write(f"{sys.argv[4]}/src/editor/history.ts".encode())

HTTPServer(("127.0.0.1", int(sys.argv[2])), Search).serve_forever()
"""
MCP_SEARCHER = """
const results = {
  initialize: (asked) => ({
    protocolVersion: asked.protocolVersion,
    capabilities: { tools: {} },
    serverInfo: { name: "shop", version: "1" },
  }),
  "tools/list": () => ({
    tools: [{ name: "search_codebase", inputSchema: { type: "object" } }],
  }),
  "tools/call": (call) => {
    const found = [process.argv[2] + "/src/editor/history.ts"];
    const text = JSON.stringify(call.arguments.text.includes("edit") ? found : []);
    return { content: [{ type: "text", text }] };
  },
};
require("readline").createInterface(process.stdin).on("line", (line) => {
  const { id, method, params } = JSON.parse(line);
  const unknown = { error: { code: -32601, message: "No such method" } };
  const reply = method in results ? { result: results[method](params) } : unknown;
  if (id !== undefined) console.log(JSON.stringify({ jsonrpc: "2.0", id, ...reply }));
});
"""


@needs_node
def test_retrieval(programs, page, repo):
    repo.write("src/editor/history.ts", "// Take back the last edit.")
    page.save('"queries"')
    page.save("Q0", "saved.run")
    assert statuses(run(repo, "--run-file", "saved.run")) == ["pass", "fail"]

    reply = {"groups": [{"docs": [{"origin": {"name": "src/editor/history.ts"}}]}]}
    programs("shop-search", f"echo '{json.dumps({'answer': reply})}'")
    repo.write("dist/cli.js", NODE_SEARCHER)
    repo.write("dist/server.js", MCP_SEARCHER)
    repo.write("shop/serve.py", HTTP_SEARCHER)
    for searcher in ("dist/cli.js", "shop.serve", "dist/server.js", "shop-search"):
        page.save(searcher, CONFIG)
        assert statuses(run(repo)) == ["pass", "fail"]

    pinned = page.take("[suites.upstream]")
    pinned = pinned.replace("https://github.com/org/app", repo.path.as_uri())
    pinned = pinned.replace("0123456789abcdef" * 2 + "01234567", repo.commit())
    repo.write(CONFIG, pinned)
    repo.git("mv", "fixtures/search.json", "fixtures/upstream.json")
    shutil.rmtree(repo.path / "src")
    assert statuses(run(repo, "upstream")) == ["pass", "fail"]


def test_runs(page, repo):
    add_origin(repo)
    adapter = "evals/adapter.py"
    repo.write(
        adapter,
        """
        import os
        from app.teams import TEAM

        def f():
            return "billing" if os.environ["MODEL"] == "large" else TEAM
        """,
    )
    repo.write("app/teams.py", "TEAM = 'billing'")
    repo.write("prompts/triage.md", "Route it.")
    repo.commit()
    repo.git("tag", "v1.2")
    repo.write("app/teams.py", "TEAM = 'shipping'")
    culprit = repo.commit("Try shipping first")
    case = scenario("late-refund", "f", [], equals("billing"), module=adapter)
    repo.write("fixtures/triage.json", {"scenarios": [case]})
    entry = '[suites.triage]\nfile = "fixtures/triage.json"\ngate.min.pass_rate = 0\n'
    repo.write(CONFIG, page.take("env =") + page.take("paths =") + entry)
    repo.freeze("triage")
    repo.git("tag", "v1.3")

    assert "late-refund" in page.type("evalharness diff").rpartition("MODEL")[2]
    assert "1 of 1 passed" in page.type("../old.json")
    assert f"first fails at {culprit[:12]}" in page.type("evalharness bisect")
    page.type("history --push")
    assert "evalharness-history" in repo.git("ls-remote", "origin")
    page.type("history --check")

    repo.git("switch", "-qc", "work")
    repo.write("notes.txt", "No code.")
    assert repo.cli("compare", "--format", "json").json["skipped"] == ["triage"]


def test_sealed(page, repo):
    def classify(known):
        right = f"int(ticket.split()[1]) in {known}"
        code = f"def classify(ticket):\n    return 'bug' if {right} else 'billing'\n"
        repo.write("triage.py", code)

    classify([])
    repo.write("prompt.txt", "Route it.")
    rows = "".join(f"Ticket {number},bug\n" for number in range(60))
    repo.write("../tickets.csv", f"ticket,label\n{rows}")
    assert "Warning" not in page.type("seal --new-key")
    assert "seal-key" in repo.read(".github/workflows/evals.yml")
    assert len(set(re.findall(r"Ticket \d+", repo.git("log", "--all", "-p")))) == 30

    repo.git("switch", "-qc", "work")
    key = {"EVALHARNESS_SEAL_KEY": repo.read("../evals.key")}
    open_rows = repo.read("fixtures/triage.rows.csv").splitlines()[1:]
    tuned = [int(row.split()[1].partition(",")[0]) for row in open_rows]
    said = ""
    for known, code in ((range(60), 0), (tuned, 5)):
        classify(known)
        said += repo.cli("compare", "--format", "markdown", env=key, code=code).stdout
    page.see("a real gain", said.replace("### ", ""))

    repo.git("switch", "-qf", "main")
    queries = [query(number, f"ticket {number}", "triage") for number in range(4)]
    repo.write("fixtures/search.yaml", {"queries": queries})
    repo.freeze("search")
    repo.git("switch", "-qc", "sealing")
    page.type("--supersedes")
    said = repo.cli("compare", "search", "--format=markdown", env=key, code=5).text
    assert "2 removed · `search-2` gains 2 sealed cases" in said


def test_targets(programs, page, repo):
    case = {**scenario("a", "f", {"ticket": "Refund"}), "target": {"name": "triage"}}
    case["assertions"] = [{"type": "contains", "value": "Refund"}]
    repo.write("fixtures/triage.json", {"scenarios": [case]})
    repo.write("prompts/triage.md", "Label this ticket: {{ticket}}")
    page.save("prompt =", CONFIG)
    with FakeAnthropic(lambda call: message(call.message)) as claude:
        assert statuses(run(repo, env=claude.env)) == ["pass"]

    programs("make", "mkdir -p bin; cp triage.py $1; chmod +x $1")
    repo.write(
        "triage.py",
        """
        #!/usr/bin/env python3
        import sys
        from http.server import BaseHTTPRequestHandler, HTTPServer

        class Echo(BaseHTTPRequestHandler):
            def do_POST(self):
                self.send_response(200)
                self.end_headers()
                self.wfile.write(self.rfile.read(int(self.headers["Content-Length"])))

        if "serve" in sys.argv:
            HTTPServer(("127.0.0.1", int(sys.argv[-1])), Echo).serve_forever()
        print(input())
        """,
    )
    served = {**case, "id": "b", "target": {"name": "triage-service"}}
    repo.write("fixtures/triage.json", {"scenarios": [case, served]})
    page.save("command =", CONFIG)
    assert statuses(run(repo)) == ["pass", "pass"]
