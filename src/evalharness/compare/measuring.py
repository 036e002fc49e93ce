"""Runs one suite on both sides, and reruns what moved."""

import contextlib
from collections.abc import Sequence
from pathlib import Path

from evalharness.compare.changes import RERUNS, needs_reruns, passed_only_once
from evalharness.compare.pairing import Pair
from evalharness.findings import Finding
from evalharness.results import Case, Gate, Outcome, Reruns, Shard, SuiteResult
from evalharness.runner.bench import Bench, describe_corpus, timings
from evalharness.runner.calling import Caller
from evalharness.runner.grading import Grader
from evalharness.runner.session import Session
from evalharness.runner.trees import Tree


def measure(
    pair: Pair,
    trees: tuple[Tree, Tree],
    corpora: tuple[Path | None, Path | None],
    bench: Bench,
    shard: Shard | None,
) -> tuple[SuiteResult, list[Finding]]:
    plan = pair.plan
    share = plan.share(shard)
    ids = [case.id for case in share]
    with (
        contextlib.closing(bench.open(plan, trees[0], pair.base, corpora[0])) as base,
        contextlib.closing(bench.open(plan, trees[1], pair.head, corpora[1])) as head,
    ):
        [before] = _rounds(bench.grader, base, head, ids, f"{plan.name} (base)", [0])
        [after] = _rounds(bench.grader, head, base, ids, f"{plan.name} (head)", [0])
        cases = [plan.case(*each) for each in zip(share, after, before, strict=True)]
        confirm_moves(bench.grader, cases, plan.gate, base, head, plan.name)
    result = plan.result(cases)
    result.accepted = pair.accepted
    result.base, result.head = timings(base), timings(head)
    result.method |= head.method
    result.method |= {f"{k} (base)": v for k, v in base.method.items() if head.method.get(k, v) != v}
    if corpora[1]:
        result.method["Corpus"] = describe_corpus(plan.settings.corpus)
    bench.add_keyword_baseline(result, plan, trees[1], corpora[1])
    return result, head.findings


def _rounds(
    grader: Grader,
    session: Session,
    other: Session,
    ids: Sequence[str],
    label: str,
    repeats: Sequence[int],
    *,
    afresh: bool = False,
) -> list[list[Outcome]]:
    if ids and session.exclusive and other.exclusive:
        other.close()
    rounds = []
    for repeat in repeats:
        if afresh:
            session.close()
        rounds.append(Caller([session], grader).run(ids, label, repeat)[0])
    return rounds


def confirm_moves(
    grader: Grader, cases: list[Case], gate: Gate, base: Session, head: Session, name: str
) -> None:
    moved = [case for case in cases if needs_reruns(case, gate)]
    _rerun(grader, moved, base, head, name, afresh=False)
    # A case that leaves state behind passes only once in a process, which would look like noise.
    _rerun(grader, [case for case in moved if passed_only_once(case)], base, head, name, afresh=True)


def _rerun(
    grader: Grader, cases: list[Case], base: Session, head: Session, name: str, *, afresh: bool
) -> None:
    if not cases:
        return
    ids, first = [case.id for case in cases], RERUNS + 1 if afresh else 1
    repeats = range(first, first + RERUNS)
    after = _rounds(grader, head, base, ids, f"{name} (head, confirming)", repeats, afresh=afresh)
    before = _rounds(grader, base, head, ids, f"{name} (base, confirming)", repeats, afresh=afresh)
    for index, case in enumerate(cases):
        case.reruns = Reruns(*([runs[index].in_brief() for runs in side] for side in (before, after)))
