"""`import --append` adds what is new, and leaves the rest as it was."""

import pytest

from evalharness.findings import InputError
from tests.authoring.importing.conftest import ECHO, json_lines
from tests.authoring.importing.test_command import run_as_typed
from tests.authoring.importing.test_datasets import GREET, ROUTE, ROUTED
from tests.in_process import cli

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


HANDLE = "def f(text):\n    return {'team': 'a', 'reply': text}"
MUST_SAY = "--map team=expected.team --map 'Must say=contains.reply'"


@pytest.mark.parametrize(
    ("column", "options"),
    [
        ("Must say", ""),
        ("Must say", MUST_SAY),
        ("Must say", "--map 'Must say=contains'"),
        ("Words", "--map Words=contains"),
    ],
)
def test_the_rows_own_checks_are_made_as_at_first(importer, column, options):
    importer.dataset("t.csv", "text,team,Must say\nx,a,x\n", HANDLE, MUST_SAY)
    table = f"text,team,{column}\nx y,a,x; y\ny,a,y; x\n"
    result = append(importer, "p.csv", table, options)
    assert result.statuses() == ["pass", "pass", "fail"]


def test_a_check_s_column_that_may_have_been_renamed_is_asked_for(importer, folder):
    importer.dataset("t.csv", "text,team,Must say\nx,a,x\n", HANDLE, MUST_SAY)
    table = "text,team,Words\ny,a,z\n"
    with pytest.raises(InputError, match=r"--map COLUMN=contains\.reply"):
        append(importer, "p.csv", table)
    result = append(importer, "p.csv", table, "--map Words=skip")
    assert "The source has no `Must say`" in result.text

    # A suite that was written by hand has no map.
    folder.write("new.yaml", folder.read("new.yaml").partition("importedWith")[0])
    with pytest.raises(InputError, match="--map COLUMN=contains"):
        append(importer, "p.csv", table)


def test_a_map_that_was_spoilt_is_refused(importer, folder):
    importer.dataset("t.csv", "text,label\na,a\n")
    folder.write("new.yaml", folder.read("new.yaml") + "importedWith: {a: 3}")
    with pytest.raises(InputError, match="`importedWith` should give"):
        append(importer, "p.csv", "text,label\nb,b\n")


def test_a_row_with_nothing_to_check_is_skipped(importer):
    importer.dataset("t.csv", "text,words\na,a\n", options="--map words=contains")
    result = append(importer, "p.csv", 'text,words\nb,\nc d,"c, d"\n')
    assert result.said("case-skipped")[0].startswith("p.csv:2:")
    assert result.statuses() == ["pass", "pass"]


@pytest.mark.parametrize("is_mapped_again", [False, True])
def test_nested_answers_and_details_are_kept(importer, is_mapped_again):
    rows = [row | {"metadata": {"category": "x"}, "Set": "y"} for row in ROUTED]
    maps = "--map expected.route.team=expected --map expected.needsHuman=expected"
    maps += " --map Set=tags"
    importer.dataset("t.json", rows[:2], ROUTE, maps)
    result = append(importer, "t.json", rows, maps if is_mapped_again else "")
    assert result.rules == []
    assert (result.cases[2].category, result.cases[2].tags) == ("x", ("y",))
    assert result.rows[2]["expected.route.team"] == "c"
    assert result.statuses() == ["pass", "pass", "fail"]


def test_a_new_row_may_lack_an_optional_input(importer):
    first = {"text": "a", "lang": "fr", "times": 2, "expected": "frfr"}
    importer.dataset("t.json", [first], GREET)
    append(importer, "p.csv", "text,lang,times,expected\nb,,3,enenen\n")
    result = append(importer, "p.json", [{"text": "c", "expected": "en"}])
    assert result.statuses() == ["pass"] * 3


def test_no_input_is_made_up_or_dropped(importer):
    importer.dataset("t.csv", "text,expected\na,en\n", GREET)
    with pytest.raises(InputError, match="does not pass `lang`"):
        append(importer, "p.csv", "text,lang,expected\nb,fr,fr\n")
    rows = [{"text": "b", "expected": "en"}, {"expected": "en"}]
    assert "it has no `text`" in append(importer, "p.json", rows).text


def test_new_labels_are_relative_to_the_suite_s_corpus(importer, folder):
    folder.write("src/a/undo.py", "undo")
    folder.write("src/a/store.py", "store")
    table = "query,file\nundo,src/a/undo.py\n"
    said = importer.queries("a.csv", table, "--corpus src", "new.yaml").text
    entry = said.partition("evalharness.toml:\n")[2].partition("Check the")[0]
    folder.write("evalharness.toml", entry)

    table = table.replace("undo", "store")
    with pytest.raises(InputError, match="relative to its `corpus`"):
        append(importer, "b.csv", table, "--corpus .")
    assert append(importer, "b.csv", table).statuses() == ["pass", "pass"]
    assert "So " not in importer.queries("a.csv", None, "--corpus src", "new.yaml").text
    other = importer.queries("a.csv", None, "--corpus src/a", "new.yaml").text
    assert '[suites.new]\n  file = "new.yaml"\n  corpus = "src/a"' in other


def test_new_labels_are_ids_if_the_old_are(importer):
    importer.queries("a.csv", "query,gold\nold,intro\n", "--labels ids", "new.yaml")
    result = append(importer, "b.csv", "query,gold\nnew,faq\n")
    assert list(result.cases[1].expected_ids) == ["faq"]


@pytest.mark.parametrize("role", ["not", "secondary"])
def test_a_column_that_the_old_queries_may_have_used_is_asked_for(importer, role):
    table = "query,file,other\nold,a/a.py,a/b.py\n"
    importer.queries("a.csv", table, f"--map other={role}", "new.yaml")
    with pytest.raises(InputError, match=f"--map COLUMN={role}"):
        append(importer, "b.csv", table.replace("old", "new"))
    assert len(append(importer, "b.csv", None, "--map other=skip").cases) == 2


@pytest.mark.parametrize("to", ["new.json", "new.jsonl", "new.yaml"])
def test_new_queries(importer, to):
    importer.queries("a.csv", "query,file\nold,a/a.py\n", to=to)
    result = append(importer, "b.csv", "query,file\nnew,a/b.py\nold,a/a.py\n", to=to)
    assert [(c.id, c.query) for c in result.cases] == [("1", "old"), ("2", "new")]


def test_a_row_from_production_is_one_command_and_a_revision(repo):
    repo.write("app.py", ECHO)
    repo.write("t.csv", "text,label\na,a\n")
    repo.write("evalharness.toml", 'revise = "add"\n[suites.echo]\nfile = "e.yaml"\n')
    cli(repo, "import", "t.csv", "--to", "e.yaml", "--target", "app.py:f")
    repo.commit()
    cli(repo, "freeze", "echo")
    repo.commit()

    repo.git("switch", "-qc", "more")
    repo.write("new.jsonl", json_lines({"text": "b", "label": "b", "email": "e"}))
    said = cli(repo, "import", "new.jsonl", "--to", "e.yaml", "--append").stdout
    run_as_typed(repo, said)
    repo.git("commit", "-qm", "More")
    assert "1 added" in cli(repo, "compare", "--base", "main").stdout
