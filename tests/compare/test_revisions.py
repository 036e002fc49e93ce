"""What `compare` shows of a revision, a successor and a moved corpus pin."""

import json
from xml.etree import ElementTree

import pytest

from tests import projects
from tests.in_process import cli
from tests.integrity.support import built_once, edit
from tests.projects import answer, search_project
from tests.support import Sandbox, equals, query, scenario

CONFIG = "evalharness.toml"
SUITE = "fixtures/maths.json"
# It is wrong from 4 up, and notes each call.
APP = """
import os

def double(x):
    with open(os.environ["CALLS"], "a") as calls:
        print(x, file=calls)
    return 2 * x if x < 4 else 0
"""


def compare(repo, *options, **keywords):
    """With one worker a side, since each takes a while to start."""
    return projects.compare(repo, "--jobs", "1", *options, **keywords)


def doubling(number, expected=None, case_id=None, **extra):
    wanted = equals(2 * number if expected is None else expected)
    return scenario(case_id or f"d{number}", "double", [number], wanted, **extra)


@pytest.fixture
def maths(repo, tmp_path, monkeypatch):
    """Of its 13 cases, 10 fail."""
    monkeypatch.setenv("CALLS", str(tmp_path / "calls"))
    return freeze_maths(repo)


@built_once
def freeze_maths(repo):
    repo.write(".gitignore", "__pycache__/\n")
    repo.write("app.py", APP)
    repo.write(CONFIG, 'revise = "any"\n')
    repo.write(SUITE, {"scenarios": [doubling(n) for n in range(1, 14)]})
    repo.git("add", "-A")
    cli(repo, "freeze", SUITE)
    repo.commit()
    repo.git("switch", "-qc", "work")


def revise(repo, change, reason="From tickets"):
    edit(repo, SUITE, lambda suite: change(suite["scenarios"]))
    repo.git("add", "-A")
    cli(repo, "revise", "maths", "--reason", reason)
    repo.commit()


def supersede(repo, old, content):
    repo.write("fixtures/next.json", content)
    repo.git("add", "-A")
    words = ("--supersedes", old, "--reason", "Correct one label")
    cli(repo, "freeze", "fixtures/next.json", *words)
    repo.commit()


def render(repo, result, format_name="markdown"):
    saved = repo.path.parent / "result.json"
    saved.write_text(json.dumps(result))
    return cli(repo, "report", saved, "--format", format_name, code=None).stdout


def first_line(repo, result):
    return render(repo, result).splitlines()[0]


def revision_of(result):
    [suite] = result["suites"]
    return suite["revision"]


def passed(revision):
    return [
        (revision[key]["passed"], revision[key]["n"]) for key in ("before", "after")
    ]


def test_new_cases_are_listed_and_only_they_cost_a_call(maths, tmp_path):
    revise(maths, lambda cases: cases.extend([doubling(0), doubling(50)]))
    maths.write("README.md", "Now with 15 cases")
    result = compare(maths, code=0).json
    assert first_line(maths, result) == (
        "### ✅ Evals: no regression in 13 cases, 10 still failing · "
        "`maths` is revised: 2 added"
    )
    revision = revision_of(result)
    assert passed(revision) == [(3, 13), (4, 15)]
    assert [each["outcome"]["status"] for each in revision["cases"]] == ["pass", "fail"]
    calls = (tmp_path / "calls").read_text().split()
    assert (calls.count("0"), calls.count("50"), calls.count("7")) == (1, 1, 2)


def test_the_bases_version_gates_a_change_that_revises_its_own_suite(maths):
    maths.write("app.py", APP.replace("x < 4", "x < 3"))
    revise(maths, lambda cases: cases.pop(2))
    result = compare(maths, code=1).json
    line = first_line(maths, result)
    assert "1 regressed in `maths`" in line
    assert "drops 1 failing case (`revision-flatters`)" in line
    assert "edits cases and code together" in line


def correct(cases):
    cases[4] = doubling(5, expected=0)
    del cases[0]
    cases.append(doubling(60, name="<img src=x> | @someone"))


