import pytest

from evalharness.findings import InputError
from evalharness.suites.project import Project, find_root
from evalharness.system.git import Repo
from tests.projects import doubling_suite


def files(entries):
    return {entry.name: entry.settings.file for entry in entries}


def test_suites_are_configured_frozen_or_in_fixtures(folder):
    folder.write(
        "evalharness.toml",
        """
        timeout = 5
        suites.a = { file = "fixtures/x.json" }
        suites.b = { file = "./fixtures//./x.json", timeout = 9 }
        """,
    )
    for name in ("x.json", "loose.json", "loose.yaml", "deeper/no.json"):
        folder.write(f"fixtures/{name}", doubling_suite())
    folder.write("fixtures/users.json", [{"name": "a"}])
    entries = Project.find(folder.path / "fixtures", None).entries(
        {"old": "evals/old.json"}
    )
    assert files(entries) == {
        "a": "fixtures/x.json",
        "b": "fixtures/x.json",
        "old": "evals/old.json",
        "loose": "fixtures/loose.json",
        "fixtures/loose.yaml": "fixtures/loose.yaml",
    }
    assert [entry.settings.timeout for entry in entries[:3]] == [5, 9, 5]


def test_a_suite_is_picked_by_name_or_file(folder, monkeypatch):
    folder.write("evalharness.toml", '[suites.search]\nfile = "fixtures/x.json"\n')
    folder.write("fixtures/x.json", doubling_suite())
    monkeypatch.chdir(folder.path / "fixtures")
    project = Project.find(folder.path, None)
    assert files(project.select(["search", "x.json"], {})) == {
        "search": "fixtures/x.json"
    }
    with pytest.raises(InputError, match="Did you mean `search`"):
        project.select(["serch"], {})


def test_the_root_is_the_nearest_marked_folder_inside_the_repository(repo):
    (repo.path.parent / "evalharness.toml").touch()
    repo.write("a/.evalharness/keep", "\n")
    repo.write("a/b/file", "\n")
    repo.write("c/file", "\n")
    assert find_root(repo.path / "a/b", Repo(repo.path)) == repo.path / "a"
    assert find_root(repo.path / "c", Repo(repo.path)) == repo.path
