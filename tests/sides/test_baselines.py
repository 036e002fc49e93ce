"""Each side runs its own code, however the head is installed."""

import json
import sys
import threading
import venv
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest

from tests.integrity.support import built_once
from tests.projects import (
    BROKEN,
    GOOD,
    SUITE,
    answer,
    changes,
    doubling_suite,
    maths_project,
    search_project,
)
from tests.sessions import needs_node
from tests.sides.test_fair_base import compare
from tests.support import Sandbox, query

PYPROJECT = """
[build-system]
requires = ["setuptools"]
build-backend = "setuptools.build_meta"
[project]
name = "shop"
version = "1"
scripts = { shop-search = "shop.cli:main" }
"""


def install(repo, *options):
    """With the real pip and build backend of our own environment, so no network."""
    venv.create(repo.path / ".venv", symlinks=True)
    pip = (
        sys.executable,
        "-m",
        "pip",
        "install",
        "-q",
        "--no-index",
        "--no-build-isolation",
        "--no-deps",
    )
    repo.call(
        *pip,
        "--ignore-installed",
        "--prefix",
        repo.path / ".venv",
        *options,
        ".",
        code=0,
    )
    script = repo.path / ".venv/bin/shop-search"
    script.write_text(
        script.read_text().replace(sys.executable, str(repo.path / ".venv/bin/python"))
    )


def shop_project(repo, source, entry, layout=""):
    """Both its suites run the package `shop`, which the head breaks."""
    repo.write("pyproject.toml", PYPROJECT + layout)
    repo.write(f"{source}shop/__init__.py", "\n")
    repo.write(f"{source}shop/core.py", GOOD)
    repo.write(
        f"{source}shop/cli.py",
        "from shop.core import double\ndef main():\n    print(f'file{double(2)}.py')\n",
    )
    repo.write("corpus/file4.py", "x = 1\n")
    repo.write("fixtures/search.json", {"queries": [query(1, "four", "file4")]})
    searcher = '{ command = [".venv/bin/shop-search", "{query}"] }'
    repo.write(
        "evalharness.toml",
        f'[suites.search]\nfile = "fixtures/search.json"\n'
        f'corpus = "corpus"\nsearcher = {searcher}\n',
    )
    repo.write(".gitignore", "__pycache__/\n.venv/\n*.egg-info/\nbuild/\n")
    repo.write("entry.py", entry)
    repo.write(SUITE, doubling_suite("entry.py"))
    repo.freeze("search", SUITE)
    repo.git("switch", "-qc", "work")
    repo.write(f"{source}shop/core.py", BROKEN)


@pytest.mark.parametrize("options", [["-e"], []], ids=["by path file", "regular"])
def test_an_installed_head_does_not_stand_in_for_the_base(repo, options):
    shop_project(repo, "src/", "from shop.core import double\n")
    install(repo, *options)
    done = compare(repo, code=1)
    assert changes(done, 0) == {"1": "regressed"}
    assert changes(done, 1) == {"d2": "regressed"}


def test_nor_does_one_behind_a_finder_even_if_its_folder_has_another_name(repo):
    layout = '[tool.setuptools]\npackages = ["shop", "till"]\n'
    layout += 'package-dir = { till = "code" }\n'
    repo.write("code/__init__.py", "from till.core import double\n")
    repo.write("code/core.py", GOOD)
    entry = """
        import shop.core, till

        def double(x):
            return (till if x == 3 else shop.core).double(x)
        """
    shop_project(repo, "", entry, layout)
    repo.write("code/core.py", "def double(x):\n    return 0\n")
    install(repo, "-e")
    assert list(repo.path.glob(".venv/lib/*/site-packages/__editable__*finder.py"))
    done = compare(repo, code=1)
    assert changes(done, 0) == {"1": "regressed"}
    assert changes(done, 1) == {"d2": "regressed", "d3": "regressed"}


def test_the_base_refuses_a_build_of_the_head_that_it_has_no_source_for(repo):
    maths_project(repo)
    repo.write("app.py", "from native import double\n")
    repo.commit()
    repo.git("branch", "-f", "main")
    venv.create(repo.path / ".venv", symlinks=True)
    packages = Sandbox(next(repo.path.glob(".venv/lib/*/site-packages")))
    packages.write("native.py", BROKEN)
    packages.write("native-1.dist-info/RECORD", "native.py,,\n")
    packages.write(
        "native-1.dist-info/direct_url.json",
        {"url": repo.path.as_uri(), "dir_info": {}},
    )
    base = compare(repo, code=4).json["suites"][0]["cases"][1]["base"]
    assert base["status"] == "error"
    assert "other side's" in base["reason"] + base["detail"]


