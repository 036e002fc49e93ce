"""`revise`, and what `verify` makes of honest and of forged revisions."""

import tomllib

import pytest

from evalharness.findings import InputError
from evalharness.integrity.base import revision_policy
from evalharness.integrity.repo_records import RepoRecords
from evalharness.integrity.revision_content import RecordedFiles, load_recorded
from evalharness.integrity.snapshots import BlobReader, Commit, Index
from evalharness.integrity.writing import hash_named_file
from evalharness.system.git import Repo
from tests.in_process import cli
from tests.integrity.support import (
    RECORD,
    SPEC,
    SUITE,
    add_case,
    allow,
    built_once,
    clone,
    edit,
    errors,
    everywhere,
    findings,
    freeze,
    obey,
    queries,
    rules,
    spec,
    start,
    state,
)
from tests.support import equals, scenario

CONFIG = "evalharness.toml"
RUBRIC = """
name: tone
criteria:
- {name: kind, description: Kind., weight: 0.5}
- {name: brief, description: Brief., weight: 0.5}
"""


def branch_off(repo):
    """Makes `work`, and `lenient`: a base of the author's own that allows anything."""
    repo.git("switch", "-qc", "lenient")
    allow(repo, "any")
    repo.git("switch", "-qc", "work", "main")


@built_once
def start_with_folder(repo):
    allow(repo, "add")
    repo.write("shop/a.py", "")
    freeze(repo, SUITE, queries(), "--with", "shop")
    branch_off(repo)


@built_once
def start_revised(repo, policy):
    start(repo, policy)
    add_case(repo, 3)
    revise(repo)


def revise(repo, *options, name="search", code=0, cwd="."):
    repo.git("add", "-A")
    return cli(repo, "revise", name, "--reason", "Why", *options, code=code, cwd=cwd)


def revision_files(repo):
    return repo.git("ls-files", ".evalharness/revised").split()


def record(repo):
    return tomllib.loads(repo.read(RECORD))


def land(repo, branch="work", *options):
    repo.commit()
    repo.git("switch", "-q", "main")
    repo.git("merge", "-q", *options, branch)
    repo.commit(f"Land {branch}")


def relabel(repo):
    edit(repo, SUITE, lambda suite: suite["queries"][0].update(expectedPatterns=["x"]))


def test_a_revision_makes_a_tag_and_two_records(repo):
    start(repo, "add")
    old_tag = record(repo)["tag"]
    add_case(repo, 3)
    assert everywhere(repo) == ["case-added"]
    assert "git commit -m 'Revise search'" in revise(repo).stdout
    assert everywhere(repo) == []

    [path] = revision_files(repo)
    written = tomllib.loads(repo.read(path))
    new_tag = record(repo)["tag"]
    assert (written["old_tag"], written["tag"]) == (old_tag, new_tag)
    assert (written["reason"], record(repo)["version"]) == ("Why", 2)
    assert set(repo.git("tag").split()) == {old_tag, new_tag}
    assert "question 3" in repo.git("show", f"{new_tag}:{SUITE}")


def test_revising_again_replaces_the_revision_or_withdraws_it(repo):
    start_revised(repo, "add")
    repo.commit()
    add_case(repo, 4)
    revise(repo)
    repo.commit()
    assert (len(revision_files(repo)), record(repo)["version"]) == (1, 2)
    assert findings(repo) == []

    repo.write(SUITE, queries())
    assert "withdrawn" in revise(repo).stdout
    assert repo.git("diff", "--cached", "main") == ""
    assert "nothing-to-revise" in revise(repo, code=2).stderr


@pytest.mark.parametrize(
    ("config", "is_allowed"),
    [
        ("", False),
        ('revise = "never"', False),
        ('revise = " Add"', True),
        ('\ufeffrevise = "any"\r\n', True),
        (f'[suites.search]\nfile = "./{SUITE}"\nrevise = "add"', True),
        (f'revise = "any"\n[suites.search]\nfile = "{SUITE}"\nrevise = "never"', False),
        (
            f'revise = "any"\n[suites.renamed]\nfile = "{SUITE}"\nrevise = "never"',
            False,
        ),
        ('[suites.other]\nfile = "other.json"\nrevise = "any"', False),
    ],
)
def test_what_a_config_allows(frozen, config, is_allowed):
    frozen.write(CONFIG, config.encode())
    base = Commit(BlobReader(Repo(frozen.path)), frozen.commit())
    [located] = RepoRecords(base).frozen.values()
    assert (revision_policy(base, located) != "never") == is_allowed


