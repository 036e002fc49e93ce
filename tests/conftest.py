import os

import pytest

from evalharness.privacy import masking
from evalharness.system import process
from tests.support import Sandbox

_OUTSIDE = ("GIT_", "GITHUB_", "EVALHARNESS_", "PRE_COMMIT", "RUNNER_")
_PROVIDERS = ("ANTHROPIC_", "OPENAI_", "AWS_", "GOOGLE_", "CLOUD_ML_")
_HABITS = (
    "CI",
    "VIRTUAL_ENV",
    "FORCE_COLOR",
    "COLUMNS",
    "SKIP",
    "PYTHONDONTWRITEBYTECODE",
    "PYTHONUNBUFFERED",
)


@pytest.fixture(autouse=True)
def _isolated(tmp_path_factory, monkeypatch):
    """No test sees the developer's git config, keys or caches, or its CI job."""
    for name in list(os.environ):
        if name.startswith(_OUTSIDE + _PROVIDERS) or name in _HABITS:
            monkeypatch.delenv(name)
    monkeypatch.setattr(masking, "_values", set())
    monkeypatch.setattr(masking, "_keys", set())
    monkeypatch.setattr(process, "_judges_variables", process._judges_variables)
    # The clouds' SDKs would ask their metadata services for credentials.
    monkeypatch.setenv("AWS_EC2_METADATA_DISABLED", "true")
    monkeypatch.setenv("NO_GCE_CHECK", "true")
    home = tmp_path_factory.mktemp("home")
    (home / "gitconfig").write_text(
        "[user]\nname = Test\nemail = test@example.invalid\n"
        "[init]\ndefaultBranch = main\n[advice]\ndetachedHead = false\n"
        '[protocol "file"]\nallow = always\n[gc]\nauto = 0\n'
    )
    monkeypatch.setenv("GIT_CONFIG_GLOBAL", str(home / "gitconfig"))
    monkeypatch.setenv("GIT_CONFIG_NOSYSTEM", "1")
    monkeypatch.setenv("EVALHARNESS_CACHE", str(home / "cache"))
    monkeypatch.setenv("PATH", Sandbox.BIN + os.pathsep + os.environ["PATH"])


@pytest.fixture
def folder(tmp_path):
    """A folder outside git."""
    return Sandbox(tmp_path / "folder")


@pytest.fixture
def repo(tmp_path):
    """A git repository on `main`, with no commit yet."""
    sandbox = Sandbox(tmp_path / "repo")
    sandbox.git("init", "-q")
    return sandbox
