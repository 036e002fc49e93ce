"""Why a query did not pass, for each kind of searcher."""

import contextlib
import json
import os
import sys

import pytest

from evalharness.suites.config import SuiteConfig
from evalharness.suites.loading import parse_suite
from evalharness.system.process import Workspace
from tests import fake_anthropic
from tests.fake_anthropic import FakeAnthropic
from tests.sessions import session_for
from tests.support import PROJECT, query

KEY = "ANTHROPIC_API_KEY"
PASS_ENV = f'pass_env = ["{KEY}"]'
NEEDS_KEY = f"os.environ['{KEY}']"
PROGRAM = [sys.executable, "troubled.py"]
SEARCHERS = {
    "python": {"python": "troubled:search"},
    "command": {"command": [*PROGRAM, "command", "{query}"]},
    "http": {"http": "http://127.0.0.1:{port}/", "start": [*PROGRAM, "http", "{port}"]},
    "mcp": {"mcp": [*PROGRAM, "mcp"]},
}


@pytest.fixture
def attempt(folder):
    folder.write(
        "troubled.py",
        (PROJECT / "tests/targets/searchers/troubled_searcher.py").read_bytes(),
    )
    folder.write("api/cart.ts", "")

    def remedy(path):
        return (
            "Build it."
            if (folder.path / path).is_relative_to(folder.path / "built")
            else None
        )

    def attempt(searcher, *texts, wanted="cart", timeout=60):
        queries = [query(n, text, wanted) for n, text in enumerate(texts)]
        suite = parse_suite(json.dumps({"queries": queries}).encode(), "suite.json")
        env = {"PATH": os.environ["PATH"]}
        workspace = Workspace(
            folder.path, sys.executable, env, timeout, frozenset([KEY]), remedy
        )
        settings = SuiteConfig(file="suite.json", corpus="api", searcher=searcher)
        session = session_for(suite, settings, workspace, folder.path / "api", None)
        with contextlib.closing(session):
            return list(session.ask([str(n) for n in range(len(texts))], bool).values())

    return attempt


def kinds(attempts):
    return [(each.outcome.cause, each.outcome.error) for each in attempts]


def unavailable(*errors):
    return [("unavailable", error) for error in errors]


@pytest.mark.parametrize(
    ("kind", "bug"),
    [
        ("python", ("raised", "ZeroDivisionError")),
        ("command", ("crashed", "exit code 1")),
        ("mcp", ("raised", "reported error")),
    ],
)
def test_what_a_searcher_meets(attempt, kind, bug):
    keyless, *attempts = attempt(
        SEARCHERS[kind], NEEDS_KEY, "raise RateLimitError(1)", "1 / 0", "os._exit(3)"
    )
    assert PASS_ENV in keyless.outcome.hint
    assert kinds(attempts) == [
        *unavailable("rate-limit"),
        bug,
        ("crashed", "exit code 3"),
    ]
    assert attempts[0].outcome.scores["top1"] == 0


def test_a_service_under_test_owns_its_500(attempt):
    attempts = attempt(
        SEARCHERS["http"], "429", "401", "raise RateLimitError", NEEDS_KEY
    )
    assert kinds(attempts) == [
        *unavailable("rate-limit", "refused-key"),
        *[("raised", "HTTP 500")] * 2,
    ]
    assert attempts[0].retry_after == 7
    assert PASS_ENV in attempts[3].outcome.hint


def test_an_external_service_has_outages(attempt):
    with FakeAnthropic(lambda _: fake_anthropic.error(500)) as server:
        searcher = {"http": f"http://127.0.0.1:{server.server_port}/v1/messages"}
        assert kinds(attempt(searcher, "q")) == unavailable("outage")
    assert kinds(attempt(searcher, "q")) == unavailable("outage")


def test_a_python_searcher_that_is_unwritten_or_does_without_its_key(attempt):
    texts = ["pass", "raise NotImplementedError", f"os.getenv('{KEY}')"]
    attempts = attempt(SEARCHERS["python"], *texts, wanted="basket")
    assert kinds(attempts) == [
        ("wrong", None),
        ("missing", "not implemented"),
        ("wrong", None),
    ]
    assert [each.outcome.withheld for each in attempts] == [None, None, KEY]


@pytest.mark.parametrize(
    ("searcher", "cause", "error"),
    [
        ({"python": "absent:search"}, "setup", "ModuleNotFoundError"),
        ({"python": "troubled:absent"}, "setup", "missing target"),
        ({"python": "built.engine:search"}, "unavailable", "ignored-file"),
        ({"command": ["bin/search", "{query}"]}, "setup", "setup failed"),
        ({"command": ["built/search", "{query}"]}, "unavailable", "ignored-file"),
        (
            {**SEARCHERS["http"], "headers": {"Key": "${MY_KEY}"}},
            "unavailable",
            "unset-variable",
        ),
        ({"command": ["echo", "{query}"]}, "raised", "unreadable reply"),
        (
            {"command": ["sh", "-c", """echo '{"error": "HTTP 429"}'""", "{query}"]},
            "unavailable",
            "rate-limit",
        ),
    ],
)
def test_a_searcher_that_never_answers(attempt, searcher, cause, error):
    assert kinds(attempt(searcher, "No file!", "Nor this!")) == [(cause, error)] * 2
