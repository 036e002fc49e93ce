"""The snippets in the docs are valid, and the links lead somewhere."""

import json
import re
import shlex
import shutil
import textwrap

import pytest
import yaml

from evalharness.assertions.rubrics import Rubric
from evalharness.authoring.init import templates
from evalharness.cli.main import COMMANDS, parser_for
from evalharness.suites.config import Config
from evalharness.suites.explain import validated
from evalharness.suites.loading import parse_suite
from evalharness.suites.parsing import parse_document
from tests.github.runner import ACTION
from tests.support import PROJECT, scenario

PAGES = [*PROJECT.glob("*.md"), *sorted(PROJECT.glob("docs/*.md"))]


def snippets(*languages):
    for page in PAGES:
        for block in re.finditer(
            r"(?ms)^( *)```(\w+)\n(.*?)^\1```", text := page.read_text()
        ):
            if block[2] in languages:
                line = text.count("\n", 0, block.start()) + 1
                yield pytest.param(
                    block[2], textwrap.dedent(block[3]), id=f"{page.name}:{line}"
                )


@pytest.mark.parametrize(("language", "text"), list(snippets("toml", "json", "yaml")))
def test_files(language, text):
    document = parse_document(text.encode(), f"snippet.{language}")
    value = document.value
    if language == "toml":
        validated(Config, document)
    elif "queries" in value or "scenarios" in value:
        parse_suite(text.encode(), document.path)
    elif "type" in value:
        parse_suite(
            json.dumps([scenario("a", "f", [], value)]).encode(), "snippet.json"
        )
    elif "criteria" in value and "name" in value:
        validated(Rubric, document)
    elif "repos" in value:
        ours = {
            hook["id"]
            for hook in yaml.safe_load((PROJECT / ".pre-commit-hooks.yaml").read_text())
        }
        assert {
            h["id"]
            for repo in value["repos"]
            if "evalharness" in repo["repo"]
            for h in repo["hooks"]
        } <= ours
    elif "jobs" in value:
        steps = [step for job in value["jobs"].values() for step in job["steps"]]
        used = {
            name
            for step in steps
            if "evalharness" in step.get("uses", "")
            for name in step.get("with", ())
        }
        assert used <= set(ACTION["inputs"])


@pytest.mark.parametrize(
    ("language", "text"),
    [each for each in snippets("sh") if "evalharness " in each.values[1]],
)
def test_commands(language, text):
    for line in re.findall(r"(?m)^evalharness (.*)", text.replace("\\\n", " ")):
        name, *words = shlex.split(re.split(" [>|&]", line)[0], comments=True)
        assert name in COMMANDS
        parser_for(name)[1].parse_intermixed_args(words)


@pytest.mark.skipif(
    not shutil.which("actionlint"),
    reason="actionlint is not installed; .ci/run installs it",
)
def test_workflows(repo):
    workflows = [
        each for each in snippets("yaml") if re.search(r"(?m)^jobs:", each.values[1])
    ]
    assert workflows
    for each in workflows:
        repo.write(f".github/workflows/{each.id.replace(':', '-')}.yml", each.values[1])
    repo.call("actionlint", code=0)


def pull_request_workflows():
    texts = {each.id: each.values[1] for each in snippets("yaml")}
    for file in PROJECT.glob(".github/workflows/*.yml"):
        texts[file.name] = file.read_text()
    texts["init"] = templates.workflow(
        PROJECT, PROJECT, "", "evals", "org/evalharness@v1"
    )
    for name, text in texts.items():
        workflow = yaml.load(text, yaml.BaseLoader)  # which keeps `on` as text
        if "jobs" in workflow and "pull_request" in str(workflow["on"]):
            yield pytest.param(workflow, id=name)


@pytest.mark.parametrize("workflow", list(pull_request_workflows()))
def test_a_new_base_branch_runs_every_job_again(workflow):
    events = workflow["on"]
    trigger = events.get("pull_request") or events["pull_request_target"]
    assert set(trigger["types"]) == {"opened", "reopened", "synchronize", "edited"}
    # GitHub counts a skipped job as passed.
    for job in workflow["jobs"].values():
        assert job.get("if", "always()") == "always()"


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links(page):
    for file, _, anchor in (
        link.partition("#")
        for link in re.findall(r"\]\((?!https?:)([^)\s]+)\)", page.read_text())
    ):
        target = page.parent / file if file else page
        assert target.exists()
        if anchor:
            headings = re.findall(r"(?m)^#+ (.*)", target.read_text())
            assert anchor in [
                re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-")
                for heading in headings
            ]


def test_the_readme_lists_every_page():
    readme = (PROJECT / "README.md").read_text()
    assert [
        page.name
        for page in PROJECT.glob("docs/*.md")
        if f"(docs/{page.name})" not in readme
    ] == []


def test_no_recipe_could_commit_an_unignored_secret():
    recipes = [each.values[1] for each in snippets("sh")]
    adding = re.findall(r"(?m)^[^#\n]*?git add ([^&#\n]*)", "".join(recipes))
    assert adding
    assert {"-A", "--all", "."}.isdisjoint(" ".join(adding).split())
