"""The keys that change what an assertion means, in both languages."""

import json
import random

import jsonschema
import pytest

from evalharness.assertions.json_answers import json_in
from evalharness.findings import InputError
from evalharness.suites.schemas import json_schema
from tests.sessions import case, check, needs_node, run, suite_of, verdicts
from tests.support import equals, scenario

SOURCES = {
    "app.py": """
        def echo(value):
            return value
        def deny():
            raise ValueError("no")
    """,
    "app.mjs": """
        export const echo = (value) => value;
        class ValueError extends Error {}
        export function deny() { throw new ValueError("no"); }
    """,
}
each_language = pytest.mark.parametrize(
    "file", ["app.py", pytest.param("app.mjs", marks=needs_node)]
)


def no(assertion):
    return {**assertion, "not": True}


def contains(value, **keys):
    return check("contains", value=value, **keys)


def parsed(assertion):
    return {**assertion, "parse": "json"}


CALL = {"name": "refund", "arguments": {"order": 17, "note": "Late"}, "id": "c1"}
FENCED = 'Sure!\n```json\n{"label": "bug", "tags": []}\n```\nAnything else?'
SDK_CALL = {"name": "go", "arguments": '{"city": "Oslo", "stops": [], "length": 3}'}
DRAFT = "Perhaps:\n```json\n[1]\n```\n"
OFFER = "; `trim: true` ignores white space at the ends"
COMPOSED, DECOMPOSED = "caf\u00e9", "cafe\u0301"

