import json
import random

import pytest
import yaml

from evalharness.findings import InputError
from evalharness.suites import parsing, yaml_text
from evalharness.suites.parsing import parse_document

AWKWARD = [
    "a",
    "",
    'say "hi"',
    "// no comment",
    "/* nor this */",
    ",]",
    "{[",
    "é検",
    "back\\",
    "a: b",
    "#",
    "<<",
]


def parse(text, name):
    return parse_document(text.encode(), name)


def refused(text, name):
    with pytest.raises(InputError) as caught:
        parse(text, name)
    return caught.value.findings[0]


def random_value(rng, depth=0):
    kind = rng.choice("ld" if depth == 0 else "sld" if depth < 4 else "s")
    if kind == "s":
        return rng.choice([*AWKWARD, 1, -2.5, True, None])
    items = [random_value(rng, depth + 1) for _ in range(rng.randint(depth == 0, 3))]
    return (
        items
        if kind == "l"
        else dict(zip(rng.sample(AWKWARD, len(items)), items, strict=True))
    )


class Typist:
    """Writes JSON untidily, and remembers where each member went."""

    def __init__(self, rng, gaps):
        self.rng, self.gaps, self.text, self.places = rng, gaps, "", {}

    def start(self, keys):
        self.text += self.rng.choice(self.gaps)
        self.places[keys] = (
            self.text.count("\n") + 1,
            len(self.text) - self.text.rfind("\n"),
        )

    def write(self, value, keys=()):
        if not isinstance(value, dict | list):
            self.text += json.dumps(value, ensure_ascii=False)
            return
        is_object = isinstance(value, dict)
        self.text += "{" if is_object else "["
        for number, key in enumerate(value if is_object else range(len(value)), 1):
            self.start((*keys, key))
            self.text += f"{json.dumps(key, ensure_ascii=False)}: " if is_object else ""
            self.write(value[key], (*keys, key))
            self.text += "," if number < len(value) or self.rng.random() < 0.3 else ""
        self.text += self.rng.choice(self.gaps) + ("}" if is_object else "]")


@pytest.mark.parametrize("name", ["a.json", "a.jsonl", "a.yaml"])
def test_every_value_is_read_and_found_where_it_was_written(name):
    rng = random.Random(name)
    comments = (
        [" # it's, [\n "]
        if name == "a.yaml"
        else ['// a "b, {\n', "/* , ] \n ** */", "\t"]
    )
    for _ in range(200):
        typist, value = (
            Typist(rng, ["", " ", "\n ", "\n\n  ", *comments]),
            random_value(rng),
        )
        if name == "a.jsonl":
            value = [value, random_value(rng)]
            for index, item in enumerate(value):
                typist.start((index,))
                typist.write(item, (index,))
                typist.text += "\n"
        else:
            typist.write(value)
        document = parse(typist.text, name)
        assert document.value == value, typist.text
        for keys, place in typist.places.items():
            assert (
                document.locate(keys) == document.locate([*keys, "absent", 7]) == place
            ), typist.text


def test_block_yaml_reads_back_as_it_was_dumped():
    rng = random.Random(1)
    for _ in range(200):
        value = random_value(rng)
        value = [value, value]  # which is dumped with an alias
        assert parse(yaml.safe_dump(value, allow_unicode=True), "a.yaml").value == value


def test_every_toml_key_is_found_on_its_line():
    rng = random.Random(2)
    for _ in range(200):
        lines, wanted = [], {}
        for table in [
            (),
            *rng.sample([("suites", "a"), ("suites", "b.c"), ("judge",)], 2),
        ]:
            lines += ["[ " + " . ".join(map(json.dumps, table)) + " ]"] if table else []
            for key in rng.sample(["file", "min", "max-drop"], 2):
                lines += rng.choice(
                    [
                        [],
                        [""],
                        [f"# {key} = 1"],
                        [f'{key}_ = """', f"{key} = 2", '[judge]"""'],
                    ]
                )
                lines.append(rng.choice(["{} = {{ x = 1 }}", "  '{}'.x=1"]).format(key))
                wanted[*table, key, "x"] = len(lines)
        document = parse("\n".join(lines), "a.toml")
        assert {keys: document.locate(keys)[0] for keys in wanted} == wanted, "\n".join(
            lines
        )


@pytest.mark.parametrize(
    ("written", "value"),
    [
        *(
            (text, text)
            for text in ("no", "on", "2024-01-01", "12:30", "1_000", "1.2.3")
        ),
        ("010", 10),
        ("0x1f", 31),
        ("1e3", 1000.0),
        ("TRUE", True),
        ("~", None),
        ("'1'", "1"),
        ("!!str 1", "1"),
    ],
)
def test_yaml_follows_1_2(written, value):
    assert repr(parse(f"key: {written}", "a.yaml").value) == repr({"key": value})


