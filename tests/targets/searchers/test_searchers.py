import contextlib
import json
import os
import socket
import subprocess
import sys
import time

import pytest

from evalharness.findings import InputError
from evalharness.suites.config import SuiteConfig
from evalharness.suites.loading import parse_suite
from evalharness.suites.parsing import parse_document
from evalharness.suites.project import load_config
from evalharness.system.process import Workspace
from tests.sessions import session_for
from tests.support import PROJECT, ask, query

TOY_SOURCE = PROJECT / "tests/targets/searchers/toy_searcher.py"
TOY = [sys.executable, "-S", "toy.py"]  # with no site packages it starts sooner
SEARCHERS = {
    "python": {"python": "toy:search"},
    "command": {"command": [*TOY, "command", "{corpus}", "{query}", "{limit}"]},
    "http": {
        "http": "http://127.0.0.1:{port}/search",
        "start": [*TOY, "http", "{corpus}", "{port}"],
    },
    "mcp": {"mcp": [*TOY, "mcp", "{corpus}"]},
}
HTTP, MCP = SEARCHERS["http"], SEARCHERS["mcp"]
REMEDY = "log to stderr, or pick the files out with `searcher.pattern`"
each_kind = pytest.mark.parametrize("searcher", SEARCHERS.values(), ids=SEARCHERS)
each_service = pytest.mark.parametrize("searcher", [HTTP, MCP], ids=["http", "mcp"])


@pytest.fixture
def open_session(folder):
    folder.write("toy.py", TOY_SOURCE.read_bytes())
    folder.write("api/cart.ts", "export class Cart {}")

    def open_session(
        searcher, cases, *, timeout=60, jobs=None, env=None, run_file=None
    ):
        cases = [
            query(n, case, "cart") if isinstance(case, str) else case
            for n, case in enumerate(cases)
        ]
        suite = parse_suite(json.dumps({"queries": cases}).encode(), "suite.json")
        workspace = Workspace(
            folder.path,
            sys.executable,
            {"PATH": os.environ["PATH"], **(env or {})},
            timeout,
        )
        settings = SuiteConfig(file="suite.json", corpus="api", searcher=searcher)
        corpus = None if run_file else folder.path / "api"
        return session_for(suite, settings, workspace, corpus, jobs, run_file)

    return open_session


@pytest.fixture
def run(open_session):
    def run(searcher, *cases, **options):
        done = []
        with contextlib.closing(open_session(searcher, cases, **options)) as session:
            outcomes = ask(session, [str(number) for number in range(len(cases))], done)
        assert len(done) == len(cases)
        return outcomes

    return run


def statuses(outcomes):
    return " ".join(outcome.status for outcome in outcomes)


def calls(folder):
    return [json.loads(line) for line in folder.read("calls").splitlines()]


def eventually(condition):
    for _ in range(600):
        if condition():
            return True
        time.sleep(0.05)
    return False


def all_ended(folder):
    pids = ",".join(folder.read("pids").split())
    return all(
        state[0] == "Z"
        for state in folder.call("ps", "-o", "stat=", "-p", pids).stdout.split()
    )


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as server:
        return server.getsockname()[1]


@each_kind
def test_queries_arrive_intact_and_our_environment_does_not(
    run, folder, searcher, monkeypatch, capfd
):
    monkeypatch.setenv("USER", "ours")
    awkward = "--help {limit} {corpus} $(x) 'é' \"&#%"
    right, _, wrong = run(searcher, "cart.ts", awkward, query(2, "cart.ts", "api"))
    assert (right.status, right.ranking, right.reason) == ("pass", ["cart.ts"], None)
    assert wrong.reason == "no file in the corpus can match `api`"
    call = calls(folder)[1]
    assert (call["query"], call["corpus"], call["limit"]) == (
        awkward,
        str(folder.path / "api"),
        50,
    )
    assert "USER" not in call["env"]
    assert len(folder.read("pids").split()) == (3 if "command" in searcher else 1)
    assert eventually(lambda: all_ended(folder))
    assert capfd.readouterr() == ("", "")


@each_kind
def test_a_crash_a_hang_or_an_error_costs_one_query(run, folder, searcher):
    outcomes = run(
        searcher,
        "cart.ts",
        "die",
        "cart.ts",
        "hang",
        "cart.ts",
        "error",
        "cart.ts",
        timeout=3,
    )
    assert statuses(outcomes) == "pass fail pass fail pass fail pass"
    assert "exited with code 3" in outcomes[1].reason
    assert "noise" in outcomes[1].detail
    assert outcomes[3].reason == "the searcher timed out after 3 s"
    assert (outcomes[3].cause, outcomes[3].error) == ("timeout", "timeout")
    assert outcomes[5].reason == "the searcher reported an error: cannot read index"
    assert outcomes[1].scores == {"top1": 0, "top3": 0, "contamination": 0, "mrr": 0}
    assert eventually(lambda: all_ended(folder))


