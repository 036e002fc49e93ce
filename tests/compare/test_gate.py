import pytest

from evalharness.gate.changes import moved_metrics
from evalharness.results import Acceptance, Outcome, Reruns
from evalharness.terms import Gate
from tests.projects import case, outcome, result_of

PASSES, FAILS = ["pass"] * 5, ["fail"] * 5
NO_JUDGE = Outcome("ungraded", "no key", error="judge-no-key")


@pytest.mark.parametrize(
    ("base", "head", "change", "verdict"),
    [
        ("pass", "fail", "regressed", "fail"),
        ("pass", "error", "regressed", "fail"),
        ("fail", "pass", "fixed", "pass"),
        ("pass", "pass", "unchanged", "pass"),
        ("fail", "fail", "unchanged", "pass"),
        (
            Outcome("ungraded", digest="a"),
            Outcome("ungraded", digest="a"),
            "unchanged",
            "pass",
        ),
        (
            Outcome("ungraded", digest="a"),
            Outcome("ungraded", digest="b"),
            "unknown",
            "incomplete",
        ),
        ("pass", "ungraded", "unknown", "incomplete"),
        ("ungraded", "fail", "unknown", "incomplete"),
        ("error", "fail", "unknown", "incomplete"),
        ("error", "error", "unknown", "incomplete"),
        ("fail", "error", "unknown", "incomplete"),
        ("error", "pass", "unknown", "pass"),
        ("ungraded", "pass", "unknown", "pass"),
    ],
)
def test_each_pair_of_statuses(base, head, change, verdict):
    result = result_of(case(base, head))
    assert (result.suites[0].cases[0].change, result.verdict) == (change, verdict)


def test_a_failure_outranks_a_gap():
    assert result_of(case("error", "error"), case("pass", "fail")).verdict == "fail"


def test_a_fixed_scenario_does_not_pay_for_a_broken_one():
    assert result_of(case("fail", "pass"), case("pass", "fail")).verdict == "fail"


def test_priorities_narrow_the_gate():
    assert (
        result_of(case("pass", "fail", priority="low"), priorities=["critical"]).verdict
        == "pass"
    )
    assert (
        result_of(
            case("pass", "fail", priority="critical"), priorities=["critical"]
        ).verdict
        == "fail"
    )


def test_an_unavailable_judge_may_be_excused_but_a_failed_assertion_may_not():
    assert result_of(case("pass", NO_JUDGE), ungraded="warn").verdict == "pass"
    assert result_of(case(NO_JUDGE, "fail"), ungraded="warn").verdict == "incomplete"


class TestRetrieval:
    def test_a_gain_offsets_a_loss(self):
        assert result_of(case(1, 2), case(2, 1)).verdict == "pass"

    def test_but_not_the_loss_of_a_critical_query(self):
        assert result_of(case(1, 2, priority="critical"), case(2, 1)).suites[
            0
        ].reasons == ["1 critical case regressed"]

    @pytest.mark.parametrize(("lost", "verdict"), [(3, "pass"), (4, "fail")])
    def test_a_drop_of_exactly_the_allowance_passes(self, lost, verdict):
        cases = [case(1, 2 if n < lost else 1) for n in range(10)]
        assert result_of(*cases, max_drop=0.3).verdict == verdict

    def test_another_metric_sees_a_fall_that_flips_nothing(self):
        assert result_of(case(2, 5)).verdict == "pass"
        assert result_of(case(2, 5), metric="mrr").suites[0].reasons == [
            "MRR@10 fell by 0.3, and the gate allows none"
        ]

    def test_contamination_is_worse_when_it_rises(self):
        dirty = outcome(1)
        dirty.scores["contamination"] = 1.0
        assert result_of(case(1, dirty), metric="contamination").verdict == "fail"
        assert result_of(case(dirty, 1), metric="contamination").verdict == "pass"
        assert result_of(case(1, dirty), max={"contamination": 0.1}).verdict == "fail"

    def test_no_allowance_covers_a_searcher_that_does_not_start(self):
        dead = Outcome("error", scores=outcome(0).scores)
        assert result_of(case(1, dead), max_drop=1).verdict == "incomplete"

    @pytest.mark.parametrize(
        ("ranks", "verdict"),
        [
            ([(2, 2), (2, 5)], "fail"),
            ([(5, 5), (2, 2)], "pass"),
            ([(5, 5), (2, 5)], "fail"),
            ([(5, 5), (5, 2)], "pass"),
        ],
        ids=["newly missed", "missed as before", "missed by more", "missed by less"],
    )
    def test_floors(self, ranks, verdict):
        assert (
            result_of(*(case(*pair) for pair in ranks), min={"top3": 0.9}).verdict
            == verdict
        )

    def test_a_move_in_any_gated_metric_is_rerun(self):
        assert not moved_metrics(case(2, 5), Gate("top1"))
        assert moved_metrics(case(2, 5), Gate("top1", min={"top3": 0.5}))
        assert moved_metrics(case(1, 2), Gate("top3"))


