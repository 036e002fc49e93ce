"""A change to a dependency is measured, or else the verdict is `incomplete`."""

import os
import shutil
import sys
import zipfile

import pytest

from evalharness.sides.dependencies import find_bumps, uninstalled_pin
from tests.projects import SUITE, changes, compare, doubling_suite
from tests.sides.test_fair_base import CONFIG, app, findings, start
from tests.support import Sandbox

USES_FACTOR = app("__import__('factor').VALUE")
needs_npm = pytest.mark.skipif(not shutil.which("npm"), reason="needs npm")


def wheel(folder, name, version, value):
    info = f"{name}-{version}.dist-info"
    files = {
        f"{name}.py": f"VALUE = {value}\n",
        f"{info}/METADATA": f"Metadata-Version: 2.1\nName: {name}\nVersion: {version}",
        f"{info}/WHEEL": "Wheel-Version: 1.0\nRoot-Is-Purelib: true\n",
        f"{info}/RECORD": "",
    }
    with zipfile.ZipFile(folder / f"{name}-{version}-py3-none-any.whl", "w") as file:
        for path, text in files.items():
            file.writestr(path, text)


@pytest.fixture
def pip(repo, folder, monkeypatch):
    """Installs into the active environment. Version 2 of `factor` is wrong."""
    for name, version, value in (("factor", 1, 2), ("factor", 2, 3), ("extra", 1, 1)):
        wheel(folder.path, name, version, value)
    venv = folder.path / "venv"
    repo.call(sys.executable, "-m", "venv", "--without-pip", venv, code=0)
    command = (sys.executable, "-m", "pip", "--python", str(venv / "bin/python"))
    folder.write("venv/bin/pip", f'#!/bin/sh\nexec {" ".join(command)} "$@"\n')
    (venv / "bin/pip").chmod(0o755)
    monkeypatch.setenv("PIP_NO_INDEX", "1")
    monkeypatch.setenv("PIP_FIND_LINKS", str(folder.path))
    monkeypatch.setenv("VIRTUAL_ENV", str(venv))
    monkeypatch.setenv("PATH", f"{venv / 'bin'}{os.pathsep}{os.environ['PATH']}")
    return lambda *names: repo.call(*command, "install", *names, code=0)


def test_a_new_version_that_breaks_the_code_is_a_regression(repo, pip):
    repo.write("requirements.txt", "factor==1\n")
    undeclared = "__import__('extra').VALUE"
    start(repo, app(f"__import__('factor').VALUE * {undeclared}"), size=1)
    repo.write("requirements.txt", "factor==2\n")
    pip("factor==2", "extra")
    done = compare(repo, code=1)
    assert (changes(done), done.rules) == ({"d1": "regressed"}, [])


def test_so_it_is_where_the_setup_installs_into_the_active_environment(repo, pip):
    repo.write("requirements.txt", "factor==1\n")
    config = 'setup = "pip install -r requirements.txt"'
    start(repo, USES_FACTOR, config=config, size=1)
    repo.write("requirements.txt", "factor==2\n")
    assert changes(compare(repo, code=1)) == {"d1": "regressed"}


def test_a_declared_package_is_never_lent_to_the_base(repo, pip):
    repo.write("requirements.txt", "extra==1\n")
    repo.write("requirements-llm.txt", "factor==1\nuninstalled\n")
    start(repo, USES_FACTOR, size=1)
    repo.write("requirements-llm.txt", "factor==2\nuninstalled\n")
    pip("factor==2")
    [shared] = findings(compare(repo, code=4), "dependencies-shared")
    assert "No module named 'factor'" in shared["message"]


def test_a_setup_that_alters_the_shared_environment_stops_the_merge(repo, pip):
    repo.write("pins", "factor==1\n")
    start(repo, USES_FACTOR, config='setup = "pip install -r pins"', size=1)
    repo.write("pins", "factor==2\n")
    [shared] = findings(compare(repo, code=4), "dependencies-shared")
    assert "replaced the base's `factor` 1" in shared["message"]


def test_what_cannot_be_installed_stops_the_merge_until_a_setup_does_it(repo, pip):
    repo.write("Pipfile", '[packages]\nfactor = "1"\n')
    start(repo, USES_FACTOR, size=1)
    repo.write("Pipfile", '[packages]\nfactor = "2"\n')
    pip("factor==1")
    compare(repo, code=0)  # the head passes every case, so no base could do better
    pip("factor==2")
    [shared] = findings(compare(repo, code=4), "dependencies-shared")
    assert "`Pipfile` changed" in shared["message"]
    own = f"{sys.executable} -m pip --python .venv/bin/python install"
    make = f"python3 -m venv --without-pip .venv && {own}"
    repo.write(CONFIG, f'setup = "{make} factor==$(tr -dc 0-9 < Pipfile)"\n')
    assert changes(compare(repo, code=1)) == {"d1": "regressed"}


