"""Suites to freeze, and ways to ask for a verdict."""

import atexit
import functools
import json
import shutil
import tempfile

from evalharness.integrity.verify import verify
from evalharness.system.git import Repo
from tests.in_process import cli
from tests.support import Sandbox, equals, query, scenario

SUITE = "fixtures/search.json"
RECORD = ".evalharness/frozen/search.toml"
SPEC = "fixtures/spec.json"


def queries(answer="history"):
    return {
        "queries": [
            query(1, "undo the last edit", answer),
            query(2, "charge a late fee", "billing"),
        ]
    }


def spec():
    graded = {
        "type": "llm-rubric",
        "rubric": "tone",
        "criteria": ["kind", "brief"],
        "passingThreshold": 0.8,
    }
    return {
        "scenarios": [
            scenario("greets", "f", [], equals("hello ann")),
            scenario("polite", "g", [], graded),
        ]
    }


def built_once(build):
    """For what fills a new repository. A later call gets a copy of the first one's."""
    copies = {}

    @functools.wraps(build)
    def fill(sandbox, *args):
        if args in copies:
            shutil.copytree(copies[args].name, sandbox.path, dirs_exist_ok=True)
        else:
            build(sandbox, *args)
            copies[args] = tempfile.TemporaryDirectory()
            atexit.register(copies[args].cleanup)
            shutil.copytree(sandbox.path, copies[args].name, dirs_exist_ok=True)
        return sandbox

    return fill


@built_once
def start(sandbox, policy=None):
    """`search` is frozen on main, and a branch has just been made from it."""
    if policy:
        allow(sandbox, policy)
    freeze(sandbox)
    sandbox.git("switch", "-qc", "work")


def freeze(sandbox, file=SUITE, content=None, *options, cwd="."):
    sandbox.write(f"{cwd}/{file}", content or queries())
    sandbox.commit()
    cli(sandbox, "freeze", *options, "--", file, cwd=cwd)
    return sandbox.commit()


def edit(sandbox, file, change):
    value = json.loads(sandbox.read(file))
    change(value)
    sandbox.write(file, value)


def allow(sandbox, policy):
    """Commit a config that lets suites be revised."""
    sandbox.write("evalharness.toml", f'revise = "{policy}"\n')
    sandbox.commit()


def add_case(sandbox, case_id, file=SUITE):
    new = query(case_id, f"question {case_id}", "answer")
    edit(sandbox, file, lambda suite: suite["queries"].append(new))
    sandbox.git("add", file)


def findings(sandbox, **options):
    repo = Repo(sandbox.path, bare=sandbox.path.suffix == ".git")
    return verify(repo, **options).findings


def errors(sandbox, **options):
    return [
        finding
        for finding in findings(sandbox, **options)
        if finding.severity == "error"
    ]


def rules(sandbox, **options):
    return [finding.rule for finding in errors(sandbox, **options)]


def everywhere(sandbox):
    """The working tree's errors, which must be the same once staged and committed."""
    found = rules(sandbox)
    sandbox.git("add", "-A")
    assert rules(sandbox, staged=True) == found
    commit = sandbox.git(
        "commit-tree", "-p", "HEAD", "-m", "Candidate", sandbox.git("write-tree")
    )
    assert rules(sandbox, head=commit) == found
    return found


def obey(sandbox, finding, cwd="."):
    """Run the git command that the finding's hint gives."""
    line = next(line for line in finding.hint.splitlines() if ": git " in line)
    sandbox.call("sh", "-c", "git " + line.partition(": git ")[2], cwd=cwd, code=0)


def clone(sandbox, name, *options):
    sandbox.git(
        "clone", "-q", *options, sandbox.path.as_uri(), sandbox.path.parent / name
    )
    return Sandbox(sandbox.path.parent / name)


def state(sandbox):
    """All that a refused command must leave as it was."""
    files = sorted(
        (str(p), p.is_file() and p.read_bytes())
        for p in sandbox.path.glob(".evalharness/**/*")
    )
    return (
        sandbox.git("for-each-ref"),
        sandbox.git("ls-files", "-s"),
        (sandbox.path / ".evalharness").exists(),
        files,
    )
