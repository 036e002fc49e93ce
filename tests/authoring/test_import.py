import json
import random
from pathlib import Path

import pytest

from evalharness.authoring.importing.convert import convert
from evalharness.findings import InputError
from evalharness.scoring.ranking.matching import hits
from evalharness.suites.loading import parse_suite
from tests.mutations import damaged, reshaped

Q, R = "where are retries set", "parse the config"
A, B, C = "src/retry.py", "src/http/client.py", "src/config.py"
BOTH = {Q: {A: 1, B: 1}, R: {C: 1}}


@pytest.fixture
def imported(folder, monkeypatch):
    """Imports a source, and gives the cases as they load, with the findings by rule."""
    monkeypatch.chdir(folder.path)

    def run(name, content=None, chosen=None, **options):
        if content is not None:
            folder.write(name, content)
        conversion = convert(Path(name), chosen or {}, **options)
        suite = parse_suite(conversion.content(Path("new.json")), "new.json")
        return suite.cases, {finding.rule: finding for finding in conversion.findings}

    return run


def labels(cases):
    return {case.query: case.grades or list(case.expected_patterns) for case in cases}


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


@pytest.mark.parametrize("name", SHAPES)
def test_every_shape_gives_the_same_suite(imported, name):
    cases, findings = imported(name, SHAPES[name])
    assert labels(cases) == BOTH
    assert all(finding.severity == "note" for finding in findings.values())


@pytest.mark.parametrize(
    "groups",
    [
        {"easy": [{"query": Q, "files": [A]}], "hard": [{"query": R, "files": [C]}]},
        {"easy": {Q: [A]}, "hard": {R: [C]}},
        [
            {"name": name, "cases": [{"query": q, "files": [A]}]}
            for name, q in (("easy", Q), ("hard", R))
        ],
    ],
)
def test_groups_become_categories(imported, groups):
    cases, _ = imported("a.json", groups)
    assert [(case.query, case.category) for case in cases] == [(Q, "easy"), (R, "hard")]


def test_a_folder_of_one_query_files(imported, folder):
    folder.write(
        "set/retries.yaml",
        f"question: {Q}\nexpected_files: [{A}, {B}]\nwhy: Both.\ntags: [HTTP]",
    )
    folder.write(
        "set/more/config.yml",
        f"task_id: cfg\nquestion: {R}\nexpected_files: [{C}]\npriority: High",
    )
    folder.write("set/settings.yaml", "retries: 3")
    cases, findings = imported("set")
    assert labels(cases) == BOTH
    assert [(c.id, c.priority, c.tags, c.notes) for c in cases] == [
        ("cfg", "high", (), ""),
        ("retries", "medium", ("http",), "Both."),
    ]
    assert findings["file-skipped"].path == "set/settings.yaml"


@pytest.mark.parametrize(
    ("written", "grades"),
    [
        ({"primary": [A], "secondary": [B, A]}, {A: 2, B: 1}),
        ({"expected": {"must": [A], "acceptable": [B]}}, {A: 2, B: 1}),
        (
            {"labels": [{"file": A, "grade": 3}, {"file": B, "relevance": "partial"}]},
            {A: 3, B: 1},
        ),
        (
            {"files": [{"path": A, "primary": True}, {"path": B, "role": "secondary"}]},
            {A: 2, B: 1},
        ),
        ({"judgments": {A: "highly relevant", B: "not_relevant"}}, {A: 3}),
        (
            {"files": [{"path": A, "correct": True}, {"path": B, "expected": False}]},
            {A: 1},
        ),
        ({"files": [{"path": A, "weight": 3}, {"path": B, "weight": 0}]}, {A: 3}),
        ({"relevance": {A: 1.0, B: 0.5, C: -1}}, {A: 100, B: 50}),
    ],
)
def test_grades(imported, written, grades):
    assert labels(imported("a.json", [{"query": Q, **written}])[0]) == {Q: grades}


def test_negative_labels_never_exclude_a_right_file(imported):
    [case], findings = imported(
        "a.json", [{"query": Q, "files": [A], "must_not": ["tests/**", "retry.py"]}]
    )
    assert case.expected_not_patterns == ("tests/",)
    assert "`retry.py`" in findings["label-skipped"].message


