"""What the settings of all kinds of searcher share."""

import re
from abc import abstractmethod
from pathlib import Path
from typing import Annotated, Any, ClassVar, Self

from pydantic import AfterValidator, Field, model_validator

from evalharness.models import Strict, Text
from evalharness.process import Workspace
from evalharness.targets.searchers.base import Searcher

Seconds = Annotated[float, Field(gt=0, le=86_400)]

_CommandWord = Annotated[str, Field(pattern=r"^[^\x00]*$")]
CommandLine = Annotated[list[_CommandWord], Field(min_length=1)]


def check_query_sent(template: Any) -> Any:
    if template and "{query}" not in str(template):
        raise ValueError(
            "should have {query} in it, or the searcher is never told what to look for"
        )
    return template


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
    """Where a reply holds its files, if not in one of the usual places."""

    results: Text | None = Field(
        None, description="Where the reply holds its list: `data.hits`."
    )
    path: Text | None = Field(
        None, description="Where each item holds its file: `meta.source`."
    )
    pattern: Annotated[str, AfterValidator(_check_pattern)] | None = Field(
        None,
        description=(
            "For a reply in prose: a regular expression whose group is each file."
        ),
    )

    @model_validator(mode="after")
    def _check_mapping(self) -> Self:
        if self.pattern and (self.results or self.path):
            raise ValueError(
                "has `pattern`, which reads text, "
                "beside a key that reads JSON; keep one"
            )
        return self


class SearcherSettings(ReplyMapping):
    """A `searcher` table. A kind's class name and docstring go into the JSON schema."""

    # The fields that hold a command, which a checkout points at its own files.
    command_keys: ClassVar[tuple[str, ...]] = ()

    @property
    def python_module(self) -> str | None:
        """The module of the user's that the searcher imports."""
        return None

    @property
    def is_shared(self) -> bool:
        """Whether both sides would ask one running service."""
        return False

    @abstractmethod
    def open(self, workspace: Workspace, corpus: Path) -> Searcher:
        """One side's searcher, not yet started. Raises InputError."""


class ServiceSettings(SearcherSettings):
    """For a searcher that lives for the whole run, and may need time to index."""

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
