"""Tables, and other tools' tests, as data sets."""

import csv
import io
import json
import random
import re
import shlex

import pytest
import yaml

from evalharness.findings import InputError
from tests.authoring.importing.conftest import ECHO, json_lines
from tests.fake_anthropic import FakeAnthropic, scores
from tests.mutations import damaged, reshaped


@pytest.fixture
def imported(importer):
    return importer.dataset


def equals(expected, **extra):
    return {"type": "equals", "expected": expected, "trim": True, **extra}


# Tables


@pytest.mark.parametrize(
    ("header", "parameters", "given"),
    [
        ("input,x,expected", "ticket", {"args": {"ticket": "a"}}),
        ("ticket,x,label", "ticket, model='m'", {"args": {"ticket": "a"}}),
        ("Ticket Text,notes,label", "ticket_text", {"args": {"ticket_text": "a"}}),
        ("y,x,label", "x, *, y", {"args": {"y": "a", "x": "b"}}),
        ("text,tone,answer", "text, tone='dry'", {"args": {"text": "a", "tone": "b"}}),
        ("text,target,gold", "text, target", {"args": {"text": "a", "target": "b"}}),
        ("question,label,expected", "q: str", {"args": {"q": "a"}}),
        ("input,output,expected", "**given", {"args": {"input": "a"}}),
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
        ("text,x,label", "text, locale", "to pass as `locale`"),
    ],
)
def test_it_asks_where_it_cannot_tell(imported, header, parameters, said):
    with pytest.raises(InputError, match=said) as error:
        imported("t.csv", f"{header}\na,b,c\n", f"def f({parameters}): pass")
    assert "--map" in str(error.value)


def test_map_settles_it(imported):
    table = "subject,body,team,owner\na,b,c,d\n"
    maps = "--map subject=input --map body=input --map team=expected"
    result = imported("t.csv", table, "def f(ticket: dict): pass", maps)
    assert result.each("input") == [{"args": [{"subject": "a", "body": "b"}]}]
    assert result.rows == [{"subject": "a", "body": "b", "team": "c"}]


def test_annotations_give_cells_their_types(imported):
    app = """
        def f(zip: str, n: int, tags: list[str], loud: "bool | None") -> float:
            return len(zip) + n + len(tags) + loud / 2
    """
    table = 'zip;n;tags;loud;expected\n007;2.0;["a"];True;6.5\n1;0;[];no;2\n'
    result = imported("t.csv", table, app)
    assert result.statuses() == ["pass", "fail"]
    with pytest.raises(
        InputError, match=r"t\.csv:3:.*`1,5`, and the target has a `float`"
    ):
        imported("t.csv", table.replace("no;2", "no;1,5"), app)


@pytest.mark.parametrize(
    ("name", "content"),
    [
        (
            "t.csv",
            "text,expected\n4,4\n'4',4\nTrue,True\n'True',TRUE\n'1.10',1.10\n5,4\n",
        ),
        (
            "t.json",
            [{"text": t, "expected": 4} for t in ("4", "'4'", "4.0", "' 4'", "4", "5")],
        ),
    ],
)
def test_an_answer_of_unknown_type_may_be_a_value_or_its_text(imported, name, content):
    result = imported(name, content, "def f(text):\n    return eval(text)")
    assert result.statuses() == [*["pass"] * 5, "fail"]


def test_only_the_columns_that_are_used_are_copied(imported, folder):
    table = "text,customer_email,label,region\na,ann@example.com,b,north\n"
    result = imported("t.csv", table, options="--map region=keep")
    assert folder.read("new.rows.csv") == "text,label,region\na,b,north\n"
    assert "Left out: `customer_email`" in result.text


NESTED = [{"request": {"text": "a", "email": "e"}, "expected": {"label": "a"}}]


