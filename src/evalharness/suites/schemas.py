"""The JSON Schemas of the files that we read and write."""

from typing import Any

from pydantic import TypeAdapter

from evalharness.assertions.rubrics import Rubric
from evalharness.results import Result
from evalharness.suites.config import Config
from evalharness.suites.queries import RetrievalFile
from evalharness.suites.scenarios import ScenarioFile

SCHEMAS: dict[str, Any] = {
    "suite": RetrievalFile | ScenarioFile,
    "retrieval": RetrievalFile,
    "evalspec": ScenarioFile,
    "rubric": Rubric,
    "config": Config,
    "result": Result,
}


def json_schema(name: str) -> dict[str, Any]:
    schema = TypeAdapter(SCHEMAS[name]).json_schema()
    return {
        "$schema": "https://json-schema.org/draft/2020-12/schema",
        **schema,
        "title": f"evalharness {name}",
    }
