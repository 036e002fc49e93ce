import json
import random

import pytest

from evalharness.formats.expressions import parse_path, parse_side_effect


def test_any_steps_can_be_written_as_a_path():
    rng = random.Random(0)
    for _ in range(500):
        steps = rng.choices(
            [0, -1, 12, "a", "é", "a.b", "", "[0]", 'q"', "two words", "\\"],
            k=rng.randint(0, 5),
        )
        written = (
            f".{s}" if s in ("a", "é") and rng.random() < 0.5 else f"[{json.dumps(s)}]"
            for s in steps
        )
        assert parse_path("".join(written).removeprefix(".")) == steps


@pytest.mark.parametrize(
    "path", ["a..b", "a.", "[", "[a]", "a[0]b", "a b", '["\\x"]', f"[{'9' * 5000}]"]
)
def test_a_malformed_path_is_refused(path):
    with pytest.raises(ValueError, match="should look like"):
        parse_path(path)


@pytest.mark.parametrize(
    ("text", "parsed"),
    [
        ("raises ConnectionError", ("ConnectionError", "")),
        (" Raises  http.Error : a: b\nc", ("http.Error", "a: b\nc")),
        ("throws TypeError:", ("TypeError", "")),
    ],
)
def test_side_effects(text, parsed):
    assert parse_side_effect(text) == parsed


@pytest.mark.parametrize(
    ("parser", "start"), [(parse_path, ""), (parse_side_effect, "raises ")]
)
def test_noise_is_parsed_or_explained(parser, start):
    rng = random.Random(1)
    outcomes = set()
    for _ in range(3000):
        try:
            parser(
                start + "".join(rng.choices("a0.[]\"'\\-: \n\0٣", k=rng.randint(0, 8)))
            )
            outcomes.add("parsed")
        except ValueError as error:
            outcomes.add(str(error)[:16])
    assert outcomes == {"parsed", "should look like"}
