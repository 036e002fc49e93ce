"""The form of each kind of Python value, and equality over forms."""

import json
import random

import pytest

from evalharness.assertions.equality import equal, first_mismatch
from evalharness.targets.workers.python_worker.forms import form_of
from evalharness.targets.workers.values import decode, plain, to_json
from tests.sessions import assert_all_pass, case, check, run, verdicts
from tests.support import equals

APP = """
    import collections, dataclasses, datetime, decimal, enum, fractions
    import itertools, pathlib, uuid
    import pydantic

    @dataclasses.dataclass
    class Point:
        x: int
        y: int = 0
        @property
        def size(self):
            return self.x + self.y

    class User(pydantic.BaseModel):
        name: str
        born: datetime.date

    class Colour(enum.Enum):
        RED = "red"

    class Plain:
        def __init__(self):
            self.shown, self._hidden = 1, 2

    class Slotted:
        __slots__ = ("a", "unset")
        def __init__(self):
            self.a = 1

    class Unreadable(collections.UserDict):
        def items(self):
            raise OSError("gone")

    Pair = collections.namedtuple("Pair", "left right")

    def cycle():
        items = [1]
        items.append(items)
        return items

    def nested(depth):
        return [nested(depth - 1)] if depth else []

    def make(source):
        return eval(source)
"""
FORMS = {
    "(1, [2])": [1, [2]],
    "{3, 1, 2}": [2, 3, 1],
    "frozenset({'b', (1, 2)})": [[1, 2], "b"],
    "{1: 'a', None: 'b', Colour.RED: 'c', (1, 2): 'd'}": {
        "1": "a",
        "null": "b",
        "red": "c",
        "[1, 2]": "d",
    },
    "[range(2), collections.deque([1]), {'a': 1}.values(), {'a': 1}.keys()]": [
        [0, 1],
        [1],
        [1],
        ["a"],
    ],
    "b'h\\xff\\xc3\\xa9'": "h\\xffé",
    "Point(1)": {"x": 1, "y": 0},
    "User(name='Ann', born='2000-01-02')": {"name": "Ann", "born": "2000-01-02"},
    "[Plain(), Slotted(), object()]": [{"shown": 1}, {"a": 1}, {}],
    "Pair(1, 2)": [1, 2],
    "Colour.RED": "red",
    "datetime.datetime(2020, 1, 2, 3, 4, tzinfo=datetime.timezone.utc)": (
        "2020-01-02T03:04:00+00:00"
    ),
    "datetime.timedelta(minutes=1)": 60,
    "[decimal.Decimal('1.10'), decimal.Decimal('1.10'), fractions.Fraction(1, 2)]": [
        1.1,
        "1.10",
        0.5,
    ],
    "[pathlib.PurePosixPath('a/b'), uuid.UUID(int=0)]": [
        "a/b",
        "00000000-0000-0000-0000-000000000000",
    ],
    "[float('nan'), float('-inf')]": ["NaN", "-Infinity"],
    "2**100": 2**100,
    "cycle()": [1, "<cycle>"],
    "[[1]] * 2": [[1], [1]],
    "[make, Point, iter([]), 1j]": [
        "<function make>",
        "<type Point>",
        "<list_iterator>",
        "1j",
    ],
    "[KeyError('k')]": [{"type": "KeyError", "message": "'k'"}],
    "map(str, range(2))": ["0", "1"],
}


@pytest.fixture
def app(folder):
    folder.write("app.py", APP)
    return folder


def test_each_value_has_a_form(app):
    assert_all_pass(
        run(
            app,
            *(case("make", [source], equals(form)) for source, form in FORMS.items()),
        )
    )


def test_paths_and_types_see_the_live_value(app):
    assert_all_pass(
        run(
            app,
            case(
                "make",
                ["Point(1, 2)"],
                equals(3, path="size"),
                check("typeof", expected="app.Point"),
            ),
            case(
                "make",
                ["Pair(1, 2)"],
                equals(2, path="right"),
                check("typeof", expected="tuple"),
            ),
            case(
                "make",
                ["{7: Colour.RED}"],
                equals("RED", path="[7].name"),
                check("contains", value=7),
            ),
            case(
                "make",
                ["{1, 2}"],
                check("contains", value=2),
                check("typeof", expected="array"),
            ),
            case(
                "make",
                ["float('nan')"],
                check("typeof", expected="number"),
                check("truthy"),
            ),
            case(
                "make",
                ["[2, 1]"],
                check("custom", description="d", check="result.pop() == 1"),
                equals(1, path="[1]"),
            ),
        )
    )


def test_forms_do_not_pass_for_what_they_are_not(app):
    outcomes = run(
        app,
        case("make", ["float('nan')"], equals(1, tolerance=1e300)),
        case(
            "make",
            ["float('nan')"],
            check("json-schema", schema={"type": ["number", "string"]}),
        ),
        case("make", ["{1, 2}"], equals([1, 1])),
        case("make", ["decimal.Decimal('1.1')"], equals("1.10")),
        case("make", ["10**400"], equals(1.0, tolerance=0.5)),
        case("make", ["Unreadable()"]),
    )
    assert [each.status for each in outcomes] == ["fail"] * 6
    assert outcomes[0].reason.endswith("got NaN")
    assert outcomes[-1].reason == "reading the returned value raised OSError: gone"


def test_a_huge_value_can_be_checked_in_part(app):
    too_large = (
        "fail",
        "the value is too large to compare:"
        " pick a part of it with `path`, or use `custom`",
    )
    length = check("custom", description="long", check="len(result['big']) == 10**7")
    outcomes = run(
        app,
        case(
            "make",
            ["{'big': 'x' * 10**7, 'n': 1}"],
            equals(1, path="n"),
            length,
            check("truthy"),
        ),
        case("make", ["'x' * 10**7"], equals("<too large>")),
        case("make", ["nested(150)"], equals([])),
        case("make", ["10**5000"], equals(1)),
        case("make", ["itertools.count()"]),
    )
    endless = ("fail", "yielded more than 1,000,000 items")
    assert verdicts(outcomes) == [
        ("pass", None),
        too_large,
        too_large,
        too_large,
        endless,
    ]


def random_json(rng, depth=3):
    scalars = [None, True, False, 0, 1, -2.5, "", "$", "set", '"$"', "é\n"]
    kind = rng.randrange(3) if depth else 0
    if kind == 0:
        return rng.choice(scalars)
    items = [random_json(rng, depth - 1) for _ in range(rng.randrange(4))]
    return items if kind == 1 else {rng.choice(["$", "v", "a"]): item for item in items}


def test_json_survives_the_trip_and_equals_only_itself():
    rng = random.Random(4)
    for _ in range(3000):
        value, other = random_json(rng), random_json(rng)
        arrived = decode(to_json(form_of(value)))
        assert to_json(plain(arrived)) == to_json(value)
        assert first_mismatch(value, arrived) is None
        assert equal(other, arrived) == (
            json.dumps(other, sort_keys=True) == json.dumps(value, sort_keys=True)
        )
