import argparse
import ast
import json
from pathlib import Path

import pytest

from evalharness.cli.draft import draft_command
from evalharness.findings import InputError
from tests.fake_anthropic import KEY, FakeAnthropic, error, message
from tests.sessions import lend_esbuild, needs_esbuild
from tests.support import equals, scenario

SHOP = '''
    def split(amount: int, parts: int) -> list[int]:
        """Share an amount out.

        >>> split(10, 3)
        [4, 3, 3]
        >>> sum(split(7, 2))
        7

        Raises:
            ValueError: If `parts` is less than 1.
        """
        if parts < 1:
            raise ValueError("no parts")
        return [amount // parts + (index < amount % parts) for index in range(parts)]


    class Mailbox:
        @staticmethod
        async def domain(email: str) -> str:
            return email.split("@")[1]
'''


@pytest.fixture
def run(folder, monkeypatch, capsys):
    def run(*modules, to=None, llm=False):
        code = draft_command.run(
            argparse.Namespace(modules=modules, to=to and Path(to), llm=llm)
        )
        return code, "".join(capsys.readouterr())

    folder.write("shop.py", SHOP)
    monkeypatch.chdir(folder.path)
    return run


@pytest.fixture
def claude(monkeypatch):
    with FakeAnthropic() as server:
        for name, value in server.env.items():
            monkeypatch.setenv(name, value)
        yield server


def saved(folder, name):
    return json.loads(folder.read(f"fixtures/{name}.json"))["scenarios"]


def test_a_draft_validates_runs_and_catches_a_planted_bug(repo):
    repo.write("src/shop.py", SHOP)
    done = repo.cli("draft", "shop", code=0)
    assert "Wrote 4 scenarios to fixtures/shop.json." in done.stdout
    assert repo.cli("validate", "--format", "json", code=0).rules == []
    repo.cli("run", code=0)
    repo.freeze("fixtures/shop.json")
    repo.git("checkout", "-q", "-b", "bug")
    repo.write("src/shop.py", SHOP.replace("index < amount", "index <= amount"))
    cases = repo.cli("compare", "--format", "json", code=1).json["suites"][0]["cases"]
    regressed = [case["id"] for case in cases if case["change"] == "regressed"]
    assert regressed == ["shop-split-example", "shop-split-example-2"]


def test_nothing_of_the_modules_runs(run, folder):
    docstring = ">>> f(open('ran', 'w'))\n1\n>>> f(2)\n5"
    folder.write(
        "app.py", f"open('ran', 'w')\ndef f(x):\n    {docstring!r}\n    return 6"
    )
    run("app.py")
    assert not (folder.path / "ran").exists()
    assert [each["assertions"] for each in saved(folder, "app")] == [[equals(5)]]


def test_re_exports_are_followed_and_private_names_left_out(run, folder):
    folder.write(
        "pkg/__init__.py",
        "from ._impl import a, _b\nfrom pkg.more import *\nfrom os import getcwd\n",
    )
    folder.write(
        "pkg/_impl.py",
        "import pkg\ndef a() -> int: ...\ndef _b() -> int: ...\ndef c() -> int: ...",
    )
    folder.write(
        "pkg/more.py",
        "from . import a\n__all__ = ['d']\ndef d() -> int: ...\ndef e() -> int: ...",
    )
    folder.write("pkg/test_more.py", "def test_d() -> int: ...")
    run("pkg")
    targets = [
        (each["target"]["module"], each["target"]["function"])
        for each in saved(folder, "pkg")
    ]
    assert targets == [("pkg/_impl.py", "a"), ("pkg/more.py", "d")]


def test_ids_stay_unique_and_valid_whatever_the_names(run, folder):
    folder.write(
        "日本.py",
        "def getURL() -> int: ...\ndef get_url() -> int: ...\n"
        "def 名前() -> int: ...\ndef i18n() -> int: ...",
    )
    run("日本.py")
    ids = [each["id"] for each in saved(folder, "module")]
    assert ids == [
        "module-get-url-returns",
        "module-get-url-returns-2",
        "module-returns",
        "module-i18n-returns",
    ]


@pytest.mark.parametrize(
    ("module", "options", "expected"),
    [
        ("shop.py", {"to": "taken.json"}, "already there"),
        ("shop.py", {"to": "taken.json", "llm": True}, "already there"),
        ("shop.py", {"to": "spec.yaml"}, "ends in .json"),
        ("shopp.py", {}, "not a file, folder or module"),
        ("..", {}, "outside the project"),
        ("taken.json", {}, "holds no Python"),
        ("broken.py", {}, r"broken.py:2:\d+: syntax"),
        ("binary.py", {}, "syntax"),
        ("empty.py", {}, "nothing to write"),
        ("cart.ts", {}, "Add --llm"),
    ],
)
def test_a_refusal_writes_and_spends_nothing(
    run, folder, claude, module, options, expected
):
    files = {
        "taken.json": "mine",
        "broken.py": "x = 1\ndef f(:",
        "binary.py": b"\0\xff",
        "empty.py": "",
        "cart.ts": "",
    }
    for name, content in files.items():
        folder.write(name, content)
    with pytest.raises(InputError, match=expected):
        run(module, **options)
    assert folder.read("taken.json") == "mine"
    assert not (folder.path / "fixtures").exists()
    assert not claude.calls


