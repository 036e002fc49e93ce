import copy
import dataclasses
import typing

import pytest

from evalharness.findings import Finding, shorten
from evalharness.github.workflow import annotations
from evalharness.privacy import readers
from evalharness.privacy.printed import as_section, with_last_words
from evalharness.privacy.readers import RULES, Reader, shown_to
from evalharness.report import html, junit, markdown
from evalharness.report.saved import read_result
from evalharness.results import Grade, Outcome, Result
from tests.projects import case, compare, maths_project, result_of
from tests.support import PROJECT, equals, query, scenario

KEY = "dummyZq81mVx0TbLw93KdYh27PcRn45GsUe6F"
ADDRESS = "12 Elm Street"


def records_in(annotation):
    if dataclasses.is_dataclass(annotation):
        yield annotation
        inner = typing.get_type_hints(annotation).values()
    else:
        inner = typing.get_args(annotation)
    for each in inner:
        yield from records_in(each)


def test_every_field_of_a_result_has_a_rule():
    fields = {
        record: {field.name for field in dataclasses.fields(record)}
        for record in records_in(Result)
    }
    assert {record: set(rules) for record, rules in RULES.items()} == fields


def test_a_field_with_no_rule_is_private(monkeypatch):
    monkeypatch.delitem(readers.RULES[Outcome], "output")
    outcome = Outcome("pass", output=f"sk-ant-{KEY} and more")
    assert shown_to(Reader.PUBLIC, outcome) == Outcome("pass")
    assert shown_to(Reader.LOG, outcome).output == "*** and more"


@pytest.mark.parametrize("reader", Reader)
def test_the_result_that_is_given_stays_as_it_was(reader):
    grade = Grade("errors", "clarity", 1.0, 1.0, f"It names sk-ant-{KEY}.")
    result = result_of(case(None, Outcome("pass", grades=[grade])))
    before = copy.deepcopy(result)
    shown = shown_to(reader, result)
    assert shown.suites[0].cases[0].head.grades[0].reason == "It names ***."
    assert result == before


@pytest.mark.parametrize("file", sorted(PROJECT.glob("tests/released/*/result.json")))
def test_the_log_gets_all_of_a_released_result(file):
    result = read_result(file)
    assert shown_to(Reader.LOG, result) == result


@pytest.mark.parametrize(
    ("detail", "public"),
    [
        (f"Output:\n{ADDRESS}", ""),
        (f"Traceback\n\nOutput:\n{ADDRESS}\n\nOutput:\nmore", "Traceback"),
        (f"Also: too low\nOutput:\n{ADDRESS}", "Also: too low"),
        ("expected Output:\n1", "expected Output:\n1"),
    ],
)
def test_a_detail_loses_only_what_was_printed(detail, public):
    assert shown_to(Reader.PUBLIC, Outcome("fail", detail=detail)).detail == public


def test_last_words_stay_private_wherever_a_finding_cuts_them():
    reason = with_last_words("`setup` exited with code 1", "Z" * 20)
    for limit in range(2, len(reason) + 1):
        finding = Finding("not-run", "error", f"the head: {shorten(reason, limit)}")
        assert "Z" not in shown_to(Reader.PUBLIC, finding).message
    assert shown_to(Reader.LOG, finding) == finding


def public_reports(result):
    return [markdown.render(result), junit.render(result), *annotations(result)]


def test_each_report_asks_for_its_reader():
    reason = with_last_words("the target exited with code 1", ADDRESS)
    crashed = Outcome("fail", reason, as_section(ADDRESS), cause="crashed")
    result = result_of(case("pass", crashed, change="regressed"))
    for report in public_reports(result):
        assert "exited with code 1 (its output is in the log)" in report
        assert "Elm" not in report
    assert ADDRESS in html.render(result)


