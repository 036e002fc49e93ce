"""The reruns and the retries, on code whose every answer is scripted."""

import random
import re
from collections import Counter
from dataclasses import replace

import pytest

from evalharness.gate.procedure import measured, next_calls
from evalharness.report import markdown
from evalharness.results import Outcome
from evalharness.targets.throttle import Throttle
from tests.compare.scripted import (
    LIMITED,
    PASS,
    RAISED,
    REFUSED,
    WRONG,
    World,
    by_chance,
    concluded,
    rules,
)
from tests.projects import case, result_of


class TestRetries:
    def test_three_tries_with_growing_waits(self):
        world = World(lambda side, n, _: LIMITED if n == 1 else PASS)
        assert [each.status for each in world.run(3)] == ["pass", "error", "pass"]
        assert Counter(n for _, n in world.calls) == {0: 1, 1: 3, 2: 1}
        assert world.waits == [1, 10]

    @pytest.mark.parametrize(
        ("asked", "waits"), [(0, [0.1, 1]), (30, [30, 30]), (9999, [60, 60])]
    )
    def test_retry_after_is_obeyed_within_bounds(self, asked, waits):
        world = World(lambda *_: LIMITED, retry_after=asked)
        world.run(1)
        assert world.waits == waits

    def test_a_limit_that_lets_a_few_through_is_waited_out(self):
        def five_between_waits(side, n, world):
            return PASS if n < 5 * (len(world.waits) + 1) else LIMITED

        assert {each.status for each in World(five_between_waits).run(100)} == {"pass"}

    @pytest.mark.parametrize(("outcome", "calls"), [(LIMITED, 60), (REFUSED, 20)])
    def test_a_lasting_outage_stops_the_suite(self, outcome, calls):
        world = World(lambda *_: outcome)
        outcomes = world.run(1000)
        assert len(world.calls) == calls
        assert {each.cause for each in outcomes} == {"unavailable"}
        assert outcomes[-1].reason.startswith("not asked")

    def test_where_an_outage_may_pass_every_case_is_still_asked(self):
        def answer(side, n, _):
            return LIMITED if n < 30 else WRONG if (side, n) == ("head", 39) else PASS

        assert (
            World(answer, never_stop=True).compare(40, unavailable="warn").verdict
            == "fail"
        )


class TestTurns:
    def test_the_sides_alternate(self):
        world = World(lambda *_: PASS)
        world.compare(3)
        assert [n for _, n in world.calls] == [0, 0, 1, 1, 2, 2]

    def test_a_service_that_fails_every_other_call_favours_neither(self):
        world = World(lambda side, n, world: PASS if len(world.calls) % 2 else WRONG)
        assert world.compare(30).verdict == "pass"

    def test_the_first_turn_is_as_wide_as_a_side_may_become(self):
        world = World(lambda *_: PASS)
        throttle = Throttle(None, timeout=30)
        world.sides["base"].target.throttles = [throttle]
        world.compare(100)
        assert world.calls.index(("head", 0)) == throttle.widest

    def test_or_take_whole_runs(self):
        world = World(lambda *_: PASS, whole_runs=True)
        world.compare(2)
        assert world.calls == [("base", 0), ("base", 1), ("head", 0), ("head", 1)]


def test_a_steady_loss_costs_five_more_pairs():
    world = World(lambda side, n, _: WRONG if (side, n) == ("head", 3) else PASS)
    assert world.compare(10).verdict == "fail"
    assert world.calls.count(("head", 3)) == 6


def test_an_outage_that_we_do_not_recognise_cannot_clear_a_flip():
    def answer(side, n, world):
        return RAISED if len(world.calls) > 40 else WRONG if side == "head" else PASS

    world = World(answer)
    result = world.compare(20)
    assert (result.verdict, rules(result)) == ("incomplete", ["undecided"])
    assert len(world.calls) < 250


def test_an_outage_on_one_side_costs_two_repeats_and_does_not_block():
    def answer(side, n, world):
        return RAISED if 170 < len(world.calls) <= 200 else PASS

    result = World(answer, whole_runs=True).compare(100)
    assert (result.verdict, result.suites[0].repeats.rounds) == ("pass", 2)


