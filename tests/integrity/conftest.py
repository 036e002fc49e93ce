import pytest

from tests.integrity.support import freeze


@pytest.fixture
def frozen(repo):
    """`search` is frozen on main, and a branch has just been made from it."""
    freeze(repo)
    repo.git("switch", "-qc", "work")
    return repo
