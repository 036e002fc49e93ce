"""Suites that share one score and one gate."""

from dataclasses import replace

import pytest

from evalharness.gate.concluding import conclude
from evalharness.report import markdown
from evalharness.results import GroupResult
from evalharness.terms import Gate
from tests.compare.shortcuts import SAVED, compare_serially, copy_frozen, saved_report
from tests.in_process import cli
from tests.projects import SEARCHER, case, result_of
from tests.support import query

CONFIG = "evalharness.toml"
SIZE = 4


def rank(repo, **ranks):
    """Suite `sN` finds the right file of each query at these ranks, or at 2."""
    answers = {}
    for suite in range(20):
        for number, place in enumerate(ranks.get(f"s{suite}", [2] * SIZE)):
            wrong = [f"wrong{n}.py" for n in range(1, place)]
            answers[f"s{suite} q{number}"] = [*wrong, "right.py"]
    repo.write("answers.json", answers)


def start(repo, suites=3, gate="", entries="", searcher=SEARCHER, size=SIZE):
    names = [f"s{number}" for number in range(suites)]
    files = {}
    for name in names:
        queries = [query(n, f"{name} q{n}", "right.py") for n in range(size)]
        files[f"fixtures/{name}.json"] = {"queries": queries}
    copy_frozen(repo, files, *names)
    repo.write(".gitignore", "__pycache__/\n*.out\n")
    repo.write("right.py", "")
    repo.write("engine.py", searcher)
    rank(repo)
    group = f'[groups.all]\nsuites = {names}\ngate.metric = "mrr"\n{gate}\n'
    repo.write(CONFIG, f'searcher = {{ python = "engine:search" }}\n{group}{entries}')
    repo.commit()
    repo.git("switch", "-qc", "work")


def grouped(members=3, limits=None, **ranks):
    """As `rank` after `start`, but nothing is run."""
    gate = Gate("mrr", by="metric", **limits or {})
    deferring = {
        "metric": "mrr",
        "defers_to_group": True,
        "group_metrics": gate.metrics,
    }
    suites = []
    for name in (f"s{number}" for number in range(members)):
        places = enumerate(ranks.get(name, [2] * SIZE))
        cases = [case(2, place, case_id=str(n)) for n, place in places]
        alone = result_of(*cases, name=name, **deferring)
        suites += alone.suites
    group = GroupResult("all", [suite.name for suite in suites], gate)
    return conclude(replace(alone, suites=suites, groups=[group]))


def test_a_gain_in_the_mean_pays_for_the_members_that_fall():
    slightly, more = [2, 2, 2, 3], [3, 3, 3, 3]
    result = grouped(8, s0=slightly, s1=slightly, s2=more, s3=[1] * SIZE)
    report = markdown.render(result)
    assert report.startswith("### ✅ Evals: `all` MRR@10 0.500 → 0.531 (+0.031")
    in_the_open = report[: report.index("<details>")]
    assert in_the_open.count("|---|") == 1
    assert "|--:|\n| s2 | none | 0.500 | 0.333 | -0.167 | 0 | 0 |" in in_the_open


def test_a_fall_in_the_mean_fails_in_every_report(repo):
    start(repo)
    rank(repo, s1=[4] * SIZE, s2=[1, 2, 2, 2])
    cli(repo, "compare", "--output", SAVED, code=1)
    reason = "MRR@10 fell by 0.04167, and the gate allows none"
    reports = {
        form: saved_report(repo, 1, form)
        for form in ("text", "markdown", "html", "junit", "json")
    }
    assert all(reason in report for report in reports.values())
    first_line, rest = reports["markdown"].split("\n", 1)
    assert first_line == f"### ❌ Evals: the group `all`: {reason}"
    folded = [f"<summary>s{number}<" in rest for number in range(3)]
    assert folded == [True, False, True]


def test_each_member_counts_alike_whatever_its_size():
    [group] = grouped(2, s0=[1], s1=[4] * SIZE).groups
    assert (group.base["mrr"], group.head["mrr"]) == (0.5, 0.625)


@pytest.mark.parametrize(
    ("limits", "verdict"),
    [
        ({"max_drop": 0.09}, "pass"),
        ({"max_drop": 0.08}, "fail"),
        ({"max_drop": 0.5, "min": {"mrr": 0.45}}, "fail"),
        ({"max_drop": 0.5, "min": {"top3": 0.6}}, "pass"),
        ({"max_drop": 0.5, "min": {"top3": 0.7}}, "fail"),
    ],
)
def test_allowances_and_floors_apply_to_the_mean(limits, verdict):
    assert grouped(limits=limits, s1=[4] * SIZE).verdict == verdict


def test_the_group_has_its_allowance_and_a_member_keeps_a_gate_of_its_own(repo):
    entry = '[suites.s0]\nfile = "fixtures/s0.json"\ngate.metric = "top3"'
    start(repo, suites=2, gate="gate.max_drop = 0.16", entries=entry)
    rank(repo, s0=[2, 2, 2, 4], s1=[4] * SIZE)
    result = compare_serially(repo, code=1).json
    assert result["groups"][0]["verdict"] == "pass"
    assert [suite["verdict"] == "fail" for suite in result["suites"]] == [True, False]


