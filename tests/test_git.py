import pytest

from evalharness.findings import InputError
from evalharness.system.git import GitError, Repo, detached_environment
from tests.integrity.support import clone


def test_find(repo, folder):
    repo.write("a b/c.py", "")
    repo.commit()
    bare = clone(repo, "bare.git", "--bare")
    assert Repo.find(repo.path / "a b") == Repo(repo.path)
    assert Repo.find(bare.path) == Repo(bare.path, bare=True)
    assert Repo.find(folder.path) is None
    with pytest.raises(InputError, match="no-repository"):
        Repo.require(folder.path)


def test_a_failure_names_the_command_and_repeats_what_git_said(repo):
    with pytest.raises(GitError, match=r"`git show` failed\n.*nothing-here"):
        Repo(repo.path).run("-c", "a.b=c", "show", "nothing-here")


def test_refs(repo):
    git = Repo(repo.path)
    assert git.commits("HEAD") == [None]
    first, second = repo.commit("1"), repo.commit("2")
    assert git.commits("HEAD~", "no such ref", "main") == [first, None, second]
    with pytest.raises(InputError, match="unknown-ref"):
        git.require_commit("--all")


def test_a_shallow_clone_still_knows_its_parent_for_a_merge_base(repo):
    first, second = repo.commit("1"), repo.commit("2")
    shallow = clone(repo, "ci", "--depth=1")
    shallow.git("fetch", "-q", "--depth=1", "origin", first)
    assert Repo(shallow.path).merge_base(first, second) == first


def test_the_default_branch_is_the_remotes_then_a_local_one(repo):
    repo.commit()
    assert (Repo(repo.path).default_branch(), Repo(repo.path).default_remote()) == (
        "refs/heads/main",
        None,
    )
    repo.git("branch", "-m", "trunk")
    assert Repo(repo.path).default_branch() is None
    local = clone(repo, "local", "--origin=hub")
    local.git("branch", "main")
    assert (Repo(local.path).default_branch(), Repo(local.path).default_remote()) == (
        "refs/remotes/hub/trunk",
        "hub",
    )


def test_objects_reads_binary_content_and_skips_what_is_missing(repo):
    repo.write("a", b"\0\n1 blob 2\n")
    repo.write("b", b"")
    repo.commit()
    assert Repo(repo.path).objects(["HEAD:a", "HEAD:no", "HEAD:b"]) == {
        "HEAD:a": b"\0\n1 blob 2\n",
        "HEAD:b": b"",
    }


def test_a_replace_ref_cannot_stand_in_for_a_blob(repo):
    repo.write("a", "true")
    repo.write("b", "false")
    repo.commit()
    repo.git("replace", "HEAD:a", "HEAD:b")
    assert Repo(repo.path).objects(["HEAD:a"]) == {"HEAD:a": b"true"}


def test_a_hooks_index_is_kept_for_our_repository_alone(repo, monkeypatch):
    repo.write("a", "")
    repo.commit()
    monkeypatch.setenv("GIT_INDEX_FILE", str(repo.path / "other-index"))
    assert Repo(repo.path).nul_fields("ls-files", "-z") == []
    assert Repo(repo.path, foreign=True).nul_fields("ls-files", "-z") == ["a"]
    assert "GIT_INDEX_FILE" not in detached_environment()
