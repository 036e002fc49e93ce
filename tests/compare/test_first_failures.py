"""What a report says when the code does not start, or lacks its surroundings."""

import sys

import pytest

from tests.compare.shortcuts import SAVED, compare_serially, copy_frozen, saved_report
from tests.in_process import cli
from tests.projects import SUITE, doubling_suite
from tests.sessions import needs_node

# The key is looked up first, and is unset too.
CALLS_A_MODEL = {
    "app.mjs": """
        export async function double(x) {
          const headers = { Authorization: `Bearer ${process.env.MODEL_API_KEY}` };
          return await fetch(`${process.env.MODEL_URL}/complete`, { headers });
        }
    """,
    "app.py": """
        import os, urllib.request
        def double(x):
            os.getenv("MODEL_API_KEY")
            url = f"{os.getenv('MODEL_URL')}/complete"
            return urllib.request.urlopen(url)
    """,
}
WORKS = "def double(x): return 2 * x if x > 1 else 0"
BROKEN = "raise ValueError('broken')"


def first_outcome(folder, module="app.py"):
    folder.write(SUITE, doubling_suite(module))
    result = cli(folder, "run", "--jobs", "1", "--format", "json", code=None).json
    return result["suites"][0]["cases"][0]["head"]


@pytest.mark.parametrize(
    "module", ["app.py", pytest.param("app.mjs", marks=needs_node)]
)
def test_an_error_after_a_look_up_in_vain_offers_the_variable(repo, module):
    repo.write(module, CALLS_A_MODEL[module])
    repo.write(".env.example", "MODEL_URL=http://localhost:1\n")
    assert first_outcome(repo, module)["hint"].startswith("It may need MODEL_API_KEY.")

    repo.write(".env", "MODEL_URL=http://localhost:1\n")
    hint = first_outcome(repo, module)["hint"]
    assert "MODEL_URL is in .env, which evalharness does not load." in hint
    assert "localhost" not in hint


def test_a_missing_package_names_the_interpreter(repo):
    repo.write("app.py", "import not_installed")
    repo.write("evalharness.toml", f'python = "{sys.executable}"')
    hint = first_outcome(repo)["hint"]
    assert hint.startswith(f"The interpreter was {sys.executable}, which has no")

    repo.call(sys.executable, "-m", "venv", "--without-pip", ".venv", code=0)
    repo.write("evalharness.toml", 'python = ".venv/bin/python"')
    hint = first_outcome(repo)["hint"]
    assert hint.startswith("The interpreter was .venv/bin/python, which has no")


@pytest.mark.parametrize(
    ("base", "head", "message", "idle_sides"),
    [
        (WORKS, BROKEN, "3 cases could not be run at the head", 0),
        (BROKEN, BROKEN, "3 cases could not be run on either side", 2),
        (BROKEN, "def double(", "3 cases could not be run at the head", 2),
        (BROKEN, WORKS, "could not be run at the base", 1),
    ],
)
def test_one_entry_says_which_side_is_broken(repo, base, head, message, idle_sides):
    config = f'[suites.maths]\nfile = "{SUITE}"\ngate = {{ by = "metric" }}\n'
    copy_frozen(repo, {"evalharness.toml": config, SUITE: doubling_suite()}, SUITE)
    repo.write("app.py", base)
    repo.commit()
    repo.git("switch", "-qc", "work")
    repo.write("app.py", f"{head}\n# changed\n")

    findings = compare_serially(repo, "--output", SAVED).json["findings"]
    [finding] = [each for each in findings if each["rule"] == "not-run"]
    assert message in finding["message"]
    assert ("evalharness accept" in finding["hint"]) == (head == WORKS)
    assert ("must approve" in finding["hint"]) == (head == WORKS)
    lines = saved_report(repo, None, "text").splitlines()
    row = next(line for line in lines if line.strip().startswith("Pass rate"))
    assert row.count("did not run") == idle_sides