def test_an_acceptance_counts_for_a_member_or_for_a_case(repo):
    start(repo, suites=2)
    rank(repo, s0=[2, 2, 2, 4], s1=[2, 2, 2, 4])
    cli(repo, "accept", "s0", "--reason", "Intended")
    cli(repo, "accept", "s1", "3", "--reason", "Intended")
    compare_serially(repo, code=5)


def test_the_base_decides_who_is_in_the_group(repo):
    start(repo, suites=2)
    rank(repo, s1=[4] * SIZE)
    repo.write(CONFIG, repo.read(CONFIG).replace(", 's1'", "") + "gate.max_drop = 1")
    assert "config-changed" in compare_serially(repo, code=1).rules


def test_shards_are_gated_as_the_whole(repo):
    start(repo, suites=2)
    rank(repo, s0=[1, 2, 2, 2], s1=[2, 9, 2, 9])
    for shard in (1, 2):
        cli(
            repo, "compare", "--shard", f"{shard}/2", "--output", f"{shard}.out", code=0
        )
    merged = cli(repo, "report", "1.out", "2.out", "--format", "json", code=1).json
    assert merged["groups"] == compare_serially(repo, code=1).json["groups"]


def test_a_member_that_was_not_measured_leaves_the_group_incomplete(repo):
    refusing = SEARCHER.replace(
        "    answers =", "    if 's1' in query: raise OSError\n    answers ="
    )
    start(repo, suites=2, searcher=refusing)
    rank(repo, s0=[1] * SIZE)
    assert compare_serially(repo, code=4).json["groups"][0]["verdict"] == "incomplete"


# Each side's nth answer to a query is fixed, whatever the order of the calls.
NOISY = """
import json, pathlib, random

misses = json.loads(pathlib.Path(__file__).with_name("misses.json").read_text())

def search(query, corpus, limit):
    name = f"{{misses}} {{query}}"
    calls = pathlib.Path({calls!r} + name)
    with calls.open("a") as file:
        file.write(".")
    chance = random.Random(f"{{name}} {{calls.stat().st_size}}").random()
    return ["wrong.py"] if chance < misses else ["right.py"]
"""


@pytest.mark.parametrize(("misses", "code"), [(0.21, 0), (0.5, 1)])
def test_noise_is_pooled_over_the_members(repo, tmp_path, misses, code):
    repo.write("misses.json", "0.2")
    noisy = NOISY.format(calls=str(tmp_path / "calls"))
    start(repo, suites=2, searcher=noisy, size=20)
    repo.write("misses.json", str(misses))
    result = compare_serially(repo, code=code).json
    assert [suite["repeats"]["rounds"] for suite in result["suites"]] == [3, 3]


def test_run_takes_a_groups_name_and_holds_its_floor(repo):
    start(repo, suites=2, gate="gate.min.mrr = 0.5")
    repo.write("fixtures/other.json", {"queries": [query(1, "q", "right.py")]})
    done = cli(repo, "run", "all", code=0)
    assert "`all` MRR@10 0.500 · within the gate" in done.stdout
    rank(repo, s0=[3] * SIZE)
    assert "below its floor of 0.5" in cli(repo, "run", "all", code=1).stdout
    assert "groups" not in cli(repo, "run", "s0", "--format", "json", code=0).json


def test_a_group_that_does_not_fit_is_refused_before_it_is_merged(repo):
    start(repo)
    config = repo.read(CONFIG)
    for old, new, said in [
        ("'s2'", "'s22'", "lists `s22`, which is no suite"),
        ("groups.all", "groups.s1", "has the name of a suite"),
        ('"mrr"', '"pass_rate"', "goes by `pass_rate`, which `s0` lacks"),
    ]:
        repo.write(CONFIG, config.replace(old, new))
        assert said in cli(repo, "validate", code=1).text
        assert said in cli(repo, "compare", code=2).text


def test_twenty_members_fit_on_one_screen():
    report = markdown.render(grouped(20, s7=[1] * SIZE, s9=[3] * SIZE))
    lines = report[: report.index("<details>")].split("\n")
    assert len([line for line in lines if line]) == 2 + 2 + 20
    assert report.count("More on each suite (20)") == 1


def test_a_retired_member_is_left_out_even_where_the_group_is_named(repo):
    start(repo)
    cli(repo, "retire", "s2", "--reason", "Gone", code=0)
    repo.git("branch", "-f", "main", repo.commit())
    rank(repo, s2=[9] * SIZE)
    for command in ("run", "compare"):
        [group] = cli(repo, command, "all", "--format", "json", code=0).json["groups"]
        assert (group["suites"], group["head"]["mrr"]) == (["s0", "s1"], 0.5)


def test_a_command_that_takes_a_suite_names_the_members(repo):
    start(repo)
    for words in (["freeze", "all"], ["accept", "all", "--reason", "Intended"]):
        assert "Name its members: s0, s1, s2" in cli(repo, *words, code=2).stderr
