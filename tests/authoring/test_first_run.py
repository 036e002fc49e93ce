"""A spreadsheet with its own headings, and a function that hides what it returns."""

import pytest

from tests.in_process import cli
from tests.support import equals, scenario

APP = """
    def ask(ticket):
        return {"label": ticket.split()[-1], "summary": "Hm", "usage": {"tokens": 3}}

    def classify(ticket):
        return ask(ticket)

    def echo(value):
        return value
"""
IMPORT = ("import", "t.csv", "--to", "t.yaml", "--target", "app.py:classify")
ROWS = "T-1,About billing,billing,a,High\nT-2,About my parcel,shipping,b,Low\n"


@pytest.fixture
def project(repo):
    repo.write("app.py", APP)
    return repo


def test_headings_of_several_words_and_the_path_that_is_missing(project):
    project.write("t.csv", "Ticket ID,Ticket Text,Label,Summary,Priority\n" + ROWS)
    assert "--map COLUMN=input" in cli(project, *IMPORT, code=2).text
    cli(project, *IMPORT, "--map", "ticket text=input", "--map", "Ticket ID=id")
    template = project.read("t.yaml")
    assert project.read("t.rows.csv").startswith("id,Ticket Text,Label,priority\nT-1,")
    assert "ticket: '{{Ticket Text}}'" in template

    said = project.cli("run", "t.yaml").stdout
    assert said.count("`path: label`") == 1
    advice = "edit t.yaml and give the assertion `path: label`"
    assert advice in "\n".join(said.splitlines()[-6:])

    project.write("t.yaml", template.replace("equals\n", "equals\n    path: label\n"))
    said = project.cli("run", "t.yaml").stdout
    assert "1 of 2 passed" in said
    assert "path-missing" not in said


def test_the_id_of_something_else_is_not_the_cases(project):
    project.write("t.csv", "Customer ID,Ticket,Label\n7,a,x\n7,b,y\n")
    cli(project, *IMPORT)
    assert project.read("t.rows.csv") == "Ticket,Label\na,x\nb,y\n"


@pytest.mark.parametrize(
    ("answers", "offered"),
    [
        ([{"a": {"b": "x"}, "c": "y"}, "x"], ["`path: a.b`."]),
        (['{"label": "x"}'], ["`parse: json` and `path: label`."]),
        ([{"label": "wrong"}, {"label": "x"}, {"label": "x"}], ["`path: label`."]),
        ([{"one": "y", "other": "z"}], []),
        ([{"error": "busy"}, "x"], []),
    ],
)
def test_a_path_is_offered_only_where_it_is_plain(project, answers, offered):
    cases = [
        scenario(f"c{n}", "echo", [each], equals("x")) for n, each in enumerate(answers)
    ]
    project.write("s.json", {"scenarios": cases})
    findings = project.cli("run", "s.json", "--format", "json").json["findings"]
    assert [each["hint"].partition("assertion ")[2] for each in findings] == offered
