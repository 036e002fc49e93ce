"""What `verify` must catch."""

import hashlib
import os
import shutil

import pytest

from evalharness.findings import InputError
from evalharness.integrity.records import read_records, tag_name
from evalharness.integrity.snapshots import Fingerprint
from evalharness.integrity.verify import check_own_records
from evalharness.integrity.writing import record_text
from evalharness.system.git import Repo
from tests.in_process import cli
from tests.integrity.support import (
    RECORD,
    SPEC,
    SUITE,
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
)
from tests.support import query


def forge(repo, name="search", *, retag=True):
    """Pin the record to the suite as it now is."""
    record = read_records(repo.path).frozen[name]
    digest = hashlib.sha256((repo.path / record.suite).read_bytes()).hexdigest()
    files = {**record.files, record.suite: Fingerprint("100644", digest)}
    record = record._replace(
        files=files, tag=tag_name(name, files) if retag else record.tag
    )
    repo.write(record.path, record_text(record))


def link(repo, name, target):
    shutil.move(repo.path / name, repo.path / target)
    (repo.path / name).symlink_to(repo.path / target)


ATTACKS = {
    "label": (lambda r: r.write(SUITE, queries("other")), ["expectation-changed"]),
    "added": (
        lambda r: edit(r, SUITE, lambda s: s["queries"].append(query(3, "q", "p"))),
        ["case-added"],
    ),
    "removed": (
        lambda r: edit(r, SUITE, lambda s: s["queries"].pop()),
        ["case-removed"],
    ),
    "query": (
        lambda r: edit(r, SUITE, lambda s: s["queries"][0].update(query="undo")),
        ["frozen-changed"],
    ),
    "garbage": (lambda r: r.write(SUITE, b"\xff{"), ["frozen-changed"]),
    "mode": (lambda r: (r.path / SUITE).chmod(0o755), ["frozen-changed"]),
    "link": (lambda r: link(r, SUITE, "copy.json"), ["frozen-changed"]),
    "linked folder": (lambda r: link(r, "fixtures", "elsewhere"), ["frozen-deleted"]),
    "rm": (lambda r: r.git("rm", SUITE), ["frozen-deleted"]),
    "mv": (lambda r: r.git("mv", SUITE, "fixtures/other.json"), ["frozen-deleted"]),
    "record dropped": (lambda r: r.git("rm", RECORD), ["record-changed"]),
    "record renamed": (
        lambda r: r.git("mv", RECORD, RECORD + ".old"),
        ["record-changed"],
    ),
    "record damaged": (lambda r: r.write(RECORD, "format = ["), ["record-changed"]),
    "record newer": (lambda r: r.write(RECORD, "format = 2"), ["record-changed"]),
    "root linked": (lambda r: link(r, ".evalharness", "elsewhere"), ["record-changed"]),
    "all gone": (
        lambda r: r.git("rm", "-r", "."),
        ["frozen-deleted", "record-changed"],
    ),
    "pinned again": (
        lambda r: (r.write(SUITE, queries("other")), forge(r)),
        ["expectation-changed", "record-changed"],
    ),
    "retired and edited": (
        lambda r: (
            cli(r, "retire", "search", "--reason", "x"),
            r.write(SUITE, queries("other")),
        ),
        ["expectation-changed"],
    ),
    "accepted and edited": (
        lambda r: (
            cli(r, "accept", "search", "--reason", "x"),
            r.write(SUITE, queries("other")),
        ),
        ["expectation-changed"],
    ),
    "new root": (
        lambda r: (
            r.write("fixtures/evalharness.toml", ""),
            r.write(SUITE, queries("other")),
        ),
        ["expectation-changed"],
    ),
}


@pytest.mark.parametrize("name", ATTACKS)
def test_it_is_caught_everywhere_and_the_hints_undo_it(frozen, name):
    attack, expected = ATTACKS[name]
    attack(frozen)
    assert rules(frozen) == expected
    frozen.git("add", "-A")
    assert rules(frozen, staged=True) == expected
    frozen.git("commit", "-qm", "Tamper")
    assert rules(frozen, head="HEAD") == expected
    for finding in errors(frozen):
        assert "--supersedes search" in finding.hint
        obey(frozen, finding)
    assert rules(frozen) == []


