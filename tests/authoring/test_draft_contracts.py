import textwrap

import pytest

from evalharness.authoring.draft.conditions import triggers
from evalharness.authoring.draft.drafting import draft_python
from evalharness.authoring.draft.labels import theme_of
from evalharness.authoring.draft.loader import ModuleLoader


@pytest.fixture
def drafted(folder):
    def drafted(source):
        folder.write("app.py", textwrap.dedent(source).encode())
        draft = draft_python(ModuleLoader(folder.path), ["app.py"])
        return draft.scenarios, "\n".join(map(str, draft.skipped))

    return drafted


@pytest.mark.parametrize(
    ("parameter", "value"),
    [
        ("email", "ann@example.com"),
        ("callback_url: str", "https://example.com/docs?page=2"),
        ("userUUID: 'str'", "3f2b8c1e-7d4a-4e6b-9a15-0c8d2e7f4b61"),
        ("created_at: str", "2024-03-15T09:30:00+00:00"),
        ("timestamp: float", 1710495000),
        ("user_id: int", 42),
        ("email_count: int", 3),
        ("emails: list[str]", ["ann@example.com"]),
        ("x: typing.Sequence[int]", [3, 4, 5]),
        ("x: dict[str, bool]", {"key": True}),
        ("x: Path | str", "example"),
        ("x: Annotated[float, 'metres']", 2.5),
        ("x: Literal['a']", "a"),
        ("x: Alias", 3),
    ],
)
def test_inputs_come_from_types_and_names(drafted, parameter, value):
    (scenario,), _ = drafted(f"Alias = int\ndef f({parameter}) -> str: ...")
    assert scenario["input"] == {"args": [value]}


def test_optional_and_literal_parameters_give_edge_cases(drafted):
    scenarios, _ = drafted(
        "def f(x: Optional[int], *, mode: Literal['a', 'b']) -> str: ..."
    )
    assert [
        (each["category"], *each["input"]["args"], each["input"]["kwargs"])
        for each in scenarios
    ] == [
        ("unit", 3, {"mode": "a"}),
        ("edge-case", None, {"mode": "a"}),
        ("edge-case", 3, {"mode": "b"}),
    ]


@pytest.mark.parametrize(
    ("returns", "expected"),
    [
        ("bool", "boolean"),
        ("int", "number"),
        ("dict[str, Any]", "object"),
        ("tuple[int, str]", "array"),
        ("'Decimal'", "Decimal"),
        ("list[str]", {"type": "array", "items": {"type": "string"}}),
        ("str | None", {"anyOf": [{"type": "string"}, {"type": "null"}]}),
        ("Literal['a', 1]", {"enum": ["a", 1]}),
    ],
)
def test_expectations_come_from_the_return_type_not_the_body(
    drafted, returns, expected
):
    ((assertion,),) = [
        each["assertions"] for each in drafted(f"def f() -> {returns}: return 12345")[0]
    ]
    assert assertion.get("expected", assertion.get("schema")) == expected


@pytest.mark.parametrize(
    "docstring",
    [
        "Do.\n\nArgs:\n    size (int): How many.\n\n"
        "Raises:\n    ValueError: If `size` is negative.",
        "Do.\n\nParameters\n----------\nsize : int\n\n"
        "Raises\n------\nValueError\n    If size < 0.",
        "Do.\n\n:param int size: How many.\n"
        ":raises ValueError: when *size* is less than zero",
    ],
)
def test_documented_errors_in_each_style(drafted, docstring):
    (scenario,), _ = drafted(f"def f(size):\n    {docstring!r}")
    assert (scenario["category"], scenario["input"]) == ("negative", {"args": [-1]})
    assert scenario["assertions"] == [{"type": "throws", "errorType": "ValueError"}]


