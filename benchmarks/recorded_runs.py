"""A history of many runs, for speed.py."""

import random
from datetime import UTC, datetime, timedelta
from pathlib import Path

import workloads

from evalharness.history.stored import StoredCases, StoredRun
from evalharness.history.writing import Writer
from evalharness.system.git import Repo

METRICS = ("top1", "top3", "contamination", "mrr", "ndcg10", "recall10")


def recorded_project(folder: Path, runs: int, cases: int) -> Path:
    """A retrieval suite, whose six scores a case make the largest files."""
    rng = random.Random(0)
    ids = [f"query-{number}" for number in range(cases)]
    digests = [rng.randbytes(8).hex() for _ in ids]
    ranks = [rng.randint(1, 10) for _ in ids]
    stored = []
    for number in range(runs):
        for moved in rng.sample(range(cases), 5):
            ranks[moved] = rng.choice((1, rng.randint(1, 10)))
        scores = {metric: [1 / rank for rank in ranks] for metric in METRICS}
        time = datetime(2025, 1, 1, tzinfo=UTC) + timedelta(hours=8 * number)
        endings = ["pass" if rank == 1 else "wrong" for rank in ranks]
        columns = {"ids": ids, "digests": digests, "endings": endings, "scores": scores}
        run = StoredRun(
            format=1,
            name="search",
            digest="d" * 64,
            commit=rng.randbytes(20).hex(),
            subject=f"Change {number}",
            committed=time,
            recorded=time,
            metric=METRICS[0],
            metrics={name: sum(column) / cases for name, column in scores.items()},
            cases=StoredCases.model_validate(columns),
        )
        stored.append(run)
    folder.mkdir()
    workloads.call(folder, "git", "init", "-q")
    Writer(Repo(folder), draw=lambda _runs: {}).record(stored)
    workloads.call(folder, "git", "gc", "-q")  # as in a clone
    return folder