def test_an_outage_during_the_repeats_is_no_sign_of_innocence():
    noisy = by_chance(lambda n: 1, lambda n: 0.7)

    def answer(side, n, world):
        has_begun_again = world.calls.count(("base", 0)) > 1
        return RAISED if has_begun_again else PASS if n == 0 else noisy(side, n, world)

    assert "undecided" in rules(World(answer).compare(100))


class TestRepeats:
    def fall(self, **options):
        return World(by_chance(lambda n: 0.95, lambda n: 0.75)).compare(100, **options)

    def test_a_noisy_fall_fails_and_names_the_cases_that_lost_most(self):
        [suite] = self.fall().suites
        assert suite.verdict == "fail"
        assert "These lost most: `" in suite.remarks[0]

    def test_without_repeats_it_is_incomplete_with_the_number_to_set(self):
        result = self.fall(rounds=0)
        assert (result.verdict, rules(result)) == ("incomplete", ["undecided"])
        assert "`gate.rounds = 10`" in result.findings[0].hint

    def test_a_small_loss_that_was_not_repeated_is_only_mentioned(self):
        def answer(side, n, world):
            return WRONG if len(world.calls) == 2 else PASS

        [suite] = World(answer).compare(10, rounds=0).suites
        assert suite.verdict == "pass"
        assert "cut short" in suite.remarks[0]

    @pytest.mark.parametrize(("max_drop", "verdict"), [(0.05, "fail"), (0.3, "pass")])
    def test_max_drop_covers_noisy_losses_too(self, max_drop, verdict):
        assert self.fall(by="metric", max_drop=max_drop).verdict == verdict

    def test_accepted_and_unwatched_cases_stay_out(self):
        assert self.fall(accepted=[str(n) for n in range(100)]).verdict == "pass"
        assert self.fall(priorities=["critical"]).verdict == "pass"

    @pytest.mark.parametrize(("floor", "verdict"), [(0.9, "fail"), (0.6, "pass")])
    def test_a_floor_sees_a_noisy_fall(self, floor, verdict):
        assert (
            self.fall(priorities=["critical"], min={"pass_rate": floor}).verdict
            == verdict
        )


class TestByMetric:
    def better(self, **options):
        answer = by_chance(
            lambda n: 0.3 if n < 23 else 1, lambda n: 0.9 if n < 23 else n >= 31
        )
        return World(answer).compare(100, **options)

    def test_noisy_gains_pay_for_steady_losses(self):
        assert self.better().verdict == "fail"
        [suite] = self.better(by="metric").suites
        assert suite.verdict == "pass"
        assert [case.change for case in suite.cases].count("regressed") == 8

    def test_but_not_for_a_critical_one(self):
        result = self.better(
            by="metric", priority=lambda n: "critical" if n == 25 else "low"
        )
        assert result.suites[0].reasons == ["1 critical case regressed"]

    def test_a_crash_is_no_saving(self):
        dirty = Outcome("fail", cause="wrong", scores={"contamination": 1.0})
        clean = replace(dirty, scores={"contamination": 0.0})
        crashed = replace(RAISED, scores={"contamination": 0.0})
        script = {
            ("base", 0): dirty,
            ("head", 0): crashed,
            ("base", 1): clean,
            ("head", 1): dirty,
        }
        world = World(lambda side, n, _: script[side, n])
        assert world.compare(2, by="metric", metric="contamination").verdict == "fail"


class TestStability:
    def test_a_hidden_outage_is_found(self):
        result = World(
            lambda side, n, world: WRONG if len(world.calls) > 20 else PASS
        ).compare(20)
        assert (result.verdict, rules(result)) == ("incomplete", ["unstable-run"])

    @pytest.mark.parametrize("size", [3, 20, 100])
    def test_it_cannot_excuse_a_change_that_breaks_every_case(self, size):
        def answer(side, n, world):
            return PASS if side == "base" and len(world.calls) <= 2 * size else WRONG

        assert rules(World(answer).compare(size)) == ["unstable-run"]

    def test_steady_failures_cost_three_more_calls(self):
        world = World(lambda side, n, _: WRONG if n < 3 else PASS)
        assert (world.compare(20).verdict, len(world.calls)) == ("pass", 43)


