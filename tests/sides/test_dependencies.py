"""A change to a dependency is measured, or else the verdict is `incomplete`."""

import os
import re
import shutil
import venv
import zipfile

import pip
import pytest

from evalharness.sides.dependencies import find_bumps, uninstalled
from tests.projects import SUITE, changes, compare, doubling_suite
from tests.sides import quick_venv
from tests.sides.test_fair_base import CONFIG, app, findings, start
from tests.support import Sandbox

USES_FACTOR = app("__import__('factor').VALUE")
# By name and version. Version 2 of `factor` is wrong.
VALUES = {("factor", 0): 2, ("factor", 1): 2, ("factor", 2): 3, ("extra", 1): 1}
needs_npm = pytest.mark.skipif(not shutil.which("npm"), reason="needs npm")


def wheel_files(name, version):
    info = f"{name}-{version}.dist-info"
    files = {
        f"{name}.py": f"VALUE = {VALUES[name, version]}\n",
        f"{info}/METADATA": f"Metadata-Version: 2.1\nName: {name}\nVersion: {version}",
        f"{info}/WHEEL": "Wheel-Version: 1.0\nRoot-Is-Purelib: true\n",
        f"{info}/RECORD": "",
    }
    return files | {f"{info}/RECORD": "".join(f"{path},,\n" for path in files)}


@pytest.fixture
def install(folder, monkeypatch):
    """Puts a package in the active environment. The real pip finds each as a wheel."""
    for name, version in VALUES:
        wheel = folder.path / f"{name}-{version}-py3-none-any.whl"
        with zipfile.ZipFile(wheel, "w") as file:
            for path, text in wheel_files(name, version).items():
                file.writestr(path, text)
    active = folder.path / "venv"
    venv.create(active, symlinks=True)
    tools = Sandbox(folder.path / "tools").path
    (tools / "pip").symlink_to(pip.__path__[0])
    (tools / "quick_venv.py").symlink_to(quick_venv.__file__)
    quick_venv.lend_pip(active, tools)
    monkeypatch.setenv("PIP_NO_INDEX", "1")
    monkeypatch.setenv("PIP_FIND_LINKS", str(folder.path))
    monkeypatch.setenv("VIRTUAL_ENV", str(active))
    monkeypatch.setenv("PATH", f"{active / 'bin'}{os.pathsep}{os.environ['PATH']}")
    packages = Sandbox(next(active.glob("lib/*/site-packages")))

    def install(name, version):
        for old in packages.path.glob(f"{name}-*.dist-info"):
            shutil.rmtree(old)
        shutil.rmtree(packages.path / "__pycache__", ignore_errors=True)
        for path, text in wheel_files(name, version).items():
            packages.write(path, text)

    return install


def remedy(finding, requirements):
    """The config that its hint spells out, for this list of requirements."""
    lines = re.findall(r"`(\w+ = .*?)`", finding["hint"])
    return "\n".join(lines).replace("requirements.txt", requirements) + "\n"


def test_a_new_version_that_breaks_the_code_is_a_regression(repo, folder, install):
    repo.write("requirements.txt", "factor==1\n")
    undeclared = "__import__('extra').VALUE"
    start(repo, app(f"__import__('factor').VALUE * {undeclared}"), size=1)
    repo.write("requirements.txt", "factor==2\n")
    install("extra", 1)
    install("factor", 2)
    lender = next(folder.path.rglob("quick_venv.pth"))
    lending = lender.read_text()
    lender.unlink()  # for once, pip is really installed
    done = compare(repo, code=1)
    assert (changes(done), done.rules) == ({"d1": "regressed"}, [])
    lender.write_text(lending)
    install("factor", 0)  # which neither side asks for
    [stale] = findings(compare(repo, code=4), "dependencies-shared")
    assert "asks for `factor` ==2, but 0 is installed" in stale["message"]


def test_an_old_commit_runs_with_its_own_dependencies(repo, install):
    repo.write("requirements.txt", "factor==1\n")
    start(repo, USES_FACTOR, size=1)
    repo.write("requirements.txt", "factor==2\n")
    install("factor", 2)
    assert repo.cli("run", "--at", "main", "--format", "json", code=0).rules == []


def test_an_old_commit_that_cannot_install_its_own_says_so(repo):
    repo.write("Pipfile", '[packages]\nfactor = "1"\n')
    start(repo, size=1)
    repo.write("Pipfile", '[packages]\nfactor = "2"\n')
    done = repo.cli("run", "--at", "main", "--format", "json", code=0)
    [shared] = findings(done, "dependencies-shared")
    assert "`Pipfile` changed" in shared["message"]


def test_so_it_is_where_the_setup_installs_into_the_active_environment(repo, install):
    repo.write("requirements.txt", "factor==1\n")
    config = 'setup = "pip install -r requirements.txt"'
    start(repo, USES_FACTOR, config=config, size=1)
    repo.write("requirements.txt", "factor==2\n")
    assert changes(compare(repo, code=1)) == {"d1": "regressed"}


def test_a_declared_package_is_never_lent_to_the_base(repo, install):
    repo.write("requirements.txt", "extra==1\n")
    repo.write("requirements-llm.txt", "factor==1\nextra\n")
    start(repo, USES_FACTOR, ignored=".venv/", size=1)
    repo.write("requirements-llm.txt", "factor==2\nextra\n")
    install("factor", 2)
    [shared] = findings(compare(repo, code=4), "dependencies-shared")
    assert "No module named 'factor'" in shared["message"]
    install("factor", 1)  # the head has a Python of its own now
    repo.write(CONFIG, remedy(shared, "requirements-llm.txt"))
    assert changes(compare(repo, code=1)) == {"d1": "regressed"}


