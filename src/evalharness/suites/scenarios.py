"""The model of an EvalSpec suite."""

import posixpath
import re
from collections.abc import Iterable
from typing import Annotated, Any, Literal, final

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    Discriminator,
    Field,
    Tag,
)

from evalharness.assertions.base import BaseAssertion
from evalharness.assertions.models import Assertion
from evalharness.assertions.types.llm_rubric import LlmRubric
from evalharness.assertions.types.score import RESERVED_NAMES, Score
from evalharness.formats.expressions import parse_side_effect
from evalharness.formats.models import (
    BaseCase,
    CamelCase,
    CaseId,
    RelativePath,
    Text,
    lowercased,
)
from evalharness.formats.paths import is_outside
from evalharness.targets.workers.protocol import NODE_SUFFIXES, PYTHON_SUFFIXES
from evalharness.terms import Better

_KEBAB_CASE = re.compile(r"[a-z0-9]+(?:-[a-z0-9]+)*")  # `login-bad-token`


def _check_id(case_id: str) -> str:
    if not _KEBAB_CASE.fullmatch(case_id):
        raise ValueError("should be kebab-case, such as `login-bad-token`")
    return case_id


def _check_module(path: str) -> str:
    if not path.endswith(PYTHON_SUFFIXES + NODE_SUFFIXES):
        raise ValueError(
            "should be the path of a Python, JavaScript or TypeScript file, "
            "such as `src/auth.py`"
        )
    # A path out of the tree would be the same file for the base and the head.
    if is_outside(posixpath.normpath(path)):
        raise ValueError("should be inside the project, and relative to its root")
    return path


def _check_target_name(name: str) -> str:
    if ":" in name:
        raise ValueError(
            "should be a plain name, such as `triage`; "
            "for a function, give `module` and `function`"
        )
    return name


def _check_arguments(arguments: Any) -> Any:
    if not isinstance(arguments, (list, dict)):
        raise ValueError("should be a list, or an object keyed by parameter name")
    return arguments


def _check_side_effect(text: str) -> str:
    parse_side_effect(text)
    return text


Arguments = Annotated[list[Any] | dict[str, Any], BeforeValidator(_check_arguments)]


class ScenarioTarget(CamelCase):
    module: Annotated[RelativePath, AfterValidator(_check_module)] = Field(
        description="The source file."
    )
    function: Text = Field(description="Its exact name; `Class.method` for a method.")
    type: Annotated[
        Literal["function", "class", "method"], BeforeValidator(lowercased)
    ] = "function"

    @property
    def label(self) -> str:
        return self.function


@final  # so that `type(target) is` can stand for `isinstance`, which is slow on models
class NamedTarget(CamelCase):
    name: Annotated[Text, AfterValidator(_check_target_name)] = Field(
        description="Names `[targets.NAME]` in each side's config."
    )

    @property
    def label(self) -> str:
        return self.name


def _target_tag(value: Any) -> str:
    has_name = isinstance(value, dict) and "name" in value and "module" not in value
    if has_name or type(value) is NamedTarget:
        return "NamedTarget"
    return "ScenarioTarget"


AnyTarget = Annotated[
    Annotated[ScenarioTarget, Tag("ScenarioTarget")]
    | Annotated[NamedTarget, Tag("NamedTarget")],
    Discriminator(_target_tag),
]


class Mock(CamelCase):
    target: Text
    return_value: Any = None
    side_effect: Annotated[str, AfterValidator(_check_side_effect)] | None = Field(
        None, description="`raises ValueError: text`. Wins over returnValue."
    )


class Setup(CamelCase):
    fixtures: tuple[Text, ...] = ()
    mocks: tuple[Mock, ...] = ()


# Pydantic's mypy plugin adds a `kwargs` of its own.
class Input(CamelCase):  # type: ignore[no-redef]
    args: Arguments = Field(default_factory=list)
    kwargs: dict[str, Any] = Field(default_factory=dict)
    init: Arguments | None = Field(
        None, description="The constructor's arguments, for a method."
    )


class Scenario(BaseCase):
    id: Annotated[CaseId, AfterValidator(_check_id)] = Field(
        description="Unique, in kebab-case."
    )
    name: str = ""
    description: str = ""
    target: AnyTarget
    setup: Setup | None = None
    input: Input = Field(default_factory=Input)
    assertions: list[Assertion] = Field(min_length=1)

    @property
    def title(self) -> str:
        return self.name or self.target.label


class ScenarioFile(BaseModel, defer_build=True):
    """Any other key at the top of the file is free metadata."""

    scenarios: list[Scenario] = Field(min_length=1)


def metrics_of(assertions: Iterable[BaseAssertion]) -> dict[str, Better]:
    """A suite's own: its scores and rubrics, each with its direction, in order."""
    better: dict[str, Better] = {}
    for assertion in assertions:
        if type(assertion) is Score:
            better[assertion.name] = assertion.better
        # A rubric may have any name, and one that is taken makes no metric.
        elif type(assertion) is LlmRubric and assertion.rubric not in RESERVED_NAMES:
            better[assertion.rubric] = "higher"
    return better