@needs_npm
def test_a_package_that_installing_copies_is_installed_for_the_base(repo):
    repo.write(".npmrc", "install-links=true\noffline=true\naudit=false\n")
    repo.write("package.json", {"dependencies": {"factor": "file:factor"}})
    repo.write("factor/package.json", {"name": "factor", "version": "1.0.0"})
    repo.write("factor/index.js", "module.exports = 2;\n")
    repo.write("app.js", "exports.double = (x) => require('factor') * x;\n")
    start(repo, suite=doubling_suite("app.js", size=1), ignored="node_modules/")
    repo.call("npm", "install", "--no-package-lock", code=0)
    repo.write("factor/index.js", "module.exports = 3;\n")
    [stale] = findings(compare(repo, code=4), "dependencies-shared")
    assert "updates `factor`, but the old one is installed" in stale["message"]
    repo.write("node_modules/factor/index.js", "module.exports = 3;\n")
    assert changes(compare(repo, code=1)) == {"d1": "regressed"}


@needs_npm
def test_the_change_that_repairs_a_stale_lock_is_not_stuck(repo):
    repo.write(".npmrc", "offline=true\naudit=false\n")
    repo.write("package.json", {"dependencies": {"factor": "file:factor"}})
    repo.write("package-lock.json", {"lockfileVersion": 3, "packages": {}})
    repo.write("factor/package.json", {"name": "factor", "version": "1.0.0"})
    repo.write("app.js", "exports.double = (x) => 2;\n")  # so that a case fails
    start(repo, suite=doubling_suite("app.js", size=2), ignored="node_modules/")
    repo.call("npm", "install", code=0)
    assert "Locking anew for the base" in compare(repo, code=0).stderr


def test_a_setup_that_writes_into_the_lent_node_modules_stops_the_merge(repo):
    repo.write("schema", "2")
    config = 'setup = "cp schema node_modules/client/made"'
    source = app("open('node_modules/client/made').read()")
    start(repo, source, config=config, ignored="node_modules/", size=1)
    repo.write("node_modules/client/made", "2")
    repo.write("schema", "3")
    [shared] = findings(compare(repo, code=4), "dependencies-shared")
    assert "wrote `node_modules/client/made`" in shared["message"]


@pytest.fixture
def bumps(repo, tmp_path):
    head = Sandbox(tmp_path / "head")

    def bumps(name, old, new, code=SUITE):
        repo.write(name, old)
        head.write(name, new)
        return find_bumps(repo.path, head.path, head.path, {name}, [code])

    bumps.head = head
    return bumps


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("pyproject.toml", '[project]\nversion = "OTHER"\ndependencies = ["a==PIN"]\n'),
        ("requirements/prod.txt", "# release OTHER\na==PIN\n"),
        ("setup.py", 'setup(version="OTHER", install_requires=["a==PIN"])\n'),
        ("setup.cfg", "[metadata]\nversion=OTHER\n[options]\ninstall_requires=a==PIN"),
        ("Pipfile", '[packages]\na = "PIN"\n[scripts]\nrun = "OTHER"\n'),
        ("package.json", '{"version": "OTHER", "dependencies": {"a": "PIN"}}'),
        ("package-lock.json", '{"packages": {"": OTHER, "node_modules/a": PIN}}'),
        ("uv.lock", 'version = "OTHER"\nsource = { editable = "." }\nversion = "PIN"'),
    ],
)
def test_a_new_pin_is_a_bump_and_a_release_is_none(bumps, name, text):
    def filled(pin, other):
        return text.replace("PIN", pin).replace("OTHER", other)

    assert bumps(name, filled("1", "1"), filled("1", "2")) == []
    [bump] = bumps(name, filled("1", "1"), filled("2", "1"))
    assert (bump.folder, bump.files) == (".", [name])


def test_only_the_packages_around_the_code_count(bumps):
    change = ("api/requirements.txt", "a==1", "a==2")
    assert bumps(*change, code="web/app.py") == []
    assert [bump.folder for bump in bumps(*change, code="api/app.py")] == ["api"]


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("requirements.txt", "my_lib==PIN --hash=sha256:0"),
        ("poetry.lock", '[[package]]\nname = "my-lib"\nversion = "PIN"\n'),
        ("package-lock.json", '{"node_modules/@my/lib": {\n  "version": "PIN"}}'),
        ("pnpm-lock.yaml", "packages:\n  '@my/lib@PIN':\n"),
        ("yarn.lock", '"@my/lib@npm:^1":\n  resolution: "@my/lib@npm:PIN"\n'),
    ],
)
def test_a_pin_that_the_user_has_not_installed_is_found(repo, bumps, name, text):
    [bump] = bumps(name, text.replace("PIN", "1.0.0"), text.replace("PIN", "1.1.0"))
    for version, is_old in (("1.0.0", True), ("1.1.0", False)):
        bumps.head.write("node_modules/@my/lib/package.json", {"version": version})
        found = uninstalled_pin(bump, repo.path, bumps.head.path, {"my-lib": version})
        assert bool(found) == is_old
