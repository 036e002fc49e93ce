"""Each tool's tests become a data set whose checks mean what they meant."""

import csv
import io
import json
import random
import shutil
from pathlib import Path

import pytest
import yaml

from evalharness.authoring.dataset_import.converting import import_dataset
from evalharness.authoring.dataset_import.saving import save_dataset
from evalharness.authoring.dataset_import.targets import outline_target
from evalharness.findings import InputError
from evalharness.suites.loading import load_suite
from tests.fake_anthropic import FakeAnthropic, scores
from tests.mutations import damaged, reshaped

ECHO = "def f(text):\n    return text\n"


class Imported:
    def __init__(self, dataset, suite):
        self.template = dataset.template
        self.rows = dataset.rows
        self.mapped = dict(dataset.mapped)
        self.findings = dataset.findings
        self.cases = suite.cases
        self.scenarios = suite.document.value  # as the template was filled in

    def each(self, key):
        return [scenario.get(key) for scenario in self.scenarios]

    def said(self, rule):
        return [str(finding) for finding in self.findings if finding.rule == rule]


@pytest.fixture
def imported(folder, monkeypatch):
    monkeypatch.chdir(folder.path)

    def run(name, content=None, app=ECHO, target="app.py:f", **chosen):
        folder.write("app.py", app)
        if content is not None:
            folder.write(name, content)
        dataset = import_dataset(
            Path(name), outline_target(target, folder.path), chosen
        )
        save_dataset(dataset, Path("new.yaml"))
        return Imported(dataset, load_suite(Path("new.yaml"), folder.path))

    return run


def lines(*rows):
    return "".join(json.dumps(row) + "\n" for row in rows)


def statuses(folder, **options):
    done = folder.cli("run", "new.yaml", "--format", "json", **options)
    return [case["head"]["status"] for case in done.json["suites"][0]["cases"]]


def equals(expected, **extra):
    return {"type": "equals", "expected": expected, **extra}


# Tables


@pytest.mark.parametrize(
    ("header", "parameters", "given"),
    [
        ("input,x,expected", "ticket", {"args": {"ticket": "a"}}),
        ("ticket,x,label", "ticket, model='m'", {"args": {"ticket": "a"}}),
        ("Ticket Text,notes,team", "ticket_text", {"args": {"ticket_text": "a"}}),
        ("body,id,label", "ticket", {"args": {"ticket": "a"}}),
        ("y,x,label", "x, *, y", {"args": {"y": "a", "x": "b"}}),
        ("text,tone,answer", "text, tone='dry'", {"args": {"text": "a", "tone": "b"}}),
        ("text,target,gold", "text, target", {"args": {"text": "a", "target": "b"}}),
        ("question,label,expected", "q, label=1", {"args": {"q": "a"}}),
        ("text,id,category", "text", {"args": {"text": "a"}}),
        ("input,actual_output,output", "**given", {"kwargs": {"input": "a"}}),
    ],
)
def test_columns_become_arguments(imported, header, parameters, given):
    result = imported("t.csv", f"{header}\na,b,c\n", f"def f({parameters}): pass")
    assert result.each("input") == [given]
    assert result.each("assertions") == [[equals("c")]]


@pytest.mark.parametrize(
    ("header", "parameters", "said"),
    [
        ("subject,body,label", "ticket", "which column holds the input"),
        ("text,team,region", "text", "which column holds the expected answer"),
        ("text,id,actual_output", "text", "which column holds the expected answer"),
        ("name,id,question", "text", "which column holds the expected answer"),
        ("text,x,label", "text, locale", "to pass to `f` as `locale`"),
    ],
)
def test_it_asks_where_it_cannot_tell(imported, header, parameters, said):
    with pytest.raises(InputError, match=said) as error:
        imported("t.csv", f"{header}\na,b,c\n", f"def f({parameters}): pass")
    assert "--map" in str(error.value)


