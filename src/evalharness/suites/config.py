"""The model of `evalharness.toml`."""

import json
import re
from typing import Annotated, Any, Literal, Self

from pydantic import (
    AfterValidator,
    BeforeValidator,
    Discriminator,
    Field,
    Tag,
    WithJsonSchema,
    model_validator,
)

from evalharness.formats.models import (
    Priority,
    RelativePath,
    Seconds,
    Strict,
    Text,
    lowercased,
)
from evalharness.llm.providers import ProviderName
from evalharness.metrics import METRICS
from evalharness.system.process import is_always_withheld
from evalharness.targets.registry import SearcherChoice, TargetSettings

VARIABLE_NAME = re.compile(r"[A-Za-z_]\w*")  # OPENAI_API_KEY

_Amount = Annotated[float, Field(ge=-1e14, le=1e14)]
_CaseOrMetric = Annotated[Literal["case", "metric"], BeforeValidator(lowercased)]
_FailOrWarn = Annotated[Literal["fail", "warn"], BeforeValidator(lowercased)]
_Revise = Annotated[Literal["never", "add", "any"], BeforeValidator(lowercased)]
_BaseOrEach = Annotated[Literal["base", "each"], BeforeValidator(lowercased)]

_ABSOLUTE_PATH = re.compile(r"/|~/|[A-Za-z]:/")  # /data, ~/data or C:/data


def _check_variable(name: str) -> str:
    if not VARIABLE_NAME.fullmatch(name):
        raise ValueError("should be the name of one variable, such as `MODEL`")
    return name


_Variable = Annotated[str, AfterValidator(_check_variable)]


def _check_not_ours(name: str) -> str:
    if name.startswith("EVALHARNESS_"):
        raise ValueError("is a name that evalharness keeps for itself")
    return name


def _as_text(value: Any) -> Any:
    """`TEMPERATURE = 0.2` and `CACHE = false` need no quotes."""
    if isinstance(value, int | float):
        return json.dumps(value)
    return value


def _check_value(text: str) -> str:
    if "\0" in text:
        raise ValueError("holds a NUL character")
    return text


Variables = dict[
    Annotated[_Variable, AfterValidator(_check_not_ours)],
    Annotated[
        str,
        BeforeValidator(_as_text),
        AfterValidator(_check_value),
        WithJsonSchema({"type": ["string", "number", "boolean"]}),
    ],
]


def _check_folder(path: str) -> str | None:
    if _ABSOLUTE_PATH.match(path) or ".." in path.split("/"):
        raise ValueError("should be a folder in that repository, such as `src/app`")
    folder = path.rstrip("/")
    return None if folder == "." else folder


class GitCorpus(Strict):
    git: Text = Field(description="The repository's address.")
    commit: str = Field(
        pattern="^([0-9a-f]{40}|[0-9a-f]{64})$",
        description="The full hash of a commit.",
    )
    path: Annotated[RelativePath, AfterValidator(_check_folder)] | None = Field(
        None, description="The folder to search. Default: the whole repository."
    )


def _corpus_tag(value: Any) -> str:
    return "GitCorpus" if isinstance(value, dict | GitCorpus) else "folder"


Corpus = Annotated[
    Annotated[RelativePath, Tag("folder")] | Annotated[GitCorpus, Tag("GitCorpus")],
    Discriminator(_corpus_tag),
]


def _check_percentage(text: str) -> str:
    if not re.fullmatch(r"[0-9]{1,6}(\.[0-9]+)? ?%", text):
        raise ValueError('should be a number, or a percentage such as "10%"')
    return text


def _drop_tag(value: Any) -> str:
    if isinstance(value, dict):
        return "table"
    return "percentage" if isinstance(value, str) else "number"


_Margin = Annotated[float, Field(ge=0, le=1e14), Tag("number")]
_Percentage = Annotated[str, AfterValidator(_check_percentage), Tag("percentage")]
_Allowance = Annotated[
    _Margin | _Percentage,
    Discriminator(lambda value: "percentage" if isinstance(value, str) else "number"),
]
_Allowances = Annotated[
    _Margin | _Percentage | Annotated[dict[Text, _Allowance], Tag("table")],
    Discriminator(_drop_tag),
]


