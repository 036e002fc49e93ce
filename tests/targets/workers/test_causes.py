"""Why a scenario did not pass, through real workers and real clients."""

import contextlib
import os
import socket
import sys

import pytest

from evalharness.suites.config import SuiteConfig
from evalharness.system.process import Workspace
from tests import fake_anthropic
from tests.fake_anthropic import FakeAnthropic
from tests.sessions import case, check, needs_node, raises, session_for, suite_of
from tests.support import equals

KEY = "ANTHROPIC_API_KEY"
PASS_ENV = f'pass_env = ["{KEY}"]'
BORROW = "Add it to `borrow`."
RATE_LIMIT, OUTAGE, REFUSED, UNSET, IGNORED = (
    ("error", "unavailable", error)
    for error in (
        "rate-limit",
        "outage",
        "refused-key",
        "unset-variable",
        "ignored-file",
    )
)
PASSED = ("pass", None, None)
WRONG = ("fail", "wrong", None)

ASKS_CLAUDE = """
    import os, requests

    def ask(text):
        url = os.environ["ANTHROPIC_BASE_URL"] + "/v1/messages"
        requests.post(url, json={"messages": [{"content": text}]}).raise_for_status()
"""


def raised(error):
    return ("fail", "raised", error)


def kinds(attempts):
    return [
        (each.outcome.status, each.outcome.cause, each.outcome.error)
        for each in attempts
    ]


@pytest.fixture
def open_session(folder):
    def remedy_for_absent(path):
        return (
            BORROW
            if (folder.path / path).is_relative_to(folder.path / "built")
            else None
        )

    def open_session(*cases, env=None, withheld=(), timeout=60, **settings):
        env = {"PATH": os.environ["PATH"], **(env or {})}
        workspace = Workspace(
            folder.path,
            sys.executable,
            env,
            timeout,
            frozenset(withheld),
            remedy_for_absent,
        )
        suite = suite_of([{**each, "id": f"case-{n}"} for n, each in enumerate(cases)])
        config = SuiteConfig(file="suite.json", **settings)
        return contextlib.closing(session_for(suite, config, workspace, jobs=1))

    return open_session


@pytest.fixture
def attempt(open_session):
    def attempt(*cases, **options):
        ids = [f"case-{n}" for n in range(len(cases))]
        with open_session(*cases, **options) as session:
            attempts = session.ask(ids, lambda _: True)
        return [attempts[each] for each in ids]

    return attempt


@pytest.fixture
def claude():
    """Answers with the status that the message is."""
    with FakeAnthropic(lambda call: fake_anthropic.error(int(call.message))) as server:
        yield server


@pytest.fixture
def closed_port():
    with socket.socket() as reserved:
        reserved.bind(("127.0.0.1", 0))
        yield reserved.getsockname()[1]


def python_cases(folder, bodies, preamble="import os"):
    functions = [f"def f{n}():\n    {body}\n" for n, body in enumerate(bodies)]
    folder.write("app.py", "\n".join([preamble, *functions]).encode())
    return [case(f"f{n}", [], equals(1)) for n in range(len(bodies))]


def node_cases(folder, bodies):
    functions = [
        f"export async function f{n}() {{\n  {body}\n}}"
        for n, body in enumerate(bodies)
    ]
    folder.write(
        "app.mjs", "\n".join(['import fs from "node:fs";', *functions]).encode()
    )
    return [case(f"app.mjs:f{n}", [], equals(1)) for n in range(len(bodies))]


