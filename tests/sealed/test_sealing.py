"""`seal` and `unseal` lose nothing, and `verify` protects what they write."""

import json
import os
import shlex
import shutil
import stat
from collections import Counter

import pytest

from evalharness.authoring import sealing
from evalharness.findings import InputError
from evalharness.integrity.sealed_files import sealed_files
from evalharness.integrity.verify import verify
from evalharness.plan.plans import Plan
from evalharness.plan.sealed import sealed_plans
from evalharness.privacy import seal_keys
from evalharness.privacy.masking import mask
from evalharness.suites.project import Project
from evalharness.system.git import Repo
from tests.support import equals, query, scenario

TEMPLATE = {
    "target": {"module": "app.py", "function": "f"},
    "input": {"args": ["{{text}}"]},
    "assertions": [equals("{{label}}")],
}
TEXTS = [f'Where, "oh" where\nis my café order number {n}' for n in range(12)]
CATEGORIES = ["a"] * 8 + ["b"] * 4
PAIRS = list(enumerate(zip(TEXTS, CATEGORIES, strict=True)))
ROWS = [{"text": text, "label": f" {n} ", "category": c} for n, (text, c) in PAIRS]
QUERIES = [query(n, text, "x", "y", category=c) for n, (text, c) in PAIRS]
SCENARIOS = [scenario(f"s{n}", "f", [text], category=c) for n, (text, c) in PAIRS]


def table(delimiter):
    lines = [ROWS[0].keys(), *(row.values() for row in ROWS)]
    quoted = [['"' + c.replace('"', '""') + '"' for c in line] for line in lines]
    return "".join(delimiter.join(line) + "\r\n" for line in quoted)


def with_rows(name, content):
    return {"s.json": {"template": TEMPLATE, "rows": name}, name: content}


def lines(items):
    return "".join(json.dumps(item) + "\n" for item in items)


SUITES = {
    "queries": {"s.json": {"match": "all", "queries": QUERIES}},
    "lines": {"s.jsonl": lines(QUERIES)},
    "scenarios": {"s.yaml": {"scenarios": SCENARIOS}},
    "inline rows": {"s.yaml": {"template": TEMPLATE, "rows": ROWS}},
    "a spreadsheet": with_rows("r.csv", ("Title;;\r\n" + table(";")).encode("cp1252")),
    "tabs": with_rows("r.tsv", table("\t").encode("utf-16")),
    "rows as lines": with_rows("r.jsonl", lines(ROWS)),
}


def start(repo, key, files, config=""):
    for name, content in files.items():
        repo.write(name, content)
    entry = f'[suites.s]\nfile = "{next(iter(files))}"\n'
    repo.write("evalharness.toml", f'seal_to = ["{key}"]\n{config}\n{entry}')


def opened(repo):
    return Repo(repo.path), Project.at(repo.path, repo.path)


def cases_of(repo):
    """The open ones, and the sealed ones."""
    _, project = opened(repo)
    plan = Plan.of(project, project.entries({})[0])
    sealed = sealed_plans(plan, sealed_files(repo.path, ""), repo.path)
    return list(plan.cases), [case for each in sealed for case in each.cases]


def by_id(cases):
    return sorted(cases, key=lambda case: case.id)


def seal(repo, cases, name="more.json"):
    return sealing.seal_file(*opened(repo), "s", repo.write(f"../{name}", cases))


@pytest.mark.parametrize("kind", SUITES)
def test_a_split_is_even_and_can_be_taken_back(repo, key, kind):
    start(repo, key, SUITES[kind])
    repo.git("add", ".")
    before, _ = cases_of(repo)
    assert sealing.seal_share(*opened(repo), "s", 0.25).warnings == []
    kept, sealed = cases_of(repo)
    assert Counter(case.category for case in sealed) == {"a": 2, "b": 1}
    assert by_id(kept + sealed) == by_id(before)
    assert repo.git("diff", "--name-only") == ""  # or a commit would take all cases

    assert sealing.unseal(*opened(repo), "s").cases == 3
    now, sealed = cases_of(repo)
    assert (by_id(now), sealed) == (by_id(before), [])