@pytest.mark.parametrize(
    "written",
    [
        {"expect": {"top": [A], "never": ["tests/"]}},
        {"expect": A, "expect_absent": ["tests/"]},
        {"files": [A, "!tests/**"]},
    ],
)
def test_ways_to_say_what_must_not_be_found(imported, written):
    [case], _ = imported("a.json", [{"ask": Q, **written}])
    assert (case.expected, case.expected_not_patterns) == ([A], ("tests/",))


def test_a_verdict_grades_a_file_but_never_an_expected_one(imported):
    rows = f"\n{Q},{A},TRUE\n{Q},{B},FALSE"
    assert labels(imported("a.csv", f"Query,File,Correct?{rows}")[0]) == {Q: {A: 1}}
    assert labels(imported("b.csv", f"Query,Expected file,Correct?{rows}")[0]) == {
        Q: {A: 1, B: 1}
    }


def test_a_link_to_a_file_is_its_path(imported):
    cases, _ = imported(
        "a.json", {Q: [f"https://github.com/org/app/blob/main/{A}#L10"]}
    )
    assert labels(cases) == {Q: {f"{A}:10": 1}}


def test_a_pattern_that_the_corpus_lacks_is_shown(imported, folder):
    folder.write(A, "pass")
    _, findings = imported(
        "a.json", [{"query": Q, "patterns": ["Retry", "^retry$"]}], corpus=Path("src")
    )
    assert findings["stale-label"].message.endswith("contains: `^retry$`")


SUFFIXES = {Q: ["ls.rs", "scan/mod.rs"], R: ["utils.rs"]}
TREE = ["src/ls.rs", "src/utils.rs", "src/scan/mod.rs", "src/mod.rs"]


@pytest.mark.parametrize("corpus", [None, Path("code")])
def test_ends_of_paths_hit_the_right_files_alone(imported, folder, corpus):
    for path in TREE:
        folder.write(f"code/{path}", "fn")
    cases, findings = imported("a.json", SUFFIXES, corpus=corpus)
    assert [[path for path in TREE if hits(case, path)] for case in cases] == [
        TREE[:3:2],
        [TREE[1]],
    ]
    assert list(findings) == ["label-resolved" if corpus else "labels-as-patterns"]


def test_the_user_decides_how_labels_are_read(imported):
    assert labels(imported("a.json", SUFFIXES, labels="exact")[0])[R] == {"utils.rs": 1}
    assert labels(imported("b.json", {R: [C]}, labels="patterns")[0]) == {R: [C]}


def test_folders_words_and_globs_become_patterns(imported):
    cases, findings = imported(
        "a.json", {Q: ["src/http/", "retry", "**/*.effect.ts", "a/*/b.py"], R: [C]}
    )
    assert labels(cases) == {Q: ["src/http/", "retry", ".effect.ts"], R: {C: 1}}
    assert "`a/*/b.py`" in findings["label-skipped"].message


def test_a_corpus_settles_prefixes_and_globs_and_shows_stale_labels(imported, folder):
    for path in (A, B, "src/http/retry.py"):
        folder.write(path, "pass")
    source = {Q: [A, str(folder.path / B)], R: ["http/*.py", "old/retry.py"]}
    cases, findings = imported("a.json", source, corpus=Path("src"))
    assert [case.expected for case in cases] == [
        ["retry.py", "http/client.py"],
        ["http/client.py", "http/retry.py", "old/retry.py"],
    ]
    assert findings["stale-label"].message.endswith(": `old/retry.py`")


QRELS = f"# judged\n1 0 {A} 1\n1 0 {B} 1\n1 0 {C} 0\n2 0 {C} 1\n"
TEXTS = {
    "topics.tsv": f"1\t{Q}\n2\t{R}\n",
    "topics.csv": f"id,text\n1,{Q}\n2,{R}\n",
    "topics.json": {"1": Q, "2": R},
    "topics.txt": f"<top>\n<num> Number: 1\n<title> {Q}\n<desc>x</top>"
    f"<top><num>2</num><title>{R}</title></top>",
}