@pytest.mark.parametrize(("policy", "is_allowed"), [(None, False), ("add", True)])
def test_only_the_bases_config_allows_a_revision(repo, policy, is_allowed):
    start(repo, policy)
    allow(repo, "any")
    add_case(repo, 3)
    assert ("evalharness revise" in errors(repo)[0].hint) == is_allowed
    before = state(repo)
    done = revise(repo, code=0 if is_allowed else 3)
    if not is_allowed:
        assert "revision-forbidden" in done.stderr
        assert state(repo) == before
        revise(repo, "--base", "HEAD")
    assert everywhere(repo) == ([] if is_allowed else ["revision-forbidden"])


@pytest.mark.parametrize(("policy", "is_offered"), [("add", False), ("any", True)])
def test_an_edited_label_leads_with_restoring(repo, policy, is_offered):
    start(repo, policy)
    relabel(repo)
    [error] = errors(repo)
    assert error.hint.startswith("The file is frozen: change the code, not the suite.")
    assert ("evalharness revise search" in error.hint) == is_offered
    assert ("evalharness revise" in cli(repo, "run", code=3).text) == is_offered


@pytest.mark.parametrize(
    ("change", "said"),
    [
        (relabel, 'changed from ["history"] to ["x"]'),
        (lambda r: edit(r, SUITE, lambda s: s["queries"].pop()), "`2` was removed"),
        (lambda r: edit(r, SUITE, lambda s: s.update(match="all")), "`match`"),
        (
            lambda r: edit(r, SUITE, lambda s: s["queries"][1].update(id=9)),
            "its id was `2`",
        ),
        (lambda r: r.write("shop/a.py", "other"), "`shop/a.py` was changed"),
        (lambda r: r.write("shop/new.py", ""), "`shop/new.py` was added"),
        (lambda r: r.git("rm", "-rq", "shop"), "is no longer frozen"),
    ],
)
def test_add_allows_nothing_else(repo, change, said):
    start_with_folder(repo)
    change(repo)
    assert said in revise(repo, code=3).stderr
    revise(repo, "--base", "lenient")
    assert set(rules(repo)) == {"revision-forbidden"}
    assert rules(repo, base="lenient") == []


@pytest.mark.parametrize(
    ("key", "old", "new"),
    [("expectedIds", "doc:1", "doc:2"), ("expectedFiles", "a.py:10-20", "a.py:10-99")],
)
def test_ids_and_line_ranges_may_be_added_but_not_changed(repo, key, old, new):
    first = {"id": 1, "query": "reset", key: [old]}
    allow(repo, "add")
    freeze(repo, SUITE, {"queries": [first]})
    repo.git("switch", "-qc", "work")
    repo.write(SUITE, {"queries": [first, {"id": 2, "query": "undo", key: [new]}]})
    revise(repo)
    repo.write(SUITE, {"queries": [first | {key: [new]}]})
    said = revise(repo, code=3).stderr
    assert f"`{key}` changed" in said
    assert new in said


def test_add_allows_a_new_rubric_but_no_change_to_an_old_one(repo):
    allow(repo, "add")
    repo.write("rubrics/tone.yaml", RUBRIC)
    freeze(repo, SPEC, spec())
    repo.git("switch", "-qc", "work")
    repo.write("rubrics/other.yaml", RUBRIC.replace("tone", "other"))
    rubric = {"type": "llm-rubric", "rubric": "other", "criteria": ["kind"]}
    graded = scenario("new", "f", [], rubric)
    edit(repo, SPEC, lambda suite: suite["scenarios"].insert(0, graded))
    revise(repo, name="spec")
    assert everywhere(repo) == []
    for path in ("fixtures/rubrics/tone.yaml", "rubrics/tone.yaml"):
        repo.write(path, RUBRIC.replace("Kind.", "Anything."))
        assert f"`{path}` was" in revise(repo, name="spec", code=3).stderr
        (repo.path / path).unlink()


ROWS = "fixtures/rows.csv"
DATA = "fixtures/data.json"
SCORER = "def score(output, expected, input):\n    return 1\n"


@pytest.fixture
def data_set(repo):
    return freeze_data_set(repo)


@built_once
def freeze_data_set(repo):
    allow(repo, "add")
    repo.write(ROWS, "text,label\nhello,greeting\nbye,farewell\n")
    repo.write("scorers.py", SCORER)
    scored = {"type": "score", "name": "fit", "scorer": "scorers.py:score"}
    template = scenario("", "f", ["{{text}}"], equals("{{label}}"), scored)
    del template["id"]
    freeze(repo, DATA, {"rows": "rows.csv", "template": template})
    branch_off(repo)


@pytest.mark.parametrize(
    "rows",
    [
        b"text,label\nhello,greeting\nbye,farewell\nhi,greeting\n",
        b'\xef\xbb\xbf"label","text"\r\ngreeting,hi\r\nfarewell,bye\r\ngreeting,hello',
    ],
)
def test_a_new_row_is_an_addition_however_the_table_is_saved(data_set, rows):
    data_set.write(ROWS, rows)
    assert "evalharness revise data" in errors(data_set)[0].hint
    assert "(3 cases)" in revise(data_set, name="data").stdout
    assert everywhere(data_set) == []


