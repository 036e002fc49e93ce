import pytest

from tests.in_process import cli
from tests.projects import compare
from tests.retrieval.support import (
    SEARCHERS,
    files,
    frozen_project,
    outcomes,
    project,
    run,
)
from tests.support import Sandbox

SEVENTH = {text: ["g.py"] for text in "xyz"}
LONG = dict.fromkeys("xyz", files("abcdefghijkl"))


def test_replies_that_are_always_short_get_a_warning(folder):
    no_limit = SEARCHERS["command"].replace("{limit}", "5")
    project(folder, SEVENTH, LONG, searcher=no_limit)
    assert run(folder).rules == ["short-replies"]
    project(folder, SEVENTH, LONG, "limit = 5", searcher=no_limit)
    assert run(folder).rules == []
    project(folder, SEVENTH, {"x": files("ab"), "y": files("abc"), "z": files("a")})
    assert run(folder).rules == []


@pytest.mark.parametrize(
    ("setting", "asked"), [("", ["x 50", "x 200"]), ("limit = 10", ["x 10"])]
)
def test_a_limit_is_asked_for_once_and_recorded(folder, setting, asked):
    project(folder, {"x": ["a.py"]}, {"x": ["a.py"] * 60}, setting)
    method = run(folder).json["suites"][0]["method"]
    assert folder.read("asked.log").splitlines() == asked
    assert method.get("Limit") == ("10" if setting else None)


def test_the_query_that_may_build_the_index_is_not_timed(folder):
    project(folder, SEVENTH, LONG)
    latency = run(folder).json["suites"][0]["head"]["latency"]
    assert list(latency["by_case"]) == ["y", "z"]
    alone = run(folder, "--id", "x").json["suites"][0]["head"]["latency"]
    assert list(alone["by_case"]) == ["x"]


@pytest.fixture
def upstream(tmp_path):
    """Gives the `corpus` setting for a folder of another repository."""
    other = Sandbox(tmp_path / "upstream")
    other.git("init", "-q")
    for name in ("lib/cart.py", "lib/lib/cart.py", "lib/tax.py", "docs/tax.py"):
        other.write(name, "def tax(): ...\n")
    commit = other.commit()
    return lambda path: (
        f'corpus = {{ git = "{other.path}", commit = "{commit}", path = "{path}" }}'
    )


def test_a_corpus_may_be_a_folder_of_a_repository(folder, upstream):
    labels = {"tax": ["lib/tax.py:1-2"], "the tax": ["tax.py"], "cart": ["lib/cart.py"]}
    project(folder, labels, {}, upstream("lib/"), searcher='"bm25"')
    done = run(folder)
    tax, the_tax, cart = outcomes(done).values()
    assert sorted(tax["ranking"]) == ["cart.py", "lib/cart.py", "tax.py"]
    assert tax["status"] == the_tax["status"] == "pass"
    assert cart["hits"] == [cart["ranking"].index("lib/cart.py") + 1]
    shown = [case["expected"] for case in done.json["suites"][0]["cases"]]
    assert shown == [["tax.py:1-2"], ["tax.py"], ["lib/cart.py"]]
    assert done.json["suites"][0]["method"]["Corpus"].endswith(", folder lib")
    assert "stale-label" not in cli(folder, "audit", code=0).stdout


def test_a_folder_that_the_commit_lacks_is_named(folder, upstream):
    project(folder, SEVENTH, LONG, upstream("lib/tax.py"))
    assert "has no folder `lib/tax.py`" in cli(folder, "run", code=4).text
    project(folder, SEVENTH, LONG, upstream("../lib"))
    assert "a folder in that repository" in cli(folder, "run", code=2).text


COPY_COUNTER = """
    import pathlib

    def search(query, corpus, limit):
        scratch = pathlib.Path(corpus).parent.parent
        return [f"{len(list(scratch.glob('*/corpus')))}-copies.py"]
"""


def test_a_suite_s_copies_of_its_corpus_go_when_it_ends(repo, upstream):
    entry = f'file = "fixtures/search.json"\n{upstream("lib")}'
    more = f"{upstream('lib')}\n[suites.second]\n{entry}\n[suites.third]\n{entry}"
    repo.write("counter.py", COPY_COUNTER)
    searcher = '{ python = "counter:search" }'
    frozen_project(repo, {"x": ["tax.py"]}, {}, more, searcher=searcher)
    for done, copies in ((run(repo), 1), (compare(repo), 2)):
        rankings = [outcomes(done, suite=n)["x"]["ranking"] for n in range(3)]
        assert rankings == [[f"{copies}-copies.py"]] * 3


@pytest.mark.parametrize(("corpus", "is_repeat"), [("one", True), ("two", False)])
def test_a_text_is_repeated_only_on_one_corpus(folder, corpus, is_repeat):
    second = f'[suites.other]\nfile = "other.json"\ncorpus = "{corpus}"'
    project(folder, {"routing": ["a.py"]}, {}, f'corpus = "one"\n{second}')
    folder.write("other.json", folder.read("fixtures/search.json"))
    folder.write("one/a.py", "x")
    folder.write("two/a.py", "x")
    rules = cli(folder, "audit", "--format", "json", code=0).rules
    assert ("repeated-case" in rules) == is_repeat