@pytest.mark.parametrize(
    ("description", "expected"),
    [
        ("If n is not positive.", [("n", 0)]),
        ("if n is negative or zero", [("n", -1), ("n", 0)]),
        (
            "If n is greater than 100, or if items is empty.",
            [("n", 101), ("items", [])],
        ),
        ("If n is not between 1 and 12.", [("n", 13)]),
        ("If n <= 0.5", [("n", 0.5)]),
        ("If the email is not a valid address.", [("email", "not a valid email!")]),
        ("When `items` is None.", [("items", None)]),
        ("If n is not negative.", []),
        ("If n is negative and items is empty.", []),
        ("If n is greater than 2 times the limit.", []),
        ("If n > 1,000.", []),
        ("If the sum of items is empty.", []),
        ("If the server is down.", []),
    ],
)
def test_conditions(description, expected):
    assert (
        list(triggers(description, {"n": 3, "items": [1], "email": "ann@example.com"}))
        == expected
    )


def test_classes_and_methods(drafted):
    scenarios, _ = drafted("""
        @dataclass
        class Cart:
            owner_email: str
            note: str = ""
            def total(self, rate: float) -> float: ...
            @classmethod
            def empty(cls) -> Self: ...
            @property
            def size(self) -> int: ...
            def _check(self) -> bool: ...
    """)
    assert [
        (each["target"]["function"], each["target"]["type"], each["input"])
        for each in scenarios
    ] == [
        ("Cart", "class", {"args": ["ann@example.com"]}),
        (
            "Cart.total",
            "method",
            {"args": [0.25], "init": {"owner_email": "ann@example.com"}},
        ),
        ("Cart.empty", "function", {"args": []}),
    ]


@pytest.mark.parametrize(
    ("source", "why"),
    [
        ("def f(x) -> int: ...", "`x` has no type"),
        ("def f(when: datetime) -> int: ...", "JSON cannot carry `when`"),
        ("def f(x: tuple[int, int]) -> int: ...", "JSON cannot carry `x`"),
        ("def f(x: int): ...", "no usable example, return type or documented error"),
        ("def f(x: int) -> None: ...", "nothing to check"),
        ("def f() -> int | Thing: ...", "no assertion says"),
        ("A = B\nB = A\ndef f() -> A: ...", "no assertion says"),
        (
            "from shutil import rmtree\ndef _g(p): rmtree(p)\n"
            "def f(path) -> int: _g(path)",
            "`shutil.rmtree`",
        ),
        ("def f(url) -> int:\n import requests as r\n r.get(url)", "`requests.get`"),
        ("def f() -> Iterator[int]:\n while True: yield 1", "without end"),
        (
            "def f(tag: str) -> int:\n if '-' not in tag: raise ValueError",
            "refuses some inputs",
        ),
        (
            "def f(order: dict[str, int]) -> int: return order['total']",
            "refuses some inputs",
        ),
        (
            "def f(n: int):\n ':raises OSError: if the disk is full'",
            "no input follows from",
        ),
        ("class A(Base):\n def f(self) -> int: ...", "inherits its constructor"),
        ("class A(Protocol):\n def f(self) -> int: ...", "abstract"),
        (f"def f(n: int) -> {'int | ' * 1500}None: ...", "nested too deeply"),
    ],
    ids=lambda value: value[:30],
)
def test_what_cannot_be_drafted_says_why(drafted, source, why):
    scenarios, skipped = drafted(source)
    assert scenarios == []
    assert why in skipped


@pytest.mark.parametrize(
    ("name", "path", "priority"),
    [
        ("charge_card", "shop/cards.py", "critical"),
        ("verifyPassword", "utils.py", "critical"),
        ("validate_card", "payments.py", "critical"),
        ("plan", "core/planner.py", "critical"),
        ("list_authors", "books.py", "high"),
        ("save_order", "utils.py", "high"),
        ("chunk", "helpers.py", "medium"),
        ("format_date", "utils.py", "low"),
        ("emit", "logging.py", "low"),
    ],
)
def test_priorities(name, path, priority):
    assert theme_of(name, path).priority == priority
