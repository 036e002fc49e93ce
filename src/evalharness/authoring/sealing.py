"""Sealing a suite's cases, and opening them again. No step can lose a case."""

import math
import os
import random
import re
import shlex
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

from evalharness.authoring.importing import writing
from evalharness.findings import Finding, InputError, count, input_error
from evalharness.formats.recognising import SUITE_SUFFIXES, TABLE_SUFFIXES
from evalharness.integrity.base import default_base, revision_policy
from evalharness.integrity.case_texts import TextSearch
from evalharness.integrity.leaks import read_small_file
from evalharness.integrity.records import Record, read_records, records_at
from evalharness.integrity.repo_records import LocatedRecord, RepoRecords
from evalharness.integrity.revise import revise
from evalharness.integrity.sealed_files import sealed_files, sealed_path
from evalharness.integrity.snapshots import BlobReader, Commit, WorkingTree
from evalharness.integrity.writing import write_all_or_nothing
from evalharness.plan.plans import Plan, SuiteCase
from evalharness.plan.projects import ProjectAtCommit
from evalharness.plan.sealed import files_of, sealed_plans, sealing_name, with_cases
from evalharness.privacy.seal_keys import decrypt, encrypt, new_key
from evalharness.suites.digests import content_of, input_of
from evalharness.suites.loading import load_suite
from evalharness.suites.project import Project
from evalharness.suites.suite import DatasetSuite, Suite
from evalharness.system.files import CONFIG_FILE, read_bytes, read_text, real_path, save
from evalharness.system.git import Repo

_DATA_SUFFIXES = SUITE_SUFFIXES + TABLE_SUFFIXES
_LEADING_COMMENTS = re.compile(r"(#.*\n)*")


class Moved(NamedTuple):
    """The cases that were sealed or opened."""

    plan: Plan  # of their suite, as it was
    cases: int
    paths: list[str]  # what the user is to commit
    warnings: Sequence[Finding] = ()


def make_key(repo: Repo, project: Project, file: Path) -> tuple[str, bool]:
    """The public key, and whether it was put in the config. Raises InputError."""
    if any(real_path(file).is_relative_to(top) for top in repo.worktrees()):
        message = "a private key must not lie in the repository"
        hint = "Name a file outside it, such as ~/evals.key."
        raise input_error("seal-key", message, path=str(file), hint=hint)
    if os.path.lexists(file):
        hint = "Choose another name. Cases that are sealed to that key need it."
        raise input_error("exists", "the file exists", path=str(file), hint=hint)
    text, public_key = new_key()
    file.touch(0o600, exist_ok=False)
    file.write_text(text)

    if "seal_to" in project.config.model_fields_set:
        return public_key, False
    config = project.root / CONFIG_FILE
    old = read_text(config, CONFIG_FILE) if config.exists() else ""
    line = f'seal_to = ["{public_key}"]\n'
    save(config, _LEADING_COMMENTS.sub(lambda top: top[0] + line, old, count=1))
    return public_key, True


def seal_file(repo: Repo, project: Project, name: str, file: Path) -> Moved:
    """Needs no private key, and leaves `file` as it is. Raises InputError."""
    plan = _plan_of(project, name)
    content = read_bytes(file, str(file))
    sealed = with_cases(plan, content, str(file), project.root).suite
    sealed.refuse_misreadings()
    _refuse_open_cases(sealed, plan.suite)
    encrypted = encrypt(content, _public_keys(project))
    path = _add_file(repo, project, plan, sealed, file.suffix, encrypted)
    warnings = list(_readable_copies(repo, sealed, file, content))
    return Moved(plan, len(sealed.cases), [path], warnings)