def test_map_settles_it(imported):
    table = "subject,body,team,owner\na,b,c,d\n"
    roles = {"subject": "input", "body": "input", "team": "expected", "owner": "skip"}
    result = imported("t.csv", table, "def f(ticket: dict): pass", **roles)
    assert result.each("input") == [{"args": [{"subject": "a", "body": "b"}]}]
    assert result.rows == [{"subject": "a", "body": "b", "team": "c"}]


def test_annotations_give_cells_their_types(imported, folder):
    app = """
        def f(zip: str, n: int, tags: list[str], loud: "bool | None") -> float:
            return len(zip) + n + len(tags) + loud / 2
    """
    table = 'zip;n;tags;loud;expected\n007;2;["a"];True;6.5\n1;0;[];no;2\n'
    imported("t.csv", table, app)
    assert statuses(folder) == ["pass", "fail"]
    with pytest.raises(InputError, match=r"t\.csv:3: .*`1,5`, which is no `float`"):
        imported("t.csv", table.replace("no;2", "no;1,5"), app)


def test_numbers_of_unknown_type_stay_text_with_a_note(imported):
    result = imported("t.csv", "text,expected\na,4\n")
    assert result.each("assertions") == [[equals("4")]]
    assert "{{expected | json}}" in result.said("kept-as-text")[0]


@pytest.mark.parametrize(
    "app",
    [
        "def f(text):\n    return {'team': text, 'usage': {'total_tokens': 3}}",
        """
        from dataclasses import dataclass

        @dataclass
        class Usage:
            total_tokens: int

        @dataclass
        class Routed:
            team: str
            usage: Usage

        async def f(text) -> Routed:
            return Routed(text, Usage(3))
        """,
    ],
)
def test_the_answer_and_its_tokens_are_found_in_an_object(imported, folder, app):
    result = imported("t.csv", "text,expected\na,a\nb,c\n", app)
    assert [each["path"] for each in result.template["assertions"]] == [
        "team",
        "usage.total_tokens",
    ]
    assert statuses(folder) == ["pass", "fail"]


def test_an_object_with_no_telling_key_is_a_warning(imported):
    app = "def f(text):\n    return {'a': 1, 'b': 2}"
    result = imported("t.csv", "text,expected\na,x\n", app)
    assert "`a`, `b`" in result.said("type-differs")[0]


def test_each_expected_part_is_checked(imported):
    result = imported("t.csv", "text,expected_team,Expected Tone\na,b,c\nd,e,\n")
    assert result.each("assertions") == [
        [equals("b", path="team"), equals("c", path="tone")],
        [equals("e", path="team")],
    ]


def test_a_column_applies_by_name_only_if_it_fits(imported):
    table = (
        "id,text,expected,category,priority,assertions\n7,a,b,c,P1,x\n7,d,e,f,P2,y\n"
    )
    result = imported("t.csv", table)
    assert [(c.id, c.category, c.priority) for c in result.cases] == [
        ("7", "c", "medium"),
        ("7-2", "f", "medium"),
    ]
    assert result.rows[0]["source_priority"] == "P1"
    assert result.said("repeated-id")[0].startswith("t.csv:3:")


def test_a_row_with_no_answer_is_skipped_at_its_line(imported):
    result = imported("t.csv", "Export,\n\ntext,expected\na,b\n\nc,\n")
    assert len(result.cases) == 1
    assert result.said("case-skipped")[0].startswith("t.csv:6:")


@pytest.mark.parametrize(
    ("target", "written"),
    [
        ("triage", {"name": "triage"}),
        ("app:f", {"module": "app.py", "function": "f"}),
        ("./app.py::f", {"module": "app.py", "function": "f"}),
        ("a.ts:A.f", {"module": "a.ts", "function": "A.f", "type": "method"}),
    ],
)
def test_targets(imported, target, written):
    result = imported("t.csv", "text,expected\na,b\n", target=target)
    assert result.template["target"] == written
    assert result.each("input") == [{"args": {"text": "a"}}]


