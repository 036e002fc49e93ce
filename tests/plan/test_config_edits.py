"""Which edits of the config need approval. No process runs here."""

import json
import random
from types import SimpleNamespace

import pytest
from pydantic import BaseModel

from evalharness.integrity.records import Record, Records
from evalharness.plan.change import ProjectChange
from evalharness.plan.config_edits import config_edits
from evalharness.plan.projects import ProjectAtCommit
from evalharness.suites import config
from evalharness.suites.project import Project
from tests.projects import SUITE, doubling_suite
from tests.support import Sandbox

ENTRY = f'[suites.maths]\nfile = "{SUITE}"\n'
NEW_ENTRY = '[suites.new]\nfile = "new.json"\n'
GROUP = '[groups.all]\nsuites = ["maths"]\n'
RECORD = Record("maths", "evals/maths/01234567", "2026-01-02", SUITE, {})


@pytest.fixture
def edits(tmp_path):
    def side(name, text):
        folder = Sandbox(tmp_path / name)
        folder.write(SUITE, doubling_suite())
        folder.write("evalharness.toml", f"# Evals\n{text}")
        project = Project.at(folder.path, folder.path)
        return ProjectAtCommit(project, Records({"maths": RECORD}, {}, []))

    def edits(old, new, **renames):
        renames = {f"{old}.py": f"{new}.py" for old, new in renames.items()}
        diff = SimpleNamespace(renames=renames)
        findings = config_edits(
            ProjectChange(side("base", old), side("head", new), diff)
        )
        return [finding.message for finding in findings]

    return edits


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("", "# A comment\n"),
        ("", ENTRY),
        ("", "timeout = 30\nrevise = 'Never'\nx-note = 1\n[judge]\nmax_calls = 500"),
        ("timeout = 9", ENTRY + "timeout = 9.0"),
        (ENTRY, ENTRY + "gate = { metric = 'pass_rate', by = 'case' }"),
        (ENTRY, ENTRY.replace(".maths]", ".sums]")),
        (ENTRY + "timeout = 9", "timeout = 99\n" + ENTRY + "timeout = 9"),
        (ENTRY + "gate.max_drop = 0.2", ENTRY + "gate.max_drop = 0.1"),
        (ENTRY + "gate.max_drop = 0.2", ENTRY),
        (ENTRY + "gate.max_drop = '5%'", ENTRY + "gate.max_drop.pass_rate = '4%'"),
        (ENTRY, ENTRY + "gate.max_drop.latency_p95 = '25%'"),
        (ENTRY, ENTRY + "gate.min.pass_rate = 0.5"),
        (ENTRY + "gate.min.pass_rate = 0.5", ENTRY + "gate.min.pass_rate = 0.6"),
        (ENTRY + "gate.max.pass_rate = 0.9", ENTRY + "gate.max.pass_rate = 0.8"),
        (ENTRY, ENTRY + "gate = { accept = false, rounds = 11 }"),
        ("", "judge.max_calls = 501"),
        ("", NEW_ENTRY + "setup = 'make'\nborrow = ['data']\ngate.max_drop = 1"),
        ("", NEW_ENTRY + "[groups.new_ones]\nsuites = ['new']"),
        (GROUP + "gate.max_drop = 0.1", GROUP + "gate.min.pass_rate = 0.5"),
    ],
)
def test_safe_edits(edits, old, new):
    assert edits(old, new) == []


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("", "timeout = 60", "`timeout` changed from `30` to `60`"),
        ("", "env.EVALS = '1'", '`env.EVALS` was set to `"1"`'),
        ("setup = 'make'", "", '`setup` was removed; it was `"make"`'),
        (ENTRY, ENTRY + "gate.max_drop = 1", "`suites.maths.gate.max_drop` changed"),
        (ENTRY, ENTRY + "gate.max_drop.pass_rate = '1%'", '`0` to `"1%"`'),
        (ENTRY + "gate.max_drop = 0.1", ENTRY + "gate.max_drop = '5%'", "`0.1` to"),
        (ENTRY + "gate.max_drop.latency_p50 = 9", ENTRY, "p50` was removed"),
        (ENTRY + "gate.min.pass_rate = 0.5", ENTRY, "min.pass_rate` was removed"),
        (ENTRY + "gate.min.pass_rate = 0.5", "", "min.pass_rate` was removed"),
        (ENTRY + "gate.accept = false", ENTRY, "`false` to `true`"),
        (ENTRY, ENTRY + "gate.rounds = 9", "`10` to `9`"),
        (ENTRY, ENTRY + "gate.by = 'metric'", '`"case"` to `"metric"`'),
        (ENTRY, ENTRY.replace(SUITE, "other.json"), "`suites.maths.file` was removed"),
        ("", "judge.max_calls = 1", "`judge.max_calls` changed"),
        ("", GROUP, "`groups.all` was set"),
        (GROUP, "", "`groups.all` was removed"),
        (GROUP, GROUP.replace('"]', '", "new"]'), "`groups.all.suites` changed"),
        (GROUP + ENTRY + "gate.max_drop = 0", GROUP + ENTRY, "maths.gate` was removed"),
        (
            "[groups.all]\nsuites = ['new']\n" + ENTRY,
            "[groups.all]\nsuites = ['new']\n" + ENTRY.replace(".maths]", ".new]"),
            "`groups.all` was set",
        ),
    ],
)
def test_other_edits_name_their_values(edits, old, new, message):
    [found] = edits(old, new)
    assert message in found


