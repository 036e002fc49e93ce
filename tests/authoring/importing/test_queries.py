"""Query sets, in the shapes that people keep them in."""

import json
import random

import pytest

from evalharness.findings import InputError
from evalharness.scoring.ranking.matching import hits
from tests.in_process import cli
from tests.mutations import damaged, reshaped

Q, R = "where are retries set", "parse the config"
A, B, C = "src/retry.py", "src/http/client.py", "src/config.py"
BOTH = {Q: {A: 1, B: 1}, R: {C: 1}}


def two(make):
    return [make(Q, [A, B]), make(R, [C])]


SHAPES = {
    "list.json": two(
        lambda q, files: {"question": q, "goldFiles": files, "expected_symbols": ["f"]}
    ),
    "wrapped.json": {
        "description": "d",
        "files": ["x.py"],
        "data": {"tests": two(lambda q, f: {"q": q, "expect": f})},
    },
    "by-id.json": {
        "queries": {"a": {"query": Q, "gold": [A, B]}, "b": {"query": R, "gold": C}}
    },
    "by-text.json": {Q: [A, B], R: C},
    "by-text-objects.json": {
        "metadata": {"source": "a.py"},
        "set": {Q: {"files": [A, B]}, R: {"files": [C]}},
    },
    "by-text-grades.json": {Q: {A: 1, B: 1, C: 0}, R: {C: 1}},
    "pairs.json": two(lambda q, files: [q, files]),
    "side-by-side.json": {
        "queries": {"a": Q, "b": R},
        "relevant_docs": {"a": [A, B], "b": [C]},
    },
    "parallel.json": {"questions": [Q, R], "expected": [[A, B], [C]]},
    "nested.json": two(
        lambda q, f: {
            "input": {"query": q},
            "expected": {"files": f, "keywords": ["k"]},
        }
    ),
    "objects.json": two(
        lambda q, f: {
            "text": q,
            "relevant": [{"path": p, "symbol": "f", "text": "x"} for p in f],
        }
    ),
    "prose.json": two(
        lambda q, f: {
            "query": q,
            "expected_answer": "It is in a.py there.",
            "answer": "Paris",
            "paths": f,
        }
    ),
    "results.json": two(
        lambda q, f: {
            "query": q,
            "path": "src/",
            "retrieved_files": ["x.py"],
            "target_files": f,
        }
    ),
    "symbols.json": two(
        lambda q, f: {"query": q, "expected": [f"{p}::A::{s}" for p in f for s in "fg"]}
    ),
    "only-symbols.json": two(
        lambda q, f: {"query": q, "gold_functions": [f"{p}::f" for p in f]}
    ),
    "words.json": two(
        lambda q, f: {"query": q, "expected_intent": "find", "also": ["x"], "files": f}
    ),
    "places.json": {Q: [f"{A}::retry", f"./{B}#top"], R: ["src\\config.py:load"]},
    "synonyms.json": [
        {"query": Q, "expected_files": [A, B]},
        {"question": R, "expected_file": C},
    ],
    "lines-in.json": "\n".join(
        map(json.dumps, two(lambda q, files: {"query": q, "positives": files}))
    ),
    "set.toml": "".join(
        two(lambda q, files: f"[[case]]\nquery = '{q}'\nfiles = {files}\n")
    ),
    "cell.csv": f'Query,Expected Files\n{Q},"{A}, {B}"\n{R},{C}\n',
    "literal.csv": f"query,gold\n{Q},\"['{A}', '{B}']\"\n{R},['{C}']\n",
    "spaces.tsv": f"question\tfiles\n{Q}\t{A} {B}\n{R}\t{C}\n",
    "row-a-label.csv": (
        f"qid,query,file,relevant\n1,{Q},{A},yes\n2,{R},{C},1\n"
        f"1,{Q},{B},TRUE\n2,{R},{A},no\n"
    ),
    "no-header.tsv": f"{Q}\t{A};{B}\n{R}\t{C}\n",
    "numbered.csv": f"query,file 1,file 2\n{Q},{A},{B}\n{R},{C}\n",
    "excel.csv": (
        "sep=;\r\nOur queries;;\r\n\r\nQUERY ; FILES;\r\n"
        f"{Q};{A}|{B};\r\n;;\r\n{R};{C};\r\n"
    ).encode("utf-16"),
}


