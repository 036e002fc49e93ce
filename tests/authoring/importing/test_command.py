"""`import --target` as a new user meets it, and the advice that leads there."""

import json
import os
import re
import shlex

import pytest

from tests.in_process import cli
from tests.support import PROJECT, Sandbox

TEAMS = ("billing", "shipping", "accounts")
APP = """
    from pathlib import Path

    def classify(ticket):
        prompt = Path("prompt.txt").read_text()
        label = ticket.split()[-1]
        if "hurry" in prompt and label == "shipping":
            label = "billing"
        return {"label": label, "usage": {"total_tokens": len(prompt)}}
"""
ANSWER = "def answer(given):\n    return 'Paris'\n"
CHAT = [{"role": "user", "content": "Capital of France?"}]
CHECK = {"type": "equals", "value": "Paris"}
SOURCES = {
    "table.csv": "id,input,expected\n1,Capital of France?,Paris\n",
    "questions.json": [{"question": "Capital of France?", "answer": "Paris"}],
    "inspect.jsonl": json.dumps({"input": CHAT, "target": "Paris"}),
    "openai.jsonl": json.dumps({"input": CHAT, "ideal": ["Paris"]}),
    "goldens.json": [{"input": "Capital of France?", "expected_output": "Paris"}],
    "pydantic.yaml": "cases:\n- inputs: {question: France}\n  expected_output: Paris",
    "promptfoo.yaml": {"tests": [{"vars": {"criteria": "France"}, "assert": [CHECK]}]},
    "promptfoo.csv": "question,__expected\nCapital of France?,icontains: paris\n",
}


def run_as_typed(sandbox, text):
    """Run each command that the text advises, but for a push."""
    commands = re.findall(r"(?m)^ +((?:evalharness|git) (?!push).*)", text)
    assert commands
    return [
        sandbox.call(program, *words, code=0)
        if program == "git"
        else cli(sandbox, *words)
        for program, *words in map(shlex.split, commands)
    ]


@pytest.fixture
def tickets(repo):
    rows = (f"{n},Ticket {n} for {TEAMS[n % 3]},{TEAMS[n % 3]}\n" for n in range(300))
    repo.write("tickets.csv", "id,ticket,label\n" + "".join(rows))
    repo.write("app/triage.py", APP)
    repo.write("prompt.txt", "Route it.")
    repo.commit()
    return repo


def test_from_a_spreadsheet_to_a_gate(tickets):
    page = (PROJECT / "docs/authoring.md").read_text()
    command = re.search(r"(?m)^evalharness (import .*)", page)[1]
    said = cli(tickets, *shlex.split(command)).stdout
    assert "the score `tokens`" in said

    ran, *_, frozen = run_as_typed(tickets, said)
    assert "300 of 300 passed" in ran.stdout
    run_as_typed(tickets, frozen.stdout)

    tickets.git("switch", "-c", "worse")
    tickets.write("prompt.txt", "Route it, and hurry.")
    tickets.commit()
    options = ("--base", "main", "--format", "markdown")
    comment = cli(tickets, "compare", *options, code=1).stdout
    assert "Ticket 1 for shipping" in comment
    assert "`tokens` rose" in comment
    assert re.search("shipping.* → .*billing", comment)


def test_the_next_steps_work_from_a_folder_below_the_root(tickets):
    words = (
        "../tickets.csv",
        "--to",
        "my evals/t.json",
        "--target",
        "triage.py:classify",
    )
    said = cli(tickets, "import", *words, cwd="app").stdout
    *_, frozen = run_as_typed(Sandbox(tickets.path / "app"), said)
    assert "300 cases" in frozen.stdout


def test_a_data_set_outside_the_project_cannot_be_frozen(tickets):
    words = ("tickets.csv", "--to", "../t.yaml", "--target", "app/triage.py:classify")
    said = tickets.cli("import", *words, code=0).stdout
    assert "first move both files" in said
    assert "git add" not in said


