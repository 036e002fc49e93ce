import gc
import os
import sys
import tempfile
from pathlib import Path

import pytest

from evalharness.targets.throttle import cores
from tests import in_process, warm_cli
from tests.support import Sandbox

_OUTSIDE = ("GIT_", "GITHUB_", "EVALHARNESS_", "PRE_COMMIT", "RUNNER_")
_PROVIDERS = ("ANTHROPIC_", "OPENAI_", "AWS_", "GOOGLE_", "CLOUD_ML_")
_HABITS = (
    "CI",
    "VIRTUAL_ENV",
    "FORCE_COLOR",
    "COLUMNS",
    "SKIP",
    "NODE_EXTRA_CA_CERTS",  # which trebles Node's start. No test's Node goes online
    "PYTHONDONTWRITEBYTECODE",
    "PYTHONUNBUFFERED",
)
_LONG_JOURNEYS = (
    "test_action.py",
    "test_hooks.py",
    "test_triage_app.py",
)
_GIT_CONFIG = """
[user]
name = Test
email = test@example.invalid
[init]
defaultBranch = main
templateDir = {template}
[advice]
detachedHead = false
[protocol "file"]
allow = always
[core]
fsync = none
[gc]
auto = 0
[maintenance]
auto = false
"""


@pytest.hookimpl(optionalhook=True)
def pytest_xdist_auto_num_workers():
    return 2 * cores()  # since many tests wait for a time-out or a retry


@pytest.hookimpl(optionalhook=True)
def pytest_configure_node(node):
    node.workerinput["warm_server"] = warm_cli.address()


def pytest_configure(config):
    if hasattr(config, "workerinput"):
        warm_cli.share(config.workerinput["warm_server"])


def pytest_collection_modifyitems(items):
    """The longest journeys go first, so that no worker is left alone with one."""
    items.sort(key=lambda item: item.path.name not in _LONG_JOURNEYS)


@pytest.hookimpl(wrapper=True)
def pytest_collection():
    sys.dont_write_bytecode = False  # or each worker compiles every test anew
    gc.disable()  # importing makes many objects and no garbage
    try:
        return (yield)
    finally:
        gc.freeze()
        gc.enable()


@pytest.hookimpl(tryfirst=True)
def pytest_pyfunc_call():
    """A test's name, with its parameters, would be masked as a secret."""
    del os.environ["PYTEST_CURRENT_TEST"]


@pytest.fixture(scope="session")
def _git_config(tmp_path_factory):
    """It spares git the sample hooks, the syncing and the upkeep."""
    template = tmp_path_factory.mktemp("git-template")
    (template / "hooks").mkdir()
    (template / "info").mkdir()
    return _GIT_CONFIG.format(template=template)


@pytest.fixture
def _home():
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as home:
        yield Path(home).resolve()


@pytest.fixture(autouse=True)
def _isolated(_home, _git_config, monkeypatch):
    """No test sees the developer's git config, keys or caches, or its CI job."""
    for name in list(os.environ):
        if name.startswith(_OUTSIDE + _PROVIDERS) or name in _HABITS:
            monkeypatch.delenv(name)
    # The clouds' SDKs would ask their metadata services for credentials.
    monkeypatch.setenv("AWS_EC2_METADATA_DISABLED", "true")
    monkeypatch.setenv("NO_GCE_CHECK", "true")
    (_home / "gitconfig").write_text(_git_config)
    monkeypatch.setenv("GIT_CONFIG_GLOBAL", str(_home / "gitconfig"))
    monkeypatch.setenv("GIT_CONFIG_NOSYSTEM", "1")
    monkeypatch.setenv("EVALHARNESS_CACHE", str(_home / "cache"))
    monkeypatch.setenv("PATH", Sandbox.BIN + os.pathsep + os.environ["PATH"])
    with in_process.forgetting():
        yield


@pytest.fixture
def warm_path(_isolated, monkeypatch):
    """Hooks and scripts that run `evalharness` get a fork of the warm process."""
    monkeypatch.setenv("PATH", str(warm_cli.bin_folder()), prepend=os.pathsep)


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
