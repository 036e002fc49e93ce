"""Each way to open a file, in a real Python and a real Node."""

import os
import sys

import pytest

from evalharness.sides.reads import WRITTEN, Opener, ReadLog, read_or_written
from tests.sessions import needs_node
from tests.support import PROJECT, Sandbox

STARTUP = PROJECT / "src/evalharness/sides/startup"
RUN_PYTHON = "subprocess.run([sys.executable, '-c', 'open(\"%s\")'])"
PYTHON_WAYS = [
    "open('%s')",
    "open(b'%s', 'r+b')",
    "open('folder/../%s')",
    "open('site-packages/../%s')",
    "os.symlink('%s', 'link'); open('link')",
    "os.chdir('folder'); open('../%s'); os.chdir('..')",
    "os.open('%s', os.O_RDONLY)",
    "next(pathlib.Path().glob('%s*')).read_text()",
    "shutil.copy('%s', 'copy')",
    "concurrent.futures.ThreadPoolExecutor().submit(open, '%s').result()",
    RUN_PYTHON,
]
NODE_WAYS = [
    "fs.readFileSync('%s', 'utf8')",
    "readFileSync(new URL('%s', import.meta.url))",
    "fs.readFileSync(Buffer.from('folder/../%s'))",
    "fs.openSync('%s')",
    "await promisify(fs.readFile)('%s')",
    "await readFile('%s')",
    "await (await fs.promises.open('%s', 'r+')).close()",
    "await fs.createReadStream('%s').toArray()",
    "await fs.openAsBlob('%s')",
    "fs.copyFileSync('%s', 'copy')",
    "fs.cpSync('%s', 'copy')",
    "await fs.promises.cp('%s', 'copy')",
    "createRequire(import.meta.url)('./%s')",
    "await import('./%s', { with: { type: 'json' } })",
    "await once(new Worker(`require('fs').openSync('%s')`, { eval: true }), 'exit')",
    "execFileSync('node', ['-e', `require('./%s')`])",
]
NODE_IMPORTS = """
import { execFileSync } from "node:child_process";
import { once } from "node:events";
import fs, { readFileSync } from "node:fs";
import { readFile } from "node:fs/promises";
import { createRequire } from "node:module";
import { promisify } from "node:util";
import { Worker } from "node:worker_threads";
"""


@pytest.fixture
def folder(tmp_path):
    folder = Sandbox(tmp_path.resolve() / "a (b)")
    for name in ("folder", "site-packages"):
        (folder.path / name).mkdir()
    return folder


def opened_by(folder, program, script, source):
    folder.write(script, source)
    log = ReadLog(folder.path.parent)
    env = log.added_to({"PYTHONPATH": str(STARTUP)})
    folder.call(program, folder.path / script, env=env, code=0)
    opened = log.opened()
    return {os.path.relpath(file, folder.path): opened[file] for file in opened}


def unseen(folder, program, script, imports, ways):
    """The ways that leave no trace. Each gets a file of its own."""
    files = {f"way-{number}.json": way for number, way in enumerate(ways)}
    for file in files:
        folder.write(file, {})
    lines = [way % file for file, way in files.items()]
    opened = opened_by(folder, program, script, ";\n".join([imports, *lines]))
    return [way for file, way in files.items() if file not in opened]


def test_every_way_to_read_in_python(folder):
    imports = "import concurrent.futures, os, pathlib, shutil, subprocess, sys"
    assert unseen(folder, sys.executable, "app.py", imports, PYTHON_WAYS) == []


@needs_node
def test_every_way_to_read_in_node(folder):
    assert unseen(folder, "node", "app.mjs", NODE_IMPORTS, NODE_WAYS) == []


def test_python_logs_the_line_and_neither_writes_nor_libraries(folder):
    folder.write("data.txt", "a")
    source = """
        import pathlib, pytest
        pathlib.Path("data.txt").read_text()
        open("written.txt", "w+"), open("appended.txt", "a")
    """
    opened = opened_by(folder, sys.executable, "app.py", source)
    assert opened["data.txt"] == {Opener(str(folder.path / "app.py"), 2)}
    assert not [file for file in opened if "written" in file or "appended" in file]
    assert not [file for file in opened if "pytest" in file]


def test_a_module_counts_even_if_only_its_bytecode_is_read(folder):
    folder.write("known.py", "")
    folder.call(sys.executable, "-m", "py_compile", "known.py", code=0)
    assert "known.py" in opened_by(folder, sys.executable, "app.py", "import known")


@needs_node
def test_node_logs_the_line_and_neither_writes_nor_libraries(folder):
    folder.write("data.txt", "a")
    folder.write(
        "node_modules/lib/index.js", "exports.read = require('fs').readFileSync"
    )
    source = """
        const fs = require("fs");
        require("lib").read("data.txt");
        fs.writeFileSync("written.txt", Buffer.from("a"));
    """
    opened = opened_by(folder, "node", "app.cjs", source)
    assert opened["data.txt"] == {Opener(str(folder.path / "app.cjs"), 2)}
    assert opened.keys() == {"app.cjs", "data.txt"}


def test_the_users_node_options_stay(tmp_path):
    env = ReadLog(tmp_path).added_to({"NODE_OPTIONS": "--conditions=dev"})
    assert env["NODE_OPTIONS"].endswith(" --conditions=dev")


@needs_node
def test_what_node_only_writes_is_logged_apart(folder):
    ways = (
        "fs.writeFileSync('new', '')",
        "await fs.promises.rename('new', 'a')",
        "fs.appendFileSync('b', '')",
        "await once(fs.createWriteStream('c').end(), 'close')",
    )
    read = opened_by(folder, "node", "app.mjs", ";".join([NODE_IMPORTS, *ways]))
    logged = read_or_written(folder.path.parent)
    for name in "abc":
        assert name not in read
        assert logged[folder.path / name] == {WRITTEN}
