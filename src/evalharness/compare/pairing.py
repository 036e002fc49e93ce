"""Which suites are compared, and how each side runs them. The base decides what gates."""

import posixpath
from collections.abc import Container, Iterable
from dataclasses import dataclass, field, replace

from evalharness.findings import Finding, InputError, input_error
from evalharness.integrity.records import Record, Records
from evalharness.results import Acceptance
from evalharness.runner.plans import Plan, gate_of
from evalharness.sides.env_files import DEFAULT_PATTERNS
from evalharness.suites.config import HttpSearcher, RunSettings, SuiteConfig
from evalharness.suites.project import Entry, Project


@dataclass(frozen=True)
class Version:
    """The project as one side has it."""

    project: Project
    records: Records

    @property
    def entries(self) -> list[Entry]:
        entries = self.project.entries(self.records.files())
        active = set(self.records.files().values())
        retired = {record.suite for record in self.records.frozen.values()} - active
        return [
            entry
            for entry in entries
            if entry.configured or entry.settings.file not in retired
        ]

    @property
    def stated(self) -> set[str]:
        """The ways of running that its config sets for every suite, and that it so never borrows."""
        return self.project.config.model_fields_set & RunSettings.model_fields.keys()

    def record_of(self, entry: Entry, retired: Container[str]) -> Record | None:
        """The record that binds the entry. Where entries share a file, each may have its own."""
        active = self.records.active().values()
        on_file = {
            r.name: r
            for r in active
            if r.suite == entry.settings.file and r.name not in retired
        }
        if entry.name in on_file:
            return on_file[entry.name]
        if (
            entry.name in self.records.frozen
        ):  # its own is retired, so another entry's does not bind it
            taken = {
                name
                for name, s in self.project.config.suites.items()
                if s.file == entry.settings.file
            }
            return next(
                (record for name, record in on_file.items() if name not in taken), None
            )
        return next(iter(on_file.values()), None)


@dataclass
class Pair:
    plan: Plan
    base: SuiteConfig
    head: SuiteConfig
    accepted: list[Acceptance] = field(default_factory=list)
    setup_is_heads: bool = False  # the base has none of its own, and takes the head's


def pair_suites(
    base: Version, head: Version, retired: Container[str]
) -> tuple[list[Pair], list[Finding]]:
    """`retired` names the records that are retired at the tip of the base's branch."""
    _check_borrowed_paths(head.project)
    base_entries, head_entries = base.entries, head.entries
    gating = [entry for entry in base_entries if base.record_of(entry, retired)]
    pairs: list[Pair] = []
    findings: list[Finding] = []
    counterparts = []
    for entry in gating:
        plan = replace(
            Plan.of(base.project, entry), record=base.record_of(entry, retired)
        )
        other = _counterpart(entry, head_entries, base_entries)
        names = {entry.name}
        if other and other.settings.file == entry.settings.file:
            gate_of(
                head.project, other, plan.suite
            )  # once merged, a bad gate would stop its own repair
            counterparts.append(other)
            names.add(other.name)
        pair = Pair(plan, *_how_to_run(entry, base, other, head))
        pair.setup_is_heads = bool(pair.head.setup and not entry.settings.setup)
        if plan.record and all(each.name != plan.record.name for each in gating):
            names.add(plan.record.name)
        findings += _take_acceptances(pair, names, base, head)
        pairs.append(pair)
    for entry in (entry for entry in head_entries if entry not in counterparts):
        try:
            plan = replace(Plan.of(head.project, entry), gates=False)
        except (
            InputError
        ) as error:  # it does not gate, so it cannot stop the suites that do
            findings += [
                replace(finding, severity="warning") for finding in error.findings[:10]
            ]
            continue
        if any(
            pair.plan.name == plan.name for pair in pairs
        ):  # the entry now names a successor
            plan.name = entry.settings.file
        plan.record = head.record_of(entry, retired)
        head_settings, base_settings = _how_to_run(
            entry, head, _counterpart(entry, base_entries, head_entries), base
        )
        pairs.append(Pair(plan, base_settings, head_settings))
        findings.append(
            _not_frozen(
                plan, entry.name in retired or entry.name in base.records.retired
            )
        )
    for pair in pairs:
        _share_settings(pair)
        findings += _check_sides_differ(pair)
    findings += _added_borrowing(pairs, base.project, head.project)
    return pairs, findings


def _share_settings(pair: Pair) -> None:
    """Give each side what the other's config names for both."""
    pass_env = sorted({*pair.base.pass_env, *pair.head.pass_env})
    shared = {
        "pass_env": pass_env,
        "borrow": list(dict.fromkeys([*pair.base.borrow, *pair.head.borrow])),
        "setup": pair.base.setup or pair.head.setup,
    }
    pair.base = pair.base.model_copy(update=shared)
    # The head's `borrow` stays its own, to show which paths the change takes out.
    pair.head = pair.head.model_copy(update={"pass_env": pass_env})


def _borrowed_in(project: Project) -> dict[str, tuple[str, ...]]:
    """Each pattern in the config, with the keys under which it first stands."""
    places: dict[str, tuple[str, ...]] = dict.fromkeys(
        project.config.borrow, ("borrow",)
    )
    for name, suite in project.config.suites.items():
        for pattern in suite.borrow:
            places.setdefault(pattern, ("suites", name, "borrow"))
    return places