def test_python(folder, attempt, closed_port):
    url = f"http://127.0.0.1:{closed_port}"
    table = {
        "return 1": PASSED,
        "return 2": WRONG,
        "raise ValueError('rate limit must be positive')": raised("ValueError"),
        "raise NotImplementedError": ("fail", "missing", "not implemented"),
        "raise ValueError('not implemented for dates')": raised("ValueError"),
        "os._exit(3)": ("fail", "crashed", "exit code 3"),
        "os.kill(os.getpid(), 11)": ("fail", "crashed", "SIGSEGV"),
        "raise type('RateLimitError', (Exception,), {})()": RATE_LIMIT,
        "raise type('ApiError', (Exception,), {'status_code': 529})()": OUTAGE,
        "raise type('AuthenticationError', (Exception,), {})()": raised(
            "AuthenticationError"
        ),
        "import starlette.exceptions as e; raise e.HTTPException(401)": raised(
            "HTTPException"
        ),
        "raise ExceptionGroup('all', [KeyError(), ConnectionError()])": OUTAGE,
        "raise BrokenPipeError": raised("BrokenPipeError"),
        "raise TimeoutError": raised("TimeoutError"),
        f"import requests; requests.get('{url}')": OUTAGE,
        f"import urllib.request as u; u.urlopen('{url}')": OUTAGE,
        "os.environ['MY_KEY']": UNSET,
        "assert os.getenv('EMPTY_KEY'), 'EMPTY_KEY is not set'": UNSET,
        "{}['I get HTTP 429: too many requests']": raised("KeyError"),
        "raise ValueError('cannot file: HTTP 429, rate limited')": raised("ValueError"),
        "os.getenv('DEBUG'); {}['DEBUG']": raised("KeyError"),
        "return os.getenv('OPTIONAL_KEY') or None + 1": raised("TypeError"),
        "os.getenv('MAX_ROWS'); raise ValueError('too many: set MAX_ROWS higher')": (
            raised("ValueError")
        ),
        "try: os.environ['OPTIONAL']\n    except KeyError: [][0]": raised("IndexError"),
        "del os.environ['PATH']; os.environ['PATH']": raised("KeyError"),
        "open('built/index.json')": IGNORED,
        "import built": IGNORED,
        "open('tracked.json')": raised("FileNotFoundError"),
    }
    attempts = attempt(*python_cases(folder, table), env={"EMPTY_KEY": ""})
    assert dict(zip(table, kinds(attempts), strict=True)) == table


@needs_node
def test_node(folder, attempt, closed_port):
    table = {
        "return 2;": WRONG,
        "throw new RangeError('no');": raised("RangeError"),
        "throw null;": raised("object"),
        "throw new Error('Not implemented yet');": (
            "fail",
            "missing",
            "not implemented",
        ),
        "process.exit(3);": ("fail", "crashed", "exit code 3"),
        "await new Promise(() => {});": ("fail", "timeout", "timeout"),
        "throw new Error('no luck', { cause: { response: { status: 401 } } });": (
            REFUSED
        ),
        "throw new AggregateError([new Error('HTTP 429')]);": RATE_LIMIT,
        "Promise.reject(Object.assign(new Error(), { status: 429 })); return 1;": (
            RATE_LIMIT
        ),
        f"await fetch('http://127.0.0.1:{closed_port}');": OUTAGE,
        "if (!process.env.MY_KEY) throw new Error('MY_KEY is required');": UNSET,
        "return process.env.OPTIONAL ?? undefined.name;": raised("TypeError"),
        "fs.readFileSync('built/index.json');": IGNORED,
        "await import('./built/index.js');": IGNORED,
        "fs.readFileSync('tracked.json');": raised("Error"),
    }
    attempts = attempt(*node_cases(folder, table))
    assert dict(zip(table, kinds(attempts), strict=True)) == table


@pytest.mark.parametrize(("withheld", "in_action"), [([KEY], False), ([], True)])
def test_the_remedy_for_no_key(folder, attempt, monkeypatch, withheld, in_action):
    monkeypatch.setenv("GITHUB_ACTIONS", str(in_action).lower())
    [only] = attempt(*python_cases(folder, [f"os.environ['{KEY}']"]), withheld=withheld)
    assert kinds([only]) == [UNSET]
    assert (PASS_ENV in only.outcome.hint) == bool(withheld)
    assert ("step's `env:`" in only.outcome.hint) == in_action