@pytest.mark.parametrize("name", TEXTS)
def test_qrels_with_texts(imported, folder, name):
    assert (
        labels(imported("qrels", QRELS, texts_file=folder.write(name, TEXTS[name]))[0])
        == BOTH
    )


def test_a_list_of_wordings_gives_a_case_each_with_a_warning(imported):
    cases, findings = imported("a.json", [{"id": "a", "questions": [Q, R], "file": A}])
    assert [(case.id, case.expected) for case in cases] == [("a-1", [A]), ("a-2", [A])]
    assert list(findings) == ["labels-shared"]


def test_qrels_without_texts(imported):
    cases, findings = imported("qrels.txt", QRELS)
    assert [(case.id, case.query) for case in cases] == [("1", "1"), ("2", "2")]
    assert list(findings) == ["no-query-text"]


def test_beir_takes_the_test_split_unless_told(imported, folder):
    folder.write(
        "set/queries.jsonl",
        f'{{"_id": "a", "text": "{Q}"}}\n{{"_id": "b", "text": "{R}"}}',
    )
    folder.write(
        "set/qrels/test.tsv", "query-id\tcorpus-id\tscore\na\tParis,_Texas\t2\n"
    )
    folder.write("set/qrels/dev.tsv", "query-id\tcorpus-id\tscore\nb\t17\t1\n")
    cases, findings = imported("set")
    assert (labels(cases), list(findings)) == (
        {Q: {"Paris,_Texas": 2}},
        ["split-chosen"],
    )
    assert labels(imported("set/qrels/dev.tsv")[0]) == {R: {"17": 1}}


def test_what_is_skipped_or_renamed_is_reported_with_its_line(imported):
    source = (
        "- {id: a, query: one, files: a/a.py}\n"
        "- {id: a, query: two, files: a/b.py}\n"
        "- {id: c}"
    )
    cases, findings = imported("a.yaml", source)
    assert [case.id for case in cases] == ["a", "a-2"]
    assert {rule: finding.line for rule, finding in findings.items()} == {
        "repeated-id": 2,
        "query-skipped": 3,
    }


def test_a_spreadsheet_s_untidy_cells(imported):
    cases, findings = imported(
        "a.csv", f"id,query,type,file,grade\n1.0,{Q},easy,{A},2\n2.0,{R},Easy,{C},\n"
    )
    assert [(case.id, case.category) for case in cases] == [
        ("1", "easy"),
        ("2", "easy"),
    ]
    assert findings["no-grade"].line == 3


def test_excel_s_own_encoding_is_read_with_a_warning(imported):
    cases, findings = imported("a.csv", f"query,file\ncafé,{A}\n".encode("cp1252"))
    assert (cases[0].query, list(findings)) == ("café", ["encoding"])
    assert findings["encoding"].line == 2


@pytest.mark.parametrize(
    "encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32"]
)
def test_a_table_in_unicode_is_read_with_no_warning(imported, encoding):
    cases, findings = imported("a.csv", f"query,file\noù is €5,{A}\n".encode(encoding))
    assert (cases[0].query, findings) == ("où is €5", {})


