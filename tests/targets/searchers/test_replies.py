import json
import random

import pytest

from evalharness.targets.external.failures import CallFailed, NotReady, Unreadable
from evalharness.targets.searchers.base import ReplyMapping
from evalharness.targets.searchers.paths import Roots, tidy
from evalharness.targets.searchers.replies import read_reply


def read(reply, **mapping):
    return [tidy(file) for file in read_reply(reply, ReplyMapping(**mapping))]


@pytest.mark.parametrize(
    "reply",
    [
        ["a.ts", "b/c.ts"],
        [["a.ts", 0.9], ["b/c.ts", 0.1]],
        [{"path": "a.ts"}, {"filePath": "b\\c.ts"}],
        [{"item": {"path": "a.ts"}}, {"file": "c.ts", "path": "b/c.ts"}],
        {
            "status": "success",
            "error": None,
            "results": [{"file": "a.ts:1-9"}, {"file_path": "./b/c.ts:3:7"}],
        },
        {
            "data": {
                "hits": [
                    {"metadata": {"source": "a.ts"}},
                    {"file": {"path": "b/c.ts#L1-L2"}},
                ]
            }
        },
        {
            "hits": {
                "total": 2,
                "hits": [
                    {"_source": {"path": "a.ts"}},
                    {"_source": {"path": "b/c.ts::C.f"}},
                ],
            }
        },
    ],
)
def test_usual_shapes_need_no_mapping(reply):
    assert read(reply) == read(json.dumps(reply, indent=2)) == ["a.ts", "b/c.ts"]


@pytest.mark.parametrize(
    "text",
    [
        "\ufeffa.ts\r\n\r\nb/c.ts\r\n",
        "a.ts\0b/c.ts\0",
        "a.ts:12:  const x = {a: 1}\nb/c.ts:1-4 (0.5)",
        "a.ts\t0.9\nb/c.ts\t0.1",
        "1\t0.9\ta.ts\n2\t0.1\tb/c.ts",
        "a.ts 0.9\nb/c.ts (0.1)",
        "\x1b[32ma.ts\x1b[0m:1:x\nb/c.ts,0.1",
        '{"file": "a.ts"}\n{"file": "b/c.ts"}',
    ],
)
def test_lines(text):
    assert read(text) == ["a.ts", "b/c.ts"]


@pytest.mark.parametrize(
    "path",
    ["[id].tsx", "[...slug]/page.tsx", "my docs/é b.md", "Makefile", "{{name}}/a.py"],
)
def test_unusual_names_are_paths(path):
    assert read(path) == read(f"{path}:3") == [path]


@pytest.mark.parametrize(
    "reply", ["", "\n", "[]", {"results": []}, {"results": [], "errors": []}]
)
def test_no_results(reply):
    assert read(reply) == []


@pytest.mark.parametrize(
    "reply",
    [
        None,
        "null",
        {},
        {"results": None},
        {"answer": ["a.ts"]},
        [{"score": 1}],
        [1],
        [""],
        ["def f():\n    pass"],
        '{"results": ["a.ts"',
        "Error: cannot open auth.db",
        "Loading the auth model\nauth.ts",
        "<html><body>auth</body></html>",
        "[" * 100_000,
    ],
    ids=lambda reply: repr(reply)[:30],
)
def test_an_unreadable_reply_is_not_an_empty_one(reply):
    with pytest.raises(Unreadable):
        read(reply)


@pytest.mark.parametrize(
    "reply",
    [
        {"error": "no index", "results": []},
        {"status": "error", "message": "no index", "results": []},
        {"success": False, "message": "no index"},
        {"data": {"errors": ["no index"], "results": ["a.ts"]}},
        {"statusCode": 404, "path": "/search", "message": "no index"},
        {"status": 500, "message": "no index", "results": []},
        {"status": "timeout", "message": "no index", "results": []},
        {"timed_out": True, "message": "no index", "results": []},
        [{"error": "no index"}],
        [{"error": "no index", "path": "a.ts"}],
    ],
)
def test_an_error_reply_is_not_an_empty_one(reply):
    with pytest.raises(CallFailed, match=r"reported an error: .*no index"):
        read(reply)


