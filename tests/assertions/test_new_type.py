"""A new assertion type takes one file and one line, as CONTRIBUTING.md says."""

import json
import re
import shutil
import sys

import pytest

from tests.support import PROJECT, Sandbox, scenario

_, GUIDE = (PROJECT / "CONTRIBUTING.md").read_text().split("## Adding an assertion")
NEW_FILE = re.search(r"(?s)```python\n(.*?)```", GUIDE)[1]
TABLE = "ASSERTION_TYPES = (\n"
NEW_LINE = re.search(r"`(_load.*?)`", GUIDE)[1] + ",\n"
SUITE = "fixtures/spec.json"
APP = """
    def stream():
        yield from ["he", "llo"]

    def fail():
        raise ValueError("hello")
"""
# One process runs several commands, since each would import the package anew.
IN_TURN = """
import json, sys
from evalharness.cli.main import main
print(json.dumps([main(command.split()) for command in sys.argv[1:]]))
"""


@pytest.fixture
def extended_package(tmp_path, monkeypatch):
    """A copy of the package with the new type, which the command line then uses."""
    source = tmp_path / "src"
    shutil.copytree(PROJECT / "src" / "evalharness", source / "evalharness")
    assertions = Sandbox(source / "evalharness" / "assertions")
    assertions.write("types/starts_with.py", NEW_FILE)
    models = assertions.read("models.py")
    assertions.write("models.py", models.replace(TABLE, TABLE + NEW_LINE))
    monkeypatch.setenv("PYTHONPATH", str(source))


def write_suite(repo, file=SUITE, **keys):
    starts = {"type": "starts-with", **keys}
    cases = [
        scenario("stream", "stream", [], starts),
        scenario("error", "fail", [], {"type": "throws"}, starts),
    ]
    repo.write(file, {"scenarios": cases})


def test_the_package_itself_lacks_the_type(repo):
    write_suite(repo, prefix="hel")
    assert "unknown type `starts-with`" in repo.cli("run", code=2).text


@pytest.mark.usefixtures("extended_package")
def test_every_command_serves_the_new_type(repo):
    repo.write("app.py", APP)
    write_suite(repo, prefix="hel")
    write_suite(repo, "misspelt.json", perfix="hel")
    write_suite(repo, "wrong.json", prefix="llo")
    repo.commit()
    codes = {
        "schema evalspec": 0,
        "validate misspelt.json": 1,
        "run wrong.json": 1,
        "run": 0,
        "audit": 0,
        f"freeze {SUITE}": 0,
    }
    done = repo.call(sys.executable, "-c", IN_TURN, *codes, code=0)
    assert json.loads(done.stdout.splitlines()[-1]) == list(codes.values()), done.text
    schema, _ = json.JSONDecoder().raw_decode(done.stdout)
    assert "StartsWith" in schema["$defs"]
    assert "Did you mean `prefix`?" in done.text
    assert "expected it to start with 'llo'" in done.text
    repo.commit()

    write_suite(repo, prefix="h")
    repo.git("add", SUITE)
    explained = repo.cli("verify", "--format", "json", code=3)
    assert "expectation-changed" in explained.rules
    assert "`prefix` changed from" in explained.text
