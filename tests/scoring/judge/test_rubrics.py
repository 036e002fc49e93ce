import random
from importlib.resources import files
from pathlib import Path

import pytest

from evalharness.assertions.types.llm_rubric import LlmRubric, Rubric
from evalharness.results import Grade
from evalharness.scoring.judge.rubrics import resolve_rubric, shortfall
from evalharness.suites.loading import load_rubric


def resolved(criteria, rubric=None, **keys):
    assertion = LlmRubric.model_validate(
        {"type": "llm-rubric", "rubric": "r", "criteria": criteria, **keys}
    )
    return resolve_rubric(
        assertion, rubric and Rubric.model_validate({"name": "r", **rubric})
    )


def grades(*pairs):
    return [
        Grade("r", f"c{index}", *pair, f"why {index}")
        for index, pair in enumerate(pairs)
    ]


def test_the_file_lends_weights_and_an_unnamed_criterion_gets_their_mean():
    listed = [
        {"name": "next-step", "weight": 0.5, "description": "Says what to do."},
        {"name": "b", "weight": 0.1},
    ]
    found = resolved(["Next step", "includes context"], {"criteria": listed}).criteria
    assert [(each.name, each.weight, each.description) for each in found] == [
        ("Next step", 0.5, "Says what to do."),
        ("includes context", 0.3, ""),
    ]


def test_without_a_file_criteria_weigh_the_same():
    assert [each.weight for each in resolved(["a", "b"]).criteria] == [1, 1]


@pytest.mark.parametrize(
    ("own", "of_file", "expected"),
    [(0.9, 0.5, 0.9), (None, 0.5, 0.5), (None, None, 0.7), (0, 0.5, 0), (None, 0, 0)],
)
def test_threshold_is_the_assertions_then_the_files(own, of_file, expected):
    rubric = {"criteria": [{"name": "a"}], "passingThreshold": of_file}
    assert resolved(["a"], rubric, passingThreshold=own).threshold == expected


def test_a_score_at_the_threshold_passes_whatever_the_weights():
    chance = random.Random(1)
    for _ in range(300):
        level = chance.randint(1, 100) / 100
        weights = [chance.randint(1, 99) / 100 for _ in range(chance.randint(1, 6))]
        asked = resolved(["a"], passingThreshold=level)
        assert (
            shortfall(asked, grades(*((level, weight) for weight in weights))) is None
        )
        assert shortfall(
            asked, grades((level - 0.001, 1), *((level, weight) for weight in weights))
        )


def test_a_shortfall_names_the_costliest_criterion():
    reason = shortfall(resolved(["a"]), grades((0.0, 1), (0.5, 9)))
    assert reason == "r scored 0.45, below 0.70: c1: why 1"


def test_a_near_miss_shows_enough_digits():
    assert "0.699, below 0.700" in shortfall(resolved(["a"]), grades((0.699, 1)))


@pytest.mark.parametrize("name", ["error-messages", "api-responses", "generated-docs"])
def test_starter_rubrics_load(name):
    rubric = load_rubric(
        Path(str(files("evalharness.authoring") / "rubrics" / f"{name}.yaml")),
        "rubric.yaml",
    )
    assert rubric.name == name
    assert sum(criterion.weight for criterion in rubric.criteria) == pytest.approx(1)
    assert all(
        each.description and each.examples.good and each.examples.bad
        for each in rubric.criteria
    )
