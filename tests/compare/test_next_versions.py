"""What `compare` says of the suites and groups that a change leaves behind."""

import json
import re
import shutil
import tomllib

import pytest

from evalharness.gate.concluding import conclude
from evalharness.results import LOOSENS_IT, NextVersion, Outcome, RevisedCase
from tests.compare.shortcuts import compare_serially, copy_frozen
from tests.compare.test_groups import rank, start
from tests.in_process import cli
from tests.integrity.support import edit
from tests.projects import (
    SUITE,
    case,
    maths_project,
    outcome,
    result_of,
    search_project,
)
from tests.support import Sandbox, equals, scenario

CONFIG = "evalharness.toml"
SEARCH = "fixtures/search.json"
ENGINE = """
import pathlib

def search(query, corpus, limit):
    return [file.name for file in pathlib.Path(corpus).glob(f"{query}.txt")]
"""


def comment(repo, code=5):
    """Its first line, and all that needs no click."""
    text = cli(repo, "compare", "--jobs", "1", "--format", "markdown", code=code).stdout
    return text.splitlines()[0], re.sub(r"(?s)<details.*?</details>", "", text)


def configure(repo, old, new):
    assert old in repo.read(CONFIG)
    repo.write(CONFIG, repo.read(CONFIG).replace(old, new))


def merge(repo):
    repo.git("branch", "-f", "main", repo.commit())


@pytest.fixture
def corpus(repo, tmp_path):
    """The repository that `search` is pinned to. It never had `never.txt`."""
    corpus = Sandbox(tmp_path / "upstream")
    corpus.git("init", "-q")
    for name in ("lib/a", "lib/b", "lib/c", "lib/inner/d"):
        corpus.write(f"{name}.txt", "line\n" * 9)
    pin = corpus.commit()
    labels = {"a": "lib/a.txt", "b": "b.txt:5-9", "c": "c.txt", "never": "never.txt"}
    queries = [
        {"id": word, "query": word, "expectedFiles": [label]}
        for word, label in labels.items()
    ]
    copy_frozen(repo, {SEARCH: {"queries": queries}}, SEARCH)
    repo.write("engine.py", ENGINE)
    repo.write(".gitignore", "__pycache__/\n")
    repo.write(
        CONFIG,
        'revise = "any"\nsearcher = { python = "engine:search" }\n'
        f'[suites.search]\nfile = "{SEARCH}"\n'
        f'corpus = {{ git = "{corpus.path}", commit = "{pin}", path = "lib" }}\n',
    )
    repo.commit()
    repo.git("switch", "-qc", "work")
    return corpus


def mistype_pin(repo, corpus):
    pin = corpus.git("rev-parse", "HEAD")
    typo = pin[:-1] + ("1" if pin.endswith("0") else "0")
    configure(repo, pin, typo)
    return pin, typo


def test_a_pin_that_does_not_exist_is_incomplete(repo, corpus, tmp_path):
    pin, typo = mistype_pin(repo, corpus)
    line, in_the_open = comment(repo, 4)
    assert "incomplete · 4 cases of the new `search` went unmeasured" in line
    assert "0 of 4" not in in_the_open
    assert f"at `{pin}`" in in_the_open
    assert f"at `{typo}`" in in_the_open

    for index in (1, 2):
        part = compare_serially(repo, "--shard", f"{index}/2").json
        Sandbox(tmp_path).write(f"shards/{index}.json", part)
    merged = cli(repo, "report", tmp_path / "shards", "--format", "json", code=4)
    assert merged.json["verdict"] == "incomplete"
    assert merged.rules.count("revision-unmeasured") == 1


@pytest.mark.parametrize("edit", [("/upstream", "/upstraem"), ('"lib"', '"lbi"')])
def test_a_wrong_address_or_path_is_incomplete_and_can_be_repaired(
    repo, corpus, tmp_path, edit
):
    configure(repo, *edit)
    assert "revision-unmeasured" in compare_serially(repo, code=4).rules
    merge(repo)
    configure(repo, *reversed(edit))
    empty_cache = {"EVALHARNESS_CACHE": str(tmp_path / "empty")}
    assert "corpus-replaced" in compare_serially(repo, code=5, env=empty_cache).rules