def test_the_finding_gives_the_case_its_line_and_both_values(frozen):
    frozen.write(SUITE, queries("editor"))
    frozen.commit()  # with --no-verify
    result = frozen.cli("verify", "--format", "json", cwd="fixtures", code=3).json
    (finding,) = result["findings"]
    assert (result["verdict"], result["base"]["commit"]) == (
        "integrity",
        frozen.git("rev-parse", "main"),
    )
    assert (finding["path"], finding["case"]) == (SUITE, "1")
    assert "expectedPatterns" in frozen.read(SUITE).splitlines()[finding["line"] - 1]
    assert 'from ["history"] to ["editor"]' in finding["message"]


def test_each_loosened_assertion_is_named_though_the_record_is_rewritten(repo):
    freeze_spec(repo, None)
    repo.git("switch", "-qc", "work")
    loose = spec()
    loose["scenarios"][0]["assertions"] = [{"type": "contains", "value": "hello"}]
    loose["scenarios"][1]["assertions"][0]["passingThreshold"] = 0.1
    repo.write(SPEC, loose)
    forge(repo, "spec")
    repo.commit()
    first, second, record = errors(repo, head="HEAD")
    assert (first.case, second.case, record.rule) == (
        "greets",
        "polite",
        "record-changed",
    )
    assert 'became {"type": "contains", "value": "hello"}' in first.message
    assert "from 0.8 to 0.1" in second.message
    assert "evalharness retire spec" in record.hint


def test_staged_looks_at_the_index_alone(frozen):
    frozen.write(SUITE, queries("other"))
    assert rules(frozen, staged=True) == []
    frozen.git("add", SUITE)
    frozen.write(SUITE, queries())
    assert (rules(frozen, staged=True), rules(frozen)) == (["expectation-changed"], [])


@pytest.mark.parametrize("flag", ["--assume-unchanged", "--skip-worktree"])
def test_an_edit_that_git_is_told_to_overlook(frozen, flag):
    frozen.git("update-index", flag, SUITE)
    frozen.write(SUITE, queries("other"))
    assert rules(frozen) == ["expectation-changed"]


@pytest.mark.parametrize("kind", ["LITERAL", "NOGLOB", "GLOB", "ICASE"])
def test_an_editors_pathspec_setting_hides_nothing(frozen, monkeypatch, kind):
    frozen.write(SUITE, queries("other"))
    monkeypatch.setenv(f"GIT_{kind}_PATHSPECS", "1")
    assert rules(frozen) == ["expectation-changed"]


@pytest.mark.parametrize(
    "rewrite", [lambda text: text.rstrip(), lambda text: text.replace("  ", "\t")]
)
def test_a_formatter_is_named_as_such_with_the_line_that_excludes_the_file(
    frozen, rewrite
):
    frozen.write(SUITE, rewrite(frozen.read(SUITE)).encode())
    (finding,) = errors(frozen)
    assert "only its formatting changed" in finding.message
    assert r"exclude: '^fixtures/search\.json$'" in finding.hint
    assert "add the line: /fixtures/search.json" in finding.hint


def test_a_frozen_folder_is_closed_but_for_ignored_files(repo):
    repo.write("shop/a.py", "a = 1\nb = 2\n")
    repo.write(".gitignore", "*.pyc\n")
    freeze(repo, SUITE, None, "--with", "shop")
    for name in ("shop/a.pyc", "shop-2/a.py", "shop.py"):
        repo.write(name, "fine")
    assert everywhere(repo) == []
    repo.write("shop/deep/b.py", "new")
    obey(repo, *errors(repo))  # untracked
    repo.write("shop/b.py", "new")
    repo.write("shop/a.py", "a = 1\nb = 3\n")
    assert everywhere(repo) == ["frozen-changed"] * 2
    assert [(each.path, each.line) for each in errors(repo)] == [
        ("shop/a.py", 2),
        ("shop/b.py", None),
    ]
    for finding in errors(repo):
        obey(repo, finding, cwd="fixtures")
    assert rules(repo) == []


RUBRIC = "name: tone\npassingThreshold: 0.9\ncriteria: [{name: kind}]\n"


@built_once
def freeze_spec(repo, rubric_file):
    if rubric_file:
        repo.write(rubric_file, RUBRIC)
    freeze(repo, SPEC, spec())


