"""Freezing with less ceremony, and what a successor takes over."""

import tomllib

import pytest

from evalharness.integrity.records import read_records
from tests.in_process import cli
from tests.integrity.support import SUITE, findings, freeze, queries, state

CONFIG = "evalharness.toml"
NEXT = "fixtures/next.json"


def supersede(repo, file=NEXT, code=0):
    repo.write(file, queries("other"))
    repo.git("add", file)
    return cli(
        repo, "freeze", file, "--supersedes", "search", "--reason", "Wrong", code=code
    )


def test_several_staged_suites_are_frozen_together_or_not_at_all(repo):
    repo.write("a.json", queries())
    repo.write("b.json", queries("other"))
    repo.write("unrelated.txt", "")
    repo.git("add", "a.json", "unrelated.txt")
    before = state(repo)
    assert (
        "b.json: not-committed" in cli(repo, "freeze", "a.json", "b.json", code=2).text
    )
    assert state(repo) == before

    repo.git("add", "b.json")
    said = cli(repo, "freeze", "a.json", "b.json").stdout
    [commit] = [line for line in said.splitlines() if "git commit" in line]
    repo.call("sh", "-c", commit, code=0)
    assert repo.git("status", "--porcelain") == "A  unrelated.txt"
    assert cli(repo, "verify", "--head", "HEAD").stdout.startswith("2 frozen suites")


@pytest.mark.parametrize(
    ("name", "config"),
    [
        (
            "next.v2",
            f'# Ours\n[suites.search]  # the search\nfile = "{SUITE}"\n'
            'corpus = "search"\n[suites.search.gate]\nmax_drop = 0.5\n',
        ),
        (
            "next",
            "\ufeff[ suites . 'search' ]\r\n"
            f"corpus = 'x'\r\nfile='./{SUITE}' # ours\r\n",
        ),
        ("next.v2", f'[suites]\nsearch = {{ corpus = "x", file = "{SUITE}" }}\n'),
        ("next.v2", f'suites.search.file = "{SUITE}"\nsuites.search.corpus = "x"\n'),
        ("next", f'suites = {{ search = {{ file = "{SUITE}" }} }}  # not "search"\n'),
    ],
)
def test_a_successor_takes_over_the_entry(repo, config, name):
    repo.write(CONFIG, config.encode())
    freeze(repo)
    entry = tomllib.loads(config.lstrip("\ufeff"))["suites"]["search"]
    file = f"fixtures/{name}.json"
    supersede(repo, file)
    staged = repo.git("show", f":{CONFIG}")
    assert tomllib.loads(staged) == {"suites": {name: entry | {"file": file}}}
    assert staged.count("#") == config.count("#")
    assert (repo.path / CONFIG).read_bytes().count(b"\r") == config.count("\r")
    assert [each.rule for each in findings(repo, staged=True)] == ["suite-retired"]


def test_a_successor_takes_its_place_in_a_group(repo):
    repo.write("fixtures/more.json", queries())
    group = '[groups.all]\nsuites = [\n  "search",\n  "more",\n]\n'
    repo.write(CONFIG, f'[suites.search]\nfile = "{SUITE}"\n{group}')
    freeze(repo)
    supersede(repo)
    assert tomllib.loads(repo.read(CONFIG))["groups"]["all"]["suites"] == [
        "next",
        "more",
    ]


def test_a_config_that_cannot_be_edited_is_left_alone(repo):
    config = f'[suites."s\\u0065arch"]\nfile = "{SUITE}"\n'
    repo.write(CONFIG, config)
    freeze(repo)
    assert "an entry of its own" in supersede(repo, code=2).stderr
    assert read_records(repo.path).retired == {}
    assert repo.read(CONFIG) == config
