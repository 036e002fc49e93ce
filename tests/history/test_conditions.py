"""A change to what is measured is a revision, and never a regression of the code."""

import pytest

from evalharness.history.timelines import Timeline
from tests.history.support import stored
from tests.in_process import cli
from tests.projects import GOOD, compare
from tests.support import Sandbox, query, scenario

FIRST_FILE = """
import os
def search(query, corpus, limit):
    return sorted(name for name in os.listdir(corpus) if name.endswith(".txt"))
"""


def configure(repo, settings, searcher="engine"):
    repo.write(
        "evalharness.toml",
        f'searcher = {{ python = "{searcher}:search" }}\n'
        '[groups.all]\nsuites = ["search"]\ngate = { metric = "mrr" }\n'
        f'[suites.search]\nfile = "fixtures/search.json"\n{settings}\n',
    )


def record(repo):
    commit = repo.commit()
    cli(repo, "run", "--record")
    return commit


def history(repo):
    return cli(repo, "history", "--format", "json").json


def news(repo):
    """Whether the suite's last run is a revision, and what regressed in it."""
    document = history(repo)
    last = document["suites"][0]["runs"][-1]
    for group in document["groups"]:
        assert group["runs"][-1]["revised"] == last["revised"]
    return last["revised"], last["regressed"]


@pytest.fixture
def project(repo):
    repo.write(".gitignore", "__pycache__/\n")
    repo.write("engine.py", FIRST_FILE)
    repo.write("corpus/right.txt", "text")
    repo.write("fixtures/search.json", {"queries": [query(1, "q", "right")]})
    return repo


def test_a_moved_pin_is_a_revision_that_no_last_pass_crosses(project):
    other = Sandbox(project.path.parent / "other")
    other.git("init", "-q")
    other.write("right.txt", "text")
    old = other.commit()
    other.write("a.txt", "text")
    other.write("lib/right.txt", "text")
    new = other.commit()
    pin = f'corpus = {{{{ git = "{other.path.as_uri()}", commit = "{{}}"{{}} }}}}'
    for commit in (old, new):
        configure(project, pin.format(commit, ""))
        record(project)
    assert news(project) == (True, [])
    story = cli(project, "history", "--case", "1", code=0).stdout
    assert "suite revised, fail" in story
    assert "bisect" not in story

    project.freeze("search")
    project.git("switch", "-qc", "work")
    configure(project, pin.format(new, ', path = "lib"'))
    project.commit()
    [suite] = compare(project, code=5).json["suites"]
    assert suite["cases"][0]["head"]["status"] == "fail"
    assert "last_passed" not in suite["cases"][0]
    record(project)
    assert news(project) == (True, [])


@pytest.mark.parametrize(
    ("settings", "searcher", "expected"),
    [
        ("", "engine", (True, [])),
        ('corpus_from = "each"', "engine", (False, ["1"])),
        ("", "corpus.engine", (False, ["1"])),
    ],
)
def test_a_folder_s_files_count_unless_under_test(
    project, settings, searcher, expected
):
    project.write("corpus/engine.py", FIRST_FILE)
    configure(project, f'corpus = "corpus"\n{settings}', searcher)
    record(project)
    project.write("corpus/a.txt", "text")
    record(project)
    assert news(project) == expected


def test_a_change_to_the_code_is_none_whichever_command_records_it(project):
    configure(project, 'corpus = "corpus"')
    project.freeze("search")
    good = record(project)
    project.write("engine.py", "def search(query, corpus, limit):\n    return []\n")
    project.commit()
    compare(project, "--base", good, "--record")
    assert news(project) == (False, ["1"])
    project.git("switch", "-qc", "work")
    project.write("corpus/a.txt", "text")
    project.commit()  # the base's corpus is still the one that is searched
    [suite] = compare(project).json["suites"]
    assert suite["cases"][0]["last_passed"]["commit"] == good

    configure(project, 'corpus = "corpus"\ncontamination_min = 2')
    project.git("rm", "-q", "corpus/a.txt")
    record(project)
    assert news(project) == (True, [])


def test_a_changed_scorer_or_its_frozen_helper_is_a_revision(repo):
    repo.write(".gitignore", "__pycache__/\n")
    repo.write("evalharness.toml", 'revise = "any"\n')
    repo.write("app.py", GOOD)
    scorer = "from helper import MARK\ndef mark(*args, **kwargs):\n    return {}\n"
    repo.write("marking.py", scorer.format("MARK"))
    repo.write("helper.py", "MARK = 1\n")
    score = {"type": "score", "name": "mark", "scorer": "marking.py:mark", "min": 1}
    repo.write("fixtures/marks.json", [scenario("a", "double", [1], score)])
    repo.commit()
    cli(repo, "freeze", "marks", "--with", "helper.py", code=0)
    record(repo)
    for file, text in (("helper.py", "MARK = 0\n"), ("marking.py", scorer.format(1))):
        repo.write(file, text)
        repo.git("add", file)
        cli(repo, "revise", "marks", "--reason", "Mark it anew", code=0)
        repo.commit()
        repo.cli("run", "--record")
        last = history(repo)["suites"][0]["runs"][-1]
        assert (last["revised"], last["regressed"], last["fixed"]) == (True, [], [])


def test_another_judge_is_other_conditions(repo):
    repo.write(".gitignore", "__pycache__/\n")
    repo.write("app.py", GOOD)
    rubric = {"type": "llm-rubric", "rubric": "tone", "criteria": ["It is polite"]}
    repo.write("fixtures/judged.json", [scenario("a", "double", [1], rubric)])
    seen = set()
    for model in ("one", "another"):
        repo.write("evalharness.toml", f'[judge]\nmodel = "{model}"\nmax_calls = 0\n')
        repo.commit()
        done = repo.cli("run", "judged", "--format", "json")
        seen.add(done.json["suites"][0]["conditions"])
    assert len(seen) == 2


def test_a_revision_that_was_undone_still_ends_the_search_for_a_pass():
    timeline = Timeline.of(
        [
            stored(0, ["pass"], conditions="a" * 16),
            stored(1, ["pass"], conditions="b" * 16),
            stored(2, ["wrong"], conditions="a" * 16),
        ]
    )
    assert timeline.last_passes({"case-0": "case-0"}, "a" * 16) == {}
