"""The sides share nothing that either writes, and the user's keys are still found."""

import os
import shutil
import time
from pathlib import Path

import pytest

from evalharness.sides.homes import make_home, note_files, shared_entry
from evalharness.sides.leftovers import Leftovers, TreeState
from evalharness.sides.reads import Opener, ReadLog
from evalharness.sides.trees import Tree
from evalharness.system.git import Repo
from tests.compare.shortcuts import copy_frozen
from tests.projects import SUITE, changes, compare, doubling_suite
from tests.sides.test_fair_base import FIRST, app, begin_work, findings, start
from tests.support import Sandbox

CACHING = """
import pathlib, tempfile

def double(x):
    assert (pathlib.Path.home() / ".aws/credentials").read_text() == "key"
    file = pathlib.Path({folder}, "shop", str(x))
    if not file.exists():
        file.parent.mkdir(exist_ok=True)
        new = file.with_suffix(".new")
        new.write_text(str(2 * x + (x <= {broken})))
        new.rename(file)
    return int(file.read_text())
"""
IN_CACHE = "pathlib.Path.home() / '.cache'"


@pytest.fixture
def home(tmp_path, monkeypatch):
    home = Sandbox(tmp_path / "home")
    home.write(".aws/credentials", "key")
    for name in list(os.environ):
        if name.startswith("XDG_") or name.endswith(("_HOME", "_CACHE_DIR")):
            monkeypatch.delenv(name)
    monkeypatch.setenv("HOME", str(home.path))
    return home


@pytest.mark.parametrize("folder", [IN_CACHE, "tempfile.gettempdir()"])
def test_a_cache_of_answers_hides_no_regression_even_after_a_run(repo, home, folder):
    start(repo, CACHING.format(folder=folder, broken=0))
    repo.cli("run", code=0)
    repo.write("app.py", CACHING.format(folder=folder, broken=1))
    assert changes(compare(repo, code=1)) == FIRST
    assert [path.name for path in home.path.iterdir()] == [".aws"]
    assert home.read(".aws/credentials") == "key"


def files_in(home):
    return {file: file.read_bytes() for file in home.rglob("*") if file.is_file()}


def test_no_rerun_hides_a_regression_in_a_cache_that_the_home_has(repo, home):
    source = CACHING.replace(".aws/credentials", ".cache/shop/secret")
    home.write(".cache/shop/secret", "key")
    home.write(".cache/shop/1", "2")  # from a run by hand, and the case that breaks
    start(repo, source.format(folder=IN_CACHE, broken=0), size=3)
    repo.write("app.py", source.format(folder=IN_CACHE, broken=1))
    assert compare(repo, code=4).rules == ["home-shared"]
    before = files_in(home.path)
    assert changes(compare(repo, code=1)) == {"d1": "regressed"}
    assert files_in(home.path) == before


def test_nor_does_what_a_run_wrote_there_and_never_read(repo, home, monkeypatch):
    monkeypatch.delenv("EVALHARNESS_CACHE")  # our own writes there are no side's
    source = CACHING.replace(
        "(file)\n", "(file)\n        return 2 * x + (x <= {broken})\n"
    )
    home.write(".cache/shop/other", "")
    start(repo, source.format(folder=IN_CACHE, broken=0), size=2)
    repo.cli("run", code=0)
    repo.write("app.py", source.format(folder=IN_CACHE, broken=1))
    assert changes(compare(repo, code=1)) == {"d1": "regressed"}


def test_a_cache_that_is_named_in_full_stops_every_rerun(repo, home):
    folder = repr(str(home.path / ".cache"))
    home.write(".cache/shop/other", "")
    start(repo, CACHING.format(folder=folder, broken=0), size=2)
    repo.write("app.py", CACHING.format(folder=folder, broken=1))
    compare(repo, code=4)
    [shared] = findings(compare(repo, code=4), "home-shared")
    assert "through `HOME`" in shared["hint"]


def test_a_home_lacks_only_what_code_wrote(home, folder):
    written = (".shop/answers.db", ".shop/index/a/1", ".answers")
    note_files([home.write(name, "old").resolve() for name in written])
    for name in (".shop/answers.db-wal", ".shop/keys/mine"):
        home.write(name, "kept")
    own = Path(make_home(folder.path)["HOME"])
    assert os.listdir(own / ".shop") == ["keys"]
    assert (own / ".shop/keys/mine").read_text() == "kept"
    assert not os.path.lexists(own / ".answers")
    assert shared_entry(home.path / ".shop/oauth_token.json") is None  # it is renewed


INDEXING = """
import pathlib

def double(x):
    index = pathlib.Path(".index/factor")
    if not index.exists():
        index.parent.mkdir()
        index.write_text("{factor}")
    return int(index.read_text()) * x
"""


def test_an_index_is_stale_only_after_an_edit_and_where_it_is_used(repo):
    repo.write("plain.py", app())
    suites = {
        SUITE: doubling_suite(size=1),
        "fixtures/plain.yaml": doubling_suite("plain.py", size=1),
    }
    copy_frozen(repo, suites, *suites)
    begin_work(repo, INDEXING.format(factor=2), ignored=".index/")
    repo.write("app.py", INDEXING.format(factor=2) + "# Tidied.\n")
    repo.cli("run", code=0)
    assert compare(repo, code=0).rules == []
    repo.write("app.py", INDEXING.format(factor=3))
    [stale] = findings(compare(repo, code=4), "leftover-files")
    assert stale["path"] == SUITE
    compare(repo, code=4)


