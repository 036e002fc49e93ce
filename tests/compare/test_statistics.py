import random

import pytest
from scipy import stats

from evalharness.gate.statistics import (
    bonett_price,
    fisher_p,
    interval_of_mean,
    mcnemar_mid_p,
    percentile,
    separation_p,
    sign_flip_p,
    wilson,
)


def test_published_check_values():
    assert mcnemar_mid_p(6, 16) == pytest.approx(0.03469, abs=5e-6)
    assert bonett_price(6, 16, 161) == pytest.approx((-0.1195, -0.0032), abs=5e-5)


def test_wilson_agrees_with_scipy():
    rng = random.Random(1)
    for _ in range(100):
        n = rng.choice((1, 2, 20, 1000))
        k = rng.choice((0, n, rng.randint(0, n)))
        assert wilson(k, n) == pytest.approx(
            tuple(stats.binomtest(k, n).proportion_ci(method="wilson")), abs=1e-9
        )


def test_mid_p_agrees_with_scipy():
    rng = random.Random(2)
    for _ in range(100):
        gains, losses = (rng.randint(0, rng.choice((3, 30, 5000))) for _ in range(2))
        tosses, fewer = stats.binom(gains + losses, 0.5), min(gains, losses)
        expected = min(1, 2 * tosses.cdf(fewer) - tosses.pmf(fewer))
        assert mcnemar_mid_p(gains, losses) == pytest.approx(
            expected, rel=1e-6, abs=1e-250
        )


def test_bonett_price_is_walds_interval_with_one_more_flip_each_way():
    rng = random.Random(3)
    for _ in range(50):
        gains, losses, ties = (rng.randint(0, 30) for _ in range(3))
        moves = [1] * (gains + 1) + [-1] * (losses + 1) + [0] * ties
        low, high = stats.norm.interval(
            0.95, sum(moves) / len(moves), stats.sem(moves, ddof=0)
        )
        assert bonett_price(gains, losses, gains + losses + ties) == pytest.approx(
            (max(-1, low), min(1, high))
        )


@pytest.mark.parametrize(
    ("size", "tolerance"), [(2, 1e-9), (9, 1e-9), (40, 0.03), (400, 0.03)]
)
def test_sign_flip_agrees_with_scipy(size, tolerance):
    rng = random.Random(size)
    moves = [rng.uniform(-1, 1.2) for _ in range(size)]
    expected = stats.permutation_test(
        (moves,), lambda x, axis: x.sum(axis), permutation_type="samples", rng=0
    )
    assert sign_flip_p(moves) == pytest.approx(expected.pvalue, abs=tolerance)
    assert sign_flip_p(moves) == sign_flip_p([0, *moves])


def test_the_exact_tests_agree_with_scipy():
    rng = random.Random(4)
    for _ in range(100):
        sizes = rng.randint(1, 300), rng.randint(1, 40)
        earlier, later = (rng.randint(0, size) for size in sizes)
        table = [[later, sizes[1] - later], [earlier, sizes[0] - earlier]]
        expected = stats.fisher_exact(table, alternative="greater").pvalue
        assert fisher_p(earlier, sizes[0], later, sizes[1]) == pytest.approx(expected)
        table = [[later, sizes[1] - later], [0, sizes[1]]]
        expected = stats.fisher_exact(table, alternative="greater").pvalue
        assert separation_p(later, sizes[1]) == pytest.approx(expected)


def test_no_evidence():
    assert sign_flip_p([0, 0]) == 1


def test_percentile_is_a_measured_value():
    assert [percentile(range(20, 0, -1), share) for share in (0.5, 0.95)] == [10, 19]
    assert percentile([3], 0.95) == 3


def test_the_interval_of_mean_moves_covers_the_true_change():
    rng = random.Random(0)

    def move():
        return sum((rng.random() < 0.8) - (rng.random() < 0.9) for _ in range(4)) / 4

    intervals = [interval_of_mean([move() for _ in range(60)]) for _ in range(400)]
    assert 0.92 < sum(low < -0.1 < high for low, high in intervals) / 400 < 0.99
