"""The JSON Schemas of the files that we read and write."""

from typing import Any

from pydantic import TypeAdapter

from evalharness.assertions.rubrics import Rubric
from evalharness.results import Result
from evalharness.suites.config import Config
from evalharness.suites.dataset_schema import dataset_schema
from evalharness.suites.queries import RetrievalFile
from evalharness.suites.scenarios import ScenarioFile

SCHEMAS: dict[str, Any] = {
    "suite": RetrievalFile | ScenarioFile,
    "retrieval": RetrievalFile,
    "evalspec": ScenarioFile,
    "dataset": None,  # no model describes it
    "rubric": Rubric,
    "config": Config,
    "result": Result,
}


def json_schema(name: str) -> dict[str, Any]:
    if name == "dataset":
        schema = dataset_schema()
    else:
        schema = TypeAdapter(SCHEMAS[name]).json_schema()
    if name == "suite":
        dataset = dataset_schema()
        schema["$defs"] |= dataset.pop("$defs")
        schema["anyOf"].append(dataset)
    return {
        "$schema": "https://json-schema.org/draft/2020-12/schema",
        **schema,
        "title": f"evalharness {name}",
    }