@pytest.mark.parametrize("answer", ["text", "{'label': text, 'tokens': 1}"])
def test_rows_with_nested_objects(importer, answer):
    app = f"def f(text):\n    return {answer}"
    said, _ = importer.question(importer.dataset, "t.json", NESTED, app)
    assert "request.text" in said
    options = "--map request.text=input"
    if answer == "text":
        _, (*_objects, part) = importer.question(
            importer.dataset, "t.json", None, app, options
        )
        result = importer.run(*part)
    else:
        result = importer.dataset("t.json", None, app, options)
    assert "email" not in json.dumps(result.rows)
    assert result.statuses() == ["pass"]


@pytest.mark.parametrize(
    ("name", "column", "cell"),
    [
        ("t.json", "keywords", ["refund", "30 days"]),
        ("t.json", "expected", ["refund", "30 days"]),
        ("t.csv", "expected_keywords", "refund, 30 days"),
        ("t.csv", "expected", "refund; 30 days"),
        ("t.csv", "expected", "['refund', '30 days']"),
    ],
)
def test_a_column_of_words_to_contain(importer, name, column, cell):
    texts = ("Refunds take 30 days.", "No refund.")
    content = [{"text": text, column: cell} for text in texts]
    if name == "t.csv":
        content = f"text,{column}\n" + "".join(f'{text},"{cell}"\n' for text in texts)
    _, commands = importer.question(importer.dataset, name, content)
    [words] = [each for each in commands if each[-1].endswith("=contains")]
    result = importer.run(*[word.replace("COLUMN", column) for word in words])
    assert result.statuses() == ["pass", "fail"]


def test_a_word_to_contain_may_have_alternatives(imported):
    rows = [{"text": text, "words": ["refund|credit"]} for text in ("A credit", "No")]
    result = imported("t.json", rows, options="--map words=contains")
    assert result.statuses() == ["pass", "fail"]


def test_the_output_says_whether_a_list_asks_for_all_or_any(imported):
    table = "text,words\na,a|b\n"
    assert (
        "all of them" in imported("t.csv", table, options="--map words=contains").text
    )
    assert "any one" in imported("t.csv", table, options="--map words=any").text


ROUTE = """
    def f(text):
        answer = {"route": {"team": text, "queue": 1}, "needsHuman": True, "trace": 7}
        return answer
"""
ROUTED = [
    {
        "input": "a",
        "expected": {"route": {"team": "a", "queue": 1}, "needsHuman": True},
    },
    {"input": "b", "expected": {"route": {"team": "b"}}},
    {"input": "c", "expected": {"route": {"team": "c"}, "needsHuman": False}},
]


def test_the_first_command_for_an_expected_object_checks_each_part(importer):
    _, (parts, *_) = importer.question(importer.dataset, "t.json", ROUTED, ROUTE)
    assert importer.run(*parts).statuses() == ["pass", "pass", "fail"]


def test_a_part_s_key_may_hold_a_space(importer):
    rows = [
        {"input": {"a b": {"c d": 1}}, "expected": {"a b": {"c d": n}}} for n in (1, 2)
    ]
    _, (parts, *_) = importer.question(importer.dataset, "t.json", rows)
    assert importer.run(*parts).statuses() == ["pass", "fail"]


def test_several_nested_answers_are_compared_at_their_own_paths(imported):
    maps = "--map expected.route.team=expected --map expected.needsHuman=expected"
    result = imported("t.json", ROUTED, ROUTE, maps)
    assert result.statuses() == ["pass", "pass", "fail"]
    assert "Left out: `expected.route.queue`" in result.text


@pytest.mark.parametrize(
    ("app", "target", "is_told"),
    [
        (ECHO, "app.py:f", True),
        (ECHO, "a.mjs:f", True),
        (ECHO, "service", True),
        ("def f(text) -> str: pass", "app.py:f", False),
    ],
)
def test_an_answer_of_unknown_type_may_need_a_path(imported, app, target, is_told):
    result = imported("t.csv", "text,label\na,b\n", app, target=target)
    assert ("--map label=expected.PATH" in result.text) == is_told


