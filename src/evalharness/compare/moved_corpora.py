"""A suite whose corpus the change moves: can each be had, and do the labels fit?"""

from dataclasses import replace

from evalharness.compare.corpora import CorpusChooser
from evalharness.compare.pairing import PairedSuite
from evalharness.findings import Finding, count, shorten
from evalharness.plan.plans import Plan
from evalharness.results import OUTAGE, Outcome
from evalharness.sides.fetching import UnreachableError
from evalharness.sides.trees import Tree
from evalharness.suites.config import GitCorpus

_NAMED_LABELS = 15


def repair_corpus(
    pair: PairedSuite, head: Tree, corpora: CorpusChooser
) -> tuple[PairedSuite, list[Finding]]:
    """Where the base's pin cannot be had and the new corpus can, both search that."""
    if not _moves(pair):
        return pair, []
    assert pair.succession is not None
    new_plan = pair.succession.plan
    old, new = pair.plan.settings.corpus, new_plan.settings.corpus
    error = corpora.fetch_error(old, head)
    if error is None or _is_outage(error, old, new):
        return pair, []
    stale = _stale_labels(new_plan, head, corpora)
    if stale is None:
        return pair, []

    update = {"corpus": new}
    only_moves = pair.succession.how == "corpus-moved"
    repaired = replace(
        pair,
        plan=replace(pair.plan, settings=pair.plan.settings.model_copy(update=update)),
        base=pair.base.model_copy(update=update),
        head=pair.head.model_copy(update=update),
        succession=None if only_moves else pair.succession,
    )
    message = (
        f"the base's corpus of `{pair.plan.name}` cannot be had, so both sides "
        "searched the new one"
    )
    hint = f"At the base: {error.findings[0].message}. Check the new `corpus`."
    replaced = Finding("corpus-replaced", "warning", message, pair.plan.file, hint=hint)
    return repaired, [replaced, *_left_stale(new_plan, stale)]


def failure_to_fetch(
    pair: PairedSuite, head: Tree, corpora: CorpusChooser
) -> Outcome | None:
    """What each case of the new version comes to, if its corpus cannot be had."""
    if not _moves(pair):
        return None
    assert pair.succession is not None
    old, new = pair.plan.settings.corpus, pair.succession.plan.settings.corpus
    # The cache goes by commit, and would hide a wrong address.
    error = corpora.fetch_error(new, head, use_cache=_has_one_source(old, new))
    if error is None:
        return None
    first = error.findings[0]
    failure = Outcome("error", first.message, cause="setup", hint=first.hint)
    if _is_outage(error, old, new):
        return replace(failure, cause="unavailable", error=OUTAGE)
    return failure


def labels_left_stale(
    pair: PairedSuite, head: Tree, corpora: CorpusChooser
) -> list[Finding]:
    """The move is not to blame for those that were stale before."""
    if not _moves(pair):
        return []
    assert pair.succession is not None
    new_plan = pair.succession.plan
    stale = _stale_labels(new_plan, head, corpora)
    if not stale:
        return []
    before = set(_stale_labels(pair.plan, head, corpora) or ())
    return _left_stale(new_plan, [label for label in stale if label not in before])


def _moves(pair: PairedSuite) -> bool:
    if pair.succession is None:
        return False
    old, new = pair.plan, pair.succession.plan
    both_search = old.kind.needs_corpus and new.kind.needs_corpus
    return both_search and old.settings.corpus != new.settings.corpus


def _has_one_source(old: str | GitCorpus, new: str | GitCorpus) -> bool:
    if isinstance(old, str) or isinstance(new, str):
        return False
    return old.git == new.git


def _is_outage(error: Exception, old: str | GitCorpus, new: str | GitCorpus) -> bool:
    """Where the address changes too, the one that gives no answer may be wrong."""
    return isinstance(error, UnreachableError) and _has_one_source(old, new)


def _stale_labels(plan: Plan, head: Tree, corpora: CorpusChooser) -> list[str] | None:
    """None where its corpus cannot be had."""
    with corpora.opened(plan.settings.corpus, head) as folder:
        return plan.kind.stale_labels(plan.settings, folder) if folder else None


def _left_stale(plan: Plan, labels: list[str]) -> list[Finding]:
    if not labels:
        return []
    stale = count(len(labels), "label")
    message = f"the new corpus leaves {stale} of `{plan.name}` stale"
    named = [f"`{shorten(label, 100)}`" for label in labels[:_NAMED_LABELS]]
    if rest := labels[_NAMED_LABELS:]:
        named.append(f"and {len(rest):,} more")
    hint = (
        "Check `corpus`, or correct the labels in this change. `evalharness audit` "
        f"gives their places. Stale: {', '.join(named)}."
    )
    return [Finding("revision-stale", "warning", message, plan.file, hint=hint)]