def _check_borrowed_paths(project: Project) -> None:
    for pattern, keys in _borrowed_in(project).items():
        leaves = posixpath.normpath(project.prefix + pattern).split("/")[0] == ".."
        if leaves and project.config_document:
            message = f"`borrow` names `{pattern}`, which is outside the repository"
            hint = "Take it out, and give the code its absolute path in an environment variable."
            finding = project.config_document.finding(
                keys, "invalid-value", "error", message, hint=hint
            )
            raise InputError(finding)


def _added_borrowing(pairs: list[Pair], base: Project, head: Project) -> list[Finding]:
    known = {*DEFAULT_PATTERNS, *_borrowed_in(base)}
    in_use = {pattern for pair in pairs for pattern in pair.head.borrow}
    hint = "Both sides get the working tree's copy. Check that it holds nothing that this change made."
    findings = []
    for pattern, keys in _borrowed_in(head).items():
        if pattern in in_use - known and head.config_document:
            message = f"the change adds `{pattern}` to `borrow`"
            findings.append(
                head.config_document.finding(
                    keys, "borrow-added", "warning", message, hint=hint
                )
            )
    return findings


def _counterpart(entry: Entry, theirs: list[Entry], ours: list[Entry]) -> Entry | None:
    """The other side's entry of that name or, after a rename, of that file."""
    names = {each.name for each in ours}
    renamed = (
        each
        for each in theirs
        if each.settings.file == entry.settings.file and each.name not in names
    )
    return next((each for each in theirs if each.name == entry.name), None) or next(
        renamed, None
    )


def _how_to_run(
    entry: Entry, owner: Version, counterpart: Entry | None, other: Version
) -> tuple[SuiteConfig, SuiteConfig]:
    """The settings for the side that says what is measured, and for the other."""

    if counterpart and counterpart.configured:
        theirs = _taking(entry.settings, counterpart.settings, RunSettings.model_fields)
    elif entry.configured or other.project.config_document is None:
        theirs = _taking(
            entry.settings, other.project.config, other.stated if counterpart else ()
        )
    else:
        theirs = _taking(entry.settings, other.project.config, RunSettings.model_fields)
    says_nothing = not entry.configured and (
        owner.project.config_document is None
        or (counterpart is not None and counterpart.configured)
    )
    if not says_nothing:
        return entry.settings, theirs
    # A case that a borrowed setting made fail at the base could no longer regress.
    kept = {
        *owner.stated,
        "moved",
        *(["timeout"] if theirs.timeout < entry.settings.timeout else []),
    }
    return _taking(theirs, entry.settings, kept), theirs


def _taking(
    settings: SuiteConfig, source: RunSettings, keys: Iterable[str]
) -> SuiteConfig:
    return settings.model_copy(update={key: getattr(source, key) for key in keys})


def _take_acceptances(
    pair: Pair, names: set[str], base: Version, head: Version
) -> list[Finding]:
    """An acceptance counts only in the change that adds it."""
    earlier = {accepted.path for accepted in base.records.accepted}
    findings = []
    for accepted in head.records.accepted:
        if accepted.path in earlier or accepted.suite not in names:
            continue
        if pair.plan.settings.gate.accept:
            pair.accepted.append(Acceptance(accepted.reason, list(accepted.cases)))
        else:
            message = f"the base's gate for `{pair.plan.name}` has `accept = false`, so this record does not count"
            findings.append(
                Finding(
                    "accept-forbidden",
                    "warning",
                    message,
                    accepted.path,
                    hint="Fix the regression.",
                )
            )
    return findings


def _not_frozen(plan: Plan, is_retired: bool) -> Finding:
    if plan.record:
        message = f"`{plan.name}` is frozen by this very change, which may be tuned on it; it does not gate"
        hint = "It gates every change after this one is merged."
    elif is_retired:
        message = f"`{plan.name}` is retired, so it does not gate"
        hint = "To stop running it, delete its file and its entry in evalharness.toml."
    else:
        message = f"`{plan.name}` is not frozen at the base, so it may have been tuned on; it does not gate"
        hint = f"To make it gate, run `evalharness freeze {plan.settings.file}` and merge the record."
    return Finding("not-frozen-at-base", "warning", message, plan.file, hint=hint)


def _check_sides_differ(pair: Pair) -> list[Finding]:
    """A gate that measures the same thing twice could never fail."""
    plan, searcher = pair.plan, pair.head.searcher
    if plan.suite.kind != "retrieval" or searcher != pair.base.searcher:
        return []
    if isinstance(searcher, HttpSearcher) and not searcher.start:
        error = input_error(
            "same-searcher",
            f"both sides of `{plan.name}` would ask one running service",
            path=plan.file,
            hint="Give its searcher a `start` command, so that each side starts its own.",
        )
        if plan.gates:
            raise error
        return [replace(error.findings[0], severity="warning")]
    if searcher == "bm25" and plan.settings.corpus_from == "base":
        message = f"both sides of `{plan.name}` run the built-in searcher on one corpus, so they cannot differ"
        hint = 'Name your own `searcher`, or set `corpus_from = "each"` if the corpus is what you test.'
        return [Finding("same-searcher", "warning", message, plan.file, hint=hint)]
    return []
