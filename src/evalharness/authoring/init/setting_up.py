"""Writes what a repository lacks, and overwrites nothing."""

import re
import textwrap
from collections.abc import Iterator
from importlib.resources import files
from pathlib import Path

from evalharness.authoring.init import hook_config, templates
from evalharness.authoring.init.origin import Origin, find_origin
from evalharness.files import CONFIG_FILE, decode, read_bytes, save
from evalharness.git import Repo
from evalharness.integrity.records import read_records
from evalharness.suites.project import Project

_PACKAGE_WARNING = """\
         setuptools takes fixtures/ for a package, which breaks `pip install .`. Add to pyproject.toml:
           [tool.setuptools.packages.find]
           include = ["your_package*"]"""


def set_up(start: Path, *, here: bool, rubrics: bool) -> Iterator[str]:
    """Yields a line for each thing that it did or left."""
    repo = Repo.require(start)
    project = (
        Project.at(start.resolve(), repo.top) if here else Project.find(start, repo)
    )
    origin = find_origin()
    frozen = read_records(project.root, project.prefix).files()
    entries = project.entries(frozen)
    wanted = {
        CONFIG_FILE: templates.CONFIG,
        **({} if entries else templates.starter(project.root)),
    }
    if rubrics:
        starters = sorted(
            files("evalharness.authoring").joinpath("rubrics").iterdir(), key=str
        )
        wanted |= {f"rubrics/{file.name}": file.read_text("utf-8") for file in starters}
    for name, content in wanted.items():
        yield _create(project, project.root / name, content)
    if not entries and templates.guesses_packages(project.root):
        yield _PACKAGE_WARNING
    folder = project.prefix.rstrip("/")
    job = "-".join(["evals", *re.findall("[a-z0-9]+", folder.lower())])
    workflow = templates.workflow(project.root, folder, job, origin.action)
    yield _create(project, repo.top / ".github" / "workflows" / f"{job}.yml", workflow)
    yield from _add_hooks(repo.top / hook_config.FILE, origin)
    if frozen:
        return
    suite = entries[0].settings.file if entries else "fixtures/starter.yaml"
    yield textwrap.dedent(f"""
        Next:
          evalharness run        # score the suites
          pre-commit install     # switch the hooks on
        Once a suite holds your own cases, commit it and make it gate:
          evalharness freeze {suite}""")


def _create(project: Project, path: Path, content: str) -> str:
    if path.exists() or path.is_symlink():
        return f"kept     {project.show(path)}"
    save(path, content)
    return f"created  {project.show(path)}"


def _add_hooks(path: Path, origin: Origin) -> Iterator[str]:
    data = read_bytes(path, path.name) if path.exists() else b""
    text = decode(data, path.name)
    if re.search(r"^[^#\n]*\bid:\s*[\"']?evalharness-verify", text, re.M):
        yield f"kept     {path.name}"
        return
    entry = templates.hook_entry(origin.url, origin.revision)
    merged = hook_config.with_entry(text, entry)
    if merged is None:
        yield f"kept     {path.name}, which could not be added to safely. Put this under `repos:`:\n\n{entry}"
        return
    save(path, merged.replace("\n", "\r\n") if b"\r\n" in data else merged)
    yield f"{'added to' if data else 'created '} {path.name}"
    if origin.is_local:
        yield f"         Its `repo` is {origin.url}. Give it an address that your team can reach."