def test_throws_expects_only_what_it_names(folder, attempt, claude):
    folder.write("app.py", ASKS_CLAUDE)
    folder.write(
        "own.py",
        "def refuse(): raise ConnectionError\ndef stub(): raise NotImplementedError",
    )
    folder.write("files.py", "def read(path): open(path)")
    attempts = attempt(
        case("ask", ["429"], check("throws", errorType="HTTPError")),
        case(
            "ask",
            ["429"],
            check("throws", errorType="HTTPError"),
            equals(1, path="response.status_code"),
        ),
        case("ask", ["429"], check("throws", errorType="ValueError")),
        case("ask", ["429"], check("throws")),
        case("ask", ["429"], check("throws", errorType="Exception")),
        case("ask", ["400"], check("throws")),
        case("ask", ["400"], check("throws", errorType="ValueError")),
        case("own.py:refuse", [], check("throws")),
        case("own.py:stub", [], check("throws", errorType="ValueError")),
        case("files.py:read", ["built/none.txt"], check("throws")),
        env=claude.env,
    )
    unwritten = ("fail", "missing", "not implemented")
    assert kinds(attempts) == [
        PASSED,
        WRONG,
        *[RATE_LIMIT] * 3,
        PASSED,
        WRONG,
        PASSED,
        unwritten,
        PASSED,
    ]
    assert attempts[3].outcome.reason.startswith("raised HTTPError")


def test_a_check_may_look_for_a_file_that_was_not_written(folder, attempt):
    folder.write("app.py", "def export(): return 'built/out.csv'")
    exports = case(
        "export", [], check("custom", description="Writes", check="open(result).read()")
    )
    assert kinds(attempt(exports)) == [WRONG]


def test_a_mocks_error_is_never_unavailable(folder, attempt):
    bodies = [
        "os.getcwd()",
        "try: os.getcwd()\n    except OSError as error: raise RuntimeError from error",
        "try: os.getcwd()\n    except OSError: pass\n"
        "    raise ConnectionError('gave up')",
    ]
    cases = python_cases(folder, bodies)
    setup = {"mocks": [raises("os.getcwd", "ConnectionError: down")]}
    attempts = attempt(*({**each, "setup": setup} for each in cases), cases[2])
    assert kinds(attempts) == [
        *map(raised, ["ConnectionError", "RuntimeError", "ConnectionError"]),
        OUTAGE,
    ]


@needs_node
def test_a_mocks_error_in_node(folder, attempt):
    bodies = [
        "await fetch('');",
        "await fetch('').catch((error) => { throw new Error(error.message); });",
    ]
    setup = {"mocks": [raises("fetch", "RateLimitError: HTTP 429")]}
    attempts = attempt(
        *({**each, "setup": setup} for each in node_cases(folder, bodies))
    )
    assert kinds(attempts) == [raised("RateLimitError"), raised("Error")]


def test_before_and_after_the_call(folder, attempt):
    folder.write(
        "fixtures.py",
        "def down(): raise ConnectionError\ndef broken(): raise ValueError",
    )
    folder.write("keyed.py", "import os\nKEY = os.environ['MY_KEY']")
    folder.write("broken.py", "1 / 0")
    folder.write(
        "app.py",
        """
        import os

        class Client:
            def __init__(self): self.key = os.environ["MY_KEY"]
            def ask(self): ...

        def lazy(): return lambda: os.environ["MY_KEY"]
        """,
    )
    attempts = attempt(
        case("keyed.py:f"),
        case("broken.py:f"),
        case("lazy", fixtures=["down"]),
        case("lazy", fixtures=["broken"]),
        case("Client.ask"),
        case("lazy", [], check("custom", description="Asks", check="result()")),
        case("absent"),
        case("absent.py:f"),
        fixtures="fixtures.py",
    )
    missing = ("fail", "missing", "missing target")
    setups = [
        ("error", "setup", error) for error in ("ZeroDivisionError", "ValueError")
    ]
    assert kinds(attempts) == [
        UNSET,
        setups[0],
        OUTAGE,
        setups[1],
        UNSET,
        UNSET,
        missing,
        missing,
    ]
    assert attempts[0].outcome.hint == "Set the environment variable MY_KEY."