def test_a_split_is_even_in_each_label(repo, key):
    rows = [{"text": f"row {n}", "label": f"label {n % 8}"} for n in range(64)]
    start(repo, key, {"s.json": {"template": TEMPLATE, "rows": rows}})
    sealing.seal_share(*opened(repo), "s", 0.5)
    kept = json.loads(repo.read("s.json"))["rows"]
    assert list(Counter(row["label"] for row in kept).values()) == [4] * 8


@pytest.mark.parametrize(
    ("private", "said"),
    [
        ("", "holds none"),
        ("/home/me/evals.key", "should hold a key"),
        (seal_keys.new_key()[0], "sealed to another key"),
    ],
    ids=["none", "a path", "another"],
)
def test_a_split_needs_the_key_that_opens_it(repo, key, monkeypatch, private, said):
    start(repo, key, SUITES["queries"])
    before = repo.read("s.json")
    monkeypatch.setenv("EVALHARNESS_SEAL_KEY", private)
    with pytest.raises(InputError, match=said):
        sealing.seal_share(*opened(repo), "s", 0.5)
    assert (repo.read("s.json"), sealed_files(repo.path, "")) == (before, [])


@pytest.mark.parametrize("step", ["write_all_or_nothing", "save", "_stage"])
def test_an_interrupted_split_loses_no_case(repo, key, monkeypatch, step):
    def interrupt(*_args, **_keywords):
        raise KeyboardInterrupt

    start(repo, key, SUITES["a spreadsheet"])
    before, _ = cases_of(repo)
    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):  # noqa: PT012
        patch.setattr(sealing, step, interrupt)
        sealing.seal_share(*opened(repo), "s", 0.5)
    kept, sealed = cases_of(repo)
    assert by_id(kept + sealed) == by_id(before)


def test_cases_are_sealed_with_no_key_and_take_the_suites_match(repo, key, monkeypatch):
    start(repo, key, {"s.json": {"match": "all", "queries": QUERIES[:1]}})
    with monkeypatch.context() as patch:
        patch.delenv("EVALHARNESS_SEAL_KEY")
        for _ in range(2):  # the same cases count once
            seal(repo, [QUERIES[1] | {"id": 0}])
    assert [case.match for case in cases_of(repo)[1]] == ["all"]
    sealing.unseal(*opened(repo), "s")
    assert [case.id for case in cases_of(repo)[0]] == ["0", "0-2"]


SCORED = {"type": "score", "name": "size", "scorer": "scorers.py:size"}


@pytest.mark.parametrize(
    ("kind", "more", "said"),
    [
        (
            "queries",
            [query(99, TEXTS[3].upper(), "z")],
            "the open case `3` has the same",
        ),
        ("queries", SCENARIOS, "of another kind"),
        ("queries", [{"id": 1, "query": "new"}], r"more.json:\d+.*expects no file"),
        ("inline rows", [{"text": "new"}], "no column `label`"),
        ("scenarios", [scenario("a", "f", [], SCORED)], "and no open case is"),
    ],
)
def test_cases_that_do_not_fit_are_refused(repo, key, kind, more, said):
    start(repo, key, SUITES[kind])
    with pytest.raises(InputError, match=said):
        seal(repo, more)
    assert sealed_files(repo.path, "") == []


def test_copies_that_can_be_read_are_pointed_out(repo, key):
    start(repo, key, {"s.json": QUERIES[:1]})
    more = QUERIES[1:4]
    repo.write("old.json", more[:2])
    repo.commit()
    repo.git("rm", "-q", "old.json")
    repo.write("sheet.csv", 'query\n"{}"\n'.format(TEXTS[3].replace('"', '""')))
    assert [(each.path, each.message) for each in seal(repo, more).warnings] == [
        (None, "git's history holds at least 2 of these cases"),
        ("sheet.csv", "this file holds at least 1 of these cases"),
    ]