def seal_share(repo: Repo, project: Project, name: str, share: float) -> Moved:
    """Moves that share of the cases out of the suite's file. Raises InputError."""
    plan = _plan_of(project, name)
    _check_may_split(repo, project, plan)
    suite, file = plan.suite, plan.suite.cases_file
    chosen, others = _split(suite, share)
    to_seal = _file_with(suite, chosen, rows_alone=isinstance(suite, DatasetSuite))
    to_keep = _file_with(suite, others)

    encrypted = encrypt(to_seal, _public_keys(project))
    reopened = decrypt(encrypted, file)  # or the only copy might be out of reach
    top = to_keep if file == plan.file else read_bytes(repo.top / plan.file, plan.file)
    kept = writing.read_back(Path(plan.file), top, to_keep)
    sealed = with_cases(replace(plan, suite=kept), reopened, file, project.root).suite
    if _contents(kept) | _contents(sealed) != _contents(suite):
        message = "its cases would not read the same once it is split"
        hint = "Split it by hand, and seal one part with `--cases`."
        raise input_error("not-saved", message, path=file, hint=hint)

    # In this order, whatever stops us between the two leaves every case somewhere.
    path = _add_file(repo, project, plan, sealed, Path(file).suffix, encrypted)
    save(repo.top / file, to_keep)
    _stage(repo, file)  # the index may hold all of its cases
    warnings = list(_readable_copies(repo, sealed, repo.top / file, to_seal))
    return Moved(plan, len(sealed.cases), [path, file], warnings)


def unseal(repo: Repo, project: Project, name: str) -> Moved:
    """Adds the sealed cases to the suite's file. Raises InputError."""
    plan = _plan_of(project, name)
    files = files_of(plan, sealed_files(project.root, project.prefix))
    if not files:
        message = f"`{plan.name}` has no sealed cases"
        raise input_error("usage", message, hint="`evalharness seal` adds some.")
    is_revision = bool(plan.record and _takes_a_revision(repo, project, plan.record))
    opened = sealed_plans(plan, files, repo.top, may_quote=True)
    cases = sum(len(each.cases) for each in opened)

    _append(repo, project, plan, opened)
    paths = [plan.suite.cases_file]
    _stage(repo, plan.suite.cases_file)
    if is_revision:
        reason = f"Open {count(cases, 'sealed case')}"
        revising = revise(repo, project, [name], reason, base=None)
        if revising.refusals:
            raise InputError(*revising.refusals)
        paths += revising.paths
    for file in files:  # last, so that an interrupted command can be given again
        (repo.top / file.path).unlink()
        _stage(repo, file.path)
        paths.append(file.path)
    warnings = [_freeze_again(plan)] if plan.record and not is_revision else []
    return Moved(plan, cases, paths, warnings)


def _plan_of(project: Project, name: str) -> Plan:
    records = read_records(project.root, project.prefix)
    entry = project.select([name], records.files())[0]
    record = ProjectAtCommit(project, records).record_of(entry, retired=())
    return replace(Plan.of(project, entry), record=record)


def _public_keys(project: Project) -> list[str]:
    if not project.config.seal_to:
        message = "there is no key in `seal_to` to seal the cases to"
        hint = "Make one: evalharness seal --new-key ~/evals.key"
        raise input_error("seal-key", message, path=CONFIG_FILE, hint=hint)
    return project.config.seal_to


def _add_file(
    repo: Repo, project: Project, plan: Plan, sealed: Suite, suffix: str, content: bytes
) -> str:
    suffix = suffix.lower() if suffix.lower() in _DATA_SUFFIXES else ".json"
    path = sealed_path(sealing_name(plan), len(sealed.cases), suffix, content)
    write_all_or_nothing(repo, files={project.prefix + path: content.decode()}, tags={})
    return project.prefix + path


def _stage(repo: Repo, path: str) -> None:
    repo.run("update-index", "--add", "--remove", "--", path)


def _contents(suite: Suite) -> set[str]:
    return set(map(content_of, suite.cases))


