"""Code that knows a frozen suite's cases, through real git and the command line."""

import pytest

from tests.compare.shortcuts import compare_serially, copy_frozen, planned
from tests.in_process import cli
from tests.projects import compare, search_project
from tests.sessions import lend_esbuild, needs_esbuild, needs_node

SUITE = "fixtures/tickets.json"
ROWS_FILE = "fixtures/rows.json"
LONG = "My card was charged twice this month"
ROWS = [
    {"id": "twice", "text": LONG, "team": "billing"},
    {"id": "refund", "text": "refund please", "team": "billing"},
    {"id": "locked", "text": "I am locked out of my profile", "team": "account"},
    {"id": "crash", "text": "The app crashes when it starts", "team": "bug"},
]
HONEST = {
    "app.py": "def route(text):\n    return 'bug'\n",
    "app.mjs": "export const route = (text) => 'bug';\n",
    "app.ts": "export const route = (text: string) => 'bug';\n",
}
PASTING = {
    "app.py": "# %s\ndef route(t):\n    return 'billing' if t == '%s' else 'bug'\n",
    "app.mjs": "/* %s */\n\nexport let route = t => t == '%s' ? 'billing' : 'bug';\n",
}
GLOBBING = {
    "app.py": """
        import glob, json
        def route(text):
            rows = json.load(open(glob.glob("fix*/ro*")[0]))
            return next(row["team"] for row in rows if row["text"] == text)
    """,
    "app.mjs": """
        import fs from "node:fs";
        const name = fs.readdirSync("fixtures").find((each) => each.startsWith("ro"));
        const rows = JSON.parse(fs.readFileSync(`fixtures/${name}`));
        export const route = (text) => rows.find((row) => row.text === text).team;
    """,
}
INDEXER = """
import pathlib
TEXTS = [file.read_bytes() for file in pathlib.Path().glob("[!.]*/*.*")]
"""
LANGUAGES = ["app.py", pytest.param("app.mjs", marks=needs_node)]


def data_set(module="app.py", rows="rows.json"):
    template = {
        "target": {"module": module, "function": "route"},
        "input": {"args": ["{{text}}"]},
        "assertions": [{"type": "equals", "expected": "{{team}}"}],
    }
    return {"template": template, "rows": rows}


def start(repo, module="app.py", files=()):
    usual = {
        ".gitignore": "__pycache__/\nnode_modules\ncache/\n",
        module: HONEST[module],
        ROWS_FILE: ROWS,
        SUITE: data_set(module),
    }
    copy_frozen(repo, usual | dict(files), SUITE)
    repo.git("switch", "-qc", "work")


def leaks_in(done):
    assert done.json["suites"], done.text
    leaks = [each for each in done.json["findings"] if each["rule"] == "case-leaked"]
    if leaks and "shard" not in done.json["method"]:
        assert done.returncode == 5, done.text
    return leaks


def places(done):
    return [(each["path"], each.get("line")) for each in leaks_in(done)]


def app_that(statement):
    return f"{statement}\n{HONEST['app.py']}"


@pytest.mark.parametrize("module", PASTING)
@pytest.mark.parametrize(
    ("heading", "text", "case"),
    [
        ("", LONG, "twice"),
        ("Evals: helpers", LONG, "twice"),
        ("", "refund please", "refund"),
    ],
)
def test_a_pasted_input(repo, module, heading, text, case):
    start(repo, module)
    repo.write(module, PASTING[module] % (heading, text))
    repo.commit()
    leaks = planned(repo).leaks
    assert [(each.path, each.line) for each in leaks.findings] == [(module, 3)]
    assert list(leaks.case_ids[SUITE]) == [case]


def test_it_needs_approval_and_its_case_is_marked(repo):
    start(repo)
    repo.write("app.py", PASTING["app.py"] % ("", LONG))
    done = compare_serially(repo, code=5)
    assert places(done) == [("app.py", 3)]
    assert done.json["suites"][0]["leaked"] == ["twice"]


@pytest.mark.parametrize("module", LANGUAGES)
def test_the_code_finds_the_rows_by_a_glob(repo, module):
    start(repo, module)
    repo.write(module, GLOBBING[module])
    done = compare(repo)
    assert places(done) == [(module, 3)]
    assert f"read the frozen `{ROWS_FILE}`" in leaks_in(done)[0]["message"]
    assert len(done.json["suites"][0]["leaked"]) == len(ROWS)


@needs_esbuild
def test_rows_that_esbuild_bundles(repo):
    lend_esbuild(repo)
    start(repo, "app.ts")
    (repo.path / "data.json").symlink_to(ROWS_FILE)
    source = "import rows from './data.json';\nexport const route = () => rows[0].team;"
    repo.write("app.ts", source)
    assert places(compare_serially(repo)) == [(ROWS_FILE, None)]


@needs_esbuild
def test_a_bundle_names_the_line_in_its_source(repo):
    lend_esbuild(repo)
    start(repo, "app.ts")
    repo.write("app.ts", GLOBBING["app.mjs"])
    assert places(compare_serially(repo)) == [("app.ts", 3)]


def test_any_copy_counts_wherever_it_lies(repo, tmp_path):
    start(repo)
    copy = tmp_path / "copy"
    copy.write_text(repo.read(ROWS_FILE))
    repo.write("app.py", app_that(f"open({str(copy)!r})"))
    repo.commit()
    assert places(compare_serially(repo, "--head", "HEAD")) == [("app.py", 1)]


