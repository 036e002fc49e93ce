"""The base gets what the code needs besides its commit, and none of the head's code."""

import os
import sys

import pytest

from tests import projects
from tests.compare.shortcuts import copy_frozen
from tests.in_process import cli
from tests.projects import BROKEN, GOOD, SUITE, changes, doubling_suite
from tests.support import Sandbox, query

CONFIG = "evalharness.toml"
BUILD = 'setup = "mkdir -p dist && cp source.txt dist/app.py"\n'
FIRST = {"d1": "regressed"}
KEY = "dummy-Zq81mVx0TbLw93KdYh27"


def app(factor="2", broken=0):
    """`factor` is an expression, and the first `broken` cases get a wrong answer."""
    return f"""
        import os, pathlib

        def setting(name):
            lines = pathlib.Path(".env").read_text().splitlines()
            return dict(line.split("=") for line in lines)[name].strip('"')

        def double(x):
            return int({factor}) * x + (x <= {broken})
        """


def start(repo, source=GOOD, *, config="", ignored="", size=3, suite=None):
    """For a repository with no commit yet."""
    copy_frozen(repo, {SUITE: suite or doubling_suite(size=size)}, SUITE)
    begin_work(repo, source, config=config, ignored=ignored)


def begin_work(repo, source=GOOD, *, config="", ignored=""):
    repo.write(".gitignore", f"__pycache__/\n.env*\ndist/\n{ignored}\n")
    repo.write("app.py", source)
    repo.write(CONFIG, config + "\n")
    repo.commit()
    repo.git("switch", "-qc", "work")


def compare(repo, *options, **keywords):
    """With one worker a side, since each takes time to start."""
    return projects.compare(repo, "--jobs=1", *options, **keywords)


def outcomes(done, side):
    return [case[side] for case in done.json["suites"][0]["cases"]]


def findings(done, rule):
    return [finding for finding in done.json["findings"] if finding["rule"] == rule]


@pytest.mark.parametrize("options", [(), ("--head", "HEAD")])
def test_the_base_gets_the_env_file_even_if_other_paths_are_named(repo, options):
    start(repo, app("setting('FACTOR')"), config='borrow = ["nothing/*.here"]')
    repo.write(".env", "FACTOR=2\n")
    repo.write("app.py", app("setting('FACTOR')", broken=1))
    repo.commit()
    assert changes(compare(repo, *options, code=1)) == FIRST


def test_data_that_the_change_borrows_is_named_and_reaches_the_base(repo):
    factor = "open('data/index.json').read()"
    start(repo, app(factor), ignored="data/")
    repo.write("data/index.json", "2")
    repo.write("app.py", app(factor, broken=1))
    repo.write(CONFIG, 'borrow = ["data/*.json"]\n')
    done = compare(repo, code=1)
    assert changes(done) == FIRST
    [added] = findings(done, "config-changed")
    assert (added["severity"], added["line"]) == ("warning", 1)
    assert "data/*.json" in added["message"]


def test_the_bases_borrow_holds_for_the_change_that_drops_it(repo):
    start(
        repo, app("open('data/n').read()"), config='borrow = ["data"]', ignored="data/"
    )
    repo.write("data/n", "2")
    repo.write("app.py", app(broken=1))
    repo.write(CONFIG, "\n")
    done = compare(repo, code=1)
    assert (changes(done), done.rules) == (FIRST, ["config-changed"])


def test_a_side_cannot_alter_the_users_copy_even_through_a_link(repo, folder):
    setup = (
        "cat data/own data/outside > seen && echo spoilt | tee data/own data/outside"
    )
    config = f'borrow = ["data"]\nsetup = "{setup}"'
    start(repo, app("open('seen').read()"), config=config, ignored="data/", size=3)
    repo.write("data/own", "0")
    (repo.path / "data/outside").symlink_to(folder.write("file", "2"))
    (repo.path / "data/loop").symlink_to(".")
    (repo.path / "data/dangling").symlink_to("nowhere")
    os.mkfifo(repo.path / "data/pipe")
    done = compare(repo, "--head", "HEAD", code=0)
    assert {each["status"] for each in outcomes(done, "base")} == {"pass"}
    assert (repo.read("data/own"), folder.read("file")) == ("0", "2")


def test_borrowing_brings_none_of_the_heads_source(repo):
    factor = "open('data/link').read() + open('data/once-tracked').read()"
    repo.write("data/factor", "2")
    repo.write("data/once-tracked", b"")
    start(repo, app(factor), config='borrow = ["data"]', ignored="link", size=1)
    (repo.path / "data/link").symlink_to(repo.path / "data/factor")
    repo.git("rm", "-q", "--cached", "data/once-tracked")
    repo.write(".git/info/exclude", "once-tracked\n")
    repo.write("data/once-tracked", "0")
    repo.write("data/factor", "3")
    assert changes(compare(repo, code=1)) == {"d1": "regressed"}