@pytest.mark.parametrize("kind", ["command", "http"])
def test_a_crash_among_parallel_queries_costs_one_query(run, kind):
    outcomes = run(SEARCHERS[kind], *["cart.ts"] * 3, "die", *["cart.ts"] * 6, jobs=4)
    assert statuses(outcomes) == " ".join(["pass"] * 3 + ["fail"] + ["pass"] * 6)


@pytest.mark.parametrize(
    ("searcher", "reason"),
    [
        ({"python": "absent:search"}, "absent"),
        ({"python": "toy:absent"}, "absent"),
        (
            {"command": ["absent-tool", "{query}"]},
            "cannot start the searcher `absent-tool`: it is not on PATH",
        ),
        (
            {**HTTP, "start": [*TOY, "http", "", "x{port}"]},
            "the searcher exited with code 1, and printed: ValueError",
        ),
        (
            {**HTTP, "start": ["sh", "-c", "sleep 60 # {port}"], "start_timeout": 0.3},
            "nothing listens",
        ),
        ({**HTTP, "ready": "/private"}, "HTTP 401"),
        (
            {**HTTP, "headers": {"Key": "${UNSET}"}},
            "needs the environment variable UNSET",
        ),
        ({"mcp": ["absent-tool", "{query}"]}, "it is not on PATH"),
        (
            {"mcp": ["sh", "-c", "echo broken >&2; exit 2"]},
            "the searcher exited with code 2, and printed: broken",
        ),
        ({"mcp": ["sleep", "60"], "start_timeout": 0.3}, "timed out after 0.3 s"),
        (
            {**MCP, "tool": "serch"},
            "no tool `serch`; it has `search_codebase`, `status`",
        ),
    ],
)
def test_a_searcher_that_does_not_start_is_an_error_with_scores(run, searcher, reason):
    first, second = run(
        searcher, "cart.ts", {"id": 1, "query": "q", "expectedFiles": ["cart.ts"]}
    )
    assert first.status == second.status == "error"
    assert reason in first.reason
    assert second.scores == dict.fromkeys(
        ["top1", "top3", "contamination", "mrr", "ndcg10", "recall10"], 0
    )


@each_kind
def test_a_start_that_met_an_outage_is_tried_again(open_session, folder, searcher):
    down = folder.write("down", "")
    with contextlib.closing(open_session(searcher, ["cart.ts"])) as session:
        [outcome] = ask(session, ["0"])
        assert (outcome.cause, outcome.error) == ("unavailable", "outage")
        down.unlink()
        assert statuses(ask(session, ["0"])) == "pass"


@each_service
def test_a_service_that_says_it_is_indexing_is_waited_for(run, searcher):
    assert (
        statuses(run(searcher, "cart.ts", "die", "cart.ts", env={"TOY_BUSY": "2"}))
        == "pass fail pass"
    )


@each_service
def test_ready_is_asked_before_any_query(run, folder, searcher):
    waiting = {**searcher, "ready": "status", "ready_text": '"state":"done"'}
    assert statuses(run(waiting, "cart.ts", env={"TOY_BUSY": "3"})) == "pass"
    assert len(calls(folder)) == 1


def test_endless_indexing_is_an_error(run):
    outcomes = run(
        {**HTTP, "start_timeout": 2}, "cart.ts", "cart.ts", env={"TOY_BUSY": "9999"}
    )
    assert statuses(outcomes) == "error error"
    assert "not ready within `start_timeout` (2 s)" in outcomes[1].reason


@each_kind
def test_a_closed_session_starts_again_and_keeps_first_latencies(
    open_session, searcher
):
    session, seen = open_session(searcher, ["cart.ts"]), []
    for _ in range(2):
        with contextlib.closing(session):
            assert statuses(ask(session, ["0"])) == "pass"
        seen.append(session.latencies()["0"])
    assert seen[0] == seen[1] > 0


def test_empty_answers_score_zero_and_are_listed(run):
    outcomes = run(SEARCHERS["python"], *["cart.ts", "nothing"] * 10)
    assert sum(outcome.scores["top1"] for outcome in outcomes) == 10
    assert [outcome.reason for outcome in outcomes] == [None, "no results"] * 10


