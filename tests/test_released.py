"""What users stored with a release must open, whole, in every later one.

A sample keeps its config and records outside its project, or our own `verify` would
take it for one of ours.
"""

import json
import shutil

import pytest

from tests.in_process import cli
from tests.support import PROJECT

SAMPLES = pytest.mark.parametrize(
    "sample",
    sorted(PROJECT.glob("tests/released/format-*")),
    ids=lambda path: path.name,
)


def holds(new, old):
    if isinstance(old, dict):
        return all(key in new and holds(new[key], value) for key, value in old.items())
    return (
        len(new) == len(old) and all(map(holds, new, old))
        if isinstance(old, list)
        else new == old
    )


def restore(sample, repo):
    shutil.copytree(sample / "project", repo.path, dirs_exist_ok=True)
    shutil.copytree(sample / "records", repo.path / ".evalharness")
    shutil.copy(sample / "config.toml", repo.path / "evalharness.toml")
    repo.commit()
    cli(repo, "validate")
    cli(repo, "tags")
    tags = repo.git("for-each-ref", "--format=%(objectname) %(refname)", "refs/tags")
    assert tags == (sample / "tags.txt").read_text().strip()


@SAMPLES
def test_suites_records_and_tags(sample, repo):
    restore(sample, repo)
    assert cli(repo, "verify").stdout.startswith("2 frozen suites intact")


@pytest.mark.parametrize(("name", "version"), [("format-1", 2), ("revisions-1", 4)])
def test_a_frozen_suite_can_be_revised(repo, name, version):
    restore(PROJECT / "tests/released" / name, repo)
    config = repo.read("evalharness.toml")
    if "revise" not in config:
        repo.write("evalharness.toml", f'revise = "add"\n{config}')
        repo.commit()
    cli(repo, "verify")
    repo.git("switch", "-qc", "work")
    suite = repo.read("fixtures/search.jsonl")
    added = '{"id": 9, "query": "money back", "expectedPatterns": ["refund"]}'
    repo.write("fixtures/search.jsonl", f"{suite}{added}\n")
    repo.git("add", "-A")
    said = cli(repo, "revise", "search", "--reason", "One more").stdout
    assert f"to version {version}" in said
    cli(repo, "verify", "--staged")


def test_the_saved_result_of_a_revision(folder):
    saved = PROJECT / "tests/released/revisions-1/result.json"
    reread = folder.cli("report", saved, "--format", "json").json
    assert holds(reread, json.loads(saved.read_text()))
    assert "revised: 1 corrected, 1 added" in folder.cli("report", saved).stdout


@SAMPLES
def test_the_saved_result(sample, folder):
    reread = folder.cli("report", sample / "result.json", "--format", "json").json
    assert holds(reread, json.loads((sample / "result.json").read_text()))
    assert (
        "accepted: Shorter greeting"
        in folder.cli("report", sample / "result.json").stdout
    )


def test_the_history_branch(repo):
    sample = PROJECT / "tests/released/history-1"
    repo.git("switch", "-qc", "evalharness-history")
    shutil.copytree(sample / "branch", repo.path, dirs_exist_ok=True)
    repo.commit()
    for name, options in (("trend.json", []), ("case.json", ["--case", "1"])):
        reread = cli(repo, "history", "--format", "json", *options).json
        assert holds(reread, json.loads((sample / name).read_text()))


def test_runs_of_one_commit_keep_their_models(repo):
    repo.git("switch", "-qc", "evalharness-history")
    sample = PROJECT / "tests/released/history-models-1"
    shutil.copytree(sample, repo.path, dirs_exist_ok=True)
    repo.commit()
    said = cli(repo, "history", "spec", "--check").stderr
    assert "answered by `small-02`, and was by `small-01`" in said


def test_a_data_set_keeps_its_ids(repo):
    sample = PROJECT / "tests/released/datasets-1"
    restore(sample, repo)
    cli(repo, "verify")
    saved = json.loads((sample / "result.json").read_text())
    reread = repo.cli("report", sample / "result.json", "--format", "json").json
    assert holds(reread, saved)
    cases = cli(repo, "run", "--format", "json").json["suites"][0]["cases"]
    assert [case["id"] for case in cases] == ["T 1", "2260760a4c", "9993b01fcb"]


def test_tables_that_would_now_be_refused_keep_their_cases(repo):
    sample = PROJECT / "tests/released/tables-1"
    restore(sample, repo)
    cli(repo, "verify")
    saved = json.loads((sample / "result.json").read_text())
    rerun = cli(repo, "run", "--format", "json").json

    def cases(result):
        return [
            (case["id"], case["head"]["status"], case["head"]["output"])
            for suite in result["suites"]
            for case in suite["cases"]
        ]

    assert cases(rerun) == cases(saved)


def test_sealed_rows_and_what_shards_say_of_them(repo):
    sample = PROJECT / "tests/released/sealed-1"
    restore(sample, repo)
    key = {"EVALHARNESS_SEAL_KEY": (sample / "key.txt").read_text()}
    [suite] = repo.cli("run", "--sealed", "--format", "json", env=key).json["suites"]
    assert [case["input"] for case in suite["cases"]] == [
        f'"Invoice {number} is wrong"' for number in range(1, 7)
    ]
    merged = repo.cli("report", sample / "shards", "--format", "json", env=key).json
    assert merged["suites"][0]["sealed"] == {"cases": 6, "change": "better"}


def test_a_gate_on_model_calls_and_its_approved_result(repo):
    sample = PROJECT / "tests/released/relay-1"
    restore(sample, repo)
    cli(repo, "verify")
    saved = sample / "result.json"
    reread = cli(repo, "report", saved, "--format", "json", code=1).json
    assert holds(reread, json.loads(saved.read_text()))
    assert "Be brief." in repo.cli("report", saved, "--format", "html").stdout