@pytest.mark.parametrize("name", SOURCES)
def test_without_a_target_it_asks_for_one(folder, name):
    folder.write(name, SOURCES[name])
    folder.write("app.py", ANSWER)
    refused = cli(folder, "import", name, "--to", "new.json", code=2)
    assert "import-unclear" in refused.text
    assert not (folder.path / "new.json").exists()

    [advised] = [line for line in refused.text.splitlines() if "--target" in line]
    run_as_typed(folder, advised)
    assert "1 of 1 passed" in cli(folder, "run", "new.json").stdout


@pytest.mark.parametrize("name", [*SOURCES, "queries.csv"])
def test_the_advice_of_validate_works(folder, name):
    folder.write(name, SOURCES.get(name, "query,expected\nthe answer,app.py\n"))
    folder.write("app.py", ANSWER)
    advised = cli(folder, "validate", name, code=1)
    assert "Found 1 error" in advised.text
    words = shlex.split(advised.text.partition("evalharness")[2].splitlines()[0])
    target = ("--target", "app.py:answer") if name in SOURCES else ()
    imported = cli(folder, *words, *target)
    assert re.search(r"Wrote (1 query|.* 1 row)", imported.stdout)


@pytest.mark.parametrize(
    ("table", "options", "is_query_set"),
    [
        ("input,expected\nfind retries,src/retry.py", (), True),
        ("input,target\nfind retries,src/retry.py", (), True),
        ("query,expected\nfind retries,retry", (), False),
        ("question,expected_patterns\nfind retries,retry", (), True),
        ("question,relevant\nfind retries,doc7", (), True),
        ("input,expected\nfind retries,retry", ("--labels", "patterns"), True),
        ("input,expected\nfind retries,retry", ("--map", "expected=files"), True),
        ("input,expected\nfind retries,retry", ("--corpus", "."), True),
        ("input,expected\nCapital of France?,Paris", ("--corpus", "."), False),
        ("input,expected\nHalf of 3/2?,3/4", (), False),
        ("query,expected_intent\nwhere is my parcel,tracking", (), False),
    ],
)
def test_a_query_set_is_told_from_answers(folder, table, options, is_query_set):
    folder.write("t.csv", table)
    folder.write("src/retry.py", "")
    done = folder.cli("import", "t.csv", "--to", "new.json", *options)
    assert (done.returncode == 0) == is_query_set
    assert ("--target" in done.text) != is_query_set


def test_a_folder_of_answers_is_no_query_set(folder):
    folder.write("data/a.jsonl", SOURCES["openai.jsonl"])
    assert "--target" in cli(folder, "import", "data", "--to", "out", code=2).text


@pytest.mark.parametrize(
    ("options", "said"),
    [
        ("--to new.jsonl --target app.py:answer", "cannot write that format"),
        ("--to new.yaml --target app.py", "a file and a function"),
        ("--to new.yaml --target ../app.py:answer", "inside the project"),
        ("--to new.yaml --target a --corpus .", "for a query set"),
        ("--to new.yaml --target a --map input=query", "for a query set"),
        ("--to new.yaml --target a --map inptu=input", "Did you mean `input`?"),
        ("--to new.yaml --map input=input", "needs `--target"),
        ("--to old.yaml --target app.py:answer", "old.rows.csv: exists"),
    ],
)
def test_bad_usage_writes_nothing(folder, options, said):
    folder.write("t.csv", SOURCES["table.csv"])
    folder.write("old.rows.csv", "mine")
    assert said in cli(folder, "import", "t.csv", *options.split(), code=2).text
    assert sorted(os.listdir(folder.path)) == ["old.rows.csv", "t.csv"]
    assert folder.read("old.rows.csv") == "mine"


def test_a_misspelt_function_is_a_warning(folder):
    folder.write("t.csv", SOURCES["table.csv"])
    folder.write("app.py", ANSWER + "raise SystemExit('it was imported')")
    words = ("t.csv", "--to", "new.yaml", "--target", "app.py:anser")
    assert "Did you mean `answer`?" in cli(folder, "import", *words).stdout


def test_a_data_set_of_ours_is_not_taken_for_a_query_set(folder):
    template = {"target": {"module": "a.py", "function": "f"}, "input": {"args": []}}
    folder.write("ours.json", {"rows": "rows.csv", "template": template})
    done = cli(folder, "import", "ours.json", "--to", "new.json", code=2)
    assert "a data set already" in done.stderr