def test_every_format_shows_a_correction_with_both_values(maths):
    revise(maths, correct, reason="<b>Five</b> is special")
    result = compare(maths, "--approved", code=0).json
    line = first_line(maths, result)
    assert line.startswith("### ⚠️")
    assert "1 removed, 1 corrected, 1 added" in line
    assert "`maths` makes 1 failing case pass (`revision-flatters`)" in line
    for format_name in ("text", "markdown", "html", "junit"):
        page = render(maths, result, format_name)
        for wanted in (
            "changed from 10 to 0",
            "fails → passes",
            "3 of 13",
            "is special",
        ):
            assert wanted in page
        assert format_name == "text" or ("<img" not in page and "<b>Five" not in page)
    assert ElementTree.fromstring(page).get("failures") == "0"


def test_shards_add_up_to_the_same_report(maths, tmp_path):
    revise(maths, correct)
    whole = compare(maths, code=5).json
    for index in (1, 2):
        part = compare(maths, "--shard", f"{index}/2", code=0)
        assert "revision-flatters" not in part.rules
        Sandbox(tmp_path).write(f"shards/{index}.json", part.json)
    merged = cli(
        maths, "report", tmp_path / "shards", "--format", "json", code=None
    ).json
    assert revision_of(merged) == revision_of(whole)
    assert merged["findings"] == whole["findings"]
    assert (tmp_path / "calls").read_text().split().count("60") == 2


def test_the_heads_gate_must_fit_the_revised_suite(maths):
    gate = f'[suites.maths]\nfile = "{SUITE}"\ngate.priorities = ["high"]\n'
    maths.write(CONFIG, maths.read(CONFIG) + gate)
    revise(maths, lambda cases: cases.append(doubling(0, priority="high")))
    compare(maths, code=5)
    revise(maths, lambda cases: cases[-1].update(priority="low"))
    assert "no scenario of these `priorities`" in compare(maths, code=2).stderr


def test_a_changed_scorer_is_shown_with_both_means(maths):
    maths.write("scorers.py", "def near(output, expected, input):\n    return 0.25\n")
    score = {"type": "score", "name": "near", "scorer": "scorers.py:near", "min": 0.5}
    template = {**scenario("", "double", ["{{n}}"], score), "id": "n{{n}}"}
    maths.write(
        "fixtures/data.json", {"rows": [{"n": 1}, {"n": 2}], "template": template}
    )
    maths.git("branch", "-f", "main", maths.freeze("fixtures/data.json"))
    maths.write("scorers.py", maths.read("scorers.py").replace("0.25", "0.75"))
    maths.git("add", "-A")
    cli(maths, "revise", "data", "--reason", "Kinder")
    done = compare(maths, "data", "--approved", code=0)
    assert done.rules == ["suite-revised", "revision-flatters"]
    comment = render(maths, done.json)
    assert "`data` is revised: 0 of 2 → 2 of 2 pass" in comment
    assert "`scorers.py` was changed" in comment
    assert "| near | 0.250 | 0.750 |" in comment


def test_a_secret_in_a_new_cases_answer_is_masked(maths):
    secret = "sk-test-0123456789abcdef"
    maths.write("app.py", APP + "\ndef key():\n    return os.environ['APP_KEY']\n")
    revise(maths, lambda cases: cases.append(scenario("k", "key", [], equals(1))))
    done = compare(maths, code=5, env={"APP_KEY": secret})
    assert revision_of(done.json)["cases"][0]["outcome"]["status"] == "fail"
    assert secret not in done.text


def test_a_successor_that_drops_the_failing_cases_is_shown_up(maths, tmp_path):
    renumbered = [doubling(n, case_id=f"d{4 - n}") for n in (1, 2, 3)]
    supersede(maths, "maths", {"scenarios": renumbered})
    # With more jobs, cases that ran side by side would be tried alone too.
    result = compare(maths, "--approved", code=0).json
    line = first_line(maths, result)
    assert line.startswith("### ⚠️")
    assert "superseded by `next`: 10 removed" in line
    assert "drops 10 failing cases (`revision-flatters`)" in line
    comment = render(maths, result)
    removed = comment.partition("| Removed |")[2].partition("\n\n")[0]
    assert all(f"| `d{n}` " in removed for n in range(4, 14))
    assert "| Passed | 3 of 13 | 3 of 3 |" in comment
    assert len((tmp_path / "calls").read_text().split()) <= 2 * 13 + 3  # a base check


