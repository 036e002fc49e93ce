"""The JSON Schema of a data set: a scenario's, with room for placeholders."""

from typing import Any

from evalharness.suites.datasets import RowScenario

# Its definitions stand beside a written scenario's, so they need names of their own.
_PREFIX = "Template"
_PLACEHOLDER = {"type": "string", "pattern": r"\{\{.+\}\}"}
_ROWS = {
    "description": "A file, relative to this one, or the rows themselves.",
    "anyOf": [
        {"type": "string", "minLength": 1},
        {"type": "array", "items": {"type": "object"}, "minItems": 1},
    ],
}


def dataset_schema() -> dict[str, Any]:
    template = RowScenario.model_json_schema(ref_template=f"#/$defs/{_PREFIX}{{model}}")
    definitions = {_PREFIX + name: each for name, each in template.pop("$defs").items()}
    for definition in (template, *definitions.values()):
        _allow_placeholders(definition)
    template["title"] = _PREFIX
    template["description"] = "One scenario. `{{column}}` stands for a row's cell."
    template["required"] = ["target"]  # the rows can give the id and the assertions
    return {
        "$defs": definitions,
        "description": "Any other key at the top of the file is free metadata.",
        "type": "object",
        "properties": {"rows": _ROWS, "template": template},
        "required": ["rows", "template"],
    }


def _allow_placeholders(definition: dict[str, Any]) -> None:
    properties = definition.get("properties", {})
    for name, schema in properties.items():
        if name != "type":  # it tells which of the definitions applies
            for_editors = {
                k: schema[k] for k in ("title", "description") if k in schema
            }
            properties[name] = {**for_editors, "anyOf": [schema, _PLACEHOLDER]}