@pytest.mark.parametrize(
    ("name", "content", "said"),
    [
        (
            "a.json",
            [{"query": Q, "gold_files": [A], "expected_files": [B]}],
            "--map 'gold_files=files'",
        ),
        ("a.json", [{"query": Q, "question": R, "files": [A]}], "ambiguous-key"),
        ("a.json", [{"query": Q, "hits": [A]}], "The keys are `query`, `hits`"),
        (
            "a.json",
            [{"id": 1, "wish": Q, "expected_file": A}],
            "cannot tell which key holds the query",
        ),
        (
            "a.json",
            [{"id": 1, "wish": Q, "expected": {"files": [A]}}],
            "cannot tell which key holds the query",
        ),
        (
            "a.json",
            {"q1": {"wish": Q, "files": [A]}},
            "cannot tell which key holds the query",
        ),
        (
            "a.json",
            [{"query": Q, "gold": {A: "relevant", B: "meh"}}],
            "`meh` is not a grade",
        ),
        ("a.json", {"retries": 3}, "no-queries"),
        (
            "a.csv",
            f"query,file\nx,{A}\none, two,{A}\n",
            "a.csv:3: syntax: the row has 3 cells",
        ),
        ("a.csv", f'query,file\n"x,{A}\n', "a.csv:2: syntax"),
        (
            "a.csv",
            f"query,file,grade\nx,{A},great\n",
            "a.csv:2: invalid-value: `great` is not a grade",
        ),
        ("a.xlsx", b"PK\x03\x04", "save it as CSV"),
    ],
)
def test_what_is_unclear_is_refused(imported, name, content, said):
    with pytest.raises(InputError) as caught:
        imported(name, content)
    assert said in str(caught.value)


def test_keys_can_be_named(imported):
    chosen = {"ask": "query", "hits": "files", "near": "secondary", "files": "skip"}
    assert labels(
        imported("a.json", [{"Ask": Q, "hits": [A], "near": B, "files": C}], chosen)[0]
    ) == {Q: {A: 2, B: 1}}
    assert labels(
        imported("a.csv", f"ask,hits,near,files\n{Q},{A},{B},{C}", chosen)[0]
    ) == {Q: {A: 2, B: 1}}
    with pytest.raises(InputError, match="Did you mean `files`"):
        imported("b.json", [{"query": Q, "files": [A]}], {"filez": "files"})


@pytest.mark.parametrize("target", ["new.json", "new.jsonl", "new.yaml"])
def test_each_format_keeps_awkward_text(folder, target):
    texts = [
        "1e3",
        "09",
        "no",
        "null",
        "a: b # c",
        "line\nbreak",
        "é\x85\u2028検",
        "<<",
        "'\"",
        "\x7f",
    ]
    source = folder.write(
        "a.json", [{"id": text, "query": text, "files": [A]} for text in texts]
    )
    suite = parse_suite(convert(source, {}).content(Path(target)), target)
    assert [(case.id, case.query) for case in suite.cases] == list(
        zip(texts, texts, strict=True)
    )


def test_damaged_sources_import_or_are_refused(imported):
    rng = random.Random(0)
    outcomes = set()
    for name, content in [*SHAPES.items(), ("qrels", QRELS)] * 25:
        if isinstance(content, list | dict):
            content = reshaped(rng, content)
        else:
            content = damaged(
                rng, content.encode() if isinstance(content, str) else content
            )
        try:
            outcomes.add(bool(imported(name, content)[0]))
        except InputError:
            outcomes.add("refused")
    assert outcomes == {True, "refused"}


def test_the_command_accounts_for_every_key_and_its_suite_runs(folder):
    folder.write("code/src/retry.py", "def set_retries(): pass")
    folder.write("a.csv", f"Question,Gold Files,Author\n{Q},retry.py,\x1b[2J\n")
    done = folder.cli(
        "import", "a.csv", "--to", "evals/new.yaml", "--corpus", "code", code=0
    )
    for said in (
        "Question    ->  query",
        "Gold Files  ->  right files",
        "Skipped: `Author`",
        "Wrote 1 query",
    ):
        assert said in done.stdout
    result = folder.cli(
        "run", "evals/new.yaml", "--corpus", "code", "--format", "json", code=0
    ).json
    assert result["suites"][0]["head"]["metrics"]["top1"] == 1


def test_the_command_overwrites_nothing_and_saves_nothing_when_it_fails(folder):
    folder.write("a.json", [{"query": Q, "files": [A], "level": "urgent"}])
    folder.write("old.json", "mine")
    assert "exists" in folder.cli("import", "a.json", "--to", "old.json", code=2).stderr
    assert (
        "not-saved"
        in folder.cli(
            "import", "a.json", "--map", "level=priority", "--to", "b.json", code=2
        ).stderr
    )
    assert sorted(path.name for path in folder.path.iterdir()) == ["a.json", "old.json"]
    assert folder.read("old.json") == "mine"
