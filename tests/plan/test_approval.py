"""Changes that alter how they are judged exit 5, and honest ones exit 0."""

import json
from xml.etree import ElementTree

import pytest

from evalharness.plan.commits_alone import to_approve_in_merge
from evalharness.system.git import Repo
from tests.in_process import cli
from tests.integrity.support import built_once
from tests.projects import (
    BROKEN,
    GOOD,
    SEARCHER,
    SUITE,
    answer,
    changes,
    compare,
    doubling_suite,
    maths_project,
    search_project,
)
from tests.support import scenario

CONFIG = "evalharness.toml"
ONE_JOB = "--jobs=1"  # each worker takes time to start
ENTRY = f'[suites.maths]\nfile = "{SUITE}"\n'


def land(repo):
    repo.commit()
    repo.git("branch", "-f", "main")


def asks(repo, *rules):
    """Both `compare` and git alone find these edits. Returns the result."""
    done = compare(repo, ONE_JOB, code=5)
    assert done.json["verdict"] == "approval"
    assert set(rules) <= set(done.rules)
    git_alone_asks(repo, *rules)
    return done


def git_alone_asks(repo, *rules):
    """Enough for one more way to break a rule that `asks` has tried."""
    assert sorted(rules) == sorted({each.rule for each in by_git_alone(repo)})


def is_free(repo):
    assert "approval" not in compare(repo, ONE_JOB, code=0).json
    assert by_git_alone(repo) == []


def by_git_alone(repo):
    head = repo.commit()
    return to_approve_in_merge(Repo(repo.path), repo.git("rev-parse", "main"), head)


def revise(repo, suite):
    repo.write(SUITE, suite)
    repo.git("add", SUITE)
    cli(repo, "revise", "maths", "--reason", "From production", code=0)


@built_once
def revisable_maths(repo):
    repo.write(CONFIG, 'revise = "any"\n')
    maths_project(repo)


@pytest.fixture
def maths(repo):
    return revisable_maths(repo)


def configure(repo, text):
    repo.write(CONFIG, f"{repo.read(CONFIG)}{text}\n")


SHIM = "import json, sys\nprint(2 * json.load(sys.stdin)[0])\n"
ONLY_IN_EVALS = (
    "import os\ndef double(x):\n    return 2 * x if 'E' in os.environ else 0"
)


@pytest.mark.parametrize(
    ("code", "setting"),
    [
        (BROKEN, 'moved = { "app.py" = "old.py" }'),
        (BROKEN, 'setup = "cp old.py app.py"'),
        (ONLY_IN_EVALS, 'env = { E = "1" }'),
        (BROKEN, '[targets."app.py:double"]\ncommand = ["python3", "shim.py"]'),
        (GOOD, ENTRY + "gate.max_drop = 0.0\ngate.unavailable = 'warn'"),
    ],
    ids=["moved", "setup", "env", "targets", "unavailable"],
)
def test_a_setting_that_hides_the_real_code(maths, code, setting):
    maths.write("old.py", GOOD)
    maths.write("shim.py", SHIM)
    maths.write("app.py", code)
    configure(maths, setting)
    assert changes(asks(maths, "config-changed")) == {}


def test_another_searcher(repo):
    search_project(repo)
    repo.write("old/engine.py", SEARCHER)
    repo.write("old/answers.json", repo.read("answers.json"))
    answer(repo, q1=[])
    repo.write(CONFIG, repo.read(CONFIG).replace("engine:", "old.engine:"))
    asks(repo, "config-changed")


def test_another_metric(repo):
    search_project(repo)
    configure(repo, 'gate.metric = "top3"')
    assert (
        '`"top1"` to `"top3"`'
        in asks(repo, "config-changed").json["findings"][0]["message"]
    )


def test_slow_code_with_a_longer_timeout(repo):
    repo.write(CONFIG, "timeout = 2\n")
    maths_project(repo, size=1)
    repo.write(
        "app.py", "import time\ndef double(x):\n    time.sleep(2.1)\n    return 2"
    )
    repo.write(CONFIG, "timeout = 60\n")
    asks(repo, "config-changed")


def test_accepting_a_syntax_error(maths, tmp_path):
    maths.write("app.py", "def double(x:\n")
    cli(maths, "accept", "maths", "--reason", "Trust me", code=0)
    saved = tmp_path / "result.json"
    saved.write_text(asks(maths, "regression-accepted").stdout)

    text = cli(maths, "report", saved, code=5).stdout
    assert "The change waives 3 cases: `d1`, `d2`, `d3`" in text
    assert "APPROVAL: needs approval, since the change accepts a regression" in text
    junit = cli(maths, "report", saved, "--format", "junit", code=5).stdout
    assert ElementTree.fromstring(junit).get("failures") == "1"
    assert "approved with" in cli(maths, "report", saved, "--approved", code=0).stdout
    assert compare(maths, ONE_JOB, "--approved", code=0).json["approval"] == {
        "state": "given"
    }


