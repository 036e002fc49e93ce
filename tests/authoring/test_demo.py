import re

from evalharness.authoring import demo
from tests import warm_cli
from tests.in_process import cli
from tests.support import PROJECT


def without_what_varies(text):
    return re.sub(r"frozen \d{4}-\d\d-\d\d", "", text)


def test_the_demo_really_blocks_and_compares_and_the_readme_shows_its_comment(
    folder, monkeypatch
):
    folder.write("evalharness.py", "raise SystemExit('It may not stand in for ours.')")
    assert folder.call(*demo._EVALHARNESS, "--version").stdout.startswith("evalharness")
    warm = [str(warm_cli.python()), "-I", "-m", "evalharness"]
    monkeypatch.setattr(demo, "_EVALHARNESS", warm)

    folder.write("gitconfig", "[commit]\ngpgsign = true\n[core]\nhooksPath = nowhere\n")
    env = {"GIT_CONFIG_GLOBAL": str(folder.path / "gitconfig")}
    shown = cli(folder, "demo", "kept", env=env).stdout
    assert "expectation-changed: case `1`" in shown
    assert "FAIL: 2 regressed, 1 fixed" in shown
    assert "APPROVAL: needs approval, since the change looks tuned" in shown
    assert "Fix the evals" not in folder.git("-C", "kept", "log")
    comment = folder.cli(
        "report", "kept/result.json", "--format", "markdown", code=1
    ).stdout
    quoted = re.findall(r"(?m)^> (.+)", (PROJECT / "README.md").read_text())
    assert len(quoted) > 8
    assert set(map(without_what_varies, quoted)) <= set(
        without_what_varies(comment).splitlines()
    )


def test_it_leaves_a_folder_that_is_in_use_alone(folder):
    folder.write("mine.txt", "mine")
    assert "new or empty" in folder.cli("demo", ".", code=2).stderr
    assert [file.name for file in folder.path.iterdir()] == ["mine.txt"]