@pytest.mark.parametrize(
    ("file", "old", "new", "said"),
    [
        (ROWS, "bye,farewell", "bye,greeting", 'from "farewell" to "greeting"'),
        ("scorers.py", "return 1", "return 2", "`scorers.py` was changed"),
        (DATA, '"equals"', '"equals", "ignoreCase": true', "`template` was changed"),
    ],
)
def test_a_label_a_scorer_or_a_template_is_no_addition(data_set, file, old, new, said):
    data_set.write(file, data_set.read(file).replace(old, new))
    assert said in revise(data_set, name="data", code=3).stderr
    revise(data_set, "--base", "lenient", name="data")
    assert rules(data_set) == ["revision-forbidden"]


def test_rows_that_the_record_leaves_out_are_not_read(data_set):
    [located] = RepoRecords(
        Index(BlobReader(Repo.require(data_set.path)))
    ).frozen.values()
    suite = data_set.read(DATA).replace("rows.csv", "../../elsewhere.csv")
    with pytest.raises(InputError, match=r"leaves out `\.\./elsewhere\.csv`"):
        load_recorded(RecordedFiles(located, {DATA: suite.encode()}))


def rewrite(repo, path, old, new):
    repo.write(path, repo.read(path).replace(old, new))


def relink(repo, path, **fields):
    """A revision file that is sound in itself."""
    table = tomllib.loads(repo.read(path)) | fields
    del table["format"]
    repo.write(*hash_named_file("revised", "search", table))


ELSEWHERE = "evals/search/00000000"


@pytest.mark.parametrize(
    ("forge", "rule"),
    [
        (lambda r, path: rewrite(r, path, "Why", "Other"), "revision-forged"),
        (lambda r, path: rewrite(r, path, '"Why"', ""), "revision-forged"),
        (lambda r, path: r.git("rm", "-qf", path), "record-changed"),
        (lambda r, path: relink(r, path, old_tag=ELSEWHERE), "revision-forged"),
        (lambda r, path: relink(r, path, version=3), "revision-forged"),
        (lambda r, path: rewrite(r, RECORD, "version = 2", ""), "record-changed"),
        (lambda r, path: rewrite(r, RECORD, "= 2", "= 3"), "record-changed"),
        (lambda r, path: add_case(r, 4), "case-added"),
        (lambda r, path: r.git("checkout", "main", RECORD, SUITE), "revision-forged"),
    ],
)
def test_a_forged_revision_is_refused_and_revise_mends_it(repo, forge, rule):
    start_revised(repo, "any")
    forge(repo, revision_files(repo)[0])
    assert rule in rules(repo)
    revise(repo)
    assert rules(repo, staged=True) == []


def test_a_revision_may_not_unfreeze_what_its_suite_needs(repo):
    allow(repo, "any")
    freeze(repo, SPEC, spec())
    repo.git("switch", "-qc", "work")
    edit(repo, SPEC, lambda suite: suite["scenarios"].pop(0))
    revise(repo, name="spec")
    rewrite(repo, ".evalharness/frozen/spec.toml", "absent =", "ignored =")
    assert everywhere(repo) == ["revision-forged"]
    cli(repo, "verify", code=3)


@pytest.mark.parametrize("text", [None, "reason = 1", "junk"])
def test_a_merged_revision_is_frozen_too(repo, text):
    start_revised(repo, "add")
    land(repo)
    repo.git("switch", "-qc", "later")
    [path] = revision_files(repo)
    if text:
        repo.write(path, repo.read(path) + text)
    else:
        repo.git("rm", "-q", path)
    assert everywhere(repo) == ["record-changed"]
    obey(repo, errors(repo)[0])
    assert rules(repo) == []


def test_going_back_takes_a_revision_and_gives_the_same_tag(repo, monkeypatch):
    start_revised(repo, "any")
    first = tomllib.loads(repo.git("show", f"main:{RECORD}"))["tag"]
    land(repo)
    repo.git("switch", "-qc", "back")
    repo.git("checkout", "main~2", "--", RECORD, SUITE)
    assert "record-changed" in everywhere(repo)

    monkeypatch.setattr("evalharness.integrity.revise.today", lambda: "2031-01-01")
    revise(repo)
    assert (record(repo)["tag"], record(repo)["version"]) == (first, 3)
    repo.commit()
    other = clone(repo, "other", "--no-tags")
    cli(other, "tags")
    assert other.git("rev-parse", first) == repo.git("rev-parse", first)


