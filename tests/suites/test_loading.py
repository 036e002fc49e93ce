import gc
import json

import pytest

from evalharness.findings import InputError
from evalharness.suites.loading import load_suite, parse_suite
from evalharness.suites.parsing import parse_document
from evalharness.suites.project import load_config
from tests.support import equals, query, scenario


def load(value):
    return parse_suite(json.dumps(value, indent=1).encode(), "s.json")


def errors(value):
    """Each finding, with the line that it points at."""
    text = value if isinstance(value, str) else json.dumps(value, indent=1)
    with pytest.raises(InputError) as caught:
        parse_suite(text.encode(), "s.json")
    return [
        (finding, text.split("\n")[(finding.line or 1) - 1].strip())
        for finding in caught.value.findings
    ]


def test_a_misspelt_key_is_one_error_with_a_suggestion():
    case = scenario("a")
    case["asertions"] = case.pop("assertions")
    [(finding, line)] = errors({"scenarios": [case]})
    assert (finding.rule, finding.hint, line) == (
        "unknown-key",
        "Did you mean `assertions`?",
        '"asertions": [',
    )


@pytest.mark.parametrize("name", ["triage", "http", "command"])
def test_an_unknown_key_is_told_the_keys_of_its_own_table(name):
    text = f"[targets.{name}]\ncommand = ['a']\ncolour = 1"
    with pytest.raises(InputError, match="The keys here are command"):
        load_config(parse_document(text.encode(), "a.toml"))


def test_a_scenario_needs_an_assertion():
    absent = {key: value for key, value in scenario("a").items() if key != "assertions"}
    found = errors({"scenarios": [absent, scenario("b", assertions=[])]})
    assert [(finding.message, line) for finding, line in found] == [
        ("case `a`: missing key `assertions`", "{"),
        ("case `b`: `assertions` is empty", '"assertions": []'),
    ]


def test_a_repeated_id_names_both_lines():
    [(finding, line)] = errors({"queries": [query(1, "a", "x"), query("1", "b", "x")]})
    assert (finding.rule, finding.message, line) == (
        "repeated-id",
        "the id `1` is also on line 4",
        '"id": "1",',
    )


def test_a_repeated_key_is_an_error():
    [(finding, _)] = errors('{"queries": [{"id": 1,\n"query": "a",\n"query": "b"}]}')
    assert (finding.rule, finding.line) == ("repeated-key", 3)


def test_a_missing_key_deep_in_a_long_file_is_one_message():
    cases = [json.dumps(scenario(f"case-{number}")) for number in range(500)]
    cases[400] = json.dumps(
        scenario("deep", "f", (), {"type": "llm-rubric", "rubric": "tone"})
    )
    [(finding, _)] = errors('{"scenarios": [\n' + ",\n".join(cases) + "]}")
    assert (finding.path, finding.line, finding.case) == ("s.json", 402, "deep")
    assert finding.message == "case `deep`: missing key `criteria` in `assertions[0]`"


def test_a_flood_of_errors_is_cut_short():
    found = errors({"queries": [{"id": number} for number in range(1000)]})
    assert (len(found), found[-1][0].rule) == (101, "too-many-errors")


@pytest.mark.parametrize(
    ("value", "said"),
    [
        ({"querys": []}, "either `queries` or `scenarios`"),
        ({"queries": [], "scenarios": []}, "either `queries` or `scenarios`"),
        ({"queries": {"a": {}}}, "evalharness import"),
        ({"queries": []}, "Add a case"),
        ({"match": "most", "queries": [query(1, "a", "x")]}, "any, all"),
        ({"queries": [query(1, "a")]}, "expects no file"),
        ({"queries": [query(1, "a", expectedPatterns="x")]}, "square brackets"),
        ([scenario("a", "f", (), {"type": "type", "expected": "string"})], "typeof"),
        (
            [scenario("a", "f", (), {"type": "equal", "expected": 1})],
            "Did you mean `equals`?",
        ),
        ([scenario("Bad_Id")], "kebab-case"),
    ],
)
def test_an_error_leads_to_the_remedy(value, said):
    [(finding, _)] = errors(value)
    assert said in str(finding)


def test_untidy_spellings_give_the_same_case():
    tidy = scenario(
        "a", "f", (), equals(None), module="src/app.py", priority="critical"
    )
    untidy = scenario(
        "a", "f", (), equals(None, type="Equals", path=None), module=".\\src\\app.py"
    )
    untidy |= {
        "priority": "Critical",
        "x-owner": "search",
        "$schema": "s",
        "setup": None,
    }
    assert load({"owner": "anyone", "scenarios": [untidy]}).cases == load([tidy]).cases


def test_json_under_the_suffix_of_json_lines_with_an_id_from_a_data_frame():
    suite = parse_suite(
        b"[\n" + json.dumps(query(7.0, "a", "x")).encode() + b"]", "s.jsonl"
    )
    assert suite.line("7") == 2


def test_the_file_s_match_is_each_query_s_default():
    suite = load(
        {
            "match": "all",
            "queries": [query(1, "a", "x"), query(2, "b", "x", match="any")],
        }
    )
    assert [case.match for case in suite.cases] == ["all", "any"]


def test_a_rubric_beside_the_suite_wins(folder):
    judged = {"type": "llm-rubric", "rubric": "tone", "criteria": ["kind"]}
    file = folder.write("evals/s.json", [scenario("a", "f", (), judged)])
    folder.write("rubrics/tone.yaml", "name: root\ncriteria: [{name: kind}]")
    assert load_suite(file, folder.path).rubrics["tone"].name == "root"
    folder.write("evals/rubrics/tone.yml", "name: beside\ncriteria: [{name: kind}]")
    assert load_suite(file, folder.path).rubrics["tone"].name == "beside"


@pytest.mark.parametrize(
    "assertions",
    [
        [0] * 100_001,
        [
            {
                "type": "json-schema",
                "schema": {"required": [{"a": number} for number in range(2000)]},
            }
        ],
        [{"type": "matches", "pattern": "((a{100}){100}){100}"}],
        [{"type": "matches", "pattern": "(?x)(a {1 000}) {1 000}"}],
        [{"type": "matches", "pattern": "(" * 30 + "a" + "+)" * 30}],
    ],
    ids=["values", "schema", "counts", "spaced-counts", "pluses"],
)
def test_a_case_that_would_exhaust_validation_is_refused(assertions):
    [(finding, _)] = errors([scenario("a", assertions=assertions)])
    assert finding.rule == "too-large"


def test_large_data_and_ordinary_repeats_are_not_limited():
    patterns = [
        r"^([0-9a-f]{8}-){4}\d{1,100000}$",
        r"[({]{900}\({900}",
        r"(a{300})(b{300})c{400}",
    ]
    checks = [
        equals([0] * 200_000),
        *({"type": "matches", "pattern": each} for each in patterns),
    ]
    assert (
        len(load([scenario("a", "f", [[0] * 200_000], *checks)]).cases[0].assertions)
        == 4
    )


def test_the_collector_is_back_on_after_an_error():
    errors({"queries": []})
    assert gc.isenabled()
