"""`paths`: a change that cannot affect a suite does not pay for it."""

import random

import pytest

from evalharness.formats.paths import glob_covers
from tests.compare.counted import SETUP, Counted
from tests.compare.shortcuts import compare_serially, planned
from tests.in_process import cli
from tests.projects import GOOD, SUITE, doubling_suite, search_project
from tests.support import Sandbox

PATHS = 'paths = ["prompts/**"]\n'


@pytest.fixture
def project(repo):
    repo.write("prompts/system.txt", "Double it.\n")
    repo.write("other/package.json", {})
    return Counted(repo, SETUP + PATHS, size=3)


def skipped(repo, *suites, cwd="."):
    return planned(repo, *suites, cwd=cwd).skipped


def test_a_readme_change_makes_no_call_and_says_so(project, repo):
    repo.write("README.md", "Doubles numbers.\n")
    repo.write("other/package.json", {"dependencies": {"left-pad": "1"}})
    done = project.cli("compare", "--output", repo.path.parent / "result.json")

    assert project.base == project.head == []
    said = "skipped `maths`, since the change touches none of its `paths`"
    assert done.stdout.splitlines()[-1] == f"INFO: {said}"
    comment = cli(repo, "report", "../result.json", "--format", "markdown", code=0)
    assert comment.stdout.startswith(f"### ℹ️ Evals: {said}\n\n<details>")
    junit = cli(repo, "report", "../result.json", "--format", "junit", code=0)
    assert "<skipped" in junit.stdout


def test_what_counts_as_touching_a_suite(project, repo):
    edits = {
        "uncommitted": lambda: repo.write("prompts/system.txt", "Twice.\n"),
        "untracked": lambda: repo.write("prompts/new/extra.txt", "More.\n"),
        "renamed away": lambda: repo.git("mv", "prompts/system.txt", "system.txt"),
        "the target": lambda: project.get_wrong(9),
        "the head's paths": lambda: repo.write("evalharness.toml", 'paths = ["other"]'),
        "a lock file": lambda: repo.write("uv.lock", "version = 1\n"),
        "requirements": lambda: repo.write("requirements/prod.txt", "openai\n"),
    }
    for name, edit in edits.items():
        edit()
        assert skipped(repo) == [], name
        repo.git("reset", "-q", "--hard")
        repo.git("clean", "-qfd")


def test_with_head_only_that_commit_counts(project, repo):
    repo.write("README.md", "New.\n")
    repo.commit()
    repo.write("prompts/system.txt", "Not committed.\n")
    assert project.compare("--head", "HEAD").json["skipped"] == ["maths"]


def test_a_suite_that_is_named_runs_and_so_does_the_bases_own_commit(project, repo):
    assert skipped(repo) == []
    repo.write("README.md", "New.\n")
    assert skipped(repo, "maths") == []


def test_there_is_nothing_to_record_and_no_warning_about_that(project, repo):
    repo.write("README.md", "New.\n")
    repo.commit()
    assert project.compare("--record").rules == []
    assert repo.git("branch", "--list", "evalharness-history") == ""


def test_skipping_hides_no_tampering(project, repo):
    repo.write(SUITE, doubling_suite("app/maths.py", 2))
    project.compare(code=3)


def test_shards_that_skip_merge_to_a_pass(project, repo):
    repo.write("README.md", "New.\n")
    for shard in (1, 2):
        project.compare("--shard", f"{shard}/2", "--output", f"../shards/{shard}.json")
    merged = cli(repo, "report", "../shards", "--format", "json", code=0)
    assert merged.json["skipped"] == ["maths"]


def test_a_glob_that_matches_nothing_switches_skipping_off(repo):
    project = Counted(repo, 'paths = ["app/**", "promts/**"]')
    repo.write("README.md", "New.\n")
    done = project.compare()
    assert len(project.head) == 5
    assert done.rules == ["paths-unmatched"]
    assert "`promts/**`" in done.json["findings"][0]["message"]


def test_the_rows_and_the_scorer_of_a_suite_that_is_not_frozen(repo):
    score = {"type": "score", "name": "near", "scorer": "evals/near.py:near"}
    template = {
        "target": {"module": "app.py", "function": "double"},
        "input": {"args": ["{{n | json}}"]},
        "assertions": [score],
    }
    repo.write("fixtures/set.json", {"rows": "../data/rows.csv", "template": template})
    repo.write("data/rows.csv", "n\n1\n")
    repo.write("evals/near.py", "def near(output, expected, input):\n    return 1\n")
    repo.write("app.py", GOOD)
    repo.write(".gitignore", "__pycache__/\n")
    repo.write("evalharness.toml", 'paths = ["app.py"]')
    repo.commit()
    repo.write("README.md", "New.\n")
    assert skipped(repo) == ["set"]
    for file in ("data/rows.csv", "evals/near.py"):
        repo.write(file, repo.read(file) + "2\n")
        assert skipped(repo) == []
        repo.git("checkout", file)


def test_code_that_moved_out_of_paths_still_gates(repo):
    repo.write("api/app/main.py", "from app.steps import double\n")
    repo.write("api/app/steps/__init__.py", "from .maths import double\n")
    repo.write("api/app/steps/maths.py", GOOD)
    repo.write("api/app/__init__.py", "")
    repo.write("api/app/unused.py", "")
    repo.write(SUITE, doubling_suite("api/app/main.py"))
    repo.write("evalharness.toml", 'paths = ["api/app/main.py"]')
    repo.write(".gitignore", "__pycache__/\n")
    repo.freeze(SUITE)
    repo.write("api/app/unused.py", "x = 1\n")
    assert skipped(repo) == ["maths"]
    for file in ("api/app/steps/maths.py", "api/app/__init__.py"):
        repo.write(file, "raise ValueError\n")
        assert skipped(repo) == []
        repo.git("checkout", file)
    repo.git("rm", "-q", "api/app/steps/maths.py")
    compare_serially(repo, code=1)


