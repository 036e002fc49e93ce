"""What `--target` names, and what its source says of its arguments and its answer."""

import os
import re
from dataclasses import dataclass, field
from pathlib import Path

from evalharness.authoring.dataset_import.returns import returned_fields, type_name
from evalharness.authoring.draft.loader import ModuleLoader
from evalharness.authoring.draft.parameters import Parameter
from evalharness.authoring.draft.subjects import Subject
from evalharness.findings import InputError, input_error
from evalharness.targets.workers.protocol import (
    NODE_SUFFIXES,
    PYTHON_SUFFIXES,
    is_python,
)

_CONFIG_NAME = re.compile(r"[\w-]+")
_DOTTED_NAME = re.compile(r"[\w$]+(?:\.[\w$]+)*")


@dataclass(frozen=True)
class TargetOutline:
    written: dict[str, str]  # the template's `target`
    # The rest is known only of a Python function whose source could be read.
    parameters: list[Parameter] | None = None
    takes_any_keyword: bool = False
    # The parameters that take an instance of one of the project's classes.
    takes_instances: list[str] = field(default_factory=list)
    return_type: str | None = None
    # The type, where known, at each path in the object that it returns.
    fields: dict[str, str | None] = field(default_factory=dict)

    @property
    def name(self) -> str:
        return self.written.get("function") or self.written["name"]

    @property
    def language(self) -> str | None:
        if "module" not in self.written:
            return None
        return "python" if is_python(self.written["module"]) else "javascript"

    @property
    def parameter_names(self) -> list[str]:
        return [each.name for each in self.parameters or [] if each.kind != "rest"]

    @property
    def required(self) -> list[str]:
        return [each.name for each in self.parameters or [] if each.required]

    def type_of(self, parameter: str) -> str | None:
        for each in self.parameters or []:
            if each.name == parameter:
                return type_name(each.annotation)
        return None


def outline_target(text: str, root: Path) -> TargetOutline:
    """Reads the target's source, and never runs it. Raises InputError."""
    if _CONFIG_NAME.fullmatch(text):
        return TargetOutline({"name": text})
    module, _, function = text.replace("::", ":").rpartition(":")
    file = _module_file(module, root)
    if file is None or not _DOTTED_NAME.fullmatch(function):
        raise input_error(
            "usage",
            f"cannot tell what `--target {text}` names",
            hint="Give a file and a function, as in `app/triage.py:classify`, "
            "or the NAME of a [targets.NAME] in evalharness.toml.",
        )

    written = {"module": file, "function": function}
    subject = _definition(file, function, root) if is_python(file) else None
    if subject is None or subject.function is None:
        return TargetOutline(written | ({"type": "method"} if "." in function else {}))
    if subject.kind != "function":
        written["type"] = subject.kind
    names = ModuleLoader(root).names(subject.module)
    return TargetOutline(
        written,
        parameters=subject.parameters,
        takes_any_keyword=subject.function.args.kwarg is not None,
        takes_instances=[
            each.name
            for each in subject.parameters or []
            if _needs_building(names.get(type_name(each.annotation) or ""))
        ],
        return_type=type_name(subject.return_annotation),
        fields=returned_fields(subject, names),
    )


def _needs_building(annotated: Subject | None) -> bool:
    """Whether it is a class that plain JSON cannot stand in for."""
    if annotated is None or annotated.kind != "class":
        return False
    return not annotated.decorators_and_bases & {"TypedDict", "Protocol"}


def _module_file(module: str, root: Path) -> str | None:
    """Relative to the root, from a path as typed here or from a dotted name."""
    if module.endswith(PYTHON_SUFFIXES + NODE_SUFFIXES):
        typed = Path(module)
        if not typed.exists():  # it is relative to the root, or not yet written
            typed = root / module
        return Path(
            os.path.relpath(typed.parent.resolve() / typed.name, root)
        ).as_posix()
    if not _DOTTED_NAME.fullmatch(module):
        return None
    stem = module.replace(".", "/")
    for folder in ("", "src/"):
        for file in (f"{folder}{stem}.py", f"{folder}{stem}/__init__.py"):
            if (root / file).is_file():
                return file
    return None


def _definition(file: str, function: str, root: Path) -> Subject | None:
    loader = ModuleLoader(root)
    name, _, method = function.partition(".")
    try:
        subject = loader.names(loader.load(file)).get(name)
    except InputError:  # not yet written, or in a newer Python than ours
        return None
    if subject and method:
        return subject.members.get(method)
    return subject