def test_pythonpath_follows_the_side(repo):
    repo.write("helpers/core.py", GOOD)
    maths_project(repo)
    repo.write("app.py", "from core import double\n")
    repo.commit()
    repo.git("branch", "-f", "main")
    repo.write("helpers/core.py", BROKEN)
    assert changes(
        compare(repo, env={"PYTHONPATH": str(repo.path / "helpers")}, code=1)
    ) == {"d2": "regressed"}


def test_a_generated_version_file_is_lent(repo):
    repo.write("pkg/__init__.py", "from . import _version\n")
    maths_project(repo, "pkg/app.py")
    repo.write(".git/info/exclude", "_version.py\n")
    repo.write("pkg/_version.py", "version = '1'\n")
    repo.write("pkg/app.py", BROKEN)
    assert changes(compare(repo, code=1)) == {"d2": "regressed"}


@needs_node
def test_node_modules_are_lent_and_a_workspace_link_follows_the_side(repo):
    repo.write("package.json", {"workspaces": ["packages/*"]})
    repo.write(
        "packages/core/index.js", "exports.double = (x) => require('two') * x;\n"
    )
    repo.write("app.js", "exports.double = require('@shop/core').double;\n")
    repo.write(SUITE, doubling_suite("app.js"))
    repo.write(".gitignore", "node_modules/\n")
    repo.freeze(SUITE)
    repo.write("node_modules/two/index.js", "module.exports = 2;\n")
    (repo.path / "node_modules/@shop").mkdir()
    (repo.path / "node_modules/@shop/core").symlink_to("../../packages/core")
    repo.write(
        "packages/core/index.js",
        "exports.double = (x) => (x === 2 ? 5 : require('two') * x);\n",
    )
    done = compare(repo, code=1)
    assert (changes(done), done.rules) == ({"d2": "regressed"}, [])


def built_project(repo, source):
    repo.write(
        "evalharness.toml",
        'setup = "git rev-parse -q --verify HEAD'
        ' && mkdir -p build && cp source.txt build/app.py"\n',
    )
    repo.write(".gitignore", "build/\n")
    repo.write(source, GOOD)
    repo.write(SUITE, doubling_suite("build/app.py"))
    repo.freeze(SUITE)


def test_each_side_is_set_up_in_its_own_tree(repo):
    built_project(repo, "source.txt")
    repo.write("source.txt", BROKEN)
    assert changes(compare(repo, code=1)) == {"d2": "regressed"}
    (repo.path / "source.txt").unlink()
    head = compare(repo, code=1).json["suites"][0]["cases"][0]["head"]
    assert head["status"] == "error"
    assert head["reason"].startswith("`setup` exited with code 1, and printed: cp:")


def test_a_base_that_does_not_build_blocks_only_what_is_unknown(repo):
    built_project(repo, "misnamed.txt")
    repo.write("source.txt", GOOD)
    compare(repo, code=0)
    repo.write("source.txt", BROKEN)
    compare(repo, code=4)


def test_each_side_gets_its_own_commit_of_a_submodule(repo, tmp_path):
    library = Sandbox(tmp_path / "library")
    library.git("init", "-q")
    library.write("app.py", GOOD)
    library.commit()
    repo.git("submodule", "add", "-q", library.path, "vendor/lib")
    repo.write(SUITE, doubling_suite("vendor/lib/app.py"))
    repo.freeze(SUITE)
    library.write("app.py", BROKEN)
    library.commit()
    repo.git("submodule", "update", "-q", "--remote")
    assert changes(compare(repo, code=1)) == {"d2": "regressed"}
    repo.git("submodule", "deinit", "-f", "vendor/lib")
    assert "submodule-missing" in compare(repo, code=4).rules


def test_a_linked_worktree_and_a_sparse_checkout(repo, tmp_path):
    repo.write("lib/core.py", GOOD)
    maths_project(repo, "lib/app.py")
    repo.git("worktree", "add", "-q", "-b", "linked", tmp_path / "linked")
    linked = Sandbox(tmp_path / "linked")
    linked.write("lib/app.py", BROKEN)
    linked.commit()
    linked.git("sparse-checkout", "set", "fixtures", ".evalharness")
    assert changes(compare(linked, "--head", "HEAD", code=1)) == {"d2": "regressed"}


