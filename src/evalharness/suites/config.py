"""The model of `evalharness.toml`."""

import re
from typing import TYPE_CHECKING, Annotated, Any, Literal, Self
from urllib.parse import urlsplit

from pydantic import (
    AfterValidator,
    BeforeValidator,
    Discriminator,
    Field,
    JsonValue,
    Tag,
    model_validator,
)

from evalharness.metrics import METRICS
from evalharness.models import (
    Fraction,
    Priority,
    RelativePath,
    Strict,
    Text,
    lowercased,
)
from evalharness.process import is_always_withheld

if TYPE_CHECKING:
    MetricName = str
else:
    MetricName = Literal[tuple(METRICS)]
Command = Annotated[
    list[Annotated[str, Field(pattern=r"^[^\x00]*$")]], Field(min_length=1)
]
Seconds = Annotated[float, Field(gt=0, le=86_400)]


def _check_pattern(pattern: str) -> str:
    try:
        groups = re.compile(pattern).groups
    except (re.error, OverflowError, RecursionError) as error:
        raise ValueError(f"is not a regular expression: {error}") from None
    if groups != 1:
        raise ValueError(
            "should have one group, around the path; write any other as `(?:…)`"
        )
    return pattern


class ReplyMapping(Strict):
    results: Text | None = Field(
        None, description="Where the reply holds its list: `data.hits`."
    )
    path: Text | None = Field(
        None, description="Where each item holds its file: `meta.source`."
    )
    pattern: Annotated[str, AfterValidator(_check_pattern)] | None = Field(
        None,
        description="For a reply in prose: a regular expression whose group is each file.",
    )

    @model_validator(mode="after")
    def _check_mapping(self) -> Self:
        if self.pattern and (self.results or self.path):
            raise ValueError(
                "has `pattern`, which reads text, beside a key that reads JSON; keep one"
            )
        return self


class PythonSearcher(ReplyMapping):
    python: str = Field(
        pattern=r"^[\w.]+:[\w.]+$",
        description="`pkg.mod:fn`, called with (query, corpus, limit).",
    )


def _check_query_sent(template: Any) -> Any:
    if template and "{query}" not in str(template):
        raise ValueError(
            "should have {query} in it, or the searcher is never told what to look for"
        )
    return template


class CommandSearcher(ReplyMapping):
    command: Annotated[Command, AfterValidator(_check_query_sent)] = Field(
        description="Run for each query, with {query}, {corpus} and {limit} filled in."
    )


class ServiceSearcher(ReplyMapping):
    """A searcher that lives for the whole run, and may need time to index."""

    ready: Text | None = Field(
        None, description="An address or MCP tool to ask until indexing is done."
    )
    ready_text: Text | None = Field(
        None, description="What the reply of `ready` holds once it is done."
    )
    start_timeout: Seconds = Field(120, description="Seconds to start and to index.")

    @model_validator(mode="after")
    def _check_ready(self) -> Self:
        if self.ready_text and not self.ready:
            raise ValueError(
                "has `ready_text` but no `ready` whose reply could hold it"
            )
        return self


def _check_address(address: str) -> str:
    try:
        parts = urlsplit(address.replace("{port}", "1"))
        valid = parts.scheme in ("http", "https") and parts.hostname and parts.port != 0
    except ValueError:
        valid = False
    if not valid:
        raise ValueError("should be an address such as `http://127.0.0.1:8000/search`")
    if "@" in parts.netloc:
        raise ValueError("should hold no credentials; send them in `headers`")
    return address


class HttpSearcher(ServiceSearcher):
    http: Annotated[str, AfterValidator(_check_address)] = Field(
        description="The address: asked with GET where it holds {query}, else with POST."
    )
    body: dict[str, JsonValue] | None = Field(
        None, description="The JSON to POST. Default: query and limit."
    )
    headers: dict[str, str] = Field(
        {}, description="Request headers; ${NAME} reads the environment."
    )
    start: Command | None = Field(
        None, description="Starts the service, once a side; {port} is a free port."
    )

    @model_validator(mode="after")
    def _check_placeholders(self) -> Self:
        if self.body:
            _check_query_sent([self.http, self.body])
        if ("{port}" in self.http) != any(
            "{port}" in word for word in self.start or ()
        ):
            raise ValueError(
                "should have {port} in both `http` and `start`, or in neither"
            )
        return self


class McpSearcher(ServiceSearcher):
    mcp: Command = Field(description="Starts an MCP server on stdio, once a side.")
    tool: Text | None = Field(
        None, description="Default: the only tool, or the only one named `…search…`."
    )
    arguments: (
        Annotated[dict[str, JsonValue], AfterValidator(_check_query_sent)] | None
    ) = Field(
        None,
        description="The tool's arguments. Default: query, and limit where the tool takes it.",
    )


