"""Scores the head's code on what a suite becomes, so that a reviewer sees the effect.

The scores do not gate. A case that both versions share keeps the outcome that it has.
One that makes the same call keeps its answer, so the code's noise cannot part them.
"""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

from evalharness.compare.checkouts import Checkouts
from evalharness.compare.corpus_moves import CorpusMove, failed_with
from evalharness.execute.session import AnswerLog
from evalharness.execute.suite_runner import RunContext, run_alone
from evalharness.findings import Finding, InputError, as_warnings, count, distinct
from evalharness.integrity.revision_content import (
    CasePair,
    FrozenVersion,
    file_edits,
    pair_cases,
    rubric_edits,
)
from evalharness.plan.pairing import PairedSuite
from evalharness.plan.plans import Plan
from evalharness.privacy.masking import without_credentials
from evalharness.results import (
    CaseEdit,
    GroupResult,
    NextGroup,
    NextVersion,
    Outcome,
    RevisedCase,
)
from evalharness.suites.config import Config, GitCorpus, RunSettings, SuiteConfig
from evalharness.targets.target import Unanswered
from evalharness.terms import Shard

# The settings that can change an outcome, apart from the corpus.
_SCORING_KEYS = {*RunSettings.model_fields, "contamination_min"}
_SCORING_KEYS -= {"borrow", "jobs", "pass_env"}


def measure_next_version(
    pair: PairedSuite,
    checkouts: Checkouts,
    context: RunContext,
    answers: dict[str, Any],
) -> tuple[NextVersion, list[Finding]]:
    """`answers` are the head's to the old version's cases, by id."""
    assert pair.succession is not None
    old = pair.plan
    how, _, new, reasons = pair.succession
    assert new.record is not None
    settings = new.settings.replaced(pass_env=pair.head.pass_env)
    other_settings = list(_edits_of_settings(pair.head, settings))
    differences = _edits_of_files(old, new, how) + other_settings
    case_pairs = pair_cases(old.suite, new.suite)
    cases = list(_revised_cases(old, new, case_pairs, shares_cases=not differences))

    own_cases = _share(cases, old, context.shard)
    same = {} if other_settings else _same_answers(own_cases, old, new, answers)
    to_run = replace(
        new,
        name=f"{new.name}, new version",
        cases=[new.by_id[case.id] for case in own_cases],
    )
    findings = []
    outcomes = {}
    move = CorpusMove.of(pair, checkouts)
    failure = move.failure() if move else None
    if failure is None:
        try:
            outcomes = _run(to_run, settings, checkouts, context, same)
        except InputError as error:
            findings = as_warnings(error.findings)
            failure = failed_with(error)
    if move and failure is None:
        findings = move.newly_stale()
    for case in cases:
        if case.change != "removed":
            case.outcome = failure or outcomes.get(case.id)  # a shard runs only some
            case.same_answer = case.id in same or None

    renamed = [each for each in case_pairs if each.is_alike and each.differences]
    if renamed:
        differences.append(f"the id of {count(renamed, 'case')} was changed")
    version = NextVersion(
        how=how,
        name=new.name,
        tag=new.record.tag,
        version=new.record.version,
        reasons=distinct(reasons),
        differences=differences,
        cases=cases,
    )
    return version, findings


def plan_next_group(
    group: GroupResult, pairs: Sequence[PairedSuite], head: Config
) -> NextGroup | None:
    """The head's config says who its members and what its limits will be."""
    members = [pair for pair in pairs if pair.name in group.suites]
    config = head.groups.get(group.name)
    if not config or not any(pair.succession or pair.is_retired for pair in members):
        return None
    suites = []
    for pair in pairs:
        name = pair.succession.entry.name if pair.succession else pair.name
        if name in config.suites and pair.plan.record and not pair.is_retired:
            suites.append(pair.name)
    return NextGroup(suites, dict(config.gate.min), dict(config.gate.max))


def _edits_of_files(old: Plan, new: Plan, how: str) -> list[str]:
    edits = rubric_edits(old.suite, new.suite)
    # Beside a successor, the old record still holds its files as they were.
    if how == "revised" and old.record and new.record:
        before = FrozenVersion(old.record, old.suite)
        after = FrozenVersion(new.record, new.suite)
        return [*file_edits(before, after).values(), *edits]
    return edits


def _edits_of_settings(old: SuiteConfig, new: SuiteConfig) -> Iterator[str]:
    if old.corpus != new.corpus:
        yield f"the corpus was {_named(old.corpus)}, and is {_named(new.corpus)}"
    for key in sorted(_SCORING_KEYS):
        if getattr(old, key) != getattr(new, key):
            yield f"it runs with another `{key}`"


def _named(corpus: str | GitCorpus) -> str:
    """With the whole commit, since a typing error may be at its end."""
    if isinstance(corpus, str):
        return f"`{corpus}`"
    pin = f"`{without_credentials(corpus.git)}` at `{corpus.commit}`"
    return f"`{corpus.path}` of {pin}" if corpus.path else pin


def _revised_cases(
    old: Plan, new: Plan, pairs: list[CasePair], *, shares_cases: bool
) -> Iterator[RevisedCase]:
    for old_id, new_id, differences, is_alike in pairs:
        if new_id is None:
            assert old_id is not None
            yield _described(old, old_id, "removed", old_id)
        elif old_id is None:
            yield _described(new, new_id, "added", None)
        elif not is_alike:
            corrected = _described(new, new_id, "corrected", old_id)
            yield replace(corrected, differences=differences)
        elif not shares_cases:
            yield _described(new, new_id, "rescored", old_id)


def _described(
    plan: Plan, case_id: str, change: CaseEdit, old_id: str | None
) -> RevisedCase:
    case = plan.by_id[case_id]
    brief = plan.kind.brief(case, passes=False)
    return RevisedCase(case_id, case.title, change, old_id, brief.input, brief.expected)


def _share(
    cases: list[RevisedCase], old: Plan, shard: Shard | None
) -> list[RevisedCase]:
    """Those to score. A case goes to the shard that has its old version's answer."""
    asked = {case.id for case in old.share(shard)}
    kept = []
    added = []
    for case in cases:
        if case.change == "added":
            added.append(case)
        elif case.change != "removed" and case.old_id in asked:
            kept.append(case)
    kept += shard.share_of(added) if shard else added
    return kept


def _same_answers(
    cases: list[RevisedCase], old: Plan, new: Plan, answers: dict[str, Any]
) -> dict[str, Any]:
    """By new id, for the cases that need no call of their own."""
    if old.kind.name != new.kind.name:
        return {}
    same = {}
    for case in cases:
        if case.old_id not in answers or isinstance(answers[case.old_id], Unanswered):
            continue
        before = old.by_id[case.old_id]
        after = new.by_id[case.id]
        if answer := new.kind.same_answer(after, before, answers[before.id]):
            same[case.id] = answer
    return same


def _run(
    plan: Plan,
    settings: SuiteConfig,
    checkouts: Checkouts,
    context: RunContext,
    answers: dict[str, Any],
) -> dict[str, Outcome]:
    if not plan.cases:
        return {}
    head = checkouts.head
    _, side = checkouts.sides(PairedSuite(plan, settings, settings), head, head)
    side = side._replace(log=AnswerLog(heard={}, given=dict(answers)))
    suite = run_alone(plan, side, context._replace(shard=None, with_digests=False))
    checkouts.corpora.remove_copies()
    return {case.id: case.head for case in suite.cases}
