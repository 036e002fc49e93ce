"""A data set from its first run to a gate, through the command line."""

import re
import shutil

import pytest
import yaml

from evalharness.formats.recognising import SUITE_SUFFIXES, TABLE_SUFFIXES
from evalharness.integrity.imports import judging_files
from evalharness.suites.loading import load_suite
from tests.in_process import cli
from tests.support import PROJECT, equals, scenario

SUITE = "fixtures/tickets.json"
ROWS = "fixtures/tickets.csv"
TABLE = """\
Tickets of May;;
id;ticket;label;category
T 1;charged twice;billing;money
T 2;it crashes;bug;app
T 3;my invoice;billing;money
T 4;a refund;billing;money
"""
TEMPLATE = {
    "target": {"module": "app.py", "function": "classify"},
    "input": {"args": ["{{ticket}}"]},
    "assertions": [equals("{{label}}")],
}
SCORE = {"type": "score", "name": "fit", "scorer": "evals/scorers.py:fit", "min": 0.5}


def app(*billing_words):
    return f"""
        def classify(ticket):
            return "billing" if set(ticket.split()) & {set(billing_words)} else "bug"
    """


def dataset(rows="tickets.csv", **template):
    return {"rows": rows, "template": TEMPLATE | template}


def config(gate):
    return f'[suites.tickets]\nfile = "{SUITE}"\ngate = {{ {gate} }}\n'


@pytest.fixture
def project(repo):
    repo.write("app.py", app("charged", "refund"))
    repo.write(ROWS, TABLE)
    repo.write(SUITE, dataset())
    return repo


def start_change(project):
    project.freeze(SUITE)
    project.git("switch", "-qc", "change")


def test_run_scores_it_and_fails_only_below_a_floor(project):
    [suite] = cli(project, "run", "--format", "json").json["suites"]
    assert (suite["kind"], suite["gate"]["by"]) == ("dataset", "metric")
    assert suite["head"]["metrics"]["pass_rate"] == 0.75
    [failed] = [case for case in suite["cases"] if case["head"]["status"] == "fail"]
    assert (failed["id"], suite["rows_file"], failed["line"]) == ("T 3", ROWS, 5)
    assert "2 of 3" in cli(project, "run", "--category", "money").stdout
    junit = cli(project, "run", "--id", "T 3", "--format", "junit").stdout
    assert f'file="{ROWS}" line="5"' in junit

    project.write("evalharness.toml", config("min = { pass_rate = 0.9 }"))
    cli(project, "run", code=1)


def test_no_answer_at_all_is_not_a_score(project):
    project.write("app.py", "def classify(ticket): raise KeyError('model')")
    done = cli(project, "run", code=4)
    assert "unmeasured" in done.text
    assert "searcher" not in done.text


def test_a_fix_pays_for_a_loss_in_a_whole_run_and_in_merged_shards(project):
    start_change(project)
    for words, code in ((["charged", "invoice"], 0), (["charged"], 1)):
        project.write("app.py", app(*words))
        project.commit()
        cli(project, "compare", "--output", "../all.json", code=code)
        cli(project, "report", "../all.json", code=code)
        for shard in "12":
            output = f"../{shard}.json"
            cli(
                project,
                "compare",
                "--shard",
                f"{shard}/2",
                "--output",
                output,
                code=None,
            )
        cli(project, "report", "../1.json", "../2.json", code=code)


def test_nothing_pays_for_a_critical_row(project):
    project.write(
        ROWS,
        TABLE.replace("category", "priority")
        .replace("money", "critical")
        .replace("app", ""),
    )
    start_change(project)
    project.write("app.py", app("charged", "invoice"))
    assert "1 critical case regressed" in cli(project, "compare", code=1).text


def test_the_rows_of_a_successor_are_no_leak(project):
    project.write(ROWS, TABLE.replace("my invoice", "where do I find my invoice"))
    start_change(project)
    project.write("fixtures/next.csv", project.read(ROWS))
    project.write("fixtures/next.json", dataset("next.csv"))
    project.write("prompt.txt", project.read(ROWS))
    project.commit()
    found = project.cli("compare", "--format", "json").json["findings"]
    leaks = {each["path"] for each in found if each["rule"] == "case-leaked"}
    assert leaks == {"prompt.txt"}


def test_verify_names_the_row_or_the_template(project):
    start_change(project)
    edited = TABLE.replace("invoice;billing", "invoice;bug").replace("T 4", "T 5")
    project.write(ROWS, edited)
    project.write(SUITE, dataset(assertions=[{"type": "truthy"}]))
    found = cli(project, "verify", "--format", "json", code=3).json["findings"]
    assert [(each["rule"], each["path"], each.get("case")) for each in found] == [
        ("case-removed", ROWS, "T 4"),
        ("expectation-changed", ROWS, "T 3"),
        ("case-added", ROWS, "T 5"),
        ("expectation-changed", SUITE, None),
    ]
    assert [each["line"] for each in found[1:3]] == [5, 6]
    assert 'from "billing" to "bug"' in found[1]["message"]
    assert 'became {"type": "truthy"}' in found[3]["message"]


@pytest.mark.parametrize(
    ("edited", "said"),
    [
        (TABLE.replace(";", ","), "only its formatting changed"),
        (TABLE.replace("label", "answer"), "`rows[0].label` was removed"),
        ('ticket;label\n"', "its content changed"),
    ],
)
def test_verify_explains_other_edits_of_the_rows(project, edited, said):
    start_change(project)
    project.write(ROWS, edited)
    assert said in cli(project, "verify", code=3).text