def test_a_setup_that_alters_the_shared_environment_stops_the_merge(repo, install):
    repo.write("pins", "factor==1\n")
    start(
        repo,
        USES_FACTOR,
        config='setup = "pip install -r pins"',
        ignored=".venv/",
        size=1,
    )
    repo.write("pins", "factor==2\n")
    [shared] = findings(compare(repo, code=4), "dependencies-shared")
    assert "replaced the base's `factor` 1" in shared["message"]
    repo.write("pins", "factor==1\n")
    repo.write(CONFIG, remedy(shared, "pins"))
    compare(repo, code=5)  # a new `python` needs approval
    repo.commit()
    repo.write("pins", "factor==2\n")
    assert changes(compare(repo, "--base", "HEAD", code=1)) == {"d1": "regressed"}


def test_what_cannot_be_installed_stops_the_merge_until_a_setup_does_it(repo, install):
    repo.write("Pipfile", '[packages]\nfactor = "1"\n')
    start(repo, USES_FACTOR, size=1)
    repo.write("Pipfile", '[packages]\nfactor = "0"\n')
    install("factor", 0)
    compare(repo, code=0)  # the head passes every case, so no base could do better
    repo.write("Pipfile", '[packages]\nfactor = "2"\n')
    install("factor", 2)
    [shared] = findings(compare(repo, code=4), "dependencies-shared")
    assert "`Pipfile` changed" in shared["message"]
    wheel = "$PIP_FIND_LINKS/factor-$(tr -dc 0-9 < Pipfile)-*.whl"
    unpack = f"python3 -m zipfile -e {wheel} .venv/lib/*/site-packages"
    repo.write(CONFIG, f'setup = "python3 -m venv --without-pip .venv && {unpack}"\n')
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


@needs_npm
def test_a_setup_that_writes_into_the_lent_node_modules_stops_the_merge(repo):
    repo.write(".npmrc", "offline=true\naudit=false\n")
    repo.write("package.json", {})
    repo.write("package-lock.json", {"lockfileVersion": 3, "packages": {}})
    repo.write("schema", "2")
    make = "mkdir -p node_modules/client && cp schema node_modules/client/made"
    config = f'setup = "{make}"'
    source = app("open('node_modules/client/made').read()")
    start(repo, source, config=config, ignored="node_modules/", size=1)
    repo.write("node_modules/client/made", "2")
    repo.write("schema", "3")
    [shared] = findings(compare(repo, code=4), "dependencies-shared")
    assert "wrote `node_modules/client/made`" in shared["message"]
    repo.write(CONFIG, f'setup = "npm ci && {make}"\n')  # as the hint says
    assert changes(compare(repo, code=1)) == {"d1": "regressed"}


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
    assert (bump.folder, bump.files) == (".", (name,))


def test_only_the_packages_around_the_code_count(bumps):
    change = ("api/requirements.txt", "a==1", "a==2")
    assert bumps(*change, code="web/app.py") == []
    assert [bump.folder for bump in bumps(*change, code="api/app.py")] == ["api"]


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("requirements.txt", "my_lib==PIN --hash=sha256:0"),
        ("requirements.txt", "my_lib[x]~=PIN \\\n  --hash=sha256:0"),
        ("requirements.txt", "my_lib==PIN; os_name!='a'\nmy_lib==1; os_name=='a'"),
        ("pyproject.toml", '[project]\ndependencies = ["my-lib>=PIN,<2"]'),
        ("pyproject.toml", '[tool.poetry.dependencies]\nmy-lib = "^PIN"'),
        ("setup.py", 'setup(install_requires=["my-lib>=PIN,<2"])'),
        ("setup.cfg", "[options]\ninstall_requires=my-lib==PIN"),
        ("Pipfile.lock", '{"my-lib": {\n "hashes": ["a"],\n "version": "==PIN"}}'),
        ("package.json", '{"dependencies": {"@my/lib": "^PIN"}}'),
        ("yarn.lock", '"@my/lib@^1", "@my/lib@1":\n  version "PIN"\n'),
        ("poetry.lock", '[[package]]\nname = "my-lib"\nversion = "PIN"\n'),
        ("package-lock.json", '{"node_modules/@my/lib": {\n  "version": "PIN"}}'),
        ("pnpm-lock.yaml", "packages:\n  '@my/lib@PIN':\n"),
        ("yarn.lock", '"@my/lib@npm:^1":\n  resolution: "@my/lib@npm:PIN"\n'),
    ],
)
def test_a_pin_that_the_user_has_not_installed_is_found(repo, bumps, name, text):
    [bump] = bumps(name, text.replace("PIN", "1.0.0"), text.replace("PIN", "1.1.0"))
    for version in ("1.0.0", "1.0.5", "1.1.0", "2.0.0"):
        bumps.head.write("node_modules/@my/lib/package.json", {"version": version})
        has = {"my-lib": version}
        lacks = uninstalled(bump, repo.path, bumps.head.path, has, is_used=True)
        assert any(lacks) == (version != "1.1.0")


@pytest.mark.parametrize(
    ("name", "old", "new", "is_needed"),
    [
        ("requirements.txt", "a", "a\nb", True),
        ("requirements.txt", "a", "a\nb==1; os_name == 'other'\n-e .", False),
        ("requirements-dev.txt", "a", "a\nb==1", False),
        ("package.json", {}, {"dependencies": {"b": "latest"}}, True),
        ("package.json", {}, {"optionalDependencies": {"b": "1"}}, False),
    ],
)
def test_a_new_package_must_be_there_if_all_need_it(
    repo, bumps, name, old, new, is_needed
):
    [bump] = bumps(name, old, new)
    trees = repo.path, bumps.head.path
    assert any(uninstalled(bump, *trees, {}, is_used=True)) == is_needed
    assert not any(uninstalled(bump, *trees, {}, is_used=False))