# What `import` must be told of the shapes whose keys have no known name.
MAPS = {
    "wrapped.json": "--map expect=files",
    "nested.json": "--map input.query=query",
    "only-symbols.json": "--map gold_functions=files",
    "synonyms.json": "--map query=query --map question=query "
    "--map expected_files=files --map expected_file=files",
    "lines-in.json": "--map positives=files",
    "numbered.csv": "--map 'file 1=files' --map 'file 2=files'",
}


@pytest.mark.parametrize("name", SHAPES)
def test_every_shape_gives_the_same_suite(importer, name):
    if name in MAPS:
        importer.question(importer.queries, name, SHAPES[name])
    result = importer.queries(name, SHAPES[name], MAPS.get(name, ""))
    assert result.labels == BOTH
    assert set(result.rules) <= {"label-changed"}


@pytest.mark.parametrize("key", ["query", "ask"])
def test_groups_become_categories(importer, key):
    groups = {"easy": [{key: Q, "files": [A]}], "hard": [{key: R, "files": [C]}]}
    cases = importer.queries("a.json", groups, f"--map {key}=query").cases
    assert [(case.query, case.category) for case in cases] == [(Q, "easy"), (R, "hard")]


def test_no_group_is_lost(importer):
    named = [{"name": "x", "cases": [{"query": q, "files": [A]}]} for q in (Q, R)]
    assert list(importer.queries("a.json", named).labels) == [Q, R]
    by_text = {"easy": {Q: [A]}, "hard": {R: [C]}}
    assert list(importer.queries("a.json", by_text).labels) == [Q, R]
    other = {"new": [{"query": Q, "files": [A]}], "old": [{"ask": R, "hits": [C]}]}
    assert "`old`" in importer.queries("a.json", other).said("file-skipped")[0]


def test_a_folder_of_one_query_files(importer, folder):
    first = f"question: {Q}\nexpected_files: [{A}, {B}]\nwhy: Both.\ntags: [HTTP]"
    folder.write("set/retries.yaml", first)
    second = f"question: {R}\nexpected_files: [{C}]\npriority: High"
    folder.write("set/more/config.yml", second)
    folder.write("set/settings.yaml", "retries: 3")
    result = importer.queries("set")
    assert result.labels == BOTH
    assert [(c.id, c.priority, c.tags, c.notes) for c in result.cases] == [
        ("config", "high", (), ""),
        ("retries", "medium", ("http",), "Both."),
    ]
    assert result.said("file-skipped")[0].startswith("set/settings.yaml")


@pytest.mark.parametrize(
    ("written", "grades"),
    [
        ({"primary": [A], "secondary": [B, A]}, {A: 2, B: 1}),
        (
            {"gold": [{"file": A, "grade": 3}, {"file": B, "relevance": "partial"}]},
            {A: 3, B: 1},
        ),
        ({"gold": {A: "highly relevant", B: "not_relevant"}}, {A: 3}),
        ({"gold": {A: {"grade": 2}, B: ["f"]}}, {A: 2, B: 1}),
        ({"gold": [{"path": A, "correct": True}, {"path": B, "weight": 0}]}, {A: 1}),
        ({"gold": {A: 1.0, B: 0.5, C: -1}}, {A: 100, B: 50}),
        ({"gold": [[A, 2], [B, 0]]}, {A: 2}),
    ],
)
def test_grades(importer, written, grades):
    assert importer.queries("a.json", [{"query": Q, **written}]).labels == {Q: grades}


