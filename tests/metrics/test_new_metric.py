"""A new metric takes one function and one row, as CONTRIBUTING.md says."""

import re
import shutil

from tests.projects import answer, search_project
from tests.support import PROJECT, Sandbox


def test_the_example_gates_and_is_reported(repo, tmp_path, monkeypatch):
    guide = (PROJECT / "CONTRIBUTING.md").read_text().partition("## Adding a metric")[2]
    shutil.copytree(PROJECT / "src/evalharness", tmp_path / "copy/evalharness")
    metrics = Sandbox(tmp_path / "copy/evalharness/metrics")
    example = re.search(r"(?s)```python\n(.*?)]\n```", guide)[1]
    table = metrics.read("__init__.py")
    metrics.write("__init__.py", table.replace("_ALL = [\n", example))
    monkeypatch.setenv("PYTHONPATH", str(tmp_path / "copy"))

    search_project(repo, 'gate = { metric = "top5" }')
    fifth, sixth = [*"abcd", "file1.py"], [*"abcde", "file2.py"]
    answer(repo, q1=fifth, q2=sixth)
    report = repo.cli("compare", "--format", "markdown", code=1).stdout
    assert "Top-5 Recall fell by 25 pts" in report.splitlines()[0]
    assert "| Top-5 Recall | 100% (4/4) | 75% (3/4) |" in report
