import pytest

from tests.projects import GOOD, SUITE, doubling_suite
from tests.support import scenario

RUBRIC = "name: tone\ncriteria:\n  - name: kind\n    wieght: 1\n"


def validate(sandbox, *words, code):
    return sandbox.cli("validate", "--format", "json", *words, code=code)


def test_every_error_in_one_pass(folder):
    folder.write("evalharness.toml", "timeot = 3\n")
    folder.write("rubrics/tone.yaml", RUBRIC)
    folder.write(SUITE, {"scenarios": [scenario("Not Kebab")]})
    found = [
        (each["path"], each["line"], each["column"])
        for each in validate(folder, code=1).json["findings"]
    ]
    assert found == [
        ("evalharness.toml", 1, 1),
        (SUITE, 4, 7),
        ("rubrics/tone.yaml", 4, 5),
    ]


def test_it_runs_nothing_and_only_warns_of_a_missing_target(folder):
    folder.write("app.py", "open('ran', 'w')\n")
    folder.write(SUITE, doubling_suite(size=1))
    assert [each["severity"] for each in validate(folder, code=0).json["findings"]] == [
        "warning"
    ]
    assert not (folder.path / "ran").exists()


def test_as_a_hook_it_passes_over_other_files(repo):
    others = {
        "package.json": {"name": "x"},
        "fixtures/users.json": {"queries": {"a": "select 1"}},
        "load.yaml": "scenarios:\n  - flow: []\n",
        "broken.json": "{",
    }
    for name, content in others.items():
        repo.write(name, content)
    assert validate(repo, "--skip-unrelated", *others, "gone.json", code=0).rules == []
    repo.write(
        "evals/deep/spec.yaml",
        "scenarios:\n"
        "  - id: a\n"
        "    target: {module: a.py, function: f}\n"
        "    asertions: []\n",
    )
    assert validate(repo, "--skip-unrelated", "evals/deep/spec.yaml", code=1).rules == [
        "unknown-key"
    ]
    assert validate(repo, "package.json", code=1).rules == ["not-a-suite"]


def test_a_file_belongs_to_its_own_project(repo):
    repo.write("sub/evalharness.toml", "\n")
    repo.write("sub/app.py", GOOD)
    repo.write(f"sub/{SUITE}", doubling_suite())
    assert validate(repo, f"sub/{SUITE}", code=0).rules == []


def test_nothing_to_check(folder):
    assert "nothing to check" in validate(folder, code=2).stderr
    assert "no such file" in validate(folder, "gone.json", code=2).stderr


@pytest.mark.parametrize(
    ("assertion", "hint"),
    [
        ({"type": "equals", "value": 1}, "Did you mean `expected`?"),
        (
            {"type": "llm-rubric", "rubric": "rubrics/tone.yaml", "criteria": ["a"]},
            "Give the name alone",
        ),
    ],
)
def test_one_mistake_gets_one_message(folder, assertion, hint):
    folder.write(SUITE, {"scenarios": [scenario("a", "f", [], assertion)]})
    [finding] = validate(folder, code=1).json["findings"]
    assert hint in finding["hint"]


@pytest.mark.parametrize(
    "setting", ['setup = "a\\u0000"', 'searcher.command = ["a\\u0000", "{query}"]']
)
def test_what_no_process_could_be_given(folder, setting):
    folder.write("evalharness.toml", setting)
    assert validate(folder, code=1).rules == ["invalid-value"]