def test_moved_is_safe_only_as_far_as_git_sees_a_rename(edits):
    to_b, to_c = (f"moved = {{ 'a.py' = '{name}.py' }}" for name in "bc")
    assert edits("", to_b, a="b") == []
    assert edits(to_b, to_c, b="c") == []
    assert edits(to_b, "", b="a") == []
    assert edits("", to_b) != []
    assert edits("", to_b, a="c") != []
    assert edits(to_b, "") != []


# For each key, values that differ from each other and from the default.
VALUES = {
    "python": ["python3.12", "venv/bin/python"],
    "setup": ["make", "make all"],
    "timeout": [1, 29.5, 600],
    "jobs": [1, 8],
    "fixtures": ["a.py", "b.py"],
    "moved": [{"app.py": "a.py"}, {"app.py": "b.py"}],
    "searcher": [
        {"python": "a:b"},
        {"command": ["{query}"]},
        {"command": ["{query}"], "path": "p"},
    ],
    "targets": [{"a": {"command": ["a"]}}, {"a": {"http": "http://localhost/"}}],
    "limit": [1, 100],
    "borrow": [["a"], ["a", "b"]],
    "pass_env": [["A"], ["B"]],
    "env": [{"A": "1"}, {"A": "2"}, {"A": "1", "B": ""}],
    "paths": [["src"], ["src", "lib"]],
    "reuse": [True],
    "relay": [["OPENAI_BASE_URL"], ["ANTHROPIC_BASE_URL"]],
    "seal_to": [
        ["age17e4ah2xs5a0rsuhu0lnlmska4t7a5fdu6qrzw466vn34m4ucwcsq7gc9e7"],
        ["age1uyf69utd39h32ewrv4xpdrg9gkthxc9j3wz4ht7xg0rl3p9qkggqj86m05"],
    ],
    "revise": ["add", "any"],
    "corpus": ["a", {"git": "a", "commit": "a" * 40}, {"git": "a", "commit": "b" * 40}],
    "corpus_from": ["each"],
    "contamination_min": [2, 3],
    "keyword_baseline": [True],
    "gate.by": ["metric"],
    "gate.priorities": [["medium"], ["medium", "low"]],
    "gate.unavailable": ["warn"],
    "gate.max_unanswered": [0.1, 0.5],
    "judge.provider": ["bedrock", "vertex"],
    "judge.model": ["a", "b"],
    "judge.unavailable": ["warn"],
}
SAFE_ONE_WAY = {"max_drop", "min", "max", "accept", "rounds", "max_calls"}
TESTED_ABOVE_OR_BY_COMMAND = {"file", "suites", "groups", "gate.metric"}


def keys_of(model, prefix=""):
    for name, field in model.model_fields.items():
        kind = field.annotation
        if isinstance(kind, type) and issubclass(kind, BaseModel):
            yield from keys_of(kind, f"{name}.")
        elif name not in SAFE_ONE_WAY:
            yield prefix + name


def as_toml(value):
    if not isinstance(value, dict):
        return json.dumps(value)
    return "{" + ", ".join(f'"{key}" = {as_toml(value[key])}' for key in value) + "}"


@pytest.mark.parametrize(
    ("model", "table"), [(config.Config, ""), (config.SuiteConfig, ENTRY)]
)
def test_a_change_to_any_other_key_needs_approval(edits, model, table):
    """A key that is added to the product fails here until it has values above."""
    rng = random.Random(1)
    keys = sorted(set(keys_of(model)) - TESTED_ABOVE_OR_BY_COMMAND)

    def written(values):
        if not table and not values.get("judge.model"):  # most providers need one
            values = values | {"judge.model": "the usual"}
        lines = [
            f"{key} = {as_toml(value)}\n" for key, value in values.items() if value
        ]
        return table + "".join(rng.sample(lines, len(lines)))

    for key in keys * 2:
        others = {other: rng.choice(VALUES[other]) for other in rng.sample(keys, 4)}
        old, new = rng.sample([None, *VALUES[key]], 2)
        before = written(others | {key: old})
        found = edits(before, written(others | {key: new}))
        assert found, (key, old, new)
        assert all(key in message.split("`")[1] for message in found)
        assert edits(before, written(others | {key: old})) == []


def test_a_key_that_the_safe_list_has_never_heard_of(edits, monkeypatch):
    class Later(config.Config):
        novelty: int = 0

    monkeypatch.setattr("evalharness.suites.project.Config", Later)
    assert edits("", "novelty = 1") == ["`novelty` changed from `0` to `1`"]
