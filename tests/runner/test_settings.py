"""`env` and `run --set`."""

import pytest

from tests.in_process import cli
from tests.projects import SUITE, changes, compare
from tests.support import equals, query, scenario

APP = 'import os\ndef f(name):\n    return os.environ.get(name, "unset")\n'


def expecting(**variables):
    cases = [
        scenario(name.lower().replace("_", "-"), "f", [name], equals(value))
        for name, value in variables.items()
    ]
    return {"scenarios": cases}


def run(folder, *options, code=None, **keywords):
    return cli(folder, "run", "--format", "json", *options, code=code, **keywords)


def test_a_suite_adds_to_the_top_level_and_both_beat_the_shell(folder):
    folder.write("app.py", APP)
    folder.write(SUITE, expecting(MODEL="large", HEAT="0.2", CACHE="false"))
    config = f"""
        env = {{ MODEL = "small", HEAT = 0.2, CACHE = false }}
        [suites.maths]
        file = "{SUITE}"
        env = {{ MODEL = "large" }}
    """
    folder.write("evalharness.toml", config)
    done = run(folder, env={"HEAT": "1"}, code=0)
    expected = {"MODEL": "large", "HEAT": "0.2", "CACHE": "false"}
    assert done.json["suites"][0]["env"] == expected


def test_it_reaches_setup_searchers_commands_and_node(folder):
    folder.write("right.py", "")
    folder.write("search.json", {"queries": [query(1, "q", "right")]})
    folder.write(
        "engine.py", "import os\nsearch = lambda *_, **__: [os.environ['FILE']]"
    )
    folder.write("app.mjs", "export const f = () => process.env.FILE;")
    cases = [
        scenario("node", "f", [], equals("right.py"), module="app.mjs"),
        {"id": "named", "target": {"name": "t"}, "assertions": [equals("right.py")]},
    ]
    folder.write(SUITE, {"scenarios": cases})
    config = """
        env = { FILE = "right.py" }
        setup = "echo $FILE $OWN >> setup.txt"
        targets.t.command = ["sh", "-c", "printf $FILE"]
        [suites.command]
        file = "search.json"
        searcher = { command = ["sh", "-c", "echo $FILE", "{query}"] }
        [suites.python]
        file = "search.json"
        searcher = { python = "engine:search" }
        env = { OWN = "own" }
    """
    folder.write("evalharness.toml", config)
    suites = run(folder, code=0).json["suites"]
    assert [case["head"]["status"] for s in suites for case in s["cases"]] == [
        "pass"
    ] * 4
    assert folder.read("setup.txt") == "right.py\nright.py own\n"


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ('env = { MODEL = "unset" }', 'env = { MODEL = "tiny" }'),
        (None, 'env = { MODEL = "tiny" }'),
        ("", f'[suites.maths]\nfile = "{SUITE}"\nenv = {{ MODEL = "tiny" }}'),
    ],
)
def test_a_change_of_model_is_measured(repo, before, after):
    repo.write("app.py", APP)
    repo.write(SUITE, expecting(MODEL="unset"))
    if before is not None:
        repo.write("evalharness.toml", before)
    repo.freeze(SUITE)
    repo.write("evalharness.toml", after)
    done = compare(repo, code=1)
    assert changes(done) == {"model": "regressed"}
    assert done.json["suites"][0]["env"] == {"MODEL": "tiny"}


def test_set_overrides_for_one_run_and_the_result_says_so(folder):
    folder.write("app.py", APP)
    folder.write(SUITE, expecting(MODEL="1.10", OTHER="a=b c", KEPT="yes"))
    folder.write("evalharness.toml", 'env = { MODEL = "small", KEPT = "yes" }')
    overrides = {"env.MODEL": "1.10", "env.OTHER": "a=b c", "timeout": "60"}
    options = [f"--set={key}={value}" for key, value in overrides.items()]

    method = run(folder, *options, code=0).json["method"]

    assert method["overrides"] == overrides
    folder.call("sh", "-c", method["reproduce"], code=0)
    assert (
        "--set env.MODEL=1.10" in cli(folder, "run", *options).stdout.splitlines()[-1]
    )


def test_set_reaches_into_a_searcher(folder):
    folder.write("right.py", "")
    folder.write("fixtures/search.json", {"queries": [query(1, "q", "right")]})
    folder.write("evalharness.toml", 'searcher = { command = ["false", "{query}"] }')
    done = run(
        folder,
        "--set",
        'searcher.command=["sh", "-c", "echo right.py", "{query}"]',
        code=0,
    )
    assert done.json["suites"][0]["head"]["metrics"]["top1"] == 1


def test_secrets_are_masked_wherever_an_override_sets_them(repo):
    repo.write("app.py", APP)
    repo.write(SUITE, expecting(API_KEY="other"))
    ran = repo.cli(
        "run",
        "--format=json",
        "--set=env.API_KEY=third-hidden",
        '--set=env={URL="postgres://me:fourth-hidden@db/x"}',
        '--set=searcher={command=["search", "{query}", "--api-key", "fifth-hidden"]}',
        "--set=setup=TOKEN=sixth-hidden true",
    )
    assert "hidden" not in ran.text
    assert "--api-key" in ran.text
    assert ran.json["suites"][0]["env"]["API_KEY"] == "***"


@pytest.mark.parametrize(
    ("override", "said"),
    [
        ("timeout", "should be KEY=VALUE"),
        ("timout=5", "Did you mean `timeout`?"),
        ("MODEL=large", "--set env.MODEL=VALUE"),
        ("gate.max_drop=1", "`gate` is not one of the keys that say how to run"),
        ("timeout=soon", "--set: invalid-value: `timeout` should be a number"),
        ("env=large", "`env` should be an object"),
        ("env.A-B=1", "should be the name of one variable"),
        ("env.EVALHARNESS_SIDE_TREES=x", "keeps for itself"),
    ],
)
def test_a_bad_override(folder, override, said):
    folder.write(SUITE, expecting(A="b"))
    assert said in folder.cli("run", "--set", override, code=2).text
