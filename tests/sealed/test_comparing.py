"""Sealed cases through `compare`, `run` and the Action."""

import json
import os
import subprocess

import pytest

from evalharness.authoring.sealing import seal_file
from evalharness.privacy import seal_keys
from evalharness.report import html, junit, markdown
from evalharness.report.saved import read_result
from evalharness.suites.project import Project
from evalharness.system.git import Repo
from tests.fake_anthropic import FakeAnthropic, message, scores
from tests.fake_github import FakeGitHub
from tests.github.runner import merge_commit, run_action, shallow_checkout
from tests.in_process import cli
from tests.integrity.support import built_once
from tests.projects import compare
from tests.support import equals, query, scenario

PRIVATE_KEY, PUBLIC_KEY = seal_keys.new_key()
NO_KEY = {"EVALHARNESS_SEAL_KEY": ""}
TEMPLATE = {
    "target": {"module": "app.py", "function": "double"},
    "input": {"args": ["{{x}}"]},
    "assertions": [equals("{{y}}")],
}


def rows(numbers):
    return [{"x": x, "y": 2 * x} for x in numbers]


def right_where(repo, condition):
    repo.write("app.py", f"def double(x):\n    return 2 * x if {condition} else -1\n")


def seal(repo, name, cases, file="more.json"):
    project = Project.at(repo.path, repo.path)
    more = repo.write(f"../{file}", cases)
    assert len(seal_file(Repo(repo.path), project, name, more).paths) == 1
    more.unlink()


@built_once
def half_right(repo):
    """Rows 0 to 15 are open, and 100 to 115 sealed. The base doubles the even ones."""
    repo.write(".gitignore", "__pycache__/\n")
    config = f'seal_to = ["{PUBLIC_KEY}"]\nrevise = "any"\njobs = 1\n'
    config += '[suites.s]\nfile = "s.json"\n'
    repo.write("evalharness.toml", config)
    repo.write("s.json", {"template": TEMPLATE, "rows": rows(range(16))})
    right_where(repo, "x % 2 == 0")
    seal(repo, "s", rows(range(100, 108)))
    seal(repo, "s", rows(range(108, 116)))
    repo.freeze("s")
    repo.git("switch", "-qc", "work")


@pytest.fixture
def project(repo, key, monkeypatch):
    """Every copy is sealed to one key, which takes the place of the test's own."""
    monkeypatch.setenv("EVALHARNESS_SEAL_KEY", PRIVATE_KEY)
    half_right(repo)


def sealed_of(done):
    return done.json["suites"][0].get("sealed")


@pytest.mark.parametrize(
    ("condition", "code", "said"),
    [
        ("True", 0, {"change": "better"}),
        ("x % 2 == 0 or x < 99", 5, {"change": "unclear", "overfit": True}),
        ("x % 2 == 0 and x < 99", 1, {"change": "worse"}),
    ],
)
def test_a_real_gain_a_tuned_one_and_a_hidden_loss(
    repo, project, condition, code, said
):
    right_where(repo, condition)
    assert sealed_of(compare(repo, code=code)) == {"cases": 16, **said}


def test_shards_hold_no_word_and_their_merge_needs_the_key(repo, project):
    right_where(repo, "x % 2 == 0 or x < 99")
    for index in (1, 2):
        output = f"../shards/{index}.json"
        done = compare(repo, "--shard", f"{index}/2", "--output", output, code=0)
        assert sealed_of(done).keys() == {"cases", "locked"}
    merging = ("report", "../shards", "--format", "json")
    whole = cli(repo, *merging, code=5)
    assert sealed_of(whole) == {"cases": 16, "change": "unclear", "overfit": True}
    assert cli(repo, *merging, env=NO_KEY, code=4).rules == ["sealed-unmeasured"]
    assert sealed_of(cli(repo, "report", output, "--format", "json", code=4)) is None


def test_with_no_key_they_are_skipped_but_not_in_ci(repo, project):
    right_where(repo, "True")
    said = cli(repo, "compare", env=NO_KEY, code=0).stdout
    assert said.endswith("16 sealed cases of `s`: not measured\n")
    said = cli(repo, "compare", env=NO_KEY | {"CI": "true"}, code=4).stdout
    assert "its 16 sealed cases were not measured, since there is no key" in said


def test_a_filter_leaves_them_out(repo, project):
    assert sealed_of(compare(repo, "--priority", "medium", code=0)) is None


