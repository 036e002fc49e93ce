"""A table that may be misread stops each command that would run or freeze it."""

import pytest

from tests.in_process import cli
from tests.support import PROJECT, equals
from tests.test_released import restore

SUITE = "fixtures/set.json"


@pytest.mark.parametrize(
    ("table", "said"),
    [
        ("text;want\nГде мой заказ;да\n".encode("cp1251"), "csv:2: encoding"),
        ("text,want,Want\na,a,b\n", "csv:1: repeated-key"),
        ("text,want,note\na,a,\nHello, you,b,\n", "csv:3: invalid-row"),
    ],
)
def test_it_is_neither_run_nor_frozen(repo, table, said):
    template = {
        "target": {"module": "app.py", "function": "echo"},
        "input": {"args": ["{{text}}"]},
        "assertions": [equals("{{want}}")],
    }
    repo.write("app.py", "def echo(text): return text")
    repo.write("fixtures/rows.csv", table)
    repo.write(SUITE, {"rows": "rows.csv", "template": template})
    repo.commit()
    assert said in cli(repo, "validate", code=1).stdout
    assert said in cli(repo, "run", code=2).stderr
    compared = cli(repo, "compare", code=0).stdout
    assert said in compared
    assert "there is no suite" in compared
    assert said in cli(repo, "freeze", SUITE, code=2).stderr


def test_one_that_was_frozen_garbled_is_mended_by_a_revision(repo):
    restore(PROJECT / "tests/released/tables-1", repo)
    repo.git("switch", "-qc", "work")
    rows = repo.path / "fixtures/russian.csv"
    revise = ("revise", "russian", "--reason", "Saved as UTF-8")

    rows.write_bytes(rows.read_bytes() + b"more;more\n")
    repo.git("add", "-A")
    assert "another code page" in cli(repo, *revise, code=2).stderr

    rows.write_bytes(rows.read_bytes().decode("cp1251").encode())
    repo.git("add", "-A")
    cli(repo, *revise)
    cli(repo, "verify", "--staged")