class MetricGateConfig(Strict):
    """What the gates of a suite and of a group have in common."""

    metric: Text | None = Field(
        None,
        description="The metric that may not get worse. Default: top1 or pass_rate.",
    )
    max_drop: _Allowances = Field(
        0.0,
        description=(
            "How far it may get worse, in its own unit or as a percentage of the "
            "base. A table sets that for several metrics."
        ),
    )
    min: dict[Text, _Amount] = Field({}, description="Floors, by metric.")
    max: dict[Text, _Amount] = Field({}, description="Ceilings, by metric.")

    @model_validator(mode="after")
    def _check_fractions(self) -> Self:
        """A suite's own scores may be of any size. Its plan checks their names."""
        amounts: list[tuple[str, str | None, float | str]]
        if isinstance(drops := self.max_drop, dict):
            amounts = [(f"max_drop.{name}", name, drops[name]) for name in drops]
        else:
            amounts = [("max_drop", self.metric, drops)]
        amounts += [(f"min.{name}", name, floor) for name, floor in self.min.items()]
        amounts += [(f"max.{name}", name, top) for name, top in self.max.items()]
        for key, metric, amount in amounts:
            is_built_in = metric is None or metric in METRICS
            if is_built_in and not isinstance(amount, str) and not 0 <= amount <= 1:
                raise ValueError(
                    f"has `{key} = {amount:g}`, which should be between 0 and 1, "
                    "such as 0.7 for 70%"
                )
        return self


class GateConfig(MetricGateConfig):
    by: _CaseOrMetric | None = Field(
        None,
        description=(
            "`metric` lets a gain pay for a loss. Default: `case` for scenarios."
        ),
    )
    priorities: Annotated[list[Priority], Field(min_length=1)] | None = Field(
        None, description="The scenarios whose regression fails the gate. Default: all."
    )
    accept: bool = Field(
        True, description="Whether `evalharness accept` may waive a regression."
    )
    rounds: int = Field(
        10, ge=0, le=100, description="The most times that a noisy suite is repeated."
    )
    unavailable: _FailOrWarn = Field(
        "fail",
        description=(
            "`warn` lets cases pass that lack a key or a service on both sides."
        ),
    )
    max_unanswered: float = Field(
        0.2, ge=0, le=1, description="The share of cases that may give no answer."
    )

    @property
    def sets_a_limit(self) -> bool:
        no_limits = {"accept", "rounds", "unavailable", "max_unanswered"}
        return bool(self.model_fields_set - no_limits)


class JudgeConfig(Strict):
    provider: ProviderName = Field(
        "anthropic", description="`openai` is any server that is compatible with it."
    )
    model: Text = "claude-sonnet-5-6"
    max_calls: int = Field(
        500,
        ge=0,
        description="The most calls for one command. Unset, it grows with the suites.",
    )
    unavailable: _FailOrWarn = "fail"

    @model_validator(mode="after")
    def _check_model(self) -> Self:
        if self.provider != "anthropic" and "model" not in self.model_fields_set:
            raise ValueError(f"needs a `model`, by its id at {self.provider}")
        return self


def _check_borrowed(pattern: str) -> str:
    if _ABSOLUTE_PATH.match(pattern):
        raise ValueError(
            "should be a path in the repository, relative to the project's root"
        )
    return pattern.rstrip("/")


def _check_glob(pattern: str) -> str:
    if pattern.startswith("!"):
        raise ValueError("cannot leave a path out with `!`; list those that count")
    return _check_borrowed(pattern)


def _check_passed(name: str) -> str:
    if is_always_withheld(name):
        raise ValueError(
            f"names `{name}`, which the code under test never gets; "
            "give the code a value of its own, under another name"
        )
    return name