def _searcher_kind(value: Any) -> str | None:
    if not isinstance(value, dict):
        return "builtin" if value == "bm25" else type(value).__name__
    kinds = [kind for kind in ("python", "command", "http", "mcp") if kind in value]
    return f"{kinds[0].title()}Searcher" if len(kinds) == 1 else None


Searcher = Annotated[
    Annotated[Literal["bm25"], Tag("builtin")]
    | Annotated[PythonSearcher, Tag("PythonSearcher")]
    | Annotated[CommandSearcher, Tag("CommandSearcher")]
    | Annotated[HttpSearcher, Tag("HttpSearcher")]
    | Annotated[McpSearcher, Tag("McpSearcher")],
    Discriminator(
        _searcher_kind,
        custom_error_type="searcher",
        custom_error_message='should be "bm25", or a table with one of `python`, `command`, `http` and `mcp`',
    ),
]


class GitCorpus(Strict):
    git: Text = Field(description="The repository's address.")
    commit: str = Field(
        pattern="^([0-9a-f]{40}|[0-9a-f]{64})$",
        description="The full hash of a commit.",
    )


Corpus = Annotated[
    Annotated[RelativePath, Tag("folder")] | Annotated[GitCorpus, Tag("GitCorpus")],
    Discriminator(
        lambda value: "GitCorpus" if isinstance(value, dict | GitCorpus) else "folder"
    ),
]


class GateConfig(Strict):
    by: Annotated[Literal["case", "metric"], BeforeValidator(lowercased)] | None = (
        Field(
            None,
            description="`metric` lets a gain pay for a loss. Default: `case` for scenarios.",
        )
    )
    metric: MetricName | None = Field(
        None, description="The metric that may not drop. Default: top1."
    )
    max_drop: Fraction = Field(0.0, description="How far that metric may drop.")
    min: dict[MetricName, Fraction] = Field({}, description="Floors, by metric.")
    max: dict[MetricName, Fraction] = Field({}, description="Ceilings, by metric.")
    priorities: Annotated[list[Priority], Field(min_length=1)] | None = Field(
        None, description="The scenarios whose regression fails the gate. Default: all."
    )
    accept: bool = Field(
        True, description="Whether `evalharness accept` may waive a regression."
    )
    rounds: int = Field(
        10, ge=0, le=100, description="The most times that a noisy suite is repeated."
    )
    unavailable: Annotated[Literal["fail", "warn"], BeforeValidator(lowercased)] = (
        Field(
            "fail",
            description="`warn` lets cases pass that lack a key or a service on both sides.",
        )
    )


class JudgeConfig(Strict):
    model: Text = "claude-sonnet-5-6"
    max_calls: int = Field(
        500, ge=0, description="The most calls that one command may make."
    )
    unavailable: Annotated[Literal["fail", "warn"], BeforeValidator(lowercased)] = (
        "fail"
    )


def _check_borrowed(pattern: str) -> str:
    if re.match(r"/|~/|[A-Za-z]:/", pattern):
        raise ValueError(
            "should be a path in the repository, relative to the project's root"
        )
    return pattern.rstrip("/")


def _check_passed(name: str) -> str:
    if not re.fullmatch(r"[A-Za-z_]\w*", name):
        raise ValueError(
            "should be the name of one variable, such as `ANTHROPIC_API_KEY`"
        )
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
    searcher: Searcher = "bm25"
    borrow: list[Annotated[RelativePath, AfterValidator(_check_borrowed)]] = Field(
        [],
        description="Git-ignored paths or globs that a checkout gets, besides `.env` files.",
    )
    pass_env: list[Annotated[str, AfterValidator(_check_passed)]] = Field(
        [],
        description="Variables that the code gets even if they hold the judge's key.",
    )


class SuiteConfig(RunSettings):
    file: RelativePath
    corpus: Corpus = Field(
        ".", description="The folder to search, or a repository at a commit."
    )
    corpus_from: Annotated[Literal["base", "each"], BeforeValidator(lowercased)] = (
        Field("base", description="`each` where the corpus is the thing under test.")
    )
    contamination_min: int = Field(
        1, ge=1, le=3, description="Test files in the top three that count."
    )
    keyword_baseline: bool = Field(
        False, description="Also score the built-in searcher."
    )
    gate: GateConfig = Field(default_factory=GateConfig.model_construct)


class Config(RunSettings):
    suites: dict[str, SuiteConfig] = {}
    judge: JudgeConfig = Field(default_factory=JudgeConfig.model_construct)

    @model_validator(mode="after")
    def _lend_defaults(self) -> Self:
        self.suites = {
            name: self.inherited_by(suite) for name, suite in self.suites.items()
        }
        return self

    def inherited_by(self, suite: SuiteConfig) -> SuiteConfig:
        """The suite's settings, with the top level's for what it leaves out."""
        unset = RunSettings.model_fields.keys() - suite.model_fields_set
        return suite.model_copy(update={key: getattr(self, key) for key in unset})