@pytest.mark.parametrize(
    ("existing", "written", "caught"),
    [
        (None, "rubrics/tone.yml", True),
        (None, "fixtures/rubrics/tone.yaml", True),
        ("rubrics/tone.yaml", "rubrics/tone.yaml", True),
        ("rubrics/tone.yaml", "fixtures/rubrics/tone.yml", True),
        ("rubrics/tone.yml", "rubrics/tone.yaml", True),
        ("fixtures/rubrics/tone.yaml", "rubrics/tone.yaml", False),
        (None, "rubrics/other.yaml", False),
    ],
)
def test_no_rubric_file_can_change_the_grading(repo, existing, written, caught):
    freeze_spec(repo, existing)
    repo.write(written, RUBRIC.replace("0.9", "0.1"))
    assert everywhere(repo) == (["frozen-changed"] if caught else [])
    if existing == written:
        assert "`passingThreshold` changed from 0.9 to 0.1" in errors(repo)[0].message


def test_a_moved_tag(frozen):
    tag = frozen.git("tag")
    frozen.git("tag", "-f", tag, "HEAD")
    assert everywhere(frozen) == ["tag-mismatch"]
    obey(frozen, *errors(frozen))
    assert findings(frozen) == []
    frozen.git("tag", "-f", tag, f"HEAD:{SUITE}")  # not even a commit
    assert rules(frozen) == ["tag-mismatch"]


def test_a_record_forged_on_main_shows_even_with_no_tags_and_can_be_mended(repo):
    freeze(repo)
    repo.write(SUITE, queries("other"))
    forge(repo, retag=False)
    repo.commit()
    assert rules(clone(repo, "ci", "--depth=1", "--no-tags")) == ["tag-mismatch"]
    own = check_own_records(
        Repo(repo.path), "", read_records(repo.path).frozen.values()
    )
    assert [finding.rule for finding in own["search"]] == ["tag-mismatch"]
    repo.git("checkout", "HEAD~", "--", RECORD, SUITE)
    assert everywhere(repo) == []


def test_a_missing_tag_names_the_suites_other_tags(repo):
    freeze(repo)
    tag = repo.git("tag")
    repo.write(SUITE, queries("other"))
    forge(repo)
    repo.commit()
    (finding,) = findings(repo)
    assert (finding.rule, finding.severity) == ("tag-missing", "warning")
    assert tag in finding.hint


def test_a_depth_one_clone_with_no_tags_is_still_held(frozen):
    shallow = clone(frozen, "ci", "--depth=1", "--no-tags", "--branch=main")
    assert [finding.rule for finding in findings(shallow)] == ["tag-missing"]
    shallow.write(SUITE, queries("other"))
    assert everywhere(shallow) == ["expectation-changed"]


def test_a_depth_one_merge_checkout_and_a_bare_repository(frozen):
    frozen.git("rm", RECORD, SUITE)
    frozen.commit()
    frozen.git("switch", "-qc", "merged", "main")
    frozen.git("merge", "-q", "--no-ff", "work")
    base = frozen.git("rev-parse", "main")
    shallow = clone(frozen, "ci", "--depth=1", "--no-tags", "--branch=merged")
    shallow.git("fetch", "-q", "--depth=1", "origin", base)
    bare = clone(frozen, "bare.git", "--bare")
    expected = ["frozen-deleted", "record-changed"]
    assert (
        rules(shallow, base=base) == rules(bare, base="main", head="work") == expected
    )
    assert "--head" in cli(bare, "verify", code=2).stderr


def test_too_little_history_is_never_read_as_nothing_frozen(frozen):
    frozen.git("rm", RECORD, SUITE)
    frozen.commit()
    frozen.commit()
    shallow = clone(frozen, "ci", "--depth=1", "--no-single-branch")
    with pytest.raises(InputError, match="shallow-history"):
        findings(shallow, base="origin/main")
    shallow.git("fetch", "-q", "--unshallow")
    assert rules(shallow, base="origin/main") == ["frozen-deleted", "record-changed"]


def test_a_clone_of_one_branch_fetches_its_base(frozen):
    frozen.write(SUITE, frozen.read(SUITE) + "\n")
    frozen.git("add", SUITE)
    frozen.git("branch", "-m", "main", "hidden")
    frozen.git("rm", "-q", RECORD)
    frozen.freeze(SUITE)
    frozen.git("branch", "-m", "hidden", "main")
    frozen.commit()
    frozen.git("switch", "-q", "main")
    single = clone(frozen, "single", "--single-branch", "--branch=work")
    assert "record-changed" in single.cli("verify", code=3).stdout
    shallow = clone(frozen, "shallow", "--depth=1", "--branch=work")
    assert shallow.cli("verify").returncode in (2, 3)

    single.git("remote", "set-url", "origin", single.path / "gone")
    assert "base-missing" in single.cli("verify", code=2).stderr
    assert "base-missing" in single.cli("verify", "--staged", code=0).stdout


