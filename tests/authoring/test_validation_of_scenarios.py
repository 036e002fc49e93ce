import pytest

from evalharness.authoring.validation.cases import check_targets
from evalharness.suites.config import SuiteConfig
from tests.sessions import case, check, suite_of

APP = """
    raise SystemExit("this file must not be run")
    from os.path import join as glue
    if True:
        async def login(): ...
    alias = login
    class Cart:
        def total(self): ...
    class Order(Cart): ...
"""


def findings(folder, *cases, **settings):
    folder.write("app.py", APP)
    suite = suite_of([{**each, "id": f"case-{n}"} for n, each in enumerate(cases)])
    found = check_targets(
        suite, folder.path, SuiteConfig(file="suite.json", **settings)
    )
    assert all(finding.line for finding in found)
    return [(finding.rule, finding.severity, finding.hint) for finding in found]


def test_what_may_exist_is_not_reported(folder):
    folder.write("star.py", "from os import *")
    folder.write("newer.py", "def f(): ?? syntax of the future")
    folder.write("index.ts", "export * from './other';")
    folder.write("cart.ts", "export class Cart { total(): number { return 1; } }")
    names = [
        "login",
        "glue",
        "alias",
        "Cart.total",
        "Order.total",
        "star.py:getcwd",
        "newer.py:f",
    ]
    assert (
        findings(folder, *map(case, [*names, "index.ts:f", "cart.ts:Cart.total"])) == []
    )


@pytest.mark.parametrize(
    ("target", "suggestion"),
    [
        ("logn", "login"),
        ("Cart.totl", "total"),
        ("src/app.py:f", "app.py"),
        ("cart.ts:addItm", "addItem"),
    ],
)
def test_an_absent_target_is_one_warning_with_a_suggestion(folder, target, suggestion):
    folder.write("cart.ts", "export const addItem = () => 1;")
    assert findings(folder, case(target), case(target)) == [
        ("target-missing", "warning", f"Did you mean `{suggestion}`?")
    ]


def test_moved_is_followed(folder):
    assert findings(folder, case("old.py:login"), moved={"old.py": "app.py"}) == []


def test_an_unknown_fixture_is_an_error(folder):
    folder.write("fixtures.py", "def database(): ...")
    cases = [case("login", fixtures=["database", "databse"])]
    assert findings(folder, *cases, fixtures="fixtures.py") == [
        ("unknown-fixture", "error", "Did you mean `database`?")
    ]
    assert [rule for rule, *_ in findings(folder, *cases)] == ["unknown-fixture"] * 2
    assert [rule for rule, *_ in findings(folder, *cases, fixtures="gone.py")] == [
        "unknown-fixture"
    ] * 2


def test_a_python_check_must_parse(folder):
    folder.write("app.js", "exports.f = () => 1;")
    strict = check("custom", description="d", check="result === 1")
    found = findings(folder, case("login", [], strict), case("app.js:f", [], strict))
    assert [(rule, severity) for rule, severity, _ in found] == [
        ("invalid-check", "error")
    ]


def test_a_name_near_a_rubric_file_or_its_criteria_is_a_warning(folder):
    def judged(rubric, *criteria):
        return case("login", [], check("llm-rubric", rubric=rubric, criteria=criteria))

    folder.write(
        "rubrics/errors.yaml",
        "{name: errors, criteria: [{name: clarity}, {name: next step}]}",
    )
    cases = [
        judged("erors", "a"),
        judged("erors", "b"),
        judged("errors", "clarty", "Next-Step", "wit"),
        judged("tone", "a"),
    ]
    folder.write("app.py", APP)
    folder.write(
        "fixtures/s.json",
        {"scenarios": [{**each, "id": f"c{n}"} for n, each in enumerate(cases)]},
    )
    folder.git("init", "-q")
    text = folder.cli("validate", code=0).text
    assert text.count("rubric-typo") == 2
    assert "Did you mean `errors`?" in text
    assert "Did you mean `clarity`?" in text