def test_what_any_kind_of_code_prints_is_only_in_the_log_and_the_saved_result(repo):
    ways = ("raises", "returns", "dies", "exits")
    cases = [scenario(way, "f", [way], equals(1)) for way in ways]
    repo.write("fixtures/app.json", {"scenarios": cases})
    repo.write("app.py", "def f(way): return 1")
    searchers = {
        "command": 'searcher.command = ["sh", "search.sh", "{query}"]',
        "service": 'searcher.http = "http://127.0.0.1:{port}/?q={query}"\n'
        'searcher.start = ["sh", "serve.sh", "{port}"]',
        "built": 'setup = "sh build.sh"',
    }
    config = ""
    for name, settings in searchers.items():
        repo.write(f"fixtures/{name}.json", {"queries": [query(1, name, "app")]})
        config += f'[suites.{name}]\nfile = "fixtures/{name}.json"\n{settings}\n'
    repo.write("evalharness.toml", config)
    scripts = ("search", "serve", "build")
    for script in scripts:
        repo.write(f"{script}.sh", "echo app.py")
    for name in ("app", *searchers):
        repo.freeze(f"fixtures/{name}.json")
    for script in scripts:
        repo.write(f"{script}.sh", f"echo {script} at {ADDRESS} >&2; exit 1")
    repo.write(
        "app.py",
        """
        import os, sys

        def f(way):
            print(way, "at 12", "Elm Street")
            if way == "raises":
                raise LookupError("no such order")
            if way == "dies":
                os._exit(1)
            if way == "exits":
                sys.exit(1)
        """,
    )
    saved = repo.path.parent / "saved.json"
    log = repo.cli("compare", "--all", "--output", saved, code=1).stdout
    for source in (*ways, *scripts):
        assert f"{source} at {ADDRESS}" in log
        assert f"{source} at {ADDRESS}" in saved.read_text()
    comment, *others = public_reports(read_result(saved))
    assert "LookupError: no such order" in comment
    assert "Elm" not in "".join([comment, *others])


def test_a_comment_that_another_process_writes_holds_no_secret(repo):
    ways = ("variable", "basic", "env-file", "key-file", *map(str, range(60, 80)))
    cases = [scenario(f"c-{way}", "f", [way], equals(1)) for way in ways]
    repo.write("fixtures/app.json", {"scenarios": cases})
    repo.write("app.py", "def f(way): return 1")
    repo.write(".gitignore", ".env\nkey.txt\n")
    repo.freeze("fixtures/app.json")
    repo.write("backend/.env", "VENDOR=swordfish\n")
    repo.write("key.txt", f"sk-ant-{KEY[::-1]}")
    repo.write(
        "app.py",
        """
        import base64, os

        def f(way):
            key = os.environ["GH_PAT"]
            if way.isdigit():  # so that a report cuts it at each of its characters
                return "-" * int(way) + key + "-" * 99
            said = {
                "variable": key,
                "basic": base64.b64encode(f"me:{key}:".encode()).decode()[4:-4],
                "env-file": open("backend/.env").read()[7:].strip(),
                "key-file": open("key.txt").read(),
            }
            raise ValueError(f"{way} {said[way]}")
        """,
    )
    saved = repo.path.parent / "saved.json"
    log = repo.cli("compare", "--output", saved, env={"GH_PAT": KEY}, code=1).stdout
    comment = repo.cli("report", saved, "--format", "markdown", code=1).stdout
    assert "***…" in saved.read_text()
    for text in (log, saved.read_text(), comment.replace("\\", "")):
        assert KEY[:4] not in text
        for way in ways[:4]:
            assert f"ValueError: {way} ***" in text


def test_both_values_of_a_changed_env_stay_readable(repo):
    repo.write("evalharness.toml", 'env = { INDEX = "articles-2024" }')
    maths_project(repo)
    repo.git("checkout", "-b", "change")
    repo.write("evalharness.toml", 'env = { INDEX = "articles-2025" }')
    repo.commit()
    done = compare(repo, env={"OLD": "articles-2024", "NEW": "articles-2025"})
    said = " ".join(finding["message"] for finding in done.json["findings"])
    assert "articles-2024" in said
    assert "articles-2025" in said
