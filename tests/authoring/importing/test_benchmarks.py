import json
import tomllib

import pytest

from evalharness.authoring.importing.labels import split_cell
from tests.in_process import cli

COMMIT = "ab" * 20


def imported(folder, name, content, *options):
    """Each query's labels, and what `import` printed."""
    folder.write(name, content)
    done = cli(folder, "import", name, "--to", "new.json", *options)
    return labels_in(folder, "new.json"), done.stdout


def labels_in(folder, file):
    queries = json.loads(folder.read(file))["queries"]
    return {each["query"]: each.get("expectedFiles") for each in queries}


def test_line_ranges_are_kept(folder):
    ranges = [{"start_line": 1, "end_line": 2}]
    shapes = {
        "text": ["src/a.py:1-2"],
        "link": ["https://github.com/org/app/blob/main/src/a.py#L1-L2"],
        "keys": [{"path": "src/a.py", **ranges[0]}],
        "pair": [{"file": "src/a.py", "lines": [1, 2]}],
        "triple": [["src/a.py", 1, 2]],
        "printed": "[{'path': 'src/a.py', 'start_line': 1, 'end_line': 2}]",
    }
    others = {
        "two": "src/a.py:3,10-12",
        "offsets": [{"path": "src/a.py", "span": [9, 90]}],
    }
    source = [{"query": text, "gold": gold} for text, gold in (shapes | others).items()]
    labels, printed = imported(folder, "set.json", source)
    assert labels == {
        **{text: ["src/a.py:1-2"] for text in shapes},
        "two": ["src/a.py"],
        "offsets": ["src/a.py"],
    }
    assert "label-changed: kept only the file of `src/a.py:3,10-12`" in printed


def test_lines_may_have_columns_of_their_own(folder):
    folder.write("code/src/a.py", "")
    table = "query,file,Start Line,End Line\nx,a.py,1,2\nx,a.py,5.0,9.0\ny,a.py,,"
    labels, _ = imported(folder, "set.csv", table, "--corpus", "code")
    assert labels == {"x": ["src/a.py:1-2", "src/a.py:5-9"], "y": ["src/a.py"]}


def test_cells_as_a_data_frame_writes_them(folder):
    table = """
        query,files,category
        two,['a.py' 'b.py'],nan
        one,"['Terms, 2024.pdf']",law
        none,nan,law
    """
    labels, printed = imported(folder, "set.csv", table, "--labels", "exact")
    assert labels == {"two": ["a.py", "b.py"], "one": ["Terms, 2024.pdf"]}
    assert "skipped: no right file for `none`" in printed
    assert "nan" not in folder.read("new.json")


@pytest.mark.parametrize(
    "cell",
    [
        "['a, b.py'\n \"it's.md\"]",
        "('a, b.py', nan, \"it's.md\")",
        "array(['a, b.py', \"it's.md\"], dtype=object)",
        '"a, b.py"; "it\'s.md"',
    ],
)
def test_quotes_hold_a_label_together(cell):
    assert split_cell(cell) == ["a, b.py", "it's.md"]


def test_a_map_settles_a_tie_in_another_list(folder):
    source = {
        "queries": [{"query": "x", "expected": ["src/a.py"]}],
        "older": [{"query": "y", "gold_files": ["s/b.py"], "target_files": ["s/c.py"]}],
    }
    chosen = ("--map", "query=query", "--map", "expected=files")
    labels, printed = imported(folder, "set.json", source, *chosen)
    assert labels == {"x": ["src/a.py"]}
    assert "case-skipped" in printed


def printed_config(done):
    return done.stdout[done.stdout.index("[suites.") :]


def test_a_folder_gives_a_suite_for_each_file_and_a_config_that_runs(folder):
    for name in ("shop", "blog"):
        queries = [{"query": word, "relevant": [f"{name}/{word}.py"]} for word in "xy"]
        folder.write(f"bench/{name}.json", queries)
        for word in "xy":
            folder.write(f"code/{name}/{name}/{word}.py", word)
    command = ("import", "bench", "--to", "fixtures/", "--corpus", "code")
    done = cli(folder, *command)
    assert labels_in(folder, "fixtures/shop.json") == {
        "x": ["shop/x.py"],
        "y": ["shop/y.py"],
    }
    folder.write("evalharness.toml", printed_config(done))
    [group] = cli(folder, "run", "bench", "--format", "json").json["groups"]
    assert group["suites"] == ["blog", "shop"]

    (folder.path / "fixtures/blog.json").unlink()
    assert "the file exists" in cli(folder, *command, code=2).text
    assert not (folder.path / "fixtures/blog.json").exists()


def test_queries_that_name_their_repository_are_split_by_it(folder):
    for number, repository in enumerate(["org/app", "org/app", "fork/app"]):
        task = {"repo": repository, "commit": COMMIT, "files": ["src/a.py"]}
        folder.write(f"tasks/{number}.yaml", {"question": f"q{number}", **task})
    merged = cli(folder, "import", "tasks", "--to", "one.json")
    assert "several repositories: `fork/app`, `org/app`" in merged.stdout

    done = cli(folder, "import", "tasks", "--to", "fixtures")
    assert list(labels_in(folder, "fixtures/app.json")) == ["q0", "q1"]
    config = tomllib.loads(printed_config(done))
    group = {"suites": ["app", "app-2"], "gate": {"metric": "ndcg10"}}
    assert config["groups"] == {"tasks": group}
    assert config["suites"]["app-2"]["corpus"] == {
        "git": "https://github.com/fork/app",
        "commit": COMMIT,
    }


def test_one_table_may_cover_several_repositories(folder):
    folder.write("set.csv", "query,files,repo\nx,src/a.py,shop\ny,src/a.py,../blog")
    cli(folder, "import", "set.csv", "--to", "new/")
    assert labels_in(folder, "new/blog.json") == {"y": ["src/a.py"]}
    assert labels_in(folder, "new/shop.json") == {"x": ["src/a.py"]}


def test_a_beir_folder_is_named_after_itself_and_needs_no_corpus(folder):
    folder.write("help/queries.jsonl", '{"_id": "1", "text": "reset my password"}\n')
    folder.write("help/qrels/test.tsv", "query-id\tcorpus-id\tscore\n1\t4983\t2\n")
    said = cli(folder, "import", "help", "--to", "fixtures/").stdout
    _advice, config = said.split(":\n\n")
    entry = {"file": "fixtures/help.json", "gate": {"metric": "ndcg10"}}
    assert tomllib.loads(config) == {"suites": {"help": entry}}


def test_a_group_with_patterns_is_not_gated_on_ndcg(folder):
    for name in ("blog", "shop"):
        folder.write(f"sets/{name}.csv", "query,files\nthe cart,cart\n")
    words = ("import", "sets", "--to", "fixtures/", "--labels", "patterns")
    assert cli(folder, *words).stdout.endswith('suites = ["blog", "shop"]\n')