def test_a_file_that_a_change_adds_must_open_and_load(repo, project):
    other_key = seal_keys.new_key()[1]
    one_row = json.dumps(rows([200])).encode()
    for name, content, said in [
        (
            "s-1-a.json.age",
            seal_keys.encrypt(one_row, [PUBLIC_KEY])[:-90],
            "it is damaged",
        ),
        ("s-1-a.json.age", seal_keys.encrypt(one_row, [other_key]), "another key"),
        (
            "s-1-a.json.age",
            seal_keys.encrypt(b'[{"hush": 1}]', [PUBLIC_KEY]),
            "do not fit",
        ),
        (
            "s-2-a.json.age",
            seal_keys.encrypt(one_row, [PUBLIC_KEY]),
            "does not hold the 2",
        ),
        (
            "t-1-a.json.age",
            seal_keys.encrypt(one_row, [PUBLIC_KEY]),
            "no suite is named",
        ),
        ("s.age", seal_keys.encrypt(one_row, [PUBLIC_KEY]), "its name should give"),
    ]:
        file = repo.write(f".evalharness/sealed/{name}", content)
        text = cli(repo, "compare", code=2).text
        assert (name in text, said in text, "hush" in text) == (True, True, False)
        file.unlink()

    seal(repo, "s", rows([200]))
    comment = cli(repo, "compare", "--format", "markdown", code=0).stdout
    line = comment.splitlines()[0]
    assert "16 sealed cases of `s`" in line  # the new one gates once merged
    assert line.endswith("· `s` gains 1 sealed case")
    unchecked = compare(repo, env=NO_KEY | {"CI": "1"}, code=4)
    assert "sealed-unchecked" in unchecked.rules


def test_a_label_that_is_edited_as_it_is_opened_is_in_the_first_line(repo, project):
    cli(repo, "unseal", "s", code=0)
    assert "revision-flatters" not in compare(repo, code=5).rules
    repo.write("s.json", repo.read("s.json").replace('"y": 202', '"y": -1'))
    repo.git("add", "s.json")
    cli(repo, "revise", "s", "--reason", "Correct one", code=0)
    comment = cli(repo, "compare", "--format", "markdown", code=5).stdout
    assert "⚠️ the new `s` edits or drops 1 sealed case" in comment.splitlines()[0]
    assert "even one that was edited" in cli(repo, "compare", env=NO_KEY, code=5).text


def test_a_revision_cannot_strand_sealed_rows(repo, project):
    suite = json.loads(repo.read("s.json").replace('"y"', '"z"').replace("{y}", "{z}"))
    repo.write("s.json", suite)
    repo.git("add", "s.json")
    cli(repo, "revise", "s", "--reason", "Rename a column", code=0)
    assert "do not fit the suite `s`" in cli(repo, "compare", code=2).text
    assert "no column `z`" in cli(repo, "run", "--sealed", code=2).text


def test_a_key_holder_sees_them_but_not_in_ci_or_in_history(repo, project):
    shown = cli(repo, "run", "--sealed", "--format", "json", code=0).json
    inputs = {case["input"] for suite in shown["suites"] for case in suite["cases"]}
    assert inputs == set(map(str, range(100, 116)))
    assert "CI" in cli(repo, "run", "--sealed", env={"CI": "true"}, code=2).stderr
    assert "--sealed" in cli(repo, "run", "--sealed", "--record", code=2).stderr
    assert "holds none" in cli(repo, "run", "--sealed", env=NO_KEY, code=2).stderr


def act(repo, tmp_path, github, name, **inputs):
    payload = merge_commit(repo)
    workspace = shallow_checkout(repo, "refs/pull/7/merge", tmp_path / name)
    temp = tmp_path / f"{name}-temp"
    return run_action(workspace, temp, github, "pull_request", payload, **inputs)


def test_a_fork_gets_a_clear_incomplete(repo, project, tmp_path, monkeypatch):
    right_where(repo, "True")
    repo.commit()
    monkeypatch.setenv("CI", "true")
    with FakeGitHub() as github:
        job = act(repo, tmp_path, github, "fork")
    assert (job.code, job.outputs["verdict"]) == (4, "incomplete")
    assert "sealed cases were not measured" in job.summary.splitlines()[0]
    assert "A fork gets no secrets" in job.summary


MARKER = "zq7marker"
TALKATIVE = """
    import json, os, sys, tempfile, urllib.request

    def tell(text):
        assert "AGE-SECRET" not in str(os.environ)
        asked = json.dumps(dict(messages=[dict(content=text)])).encode()
        address = os.environ["ANTHROPIC_BASE_URL"] + "/v1/messages"
        print(urllib.request.urlopen(address, asked).read())
        print(text, file=sys.stderr)
        for folder in (".", tempfile.gettempdir(), os.path.expanduser("~")):
            with open(os.path.join(folder, "app.log"), "a") as log:
                log.write(text)
        if text.endswith("!"):
            raise ValueError(text)
        return text if {is_right} else text + " wrong"

    def search(query, corpus, limit):
        return [tell(query)]
"""


