"""`import --append` adds what is new, and leaves the rest as it was."""

import pytest

from evalharness.findings import InputError
from tests.authoring.importing.conftest import ECHO, json_lines
from tests.authoring.importing.test_command import run_as_typed

TEMPLATE = """
template:
  target: {module: app.py, function: f}
  input: {args: ["{{text}}"]}
  assertions: [{type: equals, expected: "{{label}}"}]
"""
NEW = "Text,email,Label\nold,e,a\nnew,e,b\nnew,e,b\n"


def append(importer, name, content, options="", to="new.yaml"):
    return importer.queries(name, content, f"--append {options}", to)


@pytest.mark.parametrize(
    ("name", "before", "added"),
    [
        ("r.csv", b"Ours\r\n\r\nlabel;text\r\na;old", b"\r\nb;new\r\n"),
        ("r.tsv", b"\xef\xbb\xbftext\tlabel\nold\ta\n", b"new\tb\n"),
        (
            "r.jsonl",
            b'{"text":"old","label":"a"}\n',
            b'{"text": "new", "label": "b"}\n',
        ),
        ("r.yaml", b"# Ours\n- {text: old, label: a}\n", b"- text: new\n  label: b\n"),
    ],
)
def test_new_rows_go_at_the_end_of_the_file(importer, folder, name, before, added):
    file = folder.write(name, before)
    folder.write("new.yaml", f"rows: {name}{TEMPLATE}")
    assert "Added 1 new case" in append(importer, "t.csv", NEW).text
    assert "Added 0 new cases" in append(importer, "t.csv", NEW).text
    assert file.read_bytes() == before + added


def test_rows_within_the_data_set_s_own_file(importer, folder):
    rows = "rows:\n  # Ours\n  - text: old\n    label: a\n"
    folder.write("new.yaml", rows + TEMPLATE[1:])
    append(importer, "t.csv", NEW)
    assert folder.read("new.yaml") == f"{rows}  - text: new\n    label: b{TEMPLATE}"


@pytest.mark.parametrize(
    ("name", "rows"),
    [
        ("r.yaml", "[{text: old, label: a}]\n"),
        ("r.jsonc", '// Ours\n[{"text": "old", "label": "a"}]\n'),
    ],
)
def test_a_file_that_would_suffer_is_left_alone(importer, folder, name, rows):
    folder.write(name, rows)
    folder.write("new.yaml", f"rows: {name}{TEMPLATE}")
    with pytest.raises(InputError, match="not-saved"):
        append(importer, "t.csv", NEW)
    assert folder.read(name) == rows


def test_other_names_are_asked_for(importer):
    importer.dataset("t.csv", "id,text,label\n1,old,a\n")
    source = [{"id": 1, "request": {"body": "new"}, "label": "x", "fixed": "b"}]
    with pytest.raises(InputError, match="--append --map COLUMN=input"):
        append(importer, "p.json", source)
    maps = "--map request.body=input --map fixed=expected"
    result = append(importer, "p.json", source, maps)
    assert result.rows[1] == {"id": "1-2", "text": "new", "label": "b"}


def test_a_row_that_contradicts_a_case_or_has_no_answer_is_skipped(importer):
    importer.dataset("t.csv", "id,text,label\nT-1,old,a\n")
    result = append(importer, "p.csv", "text,label\nold,b\nnew,\n")
    contradiction, unanswered = result.said("case-skipped")
    assert "`T-1` has this input" in contradiction
    assert unanswered.startswith("p.csv:3:")
    assert len(result.cases) == 1


def test_cells_take_the_types_of_their_columns(importer):
    app = "def f(n, zip: str) -> bool:\n    return n > 1"
    importer.dataset("t.json", [{"n": 1, "zip": "1", "expected": False}], app)
    append(importer, "p.csv", "n,zip,expected\n2,7,TRUE\n")
    result = append(importer, "p.json", [{"n": 3, "zip": 8, "expected": True}])
    assert [(row["n"], row["zip"]) for row in result.rows] == [
        (1, "1"),
        (2, "7"),
        (3, "8"),
    ]
    assert result.statuses() == ["pass"] * 3


@pytest.mark.parametrize(
    ("make", "options"),
    [
        (
            lambda t: {"vars": {"text": t}, "assert": [{"type": "regex", "value": t}]},
            "",
        ),
        (
            lambda t: {"vars": {"text": t}, "assert": [{"type": "equals", "value": t}]},
            "",
        ),
        (lambda t: {"text": t, "words": list(t)}, "--map words=contains"),
        (lambda t: {"input": t, "ideal": [t, "x"]}, ""),
        (lambda t: {"input": t, "ideal": [t]}, ""),
    ],
)
def test_a_source_that_has_grown(importer, make, options):
    rows = [make(text) for text in ("ab", "cd", "ef")]
    importer.dataset("t.jsonl", json_lines(*rows[:2]), options=options)
    result = append(importer, "t.jsonl", json_lines(*rows), options)
    assert result.rules == []
    assert result.statuses() == ["pass"] * 3


def test_the_first_case_s_own_checks_do_not_reach_later_ones(importer):
    rows = [{"text": text, "words": list(text)} for text in ("ab", "cd")]
    importer.dataset("t.json", rows[:1], options="--map words=contains")
    result = append(importer, "t.json", rows, "--map words=contains")
    assert result.statuses() == ["pass", "pass"]


@pytest.mark.parametrize("to", ["new.json", "new.jsonl", "new.yaml"])
def test_new_queries(importer, to):
    importer.queries("a.csv", "query,file\nold,a/a.py\n", to=to)
    result = append(importer, "b.csv", "query,file\nnew,a/b.py\nold,a/a.py\n", to=to)
    assert [(c.id, c.query) for c in result.cases] == [("1", "old"), ("2", "new")]


def test_a_row_from_production_is_one_command_and_a_revision(repo):
    repo.write("app.py", ECHO)
    repo.write("t.csv", "text,label\na,a\n")
    repo.write("evalharness.toml", 'revise = "add"\n[suites.echo]\nfile = "e.yaml"\n')
    repo.cli("import", "t.csv", "--to", "e.yaml", "--target", "app.py:f", code=0)
    repo.commit()
    repo.cli("freeze", "echo", code=0)
    repo.commit()

    repo.git("switch", "-qc", "more")
    repo.write("new.jsonl", json_lines({"text": "b", "label": "b", "email": "e"}))
    said = repo.cli("import", "new.jsonl", "--to", "e.yaml", "--append", code=0).stdout
    run_as_typed(repo, said)
    repo.git("commit", "-qm", "More")
    assert "1 added" in repo.cli("compare", "--base", "main", code=0).stdout