@pytest.mark.parametrize(
    ("answered", "lasts", "waited", "status"),
    [(5, 60, 61, "pass"), (5, 9999, 591, "error"), (0, 60, 11, "error")],
)
def test_a_quota_that_the_run_spent_is_waited_out(answered, lasts, waited, status):
    def answer(side, n, world):
        return PASS if n < answered or sum(world.waits) >= lasts else LIMITED

    world = World(answer)
    assert world.run(30)[-1].status == status
    assert sum(world.waits) == waited


@pytest.mark.parametrize(("ceiling", "verdict"), [(65, "pass"), (56.3, "fail")])
def test_a_count_that_jitters_is_rerun_only_near_its_ceiling(ceiling, verdict):
    rng = random.Random(1)

    def answer(side, n, world):
        tokens = (54 if side == "base" else 57) + rng.uniform(-3, 3)
        return replace(WRONG if n < 10 else PASS, scores={"tokens": tokens})

    world = World(answer)
    gate = {"by": "metric", "max": {"tokens": ceiling}, "better": {"tokens": "lower"}}
    result = world.compare(100, **gate)
    assert result.verdict == verdict
    assert {case.change for case in result.suites[0].cases} == {"unchanged"}
    only_the_stability_check = 3
    assert (len(world.calls) == 200 + only_the_stability_check) == (verdict == "pass")


@pytest.mark.parametrize("seed", range(5))
def test_the_next_calls_follow_from_the_plan_and_the_journal_alone(seed):
    world = World(by_chance(lambda n: 0.9, lambda n: 0.8, seed))
    result = world.compare(40)
    assert len(world.batches) > 2
    for length, batch in enumerate(world.batches):
        assert next(next_calls(world.plan, world.journal[:length])) == batch
    assert list(next_calls(world.plan, world.journal)) == []
    assert concluded(measured(world.plan, world.journal)) == result


def test_slices_keep_each_outcome_with_its_case_and_its_side():
    def answer(side, n, _):
        return WRONG if (side, n) == ("head", 7) else PASS

    world = World(answer, slice_size=3)
    [suite] = world.compare(8).suites
    assert [case.id for case in suite.cases if case.change == "regressed"] == ["7"]
    assert {n for _, n in world.calls[:6]} == {0, 1, 2}


@pytest.mark.parametrize("seed", range(3))
def test_a_noisy_fall_has_one_figure(seed):
    result = World(by_chance(lambda n: 0.95, lambda n: 0.83, seed)).compare(
        100, by="metric"
    )
    [suite] = result.suites
    drop, runs = re.search(
        r"fell by ([\d.]+) pts over (\d) runs", suite.reasons[0]
    ).groups()
    difference = suite.differences["pass_rate"]
    assert difference.change == pytest.approx(-float(drop) / 100, abs=1e-4)
    assert difference.interval[0] < difference.change < difference.interval[1] < 0
    levels = suite.head.metrics["pass_rate"] - suite.base.metrics["pass_rate"]
    assert levels == pytest.approx(difference.change)
    assert f"(mean of {runs} runs)" in markdown.render(result)


def test_the_first_line_leads_with_a_noisy_gain():
    result = World(by_chance(lambda n: 0.29, lambda n: 1)).compare(24)
    first_line = markdown.render(result).splitlines()[0]
    assert re.match(
        r"### ✅ Evals: Pass rate of `s` went from [\d.]+% to 100%", first_line
    )


def test_a_base_that_answers_nothing_is_not_asked_again():
    world = World(lambda side, n, _: RAISED if side == "base" else PASS)
    assert world.compare(24).verdict == "pass"
    assert len(world.calls) == 48


def test_a_member_of_a_group_with_a_critical_regression_and_a_flaky_case():
    """As merged shards have it, which repeat before anyone has seen the regression."""
    flaky = case("pass", "fail", (["fail"] * 3, ["pass"] * 3), case_id="flaky")
    lost = case("pass", "fail", priority="critical")
    result = result_of(lost, flaky, by="metric", defers_to_group=True, repeats=3)
    assert markdown.render(result).startswith("### ❌")


def test_429s_that_begin_before_the_reruns_and_last():
    def answer(side, n, world):
        return LIMITED if len(world.calls) > 40 else WRONG if side == "head" else PASS

    world = World(answer)
    [suite] = world.compare(20).suites
    assert suite.verdict == "incomplete"
    assert "20 cases moved, and could not be rerun" in suite.reasons[0]
    assert sum(world.waits) <= 600