# The value, the assertion, and the reason if it fails.
ROWS = [
    ("a", no(equals("b")), None),
    ("a", no(equals("a")), 'expected "a" not to equal "a"'),
    ("a", {**equals("a"), "not": False}, None),
    ("Hi", no(contains("sorry")), None),
    ("sorry!", no(contains("sorry")), 'expected "sorry!" not to contain "sorry"'),
    ("a", no(check("matches", pattern="b")), None),
    ("a", no(check("matches", pattern="a")), 'expected "a" not to match /a/'),
    (0, no(check("truthy")), None),
    (0, no(check("falsy")), "expected 0 not to be falsy"),
    (None, no(check("typeof", expected=None)), "expected null not to be of type null"),
    (1, no(check("json-schema", schema={"type": "string"})), None),
    (1, no(check("json-schema", schema={})), "expected 1 not to fit the schema"),
    (1, no(check("custom", description="d", check="result > 1")), None),
    (
        2,
        no(check("custom", description="d", check="result > 1")),
        "d: `result > 1` is true for 2",
    ),
    (1, no(check("throws")), None),
    # What cannot be checked fails either way.
    ({}, no(equals(1, path="a")), "`a` is absent: the value is {}"),
    (
        None,
        no(contains("a")),
        'expected text, a list or an object without "a", got null',
    ),
    (
        None,
        no(check("matches", pattern="a")),
        "expected text not matching /a/, got null",
    ),
    (
        1,
        no(check("json-schema", schema={"$ref": "#/gone"})),
        "the schema refers to `/gone`, which is not in it; nothing is fetched",
    ),
    (
        "",
        no(parsed(equals(1))),
        'expected JSON, got "" (EOF while parsing a value at line 1 column 0)',
    ),
    (
        "No.",
        no(contains(72)),
        '72 is not text, so it cannot be in "No.": quote it, as "72"',
    ),
    (
        "a",
        contains(["a"]),
        '["a"] is not text, so it cannot be in "a": '
        "for one of several texts, use `anyOf`",
    ),
    # ignoreCase
    ("STRASSE", equals("Straße", ignoreCase=True), None),
    ({"a": ["X"]}, equals({"a": ["x"]}, ignoreCase=True), None),
    ({"A": 1}, equals({"a": 1}, ignoreCase=True), 'expected {"a": 1}, got {"A": 1}'),
    ("Bug", equals("bug"), 'expected "bug", got "Bug"'),
    ("A BUG", contains("bug", ignoreCase=True), None),
    (["BUG"], contains("bug", ignoreCase=True), None),
    ({"BUG": 1}, contains("bug", ignoreCase=True), None),
    ("É", check("matches", pattern="^é$", ignoreCase=True), None),
    ("a", check("matches", pattern="b", ignoreCase=True), 'expected "a" to match /b/i'),
    # trim
    ("yes\n", equals("yes"), f'expected "yes", got "yes\\n"{OFFER}'),
    ("no\n", equals("yes"), 'expected "yes", got "no\\n"'),
    ("yes\n", equals("yes", trim=True), None),
    ({"a": ["\tx"]}, equals({"a": ["x "]}, trim=True), None),
    ("a  b", equals("a b", trim=True), 'expected "a b", got "a  b"'),
    (" YES", check("equals", anyOf=["yes"], trim=True, ignoreCase=True), None),
    ("a ", no(equals("a", trim=True)), 'expected "a " not to equal "a"'),
    (["a "], contains("a"), f'expected ["a "] to contain "a"{OFFER}'),
    (["a "], contains("a", trim=True), None),
    ("a bug.", contains("bug\n", trim=True), None),
    (" 1\n\n", check("matches", pattern="^1$", trim=True), None),
    # ordered
    (["a", "x", "b"], contains(["a", "b"], ordered=True), None),
    (
        ["b", "a"],
        contains(["a", "b"], ordered=True),
        'expected ["b", "a"] to contain ["a", "b"] in that order',
    ),
    (["a"], no(contains(["a", "a"], ordered=True)), None),
    ([1, CALL], contains([1, {"name": "refund"}], ordered=True, partial=True), None),
    (["b", "a"], check("contains", anyOf=[["a", "b"], ["b", "a"]], ordered=True), None),
    ("One, then two", contains(["one", "two"], ordered=True, ignoreCase=True), None),
    ("aba", no(contains(["ab", "ba"], ordered=True)), None),
    (
        {"a": 1},
        no(contains(["a"], ordered=True)),
        'only text or a list has an order, and {"a": 1} is neither',
    ),
    # Two spellings of one letter
    (DECOMPOSED, equals(COMPOSED), None),
    (COMPOSED.upper(), equals(DECOMPOSED, ignoreCase=True), None),
    ({DECOMPOSED: [COMPOSED]}, equals({COMPOSED: [DECOMPOSED]}), None),
    (f"un {DECOMPOSED}", contains(COMPOSED), None),
    ({DECOMPOSED: 1}, contains(COMPOSED), None),
    (DECOMPOSED, no(contains("cafe")), None),
    (DECOMPOSED, check("matches", pattern="^caf.$"), None),
    (COMPOSED, check("matches", pattern=DECOMPOSED), None),
    ("\uac00", no(check("matches", pattern="[\uf900-\ufaff]")), None),
    # anyOf
    (None, check("equals", anyOf=["a", None]), None),
    (1.05, check("equals", anyOf=[1, 2], tolerance=0.1), None),
    ("c", check("equals", anyOf=["a", "b"]), 'expected any of ["a", "b"], got "c"'),
    ("xb", check("contains", anyOf=["a", "b"]), None),
    (
        "x",
        check("contains", anyOf=["a", "b"]),
        'expected "x" to contain any of ["a", "b"]',
    ),
    ("xb", no(check("contains", anyOf=["a", "b"])), 'expected "xb" not to contain "b"'),
    (None, check("typeof", anyOf=["string", None]), None),
    (
        1,
        check("typeof", anyOf=["string", None]),
        "expected type string or null, got number: 1",
    ),
    # partial
    (CALL, equals({"arguments": {"order": 17}}, partial=True), None),
    ([CALL], equals([{"name": "refund"}], partial=True), None),
    ([CALL, 1], equals([{}], partial=True), "`[1]`: expected nothing, got 1"),
    (
        CALL,
        equals({"arguments": {"order": 1}}, partial=True),
        "`arguments.order`: expected 1, got 17",
    ),
    (CALL, equals({"gone": None}, partial=True), "`gone`: expected null, got nothing"),
    (
        [1, CALL],
        contains({"arguments": {"note": "late"}}, partial=True, ignoreCase=True),
        None,
    ),
    (CALL, contains({"name": "refund"}, partial=True), None),
    ([CALL], no(contains({"name": "refund"})), None),
    # A path into JSON that is held as text
    (SDK_CALL, equals("Oslo", path="arguments.city"), None),
    (SDK_CALL, check("falsy", path="arguments.stops"), None),
    (SDK_CALL, equals(3, path="arguments.length"), None),
    (json.dumps(SDK_CALL), parsed(equals("Oslo", path="arguments.city")), None),
    ({"a": "[7]"}, equals(7, path="a[0]"), None),
    ({"a": "[note]"}, equals("n", path="a[1]"), None),
    ({"a": '{"b": "{}"}'}, equals(1, path="a.b.c"), '`a.b.c` is absent: a.b is "{}"'),
    ({"a": "{cut"}, no(equals(1, path="a.b")), '`a.b` is absent: a is "{cut"'),
    # parse
    (f"<think>{DRAFT}</think>\n[2]", parsed(equals([2])), None),
    (f" <Thinking>{DRAFT}</Thinking>```json\n[2]\n```", parsed(equals([2])), None),
    (f"{DRAFT}</think>\n[2]", parsed(equals([2])), None),
    ('["<think>", "</think>"]', parsed(contains("</think>")), None),
    (
        f"<think>{DRAFT}",
        parsed(equals([1])),
        "expected JSON, got reasoning and no answer",
    ),
    (FENCED, parsed(equals("bug", path="label")), None),
    (FENCED, parsed(check("falsy", path="tags")), None),
    (FENCED, parsed(check("typeof", expected="object")), None),
    (" true\n", parsed(check("typeof", expected="boolean")), None),
    ("[1, 2]", parsed(equals(2, path="[-1]")), None),
    (CALL, parsed(equals(17, path="arguments.order")), None),
    ("[1]", parsed(equals(1, path="[1]")), "`[1]` is absent: the value is [1]"),
    (
        "NaN",
        parsed(check("truthy")),
        'expected JSON, got "NaN" (expected value at line 1 column 1)',
    ),
    (
        "```\n1\n```\n```\n2\n```",
        parsed(equals(1)),
        "expected JSON, got 2 fenced blocks",
    ),
    (
        "[1]",
        equals(1, path="a"),
        '`a` is absent: the value is "[1]", which is text: add `parse: json`',
    ),
]