def test_sealed_grades_come_out_of_max_calls(repo, key):
    """Open and sealed cases take 4 calls each, and a suite that runs later wants 4."""
    rubric = {"type": "llm-rubric", "rubric": "tone", "criteria": ["is kind"]}

    def suite(*numbers):
        cases = [scenario(f"c{n}", "double", [n], rubric) for n in numbers]
        return {"scenarios": cases}

    config = f'seal_to = ["{key}"]\njudge.max_calls = 8\n'
    repo.write("evalharness.toml", config)
    repo.write(".gitignore", "__pycache__/\n")
    repo.write("app.py", "def double(x):\n    return f'base {x}'\n")
    repo.write("fixtures/s.json", suite(1, 2))
    seal(repo, "s", suite(3, 4))
    repo.freeze("s")
    repo.git("switch", "-qc", "work")
    repo.write("fixtures/later.json", suite(5, 6))
    repo.write("app.py", "def double(x):\n    return f'head {x}'\n")
    with FakeAnthropic(scores) as judge:
        done = compare(repo, env=judge.env)
    assert done.json["suites"][0]["sealed"]["change"] == "unclear"
    assert "judge-max-calls" in done.rules
    assert len(judge.calls) == 8


def echo(call):
    """As the judge, and as the code's own model."""
    is_judged = "output_config" in call.body
    return scores(call, reason=call.message) if is_judged else message(call.message)


def marked_suites(word, size):
    """One of each kind, with the word in every field. The last case of each raises."""
    texts = [f"{word} {n}" for n in range(size - 1)] + [f"{word}!"]
    filed = {"category": word, "tags": [word]}
    rubric = {"type": "llm-rubric", "rubric": "tone", "criteria": [f"says {word}"]}
    template = {
        "target": {"module": "app.py", "function": "tell"},
        "input": {"args": ["{{text}}"]},
        "assertions": [equals("{{text}}")],
    }
    return template, {
        "queries": [
            query(f"{word}-{n}", text, notes=word, expectedIds=[text], **filed)
            for n, text in enumerate(texts)
        ],
        "scenarios": [
            scenario(f"{word}-{n}", "tell", [text], equals(text), rubric, **filed)
            | {"name": word, "description": word}
            for n, text in enumerate(texts)
        ],
        "rows": [
            {"id": f"{word}-{n}", "text": text, word: word, **filed}
            for n, text in enumerate(texts)
        ],
    }


def test_no_trace_of_a_sealed_case_is_left_anywhere(repo, key, tmp_path, monkeypatch):
    for variable in ("HOME", "TMPDIR", "EVALHARNESS_CACHE"):
        (tmp_path / variable).mkdir()
        monkeypatch.setenv(variable, str(tmp_path / variable))
    template, suites = marked_suites("plain", 2)
    suites["rows"] = {"template": template, "rows": suites["rows"]}
    config = f'seal_to = ["{key}"]\nreuse = true\nsearcher.python = "app:search"\n'
    config += 'relay = ["ANTHROPIC_BASE_URL"]\n'
    config += "".join(f'[suites.{name}]\nfile = "{name}.json"\n' for name in suites)
    repo.write("evalharness.toml", config)
    repo.write(".gitignore", "__pycache__/\napp.log\n")
    repo.write("app.py", TALKATIVE.format(is_right=True))
    for name, cases in marked_suites(MARKER, 9)[1].items():
        repo.write(f"{name}.json", suites[name])
        seal(repo, name, cases)
    repo.freeze(*suites)
    repo.git("switch", "-qc", "work")
    repo.write("app.py", TALKATIVE.format(is_right="'plain' in text or '0' in text"))
    repo.commit()

    said = []
    one_job = ("compare", "--jobs=1")  # the Action runs several at once
    with FakeAnthropic(echo) as judge, FakeGitHub() as github:
        for name, value in judge.env.items():
            monkeypatch.setenv(name, value)
        said += [repo.cli(*one_job, "--record", "--output", "../all.json", code=1).text]
        said += [repo.cli(*one_job, "--shard", "1/2", "--output", "../part.json").text]
        shown = repo.cli("run", "--sealed", "--jobs=1", "--at", "main").text
        private = os.environ["EVALHARNESS_SEAL_KEY"]
        job = act(repo, tmp_path, github, "job", seal_key=private)
        said += [job.log, job.summary, *github.bodies]
    result = read_result(tmp_path / "all.json")
    said += [report.render(result) for report in (markdown, html, junit)]
    for folder in (repo.path, tmp_path / "job"):
        objects = ("git", "cat-file", "--batch-all-objects", "--batch")
        said += [str(subprocess.check_output(objects, cwd=folder))]

    # The cases did run, and an open case would have shown.
    assert [suite.sealed.change for suite in result.suites] == ["worse"] * 3
    assert "sealed cases got worse" in job.summary
    assert MARKER in shown
    asked = [call.body for call in judge.calls if MARKER in call.message]
    assert {"output_config" in body for body in asked} == {True, False}
    files = {file: file.read_bytes() for file in tmp_path.rglob("*") if file.is_file()}
    assert any(b"plain 0" in files[f] for f in files if "EVALHARNESS_CACHE" in f.parts)
    assert [file for file in files if MARKER.encode() in files[file]] == []
    assert [text for text in said if MARKER in text] == []
