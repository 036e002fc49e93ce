"""All that knows the kinds of searcher and of target follows from one registry."""

import shutil
import sys

import pytest

from evalharness.suites.config import Config
from tests.projects import compare
from tests.support import PROJECT, Sandbox, equals, query

NEW_SEARCHER = """
    from evalharness.targets.searchers.base import Searcher, SearcherSettings


    class SuffixSearcher(SearcherSettings):
        suffix: str

        def open(self, workspace, corpus):
            return Suffix(self.suffix)


    class Suffix(Searcher):
        description = "the query with a suffix"

        def __init__(self, suffix):
            self._suffix = suffix

        def search(self, query, limit, unit):
            return [query + self._suffix]
"""
NEW_TARGET = """
    from evalharness.formats.models import RelativePath
    from evalharness.targets.external.callee import Responder, Response
    from evalharness.targets.named.calling import NamedSettings


    class CannedTarget(NamedSettings):
        canned: RelativePath

        @property
        def is_shared(self):
            return self.canned.startswith("/")

        def open(self, name, workspace):
            return Canned(workspace.root / self.canned)


    class Canned(Responder):
        description = "a file's text"

        def __init__(self, file):
            self._file = file

        def respond(self, case_id, arguments):
            return Response(self._file.read_text())
"""
NEW_LINES = {
    "_SEARCHERS = {\n": '"suffix": "searchers.suffix:SuffixSearcher",\n',
    "_NAMED_TARGETS = {\n": '"canned": "named.canned:CannedTarget",\n',
}


@pytest.fixture(scope="module")
def env(tmp_path_factory):
    """The variables that run a copy of our code, with one more kind of each."""
    copy = tmp_path_factory.mktemp("copy")
    shutil.copytree(PROJECT / "src/evalharness", copy / "evalharness")
    targets = Sandbox(copy / "evalharness/targets")
    targets.write("searchers/suffix.py", NEW_SEARCHER)
    targets.write("named/canned.py", NEW_TARGET)
    for table, line in NEW_LINES.items():
        registry = targets.read("registry.py").replace(table, table + line)
        targets.write("registry.py", registry)
    return {"PYTHONPATH": str(copy)}


def test_a_new_kind_takes_one_file_and_one_line(repo, env):
    case = {"id": "hi", "target": {"name": "bot"}, "assertions": [equals("hello")]}
    repo.write("fixtures/bot.json", {"scenarios": [case]})
    repo.write("fixtures/search.json", {"queries": [query(1, "cart", "cart")]})
    repo.write("reply.txt", "hello")
    repo.write("cart.ts", "")
    repo.freeze("fixtures/bot.json", "fixtures/search.json")
    config = 'searcher = { suffix = ".ts" }\n[targets.bot]\ncanned = "reply.txt"'
    repo.write("evalharness.toml", config)
    repo.commit()
    repo.write("reply.txt", "go away")
    bot, search = compare(repo, env=env, code=1).json["suites"]
    assert bot["cases"][0]["change"] == "regressed"
    assert search["method"]["Searcher"] == "the query with a suffix"
    assert search["cases"][0]["head"]["ranking"] == ["cart.ts"]

    repo.write("evalharness.toml", config.replace("reply", f"{repo.path}/reply"))
    repo.git("commit", "-qam", "Share one reply")
    assert "same-service" in repo.cli("compare", env=env, code=2).text


def test_new_kinds_are_in_the_messages(folder, env):
    config = """
        searcher = { suffix = 1, pth = "a" }
        targets.bot = {}
        suites.search = { file = "suite.json", searcher = {} }
    """
    folder.write("evalharness.toml", config)
    said = folder.cli("validate", env=env, code=1).text
    assert "one of `canned`, `command`, `http` and `prompt`" in said
    assert "one of `suffix`, `python`, `command`" in said
    assert "`searcher.suffix` should be text" in said
    assert "Did you mean `path`?" in said


def test_new_kinds_are_in_the_schema(folder, env):
    schema = folder.cli("schema", "config", env=env, code=0).json
    assert schema["$defs"]["CannedTarget"]["required"] == ["canned"]
    assert schema["$defs"]["SuffixSearcher"]["required"] == ["suffix"]


def test_loading_a_config_imports_no_searchers_libraries(folder):
    code = """
        import sys
        from evalharness.suites.config import Config

        Config(searcher={"python": "a:b"})
        Config(searcher={"http": "http://localhost/"})
        Config(searcher={"mcp": ["server"]})
        print(*sys.modules)
    """
    script = folder.write("load.py", code)
    loaded = set(folder.call(sys.executable, script, code=0).stdout.split())
    assert "evalharness.targets.searchers.mcp" in loaded
    heavy = {"httpx2", "http.client", "mcp", "anyio", "bm25s", "numpy", "tenacity"}
    assert loaded & heavy == set()


@pytest.mark.parametrize(
    ("searcher", "command_keys", "python_module", "is_shared"),
    [
        ({"python": "shop.search:find"}, (), "shop.search", False),
        ({"command": ["find", "{query}"]}, ("command",), None, False),
        ({"http": "http://localhost/"}, ("start",), None, True),
        ({"http": "http://localhost/", "start": ["serve"]}, ("start",), None, False),
        ({"mcp": ["serve"]}, ("mcp",), None, False),
    ],
)
def test_what_settings_say_of_their_searcher(
    searcher, command_keys, python_module, is_shared
):
    settings = Config(searcher=searcher).searcher
    assert settings.command_keys == command_keys
    assert settings.python_module == python_module
    assert settings.is_shared == is_shared


def test_without_the_sdk_an_mcp_searcher_names_the_extra(folder):
    folder.write("hiding/mcp.py", "raise ImportError")
    folder.write("suite.json", {"queries": [query(1, "cart", "cart")]})
    folder.write("evalharness.toml", 'searcher = { mcp = ["serve"] }')
    env = {"PYTHONPATH": str(folder.path / "hiding")}
    assert "its `mcp` extra" in folder.cli("run", "suite.json", env=env, code=2).text