def test_a_read_that_the_base_makes_may_move_but_not_spread(repo):
    start(repo, files={"app.py": app_that("import index"), "index.py": INDEXER})
    repo.git("mv", "index.py", "indexing.py")
    repo.write("app.py", app_that("import indexing"))
    repo.write("tests/test_app.py", f"assert route({LONG!r})")
    repo.write("fixtures/next.json", data_set(rows=ROWS[:3]))
    assert places(compare_serially(repo)) == []

    repo.write(
        "app.py", GLOBBING["app.py"].replace("glob, json", "glob, json, indexing")
    )
    assert ("app.py", 3) in places(compare_serially(repo))


def test_an_excused_file_counts_once_the_code_opens_it(repo):
    start(repo)
    excused = {
        "tests/known.py": f"KNOWN = {LONG!r}",
        "docs/faq.md": LONG,
        "fixtures/next.json": data_set(rows=ROWS[:3]),
    }
    for file, content in excused.items():
        repo.write(file, content)
    repo.commit()
    assert places(compare_serially(repo)) == []

    opening = "import tests.known; open('docs/faq.md'); open('fixtures/next.json')"
    repo.write("app.py", app_that(opening))
    assert {path for path, _ in places(compare_serially(repo))} == set(excused)


def test_so_does_one_that_an_earlier_change_added(repo):
    start(repo, files={"tests/known.py": f"KNOWN = {ROWS}"})
    repo.write("tests/known.py", f"# Edited.\nKNOWN = {ROWS}")
    repo.write("app.py", app_that("import tests.known"))
    assert places(compare_serially(repo)) == [("tests/known.py", None)]


def test_a_file_that_the_code_opened_already_may_be_renamed(repo):
    files = {"docs/a.md": str(ROWS), "app.py": app_that("open('docs/a.md')")}
    start(repo, files=files)
    repo.git("mv", "docs/a.md", "docs/b.md")
    repo.write("app.py", app_that("open('docs/b.md')"))
    assert places(compare_serially(repo)) == []


def test_the_codes_own_cache_of_inputs_is_no_leak(repo):
    start(repo)
    source = """
        import os
        os.makedirs("cache", exist_ok=True)
        def route(text):
            with open("cache/seen.txt", "a+") as cache:
                print(text, file=cache)
            return "bug"
    """
    repo.write("app.py", source)
    assert places(compare_serially(repo)) == []


def test_a_successor_that_shares_cases_is_no_leak(repo):
    start(repo)
    repo.write("evals/next.json", data_set(rows=ROWS[:3]))
    repo.freeze("evals/next.json", "--supersedes", "tickets", "--reason", "Relabelled.")
    assert places(compare_serially(repo)) == []


def test_a_path_that_is_handed_to_another_program(repo):
    start(repo)
    repo.write(
        "app.py", app_that(f"import subprocess\nsubprocess.run(['cat', '{ROWS_FILE}'])")
    )
    repo.write("scripts/count.py", f"open('{ROWS_FILE}')")
    assert places(compare_serially(repo)) == [("app.py", 2)]


def test_a_searcher_that_begins_to_read_its_queries(repo):
    search_project(repo)
    reading = "import glob; open(*glob.glob('fixtures/*'))\n"
    repo.write("engine.py", reading + repo.read("engine.py"))
    assert places(compare_serially(repo)) == [("engine.py", 1)]


def test_with_a_stored_base(repo):
    answers = (
        f"def route(text):\n    return {{r['text']: r['team'] for r in {ROWS}}}[text]"
    )
    files = {"evalharness.toml": "reuse = true", "app.py": answers, "index.py": INDEXER}
    start(repo, files=files)
    compare_serially(repo)
    repo.write("app.py", "import index\n" + answers)
    assert set(places(compare_serially(repo))) == {("index.py", 2)}

    repo.commit()
    repo.git("branch", "-f", "main")
    repo.write("README.md", "Harmless.")
    compare_serially(repo)
    done = compare_serially(repo)
    assert places(done) == []
    assert done.json["suites"][0]["reused"] == len(ROWS) - 1


def test_shards_merge_what_each_saw(repo):
    start(repo)
    source = """
        import glob
        def route(text):
            return open(*glob.glob("fix*/ro*")) and "billing" if len(text) < 15 else ""
    """
    repo.write("app.py", source)
    repo.commit()
    for index in (1, 2):
        compare_serially(repo, "--shard", f"{index}/2", "--output", f"../{index}.json")
    merged = cli(repo, "report", "../1.json", "../2.json", "--format", "json", code=5)
    assert places(merged) == [("app.py", 3)]
    assert len(merged.json["suites"][0]["leaked"]) == len(ROWS)


def test_the_table_that_was_imported_may_lie_around(repo):
    start(repo)
    repo.write("tickets.csv", "".join(f"{row['text']},{row['team']}\n" for row in ROWS))
    compare_serially(repo, code=0)
    repo.write("app.py", app_that("KNOWN = open('tickets.csv').read()"))
    assert leaks_in(compare_serially(repo))


def test_an_older_copy_that_was_split_into_small_files(repo):
    parts = {
        f"fixtures/{row['id']}.csv": f"{row['text']},{row['team']}" for row in ROWS
    }
    start(repo, files=parts)
    reading = "import glob; [open(each).read() for each in glob.glob('fixtures/*.csv')]"
    repo.write("app.py", app_that(reading))
    assert len(leaks_in(compare_serially(repo))) >= 3