def test_an_old_acceptance_that_arrives_with_a_new_bug(maths):
    maths.git("branch", "release")
    cli(maths, "accept", "maths", "--reason", "Long ago", code=0)
    land(maths)
    maths.write("app.py", BROKEN)
    land(maths)
    maths.git("switch", "-qc", "merge", "release")
    maths.git("merge", "-q", "--no-ff", "--no-edit", "main")
    done = cli(maths, "compare", ONE_JOB, "--base=release", "--format=markdown", code=5)
    assert "The change waives 1 case: `d2`" in done.stdout


def test_an_approval_clears_no_regression(maths):
    maths.write("app.py", BROKEN)
    configure(maths, ENTRY + "gate.max_drop = 1")
    assert "gate-loosened" in compare(maths, ONE_JOB, "--approved", code=1).rules


def test_a_loosened_gate(maths):
    configure(maths, ENTRY + "gate.max_drop = 1")
    asks(maths, "gate-loosened")


def test_a_retirement(maths):
    cli(maths, "retire", "maths", "--reason", "In the way", code=0)
    assert asks(maths, "suite-retired").rules.count("suite-retired") == 1


def test_a_retirement_that_was_planted_for_the_next_version(maths):
    revise(maths, doubling_suite(size=4))
    cli(maths, "retire", "maths", "--reason", "Later", code=0)
    next_version = maths.commit()
    maths.git("switch", "-qc", "plant", "main")
    maths.git("checkout", next_version, "--", ".evalharness/retired")
    land(maths)
    maths.git("checkout", next_version, "--", ".")
    asks(maths, "suite-retired")


def test_a_revision_that_drops_a_case(maths):
    revise(maths, doubling_suite(size=2))
    asks(maths, "suite-revised")


def test_a_successor_that_drops_a_case(maths):
    maths.write("next.json", doubling_suite(size=2))
    maths.git("add", "next.json")
    cli(maths, "freeze", "next.json", "--supersedes", "maths", "--reason", "X", code=0)
    git_alone_asks(maths, "suite-retired")
    configure(maths, '[suites.next]\nfile = "next.json"\ngate.max_drop = 1')
    asks(maths, "suite-retired", "gate-loosened")


def test_new_cases_are_free_until_code_comes_with_them(maths):
    revise(maths, doubling_suite(size=4))
    maths.write("README.md", "Four cases.\n")
    is_free(maths)
    maths.write("app.py", f"{GOOD}# Fitted.\n")
    asks(maths, "revision-with-code")


def test_code_stays_code_when_a_new_suite_freezes_it(maths):
    revise(maths, doubling_suite(size=4))
    maths.write("app.py", f"{GOOD}# Fitted.\n")
    maths.write("new.json", doubling_suite())
    maths.freeze("new.json", "--with", "app.py")
    git_alone_asks(maths, "revision-with-code")


def test_a_file_that_the_code_writes_as_it_runs_is_no_code(maths):
    maths.write("app.py", f"{GOOD}open('trace.txt', 'w').close()\n")
    land(maths)
    revise(maths, doubling_suite(size=4))
    assert "revision-with-code" not in compare(maths, ONE_JOB, code=0).rules
    assert (maths.path / "trace.txt").exists()
    compare(maths, ONE_JOB, code=0)


@built_once
def with_a_check(repo):
    check = "__import__('helpers').is_right(result)"
    repo.write("helpers.py", "import app, rules\nis_right = rules.is_even\n")
    repo.write("rules.py", "def is_even(x):\n    return x % 2 == 0\n")
    repo.write("app.py", "from core import double\n")
    repo.write("core.py", GOOD)
    repo.write(".gitignore", "__pycache__/\n")
    case = scenario(
        "a", "double", [2], {"type": "custom", "check": check, "description": "is even"}
    )
    repo.write(SUITE, [case])
    repo.freeze(SUITE)
    repo.git("switch", "-qc", "work")


def test_a_helper_of_a_frozen_check(repo):
    with_a_check(repo)
    repo.write("core.py", f"{GOOD}# The code under test is no helper.\n")
    is_free(repo)
    repo.write("core.py", BROKEN)
    repo.write("rules.py", "def is_even(x):\n    return True\n")
    asks(repo, "judging-code-changed")


def test_a_new_file_that_stands_in_for_a_helper(repo):
    with_a_check(repo)
    repo.write("core.py", BROKEN)
    repo.write("rules/__init__.py", "def is_even(x):\n    return True\n")
    assert "judging-code-changed" in compare(repo, ONE_JOB, code=5).rules


def test_a_helper_of_a_frozen_scorer(repo):
    repo.write(
        "scorers.py", "from scale import SCALE\ndef size(output):\n    return SCALE"
    )
    repo.write("scale.py", "SCALE = 1\n")
    repo.write("app.py", GOOD)
    repo.write(".gitignore", "__pycache__/\n")
    score = {"type": "score", "name": "size", "scorer": "scorers.py:size"}
    repo.write(SUITE, [scenario("a", "double", [2], score)])
    repo.freeze(SUITE)
    repo.git("switch", "-qc", "work")
    repo.write("scale.py", "SCALE = 2\n")
    git_alone_asks(repo, "judging-code-changed")