def test_the_advice_for_an_object_works_as_typed(importer, folder):
    result = importer.dataset("t.csv", "text,label\na,b\n")
    remove, again = re.search(r"(?m)^ +(rm .*)\n +(.*)", result.text).groups()
    folder.call(*shlex.split(remove), code=0)
    result = importer.run(*shlex.split(again.replace("PATH", "team"))[2:])
    assert result.template["assertions"][0]["path"] == "team"

    asked, _ = importer.question(importer.dataset, "t.csv", "text,trade\na,b\n")
    assert "--map COLUMN=expected.PATH" in asked


GREET = """
    def f(text: str, lang: str = "en", times: int = 1) -> str:
        return lang * times
"""


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("t.csv", "text,lang,times,expected\na,,,en\nb,fr,2,frfr\n"),
        (
            "t.json",
            [
                {"text": "a", "expected": "en"},
                {"text": "b", "lang": "fr", "times": 2, "expected": "frfr"},
            ],
        ),
        (
            "p.json",
            [
                {"vars": given, "assert": [{"type": "contains", "value": lang}]}
                for given, lang in [
                    ({"text": "a"}, "en"),
                    ({"text": "b", "lang": "fr", "times": 2}, "frfr"),
                ]
            ],
        ),
    ],
)
def test_an_absent_input_leaves_the_default(imported, name, content):
    result = imported(name, content, GREET)
    assert result.each("input") == [
        {"args": {"text": "a"}},
        {"args": {"text": "b", "lang": "fr", "times": 2}},
    ]
    assert result.statuses() == ["pass", "pass"]


@pytest.mark.parametrize(
    ("parameters", "target"),
    [("", "a.mjs:f"), ("given: dict", "app.py:f"), ("text, **more", "app.py:f")],
)
def test_an_absent_key_is_not_passed_but_an_empty_one_is(imported, parameters, target):
    rows = [{"text": "a", "label": "a"}, {"text": "b", "lang": "", "label": "b"}]
    maps = "--map text=input --map lang=input"
    result = imported("t.json", rows, f"def f({parameters}): pass", maps, target)
    assert ["'lang'" in str(each) for each in result.each("input")] == [False, True]


def test_a_priority_that_is_none_of_ours_is_left_out(imported):
    result = imported("t.csv", "text,label,Priority\na,a,High\nb,b,Urgent\n")
    assert "Left out: `Priority`" in result.text


def test_lists_of_pairs_under_keys(imported):
    splits = {"test": [["a", "x"], ["b", "y"]], "more": [["c", "x"]]}
    result = imported(
        "t.json", splits, options="--map (key)=input --map (value)=expected"
    )
    assert result.each("input") == [{"args": {"text": text}} for text in "abc"]


def test_a_dict_with_unknown_keys_is_asked_about(importer):
    app = "def f(text) -> dict:\n    return dict(team=text)"
    rows = [{"text": "a", "label": "a"}]
    _, [words] = importer.question(importer.dataset, "t.json", rows, app)
    assert importer.run(*words[:-1], "label=expected.team").statuses() == ["pass"]


def test_tokens_that_may_be_no_number_are_no_score(imported):
    app = "def f(text):\n    return {'label': text, 'tokens': text.split()}"
    assert imported("t.csv", "text,label\na,a\n", app).statuses() == ["pass"]


def test_a_column_of_alternatives(imported):
    rows = [{"text": text, "answers": ["UK", "Britain"]} for text in ("Britain", "US")]
    result = imported("t.json", rows, options="--map answers=any")
    assert result.statuses() == ["pass", "fail"]