class TestConfirmation:
    @pytest.mark.parametrize(
        "base", [PASSES, ["fail", *PASSES[1:]]], ids=["steady", "a noisy base"]
    )
    def test_a_flip_that_holds_regresses(self, base):
        assert result_of(case("pass", "fail", (base, FAILS))).verdict == "fail"

    @pytest.mark.parametrize(
        "reruns", [(PASSES, ["pass", *FAILS[1:]]), ([*FAILS[:3], *PASSES[3:]], FAILS)]
    )
    def test_one_that_does_not_is_flaky(self, reruns):
        result = result_of(case("pass", "fail", reruns), min={"pass_rate": 1})
        assert (result.suites[0].cases[0].change, result.verdict) == ("flaky", "pass")

    def test_a_lucky_gain_does_not_pay_for_a_steady_loss(self):
        lucky = case(2, 1, ([2, 1, 2, 1, 2], [1, 2, 1, 2, 1]), "lucky")
        lucky.repeats = Reruns(
            *([outcome(rank) for rank in ranks] for ranks in ([2, 1, 2], [1, 2, 1]))
        )
        assert (
            result_of(case(1, 2, ([1] * 5, [2] * 5)), lucky, repeats=3).verdict
            == "fail"
        )

    def test_a_loss_that_could_not_be_rerun_is_not_excused(self):
        lost = case("pass", "fail", (["ungraded"], ["ungraded"]))
        lost.reruns.stopped_by = Outcome("ungraded", "no key", error="judge-no-key")
        assert result_of(lost, ungraded="warn").verdict == "incomplete"


class TestAcceptance:
    def test_it_covers_the_cases_that_it_names(self):
        accepted = [Acceptance("on purpose", ["a"])]
        assert (
            result_of(
                case("pass", "fail", case_id="a"),
                accepted=accepted,
                min={"pass_rate": 1},
            ).verdict
            == "pass"
        )
        assert result_of(case(1, 2, case_id="a"), accepted=accepted).verdict == "pass"
        assert (
            result_of(
                case(1, 2, case_id="a"), case(1, 2, case_id="b"), accepted=accepted
            ).verdict
            == "fail"
        )
        assert (
            result_of(case("error", "fail", case_id="a"), accepted=accepted).verdict
            == "incomplete"
        )

    def test_with_no_cases_it_covers_everything(self):
        assert (
            result_of(
                case("pass", "fail"),
                case("error", "error"),
                accepted=[Acceptance("why", [])],
            ).verdict
            == "pass"
        )


@pytest.mark.parametrize(
    ("heads", "gate", "verdict"),
    [
        (["pass", "fail"], {}, "fail"),
        (["pass", "fail"], {"min": {"pass_rate": 0.5}}, "pass"),
        (["pass", "fail"], {"min": {"pass_rate": 0.6}}, "fail"),
        (["pass", "error"], {"min": {"pass_rate": 0.5}}, "incomplete"),
        (["pass", "ungraded"], {"min": {"pass_rate": 1}}, "incomplete"),
        (["pass", NO_JUDGE], {"ungraded": "warn"}, "pass"),
        ([1, 0], {}, "pass"),
        ([1, 0], {"min": {"top3": 0.7}}, "fail"),
    ],
)
def test_one_side_alone(heads, gate, verdict):
    assert result_of(*(case(None, head) for head in heads), **gate).verdict == verdict


def test_no_case_leaves_the_denominator():
    heads = ("pass", "pass", "fail", "error", "ungraded")
    assert result_of(*(case(None, head) for head in heads)).suites[0].head.metrics == {
        "pass_rate": 0.4
    }
