import pytest

from evalharness.privacy import seal_keys


@pytest.fixture(autouse=True)
def key(monkeypatch):
    """The private key is set, and this is its public one."""
    private, public = seal_keys.new_key()
    monkeypatch.delenv("CI", raising=False)
    monkeypatch.setenv("EVALHARNESS_SEAL_KEY", private)
    return public
