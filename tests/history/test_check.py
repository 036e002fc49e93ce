"""`history --check`."""

import pytest

from benchmarks.history_simulation import alarms
from evalharness.history.checking import check
from evalharness.history.stored import StoredCases
from evalharness.history.timelines import Timeline
from tests.history.support import stored, writer
from tests.in_process import cli
from tests.projects import doubling_suite


def passing(number, passes, rest="wrong", **changes):
    return stored(number, ["pass"] * passes + [rest] * (20 - passes), **changes)


def rules(*runs):
    return [finding.rule for finding in check([Timeline.of(runs)])]


STEADY = [passing(number, 18) for number in range(5)]


def test_it_catches_most_falls_of_15_points_and_seldom_cries_wolf():
    assert alarms(trials=200, earlier=10, fall=0.15) >= 0.9
    assert alarms(trials=500, earlier=10, fall=0) <= 0.01


@pytest.mark.parametrize(
    ("newest", "expected"),
    [
        (passing(5, 14), ["history-fell"]),
        (passing(5, 14, "raised"), ["history-fell"]),
        (passing(5, 17), []),  # one case may be a rare flake
        (passing(5, 20), []),
        (passing(5, 14, "unavailable"), []),
        (passing(5, 0, digest="e" * 64), ["history-first-run"]),
    ],
)
def test_only_a_fall_on_what_both_measured_counts(newest, expected):
    assert rules(*STEADY, newest) == expected


def test_a_step_like_the_earlier_ones_is_no_fall():
    uneven = [passing(number, (20, 8)[number % 2]) for number in range(7)]
    assert rules(*uneven, passing(7, 6)) == []


def test_a_cost_that_rises_is_a_fall_and_quality_is_still_checked():
    def costing(number, tokens, passes=20):
        run = passing(number, passes)
        cases = StoredCases(**dict(run.cases) | {"scores": {"tokens": [tokens] * 20}})
        metrics = run.metrics | {"tokens": tokens}
        changes = {"metric": "tokens", "lower_is_better": ["tokens"]}
        return passing(number, passes, cases=cases, metrics=metrics, **changes)

    before = [costing(0, 100.0), costing(1, 101.0)]
    assert rules(*before, costing(2, 50.0)) == []
    assert rules(*before, costing(2, 150.0)) == ["history-fell"]
    assert rules(*before, costing(2, 100.0, passes=10)) == ["history-fell"]


def test_a_changed_model_is_named():
    runs = [passing(0, 18, models=["small-01"]), passing(1, 18, models=["small-02"])]
    (finding,) = check([Timeline.of(runs)])
    assert finding.severity == "warning"
    assert "by `small-02`, and was by `small-01` on 2026-01-01" in finding.message


def test_the_command_checks_runs_of_one_commit(repo):
    repo.write("fixtures/spec.json", doubling_suite())
    repo.commit()
    assert "No run is recorded" in cli(repo, "history", "--check", code=2).text
    same = {"commit": STEADY[0].commit, "committed": STEADY[0].committed}
    writer(repo).record([passing(number, 18, **same) for number in range(5)])
    assert "5 recorded runs" in cli(repo, "history", "--check").stdout

    writer(repo).record([passing(5, 10, **same)])
    done = cli(repo, "history", "--check", "--format", "json", code=1)
    assert done.rules == ["history-fell"]
    assert "is 50.0% at 0001000, against 90.0% over 5 earlier runs" in done.stderr
    repo.git("rm", "-q", "fixtures/spec.json")
    cli(repo, "history", "--check")


def test_the_last_run_of_a_retired_suite_is_checked_only_by_name(repo):
    repo.write("fixtures/spec.json", doubling_suite())
    repo.commit()
    cli(repo, "freeze", "spec")
    cli(repo, "retire", "spec", "--reason", "Its service is gone")
    writer(repo).record([*STEADY, passing(5, 10)])
    cli(repo, "history", "--check")
    cli(repo, "history", "spec", "--check", code=1)
