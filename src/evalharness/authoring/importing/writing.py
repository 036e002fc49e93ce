"""A suite's text, in the format that a file's suffix asks for."""

import json
import re
from typing import Any

# The start of `1e3`, `09`, `-1` or `.5`.
_NUMBER_START = re.compile(r"[-+.\d]")


def suite_text(queries: list[dict[str, Any]], suffix: str) -> str:
    if suffix in (".yaml", ".yml"):
        return yaml_text({"queries": queries})
    if suffix in (".jsonl", ".ndjson"):
        lines = [json.dumps(query, ensure_ascii=False) + "\n" for query in queries]
        return "".join(lines)
    return json.dumps({"queries": queries}, ensure_ascii=False, indent=2) + "\n"


def yaml_text(value: Any) -> str:
    import yaml

    class Dumper(yaml.SafeDumper):
        def ignore_aliases(self, data: Any) -> bool:
            return True

        def represent_str(self, data: str) -> yaml.ScalarNode:
            # PyYAML writes YAML 1.1, where `1e3` and `09` are text and U+0085 ends a
            # line. Suites are read as YAML 1.2.
            needs_quotes = _NUMBER_START.match(data) or not data.isprintable()
            style = '"' if needs_quotes else None
            return self.represent_scalar("tag:yaml.org,2002:str", data, style)

    Dumper.add_representer(str, Dumper.represent_str)
    return yaml.dump(
        value, Dumper=Dumper, sort_keys=False, allow_unicode=True, width=2**20
    )