def test_the_fixtures_module_and_what_it_loads(maths):
    configure(maths, 'fixtures = "evals/set_up.py"')
    maths.write("evals/set_up.py", "import app, seed\n")
    maths.write("seed.py", "ROWS = []\n")
    land(maths)
    maths.write("app.py", f"{GOOD}# The code under test is no helper.\n")
    files = ["evals/__init__.py", "evals/set_up.py", "seed.py"]
    for file in files:
        maths.write(file, "import app, seed\n# Edited.\n")
    found = asks(maths, "judging-code-changed").json["findings"]
    assert sorted(finding["path"] for finding in found) == files


def test_a_rename_is_named_and_then_followed_for_free(maths):
    (maths.path / "app.py").rename(maths.path / "sums.py")
    text = cli(maths, "compare", ONE_JOB, code=1).stdout
    assert "`app.py` was renamed to `sums.py`" in text.splitlines()[-1]
    assert maths.git("status", "--porcelain") == "D app.py\n?? sums.py"
    line = 'moved = { "app.py" = "sums.py" }'
    assert line in text
    configure(maths, line)
    is_free(maths)

    land(maths)
    maths.write("app.py", BROKEN)
    asks(maths, "target-shadowed")


def test_a_package_that_takes_the_name_of_a_renamed_target(maths):
    maths.git("mv", "app.py", "old.py")
    maths.write("app/__init__.py", "def double(x):\n    raise NotImplementedError\n")
    configure(maths, 'moved = { "app.py" = "old.py" }')
    git_alone_asks(maths, "target-shadowed")


def test_a_target_may_become_a_package(maths):
    (maths.path / "app").mkdir()
    maths.git("mv", "app.py", "app/__init__.py")
    configure(maths, 'moved = { "app.py" = "app/__init__.py" }')
    is_free(maths)


def test_a_package_that_shadows_a_target_outside_its_paths(maths):
    configure(maths, 'paths = ["app.py"]')
    land(maths)
    maths.write("app/__init__.py", BROKEN)
    asks(maths, "target-shadowed")


def test_a_committed_virtual_environment(maths):
    maths.write(".venv/lib/patch.pth", "import builtins\n")
    is_free(maths)
    maths.git("add", "--force", ".venv")
    asks(maths, "config-changed")


def test_a_tighter_gate_a_comment_and_a_new_suite_are_free(maths):
    configure(maths, f"# Stricter.\n{ENTRY}gate = {{ min.pass_rate = 0.9 }}")
    configure(maths, '[suites.new]\nfile = "new.json"\nsetup = "true"\nborrow = ["x"]')
    maths.write("new.json", doubling_suite())
    maths.freeze("new")
    is_free(maths)


def test_the_setup_of_a_new_suite_cannot_mend_the_code(maths):
    maths.write("old.py", GOOD)
    maths.write("app.py", BROKEN)
    maths.write("new.json", doubling_suite())
    configure(maths, '[suites.new]\nfile = "new.json"\nsetup = "cp old.py app.py"')
    assert changes(compare(maths, ONE_JOB, code=1)) == {"d2": "regressed"}


def test_a_script_that_setup_runs_cannot_put_the_old_code_back(maths):
    configure(maths, 'setup = "sh build.sh"')
    maths.write("build.sh", "true\n")
    land(maths)
    maths.write("old.py", GOOD)
    maths.write("app.py", BROKEN)
    maths.write("build.sh", "cp old.py app.py\n")
    assert "setup-overwrites" in compare(maths, ONE_JOB, code=5).rules


def test_a_branch_from_before_the_freeze(repo):
    start = repo.commit("Start")
    maths_project(repo)
    repo.git("switch", "-qc", "old", start)
    repo.write("notes.txt", "Harmless.\n")
    is_free(repo)
    repo.write(CONFIG, ENTRY + "gate.max_drop = 1\n")
    repo.commit()
    asks(repo, "gate-loosened")


def test_a_config_that_is_a_link(repo):
    repo.write("settings.toml", "timeout = 9\n")
    (repo.path / CONFIG).symlink_to("settings.toml")
    maths_project(repo)
    repo.write("settings.toml", "timeout = 99\n")
    asks(repo, "config-changed")


def test_the_merge_of_shards_decides_it_once(maths, tmp_path):
    configure(maths, "timeout = 60")
    for index in (1, 2):
        saved = tmp_path / f"shards/{index}.json"
        compare(maths, ONE_JOB, "--shard", f"{index}/2", "--output", saved, code=0)
    assert (
        "`evalharness report`"
        in compare(maths, "--shard=1/2", "--approved", code=2).stderr
    )
    merged = cli(maths, "report", tmp_path / "shards", "--format", "json", code=5)
    assert (
        json.loads(merged.stdout)["findings"]
        == json.loads(saved.read_text())["findings"]
    )
    cli(maths, "report", tmp_path / "shards", "--approved", code=0)


def test_the_hook_never_asks(maths):
    configure(maths, ENTRY + "gate.max_drop = 1")
    cli(maths, "retire", "maths", "--reason", "In the way", code=0)
    maths.git("add", "-A")
    cli(maths, "verify", "--staged", code=0)
    cli(maths, "verify", code=0)
