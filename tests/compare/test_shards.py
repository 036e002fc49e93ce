import pytest

from tests.compare.shortcuts import compare_serially
from tests.in_process import cli
from tests.projects import answer, search_project


@pytest.fixture
def shards(repo, tmp_path):
    """Query 0 is lost and query 1 gained, in different shards; query 5 is lost too."""
    search_project(repo, "keyword_baseline = true\ngate = { max_drop = 0.15 }", size=7)
    answer(repo, 7, q1=[])
    repo.commit()
    repo.git("branch", "-f", "main")
    answer(repo, 7, q0=[], q5=["file1.py"])
    repo.commit()
    files = [tmp_path / "shards" / f"{index}.json" for index in (1, 2, 3)]
    for index, file in enumerate(files, 1):
        compare_serially(repo, "--shard", f"{index}/3", "--output", file, code=0)
    return files


def report(repo, *files, code):
    return cli(repo, "report", *files, "--format", "json", code=code)


def without_timings(result):
    for suite in result["suites"]:
        for side in filter(None, (suite.get("base"), suite["head"])):
            untimed = suite["size"] - len(side.pop("latency")["by_case"])
            assert untimed in (0, 1, 3)  # each start's first query, if it has more
    return result


def test_three_shards_give_what_one_run_gives_and_no_other_set_will_do(repo, shards):
    whole = without_timings(compare_serially(repo, code=0).json)
    assert without_timings(report(repo, *reversed(shards), code=0).json) == whole
    assert without_timings(report(repo, shards[0].parent, code=0).json) == whole

    first, second, third = shards
    assert report(repo, first, second, code=4).rules == ["shard-missing"]
    assert report(repo, first, code=4).rules == ["shard-missing"]
    assert report(repo, first, second, second, third, code=4).rules == [
        "shard-repeated"
    ]
    repo.commit("Another commit")
    compare_serially(repo, "--shard", "3/3", "--output", third)
    assert report(repo, *shards, code=4).rules == ["shard-mismatch", "shard-missing"]


def test_the_gate_is_on_the_whole(repo, tmp_path):
    search_project(repo, "gate = { min = { top1 = 0.9 } }", size=2)
    answer(repo, 2, q0=[])
    for command in ("compare", "run"):
        files = [tmp_path / f"{index}.json" for index in (1, 2, 3)]  # one is empty
        for index, file in enumerate(files, 1):
            cli(repo, command, "--shard", f"{index}/3", "--output", file, code=0)
        whole = cli(repo, command, "--format", "json", code=1)
        assert without_timings(report(repo, *files, code=1).json) == without_timings(
            whole.json
        )


@pytest.mark.parametrize("shard", ["0/3", "4/3", "3", "a/b", "1/0"])
def test_a_bad_shard(folder, shard):
    assert "such as 2/3" in folder.cli("run", "--shard", shard, code=2).stderr