def test_any_text_survives_as_it_is(imported):
    chance = random.Random(1)
    pieces = [
        "{{text}}",
        "{{",
        '"',
        ",",
        ";",
        "\n",
        "\t",
        "é",
        "null",
        "1e3",
        "|",
        "\\",
    ]

    def text():
        return f"a{''.join(chance.choices(pieces, k=5))}z"

    pairs = [(text(), text()) for _ in range(100)]
    table = io.StringIO()
    csv.writer(table).writerows([("text", "expected"), *pairs])
    rows = lines(*({"text": a, "expected": b} for a, b in pairs))
    for name, content in (("t.csv", table.getvalue()), ("t.jsonl", rows)):
        result = imported(name, content.encode())
        assert result.each("input") == [{"args": {"text": a}} for a, _ in pairs]
        assert result.each("assertions") == [[equals(b)] for _, b in pairs]


# openai/evals, inspect_ai and deepeval

CHAT = [{"role": "system", "content": "Be brief."}, {"role": "user", "content": "Hi"}]


def test_openai_evals(imported, folder):
    samples = lines(
        {"input": CHAT, "ideal": ["Ho", "Hi"]}, {"input": CHAT, "ideal": "H"}
    )
    app = "def f(messages):\n    return messages[-1]['content']"
    result = imported("s.jsonl", samples, app)
    assert result.template["assertions"] == [{"type": "equals", "anyOf": "{{ideal}}"}]
    assert "2 cases" in result.said("equals-assumed")[0]
    assert statuses(folder) == ["pass", "fail"]


def test_inspect_ai(imported):
    sample = {"id": 3, "input": CHAT[1:], "target": ["B"], "choices": "x, y"}
    sample["metadata"] = {"category": "greetings"}
    result = imported("s.jsonl", lines(sample), "def f(question: str, choices): pass")
    assert result.each("input") == [{"args": {"question": "Hi", "choices": ["x", "y"]}}]
    assert result.each("assertions") == [[equals("B")]]
    assert (result.cases[0].id, result.cases[0].category) == ("3", "greetings")


def test_a_conversation_does_not_fit_a_str(imported):
    samples = lines({"input": CHAT, "target": "x"})
    result = imported("s.jsonl", samples, "def f(question: str): pass")
    assert result.said("type-differs")


def test_deepeval(imported):
    table = """
        input,actual_output,expected_output,context,expected_tools,name
        Hi,wrong,right,a|b,lookup,First
        Ho,wrong,,,,Second
    """
    result = imported("g.csv", table, "def f(question, context=None): pass")
    assert result.each("input") == [{"args": {"question": "Hi", "context": ["a", "b"]}}]
    assert result.each("assertions") == [[equals("right")]]
    assert "`expected_tools`" in result.said("check-not-converted")[0]
    assert result.said("case-skipped")[0].startswith("g.csv:3:")


# pydantic-evals

PYDANTIC = """
    cases:
    - name: whole
      inputs: {text: Hello}
      expected_output: Hello
      evaluators: [EqualsExpected, {Contains: {value: ELL, case_sensitive: false}}]
    - name: cased
      inputs: {text: Hello}
      evaluators: [EqualsExpected, {Contains: ELL}]
    - name: keys
      inputs: {text: {a: 1, b: 2}}
      evaluators: [{Contains: {value: {a: 1}}}, {IsInstance: dict}]
    - name: other
      inputs: {text: 3}
      evaluators: [{Equals: 3}, {IsInstance: str}]
    evaluators:
    - MaxDuration: 2
    - OurOwn
"""


