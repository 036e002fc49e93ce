"""What the commonest commands are spared. These hold the causes, not the time."""

import json
import os
import sys

import pytest

from evalharness.findings import InputError
from evalharness.suites.loading import parse_suite
from evalharness.system.process import Workspace
from evalharness.targets.workers.protocol import Unit
from evalharness.targets.workers.worker import Worker, python_command
from tests.projects import maths_project
from tests.support import equals, scenario

LOADED = """
import sys
from evalharness.cli.main import main
assert main(sys.argv[1:]) == 0
print(*sys.modules)
"""
HEAVY_LIBRARIES = [
    *("anthropic", "bm25s", "httpx2", "jsonschema", "mcp"),
    *("numpy", "regex", "rich", "scipy", "tenacity", "yaml"),
]


@pytest.fixture
def project(repo):
    maths_project(repo)
    return repo


def loaded_by(sandbox, *words):
    done = sandbox.call(sys.executable, "-c", LOADED, *words, code=0)
    return set(done.stdout.splitlines()[-1].split())


def test_a_clean_verify_makes_no_result_and_loads_no_parser(project):
    loaded = loaded_by(project, "verify", "--staged")
    assert "evalharness.integrity.verify" in loaded
    spared = ("results", "privacy", "system.process", "suites", "integrity.explain")
    assert loaded & {f"evalharness.{name}" for name in spared} == set()


@pytest.mark.parametrize("hook", ["verify", "validate"])
def test_a_clean_hook_says_the_same_when_it_saves_its_result(project, hook):
    saving = project.cli(hook, "--output", "result.json", code=0)
    assert project.cli(hook, code=0).stdout == saving.stdout
    assert json.loads(project.read("result.json"))["summary"] == saving.stdout.strip()


@pytest.mark.parametrize("command", ["run", "validate"])
def test_plain_scenarios_load_no_heavy_library(project, command):
    project.write("evalharness.toml", "timeout = 60")
    loaded = loaded_by(project, command)
    assert "evalharness.kinds.scenarios" in loaded
    assert loaded & set(HEAVY_LIBRARIES) == set()


def test_a_run_that_is_saved_has_its_digests_and_its_key(project):
    project.cli("run", "--output", project.path.parent / "result.json", code=0)
    saved = json.loads(project.read("../result.json"))
    for result in (saved, project.cli("run", "--format", "json", code=0).json):
        [suite] = result["suites"]
        assert suite["run_key"]
        assert len({case["digest"] for case in suite["cases"]}) == 3


def suite_of(*cases):
    return parse_suite(json.dumps({"scenarios": cases}).encode(), "suite.json")


def test_neighbours_share_a_target_only_where_it_is_the_same():
    calls = [scenario(f"c{n}", name, [], equals(1)) for n, name in enumerate("ffgf")]
    targets = [case.target for case in suite_of(*calls).cases]
    assert [target.function for target in targets] == list("ffgf")
    assert targets[0] is targets[1]


def test_a_case_after_a_wrong_one_is_not_given_an_earlier_target():
    right = scenario("a", "f", [], equals(1))
    wrong = [scenario(name, "f", [], equals(1), module="app.txt") for name in "bc"]
    with pytest.raises(InputError) as raised:
        suite_of(right, *wrong)
    assert [finding.case for finding in raised.value.findings] == ["b", "c"]


def test_warming_up_starts_the_process_that_later_loads_the_code(folder):
    folder.write("app.py", "import os\nos.mkdir(f'loaded-in-{os.getpid()}')")
    workspace = Workspace(folder.path, sys.executable, os.environ, timeout=30)
    worker = Worker(python_command(workspace), workspace)
    worker.warm_up()
    pid = worker._channel.child.process.pid
    assert worker.load(Unit("app.py")) is None
    worker.close()
    assert (folder.path / f"loaded-in-{pid}").is_dir()


def test_a_worker_that_cannot_warm_up_says_so_when_it_is_needed(folder):
    workspace = Workspace(folder.path, "no-such-python", os.environ, timeout=30)
    worker = Worker(python_command(workspace), workspace)
    worker.warm_up()
    assert "cannot start no-such-python" in worker.load(Unit("app.py"))["reason"]