def test_a_folder_that_does_not_exist_is_incomplete(repo):
    search_project(repo)
    configure(repo, '"corpus"', '"corpsu"')
    assert "revision-unmeasured" in compare_serially(repo, code=4).rules


def test_an_outage_of_the_new_pin_only_warns(repo, corpus):
    cli(repo, "run", code=0)  # which caches the old pin
    mistype_pin(repo, corpus)
    shutil.rmtree(corpus.path)
    line, _ = comment(repo)
    assert line.startswith("### ✋")
    assert "(`revision-unmeasured`)" in line


def test_the_repair_of_a_pin_is_gated_on_the_new_corpus(repo, corpus):
    pin, typo = mistype_pin(repo, corpus)
    merge(repo)
    configure(repo, typo, pin)
    line, in_the_open = comment(repo)
    assert "no regression in 4 cases" in line
    assert "(`corpus-replaced`)" in line
    assert "revision-flatters" not in in_the_open
    repo.write("engine.py", ENGINE.replace(".txt", ".text"))
    compare_serially(repo, code=1)


def test_a_new_case_that_cannot_be_run_is_incomplete(repo):
    repo.write(CONFIG, 'revise = "add"\n')
    repo.write("broken.py", "def f(:\n")
    maths_project(repo)
    added = scenario("new", "f", [], equals(1), module="broken.py")
    edit(repo, SUITE, lambda suite: suite["scenarios"].append(added))
    repo.git("add", "-A")
    cli(repo, "revise", "maths", "--reason", "More")
    assert compare_serially(repo, code=4).rules == ["revision-unmeasured"]


@pytest.mark.parametrize(
    ("body", "code"), [("1 / 0", 4), ("__import__('os').environ['APP_KEY']", 0)]
)
def test_a_revised_scorer_is_to_blame_unless_it_lacks_a_key(repo, body, code):
    scorer = "def near(output, expected, input):\n    return 0.25\n"
    repo.write("scorers.py", scorer)
    repo.write("app.py", "def f():\n    return 1\n")
    repo.write(CONFIG, 'revise = "any"\n')
    score = {"type": "score", "name": "near", "scorer": "scorers.py:near"}
    repo.write(SUITE, {"scenarios": [scenario("one", "f", [], score)]})
    repo.freeze(SUITE)
    repo.git("switch", "-qc", "work")
    repo.write("scorers.py", scorer.replace("0.25", body))
    repo.git("add", "-A")
    cli(repo, "revise", "maths", "--reason", "Stricter")
    done = compare_serially(repo, "--approved", code=code)
    assert done.rules == ["suite-revised", "revision-unmeasured"]


def test_a_moved_pin_names_the_labels_that_it_leaves_stale(repo, corpus):
    pin = corpus.git("rev-parse", "HEAD")
    corpus.git("rm", "-q", "lib/a.txt")
    corpus.write("lib/b.txt", "line\n")
    configure(repo, pin, corpus.commit())
    line, in_the_open = comment(repo)
    assert line.startswith("### ✋")
    assert "leaves 2 labels of `search` stale" in line
    assert "Stale: `lib/a.txt`, `b.txt:5-9`." in in_the_open

    def correct(suite):
        suite["queries"][0]["expectedFiles"] = ["c.txt"]
        suite["queries"][1]["expectedFiles"] = ["b.txt:1"]

    edit(repo, SEARCH, correct)
    repo.git("add", "-A")
    cli(repo, "revise", "search", "--reason", "Upstream moved")
    assert "revision-stale" not in compare_serially(repo, code=5).rules


def test_a_wrong_folder_of_the_repository_leaves_labels_stale(repo, corpus):
    configure(repo, '"lib"', '"lib/inner"')
    assert "leaves 3 labels of `search` stale" in comment(repo)[0]


