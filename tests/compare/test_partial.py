"""`compare` with suites' names and filters, for the edit loop."""

import pytest

from tests.compare.shortcuts import copy_frozen
from tests.in_process import cli
from tests.projects import BROKEN, GOOD, SUITE, changes, compare, doubling_suite


@pytest.fixture
def broken(repo):
    """Of two frozen suites, `maths` regresses on `d2`."""
    suites = {SUITE: doubling_suite(), "fixtures/small.json": doubling_suite(size=1)}
    copy_frozen(
        repo, {".gitignore": "__pycache__/\n", "app.py": GOOD, **suites}, *suites
    )
    repo.git("switch", "-qc", "work")
    repo.write("app.py", BROKEN)
    return repo


def test_only_what_is_named_runs(broken):
    done = compare(broken, SUITE, "--id", "d2", code=1)
    [suite] = done.json["suites"]
    assert (suite["name"], suite["size"]) == ("maths", 1)
    assert changes(done) == {"d2": "regressed"}
    assert done.json["method"]["partial"] is True
    assert f"compare {SUITE} --id d2 --base" in done.json["method"]["reproduce"]


@pytest.mark.parametrize("options", [["small"], ["--id", "d1"]])
def test_a_pass_says_that_it_is_partial(broken, options):
    done = cli(broken, "compare", *options, "--format", "markdown", code=0)
    first_line = done.stdout.splitlines()[0]
    assert "partial" in first_line
    assert "✅" not in first_line


def test_it_is_never_published_or_merged_as_the_gate(broken):
    compare(broken, "small", "--output", "../partial.json", code=0)
    summary = broken.path.parent / "summary.md"
    env = {"GITHUB_STEP_SUMMARY": str(summary)}
    refused = cli(broken, "publish", "../partial.json", env=env, code=2)
    assert "partial-result" in refused.text
    assert not summary.exists()
    assert "--shard" in cli(broken, "compare", "small", "--shard", "1/2", code=2).text

    compare(broken, "--shard", "1/2", "--output", "../shard.json")
    cli(broken, "report", "../shard.json", "../partial.json", code=4)


def test_a_name_or_a_value_that_nothing_has(broken):
    assert "Did you mean `maths`?" in cli(broken, "compare", "math", code=2).text
    assert "no case has the tag" in cli(broken, "compare", "--tag", "x", code=2).text
    assert "--base main" in cli(broken, "compare", "main", code=2).text


def test_a_suite_that_is_left_out_is_still_verified(broken):
    broken.write(SUITE, doubling_suite(size=1))
    compare(broken, "small", code=3)
