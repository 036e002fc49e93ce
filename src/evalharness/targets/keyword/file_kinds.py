"""Kinds of file that are seldom the answer to a code search, unless the query asks for them."""

import re
from collections.abc import Callable
from dataclasses import dataclass

from evalharness.corpus_paths import is_test_file


@dataclass(frozen=True)
class Kind:
    weight: float
    has_path: Callable[[str], object]
    asked_by: str = ""  # query words that lift the penalty


def _paths(pattern: str) -> Callable[[str], object]:
    return re.compile(pattern, re.IGNORECASE).search


TESTS = Kind(0.3, is_test_file, "test tests spec specs e2e")
DOCS = Kind(
    0.3,
    _paths(
        r"\.(?:mdx?|rst|txt|adoc|rdoc)$|^docs?(?:_src)?/|(?:^|/)(?:licen[cs]e|changelog|changes|readme|notice)$"
    ),
    "doc docs documentation readme guide changelog license tutorial",
)
EXAMPLES = Kind(
    0.4,
    _paths(
        r"(?:^|/)(?<!com/)(?<!org/)_?(?:examples?|samples?|demos?|bench(?:es|marks?)?)/|\.stories\."
    ),
    "example examples sample demo benchmark benchmarks story stories storybook",
)
GENERATED = Kind(
    0.3,
    _paths(
        r"(?:^|/)(?:vendor|third[_-]?party|dist|generated|__generated__)/|[._](?:min|pb|pb2|generated|gen)\."
        r"|[.-]lock(?:\.json|\.yaml)?$|\.(?:map|snap|svg|sum|po|log)$"
    ),
    "vendor vendored generated lockfile svg",
)
SETTINGS = Kind(
    0.5,
    _paths(
        r"\.(?:jsonc?|jsonl|ya?ml|toml|ini|cfg|xml|csv|tsv|properties)$|(?:^|/)\.[^/]+"
    ),
    "config configuration settings dependencies workflow ci manifest",
)
MARKUP = Kind(
    0.6,
    _paths(r"\.(?:s?css|sass|less|html?)$"),
    "css scss style styles styling stylesheet html markup template theme",
)
DECLARATIONS = Kind(
    0.7, _paths(r"\.(?:d\.[cm]?ts|pyi|rbs|rbi)$"), "type types typings declarations"
)
OUTDATED = Kind(
    0.7,
    _paths(r"(?:^|/)_?(?:legacy|deprecated|compat)/"),
    "legacy deprecated compat compatibility",
)
BARRELS = Kind(
    0.5,
    _paths(
        r"(?:^|/)(?:index\.[cm]?[jt]s|public[_-]api\.ts|__init__\.py|mod\.rs|doc\.go|\w+-info\.java)$"
    ),
    "barrel export exports reexport index",
)
_KINDS = (TESTS, DOCS, EXAMPLES, GENERATED, SETTINGS, MARKUP, DECLARATIONS, OUTDATED)
_GENERATED_HEADER = re.compile(
    r"@generated|(?i:generated\b.{0,100}\bdo not (?:edit|modify))"
)


def is_source(path: str) -> bool:
    """Whether it is worth looking for definitions there."""
    return not path.endswith(
        (".md", ".rst", ".txt", ".json", ".lock", ".svg", ".yaml", ".yml", ".min.js")
    )


def kinds_of(path: str, text: str, *, has_code: bool) -> list[Kind]:
    """`has_code`: it defines a type or a function, so even an `index.ts` is no mere list of exports."""
    kinds = [kind for kind in _KINDS if kind.has_path(path)]
    if not has_code and BARRELS.has_path(path):
        kinds.append(BARRELS)
    if GENERATED not in kinds and _GENERATED_HEADER.search(text, 0, 500):
        kinds.append(GENERATED)
    return kinds