@each_language
def test_each_key_passes_and_fails(folder, file):
    folder.write(file, SOURCES[file])
    cases = [case(f"{file}:echo", [value], assertion) for value, assertion, _ in ROWS]
    assert verdicts(run(folder, *cases)) == [
        ("fail" if reason else "pass", reason) for *_, reason in ROWS
    ]


@each_language
def test_not_never_turns_an_error_into_a_pass(folder, file):
    folder.write(file, SOURCES[file])
    deny = f"{file}:deny"
    broken = check("custom", description="d", check="result.a.b")
    outcomes = run(
        folder,
        case(deny, [], no(contains("sorry"))),
        case(deny, [], no(check("throws"))),
        case(deny, [], no(check("throws", errorType="KeyError"))),
        case(f"{file}:echo", [1], no(broken)),
        case(deny, [], check("throws"), no(check("throws", errorType="ValueError"))),
        case(deny, [], check("throws"), no(check("throws", errorType="KeyError"))),
    )
    assert [each.cause for each in outcomes] == [
        *("raised", "raised", "raised", "wrong", "wrong", None)
    ]


def test_any_json_is_read_back_however_it_is_fenced():
    draw = random.Random(12)
    atoms = [None, True, -1.5, 2**70, "", "```", "a\n```\n", "```json", "é🙂", '"']

    def value(depth):
        if depth == 0 or draw.random() < 0.3:
            return draw.choice(atoms)
        items = [value(depth - 1) for _ in range(draw.randrange(3))]
        return draw.choice([items, {f"k{n}": item for n, item in enumerate(items)}])

    wrappings = [
        "{}",
        "\ufeff {}\n",
        "```json\n{}\n```",
        "```\r\n{}\r\n```\r\n",
        "```JSON {}```",
        "Here it is:\n\n  ```js\n{}\n  ```\nDone.",
    ]
    for _ in range(500):
        sent = value(3)
        text = json.dumps(sent, indent=draw.choice([None, 2]), ensure_ascii=False)
        assert json_in(draw.choice(wrappings).format(text)) == sent


@pytest.mark.parametrize(
    "text",
    ["[" * 5000 + "]" * 5000, "```json\n{", "```a " * 20_000, "\ud800", "1 2"],
    ids=["deep", "cut off", "unclosed", "surrogate", "two values"],
)
def test_what_is_not_json_is_refused(text):
    with pytest.raises(ValueError, match="expected JSON"):
        json_in(text)


@pytest.mark.parametrize(
    ("assertion", "said"),
    [
        (check("equals"), "missing key `expected`"),
        (check("contains"), "missing key `value`"),
        (equals(1, anyOf=[1]), "has both `expected` and `anyOf`"),
        (check("equals", anyOf=[]), "`assertions[0].anyOf` is empty"),
        (check("equals", anyOf="a"), "should be a list"),
        (equals(1, parse="yaml"), 'is "yaml"'),
        (check("truthy", ignoreCase=True), "unknown key `ignoreCase`"),
        (equals(1, negated=True), "unknown key `negated`"),
    ],
)
def test_the_loader_and_the_published_schema_refuse_the_same(assertion, said):
    cases = [scenario("a", "f", [], assertion)]
    with pytest.raises(InputError) as refused:
        suite_of(cases)
    assert [said in each.message for each in refused.value.findings] == [True]
    validator = jsonschema.Draft202012Validator(json_schema("evalspec"))
    assert not validator.is_valid({"scenarios": cases})


@pytest.mark.parametrize("value", ["a", []])
def test_ordered_needs_a_list_of_items(value):
    with pytest.raises(InputError, match="needs a list of the items"):
        suite_of([scenario("a", "f", [], contains(value, ordered=True))])


def test_the_published_schema_takes_the_keys():
    assertions = [
        no(check("equals", anyOf=[1], partial=True, parse="json", **{"x-a": 1}))
    ]
    cases = [scenario("a", "f", [], *assertions, target={"name": "triage"})]
    jsonschema.validate({"scenarios": cases}, json_schema("evalspec"))


@pytest.mark.parametrize(
    "assertion",
    [check("llm-rubric", rubric="r", criteria=["c"]), check("score", name="n")],
)
def test_a_number_cannot_be_inverted(assertion):
    with pytest.raises(InputError, match="cannot invert this type"):
        suite_of([scenario("a", "f", [], no(assertion))])
