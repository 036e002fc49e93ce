"""Two versions of a suite score the same answers, so that noise cannot part them."""

import json

import pytest

from tests.compare.test_revisions import first_line, passed, revision_of
from tests.in_process import cli
from tests.integrity.support import built_once
from tests.projects import compare
from tests.support import equals

SUITE = "fixtures/tickets.json"
# For each ticket, it is wrong in the first two calls, one a side, and right after that.
APP = """
import os

def classify(ticket):
    with open(os.environ["CALLS"], "a") as calls:
        print(ticket, file=calls)
    with open(os.environ["CALLS"]) as calls:
        is_early = calls.read().split().count(ticket) <= 2
    return {"label": "other" if is_early else "billing", "summary": "Hm"}
"""
SCORER = "def overlap(output, expected, input):\n    return 0.01\n"
LABEL = equals("billing", path="label")
OVERLAP = {"type": "score", "name": "overlap", "scorer": "scorers.py:overlap"}


def write_suite(repo, *assertions, tickets="abcd"):
    template = {
        "target": {"module": "app.py", "function": "classify"},
        "input": {"args": ["{{ticket}}"]},
        "assertions": list(assertions),
    }
    rows = [{"id": each, "ticket": each} for each in tickets]
    repo.write(SUITE, {"rows": rows, "template": template})


@pytest.fixture
def tickets(repo, tmp_path, monkeypatch):
    monkeypatch.setenv("CALLS", str(tmp_path / "calls"))
    return freeze_tickets(repo)


@built_once
def freeze_tickets(repo):
    repo.write(".gitignore", "__pycache__/\n")
    repo.write("app.py", APP)
    repo.write("scorers.py", SCORER)
    # Cases that happened to run side by side would be tried alone too.
    repo.write("evalharness.toml", 'revise = "any"\njobs = 1\n')
    write_suite(repo, LABEL, OVERLAP)
    repo.git("add", "-A")
    cli(repo, "freeze", SUITE)
    repo.commit()
    repo.git("switch", "-qc", "work")


def revise(repo):
    repo.git("add", "-A")
    cli(repo, "revise", "tickets", "--reason", "Tidy")
    repo.commit()


def revised(repo):
    revise(repo)
    return compare(repo, "--approved", code=0).json


def calls(repo):
    return len((repo.path.parent / "calls").read_text().split())


def test_a_comment_in_a_scorer_changes_no_figure_and_costs_no_call(tickets):
    tickets.write("scorers.py", f"# Why\n{SCORER}")
    result = revised(tickets)
    assert passed(revision_of(result)) == [(0, 4), (0, 4)]
    assert [each["rule"] for each in result["findings"]] == ["suite-revised"]
    assert calls(tickets) == 8


def test_a_gutted_scorer_is_in_the_first_line(tickets):
    tickets.write("scorers.py", SCORER.replace("0.01", "1"))
    line = first_line(tickets, revised(tickets))
    assert "⚠️" in line
    assert "improves overlap by 0.99" in line
    assert "failing case" not in line


def test_a_removed_assertion_is_in_the_first_line(tickets):
    write_suite(tickets, LABEL)
    line = first_line(tickets, revised(tickets))
    assert "⚠️" in line
    assert "the new `tickets` may loosen 4 cases" in line


def test_added_and_moved_assertions_read_the_same_answer(tickets):
    write_suite(tickets, equals("Hm", path="summary"), OVERLAP, LABEL)
    result = revised(tickets)
    reasons = {case["outcome"]["reason"] for case in revision_of(result)["cases"]}
    assert reasons == {'`label`: expected "billing", got "other"'}
    assert [each["rule"] for each in result["findings"]] == ["suite-revised"]
    assert calls(tickets) == 8


def test_a_new_custom_check_needs_a_call(tickets):
    check = {"type": "custom", "check": "bool(result)", "description": "Not empty"}
    write_suite(tickets, LABEL, OVERLAP, check)
    cases = revision_of(revised(tickets))["cases"]
    assert not any(case.get("same_answer") for case in cases)
    assert calls(tickets) == 12


def test_a_shard_rescores_the_answers_that_it_has(tickets):
    tickets.write("scorers.py", f"# Why\n{SCORER}")
    write_suite(tickets, LABEL, OVERLAP, tickets="eabcd")
    revise(tickets)
    for shard in (1, 2):
        compare(tickets, "--shard", f"{shard}/2", "--output", f"../s/{shard}.json")
    merged = json.loads(
        cli(tickets, "report", "../s", "--format", "json", code=5).stdout
    )
    revision = revision_of(merged)
    assert passed(revision) == [(0, 4), (0, 5)]
    assert [case.get("same_answer") for case in revision["cases"]].count(True) == 4
    assert calls(tickets) == 9