def test_chunks_of_one_file_count_once_and_do_not_crowd_others_out(run):
    [outcome] = run(SEARCHERS["python"], "chunks")
    assert outcome.ranking == ["cart.ts", *(f"{number}.ts" for number in range(9))]


def test_a_stale_label_is_named(run):
    found, stale = run(
        "bm25", "Cart", {"id": 1, "query": "Cart", "expectedFiles": ["basket.ts"]}
    )
    assert found.status == "pass"
    assert stale.reason == "no file in the corpus can match `basket.ts`"


def test_a_command_is_found_on_the_workspaces_path(run, folder):
    folder.write("bin/find-it", "#!/bin/sh\necho api/cart.ts\n").chmod(0o755)
    assert (
        statuses(
            run(
                {"command": ["find-it", "{query}"]},
                "q",
                env={"PATH": str(folder.path / "bin")},
            )
        )
        == "pass"
    )


@pytest.mark.parametrize(
    ("script", "reason"),
    [
        (
            "echo cart.ts; exit 2",
            "the searcher exited with code 2, and printed: cart.ts",
        ),
        (
            "echo 'Error: no index' >&2",
            "the searcher gave no answer, and printed: Error: no index",
        ),
        (
            "echo 'Opening the cart index'",
            "cannot read the searcher's reply: "
            f"`Opening the cart index` is not a path; {REMEDY}",
        ),
        (
            "echo 'Cannot open cart.db'",
            "cannot read the searcher's reply: "
            f"`Cannot open cart.db` is not a file in the corpus; {REMEDY}",
        ),
    ],
)
def test_a_command_that_goes_wrong(run, script, reason):
    [outcome] = run({"command": ["sh", "-c", script, "{query}"]}, "q")
    assert (outcome.status, outcome.reason) == ("fail", reason)


@pytest.mark.parametrize(
    "keys",
    [
        {"http": "http://127.0.0.1:{port}/?q={query}&n={limit}"},
        {"body": {"nested": {"query": "{query}", "limit": "{limit}"}}},
    ],
)
def test_http_requests_take_any_form_and_bypass_proxies(run, keys, monkeypatch):
    monkeypatch.setenv("http_proxy", f"http://127.0.0.1:{free_port()}")
    for name in ("no_proxy", "NO_PROXY"):
        monkeypatch.delenv(name, raising=False)
    [outcome] = run({**HTTP, **keys}, "cart é&n=0+{limit}.ts")
    assert outcome.ranking == ["cart é&n=0+{limit}.ts"]


@pytest.mark.parametrize("mapping", [{"results": "hits"}, {"pattern": "(.+)"}])
def test_an_empty_http_body_is_an_empty_ranking_only_with_204(run, mapping):
    searcher = {**HTTP, **mapping, "http": "http://127.0.0.1:{port}/empty?q={query}"}
    reasons = [outcome.reason for outcome in run(searcher, "204", "200")]
    assert reasons == ["no results", "the searcher's reply is empty"]


@pytest.mark.parametrize("secret", ["hunter2", "a-secret-of-many-characters"])
def test_secrets_are_sent_and_never_shown(folder, secret):
    folder.write("toy.py", TOY_SOURCE.read_bytes())
    folder.write("suite.json", {"queries": [query(1, "q", "cart")]})
    folder.write(
        "evalharness.toml",
        f"""
        [searcher]
        http = "http://127.0.0.1:{{port}}/private?q={{query}}&key=in-config"
        start = {json.dumps(HTTP["start"])}
        headers = {{ Authorization = "Bearer ${{PASS_PHRASE}}" }}
        """,
    )
    env = {"PASS_PHRASE": secret}  # nothing in the name says that it is a secret
    as_text = folder.cli("run", "suite.json", env=env)
    as_json = folder.cli("run", "suite.json", "--format", "json", env=env)

    [suite] = as_json.json["suites"]
    assert suite["cases"][0]["head"]["detail"] == '{"refused": "Bearer ***"}'
    assert "HTTP 401" in as_text.text
    for shown in (as_text.text, as_json.text):
        assert secret not in shown
        assert "in-config" not in shown


def test_a_fixed_port_is_exclusive_and_must_be_free(open_session, run):
    with socket.create_server(("127.0.0.1", 0)) as other:
        port = other.getsockname()[1]
        searcher = {
            "http": f"http://127.0.0.1:{port}/",
            "start": [*TOY, "http", "{corpus}", str(port)],
        }
        [outcome] = run(searcher, "cart.ts")
    assert outcome.status == "error"
    assert "something already answers" in outcome.reason
    assert statuses(run(searcher, "cart.ts", "die", "cart.ts")) == "pass fail pass"
    assert open_session(searcher, ["q"]).target.exclusive
    assert not open_session(HTTP, ["q"]).target.exclusive


