"""A change that weakens the config says so in its first line."""

import pytest

from evalharness.compare.loosened_gates import loosened_gates
from evalharness.suites.project import Project
from tests.projects import SUITE, maths_project

GROUP = "[groups.g]\nsuites = "


@pytest.mark.parametrize(
    ("tight", "loose", "key"),
    [
        ("", "gate.max_drop = 0.1", "gate.max_drop"),
        ("gate.min.top1 = 0.9", "gate.min.top1 = 0.8", "gate.min"),
        ("gate.max.tokens = 65", "gate.max.tokens = 6500", "gate.max"),
        ("gate.max.tokens = 65", "", "gate.max"),
        ('gate.metric = "mrr"', "", "gate.metric"),
        ('gate.by = "case"', 'gate.by = "metric"', "gate.by"),
        ("", 'gate.priorities = ["high"]', "gate.priorities"),
        ("gate.accept = false", "", "gate.accept"),
        ("", "gate.rounds = 0", "gate.rounds"),
        ("", 'gate.unavailable = "warn"', "gate.unavailable"),
        ("", '[judge]\nunavailable = "warn"', "judge.unavailable"),
        ("", 'paths = ["a"]', "paths"),
        ('paths = ["a", "b"]', 'paths = ["a"]', "paths"),
        ('revise = "add"', 'revise = "any"', "revise"),
        (GROUP + '["s", "t"]', GROUP + '["t"]', "suites"),
        (GROUP + '["s"]', GROUP + '["s"]\ngate.max_drop = 0.1', "gate.max_drop"),
    ],
)
def test_one_way_warns_and_the_other_does_not(folder, tight, loose, key):
    def project(text):
        folder.write("evalharness.toml", f'[suites.s]\nfile = "s.json"\n{text}')
        return Project.at(folder.path, folder.path)

    [finding] = loosened_gates(project(tight), project(loose), ["s"], ())
    assert f"`{key}`" in finding.message
    assert not loosened_gates(project(loose), project(tight), ["s"], ())
    assert not loosened_gates(project(tight), project(loose), ["s"], {"s"})


def test_it_is_in_the_first_line_and_does_not_block(repo):
    maths_project(repo)
    entry = f'[suites.maths]\nfile = "{SUITE}"\npaths = ["README.md"]'
    repo.write("evalharness.toml", entry)
    comment = repo.cli("compare", "--format", "markdown", code=0).stdout
    assert comment.startswith("### ⚠️ Evals: no regression in 3 cases · the change loos")
    assert "loosens `paths` of `maths`" in comment[: comment.index("<details>")]