def test_llm_adds_valid_scenarios_and_says_why_it_drops_the_rest(run, folder, claude):
    def written(case_id, function="split", assertion=None, module="shop.py", **extra):
        return json.dumps(
            scenario(
                case_id,
                function,
                [0, 1],
                assertion or equals([0]),
                module=module,
                **extra,
            )
        )

    replies = [
        written("shop-split-example", name=f"Sent {KEY}"),
        "{not json",
        "[]",
        written("b", assertion={"type": "equal"}),
        written("c", "invented"),
        written("d", module="other.py"),
        written("e", assertion={"type": "custom", "description": "x", "check": "True"}),
        written("f", setup={"fixtures": ["db"]}),
    ]
    claude.respond = lambda call: message({"scenarios": replies})
    code, text = run("shop.py", llm=True)
    assert code == 0
    assert text.count(": skipped: ") == 7
    assert all(
        why in text
        for why in (
            "not valid JSON",
            "unknown type",
            "`invented`",
            "another file",
            "`custom`",
        )
    )
    assert "1 call, 0 cached, 100 tokens in" in text
    last = saved(folder, "shop")[-1]
    assert (last["id"], last["name"], last["tags"]) == (
        "shop-split-example-3",
        "Sent ***",
        ["model-written"],
    )
    assert json.loads(claude.calls[0].message)["targets"] == [
        "split",
        "Mailbox",
        "Mailbox.domain",
    ]


def test_llm_drafts_typescript_and_keeps_what_it_got_when_a_file_fails(
    run, folder, claude
):
    for name in ("cart", "tax"):
        folder.write(f"web/{name}.ts", "export const total = (prices: number[]) => 0;")
    good = message(
        {
            "scenarios": [
                json.dumps(
                    scenario("empty", "total", [[]], equals(0), module="web/cart.ts")
                )
            ]
        }
    )
    claude.respond = lambda call: (
        good if "cart.ts" in call.message else message("", "refusal")
    )
    code, text = run("web", llm=True)
    assert code == 4
    assert "web/tax.ts: no-draft: the model's reply was a refusal" in text
    assert [each["id"] for each in saved(folder, "web")] == ["empty"]


@needs_esbuild
def test_a_typescript_draft_runs_and_catches_a_planted_bug(repo, claude):
    lend_esbuild(repo)
    source = (
        "import { rate } from './tax.js'; "
        "export const gross = (net: number) => net * (1 + rate());"
    )
    repo.write("web/cart.ts", source)
    repo.write(
        "web/tax.ts", "export function rate(): number { throw new Error('offline'); }"
    )
    mocks = [
        {"target": "web/tax.ts.rate", "returnValue": 0.5}
    ]  # as the prompt says to write it
    written = scenario(
        "taxed", "gross", [10], equals(15), module="web/cart.ts", setup={"mocks": mocks}
    )
    claude.respond = lambda call: message({"scenarios": [json.dumps(written)]})
    repo.cli("draft", "web/cart.ts", "--llm", code=0)
    repo.cli("run", code=0)
    repo.write("web/cart.ts", source.replace("1 +", "1 -"))
    assert "expected 15, got 5" in repo.cli("run", code=1).text


@pytest.mark.parametrize(
    ("key", "expected"), [("", "no API key"), (KEY, "answered 401")]
)
def test_llm_with_no_answer_writes_nothing(
    run, folder, claude, monkeypatch, key, expected
):
    monkeypatch.setenv("ANTHROPIC_API_KEY", key)
    claude.respond = lambda call: error(401)
    with pytest.raises(InputError, match=f"{expected}.*\n.*Set ANTHROPIC_API_KEY"):
        run("shop.py", llm=True)
    assert not (folder.path / "fixtures").exists()


def test_a_helper_is_read_once_however_many_functions_reach_it(
    run, folder, monkeypatch
):
    callers = (
        f'def f{n}():\n    """\n    >>> f{n}()\n    1\n    """\n    return _shared()\n'
        for n in range(20)
    )
    folder.write("wide.py", "".join(callers) + "def _shared():\n    return marker()\n")
    read, unparse = [], ast.unparse
    monkeypatch.setattr(
        ast, "unparse", lambda node: read.append(unparse(node)) or read[-1]
    )
    run("wide.py")
    assert (len(saved(folder, "wide")), read.count("marker")) == (20, 1)