def test_an_external_service(run, folder):
    port = free_port()
    searcher = {"http": f"http://127.0.0.1:{port}/"}
    assert statuses(run(searcher, "cart.ts")) == "error"
    with subprocess.Popen(
        [*TOY, "http", "/srv/api", str(port)], cwd=folder.path
    ) as service:
        try:
            outcomes = run({**searcher, "ready": "/status"}, "cart.ts", "die")
        finally:
            service.kill()
    assert outcomes[0].ranking == ["cart.ts"]
    assert outcomes[1].reason == "the searcher broke off the connection"


def test_a_file_with_a_space_is_no_prose(run, folder):
    folder.write("api/my cart.ts", "")
    assert statuses(run(SEARCHERS["command"], "my cart.ts")) == "pass"


@pytest.mark.parametrize(
    "schema", [{"maximum": 20}, {"anyOf": [{"maximum": 20}, {"type": "null"}]}]
)
def test_a_tools_highest_limit_is_kept_to(run, folder, schema):
    run(MCP, "cart.ts", env={"TOY_LIMIT": json.dumps(schema)})
    assert [call["limit"] for call in calls(folder)] == [20]


def test_a_pattern_reads_a_tools_text(run):
    [outcome] = run({**MCP, "pattern": r"/(\w+\.ts):"}, "cart.ts")
    assert outcome.ranking == ["cart.ts"]


def test_a_tool_with_unknown_argument_names_needs_a_mapping(run):
    [outcome] = run(MCP, "q", env={"TOY_TAKES": "text"})
    assert "takes `text`, `limit`; say what to send" in outcome.reason


def test_a_server_of_the_official_sdk_with_its_own_argument_names(run):
    searcher = {"mcp": [sys.executable, "toy.py", "sdk"]}
    found, failed = run(
        {**searcher, "arguments": {"text": "{query}", "top": "{limit}"}},
        "cart.ts",
        "error",
    )
    assert found.ranking == ["cart.ts", "other.ts"]
    assert failed.reason.startswith("the searcher reported an error")


@pytest.mark.parametrize(
    ("searcher", "message"),
    [
        ({"http": "localhost:8000"}, "should be an address"),
        ({"http": "http://localhost:x/"}, "should be an address"),
        ({"http": "http://ann:pw@localhost/"}, "no credentials"),
        ({"http": "http://localhost:{port}/"}, "in both `http` and `start`"),
        ({"command": ["x", "{qeury}"]}, "never told"),
        ({"mcp": ["x"], "arguments": {"text": "{text}"}}, "never told"),
        ({"http": "http://localhost/", "body": {"q": "{q}"}}, "never told"),
        ({"mcp": ["x"], "ready_text": "ok"}, "no `ready`"),
        ({"mcp": ["x"], "pattern": "("}, "not a regular expression"),
        ({"mcp": ["x"], "pattern": "(a)(b)"}, "one group"),
        ({"mcp": ["x"], "pattern": "(a)", "path": "a"}, "keep one"),
        ({"mcp": ["x"], "results": "a..b"}, "should look like"),
    ],
)
def test_settings_that_cannot_work_are_refused(searcher, message):
    with pytest.raises(InputError, match=message):
        load_config(
            parse_document(json.dumps({"searcher": searcher}).encode(), "config.json")
        )


def test_a_run_file_needs_no_corpus(open_session, folder):
    lines = [
        "0 Q0 a.ts:1-5 1 9 x",
        "0 Q0 a.ts:6-9 2 8 x",
        "0 Q0 cart.ts 3 7 x",
        "9 Q0 a.ts 1 1 x",
    ]
    lines += [f"2 Q0 wiki:{number} 1 {-number} x" for number in (1, 2, 3)]
    cases = ["q", "q", {"id": 2, "query": "q", "expectedFiles": ["wiki:3"]}]
    session = open_session(
        "bm25", cases, run_file=folder.write("run.txt", "\n".join(lines))
    )
    reasons = [outcome.reason for outcome in ask(session, ["0", "1", "2"])]
    assert reasons == ["the right file is 2nd", "no results", "the right file is 3rd"]
    assert [finding.message for finding in session.findings()] == [
        "the run ranks 1 query that the suite lacks: 9"
    ]