def test_two_parallel_revisions_are_merged_by_revising_again(repo):
    start_revised(repo, "add")
    repo.commit()
    repo.git("switch", "-qc", "second", "main")
    add_case(repo, 4)
    revise(repo)
    repo.commit()
    repo.git("switch", "-q", "work")
    land(repo, "work", "--squash")

    repo.git("switch", "-q", "second")
    assert [each.rule for each in findings(repo)] == ["revision-outdated"]
    assert "Merge main first" in revise(repo, code=2).stderr
    repo.call("git", "merge", "main", code=1)
    repo.git("checkout", "main", "--", SUITE)
    add_case(repo, 4)
    assert "<<<<<<<" in repo.read(RECORD)
    cli(repo, "revise", "search", "--reason", "Both")
    assert findings(repo, staged=True) == []
    repo.git("commit", "--no-edit")
    assert (len(revision_files(repo)), record(repo)["version"]) == (2, 3)
    assert findings(repo, head="HEAD") == []


def test_a_release_branch_brings_a_chain(repo):
    start(repo, "add")
    repo.git("branch", "release")
    for case_id in (3, 4, 5):
        add_case(repo, case_id)
        revise(repo, "--base", "release")
        assert rules(repo, base="release") == []
        repo.git("branch", "-f", "release", repo.commit())
    assert (findings(repo), record(repo)["version"]) == ([], 4)
    paths = revision_files(repo)
    middle = next(path for path in paths if "version = 3" in repo.read(path))
    repo.git("rm", "-q", middle)
    assert {"record-changed", "revision-forged"} <= set(rules(repo))


def test_a_shallow_clone_that_is_behind_cannot_tell(repo):
    start(repo, "add")
    repo.commit()
    repo.git("switch", "-q", "main")
    add_case(repo, 3)
    revise(repo)
    repo.commit()
    assert rules(repo, head="work") == []
    shallow = clone(repo, "shallow", "--depth=1", "--no-single-branch")
    assert (
        "shallow-history"
        in cli(shallow, "verify", "--head", "origin/work", code=2).text
    )


def test_a_base_that_has_lost_its_version_cannot_be_added_to(repo):
    start(repo, "add")
    repo.git("switch", "-q", "main")
    relabel(repo)
    repo.commit()
    shallow = clone(repo, "shallow", "--depth=1", "--no-tags")
    add_case(shallow, 3)
    assert "is invalid or not as recorded" in revise(shallow, code=3).stderr


@pytest.mark.parametrize("step", ["update-ref", "--remove"])
@pytest.mark.parametrize("replaces_a_revision", [False, True])
def test_ctrl_c_leaves_the_index_as_it_was(
    repo, monkeypatch, step, replaces_a_revision
):
    if replaces_a_revision:
        start_revised(repo, "add")
    else:
        start(repo, "add")
    add_case(repo, 4)
    before = state(repo)
    real_run = Repo.run

    def interrupted_after(*args, **options):
        output = real_run(*args, **options)
        if step in args:
            raise KeyboardInterrupt
        return output

    monkeypatch.setattr(Repo, "run", interrupted_after)
    revise(repo, code=130)
    assert state(repo) == before


def test_revising_does_not_hide_a_retirement(repo):
    start_revised(repo, "add")
    cli(repo, "retire", "search", "--reason", "Done")
    assert [each.rule for each in findings(repo)] == ["suite-retired"]
    assert "already-retired" in revise(repo, code=2).stderr


def test_entries_that_share_a_file_are_revised_together_in_a_subfolder(repo):
    entries = "".join(f'[suites.{name}]\nfile = "{SUITE}"\n' for name in "ab")
    repo.write(f"shop/{CONFIG}", f'revise = "add"\n{entries}')
    freeze(repo, cwd="shop")
    repo.git("switch", "-qc", "work")
    add_case(repo, 3, f"shop/{SUITE}")
    assert revise(repo, name="a", cwd="shop").stdout.count("version 2") == 2
    assert everywhere(repo) == []


@pytest.mark.parametrize(
    ("prepare", "words", "said"),
    [
        (relabel, ["search", "--reason", "x"], "git add -- :/fixtures/search.json"),
        (relabel, ["search", "--reason", " "], "the reason is blank"),
        (relabel, ["serch", "--reason", "x"], "Did you mean `search`?"),
        (relabel, ["search", "--reason", "x", "--base", "nope"], "nope"),
        (lambda r: r.write(SPEC, spec()), [SPEC, "--reason", "x"], "--amend"),
        (lambda r: r.write(SUITE, "{"), ["search", "--reason", "x"], f"{SUITE}:1"),
    ],
)
def test_a_refusal_leaves_nothing_behind(repo, prepare, words, said):
    start(repo, "any")
    prepare(repo)
    before = state(repo)
    assert said in cli(repo, "revise", *words, code=2).stderr
    assert state(repo) == before
