"""Puts a draft together from the examples and the contracts of some Python files."""

import ast
import json
import re
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Sequence
from pathlib import PurePosixPath
from typing import Any

from evalharness.authoring.draft.candidates import (
    CandidateScenario,
    kebab,
    skip_note,
    skip_note_at,
    words,
)
from evalharness.authoring.draft.contracts import from_contract
from evalharness.authoring.draft.examples import from_examples
from evalharness.authoring.python_source import Function, Module, ModuleLoader, Subject
from evalharness.findings import Finding

# Each pattern matches a whole word, such as `refund` or `refunds`. The first wins.
_THEME_WORDS = {
    ("payment", "critical"): (
        r"pay(ment|out)?|billing|charge|refund|invoice|checkout|tax|price|pricing"
    ),
    ("security", "critical"): (
        r"auth|auth(enticat|ori[sz])\w+|login|password|permission|credential|secret"
        r"|security|token|signature|(en|de)crypt|crypto|saniti[sz]e|csrf|jwt"
    ),
    ("core", "critical"): r"core|engine",
    ("data-integrity", "high"): (
        r"validat\w+|save|store|persist|migrat\w+|(de)?seriali[sz]e|checksum"
        r"|transaction"
    ),
    ("formatting", "low"): r"format(ter|ting)?|fmt|pretty|render|display|print",
    ("logging", "low"): r"log(ger|ging)?|debug|trace",
    ("helper", "medium"): r"helper|util|utilit(y|ie)|misc|common",
}


class DraftSuite:
    def __init__(self) -> None:
        self.scenarios: list[dict[str, Any]] = []
        self.skipped: list[Finding] = []
        self.targets: dict[str, list[str]] = {}  # the public names of each Python file
        self._ids: set[str] = set()

    def add(self, scenario: dict[str, Any]) -> None:
        """An id that is already taken gets a number."""
        unique_id = scenario["id"]
        number = 1
        while unique_id in self._ids:
            number += 1
            unique_id = f"{scenario['id']}-{number}"
        self._ids.add(unique_id)
        self.scenarios.append(scenario | {"id": unique_id})

    def to_json(self) -> str:
        suite = {"scenarios": self.scenarios}
        return json.dumps(suite, indent=2, ensure_ascii=False) + "\n"


def draft_python(loader: ModuleLoader, paths: Sequence[str]) -> DraftSuite:
    modules = [loader.load(path) for path in paths]
    public = _public_subjects(loader, modules)
    draft = DraftSuite()
    examples, draft.skipped = _read_examples(loader, modules, public)

    for subject in _with_methods(public):
        draft.targets.setdefault(subject.module.path, []).append(subject.name)
        own_examples = examples.get(subject, [])
        promised, notes = _collect(
            from_contract(subject, own_examples), subject.module, subject.node
        )
        candidates, conflicts = _deduplicate([*own_examples, *promised])
        draft.skipped += notes + conflicts
        for candidate in candidates:
            draft.add(_scenario(candidate))

    draft.skipped.sort(key=lambda note: (note.path, note.line or 0))
    return draft


def _public_subjects(
    loader: ModuleLoader, modules: Sequence[Module]
) -> Collection[Subject]:
    """In order, and each once, however many modules export it."""
    subjects: list[Subject] = []
    for module in modules:
        subjects += loader.public_names(module).values()
    return dict.fromkeys(subjects)


def _with_methods(subjects: Iterable[Subject]) -> Iterator[Subject]:
    for subject in subjects:
        yield subject
        yield from subject.methods.values()


