import pytest

from evalharness.relay.addresses import USUAL_ADDRESSES, upstream_of
from evalharness.relay.exchanges import Offers
from evalharness.relay.server import RelayServer
from evalharness.relay.taps import Tap
from evalharness.results import RelayUsage
from tests.relay.provider import serving


@pytest.fixture
def provider():
    with serving() as provider:
        yield provider


@pytest.fixture
def server():
    server = RelayServer()
    yield server
    server.stop()


@pytest.fixture
def sides(server, provider):
    """The base's tap and the head's, in one round."""
    usage = RelayUsage()
    upstreams = {name: upstream_of(name, provider.env, {}) for name in USUAL_ADDRESSES}
    taps = [Tap(server, upstreams, usage) for _ in range(2)]
    offers = Offers()
    for tap in taps:
        tap.begin_round(offers)
    return taps
