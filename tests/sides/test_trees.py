"""What a side's workspace says of absent files, and where its variables point."""

import pytest

from evalharness.sides.checkout import check_out
from evalharness.sides.trees import Tree
from evalharness.suites.config import SuiteConfig
from evalharness.system.git import Repo

SETTINGS = SuiteConfig(file="suite.json", borrow=["models"])


@pytest.fixture
def base(repo, tmp_path):
    """A checkout of the project in shop/."""
    repo.write(
        ".gitignore",
        b"data/\r\n\r\ndist/\r\n*.db\r\ncache/*\r\n!.gitkeep\r\nnode_modules/\r\n",
    )
    repo.write("shop/prompts/system.md", "\n")
    repo.write("cache/.gitkeep", "\n")
    (repo.path / "shop/linked").symlink_to("data")
    check_out(Repo(repo.path), repo.commit(), tmp_path / "base")
    for name in (
        "shop/data/index.json",
        "shop/dist/app.js",
        "top.db",
        "shop/new.txt",
        "shop/forced.db",
    ):
        repo.write(name, "\n")
    repo.git("add", "-f", "shop/forced.db")
    return Tree("base", tmp_path / "base", "shop/", repo.path)


def test_the_remedy_fits_the_absent_path(base):
    remedy = base.workspace(SETTINGS).remedy_for_absent
    assert '`borrow = ["models", "data/index.json"]`' in remedy("data/index.json")
    assert remedy(f"{base.root}/prompts/../data/index.json") == remedy(
        "data/index.json"
    )
    assert '`borrow = ["models", "data"]`' in remedy("data")
    assert '"../top.db"]' in remedy("../top.db")
    assert "`setup = " in remedy("dist/app.js")
    assert "borrow" not in remedy("dist/app.js")
    assert remedy("linked/index.json") == remedy("data/index.json")
    assert "not installed" in remedy("node_modules/zod/package.json")
    assert "Create it" in remedy("nobody.db")
    for path in (
        "prompts/system.md",
        "typo.md",
        "new.txt",
        "forced.db",
        "/no/data/x",
        "",
        "a\0",
        "x" * 5000,
    ):
        assert remedy(path) is None


def test_the_remedy_in_a_working_tree_and_outside_git(base, folder):
    working = Tree("working tree", base.home, "shop/", base.home).workspace(SETTINGS)
    assert working.remedy_for_absent("data/index.json") is None
    assert "Create it" in working.remedy_for_absent("data/other.json")
    outside = Tree("working tree", folder.path, "", folder.path).workspace(SETTINGS)
    assert outside.remedy_for_absent("data/other.json") is None


def test_only_variables_that_lead_to_tracked_paths_follow_the_side(base, monkeypatch):
    following = {
        "GITHUB_WORKSPACE": "{}",
        "FOLDER": "{}/shop/prompts/",
        "ADDED": "{}/shop/forced.db",
        "BUILT": "{}/shop/dist/app.js",
        "LIST": "/usr/share:{0}/shop:{0}/shop/prompts",
        "OPTIONS": "--read={}/shop/prompts/system.md --quiet",
        "ADDRESS": "file://{}/shop/prompts",
    }
    staying = {
        "HOME": "{}",
        "IGNORED": "{}/shop/data",
        "KEPT_EMPTY": "{}/cache",
        "UNTRACKED": "{}/shop/new.txt",
        "NEIGHBOUR": "{}-two/shop",
        "WEB": "https://example.invalid{}/shop",
    }
    for name, value in (following | staying).items():
        monkeypatch.setenv(name, value.format(base.home))
    env = base.workspace(SETTINGS).env
    for values, top in ((following, base.top), (staying, base.home)):
        assert {name: env[name] for name in values} == {
            name: v.format(top) for name, v in values.items()
        }


def test_a_workspace_names_the_key_that_it_withholds(base, monkeypatch):
    assert not base.workspace(SETTINGS).withheld
    monkeypatch.setenv("ANTHROPIC_API_KEY", "dummy")
    assert base.workspace(SETTINGS).withheld == {"ANTHROPIC_API_KEY"}
    passing = base.workspace(
        SuiteConfig(file="suite.json", pass_env=["ANTHROPIC_API_KEY"])
    )
    assert (passing.withheld, passing.env["ANTHROPIC_API_KEY"]) == (
        frozenset(),
        "dummy",
    )
