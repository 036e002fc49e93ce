"""What users stored with a release must open, whole, in every later one.

A sample keeps its config and records outside its project, or our own `verify` would
take it for one of ours.
"""

import json
import shutil

import pytest

from tests.support import PROJECT

SAMPLES = pytest.mark.parametrize(
    "sample", sorted(PROJECT.glob("tests/released/*")), ids=lambda path: path.name
)


def holds(new, old):
    if isinstance(old, dict):
        return all(key in new and holds(new[key], value) for key, value in old.items())
    return (
        len(new) == len(old) and all(map(holds, new, old))
        if isinstance(old, list)
        else new == old
    )


@SAMPLES
def test_suites_records_and_tags(sample, repo):
    shutil.copytree(sample / "project", repo.path, dirs_exist_ok=True)
    shutil.copytree(sample / "records", repo.path / ".evalharness")
    shutil.copy(sample / "config.toml", repo.path / "evalharness.toml")
    repo.commit()
    repo.cli("validate", code=0)
    repo.cli("tags", code=0)
    tags = repo.git("for-each-ref", "--format=%(objectname) %(refname)", "refs/tags")
    assert tags == (sample / "tags.txt").read_text().strip()
    assert repo.cli("verify", code=0).stdout.startswith("2 frozen suites intact")


@SAMPLES
def test_the_saved_result(sample, folder):
    reread = folder.cli("report", sample / "result.json", "--format", "json").json
    assert holds(reread, json.loads((sample / "result.json").read_text()))
    assert (
        "accepted: Shorter greeting"
        in folder.cli("report", sample / "result.json").stdout
    )
