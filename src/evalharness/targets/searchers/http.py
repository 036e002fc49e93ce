"""A search service, which is either running already or started by us."""

import json
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Self

from pydantic import Field, JsonValue, model_validator

from evalharness.system.process import Workspace
from evalharness.targets.external.endpoint import Endpoint, Placeholders
from evalharness.targets.external.failures import NoReply
from evalharness.targets.external.placeholders import fill
from evalharness.targets.external.settings import Address, HttpSettings
from evalharness.targets.searchers.base import (
    ResultUnit,
    Searcher,
    ServiceSettings,
    check_query_sent,
)
from evalharness.targets.searchers.replies import read_reply

if TYPE_CHECKING:
    from evalharness.targets.external.http_client import Response

_NO_CONTENT = 204
_DEFAULT_BODY = {"query": "{query}", "limit": "{limit}"}


class HttpSearcher(HttpSettings, ServiceSettings):
    busy_statuses = (202, *HttpSettings.busy_statuses)

    http: Address = Field(
        description=(
            "The address: asked with GET where it holds {query}, else with POST."
        )
    )
    body: dict[str, JsonValue] | None = Field(
        None, description="The JSON to POST. Default: query and limit."
    )

    @model_validator(mode="after")
    def _check_body(self) -> Self:
        if self.body:
            check_query_sent([self.http, self.body])
        return self

    def open(self, workspace: Workspace, corpus: Path) -> Searcher:
        return Http(self, workspace, corpus)


class Http(Endpoint, Searcher):
    _settings: HttpSearcher

    def __init__(
        self, settings: HttpSearcher, workspace: Workspace, corpus: Path
    ) -> None:
        super().__init__(settings, "searcher", workspace, {"corpus": str(corpus)})

    def search(self, query: str, limit: int, unit: ResultUnit) -> list[str]:
        values = {**self._values, "query": query, "limit": limit}
        return self.exchange(values, self._body(values), partial(self._read, unit))

    def _body(self, values: Placeholders) -> bytes | None:
        """What to POST, or None for a GET."""
        if self._settings.body is None and "{query}" in self._settings.http:
            return None
        template = self._settings.body or _DEFAULT_BODY
        return json.dumps(fill(template, values)).encode()

    def _read(self, unit: ResultUnit, response: "Response") -> list[str]:
        text = "[]" if response.status == _NO_CONTENT else response.text
        if not text:  # as when a service dies after its headers
            raise NoReply("the searcher's reply is empty", error="empty reply")
        return read_reply(text, self._settings, unit)