def test_a_branch_from_before_the_freeze_may_not_edit_the_suite(repo):
    repo.write(SUITE, queries())
    start = repo.commit()
    freeze(repo)
    repo.git("switch", "-qc", "old", start)
    repo.write(SUITE, queries("other"))
    assert everywhere(repo) == ["expectation-changed"]


def test_a_merge_that_throws_the_bases_freeze_away(repo):
    repo.git("branch", "old", repo.commit())
    freeze(repo)
    repo.git("switch", "-q", "old")
    repo.write("a.py", "")
    repo.commit()
    repo.git("merge", "--no-commit", "-s", "ours", "main")
    assert rules(repo, staged=True) == ["frozen-deleted", "record-changed"]
    repo.commit()
    assert rules(repo, head="HEAD") == ["frozen-deleted", "record-changed"]


@pytest.mark.parametrize("frozen_first", [True, False])
def test_a_criss_cross_offers_no_merge_base_to_hide_behind(
    repo, monkeypatch, frozen_first
):
    repo.git("branch", "work", repo.commit("Start"))
    dates = [
        "2030-01-01T00:00Z",
        "2030-01-02T00:00Z",
    ]  # git's own choice of a base goes by date
    monkeypatch.setenv("GIT_COMMITTER_DATE", dates[not frozen_first])
    with_freeze = freeze(repo)
    repo.git("switch", "-q", "work")
    monkeypatch.setenv("GIT_COMMITTER_DATE", dates[frozen_first])
    without = repo.commit("Other work")
    repo.git("merge", "-q", with_freeze)
    repo.git("switch", "-q", "main")
    repo.git("merge", "-q", without)
    repo.git("switch", "-q", "work")
    assert len(repo.git("merge-base", "--all", "main", "work").split()) == 2
    repo.git("rm", "-r", ".")
    assert everywhere(repo) == ["frozen-deleted", "record-changed"]


def test_every_project_is_covered_from_any_folder(repo):
    for root in ("apps/a", "apps/b"):
        repo.write(f"{root}/evalharness.toml", "")
        freeze(repo, cwd=root)
    assert "2 frozen suites intact" in cli(repo, "verify", cwd="apps/a").stdout
    repo.git("rm", "-r", "apps/b")
    shown = cli(repo, "verify", cwd="apps/a/fixtures", code=3).stdout
    assert f"apps/b/{SUITE}: frozen-deleted" in shown
    assert f"apps/b/{RECORD}: record-changed" in shown


def test_one_projects_retirement_does_not_reach_anothers_suite(repo):
    for root in ("a", "b"):
        repo.write(f"{root}/evalharness.toml", "")
        freeze(repo, cwd=root)
    cli(repo, "retire", "search", "--reason", "x", cwd="a")
    repo.commit()
    repo.git("rm", f"a/{SUITE}", f"b/{SUITE}")
    assert [finding.path for finding in errors(repo)] == [f"b/{SUITE}"]


def test_awkward_paths(repo):
    names = ["my suites/café été", "-rf", 'a"b [1]*', "!x\\y", ":x"]
    files = sorted(f"{name}.json" for name in names)
    for file in files:
        repo.write(file, queries())
    repo.freeze("--", *files)
    assert (findings(repo), everywhere(repo)) == ([], [])
    for file in files:
        repo.write(file, queries("other"))
    assert everywhere(repo) == ["expectation-changed"] * len(files)
    found = errors(repo)
    assert sorted(finding.path for finding in found) == files
    for finding in found:
        obey(repo, finding, cwd=".evalharness")
    assert rules(repo) == []


def test_the_tag_restores_what_history_has_lost(repo):
    repo.write("app/evalharness.toml", "")
    freeze(repo, cwd="app")
    repo.write(f"app/{SUITE}", queries("other"))
    repo.git("add", "-A")
    repo.git(
        "update-ref",
        "HEAD",
        repo.git("commit-tree", "-m", "Squashed", repo.git("write-tree")),
    )
    obey(repo, *errors(repo), cwd="app")
    assert rules(repo) == []


def test_check_own_records_answers_by_name(frozen):
    freeze(frozen, SPEC, spec())
    os.remove(frozen.path / SPEC)
    found = check_own_records(
        Repo(frozen.path), "", read_records(frozen.path).frozen.values()
    )
    assert {name: [each.rule for each in found[name]] for name in found} == {
        "search": [],
        "spec": ["frozen-deleted"],
    }
