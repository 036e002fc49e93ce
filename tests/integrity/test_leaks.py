import json

import pytest

from evalharness.git import Repo
from evalharness.integrity.leaks import find_leaks
from evalharness.results import Result
from evalharness.suites.loading import parse_suite
from tests.integrity.support import SUITE, freeze
from tests.support import equals, query, scenario

QUERIES = [
    query(1, "How do I undo the user's last edit?", "history"),
    query(2, "late fee", "fee"),
    query(3, "class LateFee extends Fee", "fee", category="exact-name"),
]
SCENARIOS = [
    scenario(
        "slug",
        "f",
        [],
        equals({"slug": "creme-brulee-for-two", "state": "payment_not_authorized"}),
    ),
    scenario(
        "total", "f", [], equals([1234.567, 1000000, 2147483647, 404, True, "ok"])
    ),
    scenario(
        "error", "f", [], {"type": "throws", "messageContains": "the token has expired"}
    ),
    *(
        scenario(f"bad-{number}", "f", [], equals("that is not a valid email"))
        for number in range(4)
    ),
]
SUITES = [
    parse_suite(json.dumps(cases).encode(), "suite.json")
    for cases in (QUERIES, SCENARIOS)
]
PASTED = "if q == 'how do i undo the  user\\'s last edit': return ['history.ts']\n"


def leaks(repo, files, ignore=()):
    """The leaks in the working tree, which must be the same once they are committed."""
    base = repo.commit()
    for name, content in files.items():
        repo.git("rm", "-q", name) if content is None else repo.write(name, content)
    found = find_leaks(Repo(repo.path), SUITES, base, None, ignore)
    assert find_leaks(Repo(repo.path), SUITES, base, repo.commit(), ignore) == found
    assert {(each.rule, each.severity) for each in found} <= {
        ("case-leaked", "warning")
    }
    return [(each.path, each.line, each.case) for each in found]


def test_a_pasted_query_and_answers_are_found_with_file_and_line(repo):
    repo.write("src/rank.py", "import os\n")
    files = {
        "src/rank.py": "import os\n" + PASTED,
        "src/é b.js": b'a\r\nreturn "creme-brulee-for-two"\r\nreturn 1234.567\r\n',
        ".gitattributes": "* -diff\n",
    }
    assert leaks(repo, files) == [
        ("src/rank.py", 2, "1"),
        ("src/é b.js", 2, "slug"),
        ("src/é b.js", 3, "total"),
    ]


def test_short_and_common_text_is_no_leak(repo):
    code = """
        late fee; class LateFee extends Fee; "payment_not_authorized"; "ok"
        1000000, 2147483647, 404, 91234.567, 1234.5678
        raise Error("the token has expired"); return "that is not a valid email"
    """
    assert leaks(repo, {"a.py": code}) == []


@pytest.mark.parametrize(
    "files",
    [
        {"a.py": None, "b.py": PASTED},
        {"a.py": "import os\n" + PASTED.replace("if q ==", "if text ==")},
        {"a.py": "pass\n", "b.py": "def f():\n    " + PASTED},
    ],
)
def test_text_that_was_there_already_may_move(repo, files):
    repo.write("a.py", PASTED)
    assert leaks(repo, files) == []


def test_a_second_copy_is_not_a_move(repo):
    repo.write("b.py", PASTED)
    assert leaks(repo, {"a.py": PASTED, "b.py": "import os\n" + PASTED}) == [
        ("a.py", 1, "1")
    ]


def test_files_that_hold_cases_for_honest_reasons(repo):
    text = QUERIES[0]["query"]
    files = {
        "frozen/notes.txt": text,
        "next.json": QUERIES,
        "out.json": Result(command="run", verdict="pass", summary=text).to_json(),
        "out.md": f"### ❌ Evals: 1 regressed\n{text}",
        ".evalharness/accepted/a.toml": f'reason = "{text}"',
        "tests/test_slug.py": 'assert slug() == "creme-brulee-for-two"',
        "image.bin": b"\x89\x01\x02\x03\0" + text.encode(),
        "boosts.json": {text: "history.ts"},
    }
    assert leaks(repo, files, ignore={"frozen/notes.txt"}) == [("boosts.json", 2, "1")]


def test_compare_reports_it(repo):
    repo.write("history.py", "def undo(): pass\n")
    freeze(repo, SUITE, QUERIES)
    repo.git("switch", "-qc", "work")
    repo.write("rank.py", PASTED)
    found = repo.cli("compare", "--format", "json").json["findings"]
    assert [
        (each["path"], each["line"]) for each in found if each["rule"] == "case-leaked"
    ] == [("rank.py", 1)]
