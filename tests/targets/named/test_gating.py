"""One frozen suite gates a compiled command, a service and a port, by config alone."""

import shutil

import pytest

from evalharness.targets.external.endpoint import free_port
from tests.in_process import cli
from tests.support import equals, scenario

needs_cc = pytest.mark.skipif(not shutil.which("cc"), reason="needs a C compiler")

IN_C = r"""
    #include <stdio.h>
    #include <string.h>
    int main(void) {
        char line[999] = "";
        if (!fgets(line, sizeof line, stdin)) return 1;
        printf("{\"label\": \"%s\"}\n", strstr(line, "refund") ? "billing" : "bug");
        return 0;
    }
"""
AS_SERVICE = """
    import json, sys
    from http.server import BaseHTTPRequestHandler, HTTPServer

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            [ticket] = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
            self.send_response(200)
            self.send_header("Content-Type", "application/json")
            self.end_headers()
            label = "billing" if "refund" in ticket else "bug"
            self.wfile.write(json.dumps({"label": label}).encode())

    HTTPServer(("127.0.0.1", int(sys.argv[1])), Handler).serve_forever()
"""
AS_FUNCTION = """
    def classify(ticket):
        return {"label": "billing" if "refund" in ticket else "bug"}
"""
BUILD = 'setup = "mkdir -p bin && cc -o bin/triage triage.c"\n'
COMPILED = BUILD + '[targets.triage]\ncommand = ["./bin/triage"]\n'
SERVED = """[targets.triage]
http = "http://127.0.0.1:{port}/triage"
start = ["python", "server.py", "{port}"]
"""
TICKETS = {"money": ("I want a refund", "billing"), "crash": ("It crashes", "bug")}
NAMED = {"name": "triage"}


def write_suite(repo, target, **keys):
    cases = [
        scenario(name, "", [text], equals(label, path="label", **keys), target=target)
        for name, (text, label) in TICKETS.items()
    ]
    repo.write("fixtures/tickets.json", {"scenarios": cases})


@pytest.fixture
def project(repo):
    repo.write(".gitignore", "bin/\n__pycache__/\n")
    repo.write("triage.c", IN_C)
    repo.write("server.py", AS_SERVICE)
    repo.write("app.py", AS_FUNCTION)
    write_suite(repo, NAMED, parse="json")
    return repo


def freeze(repo, config):
    if config is not None:
        repo.write("evalharness.toml", config)
    repo.freeze("fixtures/tickets.json")


def compare(repo, code, *words):
    return cli(repo, "compare", "--base", "main", "--format", "json", *words, code=code)


def statuses(done):
    cases = done.json["suites"][0]["cases"]
    return [(case["base"]["status"], case["head"]["status"]) for case in cases]


def break_refunds(repo, file):
    repo.write(file, repo.read(file).replace('"refund"', '"rebate"'))


STEADY = [("pass", "pass"), ("pass", "pass")]
REGRESSED = [("pass", "fail"), ("pass", "pass")]


@needs_cc
def test_one_suite_gates_a_compiled_command_and_then_a_service(project):
    freeze(project, COMPILED)
    break_refunds(project, "triage.c")
    assert statuses(compare(project, 1)) == REGRESSED
    project.git("checkout", "triage.c")

    project.write("evalharness.toml", SERVED)
    moved = compare(project, 5)
    assert statuses(moved) == STEADY
    assert "config-changed" in moved.rules
    method = moved.json["suites"][0]["method"]
    assert method["Target triage (base)"] == "command: ./bin/triage"
    assert method["Target triage"].startswith("http: ")

    project.commit("Serve it")
    break_refunds(project, "server.py")
    assert statuses(compare(project, 1)) == REGRESSED


@needs_cc
@pytest.mark.parametrize("config", ["", None], ids=["config", "no-config"])
def test_a_frozen_suite_follows_its_function_into_another_language(project, config):
    write_suite(project, {"module": "app.py", "function": "classify"})
    freeze(project, config)
    project.git("rm", "-q", "app.py")
    # A base that took this entry would lack the file, and nothing could regress.
    project.git("mv", "triage.c", "port.c")
    ported = COMPILED.replace("triage]", '"app.py:classify"]').replace(
        "triage.c", "port.c"
    )
    project.write("evalharness.toml", ported)
    assert cli(project, "validate", "--format", "json", code=0).rules == []
    assert statuses(compare(project, 5)) == STEADY
    break_refunds(project, "port.c")
    assert statuses(compare(project, 1)) == REGRESSED


def test_a_base_without_the_entry_takes_the_heads(project):
    freeze(project, "")
    project.write("evalharness.toml", SERVED)
    break_refunds(project, "server.py")
    assert statuses(compare(project, 1)) == REGRESSED


def test_a_suite_may_come_before_its_program(project):
    project.git("add", "-A")
    project.git("rm", "-qf", "server.py")
    freeze(project, "")
    project.write("evalharness.toml", SERVED)
    project.write("server.py", AS_SERVICE)
    break_refunds(project, "server.py")
    assert statuses(compare(project, 5)) == [("fail", "fail"), ("fail", "pass")]


def test_a_change_that_drops_the_entry_fails(project):
    freeze(project, SERVED + '[suites.tickets]\nfile = "fixtures/tickets.json"')
    project.write("evalharness.toml", "")
    assert statuses(compare(project, 1)) == [("pass", "fail"), ("pass", "fail")]


def test_a_service_that_both_sides_would_share_is_an_error(project):
    freeze(project, f'[targets.triage]\nhttp = "http://127.0.0.1:{free_port()}/"')
    done = cli(project, "compare", "--base", "main", code=2)
    assert "would ask one running service" in done.text
    assert "Give `[targets.triage]` a `start` command" in done.text


def test_sides_take_turns_at_a_fixed_port(project):
    freeze(project, SERVED.replace("{port}", str(free_port())))
    break_refunds(project, "server.py")
    assert statuses(compare(project, 1)) == REGRESSED


def test_a_command_with_an_absolute_path_runs_each_sides_own_file(project):
    freeze(project, SERVED.replace("server.py", str(project.path / "server.py")))
    break_refunds(project, "server.py")
    assert statuses(compare(project, 1)) == REGRESSED


def test_a_built_program_is_never_borrowed_and_never_taken_for_unwritten(project):
    unbuilt = COMPILED.removeprefix(BUILD)
    freeze(project, unbuilt)
    project.write("bin/triage", '#!/bin/sh\necho \'{"label": "bug"}\'\n').chmod(0o755)
    assert "each side must build its own" in compare(project, 4).text

    project.write("evalharness.toml", 'borrow = ["bin"]\n' + unbuilt)
    done = cli(project, "compare", "--base", "main", code=2)
    assert "the base would run the head's `bin/triage`" in done.text