@pytest.mark.parametrize(
    "written",
    [{"files": [A], "must_not": ["tests/**", "retry.py"]}, {"files": [A, "!tests/**"]}],
)
def test_negative_labels_never_exclude_a_right_file(importer, written):
    [case] = importer.queries("a.json", [{"query": Q, **written}]).cases
    assert (case.expected, case.expected_not_patterns) == ([A], ("tests/",))


def test_a_verdict_grades_a_file_but_never_an_expected_one(importer):
    rows = f"\n{Q},{A},TRUE\n{Q},{B},FALSE"
    assert importer.queries("a.csv", f"Query,File,Correct?{rows}").labels == {Q: {A: 1}}
    result = importer.queries("b.csv", f"Query,Expected file,Correct?{rows}")
    assert result.labels == {Q: {A: 1, B: 1}}


def test_a_spreadsheet_s_untidy_cells(importer):
    table = f"id,query,file,grade\n1.0,{Q},{A},2E+00\n2.0,{R},{C},\n"
    result = importer.queries("a.csv", table)
    assert {case.id: case.grades for case in result.cases} == {"1": {A: 2}, "2": {C: 1}}
    assert result.said("label-changed")[0].startswith("a.csv:3:")


def test_a_pattern_that_the_corpus_lacks_is_shown(importer, folder):
    folder.write(A, "pass")
    source = [{"query": Q, "expectedPatterns": ["Retry", "^retry$"], "match": "all"}]
    result = importer.queries("a.json", source, "--corpus src")
    assert result.said("stale-label")[0].endswith("holds `^retry$`")
    assert result.cases[0].match == "all"


TREE = ["cmd/completions.go", "cmd/zsh_completions.go", "doc/man.go"]


@pytest.mark.parametrize("beside", [[], ["doc/"]])
def test_a_bare_name_matches_that_name_only(importer, folder, beside):
    for path in TREE:
        folder.write(f"code/{path}", "package")
    source = {Q: ["completions.go", *beside]}
    _, (look_up, *_) = importer.question(importer.queries, "a.json", source)
    [case] = importer.run(*look_up[:-1], "code").cases
    right = [path for path in TREE if hits(case, path)]
    assert right == TREE[: 1 + 2 * len(beside) : 2]


def test_a_bare_name_that_is_here_is_exact(importer, folder):
    folder.write("completions.go", "package")
    [case] = importer.queries("a.json", {Q: ["completions.go"]}).cases
    assert hits(case, "completions.go")
    assert not hits(case, "zsh_completions.go")


def test_the_user_decides_how_labels_are_read(importer):
    for kind, labels in (("exact", {"a.rs": 1}), ("patterns", ["a.rs"])):
        result = importer.queries("a.json", {R: ["a.rs"]}, f"--labels {kind}")
        assert result.labels == {R: labels}


def test_folders_words_and_globs_become_patterns(importer):
    source = {Q: ["src/http/", "retry", "**/*.effect.ts", "a/*/b.py"], R: [C]}
    result = importer.queries("a.json", source)
    assert result.labels == {Q: ["src/http/", "retry", ".effect.ts"], R: {C: 1}}
    assert "`a/*/b.py`" in result.said("label-skipped")[0]


def test_a_corpus_settles_prefixes_and_globs_and_shows_stale_labels(importer, folder):
    for path in (A, B, "src/http/retry.py"):
        folder.write(path, "pass")
    source = {Q: [A, str(folder.path / B)], R: ["http/*.py", "old/retry.py"]}
    importer.question(importer.queries, "a.json", source)  # for the absolute path
    result = importer.queries("a.json", source, "--corpus src")
    assert [case.expected for case in result.cases] == [
        ["retry.py", "http/client.py"],
        ["http/client.py", "http/retry.py", "old/retry.py"],
    ]
    assert result.said("stale-label")[0].endswith("`old/retry.py`")