def _refuse_open_cases(sealed: Suite, suite: Suite) -> None:
    open_ids = {input_of(case): case.id for case in suite.cases}
    hint = "A case that can be read cannot show tuning. Leave it out."
    findings = []
    for case in sealed.cases:
        if twin := open_ids.get(input_of(case)):
            message = f"the open case `{twin}` has the same input"
            findings.append(
                sealed.finding(case.id, "repeated-case", "error", message, hint=hint)
            )
    if findings:
        raise InputError(*findings[:10])


def _frozen_files(repo: Repo) -> set[str]:
    """Those that `verify` would miss, or will until their retirement is merged."""
    records = RepoRecords(WorkingTree(BlobReader(repo)))
    return {path for located in records.frozen.values() for path in located.files}


def _how_to_split_a_copy(repo: Repo, plan: Plan) -> str:
    file = Path(os.path.relpath(repo.top / plan.file))
    copy = shlex.quote(str(file.with_stem(f"{file.stem}-2")))
    return (
        "Git's history keeps them, so it is best to seal new ones, with "
        "`--cases FILE`. Or split a copy, for a maintainer to approve:\n"
        f"  cp -i {shlex.quote(str(file))} {copy}\n"
        f"  evalharness seal {copy} --share 0.5\n"
        f"  evalharness freeze {copy} --supersedes {shlex.quote(plan.name)} "
        '--reason "Seal half"'
    )


def _check_may_split(repo: Repo, project: Project, plan: Plan) -> None:
    if plan.record:
        message = f"`{plan.name}` is frozen, so all of its cases can be read"
        raise input_error("usage", message, hint=_how_to_split_a_copy(repo, plan))
    if (file := plan.suite.cases_file) in _frozen_files(repo):
        message = "another suite has frozen this file, and a split would rewrite it"
        hint = f"Copy it, and have `{plan.name}` name the copy."
        raise input_error("usage", message, path=file, hint=hint)
    if files_of(plan, sealed_files(project.root, project.prefix)):
        message = f"`{plan.name}` has sealed cases already"
        hint = f"To split it anew, first run `evalharness unseal {plan.name}`."
        raise input_error("usage", message, hint=hint)
    plan.suite.refuse_misreadings()


def _split(suite: Suite, share: float) -> tuple[list[int], list[int]]:
    """The indexes to seal, and the others. Cases with one input stay together."""
    cases: Sequence[SuiteCase] = suite.cases
    by_input = defaultdict(list)
    for index, case in enumerate(cases):
        by_input[input_of(case)].append(index)
    groups = list(by_input.values())
    random.shuffle(groups)
    groups.sort(key=lambda group: (cases[group[0]].category, _label(suite, group[0])))
    chosen: list[int] = []
    others: list[int] = []
    for number, group in enumerate(groups):  # for a share of 0.25, every fourth
        is_due = math.floor((number + 1) * share) > math.floor(number * share)
        (chosen if is_due else others).extend(group)
    if not chosen:
        message = f"a share of {share:g} of {count(groups, 'input')} is none"
        raise input_error("usage", message, hint="Add cases, or seal a larger share.")
    return sorted(chosen), sorted(others)


def _label(suite: Suite, index: int) -> str:
    """The one that this row of a classifier's data set expects."""
    if not isinstance(suite, DatasetSuite) or not suite.label_check:
        return ""
    assertions = suite.document.value[index]["assertions"]
    return str(assertions[suite.label_check.position]["expected"])


def _as_written(suite: Suite) -> Any:
    """The list of its cases, or of its rows."""
    document, at = writing.place_of_cases(suite)
    return document.value[at[0]] if at else document.value


def _file_with(suite: Suite, indexes: list[int], *, rows_alone: bool = False) -> bytes:
    """The file of its cases, with only these."""
    document, at = writing.place_of_cases(suite)
    items = [_as_written(suite)[index] for index in indexes]
    file = Path(suite.cases_file)
    if isinstance(suite, DatasetSuite) and suite.document.rows.is_table:
        delimiter = "\t" if file.suffix.lower() == ".tsv" else ","
        text = writing.table_with_header(items, suite.document.rows.columns, delimiter)
    elif at and not rows_alone:
        text = writing.document_text({**document.value, at[0]: items}, file)
    else:
        text = writing.document_text(items, file)
    return writing.encoded(text)