def test_bad_settings_are_refused_at_their_line(repo):
    start(repo, size=1)
    for line, said in {
        'borrow = ["../secrets"]': "outside the repository",
        'borrow = ["/data"]': "a path in the repository",
        'pass_env = ["EVALHARNESS_JUDGE_KEY"]': "never gets",
        'pass_env = ["GITHUB_TOKEN"]': "never gets",
        'pass_env = ["ACTIONS_RUNTIME_TOKEN"]': "never gets",
        'pass_env = ["ANTHROPIC_*"]': "one variable",
    }.items():
        repo.write(CONFIG, f"timeout = 9\n{line}\n")
        refused = cli(repo, "compare", code=2).stderr
        assert "evalharness.toml:2:" in refused
        assert said in refused


def built_source(broken=0):
    return f"""
        import sys

        def double(x):
            return 2 * x + (x <= {broken})

        def search(query, corpus, limit):
            return ["wrong.py" if int(query) <= {broken} else f"file{{query}}.py"]

        if __name__ == "__main__":
            print(*search(sys.argv[1], None, 1))
        """


QUERIES = {"queries": [query(f"d{n}", str(n), f"file{n}.py") for n in range(1, 4)]}


def searching(name, searcher):
    return f'[suites.{name}]\nfile = "fixtures/{name}.json"\nsearcher = {searcher}\n'


def start_built(repo, config, **suites):
    """The code is built into dist/, and the change breaks the first case."""
    files = {f"fixtures/{name}.json": suite for name, suite in suites.items()}
    copy_frozen(repo, files, *files)
    repo.write("source.txt", built_source())
    begin_work(repo, config=config)
    repo.write("source.txt", built_source(broken=1))
    repo.write("dist/app.py", built_source(broken=1))


def test_ignored_code_is_not_measured_until_setup_builds_it(repo):
    script = f'{{ command = ["{sys.executable}", "dist/app.py", "{{query}}"] }}'
    entries = searching("module", '{ python = "dist.app:search" }')
    entries += searching("script", script)
    target = doubling_suite("dist/app.py")
    start_built(repo, entries, target=target, module=QUERIES, script=QUERIES)
    suites = compare(repo, code=4).json["suites"]
    bases = [case["base"] for suite in suites for case in suite["cases"]]
    assert len(bases) == 9
    for base in bases:
        assert (base["status"], base["cause"], base["error"]) == (
            "error",
            "unavailable",
            "ignored-file",
        )
        assert "dist/app.py" in base["reason"]
        assert "`setup = " in base["hint"]
    repo.write(CONFIG, BUILD + entries)
    done = compare(repo, code=1)
    assert [changes(done, suite) for suite in range(3)] == [FIRST] * 3


def test_ignored_code_behind_a_shell_is_not_measured_either(repo):
    shell = '{ command = ["sh", "-c", "python3 -m dist.app $0", "{query}"] }'
    start_built(repo, searching("shell", shell), shell=QUERIES)
    [finding] = compare(repo, code=4).json["findings"]
    assert "`setup = " in finding["hint"]


def test_only_the_cases_whose_code_is_ignored_are_errors(repo):
    suite = doubling_suite()
    suite["scenarios"][0]["target"]["module"] = "dist/app.py"
    suite["scenarios"][1]["target"]["module"] = "unwritten.py"
    start(repo, suite=suite)
    done = cli(repo, "run", "--jobs=1", "--format", "json", code=None)
    assert [each["status"] for each in outcomes(done, "head")] == [
        "error",
        "fail",
        "pass",
    ]


def test_a_built_target_that_is_not_yet_written_blocks_nothing(repo):
    suite = doubling_suite("dist/app.py")
    suite["scenarios"][0]["target"]["module"] = "dist/unwritten.py"
    repo.write("source.txt", GOOD)
    start(repo, config=BUILD, suite=suite)
    assert [each["status"] for each in outcomes(compare(repo, code=0), "base")] == [
        "fail",
        "pass",
        "pass",
    ]


def test_code_cannot_be_borrowed_and_the_repair_is_measured(repo):
    start_built(repo, 'borrow = ["dist"]', target=doubling_suite("dist/app.py"))
    refused = compare(repo, code=2).stderr
    assert "dist/app.py" in refused
    assert "`setup = " in refused
    repo.write(CONFIG, BUILD)
    assert changes(compare(repo, code=1)) == FIRST