def test_what_javascript_imports_counts_even_above_the_project(repo):
    repo.write("shop/app.mjs", 'export { double } from "../lib/a.mjs";\n')
    repo.write("lib/a.mjs", 'export { double } from "./b.mjs";\n')
    repo.write("lib/b.mjs", "export const double = (x) => 2 * x;\n")
    repo.write(f"shop/{SUITE}", doubling_suite("app.mjs"))
    repo.write("shop/evalharness.toml", 'paths = ["app.mjs"]')
    repo.commit()
    repo.write("lib/c.mjs", "")
    assert skipped(repo, cwd="shop") == ["maths"]
    repo.write("lib/b.mjs", "export const double = (x) => x + x;\n")
    assert skipped(repo, cwd="shop") == []


def test_a_named_targets_script(repo):
    case = {"id": "a", "target": {"name": "echo"}, "assertions": [{"type": "truthy"}]}
    repo.write(SUITE, {"scenarios": [case]})
    repo.write("bin/echo.sh", "echo yes\n")
    repo.write("prompts/system.txt", "")
    target = '[targets.echo]\ncommand = ["sh", "bin/echo.sh"]'
    repo.write("evalharness.toml", PATHS + target)
    repo.freeze(SUITE)
    repo.write("README.md", "New.\n")
    assert skipped(repo) == ["maths"]
    repo.write("bin/echo.sh", "exit 1\n")
    assert skipped(repo) == []


def test_a_corpus_that_is_under_test(repo):
    search_project(repo, 'corpus_from = "each"\npaths = ["answers.json"]')
    repo.write("README.md", "New.\n")
    assert skipped(repo) == ["search"]
    repo.write("corpus/file0.py", "")
    assert skipped(repo) == []


def test_a_submodule_and_the_far_end_of_a_link(repo, tmp_path):
    library = Sandbox(tmp_path / "library")
    library.git("init", "-q")
    library.write("prompts/system.txt", "Double it.\n")
    library.commit()
    repo.write("shared/tone.txt", "Kindly.\n")
    (repo.path / "app").mkdir()
    (repo.path / "app/tone.txt").symlink_to("../shared/tone.txt")
    Counted(repo, 'paths = ["app/**", "vendor/prompts/*.txt"]')
    repo.git("submodule", "add", "-q", library.path, "vendor")
    repo.git("branch", "-f", "main", repo.commit())
    repo.write("README.md", "New.\n")
    assert skipped(repo) == ["maths"]
    for file in ("shared/tone.txt", "vendor/prompts/system.txt"):
        before = repo.read(file)
        repo.write(file, "Otherwise.\n")
        assert skipped(repo) == []
        repo.write(file, before)


def test_a_project_in_a_folder_may_name_paths_above_it(repo):
    repo.write("shop/app.py", GOOD)
    repo.write(f"shop/{SUITE}", doubling_suite())
    repo.write("shop/evalharness.toml", 'paths = ["../lib/**"]')
    repo.write("lib/util.py", "")
    repo.write(".gitignore", "__pycache__/\n")
    repo.commit()
    repo.write("app.py", "")
    assert skipped(repo, cwd="shop") == ["maths"]
    repo.write("lib/util.py", "x = 1\n")
    assert skipped(repo, cwd="shop") == []


def test_a_group_runs_whole_or_not_at_all(repo):
    config = '[groups.both]\nsuites = ["a", "b"]\n'
    for name in "ab":
        repo.write(f"{name}.py", GOOD)
        repo.write(f"{name}.json", doubling_suite(f"{name}.py"))
        config += f'[suites.{name}]\nfile = "{name}.json"\npaths = ["{name}.py"]\n'
    repo.write("evalharness.toml", config)
    repo.write(".gitignore", "__pycache__/\n")
    repo.freeze("a", "b")
    repo.write("README.md", "New.\n")
    done = compare_serially(repo, code=0)
    assert (done.json["skipped"], done.json.get("groups")) == (["a", "b"], None)
    repo.write("a.py", GOOD + "\n")
    assert [pair.name for pair in planned(repo).pairs] == ["a", "b"]


@pytest.mark.parametrize("glob", ["!docs/**", "/app/**"])
def test_globs_that_could_never_match_are_refused(repo, glob):
    repo.write("evalharness.toml", f'paths = ["{glob}"]')
    assert "`paths[0]`" in cli(repo, "validate", code=1).text


@pytest.mark.parametrize(
    ("glob", "path", "expected"),
    [
        ("app", "app/a/b.py", True),
        ("app", "apple.py", False),
        ("*.py", "app/a.py", False),
        ("**.py", "app/a.py", True),
        ("**/*.py", "a.py", True),
        ("app/[id]/page.ts", "app/[id]/page.ts", True),
        (".", "a/b", True),
    ],
)
def test_globs(glob, path, expected):
    assert glob_covers(glob, path) == expected


def test_a_glob_covers_whatever_git_would_match(repo):
    choose = random.Random(0)
    files = [f"{a}{b}{c}" for a in ("", "a/", "b/") for b in ("", "a/") for c in "xy"]
    for file in files:
        repo.write(file, "")
    repo.git("add", "-A")
    matched = 0
    for _ in range(60):
        parts = choose.choices(
            ["a", "x", "*", "**", "?", "[ab]"], k=choose.randint(1, 3)
        )
        glob = "/".join(parts)
        for file in repo.git("ls-files", f":(glob){glob}").split():
            assert glob_covers(glob, file), glob
            matched += 1
    assert matched > 50