QRELS = f"# judged\n1 0 {A} 1\n1 0 {B} 1\n1 0 {C} 0\n2 0 {C} 1\n"
TEXTS = {
    "topics.tsv": f"1\t{Q}\n2\t{R}\n",
    "topics.csv": f"id,text\n1,{Q}\n2,{R}\n",
    "quoted.csv": f'"1.0","{Q}"\n"2.0","{R}"\n',
    "topics.json": {"1": Q, "2": R},
    "topics.txt": f"<top>\n<num> Number: 1\n<title> {Q}\n<desc>x</top>"
    f"<top><num>2</num><title>{R}</title></top>",
}


@pytest.mark.parametrize("name", TEXTS)
def test_qrels_with_texts(importer, folder, name):
    folder.write(name, TEXTS[name])
    assert importer.queries("qrels", QRELS, f"--queries {name}").labels == BOTH


def test_qrels_without_texts(importer):
    result = importer.queries("qrels.txt", QRELS)
    assert [(case.id, case.query) for case in result.cases] == [("1", "1"), ("2", "2")]
    assert result.rules == ["no-query-text"]


def test_a_list_of_wordings_gives_a_case_each(importer):
    result = importer.queries("a.json", [{"id": "a", "questions": [Q, R], "file": A}])
    assert result.labels == {Q: {A: 1}, R: {A: 1}}


def write_beir(folder):
    folder.write(
        "set/queries.jsonl",
        json.dumps({"_id": "a", "text": Q})
        + "\n"
        + json.dumps({"_id": "b", "text": R}),
    )
    header = "query-id\tcorpus-id\tscore\n"
    folder.write("set/qrels/test.tsv", header + "a\tParis,_Texas\t2\n")
    folder.write("set/qrels/dev.tsv", header + "b\t17\t1\n")


def test_beir_takes_the_test_split_unless_told(importer, folder):
    write_beir(folder)
    assert importer.queries("set").labels == {Q: {"Paris,_Texas": 2}}
    assert importer.queries("set/qrels/dev.tsv").labels == {R: {"17": 1}}


def test_a_beir_query_that_finds_its_own_id_gets_beir_s_figure(importer, folder):
    write_beir(folder)
    importer.queries("set/qrels/dev.tsv")
    folder.write("my.run", "b Q0 b 1 2.0 x\nb Q0 17 2 1.0 x\n")
    done = folder.cli("run", "new.json", "--run-file", "my.run", "--format", "json")
    assert done.json["suites"][0]["head"]["metrics"]["ndcg10"] == 1


def test_what_is_skipped_or_renamed_is_reported_with_its_line(importer):
    source = """
        - {id: a, query: one, files: a/a.py}
        - {id: a, query: two, files: a/b.py}
        - {id: c}
    """
    result = importer.queries("a.yaml", source)
    assert [case.id for case in result.cases] == ["a", "a-2"]
    assert result.said("repeated-id")[0].startswith("a.yaml:2:")
    assert result.said("case-skipped")[0].startswith("a.yaml:3:")


@pytest.mark.parametrize(
    "encoding", ["utf-8-sig", "utf-16", "utf-16-be", "utf-32", "cp1252"]
)
def test_a_table_in_each_encoding(importer, encoding):
    result = importer.queries("a.csv", f"query,file\noù est €5,{A}\n".encode(encoding))
    assert result.cases[0].query == "où est €5"
    assert result.rules == (["encoding"] if encoding == "cp1252" else [])


