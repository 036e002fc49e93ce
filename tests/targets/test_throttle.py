"""How many cases run at once, against services that are simulated or real."""

import heapq

import pytest

from evalharness.targets import throttle as module
from evalharness.targets.throttle import Throttle, Usage, cores
from evalharness.targets.workers.pool import Pool
from tests.support import equals, scenario

GIB = 2**30


@pytest.fixture(autouse=True)
def _two_cores_and_8_gib(monkeypatch):
    monkeypatch.setattr(module, "cores", lambda: 2)
    monkeypatch.setattr(module, "_total_memory", lambda: 8 * GIB)


def simulate(*, lanes=100, seconds=1.0, cpu=0.0, memory=0, jobs=None):
    """200 calls of a service that works on `lanes` at once, and queues the others."""
    now, slowest = 0.0, 0.0
    throttle = Throttle(jobs, timeout=30, clock=lambda: now)
    free_at = [0.0] * lanes
    running = []
    for _ in range(200):
        while len(running) >= throttle.width:
            now, started = heapq.heappop(running)
            slowest = max(slowest, now - started)
            throttle.end(1, Usage(now - started, cpu, memory))
        throttle.begin()
        ends = max(now, heapq.heappop(free_at)) + seconds
        heapq.heappush(free_at, ends)
        heapq.heappush(running, (ends, now))
    return throttle, slowest


@pytest.mark.parametrize(
    ("situation", "width"),
    [
        ({}, 16),
        ({"lanes": 1}, 2),
        ({"lanes": 4}, 8),
        ({"cpu": 0.9}, 2),
        ({"memory": GIB // 3}, 6),
        ({"jobs": 3}, 3),
        ({"jobs": 40}, 40),
    ],
)
def test_where_it_settles(situation, width):
    throttle, _ = simulate(**situation)
    assert throttle.width == width


@pytest.mark.parametrize("seconds", [1, 2, 3, 5, 7, 10, 14])
def test_a_service_that_queues_is_never_pushed_to_a_time_out(seconds):
    _, slowest = simulate(lanes=1, seconds=seconds)
    assert slowest < 30


def test_a_burst_of_refusals_halves_it_once_and_for_good():
    throttle, _ = simulate()
    for _ in range(10):
        throttle.slow_down()
        throttle.end(1, Usage(1))
    assert (throttle.width, throttle.widest) == (8, 8)


def test_jobs_rules_even_at_a_rate_limit():
    throttle, _ = simulate(jobs=5)
    throttle.slow_down()
    assert throttle.width == 5


WAITERS = {
    "app.py": """
        import os, time
        def f():
            open(f"{os.getpid()}.pid", "w").close()
            time.sleep(0.5)
            return True
    """,
    "app.mjs": """
        import fs from "node:fs";
        export async function f() {
          fs.writeFileSync(`${process.pid}.pid`, "");
          return new Promise((resolve) => setTimeout(resolve, 500, true));
        }
    """,
}


@pytest.mark.parametrize("file", WAITERS)
def test_cases_that_wait_get_more_workers_than_cores(folder, file):
    folder.write(file, WAITERS[file])
    cases = [scenario(f"c{n}", "f", [], equals(True), module=file) for n in range(40)]
    folder.write("suite.json", {"scenarios": cases})
    folder.cli("run", "suite.json", code=0)
    assert cores() < len(list(folder.path.glob("*.pid"))) <= 16


@pytest.mark.parametrize(
    ("import_seconds", "seconds_run", "workers"), [(2, 1, 2), (2, 8, 6), (0.05, 1, 16)]
)
def test_slow_imports_are_paid_for_only_by_a_long_run(
    import_seconds, seconds_run, workers
):
    throttle, _ = simulate()
    pool = Pool(["python"], None, throttle)
    pool._pending.extend(range(100))
    pool._import_seconds, pool._earlier_seconds = import_seconds, seconds_run
    assert len(pool._workers_to_start([])) == workers
