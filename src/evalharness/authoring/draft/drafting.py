"""Puts a draft together from the examples and the contracts of some Python files."""

import ast
import json
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any

from evalharness.authoring.draft.contracts import from_contract
from evalharness.authoring.draft.examples import from_examples
from evalharness.authoring.draft.ideas import Idea, skipped
from evalharness.authoring.draft.labels import Ids, module_name, theme
from evalharness.authoring.draft.sources import Library
from evalharness.authoring.draft.subjects import Module, Subject
from evalharness.findings import Finding


@dataclass
class Draft:
    scenarios: list[dict[str, Any]] = field(default_factory=list)
    skipped: list[Finding] = field(default_factory=list)
    ids: Ids = field(default_factory=Ids)
    targets: dict[str, list[str]] = field(
        default_factory=dict
    )  # the public names of each Python file

    def to_json(self) -> str:
        return (
            json.dumps({"scenarios": self.scenarios}, indent=2, ensure_ascii=False)
            + "\n"
        )


def draft_python(library: Library, paths: Sequence[str]) -> Draft:
    draft = Draft()
    modules = [library.module(path) for path in paths]
    exported = {
        name: subject
        for module in modules
        for name, subject in library.public(module).items()
    }
    public = dict.fromkeys(
        subject for module in modules for subject in library.public(module).values()
    )
    subjects = [
        each for subject in public for each in (subject, *subject.methods.values())
    ]
    examples: dict[Subject, list[Idea]] = defaultdict(list)
    for module, node in _documented(modules, public):
        own = {
            name: each for name, each in library.names(module).items() if each in public
        }
        others = {
            name: each
            for name, each in exported.items()
            if name not in module.definitions
        }
        for idea in _sifted(
            from_examples(node, module.path, others | own), draft, module, node
        ):
            examples[idea.subject].append(idea)
    for subject in subjects:
        draft.targets.setdefault(subject.module.path, []).append(subject.name)
        promised = _sifted(
            from_contract(subject, examples[subject]),
            draft,
            subject.module,
            subject.node,
        )
        for idea in _consistent([*examples[subject], *promised], draft):
            draft.scenarios.append(_scenario(idea, draft.ids))
    draft.skipped.sort(key=lambda finding: (finding.path, finding.line or 0))
    return draft


def _documented(
    modules: Sequence[Module], public: Iterable[Subject]
) -> Iterator[tuple[Module, Any]]:
    """The nodes whose docstrings may hold examples."""
    for module in dict.fromkeys([*modules, *(subject.module for subject in public)]):
        yield module, module.tree
    for subject in public:
        yield subject.module, subject.node
        for name, member in subject.members.items():
            if not name.startswith("_") or name.endswith("__"):
                yield subject.module, member.node


def _sifted(
    items: Iterable[Idea | Finding], draft: Draft, module: Module, node: ast.AST
) -> list[Idea]:
    """The ideas. The findings go to the draft."""
    try:
        found = list(items)
    except RecursionError:
        found = [
            skipped(
                module.path,
                getattr(node, "lineno", 1),
                "this code",
                "it is nested too deeply",
            )
        ]
    draft.skipped += [item for item in found if isinstance(item, Finding)]
    return [item for item in found if isinstance(item, Idea)]


def _consistent(ideas: Sequence[Idea], draft: Draft) -> Iterator[Idea]:
    """Drop repeats, and calls that are shown with two results: those depend on more than their input."""
    by_input: dict[str, dict[str, Idea]] = defaultdict(dict)
    for idea in ideas:
        by_input[json.dumps(idea.input)].setdefault(json.dumps(idea.assertion), idea)
    for group in by_input.values():
        alike = list(group.values())
        if sum(idea.assertion["type"] == "equals" for idea in alike) > 1:
            subject = alike[0].subject
            why = "the examples show different results for the same call"
            draft.skipped.append(
                skipped(
                    subject.module.path, subject.node.lineno, f"`{alike[0].name}`", why
                )
            )
        else:
            yield from (
                idea
                for idea in alike
                if idea is alike[0] or idea.basis == "docstring-example"
            )


def _scenario(idea: Idea, ids: Ids) -> dict[str, Any]:
    subject, path = idea.subject, idea.subject.module.path
    tag, priority = theme(subject.name, path)
    usual = "edge-case" if idea.edge else "unit"
    return {
        "id": ids.take(module_name(path), subject.name, idea.slug),
        "name": idea.name,
        "target": {"module": path, "function": subject.name, "type": subject.kind},
        "category": "negative" if idea.assertion["type"] == "throws" else usual,
        "priority": priority,
        "tags": list(dict.fromkeys((module_name(path), tag, idea.basis))),
        "input": idea.input,
        "assertions": [idea.assertion],
    }