def test_verify_shows_the_input_of_an_inline_row_that_has_no_id(project):
    rows = [{"ticket": "a", "label": "bug"}, {"ticket": "my refund", "label": "bug"}]
    project.write(SUITE, dataset(rows))
    start_change(project)
    project.write(SUITE, dataset(rows[:1]))
    assert 'was removed (["my refund"])' in cli(project, "verify", code=3).text


@pytest.mark.parametrize(
    "suite",
    [
        dataset(assertions=[SCORE]),
        {"scenarios": [scenario("a", "classify", ["x"], SCORE)]},
    ],
)
def test_a_change_makes_the_scorer_return_one(project, suite):
    project.write(SUITE, suite)
    project.write("evals/scorers.py", "def fit(output, expected, input): return 0.2")
    start_change(project)
    project.write("evals/scorers.py", "def fit(output, expected, input): return 1.0")
    project.commit()
    assert "evals/scorers.py:1: frozen-changed" in cli(project, "compare", code=3).text


def test_what_scorers_and_checks_import_is_judging_code(project):
    check = {"type": "custom", "description": "d", "check": "__import__('rules').OK"}
    node = SCORE | {"name": "tone", "scorer": "evals/tone.ts:tone"}
    project.write(SUITE, dataset(assertions=[SCORE, node, check]))
    project.write("evals/__init__.py", "")
    project.write("evals/scorers.py", "import json\nfrom evals import words")
    project.write("evals/words.py", "from .stems import stem")
    project.write("evals/tone.ts", 'import "zod"; import { a } from "../lib/a.js";')
    imported = ["evals/stems.py", "evals/words.py", "lib/a.ts", "rules.py"]
    for file in {*imported} - {"evals/words.py"}:
        project.write(file, "# Anything")
    suite = load_suite(project.path / SUITE, project.path, str)
    assert judging_files(suite, None, ["app.py"], project.path) >= {*imported}


def test_rows_outside_the_project_cannot_be_frozen(project):
    project.write("../tickets.csv", TABLE)
    project.write(SUITE, dataset("../../tickets.csv"))
    project.commit()
    assert "not-freezable" in cli(project, "freeze", SUITE, code=2).text


def test_a_rows_file_is_never_taken_for_a_suite(project):
    row = '{"ticket": "a", "label": "bug", "query": "q", "expectedFiles": ["a.py"]}'
    project.write("fixtures/rows.jsonl", row)
    project.write(SUITE, dataset("rows.jsonl"))
    ran = cli(project, "run", "--format", "json").json["suites"]
    assert [suite["name"] for suite in ran] == ["tickets"]
    assert "No problems" in project.cli("validate", "fixtures/rows.jsonl").stdout
    assert SUITE in cli(project, "run", "fixtures/rows.jsonl", code=2).text


@pytest.mark.parametrize(
    ("suite", "rows"), [(SUITE, "tickets.csv"), ("unlisted.json", ROWS)]
)
@pytest.mark.usefixtures("warm_path")
def test_the_hook_refuses_a_bad_row_that_is_staged_alone(project, suite, rows):
    (project.path / SUITE).unlink()
    project.write(suite, dataset(rows))
    project.commit()
    shutil.copy(PROJECT / "hooks/pre-commit", project.path / ".git/hooks")
    project.write("sales.csv", 'not "ours"\n"')
    project.git("add", "-A")
    project.git("commit", "-m", "Another table")
    project.write(ROWS, TABLE + "T 5;no label\n")
    refused = project.call("git", "commit", "-am", "Add a row", code=1)
    assert f"{ROWS}:7:1: invalid-row" in refused.text


def test_the_frameworks_hook_is_given_rows_files():
    hooks = yaml.safe_load((PROJECT / ".pre-commit-hooks.yaml").read_text())
    [pattern] = [each["files"] for each in hooks if "validate" in each["id"]]
    suffixes = SUITE_SUFFIXES + TABLE_SUFFIXES
    assert all(re.search(pattern, f"a/rows{suffix}") for suffix in suffixes)


@pytest.mark.parametrize(
    ("module", "source", "check"),
    [
        ("app.py", "def classify(t): return 'bug'", "result == row['label']"),
        ("app.mjs", "export const classify = () => 'bug';", "result === row.label"),
    ],
)
def test_a_custom_check_reads_its_row(project, module, source, check):
    if module.endswith("js") and not shutil.which("node"):
        pytest.skip("node is not installed")
    project.write(module, source)
    custom = {"type": "custom", "description": "d", "check": check}
    target = {"module": module, "function": "classify"}
    project.write(SUITE, dataset(target=target, assertions=[custom]))
    [suite] = cli(project, "run", "--format", "json").json["suites"]
    statuses = [case["head"]["status"] for case in suite["cases"]]
    assert statuses == ["fail", "pass", "fail", "fail"]


def test_audit_points_at_a_repeated_row(project):
    project.write(ROWS, TABLE + "T 5;a refund;billing;money\n")
    repeat, note = cli(project, "audit", "--format", "json").json["findings"]
    assert (repeat["rule"], repeat["path"], repeat["line"]) == (
        "repeated-case",
        ROWS,
        7,
    )
    assert (note["rule"], note["path"]) == ("smallest-change", SUITE)