@pytest.mark.parametrize("app", [ECHO, "def f(inputs):\n    return inputs['text']"])
def test_pydantic_evals(imported, folder, app):
    result = imported("d.yaml", PYDANTIC, app)
    assert result.each("id") == ["whole", "cased", "keys", "other"]
    assert statuses(folder) == ["pass", "fail", "pass", "fail"]
    assert [each.split(": ")[::2] for each in result.said("check-not-converted")] == [
        ["d.yaml:16", "`MaxDuration`"],
        ["d.yaml:17", "`OurOwn`"],
    ]


@pytest.mark.parametrize(("base", "warnings"), [("BaseModel", 1), ("TypedDict", 0)])
def test_a_function_that_takes_a_class(imported, base, warnings):
    app = f"class Ask({base}):\n    text: str\ndef f(inputs: Ask): pass"
    assert len(imported("d.yaml", PYDANTIC, app).said("type-differs")) == warnings


@pytest.mark.parametrize(
    ("evaluator", "became"),
    [("EqualsExpected", "the expected answer"), ("IsInstance: str", "nothing")],
)
def test_it_says_whether_the_expected_output_counts(imported, evaluator, became):
    cases = f"cases: [{{inputs: a, expected_output: b}}]\nevaluators: [{evaluator}]"
    assert imported("d.yaml", cases).mapped["expected_output"].startswith(became)


def test_a_rubric_in_free_text_is_graded(imported, folder):
    cases = """
        cases:
        - {inputs: kind, expected_output: Thanks, evaluators: [LLMJudge: Is short]}
        - {inputs: rude, expected_output: Sorry}
        evaluators:
        - LLMJudge: {rubric: "Is polite,\\nand {{warm}}", include_expected_output: true}
    """
    imported("d.yaml", cases)

    def respond(call):
        return scores(call, float(call.output == "kind"))

    with FakeAnthropic(respond) as judge:
        assert statuses(folder, env=judge.env) == ["pass", "fail"]
    asked = {criterion for call in judge.calls for criterion in call.criteria}
    assert asked == {"Is polite, and {{warm}}", "Is short"}
    assert any("Sorry" in json.dumps(call.body) for call in judge.calls)


# promptfoo

# A check, an output that passes it, and one that fails it.
MEANINGS = [
    ({"type": "equals", "value": 4}, "4", "4.0"),
    ({"type": "equals", "value": {"a": 1}}, '{"a":1}', '{"a":2}'),
    ({"type": "not-equals", "value": "a"}, "b", "a"),
    ({"type": "contains", "value": 72}, "It is 72.", "7 2"),
    ({"type": "icontains", "value": "OK"}, "ok!", "no"),
    ({"type": "not-icontains", "value": "OK"}, "no", "ok!"),
    ({"type": "contains-any", "value": 'a, "b, c"'}, "b, c", "b"),
    ({"type": "not-contains-any", "value": ["a", "b"]}, "c", "b"),
    ({"type": "icontains-all", "value": ["A", "b"]}, "aB", "a"),
    ({"type": "starts-with", "value": "a."}, "a.b", "ab\na."),
    ({"type": "regex", "value": r"(?<n>\d)-\d"}, "x1-2", "1-"),
    ({"type": "not-regex", "value": "^a"}, "ba", "ab"),
    ({"type": "is-json"}, "[1]", "[1"),
    ({"type": "is-json", "value": "required: [a]"}, '{"a":1}', "{}"),
    (
        {"type": "contains", "value": "x", "transform": "JSON.parse(output).a[0]"},
        '{"a":["x"]}',
        '{"a":["y","x"]}',
    ),
    ({"type": "assert-set", "assert": [{"type": "contains", "value": "a"}]}, "a", "b"),
    ({"type": "python", "value": "len(output) < 2  # short"}, "a", "ab"),
    ({"type": "python", "value": "context['vars']['text'] == 'a'"}, "a", "b"),
]


def pass_then_fail(meanings):
    return [
        {"vars": {"text": output}, "assert": [check]}
        for check, *outputs in meanings
        for output in outputs
    ]


