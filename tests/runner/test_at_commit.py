"""`run --at`, and the keys and digests that say which runs are alike."""

import pytest

from tests.in_process import cli
from tests.projects import (
    BROKEN,
    GOOD,
    SUITE,
    answer,
    doubling_suite,
    maths_project,
    search_project,
)
from tests.support import equals, query, scenario


def run(repo, *options, code=None, **keywords):
    return cli(repo, "run", "--format", "json", *options, code=code, **keywords)


def statuses(done):
    return [case["head"]["status"] for case in done.json["suites"][0]["cases"]]


def test_todays_suite_runs_on_the_old_code_and_the_tree_is_left_alone(repo):
    repo.write("app.py", BROKEN)
    old = repo.commit()
    repo.write("app.py", GOOD)
    repo.write(SUITE, doubling_suite())
    before = repo.git("status", "--porcelain", "--ignored")

    done = run(repo, "--at", "HEAD", code=1)

    assert statuses(done) == ["pass", "fail", "pass"]
    assert done.json["head"] == {"commit": old, "dirty": False}
    assert done.json["method"]["reproduce"] == f"evalharness run --at {old[:12]}"
    assert repo.git("status", "--porcelain", "--ignored") == before


def test_an_adapter_is_laid_over_it_with_borrowed_files_and_setup(repo):
    repo.write(".gitignore", ".env\nbuilt.txt\n")
    repo.write("shop/lib.py", "FACTOR = 2\n")
    repo.commit()
    repo.write("shop/lib.py", "FACTOR = 3\n")
    repo.write("shop/.env", "0")
    repo.write("shop/evalharness.toml", 'setup = "echo 0 > built.txt"')
    adapter = """
        from lib import FACTOR
        def double(x):
            return FACTOR * x + int(open(".env").read()) + int(open("built.txt").read())
    """
    repo.write("shop/evals/adapter.py", adapter)
    repo.write(f"shop/{SUITE}", doubling_suite("evals/adapter.py"))

    assert statuses(run(repo, "--at", "HEAD", cwd="shop")) == ["fail"] * 3
    done = run(repo, "--at", "HEAD", "--with", "evals", cwd="shop", code=0)
    assert done.json["method"]["overlaid"] == ["shop/evals"]
    assert not (repo.path / "shop/built.txt").exists()


def test_nothing_is_written_through_a_link_of_the_commit(repo, folder):
    (repo.path / "evals").symlink_to(folder.path)
    repo.commit()
    (repo.path / "evals").unlink()
    repo.write("evals/app.py", GOOD)
    repo.write(SUITE, doubling_suite("evals/app.py"))
    run(repo, "--at", "HEAD", "--with", "evals/app.py", code=0)
    assert list(folder.path.iterdir()) == []


def test_a_commit_that_does_not_build_is_incomplete(repo):
    maths_project(repo)
    repo.write("evalharness.toml", 'setup = "cat Makefile"')
    repo.write("Makefile", "")
    done = run(repo, "--at", "HEAD", code=4)
    assert done.json["suites"][0]["cases"][0]["head"]["cause"] == "setup"


@pytest.mark.parametrize(
    ("corpus_from", "status"), [("base", "pass"), ("each", "fail")]
)
def test_the_corpus_is_todays_unless_it_is_under_test(repo, corpus_from, status):
    repo.write("docs/old.md", "nothing")
    repo.commit()
    repo.write("docs/refund.md", "refund")
    repo.write("s.json", {"queries": [query(1, "refund", "refund")]})
    config = f'[suites.s]\nfile="s.json"\ncorpus="docs"\ncorpus_from="{corpus_from}"'
    repo.write("evalharness.toml", config)
    done = run(repo, "--at", "HEAD")
    assert statuses(done) == [status]
    assert ("commit-unused" in done.rules) == (corpus_from == "base")


def test_the_searcher_gets_documents_and_committed_files_but_no_index_left_there(repo):
    repo.write("docs/refund.dat", "\0")
    search = "import os\ndef find(query, corpus, limit):\n    return os.listdir(corpus)"
    repo.write("search.py", search)
    repo.write("s.json", {"queries": [query(1, "refund", "refund")]})
    config = '[suites.s]\nfile="s.json"\ncorpus="docs"\nsearcher.python="search:find"'
    repo.write("evalharness.toml", config)
    repo.commit()
    repo.write("docs/index.bin", "old\0")
    repo.write("docs/terms.PDF", "%PDF\0")
    [case] = run(repo, "--at", "HEAD").json["suites"][0]["cases"]
    assert sorted(case["head"]["ranking"]) == ["refund.dat", "terms.PDF"]


def test_the_commits_own_searcher_answers(repo):
    search_project(repo)
    answer(repo, q1=["file0.py"])
    assert statuses(run(repo, "--at", "main")) == ["pass"] * 4


@pytest.mark.parametrize(
    ("options", "said"),
    [
        (["--at", "nowhere"], "`nowhere` is not a commit"),
        (["--with", "app.py"], "Name that commit with --at"),
        (["--at", "main", "--with", "gone.py"], "`gone.py` does not exist"),
        (["--at", "main", "--with", ".."], "not a file or a folder of the repository"),
        (["--at", "main", "--with", "."], "not a file or a folder of the repository"),
        (["--at", "main", "--corpus", "."], "neither --corpus nor --run-file"),
    ],
)
def test_bad_options(repo, options, said):
    maths_project(repo)
    assert said in cli(repo, "run", *options, code=2).text


def test_a_key_follows_the_tree_and_the_settings_and_not_the_commit(repo):
    def key(command, *options):
        done = cli(repo, command, "--format", "json", *options, code=None)
        return done.json["suites"][0].get("run_key")

    maths_project(repo)
    first = key("run")
    repo.commit("The same tree")
    assert first
    assert key("compare") == first
    repo.write("app.py", BROKEN)
    assert key("run") is key("compare") is None
    repo.commit()
    assert key("run") not in (first, None)
    assert key("run", "--at", "main") == first
    assert key("run", "--at", "main", "--with", "app.py") != first
    repo.write("evalharness.toml", "timeout = 5")
    assert key("run", "--at", "main") != first


def test_a_cases_digest_is_of_its_input_and_of_what_is_expected(folder):
    folder.write("app.py", "def f(x):\n    return 1\ng = f\n")
    cases = [
        scenario("plain", "f", [{"a": 1, "b": 2}], equals(1)),
        scenario("relabelled", "g", [{"b": 2, "a": 1}], equals(1, description="one")),
        scenario("other-input", "f", [{"a": 1}], equals(1)),
        scenario("other-answer", "f", [{"a": 1, "b": 2}], equals(2)),
    ]
    cases[1] |= {"category": "other", "tags": ["new"], "priority": "low"}
    folder.write(SUITE, {"scenarios": cases})
    plain, relabelled, *others = [
        case["digest"] for case in run(folder).json["suites"][0]["cases"]
    ]
    # Saved results hold it, so a later release must give the same.
    assert plain == relabelled == "3e6acb82de650fd7"
    assert len({plain, *others}) == 3
