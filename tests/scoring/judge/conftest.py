import pytest

from evalharness.scoring.judge import claude as client
from tests.fake_anthropic import FakeAnthropic


@pytest.fixture
def claude(monkeypatch):
    monkeypatch.setattr(client, "FIRST_WAIT", 0)
    with FakeAnthropic() as server:
        for name, value in server.env.items():
            monkeypatch.setenv(name, value)
        yield server
