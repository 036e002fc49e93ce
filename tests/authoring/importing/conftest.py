import json
import re
import shlex
from pathlib import Path

import pytest

from evalharness.cli.main import parser_for
from evalharness.findings import InputError
from evalharness.suites.loading import load_suite

ECHO = "def f(text):\n    return text\n"


class Imported:
    """A suite as it loads, with what `import` printed."""

    def __init__(self, folder, file, text):
        self.folder = folder
        self.file = file
        self.text = text
        self.suite = load_suite(Path(file), folder.path)
        self.cases = self.suite.cases

    @property
    def rows(self):
        return self.suite.document.rows.items

    @property
    def template(self):
        return self.suite.document.template.value

    @property
    def labels(self):
        return {c.query: c.grades or list(c.expected_patterns) for c in self.cases}

    @property
    def rules(self):
        return re.findall(r"(?m)^\S+: ([a-z-]+): ", self.text)

    def each(self, key):
        """Of each row's scenario, as the template was filled in."""
        return [scenario.get(key) for scenario in self.suite.document.value]

    def said(self, rule):
        return [line for line in self.text.splitlines() if f": {rule}: " in line]

    def statuses(self, **options):
        done = self.folder.cli("run", self.file, "--format", "json", **options)
        return [case["head"]["status"] for case in done.json["suites"][0]["cases"]]


class Importer:
    """Runs the command in this process, in a folder of its own."""

    def __init__(self, folder, capsys):
        self.folder = folder
        self.capsys = capsys

    def run(self, *words):
        command, parser = parser_for("import")
        arguments = parser.parse_args(words)
        assert command.run(arguments) == 0
        return Imported(self.folder, arguments.to, self.capsys.readouterr().out)

    def queries(self, name, content=None, options="", to="new.json"):
        if content is not None:
            self.folder.write(name, content)
        if "--append" not in options:
            for old in self.folder.path.glob("new.*"):
                old.unlink()
        return self.run(name, "--to", to, *shlex.split(options))

    def dataset(self, name, content=None, app=ECHO, options="", target="app.py:f"):
        self.folder.write("app.py", app)
        return self.queries(name, content, f"--target {target} {options}", "new.yaml")

    def question(self, method, *arguments, **options):
        """What it asks, and the words of each command that it offers."""
        with pytest.raises(InputError, match="import-unclear") as caught:
            method(*arguments, **options)
        assert not list(self.folder.path.glob("new.*"))
        commands = re.findall(r"(?m)^ +evalharness import (.*)", str(caught.value))
        return str(caught.value), [shlex.split(each) for each in commands]


@pytest.fixture
def importer(folder, monkeypatch, capsys):
    monkeypatch.chdir(folder.path)
    return Importer(folder, capsys)


def json_lines(*rows):
    return "".join(json.dumps(row) + "\n" for row in rows)
