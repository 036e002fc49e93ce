import pytest

from tests.sessions import (
    assert_all_pass,
    case,
    check,
    open_session,
    raises,
    returns,
    run,
    verdicts,
)
from tests.support import ask, equals


@pytest.fixture
def shop(folder):
    folder.write("src/shop/__init__.py", "")
    folder.write(
        "src/shop/api.py",
        """
        import functools
        LIMIT = RETRIES = 3
        class Offline(Exception):
            def __init__(self, host, port):
                super().__init__(f"{host}:{port}")
        def fetch():
            return {"real": True}
        async def stream():
            return "real"
        class Base:
            def send(self):
                return "real"
        class Client(Base):
            @staticmethod
            def version():
                return "real"
            @property
            def state(self):
                return "real"
        """,
    )
    folder.write("src/shop/late.py", "from shop.api import fetch")
    folder.write(
        "src/shop/cart.py",
        """
        import datetime, json, time
        from shop import api
        from shop.api import LIMIT, RETRIES, Client, fetch as get, stream

        def both():
            return [api.fetch(), get()]
        def spend():
            return get().pop("n")
        def twice():
            return [spend(), spend()]
        def lazy():
            from shop import late
            return late.fetch()
        async def waiting():
            return await stream()
        def client():
            return [
                Client().send(), Client().version(), Client().state, api.Base().send()
            ]
        def limits():
            return [LIMIT, RETRIES]
        def library():
            return [time.monotonic(), json.loads("1"), open("nowhere")]
        """,
    )
    return folder


def cart(function, *assertions, mocks=()):
    return case(f"src/shop/cart.py:{function}", [], *assertions, mocks=mocks)


@pytest.mark.parametrize(
    "target",
    [
        "shop.api.fetch",
        "src.shop.api.fetch",
        "src/shop/api.py:fetch",
        "shop.cart.get",
        "api.fetch",
        "get",
    ],
)
def test_a_mock_reaches_copies_and_lasts_one_case(shop, target):
    real = {"real": True}
    assert_all_pass(
        run(
            shop,
            cart("both", equals([1, 1]), mocks=[returns(target, 1)]),
            cart("lazy", equals(2), mocks=[returns(target, 2)]),
            cart("lazy", equals(3), mocks=[returns(target, 3)]),
            cart("both", equals([real, real])),
            cart("lazy", equals(real)),
        )
    )


def test_what_can_be_mocked(shop):
    members = [
        returns(f"shop.api.Client.{name}", name)
        for name in ("send", "version", "state")
    ]
    library = [
        returns("time.monotonic", 0),
        returns("json.loads", "x"),
        returns("builtins.open", None),
    ]
    assert_all_pass(
        run(
            shop,
            cart("twice", equals([1, 1]), mocks=[returns("shop.api.fetch", {"n": 1})]),
            cart("waiting", equals("fake"), mocks=[returns("shop.api.stream", "fake")]),
            cart("client", equals(["send", "version", "state", "real"]), mocks=members),
            cart("client", equals(["real"] * 4)),
            cart("limits", equals([9, 3]), mocks=[returns("shop.api.LIMIT", 9)]),
            cart("limits", equals([3, 3])),
            cart("library", equals([0, "x", None]), mocks=library),
        )
    )


def test_a_mock_is_as_async_as_what_it_replaces(folder):
    folder.write(
        "app.py",
        """
        import functools
        def blocking(): ...
        @functools.wraps(blocking)
        async def threaded(): ...
        async def tokens():
            yield "real"
        async def both():
            return [await threaded(), *[token async for token in tokens()]]
        """,
    )
    mocks = [returns("threaded", 1), returns("tokens", ["a", "b"])]
    assert_all_pass(
        run(
            folder,
            case("both", [], equals([1, "a", "b"]), mocks=mocks),
            case(
                "both",
                [],
                check("throws", errorType="OSError"),
                mocks=[raises("tokens", "OSError")],
            ),
            case("both", [], equals([None, "real"])),
        )
    )


def test_a_mock_lasts_through_the_assertions(shop):
    sent = check("custom", description="sent", check="result.send() == 2")
    mocks = [returns("shop.api.Client.state", 1), returns("shop.api.Client.send", 2)]
    assert_all_pass(
        run(shop, cart("Client", equals(1, path="state"), sent, mocks=mocks))
    )


def test_a_side_effect_wins_over_a_value(shop):
    def failing(error, *assertions):
        return cart(
            "both",
            *assertions,
            mocks=[{**returns("shop.api.fetch", 1), **raises("shop.api.fetch", error)}],
        )

    assert_all_pass(
        run(
            shop,
            failing("ConnectionError", check("throws", errorType="OSError")),
            failing(
                "ValueError: a: b", check("throws"), equals("a: b", path="message")
            ),
            failing(
                "Offline: down",
                check("throws", errorType="shop.Offline", messageContains="down"),
            ),
            failing(
                "json.JSONDecodeError",
                check("throws", errorType="json.JSONDecodeError"),
            ),
        )
    )


def test_a_mock_that_cannot_work_is_an_error(shop):
    outcomes = run(
        shop,
        cart("both", check("throws"), mocks=[returns("shop.api.fech", 1)]),
        cart("both", check("throws"), mocks=[raises("shop.api.fetch", "Nonesuch")]),
        cart(
            "both",
            check("throws"),
            mocks=[returns("get", 1), returns("datetime.datetime.now", 1)],
        ),
        cart("both", equals([{"real": True}] * 2)),
    )
    assert verdicts(outcomes) == [
        ("error", "the mock target `shop.api.fech` was not found"),
        (
            "error",
            "the mock's error type `Nonesuch` was not found: give its module too",
        ),
        (
            "error",
            "the mock target `datetime.datetime.now` is read-only:"
            " mock the function that calls it",
        ),
        ("pass", None),
    ]


def test_a_mock_that_was_never_called_is_one_warning(shop):
    only = cart(
        "both", mocks=[returns("shop.api.fetch", 1), returns("shop.api.stream", 1)]
    )
    with open_session(shop, [only]) as session:
        for _ in range(2):
            assert_all_pass(ask(session, ["only"]))
    (finding,) = session.findings()
    assert (finding.rule, finding.severity, finding.case) == (
        "mock-unused",
        "warning",
        "only",
    )
    assert "`shop.api.stream` was never called" in finding.message