class RunSettings(Strict):
    """Each side's own, since a change may rename its entry point."""

    python: Text | None = Field(
        None, description="Default: the active venv, else .venv, else python3."
    )
    setup: Text | None = Field(
        None, description="A shell command, run once in each side's tree."
    )
    timeout: Seconds = Field(30, description="Seconds a case.")
    jobs: int | None = Field(None, ge=1, description="The most cases to run at once.")
    fixtures: RelativePath | None = Field(
        None, description="The module that defines `setup.fixtures`."
    )
    moved: dict[RelativePath, RelativePath] = Field(
        {}, description="Old module path -> new module path."
    )
    searcher: SearcherChoice = "bm25"
    targets: dict[Text, TargetSettings] = Field(
        {},
        description=(
            "Commands and services, by the name that scenarios give them, "
            "or by the `MODULE:FUNCTION` that they replace."
        ),
    )
    limit: int | None = Field(
        None,
        ge=1,
        le=10_000,
        description="The results to ask a searcher for, with no second request.",
    )
    borrow: list[Annotated[RelativePath, AfterValidator(_check_borrowed)]] = Field(
        [],
        description=(
            "Git-ignored paths or globs that a checkout gets, besides `.env` files."
        ),
    )
    pass_env: list[Annotated[_Variable, AfterValidator(_check_passed)]] = Field(
        [],
        description="Variables that the code gets even if they hold the judge's key.",
    )
    relay: list[_Variable] = Field(
        [], description="The variables that hold the addresses of the code's models."
    )
    env: Variables = Field({}, description="Variables for the code and for `setup`.")


class InheritedSettings(RunSettings):
    """What a suite takes from the top level. The keys added here are the base's."""

    paths: list[Annotated[RelativePath, AfterValidator(_check_glob)]] = Field(
        [], description="`compare` skips the suite if a change touches none of these."
    )
    reuse: bool = Field(
        False, description="Let a stored run spare the base some of its calls."
    )


class SuiteConfig(InheritedSettings):
    file: RelativePath
    corpus: Corpus = Field(
        ".", description="The folder to search, or a repository at a commit."
    )
    corpus_from: _BaseOrEach = Field(
        "base", description="`each` where the corpus is the thing under test."
    )
    contamination_min: int = Field(
        1, ge=1, le=3, description="Test files in the top three that count."
    )
    keyword_baseline: bool = Field(
        False, description="Also score the built-in searcher."
    )
    revise: _Revise | None = Field(
        None, description="What a revision may change. Default: the top level's."
    )
    # `model_construct` spares building the model's validator where it is not needed.
    gate: GateConfig = Field(default_factory=GateConfig.model_construct)


class GroupConfig(Strict):
    suites: list[Text] = Field(min_length=1, description="Its members, by name.")
    gate: MetricGateConfig = Field(default_factory=MetricGateConfig.model_construct)


def _check_public_key(key: str) -> str:
    if not re.fullmatch("age1[0-9a-z]{58}", key):
        raise ValueError("should be a public key: `age1` and 58 letters or digits")
    return key


class Config(InheritedSettings):
    revise: _Revise = Field(
        "never", description="`add` lets a frozen suite gain cases; `any`, change."
    )
    seal_to: list[Annotated[str, AfterValidator(_check_public_key)]] = Field(
        [], description="The public age keys that `evalharness seal` encrypts to."
    )
    suites: dict[str, SuiteConfig] = {}
    groups: dict[str, GroupConfig] = {}
    judge: JudgeConfig = Field(default_factory=JudgeConfig.model_construct)

    @model_validator(mode="after")
    def _apply_top_level_settings(self) -> Self:
        self.suites = {
            name: self.inherited_by(suite) for name, suite in self.suites.items()
        }
        return self

    def inherited_by(self, suite: SuiteConfig) -> SuiteConfig:
        """The suite's settings, with the top level's for what it leaves out."""
        unset = InheritedSettings.model_fields.keys() - suite.model_fields_set
        inherited = {key: getattr(self, key) for key in unset}
        inherited["env"] = self.env | suite.env
        return suite.replaced(**inherited)