def test_so_is_the_file_that_short_cases_come_from(repo, key):
    start(repo, key, {"s.json": QUERIES[:1]})
    repo.write("more.json", [query(1, "vat", "x")])
    repo.commit()
    warnings = sealing.seal_file(*opened(repo), "s", repo.path / "more.json").warnings
    assert [each.path for each in warnings] == [None, "more.json"]


def test_a_new_key_stays_outside_and_replaces_none(repo):
    repo.write("evalharness.toml", '#:schema x.json\n[suites.s]\nfile = "s.json"\n')
    (repo.path.parent / "link").symlink_to(repo.path)
    for inside in ("evals.key", "../link/evals.key"):
        with pytest.raises(InputError, match="must not lie in the repository"):
            sealing.make_key(*opened(repo), repo.path / inside)
    file = repo.path.parent / "evals.key"
    said = repo.cli("seal", "--new-key", file, code=0).text
    public = opened(repo)[1].config.seal_to[0]
    assert public in file.read_text()
    assert "AGE-SECRET-KEY" not in said
    assert stat.S_IMODE(file.stat().st_mode) == 0o600
    assert repo.read("evalharness.toml").startswith("#:schema x.json\nseal_to")
    with pytest.raises(InputError, match="the file exists"):
        sealing.make_key(*opened(repo), file)


def test_a_private_key_in_the_config_is_refused_and_not_shown(repo):
    private = seal_keys.new_key()[0].split()[-1]
    start(repo, private, SUITES["queries"])
    said = repo.cli("seal", "s", "--share", "0.5", code=2).text
    assert "should be a public key" in said
    assert private[16:26] not in said


@pytest.mark.skipif(
    not shutil.which("age"), reason="age is absent; .ci/run installs it"
)
def test_the_age_program_reads_and_writes_the_same_files(repo, monkeypatch):
    repo.call("age-keygen", "-o", "../theirs.key", code=0)
    theirs = repo.call("age-keygen", "-y", "../theirs.key").stdout.strip()
    private, ours = seal_keys.new_key()
    repo.write("../ours.key", private)
    start(repo, f'{theirs}", "{ours}', {"s.json": QUERIES[:1]})
    [path] = seal(repo, QUERIES[1:3]).paths
    for file in ("../theirs.key", "../ours.key"):
        assert (
            json.loads(repo.call("age", "-d", "-i", file, path).stdout) == QUERIES[1:3]
        )

    for number, options in ((3, ["--armor"]), (4, [])):
        source = repo.write("../one.json", [QUERIES[number]])
        target = f".evalharness/sealed/s-1-by{number}.json.age"
        repo.call("age", *options, "-r", theirs, "-o", target, source, code=0)
    monkeypatch.setenv("EVALHARNESS_SEAL_KEY", repo.read("../theirs.key"))
    assert sorted(case.query for case in cases_of(repo)[1]) == TEXTS[1:5]


@pytest.fixture
def path(repo, key):
    """Of a sealed file on main, whose suite is frozen. `work` is checked out."""
    start(repo, key, {"s.json": QUERIES[:6]}, 'revise = "add"')
    repo.write("x.txt", " ".join(TEXTS))  # for the queries to find
    [path] = seal(repo, QUERIES[6:]).paths
    repo.freeze("s")
    repo.git("switch", "-qc", "work")
    return path


def verified(repo, **options):
    return [(f.rule, f.severity) for f in verify(Repo(repo.path), **options).findings]


def test_no_edit_of_a_sealed_file_passes(repo, key, path):
    content = (repo.path / path).read_bytes()
    rekeyed = seal_keys.encrypt(seal_keys.decrypt(content, path), [key])
    edits = [
        lambda: repo.write(path, content + b"\n"),
        lambda: repo.write(path, rekeyed),
        lambda: repo.git("rm", "-q", path),
        lambda: repo.git("mv", path, path.replace("s-6-", "s-6-x")),
    ]
    for edit in edits:
        edit()
        assert verified(repo) == [("sealed-changed", "error")]
        repo.commit()
        for options in ({"staged": True}, {"head": "HEAD"}):
            assert verified(repo, **options) == [("sealed-changed", "error")]
        repo.git("reset", "-q", "--hard", "main")