def test_a_target_that_cannot_be_read_may_need_more_columns(importer):
    table = "question,context,answer\na,b,c\n"
    said, (alone, _) = importer.question(importer.dataset, "t.csv", table, target="qa")
    assert "may also need `context`" in said
    assert importer.run(*alone).rows == [{"question": "a", "answer": "c"}]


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
def test_the_answer_and_its_tokens_are_found_in_an_object(imported, app):
    result = imported("t.csv", "text,team\na,a\nb,c\n", app, "--map team=expected")
    assert [each["path"] for each in result.template["assertions"]] == [
        "team",
        "usage.total_tokens",
    ]
    assert result.statuses() == ["pass", "fail"]


def test_it_asks_which_part_of_an_object_is_the_answer(importer):
    app = "def f(text):\n    return {'a': 1, 'b': text}"
    _, (_a, b) = importer.question(
        importer.dataset, "t.csv", "text,expected\nx,x\n", app
    )
    assert importer.run(*b).statuses() == ["pass"]


def test_each_expected_part_is_checked(imported):
    result = imported(
        "t.csv",
        "text,expected_team,Expected Tone\na,b,c\nd,e,\n",
        options="--map expected_team=expected --map expected_tone=expected",
    )
    assert result.each("assertions") == [
        [
            equals("b", path="team", parse="json"),
            equals("c", path="tone", parse="json"),
        ],
        [equals("e", path="team", parse="json")],
    ]


def test_a_column_applies_by_name_only_if_it_fits(imported):
    table = (
        "id,text,expected,category,priority,assertions\n7,a,b,c,P1,x\n7,d,e,f,P2,y\n"
    )
    result = imported("t.csv", table, options="--map priority=keep")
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
    rows = json_lines(*({"text": a, "expected": b} for a, b in pairs))
    for name, content in (("t.csv", table.getvalue()), ("t.jsonl", rows)):
        result = imported(name, content.encode(), options="--map expected=expected")
        assert result.each("input") == [{"args": {"text": a}} for a, _ in pairs]
        assert result.each("assertions") == [[equals(b)] for _, b in pairs]


# openai/evals, inspect_ai and deepeval

CHAT = [{"role": "system", "content": "Be brief."}, {"role": "user", "content": "Hi"}]


def test_openai_evals(imported):
    samples = json_lines(
        {"input": CHAT, "ideal": ["Ho", "Hi"]}, {"input": CHAT, "ideal": "H"}
    )
    app = "def f(messages):\n    return messages[-1]['content']"
    result = imported("s.jsonl", samples, app)
    assert result.statuses() == ["pass", "fail"]


def test_inspect_ai(imported):
    sample = {"id": 3, "input": CHAT[1:], "target": ["B"], "choices": "x, y"}
    sample["metadata"] = {"category": "greetings"}
    result = imported(
        "s.jsonl", json_lines(sample), "def f(question: str, choices): pass"
    )
    assert result.each("input") == [{"args": {"question": "Hi", "choices": ["x", "y"]}}]
    assert result.each("assertions") == [[equals("B")]]
    assert (result.cases[0].id, result.cases[0].category) == ("3", "greetings")


def test_a_conversation_does_not_fit_a_str(imported):
    samples = json_lines({"input": CHAT, "target": "x"})
    with pytest.raises(InputError, match="the target has a `str`"):
        imported("s.jsonl", samples, "def f(question: str): pass")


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
def test_pydantic_evals(imported, app):
    result = imported("d.yaml", PYDANTIC, app)
    assert result.each("id") == ["whole", "cased", "keys", "other"]
    assert result.statuses() == ["pass", "fail", "pass", "fail"]
    assert [each.split(": ")[::2] for each in result.said("check-not-converted")] == [
        ["d.yaml:16", "`MaxDuration`"],
        ["d.yaml:17", "`OurOwn`"],
    ]


def test_a_service_gets_the_inputs_as_its_body(imported):
    result = imported("d.yaml", PYDANTIC, target="service")
    assert result.each("input")[0] == {"args": {"text": "Hello"}}