@pytest.mark.parametrize(
    "module", ["app.py", pytest.param("app.mjs", marks=needs_node)]
)
def test_an_import_that_met_an_outage_is_tried_again(folder, open_session, module):
    folder.write(
        "app.py",
        "import os\nif not os.path.exists('up'): raise ConnectionError\n"
        "def f(): return 1",
    )
    folder.write(
        "app.mjs",
        """
        import fs from "node:fs";
        if (!fs.existsSync("up")) throw new Error("HTTP 503");
        export const f = () => 1;
        """,
    )
    with open_session(case(f"{module}:f")) as session:
        assert kinds(session.ask(["case-0"], bool).values()) == [OUTAGE]
        folder.write("up", "")
        assert kinds(session.ask(["case-0"], bool).values()) == [PASSED]


def hinted(attempts):
    return [each.outcome.withheld == KEY for each in attempts]


def test_a_withheld_variable_is_named_whatever_the_cause(folder, attempt):
    look_up = f"os.getenv('{KEY}')"
    table = {
        f"{look_up}; return 2": (WRONG, True),
        "return 2": (WRONG, False),
        f"{look_up}; return 1": (PASSED, True),
        f"{look_up}; 1 / 0": (raised("ZeroDivisionError"), True),
        f"{look_up}; os._exit(1)": (("fail", "crashed", "exit code 1"), True),
        f"{look_up}; import time; time.sleep(600)": (
            ("fail", "timeout", "timeout"),
            True,
        ),
        f"os.environ.setdefault('{KEY}', 'from a file'); return 2": (WRONG, False),
    }
    attempts = attempt(*python_cases(folder, table), withheld=[KEY], timeout=3)
    assert list(zip(kinds(attempts), hinted(attempts), strict=True)) == list(
        table.values()
    )


def test_a_look_up_at_import_counts_for_every_case(folder, attempt):
    cases = python_cases(
        folder, ["return 2", "return 'text'"], f"import os\nos.getenv('{KEY}')"
    )
    cases[1]["assertions"] = [check("llm-rubric", rubric="tone", criteria=["kind"])]
    wrong, waiting = attempt(*cases, withheld=[KEY])
    assert wrong.outcome.withheld == waiting.outcome.withheld == KEY


@needs_node
def test_a_withheld_variable_in_node(folder, attempt):
    bodies = [
        f"return process.env.{KEY} ?? 2;",
        "return 2;",
        f"process.exit(process.env.{KEY} ?? 1);",
    ]
    assert hinted(attempt(*node_cases(folder, bodies), withheld=[KEY])) == [
        True,
        False,
        True,
    ]


@pytest.mark.parametrize("language", ["python", pytest.param("node", marks=needs_node)])
def test_a_form_that_hides_part_of_its_value_is_marked(folder, attempt, language):
    if language == "python":
        preamble = (
            "class Shown:\n    def __str__(self): return 'a … z'\n"
            "class Secret: _data = 1"
        )
        values = ["{'a': [float('nan'), {}]}", "[Shown()]", "{'a': Secret()}"]
        cases = python_cases(folder, [f"return {value}" for value in values], preamble)
    else:
        values = [
            "{ a: [NaN, {}] }",
            "[Promise.resolve(1)]",
            "{ a: new (class { #data = 1 })() }",
        ]
        cases = node_cases(folder, [f"return {value};" for value in values])
    rubric = {"assertions": [check("llm-rubric", rubric="tone", criteria=["kind"])]}
    attempts = attempt(*(each | rubric for each in cases))
    assert [each.submission.is_partial for each in attempts] == [False, True, True]
    assert attempts[2].submission.output == [{"a": {}}]