INDEXING_SEARCHER = """
import json, pathlib

def search(query, corpus, limit):
    index = pathlib.Path(corpus, ".index")
    if not index.exists():
        index.write_text(pathlib.Path(__file__).with_name("answers.json").read_text())
    names = json.loads(index.read_text())[query]
    return [name for name in names if pathlib.Path(corpus, name).exists()]
"""


@built_once
def indexing_project(repo, settings):
    search_project(repo, settings)
    repo.write("engine.py", INDEXING_SEARCHER)
    repo.commit()
    repo.git("branch", "-f", "main")


def test_the_head_does_not_answer_from_the_bases_index(repo):
    indexing_project(repo, "")
    answer(repo, q1=[])
    assert changes(compare(repo, code=1)) == {"1": "regressed"}
    assert not (repo.path / "corpus/.index").exists()


@pytest.mark.parametrize(("settings", "code"), [("", 0), ('corpus_from = "each"', 1)])
def test_whose_corpus_is_searched(repo, settings, code):
    indexing_project(repo, settings)
    (repo.path / "corpus/file1.py").unlink()
    compare(repo, code=code)


def test_a_corpus_that_is_not_committed_is_used_with_a_warning(repo):
    indexing_project(repo, "")
    repo.git("rm", "-rq", "--cached", "corpus")
    repo.write(".gitignore", "corpus/\n")
    repo.commit()
    repo.git("branch", "-f", "main")
    answer(repo, q1=[])
    assert compare(repo, code=1).rules == ["corpus-unpinned"]


def test_a_corpus_that_cannot_be_fetched_is_incomplete(repo, tmp_path):
    search_project(repo)
    corpus = f'{{ git = {json.dumps(str(tmp_path / "gone"))}, commit = "{"a" * 40}" }}'
    repo.write(
        "evalharness.toml", repo.read("evalharness.toml").replace('"corpus"', corpus)
    )
    repo.commit()
    repo.git("branch", "-f", "main")
    assert set(changes(compare(repo, code=4)).values()) == {"unknown"}


@pytest.mark.parametrize(
    ("searcher", "code"),
    [('"bm25"', 0), ('{ http = "http://127.0.0.1:9/?q={query}" }', 2)],
)
def test_sides_that_could_not_differ_are_pointed_out(repo, searcher, code):
    search_project(repo)
    repo.write(
        "evalharness.toml",
        repo.read("evalharness.toml").replace('{ python = "engine:search" }', searcher),
    )
    repo.commit()
    repo.git("branch", "-f", "main")
    rule = "same-service" if code else "same-searcher"
    assert rule in repo.cli("compare", code=code).text


@pytest.mark.parametrize(
    ("edit", "code"),
    [
        ("start_timeout = 5", 2),
        ('ready = "http://127.0.0.1:{port}/health"', 2),
        ('results = "results"', 2),
        ('headers = { X-Index = "next" }', 0),
        ('body = { query = "{query}", limit = "{limit}", index = "next" }', 0),
    ],
)
def test_only_another_request_tells_the_sides_of_a_running_search_apart(
    repo, running_search, edit, code
):
    search_project(repo)
    config = repo.read("evalharness.toml").replace('{ python = "engine:search" }', "%s")
    address = f'http = "http://127.0.0.1:{running_search}/"'
    repo.write("evalharness.toml", config % f"{{ {address} }}")
    repo.commit()
    repo.git("branch", "-f", "main")
    edit = edit.replace("{port}", str(running_search))
    repo.write("evalharness.toml", config % f"{{ {address}, {edit} }}")
    said = repo.cli("compare", "--approved", code=code).text
    assert ("same-service" in said) == bool(code)


class Search(BaseHTTPRequestHandler):
    """Answers query N with fileN."""

    def do_POST(self):
        asked = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        self.reply({"results": [asked["query"].replace("q", "file") + ".py"]})

    def do_GET(self):
        self.reply({"status": "ok"})

    def reply(self, value):
        self.send_response(200)
        self.end_headers()
        self.wfile.write(json.dumps(value).encode())


@pytest.fixture
def running_search():
    with HTTPServer(("127.0.0.1", 0), Search) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        yield server.server_port
        server.shutdown()