@pytest.mark.parametrize(
    "reply",
    [
        {"status": "indexing", "results": []},
        {"ready": False},
        "Still indexing, wait.",
        {"hits": [], "message": "Still indexing"},
    ],
)
def test_a_searcher_may_ask_us_to_wait(reply):
    with pytest.raises(NotReady):
        read(reply)


def test_a_mapping_reads_any_other_shape():
    reply = {"found": [{"docs": [{"where": {"name": "a.ts"}, "path": "decoy"}]}]}
    assert read(reply, results="found[0].docs", path="where.name") == ["a.ts"]
    with pytest.raises(Unreadable, match=r"no list at `found\.docs`"):
        read(reply, results="found.docs")


def test_one_json_line_with_its_matches_is_one_file():
    assert read({"file": "a.ts", "matches": [{"line": 3}]}) == ["a.ts"]
    assert read({"path": "/srv/next.js", "matches": [{"file": "a.ts"}]}) == ["a.ts"]


def test_a_pattern_reads_prose():
    pattern = r"^\d+\. \*\*(.+?)\*\*"
    reply = "Found 2:\n\n1. **a.ts:3** (0.9)\n```\nimport 'x.ts'\n```\n2. **b/c.ts**"
    assert read(reply, pattern=pattern) == ["a.ts", "b/c.ts"]
    assert read("", pattern=pattern) == []
    with pytest.raises(Unreadable, match="nothing in it matches"):
        read("The index is missing.", pattern=pattern)
    with pytest.raises(NotReady):
        read("Still indexing.", pattern=pattern)


def test_random_replies_are_read_or_refused():
    rng = random.Random(2)
    keys = [
        "results",
        "file",
        "path",
        "status",
        "error",
        "data",
        "metadata",
        "source",
        "message",
    ]

    def value(depth):
        kind = rng.randrange(3) if depth else 0
        if kind == 0:
            return rng.choice(
                [
                    "a.ts",
                    "",
                    "x y",
                    "indexing",
                    "\ud800",
                    "a\0",
                    1,
                    None,
                    True,
                    float("nan"),
                ]
            )
        items = [value(depth - 1) for _ in range(rng.randrange(3))]
        return items if kind == 1 else {rng.choice(keys): item for item in items}

    files = set()
    for _ in range(5000):
        reply = value(4)
        text = json.dumps(reply)
        mapping = rng.choice([{}, {}, {"results": "data[0]"}, {"path": "file.path"}])
        try:
            files.update(
                read(
                    rng.choice([reply, text, text[: rng.randrange(len(text))]]),
                    **mapping,
                )
            )
        except CallFailed as failure:
            files.add(type(failure))
    assert {"a.ts", Unreadable, NotReady, CallFailed} <= files
    assert not {"", "a\0", "\ud800"} & files


@pytest.fixture
def roots(folder):
    folder.write("copy/api/src/a b.ts", "")
    folder.write("project/shop/src/a b.ts", "")
    return Roots(folder.path / "copy/api", folder.path / "project", "shop")


@pytest.mark.parametrize(
    "result",
    [
        "src/a b.ts:1-9",
        "src/a b.ts:Cart.add",
        "src/a b.ts (lines 1-9)",
        "/srv/api/src/a b.ts#chunk-3",
        "{0}/copy/api/src/a b.ts",
        "file://{0}/copy/api/src/a%20b.ts",
        "{0}/project/shop/src/a b.ts",
        "shop/src/a b.ts",
        "../copy/api/src/a b.ts",
        "api/src/a b.ts",
        "/srv/api/src/a b.ts",
        "C:\\work\\api\\src\\a b.ts",
    ],
)
def test_paths_become_relative_to_the_corpus(folder, roots, result):
    assert roots.ranking([result.format(folder.path), "src/a b.ts"]) == ["src/a b.ts"]


def test_an_id_that_names_no_file_keeps_its_end(roots):
    assert roots.ranking(["guide.md#2", "guide.md#3"]) == ["guide.md#2", "guide.md#3"]


def test_a_path_outside_the_corpus_stays_outside(folder, roots):
    assert roots.ranking([f"{folder.path}/project/tool.ts", "/srv/b.ts"]) == [
        "/tool.ts",
        "/srv/b.ts",
    ]
