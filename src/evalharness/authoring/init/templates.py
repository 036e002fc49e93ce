"""The files that `init` writes."""

import json
import re
from pathlib import Path

CONFIG = """\
# Every key is optional. Suites that lie directly in fixtures/ need no entry.

# setup = "npm ci && npm run build"   # run once in the base's tree, and once in the change's
# timeout = 30                        # seconds a case
# pass_env = ["ANTHROPIC_API_KEY"]    # if your code needs the key that the judge uses
# borrow = ["data/index"]             # ignored data that the base needs, besides .env

# [suites.search]
# file = "fixtures/search.json"
# corpus = "fixtures/codebases/shop"
# searcher = { command = ["node", "dist/cli.js", "search", "{query}", "{corpus}"] }
# gate = { metric = "top1", max_drop = 0.0, min = { top3 = 0.7 } }
"""

_SUITE = """\
# An example that runs as it is. Point it at your own code, and delete {module}.
scenarios:
  - id: slug-joins-words
    name: Words are joined by hyphens
    category: unit
    target: {{ module: {module}, function: slugify }}
    input: {{ args: ["Hello, World"] }}
    assertions:
      - {{ type: equals, expected: hello-world }}

  - id: slug-refuses-blank-titles
    name: A title needs a word
    category: negative
    target: {{ module: {module}, function: slugify }}
    input: {{ args: ["  "] }}
    assertions:
      - {{ type: throws, messageContains: no words }}
"""

_PYTHON_TARGET = """\
import re


def slugify(title: str) -> str:
    words = re.findall("[a-z0-9]+", title.lower())
    if not words:
        raise ValueError("the title has no words")
    return "-".join(words)
"""

_NODE_TARGET = """\
export function slugify(title) {
  const words = title.toLowerCase().match(/[a-z0-9]+/g);
  if (!words) throw new Error("the title has no words");
  return words.join("-");
}
"""

_WORKFLOW = """\
name: {name}

on:
  pull_request:
  merge_group:

permissions:
  contents: read
  pull-requests: write

concurrency:
  group: ${{{{ github.workflow }}}}-${{{{ github.ref }}}}
  cancel-in-progress: true

jobs:
  {job}:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v7
        with:
          persist-credentials: false
{install}      - uses: {action}
        with:
{directory}          anthropic-api-key: ${{{{ secrets.ANTHROPIC_API_KEY }}}} # only `llm-rubric` needs it
"""

_SETUP_PYTHON = '- uses: actions/setup-python@v7\n  with:\n    python-version: "3.13"\n'
# The first of each group whose file exists is used.
_INSTALLS = (
    (
        ("pyproject.toml", _SETUP_PYTHON, "pip install -e ."),
        ("setup.py", _SETUP_PYTHON, "pip install -e ."),
        ("requirements.txt", _SETUP_PYTHON, "pip install -r requirements.txt"),
    ),
    (
        ("pnpm-lock.yaml", "", "corepack pnpm install --frozen-lockfile"),
        ("yarn.lock", "", "corepack yarn install"),
        ("package-lock.json", "", "npm ci"),
        ("package.json", "", "npm install"),
    ),
)


def _pyproject(root: Path) -> str:
    file = root / "pyproject.toml"
    return file.read_text("utf-8", "replace") if file.is_file() else ""


def _calls_for_install(root: Path, name: str) -> bool:
    if (
        name == "pyproject.toml"
    ):  # many hold only tools' settings, and pip cannot install those
        return bool(
            re.search(
                r"(?m)^\s*\[(project|build-system|tool\.poetry)]", _pyproject(root)
            )
        )
    return (root / name).exists()


def guesses_packages(root: Path) -> bool:
    """Whether setuptools takes each top-level folder for a package. It refuses to build where it sees two."""
    text = _pyproject(root)
    by_setuptools = "[project]" in text and not re.search(
        r"build-backend\s*=\s*.(?!setuptools)\w", text
    )
    listed = re.search(r"(?m)^\s*(packages|py-modules)\b|setuptools\.packages", text)
    elsewhere = any((root / name).exists() for name in ("src", "setup.py", "setup.cfg"))
    return by_setuptools and not listed and not elsewhere


def starter(root: Path) -> dict[str, str]:
    node = (root / "package.json").exists() and not (root / "pyproject.toml").exists()
    module = f"fixtures/starter_example.{'mjs' if node else 'py'}"
    return {
        "fixtures/starter.yaml": _SUITE.format(module=module),
        module: _NODE_TARGET if node else _PYTHON_TARGET,
    }


def workflow(root: Path, folder: str, job: str, action: str) -> str:
    """`folder` is the project's, or "" at the repository's root."""
    where = (
        f"working-directory: {json.dumps(folder, ensure_ascii=False)}\n"
        if folder
        else ""
    )
    steps = ""
    for group in _INSTALLS:
        for _, before, command in [
            each for each in group if _calls_for_install(root, each[0])
        ][:1]:
            steps += f"{before}- run: {command}\n{where and '  '}{where}"
    return _WORKFLOW.format(
        name=job.capitalize(),
        job=job,
        install="".join(f"      {line}\n" for line in steps.splitlines()),
        action=action,
        directory=f"{where and ' ' * 10}{where}",
    )


def hook_entry(url: str, revision: str) -> str:
    hooks = "".join(
        f"    - id: evalharness-{name}\n" for name in ("verify", "validate")
    )
    return (
        f"- repo: {json.dumps(url)}\n  rev: {json.dumps(revision)}\n  hooks:\n{hooks}"
    )