def _readable_copies(
    repo: Repo, sealed: Suite, source: Path, written: bytes
) -> Iterator[Finding]:
    """In the data files of git's history, and of the working tree.

    The search misses short inputs, so their `source` and the very bytes count whole.
    """
    search = TextSearch([sealed])

    def held_by(content: bytes) -> int:
        if content == written:
            return len(sealed.cases)
        texts = [each.text for each in search.find(content)]
        return len({text.case for text in texts if text.role != "an expected value"})

    data = ["--", *(f":(icase)*{suffix}" for suffix in _DATA_SUFFIXES)]
    changes = repo.run("log", "--all", "--format=", "-U0", "--no-ext-diff", *data)
    known = held_by(changes.replace(b"\n+", b"\n"))
    last_commit = ("--literal-pathspecs", "log", "--all", "-1", "--")
    if repo.call(*last_commit, str(real_path(source))).stdout:  # none if it is outside
        known = len(sealed.cases)
    if known:
        message = f"git's history holds at least {known:,} of these cases"
        hint = (
            "Whoever reads it can tune on them. Seal cases that were never committed."
        )
        yield Finding("sealed-readable", "warning", message, hint=hint)
    frozen = _frozen_files(repo)
    for path in repo.nul_fields("ls-files", "-coz", "--exclude-standard", *data):
        if held := held_by(read_small_file(repo.top / path)):
            message = f"this file holds at least {held:,} of these cases"
            hint = "Move it out of the repository before you commit."
            if path in frozen:
                hint = (
                    "It is frozen, so keep it for now. Delete it once a change that "
                    "supersedes or retires its suite is merged."
                )
            yield Finding("sealed-readable", "warning", message, path, hint=hint)


def _takes_a_revision(repo: Repo, project: Project, record: Record) -> bool:
    """Whether the default branch has the suite frozen. Raises InputError."""
    base = repo.commit(default_base(repo))
    if not base or record.name not in records_at(repo, base, project.prefix).active():
        return False
    located = LocatedRecord(project.prefix, record)
    if revision_policy(Commit(BlobReader(repo), base), located) == "never":
        message = f"the base does not allow `{record.name}` to gain cases"
        hint = f'First merge `revise = "add"` in {CONFIG_FILE}.'
        raise input_error("revise-refused", message, hint=hint)
    return True


def _freeze_again(plan: Plan) -> Finding:
    message = f"`{plan.name}` was frozen without these cases"
    hint = f"Freeze it again: evalharness freeze {plan.name} --amend"
    return Finding("already-frozen", "warning", message, plan.file, hint=hint)


def _append(repo: Repo, project: Project, plan: Plan, opened: list[Plan]) -> None:
    taken = {case.id for case in plan.cases}
    items = []
    for each in opened:
        written = _as_written(each.suite)
        for case in each.cases:
            item = written[int(each.suite.keys(case.id)[-1])]
            case_id = case.id
            while case_id in taken:  # each file may have numbered its cases from 1
                case_id += "-2"
            taken.add(case_id)
            items.append(item | {"id": case_id} if case_id != case.id else item)

    suite_file, cases_file = repo.top / plan.file, repo.top / plan.suite.cases_file
    before = cases_file.read_bytes()
    writing.append(load_suite(suite_file, project.root), suite_file, items)
    now_open = _contents(load_suite(suite_file, project.root))
    if any(_contents(each.suite) - now_open for each in opened):
        save(cases_file, before)
        message = "the sealed cases would not read the same in this file"
        hint = "Open them with `age --decrypt`, add them by hand, and run this again."
        raise input_error("not-saved", message, path=plan.suite.cases_file, hint=hint)