def test_a_branch_may_be_older_than_a_sealed_file(repo, path):
    repo.git("switch", "-q", "main")
    seal(repo, [query(20, "another", "x")])
    assert verified(repo) == []
    repo.commit()
    repo.git("switch", "-q", "work")
    assert verified(repo) == []


def test_unsealing_is_a_revision_that_needs_approval(repo, path):
    assert "Opened 6 cases" in repo.cli("unseal", "s", code=0).stdout
    assert [len(cases) for cases in cases_of(repo)] == [12, 0]
    assert ("sealed-removed", "warning") in verified(repo, staged=True)
    result = repo.cli("compare", "--format", "json", code=5).json
    assert result["suites"][0]["revision"]["version"] == 2
    assert "revision-with-code" not in {each["rule"] for each in result["findings"]}


def test_a_suite_that_may_not_be_revised_stays_sealed(repo, path):
    repo.git("switch", "-q", "main")
    repo.write(
        "evalharness.toml", repo.read("evalharness.toml").replace("add", "never")
    )
    repo.commit()
    with pytest.raises(InputError, match="does not allow"):
        sealing.unseal(*opened(repo), "s")
    with pytest.raises(InputError, match="is frozen"):
        sealing.seal_share(*opened(repo), "s", 0.5)
    assert repo.git("status", "--short") == ""


def test_a_new_key_in_the_config_needs_approval(repo, key, path):
    config = repo.read("evalharness.toml")
    private, new = seal_keys.new_key()
    repo.write("evalharness.toml", config.replace(key, f'{key}", "{new}'))
    both = {"EVALHARNESS_SEAL_KEY": os.environ["EVALHARNESS_SEAL_KEY"] + private}
    said = repo.cli("compare", env=both, code=5).text
    assert f'`seal_to` changed from `["{key}"]` to `["{key}", "{new}"]`' in said


def test_of_a_key_file_only_the_public_key_is_shown(key):
    private = os.environ["EVALHARNESS_SEAL_KEY"].split()[-1]
    texts = [key, private, private[20:]]
    assert list(map(mask, texts)) == [key, "***", "***"]


def test_a_frozen_suite_is_split_as_the_hints_say(repo, key):
    cases = [query(n, f"where is the invoice number {n} kept", "x") for n in range(4)]
    start(repo, key, {"s.json": cases})
    repo.freeze("s")
    repo.git("switch", "-qc", "work")
    hint = repo.cli("seal", "s", "--share", "0.5", code=2).stderr
    copy, split, freeze = map(shlex.split, hint.splitlines()[-3:])
    repo.call(*copy, code=0)
    assert "It is frozen, so keep it for now" in repo.cli(*split[1:], code=0).text
    repo.cli(*freeze[1:], code=0)
    assert "error" not in dict(verified(repo)).values()

    repo.commit()
    repo.git("branch", "-f", "main")
    repo.git("rm", "-q", "s.json")
    assert verified(repo) == []


def test_a_copy_of_a_data_set_does_not_split_the_frozen_rows(repo, key):
    start(repo, key, SUITES["rows as lines"])
    repo.freeze("s")
    copy = repo.write("copy.json", repo.read("s.json"))
    with pytest.raises(InputError, match="another suite has frozen this file"):
        sealing.seal_share(*opened(repo), str(copy), 0.5)
    assert repo.read("r.jsonl") == lines(ROWS)


def test_audit_says_how_small_a_fall_would_show(repo, path):
    said = repo.cli("audit", env={"EVALHARNESS_SEAL_KEY": ""}, code=0).text
    assert "with 6 sealed cases, the least fall that shows is 6, 100 points" in said


def test_the_commit_that_freeze_offers_takes_the_sealed_half_along(repo, key):
    start(repo, key, SUITES["queries"])
    repo.cli("seal", "s", "--share", "0.5", code=0)
    repo.git("add", "s.json")
    said = repo.cli("freeze", "s", code=0).stdout
    [command] = [line for line in said.splitlines() if "git commit" in line]
    repo.call(*shlex.split(command), code=0)
    assert ".age" in repo.git("ls-tree", "-r", "HEAD")