@pytest.mark.parametrize(
    ("content", "said"),
    [
        ([{"query": Q, "gold_files": [A], "expected_files": [B]}], "gold_files=files"),
        ([{"query": Q, "question": R, "files": [A]}], "--map question=query"),
        ([{"query": Q, "hits": [A]}], f'hits +."{A}'),
        ([{"id": 1, "wish": Q, "expected_file": A}], "holds the query"),
        ({"q1": {"wish": Q, "files": [A]}}, "holds the query"),
        ([{"query": Q, "files": [A, "doc:12"]}], "--labels ids"),
        ([{"query": Q, "gold": {A: "relevant", B: "meh"}}], "`meh` is not a grade"),
        ({"retries": 3}, "import-unclear"),
        ([], "no-cases"),
        (f"query,file\nx,{A}\none, two,{A}\n", "a.csv:3: syntax: the row has 3"),
        (f"query,file,grade\nx,{A},great\n", "a.csv:2:.*`great`"),
        (b"PK\x03\x04", "save it as CSV"),
    ],
)
def test_what_is_unclear_is_refused(importer, content, said):
    name = "a.json" if isinstance(content, list | dict) else "a.csv"
    with pytest.raises(InputError, match=said):
        importer.queries(name, content)


def test_keys_can_be_named(importer):
    maps = "--map ask=query --map hits=files --map near=secondary --map files=skip"
    rows = [{"Ask": Q, "hits": [A], "near": B, "files": C}]
    assert importer.queries("a.json", rows, maps).labels == {Q: {A: 2, B: 1}}
    table = f"ask,hits,near,files\n{Q},{A},{B},{C}"
    assert importer.queries("a.csv", table, maps).labels == {Q: {A: 2, B: 1}}
    with pytest.raises(InputError, match="Did you mean `files`"):
        importer.queries("a.csv", table, "--map filez=files")


@pytest.mark.parametrize("to", ["new.json", "new.jsonl", "new.yaml"])
def test_each_format_keeps_awkward_text(importer, to):
    texts = ["1e3", "09", "no", "null", "a: b # c", "a\nb", "é\x85\u2028検", "'\"\x7f"]
    source = [{"id": f"{text}.", "query": text, "files": [A]} for text in texts]
    cases = importer.queries("a.json", source, to=to).cases
    assert [(case.id, case.query) for case in cases] == [(f"{t}.", t) for t in texts]


def test_damaged_sources_import_or_are_refused(importer):
    rng = random.Random(0)
    outcomes = set()
    for name, content in [*SHAPES.items(), ("qrels", QRELS)] * 8:
        if isinstance(content, list | dict):
            content = reshaped(rng, content)
        else:
            data = content.encode() if isinstance(content, str) else content
            content = damaged(rng, data)
        try:
            outcomes.add(
                bool(importer.queries(name, content, MAPS.get(name, "")).cases)
            )
        except InputError:
            outcomes.add("refused")
    assert outcomes == {True, "refused"}


def test_the_command_accounts_for_every_key_and_its_suite_runs(folder):
    folder.write("code/src/retry.py", "def set_retries(): pass")
    folder.write("a.csv", f"Question,Gold Files,Author\n{Q},retry.py,\x1b[2J\n")
    done = cli(folder, "import", "a.csv", "--to", "evals/new.yaml", "--corpus", "code")
    for said in (
        "Question    ->  query",
        "Gold Files  ->  right files",
        "Left out: `Author`",
        "Wrote 1 query",
    ):
        assert said in done.stdout
    result = cli(
        folder, "run", "evals/new.yaml", "--corpus", "code", "--format", "json"
    ).json
    assert result["suites"][0]["head"]["metrics"]["top1"] == 1


def test_the_command_overwrites_nothing_and_saves_nothing_when_it_fails(folder):
    folder.write("a.json", [{"query": Q, "files": [A], "level": "urgent"}])
    folder.write("old.json", "mine")
    assert (
        "exists" in cli(folder, "import", "a.json", "--to", "old.json", code=2).stderr
    )
    assert (
        "not-saved"
        in cli(
            folder,
            "import",
            "a.json",
            "--map",
            "level=priority",
            "--to",
            "b.json",
            code=2,
        ).stderr
    )
    assert sorted(path.name for path in folder.path.iterdir()) == ["a.json", "old.json"]
    assert folder.read("old.json") == "mine"
