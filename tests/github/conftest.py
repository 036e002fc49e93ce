import pytest

from tests.fake_github import FakeGitHub


@pytest.fixture
def github():
    with FakeGitHub() as api:
        yield api
