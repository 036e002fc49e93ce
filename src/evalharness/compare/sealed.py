"""Sealed cases in a comparison. Nothing of them leaves here but a `Sealed`.

They run as suites apart: in checkouts of their own, with their own judge, relay and
cache, and with no journal, progress or log.
"""

import contextlib
import io
from collections.abc import Iterator
from dataclasses import replace

from evalharness.compare.stages import Stage
from evalharness.execute.sealed import lock_tally, throwaway_cache
from evalharness.execute.suite_runner import RunContext, SuiteRunner
from evalharness.findings import Finding, InputError, count, input_error
from evalharness.gate.sealed import in_one_word, no_key, tally_of
from evalharness.integrity.sealed_files import SealedFile, sealed_files
from evalharness.plan.change import ProjectChange
from evalharness.plan.pairing import PairedSuite
from evalharness.plan.plans import JUDGE_TRIES, Plan
from evalharness.plan.sealed import files_of, is_ci, sealed_plans
from evalharness.privacy.seal_keys import has_key
from evalharness.relay.starting import Relay
from evalharness.results import Sealed, SuiteResult
from evalharness.suites.project import Entry
from evalharness.system.progress import announce
from evalharness.terms import Shard


def check_sealed_files(change: ProjectChange) -> Iterator[Finding]:
    """Once merged, one that fails to load would stop all changes. Raises InputError."""
    head = change.head
    project = change.head.project
    files = sealed_files(project.root, project.prefix)
    added = [file for file in files if not _is_at_base(file, change)]
    for entry in head.entries:
        record = head.record_of(entry)
        name = record.name if record else entry.name
        its_files = [file for file in files if file.belongs_to(name)]
        new = [file for file in its_files if file in added]
        added = [file for file in added if file not in new]
        if head.records.is_retired(entry.name, entry.settings.file):
            continue
        if record and (edited := _edited_or_dropped(entry, name, change)):
            cases = count(edited, "sealed case")
            message = f"the new `{entry.name}` edits or drops {cases}"
            hint = "To see them as they were, use `run --sealed` on the base."
            yield Finding("revision-flatters", "warning", message, hint=hint)
        if new:
            cases = count(sum(file.cases for file in new), "sealed case")
            message = f"`{entry.name}` gains {cases}"
            yield Finding("sealed-added", "note", message, new[0].path)
        if its_files and has_key():
            sealed_plans(Plan.of(project, entry), its_files, project.top)
        elif new:
            what = "nothing shows that these new sealed cases open"
            finding = no_key(what, is_ci(), entry.settings.gate.unavailable)
            yield replace(finding, path=new[0].path)
    if added:
        message = f"no suite is named `{added[0].suite}`"
        hint = "Start the file's name with that of its suite."
        raise input_error("sealed-invalid", message, path=added[0].path, hint=hint)


def _edited_or_dropped(entry: Entry, name: str, change: ProjectChange) -> int:
    """Of the files that the change deletes. To say which would confirm guesses."""
    base, head = change.base.project, change.head.project
    with contextlib.suppress(InputError):  # as where the key is absent, or lost
        files = sealed_files(base.root, base.prefix)
        files = [file for file in files if file.belongs_to(name)]
        if gone := [file for file in files if not (head.top / file.path).exists()]:
            not_open = sealed_plans(Plan.of(head, entry), gone, base.top)
            return sum(len(plan.cases) for plan in not_open)
    return 0


def sealed_cases(
    pair: PairedSuite, change: ProjectChange
) -> list[Plan] | Sealed | None:
    """The base's, less those that the change drops, as it must after a lost key."""
    project = change.head.project
    files = files_of(pair.plan, sealed_files(project.root, project.prefix))
    files = [file for file in files if _is_at_base(file, change)]
    if not files or not pair.gates:
        return None
    if not has_key():
        cases = sum(file.cases for file in files)
        return Sealed(cases, unmeasured="no-key" if is_ci() else "skipped")
    try:
        return sealed_plans(pair.plan, files, change.base.project.top)
    except InputError:
        if all(acceptance.cases for acceptance in pair.accepted):
            raise
        return None  # the change may be the repair


def measure_sealed(
    pair: PairedSuite, open_suite: SuiteResult, stage: Stage, context: RunContext
) -> Sealed | None:
    if not isinstance(pair.sealed, list):
        return pair.sealed
    size = sum(len(plan.cases) for plan in pair.sealed)
    trees = stage.sealed_trees
    announce(f"Measuring {count(size, 'sealed case')} of {pair.name}.")
    relay = Relay()
    grader = context.grader.apart(_most_judge_calls(pair.sealed, context.shard))
    apart = RunContext(grader, context.jobs, context.shard, relay=relay)
    cases = []
    try:
        with _silence(), throwaway_cache(), relay:
            for plan in pair.sealed:
                if plan.share(context.shard):
                    base, head = stage.checkouts.sides(pair, *trees)
                    runner = SuiteRunner(plan, {"base": base, "head": head}, apart)
                    cases += runner.run().cases
            tally = tally_of(replace(open_suite, cases=cases, doubts=None, accepted=[]))
    except Exception:  # whose text may quote a case
        return Sealed(size, unmeasured="unanswered")
    finally:
        stage.checkouts.corpora.remove_copies()
    if context.shard:
        return Sealed(size, locked=lock_tally(tally))
    return in_one_word(tally, size, open_suite)


def _most_judge_calls(plans: list[Plan], shard: Shard | None) -> int:
    one_run = 0
    for plan in plans:
        one_run += len(plan.share(shard)) * plan.kind.judge_calls_per_case
    return 2 * JUDGE_TRIES * one_run  # for both sides


def _is_at_base(file: SealedFile, change: ProjectChange) -> bool:
    return (change.base.project.top / file.path).exists()


@contextlib.contextmanager
def _silence() -> Iterator[None]:
    unread = io.StringIO()
    with contextlib.redirect_stdout(unread), contextlib.redirect_stderr(unread):
        yield