def test_a_successor_runs_as_its_predecessor_did_and_that_one_stops(repo):
    search_project(repo)
    suite = json.loads(repo.read("fixtures/search.json"))
    suite["queries"].append(query(9, "q1", "file1.", category="again"))
    supersede(repo, "search", suite)
    done = compare(repo, code=5)
    assert done.rules == ["suite-retired"]
    assert passed(revision_of(done.json)) == [(4, 4), (5, 5)]

    assert [each["name"] for each in compare(repo, "next").json["suites"]] == ["next"]

    repo.git("branch", "-f", "main")
    answer(repo, q0=[])
    assert [each["name"] for each in compare(repo, code=1).json["suites"]] == ["next"]
    [ran] = cli(repo, "run", "--format", "json", code=None).json["suites"]
    assert (ran["name"], ran["head"]["metrics"]["top1"]) == ("next", 0.8)
    assert "3 of 4 passed" in cli(repo, "run", "search", code=None).stdout
    [named] = compare(repo, "search", code=0).json["suites"]
    assert (named["gates"], named["head"]["metrics"]["top1"]) == (False, 0.75)


@pytest.mark.parametrize("entry", ["", f'[suites.maths]\nfile = "{SUITE}"\n'])
def test_a_retired_suite_runs_only_when_named(maths, entry):
    maths.write(CONFIG, entry)
    cli(maths, "retire", "maths", "--reason", "Done")
    maths.git("branch", "-f", "main", maths.commit())
    assert "every suite here is retired" in cli(maths, "run", code=2).stderr
    maths.write("fixtures/new.json", {"scenarios": [doubling(1)]})
    assert "1 of 1 passed" in cli(maths, "run", code=0).stdout
    assert [each["name"] for each in compare(maths).json["suites"]] == ["new"]
    assert "3 of 13 passed" in cli(maths, "run", "maths", code=1).stdout


def test_a_moved_pin_shows_both_scores(repo, tmp_path):
    corpus = Sandbox(tmp_path / "corpus")
    corpus.git("init", "-q")
    for n in range(17):
        corpus.write(f"file{n}.txt", f"word{chr(97 + n)}")
    old_pin = corpus.commit()
    corpus.git("rm", "-q", "file0.txt", "file1.txt")
    new_pin = corpus.commit()

    queries = [query(n, f"word{chr(97 + n)}", f"file{n}.") for n in range(23)]
    repo.write("fixtures/search.json", {"queries": queries})
    pin = f'corpus = {{ git = "{corpus.path}", commit = "{old_pin}" }}'
    repo.write(CONFIG, f'[suites.search]\nfile = "fixtures/search.json"\n{pin}\n')
    repo.freeze("search")
    repo.git("switch", "-qc", "work")
    repo.write(CONFIG, repo.read(CONFIG).replace(old_pin, new_pin))

    done = compare(repo, "--approved", code=0)
    assert "the corpus of `search` moves: 17 of 23 → 15 of 23 pass" in first_line(
        repo, done.json
    )
    assert render(repo, done.json).count("| passes → fails |") == 2
    assert [rule for rule in done.rules if "revision-" in rule] == ["revision-stale"]


def test_an_entry_that_is_pointed_at_another_file_is_explained(repo):
    search_project(repo)
    repo.write("easy.json", {"queries": [query(0, "q0", "file0.")]})
    repo.write(CONFIG, repo.read(CONFIG).replace("fixtures/search.json", "easy.json"))
    done = compare(repo, code=5)
    assert "frozen by this very change" not in done.text
    assert "the change points `search` at easy.json, which does not gate" in done.text
    assert [(each["file"], each["gates"]) for each in done.json["suites"]] == [
        ("fixtures/search.json", True),
        ("easy.json", False),
    ]