@pytest.mark.parametrize("how", ["ended", "resumed", "killed", "edited", "rewritten"])
def test_an_index_is_the_heads_own_only_if_we_saw_it_made(repo, folder, how):
    start(repo, ignored=".index/", size=1)
    git = Repo.require(repo.path)
    first = Leftovers(TreeState.of(git)).__enter__()
    index = repo.write(".index/factor", "2")
    later = time.time() + 60
    if how in ("killed", "resumed"):
        os.utime(index, (later, later))
    else:
        first.__exit__()
    if how == "edited":
        repo.write("app.py", app(broken=1))
    if how == "rewritten":
        os.utime(index, (later, later))
    folder.write(".index/factor", "2")
    base = Tree("base", folder.path, "", git.top)
    by_head = {index.resolve(): {Opener("app.py", 1)}}
    with Leftovers(
        TreeState.of(git), later + 1 if how == "resumed" else 0
    ) as leftovers:
        stale = list(leftovers.used([".index"], by_head, base))
    assert bool(stale) == (how not in ("ended", "resumed"))


def test_a_descriptor_is_not_taken_for_the_file_that_has_its_number_later(folder):
    log = ReadLog(folder.path)
    with folder.write("journal", "ours").open() as ours:
        paths = (f"/proc/{os.getpid()}/fd/{ours.fileno()}", f"/dev/fd/{ours.fileno()}")
        log.extend("".join(f"{path}\0app.py\0{1}\0" for path in paths))
        assert log.opened() == {}


def test_what_a_side_creates_is_its_own_and_its_removal_takes_no_more(home, folder):
    kept = (".cache/models/a", ".config/tool/key", ".local/share/app/b", ".netrc")
    for name in kept:
        home.write(name, "kept")
    one, other = (Path(make_home(folder.path)["HOME"]) for _ in range(2))
    assert {(one / name).read_text() for name in kept} == {"kept"}
    for name in (".new", ".cache/new", ".local/share/new", ".local/state/new"):
        (one / name).mkdir()
        assert not (other / name).exists()
        assert not (home.path / name).exists()
    shutil.rmtree(folder.path)
    assert {home.read(name) for name in kept} == {"kept"}


def test_downloads_are_shared_before_there_are_any(home, folder, monkeypatch):
    moved = Sandbox(home.path.parent / "moved")
    moved.write("pip/wheel", "kept")
    monkeypatch.setenv("XDG_CACHE_HOME", str(moved.path))
    variables = make_home(folder.path)
    own = Path(variables["XDG_CACHE_HOME"])
    assert own.is_relative_to(folder.path)
    assert (own / "pip/wheel").read_text() == "kept"
    assert "PIP_CACHE_DIR" not in variables  # it would overrule the user's pip.conf
    assert variables["HF_HOME"] == str(moved.path / "huggingface")
    assert shared_entry(moved.path / "huggingface/hub/model") is None
    assert shared_entry(home.path / ".aws/sso/cache/token") is None
    assert shared_entry(home.path / "work/data.db") is None
    assert shared_entry(home.path / ".shop/a") == home.path / ".shop"
    assert shared_entry(moved.path / "shop/a/b") == moved.path / "shop"


def test_an_ignored_file_that_the_code_writes_before_it_reads_is_not_stale(repo):
    written = "pathlib.Path('out', str(x))"
    factor = f"os.makedirs('out', exist_ok=True) or {written}.write_text('2')"
    start(repo, app(f"({factor}) and {written}.read_text()"), ignored="out/", size=2)
    repo.write("out/1", "old")
    assert compare(repo, code=0).rules == []


def test_a_base_that_reads_the_heads_file_stops_the_merge(repo):
    repo.write("factor", "2")
    start(repo, app(f"open({str(repo.path / 'factor')!r}).read()"), size=1)
    repo.write("factor", "3")
    [differs] = findings(compare(repo, code=4), "checkout-differs")
    assert "the base read the head's `factor`" in differs["message"]
    # The remedy is a change too, and its base still names the file in full.
    repo.write("factor", "2")
    repo.write("app.py", app("pathlib.Path(__file__).with_name('factor').read_text()"))
    compare(repo, code=0)
    repo.commit()
    repo.write("factor", "3")
    assert changes(compare(repo, "--base", "HEAD", code=1)) == FIRST


def test_a_base_that_imports_a_copy_of_the_heads_code_stops_the_merge(repo, folder):
    repo.write("lib/core.py", "FACTOR = 2\n")
    config = f'env.PYTHONPATH = "{folder.path}"'
    start(repo, app("__import__('core').FACTOR"), config=config, size=1)
    for tree, name in ((repo, "lib/core.py"), (folder, "core.py")):
        tree.write(name, "FACTOR = 3\n")
    assert compare(repo, code=4).rules == ["checkout-differs"]


def test_a_suite_that_the_branch_is_too_old_for_is_named_in_the_first_line(repo):
    repo.write("app.py", app())
    repo.commit()
    repo.git("branch", "old")
    repo.write(SUITE, doubling_suite(size=1))
    repo.freeze(SUITE)
    repo.git("switch", "-q", "old")
    repo.write("app.py", app(broken=1))
    name = Path(SUITE).stem
    first = repo.cli("compare", "--format", "markdown", code=0).stdout.split("\n")[0]
    assert f"`{name}` did not gate" in first


def test_a_single_branch_clone_fetches_the_base(repo, tmp_path):
    start(repo, size=1)
    repo.write("app.py", app(broken=1))
    repo.commit()
    repo.git("switch", "-q", "main")
    clone = Sandbox(tmp_path / "clone")
    clone.git("clone", "-q", "--single-branch", "-b", "work", repo.path.as_uri(), ".")
    assert changes(compare(clone, code=1)) == {"d1": "regressed"}
