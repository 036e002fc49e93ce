"""A type that is built on demand acts as the type itself does."""

import random
import re
import sys

from pydantic import TypeAdapter, ValidationError

from evalharness.assertions.models import AnyAssertion, Assertion
from tests.projects import SUITE, doubling_suite, search_project
from tests.support import PROJECT

ASSERTIONS = [
    {"type": "equals", "expected": 1},
    {"type": "contains", "anyOf": ["a"], "not": True},
    {"type": "throws", "errorType": "KeyError"},
    {"type": "typeof", "expected": "string"},
    {"type": "matches", "pattern": "a+"},
    {"type": "falsy", "path": "a.b"},
    {"type": "custom", "check": "result", "description": "holds"},
    {"type": "json-schema", "schema": {"type": "object"}},
    {"type": "llm-rubric", "rubric": "tone", "criteria": ["kind"]},
    {"type": "score", "name": "overlap", "min": 1},
]
KEYS = ["type", "expected", "path", "not", "target", "x-note", "typo"]
VALUES = [None, 1, "", " EQUALS", "truthy", "type", [], {}, True]


def outcome_of(adapter, written):
    try:
        valid = adapter.validate_python(written)
    except ValidationError as error:
        return error.errors(include_url=False, include_context=False)
    return type(valid), adapter.dump_python(valid, exclude_unset=True, by_alias=True)


def test_an_assertion_reads_and_fails_as_by_the_whole_union():
    ours, union = TypeAdapter(Assertion), TypeAdapter(AnyAssertion)
    rng = random.Random(11)
    samples = [*ASSERTIONS, *VALUES]
    for _ in range(1000):
        samples.append({**rng.choice(ASSERTIONS), rng.choice(KEYS): rng.choice(VALUES)})
    outcomes = [outcome_of(ours, written) for written in samples]
    assert outcomes == [outcome_of(union, written) for written in samples]
    assert {type(outcome) for outcome in outcomes} == {list, tuple}


def test_the_oldest_pydantic_gives_the_same_digests_and_keys(repo, tmp_path):
    project = (PROJECT / "pyproject.toml").read_text()
    [oldest] = re.findall(r'"pydantic>=([\d.]+),', project)
    library = tmp_path / "oldest"
    pip = (sys.executable, "-m", "pip", "install", "--quiet", "--target", library)
    repo.call(*pip, f"pydantic=={oldest}", code=0)

    search_project(repo)
    suite = doubling_suite()
    suite["scenarios"][0]["assertions"][0]["type"] = "EQUALS"
    repo.write(SUITE, suite)
    repo.write("app.py", "def double(x): return 2 * x")
    repo.git("add", "-A")
    repo.git("commit", "-qm", "Add scenarios")

    def identities(env):
        result = repo.cli("run", "--format", "json", env=env, code=0).json
        return [
            (suite["run_key"], [case["digest"] for case in suite["cases"]])
            for suite in result["suites"]
        ]

    with_oldest = identities({"PYTHONPATH": str(library)})
    assert len(with_oldest) == 2
    assert with_oldest == identities({})