@pytest.mark.parametrize(
    ("setup", "has_config"),
    [
        ("touch spoilt && cat new.txt && rm spoilt", True),
        ("test -e new.txt || echo 'double = str' > app.py", False),
    ],
)
def test_a_new_setup_that_would_spoil_the_base_is_not_taken(repo, setup, has_config):
    start(repo, app("3 if os.path.exists('spoilt') else 2"), size=3)
    if not has_config:
        repo.git("rm", "-q", CONFIG)
        repo.git("branch", "-f", "main", repo.commit())
    repo.write("new.txt", "\n")
    repo.write("app.py", BROKEN)
    repo.write(CONFIG, f'setup = "{setup}"\n')
    done = compare(repo, code=1)
    assert changes(done) == {"d2": "regressed"}
    assert "the base ran without the new `setup`" in done.stdout


def test_pass_env_gives_both_sides_and_their_setups_the_judges_key(repo):
    factor = f"2 * (os.environ['ANTHROPIC_API_KEY'] == {KEY!r}) if x <= 4 else 2"
    setup = 'setup = "printenv ANTHROPIC_API_KEY && ! printenv EVALHARNESS_JUDGE_KEY"\n'
    start(repo, app(factor), config=setup, size=5)
    repo.write("app.py", app(factor, broken=4))
    env = {"ANTHROPIC_API_KEY": KEY, "EVALHARNESS_JUDGE_KEY": KEY}
    base = outcomes(compare(repo, env=env, code=4), "base")[0]
    assert (base["cause"], base["error"]) == ("setup", "setup")
    assert 'pass_env = ["ANTHROPIC_API_KEY"]' in base["hint"]
    repo.write(CONFIG, setup + 'pass_env = ["ANTHROPIC_API_KEY"]\n')
    assert list(changes(compare(repo, env=env, code=1)).values()) == ["regressed"] * 4
    repo.write("app.py", app(factor))
    cli(repo, "run", "--jobs=1", env=env)


def test_a_path_into_the_tree_leads_the_base_to_its_own_prompts(repo, tmp_path):
    """Each case gets it another way: by a variable, a link, and the env file."""
    folder = "[os.environ['PLAIN'], os.environ['LINKED'], setting('FILED')][x - 1]"
    repo.write("my prompts/factor", "2")
    start(repo, app(f"pathlib.Path({folder}, 'factor').read_text()"))
    repo.write("my prompts/factor", "3")
    repo.write(".env", f'FILED="{repo.path}/my prompts"\n')
    (tmp_path / "link").symlink_to(repo.path)
    env = {"PLAIN": f"{repo.path}/my prompts", "LINKED": f"{tmp_path}/link/my prompts"}
    found = changes(compare(repo, env=env, code=1))
    assert found == dict.fromkeys(["d1", "d2", "d3"], "regressed")


def test_tracked_links_lead_out_of_the_repository_but_not_to_the_head(repo, folder):
    folder.write("zero", "0")
    (repo.path / "outside").symlink_to("../folder/zero")
    (repo.path / "inside").symlink_to(repo.write("factor", "2"))
    start(repo, app("open('outside').read() + open('inside').read()"), size=1)
    repo.write("factor", "3")
    assert changes(compare(repo, code=1)) == {"d1": "regressed"}


def test_a_secret_in_an_env_file_is_masked(repo):
    start(repo, app("setting('VENDOR_API_KEY')"), size=1)
    repo.write(".env", f'VENDOR_API_KEY="{KEY}"\n')
    for done in (compare(repo), repo.cli("run", "--format", "json")):
        assert "***" in outcomes(done, "head")[0]["reason"]
        assert KEY not in done.text


def test_a_moved_submodule_that_the_clone_lacks_is_not_measured(repo, tmp_path):
    prompts = Sandbox(tmp_path / "prompts")
    prompts.git("init", "-q")
    prompts.write("factor", "2")
    prompts.commit()
    copy_frozen(repo, {SUITE: doubling_suite(size=1)}, SUITE)
    repo.git("submodule", "add", "-q", prompts.path, "prompts")
    factor = "open('prompts/factor').read() if os.listdir('prompts') else 2"
    begin_work(repo, app(factor))
    prompts.write("factor", "3")
    prompts.commit()
    repo.git("submodule", "update", "-q", "--remote")
    repo.commit()
    assert changes(compare(repo, code=1)) == {"d1": "regressed"}
    repo.git("-C", "prompts", "checkout", "-q", "HEAD~")
    compare(repo, code=4)
    repo.git("submodule", "deinit", "-f", "prompts")
    for options in ((), ("--head", "HEAD")):
        [head] = outcomes(compare(repo, *options, code=4), "head")
        assert "`prompts`" in head["reason"]
        assert "git submodule update" in head["hint"]
    assert "submodule-missing" in compare(repo, "--base", "HEAD", code=0).rules