def test_promptfoo_checks_keep_their_meaning(imported, folder):
    result = imported("p.json", {"tests": pass_then_fail(MEANINGS)})
    assert result.findings == []
    assert statuses(folder) == ["pass", "fail"] * len(MEANINGS)


@pytest.mark.skipif(not shutil.which("node"), reason="Node is not installed")
def test_javascript_checks_run_on_a_javascript_target(imported, folder):
    folder.write("app.mjs", "export const f = ({ text }) => text;")
    codes = [
        "output.length < 2; // short",
        "const wanted = 'a';\nreturn { pass: context.vars.text === wanted };",
    ]
    meanings = [({"type": "javascript", "value": code}, "a", "ab") for code in codes]
    imported("p.json", pass_then_fail(meanings), target="app.mjs:f")
    assert statuses(folder) == ["pass", "fail"] * 2


@pytest.mark.parametrize(
    "check",
    [
        {"type": "similar", "value": "a"},
        {"type": "javascript", "value": "output.length > 1"},
        {"type": "python", "value": "file://check.py:grade"},
        {"type": "python", "value": "json.loads(output)"},
        {"type": "python", "value": "len(output)", "threshold": 3},
        {"type": "not-contains-all", "value": ["a", "b"]},
        {"type": "not-is-json"},
        {"type": "not-llm-rubric", "value": "Is rude"},
        {"type": "contains", "value": "{{ text | upper }}"},
        {"type": "contains", "value": "{{ absent }}"},
        {"type": "contains", "value": "a", "weight": 0},
        {"type": "contains", "value": "a", "transform": "output.trim()"},
        {"type": "regex", "value": "("},
        {"type": "assert-set", "threshold": 0.5, "assert": [{"type": "is-json"}]},
    ],
    ids=str,
)
def test_a_check_with_no_equal_is_listed(imported, check):
    tests = [
        {"vars": {"text": "a"}, "assert": [{"type": "equals", "value": "b"}, check]}
    ]
    result = imported("p.json", tests)
    assert result.each("assertions") == [[equals("b")]]
    [said] = result.said("check-not-converted")
    assert f"`{check['type']}" in said


CONFIG = """
    prompts: ["Say {{text}} in {{tone}}"]
    providers: [echo]
    assertionTemplates:
      clean: {type: not-icontains, value: sorry}
    defaultTest:
      vars: {tone: dry}
      options: {transform: output.trim()}
      assert:
        - $ref: "#/assertionTemplates/clean"
        - {type: contains, value: "{{word}}"}
        - {type: latency, threshold: 100}
    tests:
      - description: Two of them
        vars: {text: [a, b], word: w1}
      - vars: {text: "file://long.txt", word: w2, tone: warm}
        options: {disableDefaultAsserts: true}
        assert: [{type: equals, value: "file://long.txt"}]
      - file://more/*
      - file://rows.csv
      - file://generate.py:tests
    scenarios:
      - config: [{vars: {tone: x}}, {vars: {tone: y}}]
        tests: [{vars: {text: e, word: w5}}]
"""


def test_a_promptfoo_config_with_its_files(imported, folder):
    folder.write("evals/long.txt", "long\n")
    folder.write("evals/more/1.yaml", "- vars: {text: c, word: w3}")
    folder.write("evals/rows.csv", "text,word\nd,w4\n")
    result = imported("evals/p.yaml", CONFIG, "def f(**variables): pass")

    given = [each["kwargs"] for each in result.each("input")]
    assert [" ".join(each.values()) for each in given] == [
        *("dry a", "dry b", "warm long", "dry c", "dry d", "x e", "y e")
    ]
    assert result.each("assertions")[1:3] == [
        [
            {"type": "contains", "value": "sorry", "ignoreCase": True, "not": True},
            {"type": "contains", "value": "w1"},
        ],
        [equals("long")],
    ]
    assert result.cases[0].name == "Two of them"
    [lost] = result.said("check-not-converted")
    assert lost.startswith("evals/p.yaml:11: ")
    assert "generate.py" in result.said("file-skipped")[0]
    assert "`transform`" in result.said("setting-not-applied")[0]