def _read_examples(
    loader: ModuleLoader, modules: Sequence[Module], public: Collection[Subject]
) -> tuple[dict[Subject, list[CandidateScenario]], list[Finding]]:
    """The examples by the subject that they call, and notes on those left out."""
    exported: dict[str, Subject] = {}
    for module in modules:
        exported |= loader.public_names(module)

    examples: dict[Subject, list[CandidateScenario]] = defaultdict(list)
    skipped = []
    for module, node in _documented_nodes(modules, public):
        # An example may call what any of the modules exports, but a name that its
        # own module gives to something else does not mean that.
        from_others = {
            name: subject
            for name, subject in exported.items()
            if name not in module.definitions
        }
        own = {
            name: subject
            for name, subject in loader.names(module).items()
            if subject in public
        }
        candidates, notes = _collect(
            from_examples(node, module.path, from_others | own), module, node
        )
        skipped += notes
        for candidate in candidates:
            examples[candidate.subject].append(candidate)
    return examples, skipped


def _documented_nodes(
    modules: Sequence[Module], public: Collection[Subject]
) -> Iterator[tuple[Module, ast.Module | ast.ClassDef | Function]]:
    """The nodes whose docstrings may hold examples."""
    defining_modules = [subject.module for subject in public]
    for module in dict.fromkeys([*modules, *defining_modules]):
        yield module, module.tree
    for subject in public:
        yield subject.module, subject.node
        for name, member in subject.members.items():
            is_private = name.startswith("_") and not name.endswith("__")
            if not is_private:
                yield subject.module, member.node


def _collect(
    generator: Iterator[CandidateScenario | Finding], module: Module, node: ast.AST
) -> tuple[list[CandidateScenario], list[Finding]]:
    """Runs a generator that reads `node`, and parts its candidates from its notes."""
    try:
        items = list(generator)
    except RecursionError:
        line = getattr(node, "lineno", 1)  # a module has none
        note = skip_note(module.path, line, "this code", "it is nested too deeply")
        return [], [note]
    candidates = [item for item in items if isinstance(item, CandidateScenario)]
    notes = [item for item in items if isinstance(item, Finding)]
    return candidates, notes


def _deduplicate(
    candidates: Sequence[CandidateScenario],
) -> tuple[list[CandidateScenario], list[Finding]]:
    """The candidates to keep, and a note for each call whose examples conflict."""
    kept = []
    conflicts = []
    for same_call in _group_by_input(candidates):
        first, *others = same_call
        results = [each for each in same_call if each.assertion["type"] == "equals"]
        if len(results) > 1:  # so the call depends on more than its input
            why = "the examples show different results for the same call"
            conflicts.append(skip_note_at(first.subject, f"`{first.name}`", why))
        else:
            # Only a further example is worth making the same call again.
            kept.append(first)
            kept += [each for each in others if each.basis == "docstring-example"]
    return kept, conflicts


def _group_by_input(
    candidates: Sequence[CandidateScenario],
) -> list[list[CandidateScenario]]:
    """A group holds each assertion once."""
    groups: dict[str, dict[str, CandidateScenario]] = defaultdict(dict)
    for candidate in candidates:
        by_assertion = groups[json.dumps(candidate.input)]
        by_assertion.setdefault(json.dumps(candidate.assertion), candidate)
    return [list(by_assertion.values()) for by_assertion in groups.values()]


def _scenario(candidate: CandidateScenario) -> dict[str, Any]:
    subject = candidate.subject
    path = subject.module.path
    theme, priority = theme_of(subject.name, path)
    tags = [module_name(path), theme, candidate.basis]
    return {
        "id": kebab(module_name(path), subject.name, candidate.id_suffix),
        "name": candidate.name,
        "target": {"module": path, "function": subject.name, "type": subject.kind},
        "category": "negative" if candidate.expects_error else "unit",
        "priority": priority,
        "tags": list(dict.fromkeys(tags)),
        "input": candidate.input,
        "assertions": [candidate.assertion],
    }


def module_name(path: str) -> str:
    file = PurePosixPath(path)
    name = file.stem
    if name in ("__init__", "index"):
        name = file.parent.name
    return kebab(name) or "module"


def theme_of(name: str, path: str) -> tuple[str, str]:
    """A tag and a priority, by the words of a target's name, or else of its path."""
    for text in (name, path):
        for theme, pattern in _THEME_WORDS.items():
            if any(re.fullmatch(f"(?:{pattern})s?", word) for word in words(text)):
                return theme
    return "public-api", "high"
