"""What `init` makes of a project's Node version, its `.env` and its TypeScript."""

import pytest
import yaml


@pytest.mark.parametrize("file", [".nvmrc", "web/.node-version"])
def test_node_is_set_up_from_its_version_file(repo, file):
    repo.write("web/package.json", "{}")
    repo.write(file, "22\n")
    repo.cli("init", "--here", cwd=repo.path / "web", code=0)
    workflow = yaml.safe_load(repo.read(".github/workflows/evals-web.yml"))
    _, setup, install, _ = workflow["jobs"]["evals-web"]["steps"]
    assert setup["uses"].startswith("actions/setup-node@")
    assert setup["with"] == {"node-version-file": file}
    assert install["run"] == "npm install"


def test_ci_is_said_to_lack_an_ignored_env_file(repo):
    repo.write(".env", "MODEL_URL=kept-private\n")
    assert "CI lacks it" not in repo.cli("init", code=0).stdout
    repo.write(".gitignore", ".env\n")
    said = repo.cli("init", code=0).stdout
    assert "CI lacks it" in said
    assert "kept-private" not in said + repo.read(".github/workflows/evals.yml")


@pytest.mark.parametrize(
    ("packages", "is_told"),
    [(["typescript"], True), (["typescript", "esbuild"], False), (["left"], False)],
)
def test_typescript_needs_esbuild(repo, packages, is_told):
    repo.write("package.json", {"devDependencies": dict.fromkeys(packages, "*")})
    said = repo.cli("init", code=0).stdout
    assert ("needs esbuild" in said) == is_told
    assert "pipx install pre-commit" in said