def test_a_function_that_takes_a_class_must_be_wrapped(imported):
    app = "class Ask({}):\n    text: str\ndef f(inputs: Ask): pass"
    assert imported("d.yaml", PYDANTIC, app.format("TypedDict")).cases
    with pytest.raises(InputError, match="takes an instance"):
        imported("d.yaml", PYDANTIC, app.format("BaseModel"))


def test_a_rubric_in_free_text_is_graded(imported):
    cases = """
        cases:
        - {inputs: kind, expected_output: Thanks, evaluators: [LLMJudge: Is short]}
        - {inputs: rude, expected_output: Sorry}
        evaluators:
        - LLMJudge: {rubric: "Is polite,\\nand {{warm}}", include_expected_output: true}
    """
    result = imported("d.yaml", cases)

    def respond(call):
        return scores(call, float(call.output == "kind"))

    with FakeAnthropic(respond) as judge:
        assert result.statuses(env=judge.env) == ["pass", "fail"]
    asked = {criterion for call in judge.calls for criterion in call.criteria}
    assert asked == {"Is polite, and {{warm}}", "Is short"}
    assert any("Sorry" in json.dumps(call.body) for call in judge.calls)


# promptfoo

CONFIG = """
    prompts: ["Say {{text}} in {{tone}}"]
    providers: [echo]
    assertionTemplates:
      clean: {type: not-icontains, value: sorry}
    defaultTest:
      vars: {tone: dry}
      options: {transform: output.trim(), storeOutputAs: x}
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

    given = [each["args"] for each in result.each("input")]
    assert [" ".join(each.values()) for each in given] == [
        *("dry a", "dry b", "warm long", "dry c", "dry d", "x e", "y e")
    ]
    keys = {"asText": True, "trim": True}
    assert result.each("assertions")[1:3] == [
        [
            {
                "type": "contains",
                "value": "sorry",
                "ignoreCase": True,
                "not": True,
                **keys,
            },
            {"type": "contains", "value": "w1", **keys},
        ],
        [equals("long", **keys)],
    ]
    assert result.cases[0].name == "Two of them"
    [lost] = result.said("check-not-converted")
    assert lost.startswith("evals/p.yaml:11: ")
    assert "generate.py" in result.said("file-skipped")[0]
    assert "`storeOutputAs`" in result.said("setting-not-applied")[0]


def test_shared_checks_are_written_once(imported):
    shared = {"assert": [{"type": "contains", "value": "x"}]}
    tests = [
        {"vars": {"text": t}, "assert": [{"type": "equals", "value": t}]} for t in "ab"
    ]
    result = imported("p.json", {"defaultTest": shared, "tests": tests})
    assert len(result.template["assertions"]) == 2
    assert result.rows[1] == {"text": "b", "__expected": "b"}


@pytest.mark.parametrize(
    "setting", [{"threshold": 0.5}, {"options": {"transform": "output.slice(1)"}}]
)
def test_checks_that_a_setting_changes_are_not_converted(imported, setting):
    test = {"vars": {"text": "a"}, "assert": [{"type": "contains", "value": "a"}]}
    result = imported("p.json", [test, test | setting])
    assert result.rules == ["check-not-converted", "case-skipped"]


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
            {"type": "equals", "expected": "note: Paris", "asText": True},
            {
                "type": "contains",
                "anyOf": ["x", "y"],
                "ignoreCase": True,
                "not": True,
                "asText": True,
            },
        ],
        [{"type": "llm-rubric", "rubric": "rubric", "criteria": ["Is kind"]}],
        [{"type": "matches", "pattern": "^c", "asText": True}],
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
        ("tests: [{vars: {text: a}}]", "holds the expected answer"),
        ("redteam: {}\ntargets: [{id: a, label: b}]", "found no table"),
        (
            "targets: [{id: a, text: b, label: c}]\nproviders: []\ntests: []",
            "found no table",
        ),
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
    for _ in range(30):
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
