"""How many cases run at once, against simulated services."""

import heapq

import pytest

from evalharness.targets import throttle as module
from evalharness.targets.throttle import MAX_WIDTH, Throttle, Usage

GIB = 2**30


@pytest.fixture(autouse=True)
def _two_cores_and_8_gib(monkeypatch):
    monkeypatch.setattr(module, "cores", lambda: 2)
    monkeypatch.setattr(module, "_total_memory", lambda: 8 * GIB)


def simulate(*, lanes=100, seconds=1.0, cpu=0.0, memory=0, jobs=None, leaps=False):
    """500 calls of a service that works on `lanes` at once, and queues the others.

    Returns the throttle, and the longest that a call's time-out had to allow.
    """
    now, longest = 0.0, 0.0
    throttle = Throttle(jobs, timeout=30, clock=lambda: now)
    free_at = [0.0] * lanes
    running = []
    for number in range(500):
        while len(running) >= throttle.width:
            now, _, call = heapq.heappop(running)
            longest = max(longest, now - max(call.started, call.queue_moved))
            throttle.note_memory(memory)
            throttle.end(call, 1, Usage(now - call.started, cpu))
        ends = max(now, heapq.heappop(free_at)) + seconds
        heapq.heappush(free_at, ends)
        heapq.heappush(running, (ends, number, throttle.begin()))
        if leaps:
            throttle.leap()
    return throttle, longest


@pytest.mark.parametrize("leaps", [False, True])
@pytest.mark.parametrize(
    ("situation", "width"),
    [
        ({}, MAX_WIDTH),
        ({"lanes": 1}, 2),
        ({"lanes": 4}, 8),
        ({"cpu": 0.9}, 2),
        ({"memory": GIB // 3}, 6),
        ({"memory": 2 * GIB}, 2),
        ({"memory": 3 * GIB}, 1),
        ({"memory": 9 * GIB}, 1),
        ({"jobs": 3, "memory": 3 * GIB}, 3),
        ({"jobs": 40}, 40),
    ],
)
def test_where_it_settles(situation, width, leaps):
    throttle, _ = simulate(**situation, leaps=leaps)
    assert throttle.width == width


@pytest.mark.parametrize("leaps", [False, True])
@pytest.mark.parametrize("seconds", [1, 2, 3, 5, 7, 10, 14])
def test_a_service_that_queues_is_never_pushed_to_a_time_out(seconds, leaps):
    _, longest = simulate(lanes=1, seconds=seconds, leaps=leaps)
    assert longest < 30


def test_a_burst_of_refusals_halves_it_once_and_for_good():
    throttle, _ = simulate()
    for _ in range(10):
        throttle.slow_down()
        throttle.end(throttle.begin(), 1, Usage(1))
    assert throttle.width == throttle.widest == MAX_WIDTH // 2


def test_a_call_that_hangs_among_others_gets_more_time_for_one_round_only():
    now = 0.0
    throttle = Throttle(None, timeout=30, clock=lambda: now)
    calls = [throttle.begin()]
    throttle.leap()
    calls += [throttle.begin() for _ in range(4)]
    hanging = throttle.begin()
    for _ in range(100):
        now += 1
        throttle.end(calls.pop(0), 1, Usage(1))
        calls.append(throttle.begin())
    assert hanging.queue_moved == 5


def test_jobs_rules_even_at_a_rate_limit():
    throttle, _ = simulate(jobs=5)
    throttle.slow_down()
    assert throttle.width == 5
