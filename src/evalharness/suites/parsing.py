"""Picks the parser for a file. YAML's is slow to import, so it loads late."""

from pathlib import Path

from evalharness.suites.documents import Document, collector_paused
from evalharness.suites.json_text import parse_json
from evalharness.suites.toml_text import parse_toml
from evalharness.system.files import decode, read_bytes


def read_document(path: Path, shown: str) -> Document:
    return parse_document(read_bytes(path, shown), shown)


@collector_paused()
def parse_document(data: bytes, shown: str) -> Document:
    """Parse by the name's suffix. Raises InputError."""
    text = decode(data, shown)
    suffix = Path(shown).suffix.lower()
    if suffix == ".toml":
        return parse_toml(text, shown)
    if suffix in (".yaml", ".yml"):
        from evalharness.suites.yaml_text import parse_yaml

        return parse_yaml(text, shown)
    is_json_lines = suffix in (".jsonl", ".ndjson")
    return parse_json(text, shown, lines=is_json_lines)