def test_shared_checks_are_written_once(imported):
    shared = [{"type": "is-json"}, {"type": "contains", "value": "{{word}}"}]
    tests = [
        {
            "vars": {"text": "a", "word": f"w{n}"},
            "assert": [{"type": "llm-rubric", "value": f"Names {n}"}],
        }
        for n in range(3)
    ]
    config = {
        "prompts": ["{{text}}"],
        "defaultTest": {"assert": shared},
        "tests": tests,
    }
    result = imported("p.json", config)
    assert len(result.template["assertions"]) == 3
    assert result.rows[2] == {"text": "a", "word": "w2", "criteria": ["Names 2"]}


def test_a_variable_may_hold_another(imported):
    variables = {"text": "Hi {{ who }}, {{other}}", "who": "Ann"}
    result = imported("p.json", [{"vars": variables, "assert": [{"type": "is-json"}]}])
    assert result.each("input") == [{"args": {"text": "Hi Ann, {{other}}"}}]


def test_promptfoo_csv(imported):
    table = """
        text,__expected1,__Expected2,__description,__metadata:tags[]
        a,note: Paris,"not-icontains-any: x, y",First,"Big,small"
        b,grade: Is kind,similar(0.8): b,,
        c,fn: output.length,starts-with:c,,
    """
    result = imported("t.csv", table)
    assert result.each("assertions") == [
        [
            equals("note: Paris"),
            {"type": "contains", "anyOf": ["x", "y"], "ignoreCase": True, "not": True},
        ],
        [{"type": "llm-rubric", "rubric": "rubric", "criteria": ["Is kind"]}],
        [{"type": "matches", "pattern": "^c"}],
    ]
    assert (result.cases[0].name, result.cases[0].tags) == ("First", ("big", "small"))
    assert [each[:8] for each in result.said("check-not-converted")] == [
        "t.csv:3:",
        "t.csv:4:",
    ]


@pytest.mark.parametrize(
    ("config", "said"),
    [
        ("tests: [file://p.yaml, file://gone.csv]", "there is no file|back to itself"),
        ("tests: [{vars: {}, assert: [{$ref: '#/x'}]}]", "points at nothing"),
        ("tests: [{vars: {text: a}}]", "no case in it has a check"),
        ("redteam: {}\ntargets: [{id: a, label: b}]", "found no case"),
        ("targets: [{id: a, text: b, label: c}]", "found no table"),
        (
            json.dumps([{"vars": {name: list("0123456789") for name in "abcdefghi"}}]),
            "more than 200,000 cases",
        ),
    ],
)
def test_what_cannot_be_imported(imported, folder, config, said):
    with pytest.raises(InputError, match=said):
        imported("p.yaml", config)
    assert not list(folder.path.glob("new*"))


@pytest.mark.parametrize("text", [PYDANTIC, CONFIG], ids=["pydantic", "promptfoo"])
def test_a_damaged_source_is_imported_or_refused(imported, folder, text):
    chance = random.Random(2)
    folder.write("long.txt", "long")
    folder.write("more/1.yaml", "- vars: {text: c, word: w3}")
    folder.write("rows.csv", "text,word\nd,w4\n")
    whole = folder.write("whole.yaml", text).read_bytes()
    value = yaml.safe_load(whole)
    outcomes = set()
    for _ in range(60):
        misshapen = json.dumps(reshaped(chance, value)).encode()
        for name, content in (
            ("d.yaml", damaged(chance, whole)),
            ("d.json", misshapen),
        ):
            try:
                outcomes.add(bool(imported(name, content).cases))
            except InputError:
                outcomes.add(False)
    assert outcomes == {True, False}