@pytest.mark.parametrize(
    ("number", "label", "flatters", "mean"),
    [
        (0, "wrong2.py", True, "0.500"),
        (0, None, True, "0.500"),
        (1, "gone.py", False, "0.312"),
        (1, None, False, "0.417"),
    ],
)
def test_flattery_goes_by_the_groups_metric(repo, number, label, flatters, mean):
    """No case passes, on either version."""
    start(
        repo,
        suites=1,
        entries='[suites.s0]\nfile = "fixtures/s0.json"\nrevise = "any"\n',
    )
    rank(repo, s0=[4, 2, 2, 2])
    repo.write("wrong2.py", "")
    merge(repo)

    def change(suite):
        suite["queries"][number]["expectedPatterns"] = [label]
        if label is None:
            del suite["queries"][number]

    edit(repo, "fixtures/s0.json", change)
    repo.git("add", "-A")
    cli(repo, "revise", "s0", "--reason", "Tidy")
    line, in_the_open = comment(repo)
    assert ("improves MRR@10 by 0.0625 (`revision-flatters`)" in line) == flatters
    assert f"the same code scores MRR@10 {mean}" in in_the_open


def rules_after(ranks, outcomes):
    """Each case is as it was, and is run again."""
    cases = [case(each, each, case_id=str(n)) for n, each in enumerate(ranks)]
    result = result_of(*cases, metric="mrr")
    again = [
        RevisedCase(str(n), "", "rescored", str(n), outcome=outcome(each))
        for n, each in enumerate(outcomes)
    ]
    result.suites[0].revision = NextVersion("revised", "suite", "tag", 2, cases=again)
    return [(each.rule, each.severity) for each in conclude(result).findings]


def test_cases_that_are_only_run_again_must_gain_more_than_chance():
    assert rules_after([3] * 8, [2, 2, 2, 4, 4, 3, 3, 3]) == []
    assert rules_after([3] * 8, [2] * 8) == [("revision-flatters", "warning")]


@pytest.mark.parametrize(("rank", "rules"), [(1, ["revision-flatters"]), (2, [])])
def test_an_edit_that_makes_a_case_fail_does_not_loosen_it(rank, rules):
    result = result_of(case(1, 1, case_id="a"), metric="mrr")
    edited = RevisedCase("a", "", "corrected", "a", differences=[LOOSENS_IT])
    edited.outcome = outcome(rank)
    result.suites[0].revision = NextVersion("revised", "s", "tag", 2, cases=[edited])
    assert [each.rule for each in conclude(result).findings] == rules


def test_a_spent_budget_on_the_new_version_only_warns():
    spent = Outcome("ungraded", "no calls are left", error="judge-max-calls")
    assert rules_after([1, 1], [1, spent]) == [("revision-unmeasured", "warning")]


def test_a_retirement_is_in_the_first_line_with_the_groups_new_mean(repo):
    start(repo, gate="gate.min.mrr = 0.6")
    rank(repo, s0=[1, 1, 1, 1])
    merge(repo)
    cli(repo, "retire", "s0", "--reason", "No longer used")
    line, in_the_open = comment(repo)
    assert line.startswith("### ✋")
    assert "the change retires or replaces a suite" in line
    assert "MRR@10 is 0.5, below its floor of 0.6" in line
    assert "No longer used" in in_the_open
    assert "the same code scores MRR@10 0.500 over 2 suites" in in_the_open

    configure(repo, "0.6", "0.5")
    assert "revision-misses-limit" not in compare_serially(repo, code=5).rules


@pytest.mark.parametrize("has_entry", [True, False])
def test_a_successor_joins_the_group_with_or_without_an_entry(repo, has_entry):
    start(repo, suites=2)
    suite = json.loads(repo.read("fixtures/s0.json"))
    repo.write("fixtures/next.json", {"queries": suite["queries"][1:]})
    if has_entry:
        entry = '[suites.next]\nfile = "fixtures/next.json"\n'
        repo.write(CONFIG, repo.read(CONFIG) + entry)
    repo.git("add", "-A")
    words = ("--supersedes", "s0", "--reason", "Shorter")
    said = cli(repo, "freeze", "fixtures/next.json", *words).stdout
    assert "next takes its place in evalharness.toml" in said
    staged = tomllib.loads(repo.git("show", f":{CONFIG}"))
    assert staged["groups"]["all"]["suites"] == ["next", "s1"]

    line, in_the_open = comment(repo)
    assert "· ⚠️ `next` drops 1 failing case" in line
    assert "`s0` is superseded by `next`" in line
    assert "MRR@10 0.500 over 2 suites" in in_the_open
    assert "config-changed" not in in_the_open
    assert "loosened" not in in_the_open