def test_yaml_merges_lose_to_a_mapping_s_own_keys():
    document = parse("base: &b\n  a: 1\n  b: 2\nmine:\n  b: 3\n  <<: *b\n", "a.yaml")
    assert document.value["mine"] == {"a": 1, "b": 3}
    assert [document.locate(["mine", key])[0] for key in "ab"] == [2, 5]


@pytest.mark.parametrize(
    ("name", "text", "place", "said"),
    [
        ("a.json", '{"a": 1,\n "a": 2}', "a.json:2:2", "`a` is repeated"),
        (
            "a.json",
            '{"a": 1, // "b": 1\n "\\u0061": 2,}',
            "a.json:2:2",
            "`a` is repeated",
        ),
        ("a.jsonl", '{"a": 1}\n{"a": 1, "a": 2}', "a.jsonl:2:10", "`a` is repeated"),
        ("a.yaml", "a: 1\nb: 2\na: 3", "a.yaml:3:1", "`a` is repeated"),
        ("a.json", '{"a": 1}\n{"a": 2}', "a.json:2:1", ".jsonl"),
        ("a.json", "{\n<<<<<<< HEAD\n}", "a.json:2:1", "merge conflict"),
        ("a.toml", "a = 1\n<<<<<<< HEAD\nb = 2", "a.toml:2:1", "merge conflict"),
        ("a.yaml", "a: 1\n<<<<<<< HEAD\nb: 2", "a.yaml:3:1", "merge conflict"),
        ("a.json", "{'a': 1}", "a.json:1:2", "double quotes"),
        ("a.json", "```json\n{}\n```", "a.json:1:1", "Markdown fence"),
        ("a.toml", "a = 1\nb =\xa02", "a.toml:2:4", "U+00A0"),
        ("a.yaml", "a:\xa01\nb: 2", "a.yaml:2:2", "line above holds an invisible"),
        ("a.json", "[,]", "a.json:1:2", "not valid JSON"),
        ("a.json", " \n", "a.json", "empty"),
        ("a.yaml", "# nothing", "a.yaml", "empty"),
        ("a.yaml", "a: 1\n---\nb: 2", "a.yaml:3:1", "second document"),
        ("a.yaml", "a: &x [*x]", "a.yaml:1:8", "no finished value"),
        ("a.yaml", "a: !!python/name:len", "a.yaml:1:4", "not supported"),
        ("a.toml", "a = 1\nb = text", "a.toml:2:5", "quotes"),
    ],
)
def test_a_syntax_error_names_its_place_and_cause(name, text, place, said):
    finding = refused(text, name)
    assert finding.place == place
    assert said in str(finding)


ALIAS_BOMB = "a0: &a0 x\n" + "".join(
    f"a{n + 1}: &a{n + 1} [{f'*a{n},' * 9}]\n" for n in range(20)
)
OVERSIZED = {
    "deep.json": "[" * 100_000,
    "deep.jsonl": '{"a":' * 101 + "1" + "}" * 101,
    "deep.yaml": "- " * 100_000,
    "flow.yaml": "[" * 100_000,
    "deep.toml": "a = " + "[" * 100_000,
    "dotted.toml": "x = {" + "a." * 100_000 + "a = 1}",
    "values.json": "[" + "0," * 4_000_000,
    "objects.json": "[" + "{}," * 1_000_001,
    "lines.json": "\n" * 4_000_001,
    "lists.json": "[" + "[]," * 1_000_000,
    "digits.json": "[" + f"{'9' * 4000}," * 2001,
    "digits.yaml": f"- {'9' * 4000}\n" * 2001,
    "aliases.yaml": ALIAS_BOMB,
    "aliased-text.yaml": f"a: &a {'x' * 2**20}\nb: [{'*a,' * 100}]",
    "aliased-depth.yaml": "a0: &a0 x\n"
    + "".join(f"a{n + 1}: &a{n + 1} [*a{n}]\n" for n in range(101)),
}


@pytest.mark.parametrize("name", OVERSIZED)
def test_what_is_past_a_limit_is_refused(name):
    assert refused(OVERSIZED[name], name).rule == "too-large"


@pytest.mark.parametrize(
    ("module", "limit", "name", "text"),
    [
        (parsing, "_MAX_BLANKS", "comments.json", "[" + "/**/1," * 1000),
        (yaml_text, "MAX_YAML_VALUES", "values.yaml", "[" + "{a}," * 170),
    ],
    ids=["comments.json", "values.yaml"],
)
def test_a_limit_that_takes_seconds_to_reach_at_a_thousandth_of_its_size(
    monkeypatch, module, limit, name, text
):
    monkeypatch.setattr(module, limit, getattr(module, limit) // 1000)
    assert refused(text, name).rule == "too-large"


@pytest.mark.parametrize("name", ["a.json", "a.yaml"])
def test_nesting_up_to_the_limit_is_read(name):
    text = "[" * 100 + "]" * 100
    assert parse(text, name).value == json.loads(text)
