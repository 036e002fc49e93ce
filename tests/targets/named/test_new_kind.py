"""All that knows the kinds of named target follows from one registry."""

from tests.support import equals, with_new_kind

NEW_KIND = """
    from evalharness.formats.models import RelativePath
    from evalharness.targets.named.responders import Responder, Said
    from evalharness.targets.named.settings import NamedSettings


    class CannedTarget(NamedSettings):
        canned: RelativePath

        @property
        def is_shared(self):
            return self.canned.startswith("/")

        def open(self, name, workspace):
            return Canned(workspace.root / self.canned)


    class Canned(Responder):
        role = "target"
        description = "a file's text"

        def __init__(self, file):
            self._file = file

        def respond(self, case_id, arguments):
            return Said(self._file.read_text())
"""
NEW_LINE = '    "canned": "evalharness.targets.named.new_kind:CannedTarget",\n'


def test_a_new_kind_takes_one_file_and_one_line(repo, tmp_path_factory):
    env = with_new_kind(tmp_path_factory.mktemp("copy"), "named", NEW_KIND, NEW_LINE)

    def cli(*words, code):
        return repo.cli(*words, env=env, code=code)

    case = {"id": "hi", "target": {"name": "bot"}, "assertions": [equals("hello")]}
    repo.write("fixtures/bot.json", {"scenarios": [case]})
    repo.write("reply.txt", "hello")
    repo.freeze("fixtures/bot.json")
    repo.write("evalharness.toml", '[targets.bot]\ncanned = "reply.txt"')
    repo.git("add", "-A")
    repo.git("commit", "-qm", "Name the target")
    cli("compare", code=0)
    repo.write("reply.txt", "go away")
    assert "1 regressed" in cli("compare", code=1).text

    shared = f'[targets.bot]\ncanned = "{repo.path}/reply.txt"'
    repo.write("evalharness.toml", shared)
    repo.git("commit", "-qam", "Share one reply")
    assert "same-service" in cli("compare", code=2).text

    repo.write("evalharness.toml", "[targets.bot]")
    assert (
        "one of `canned`, `command`, `http` and `prompt`"
        in cli("validate", code=1).text
    )
    schema = cli("schema", "config", code=0).json
    assert schema["$defs"]["CannedTarget"]["required"] == ["canned"]
