import hashlib
import shlex

import pytest

from evalharness.integrity import writing
from evalharness.integrity.records import read_records
from evalharness.system.git import Repo
from tests.in_process import cli
from tests.integrity.support import (
    RECORD,
    SPEC,
    SUITE,
    clone,
    everywhere,
    findings,
    freeze,
    queries,
    rules,
    spec,
    state,
)


@pytest.fixture
def committed(repo):
    repo.write(SUITE, queries())
    repo.write("shop/a.py", "a")
    repo.commit()
    return repo


def refused(repo, *words, cwd="."):
    before = state(repo)
    done = cli(repo, *words, cwd=cwd, code=2)
    assert state(repo) == before
    return done.stderr


def test_the_record_and_the_tag(committed):
    cli(committed, "freeze", "search.json", "--with", "../shop/", cwd="fixtures")
    record = read_records(committed.path).frozen["search"]
    digests = {
        path: hashlib.sha256((committed.path / path).read_bytes()).hexdigest()
        for path in (SUITE, "shop/a.py")
    }
    listing = "".join(f"100644 {digest} {path}\n" for path, digest in digests.items())
    assert (
        record.tag == f"evals/search/{hashlib.sha256(listing.encode()).hexdigest()[:8]}"
    )
    assert {path: file.sha256 for path, file in record.files.items()} == digests
    assert committed.git("cat-file", "tag", record.tag).endswith(listing.strip())
    assert committed.git("ls-tree", "-r", "--name-only", record.tag).split() == list(
        digests
    )
    assert committed.git("rev-list", "--count", record.tag) == "1"
    assert committed.call("git", "describe").returncode != 0
    assert committed.git("status", "--porcelain") == f"A  {RECORD}"
    committed.git("fsck", "--strict")


def test_the_printed_commands_work_and_leave_other_staged_work_alone(committed):
    server = clone(committed, "server.git", "--bare")
    committed.git("remote", "add", "hub", server.path)
    committed.write("other.py", "staged")
    committed.git("add", "other.py")
    committed.write("other.py", "not staged")
    for line in cli(committed, "freeze", "search", cwd="shop").stdout.splitlines()[-2:]:
        committed.call(*shlex.split(line), cwd="shop", code=0)
    assert committed.git("status", "--porcelain") == "AM other.py"
    assert committed.git("show", ":other.py") == "staged"
    assert server.git("tag") == committed.git("tag") != ""


def test_the_printed_commit_takes_a_staged_config_and_its_code(committed):
    committed.write("evalharness.toml", "timeout = 5\n")
    committed.write("search.py", "staged")
    committed.git("add", "evalharness.toml", "search.py")
    line = cli(committed, "freeze", SUITE).stdout.splitlines()[-2]
    committed.call(*shlex.split(line), code=0)
    assert committed.git("status", "--porcelain") == ""


def test_a_second_run_changes_nothing_even_on_a_later_day(committed, monkeypatch):
    cli(committed, "freeze", SUITE, "--with", "shop")
    before = state(committed)
    monkeypatch.setattr("evalharness.integrity.freeze.today", lambda: "2040-01-01")
    assert "already frozen" in cli(committed, "freeze", SUITE).stdout
    assert state(committed) == before


@pytest.mark.parametrize("lost", [["reset", "-q"], ["rm", "-qf", RECORD]])
def test_a_second_run_finishes_what_a_killed_one_began(committed, lost):
    cli(committed, "freeze", SUITE)
    done = state(committed)
    committed.git(*lost)
    cli(committed, "freeze", SUITE)
    assert state(committed) == done


def test_a_locked_index_leaves_no_half_state(committed):
    committed.write(".git/index.lock", "")
    assert "index.lock" in refused(committed, "freeze", SUITE)


@pytest.mark.parametrize("step", ["update-ref", "save"])
def test_ctrl_c_leaves_no_half_state(committed, monkeypatch, step):
    owner, name = (writing, "save") if step == "save" else (Repo, "run")
    real = getattr(owner, name)

    def interrupted(*args, **options):
        done = real(*args, **options)
        if step == "save" or step in args:
            raise KeyboardInterrupt
        return done

    monkeypatch.setattr(owner, name, interrupted)
    before = state(committed)
    cli(committed, "freeze", SUITE, code=130)
    assert state(committed) == before


def committed_link(repo, name, target):
    (repo.path / name).symlink_to(target)
    repo.commit()


@pytest.mark.parametrize(
    ("prepare", "words", "said"),
    [
        (lambda r: r.write(SUITE, queries("other")), [SUITE], "not-committed"),
        (lambda r: r.write("new.json", queries()), ["new.json"], "not-committed"),
        (
            lambda r: r.write("shop/b.py", ""),
            [SUITE, "--with", "shop"],
            "shop/b.py: not-committed",
        ),
        (lambda r: None, [SUITE, "--with", "shpo"], "shpo: not-committed"),
        (lambda r: None, [SUITE, "--with", "."], "not-freezable"),
        (lambda r: None, [SUITE, "--with", ".."], "not-freezable"),
        (lambda r: None, ["serch"], "Did you mean `search`?"),
        (lambda r: None, [SUITE, "--reason", "x"], "go together"),
        (
            lambda r: None,
            [SUITE, "--supersedes", "old", "--reason", "x"],
            "`old` is not",
        ),
        (
            lambda r: (r.write(SUITE, {"queries": [{"id": 1}]}), r.commit()),
            [SUITE],
            f"{SUITE}:3",
        ),
        (
            lambda r: committed_link(r, "link.json", SUITE),
            ["link.json"],
            "symbolic link",
        ),
        (
            lambda r: committed_link(r, "shop/b.py", "a.py"),
            [SUITE, "--with", "shop"],
            "symbolic link",
        ),
        (
            lambda r: (r.write("shop/a\nb", ""), r.commit()),
            [SUITE, "--with", "shop"],
            "control character",
        ),
    ],
)
def test_a_refusal_says_why_and_changes_nothing(committed, prepare, words, said):
    prepare(committed)
    assert said in refused(committed, "freeze", *words)


def test_outside_git(folder):
    assert "no-repository" in cli(folder, "freeze", SUITE, code=2).stderr


def test_freezing_again_cannot_pin_an_edit(frozen):
    frozen.write(SUITE, queries("other"))
    frozen.commit()
    assert "--supersedes search" in refused(frozen, "freeze", SUITE)
    assert "amend-refused" in refused(frozen, "freeze", SUITE, "--amend")
    frozen.git("rm", RECORD)
    assert "already-frozen" in refused(frozen, "freeze", SUITE)


def test_amend_on_a_branch_takes_the_staged_edit_and_keeps_the_folders(committed):
    committed.git("switch", "-qc", "work")
    assert "is not frozen" in refused(committed, "freeze", SUITE, "--amend")
    freeze(committed, SUITE, None, "--with", "shop")
    committed.write(SUITE, queries("other"))
    assert "--amend" in findings(committed)[0].hint
    assert "git add" in refused(committed, "freeze", SUITE, "--amend")
    committed.git("add", SUITE)
    cli(committed, "freeze", SUITE, "--amend")
    assert everywhere(committed) == []
    assert read_records(committed.path).frozen["search"].extras == ("shop",)
    assert len(committed.git("tag").split()) == 2


def test_amend_is_refused_on_the_default_branch_even_before_a_push(committed):
    local = clone(committed, "local")
    freeze(local)
    assert "default branch" in refused(local, "freeze", SUITE, "--amend")


def test_supersedes_retires_the_old_suite_with_the_new_freeze(frozen):
    freeze(
        frozen,
        "fixtures/search-2.json",
        queries("better"),
        "--supersedes",
        "search",
        "--reason",
        'A "typo"\n',
    )
    records = read_records(frozen.path)
    assert records.files() == {"search-2": "fixtures/search-2.json"}
    assert records.retired["search"].reason == 'A "typo"'
    assert rules(frozen) == []
    assert "name-taken" in refused(
        frozen, "freeze", "search-2", "--supersedes", "search-2", "--reason", "x"
    )


def test_a_name_is_free_again_once_its_retirement_is_merged(frozen):
    cli(frozen, "retire", "search", "--reason", "x")
    frozen.commit()
    assert "is retired" in refused(frozen, "freeze", SUITE)
    frozen.git("rm", RECORD)
    assert "is retired" in refused(frozen, "freeze", SUITE)
    frozen.git("reset", "--hard")
    frozen.git("branch", "-f", "main")
    freeze(frozen, SUITE, queries("other"))
    assert (list(read_records(frozen.path).active()), rules(frozen)) == (["search"], [])
    frozen.write(SUITE, queries("third"))
    assert rules(frozen) == ["expectation-changed"]


@pytest.mark.parametrize("file", ["other/search.json", "other/Search.json"])
def test_two_files_cannot_share_a_name(frozen, file):
    frozen.write(file, queries("other"))
    frozen.commit()
    assert "name-taken" in refused(frozen, "freeze", file)


def test_each_config_entry_for_a_file_gets_a_record_under_a_safe_name(repo):
    repo.write(
        "evalharness.toml",
        f'[suites."../a b.lock"]\nfile = "{SUITE}"\n[suites.c]\nfile = "{SUITE}"\n',
    )
    freeze(repo)
    assert read_records(repo.path).files() == {"../a b.lock": SUITE, "c": SUITE}
    assert [tag.split("/")[1] for tag in repo.git("tag").split()] == ["a-b-lock", "c"]
    repo.write(SUITE, queries("other"))
    assert rules(repo) == ["expectation-changed"]


def test_an_ignored_folder_and_a_signing_setup_do_not_get_in_the_way(committed):
    committed.write(".git/info/exclude", ".*\n")
    for key in ("tag.gpgSign", "commit.gpgSign", "core.splitIndex"):
        committed.git("config", key, "true")
    cli(committed, "freeze", SUITE)
    assert committed.git("status", "--porcelain") == f"A  {RECORD}"


def test_retire_and_accept_check_what_they_are_given(frozen):
    assert "Did you mean `search`?" in refused(
        frozen, "retire", "serch", "--reason", "x"
    )
    assert "blank" in refused(frozen, "retire", "search", "--reason", " ")
    assert "has no case `9`" in refused(
        frozen, "accept", "search", "1", "9", "--reason", "x"
    )
    assert "unknown-suite" in refused(frozen, "accept", "other", "--reason", "x")


def test_each_change_gets_an_acceptance_of_its_own(frozen):
    for _ in range(2):
        cli(frozen, "accept", SUITE, "2", "1", "2", "--reason", "Fine\x7f é")
        frozen.commit()
    first, second = read_records(frozen.path).accepted
    assert first[1:] == second[1:] == ("search", ["2", "1"], "Fine\x7f é")


def test_accept_takes_the_name_of_a_config_entry_that_was_added_after_the_freeze(
    frozen,
):
    frozen.write("evalharness.toml", f'[suites.shop]\nfile = "{SUITE}"\n')
    cli(frozen, "accept", "shop", "--reason", "x")
    assert [each.suite for each in read_records(frozen.path).accepted] == ["shop"]


def test_retiring_twice_is_harmless(frozen):
    cli(frozen, "retire", "search", "--reason", "x")
    before = state(frozen)
    assert "already retired" in cli(frozen, "retire", SUITE, "--reason", "y").stdout
    assert state(frozen) == before


def test_tags_makes_the_very_same_objects_in_another_clone_and_pushes_them(repo):
    repo.write("app/evalharness.toml", "")
    freeze(repo, SPEC, spec(), cwd="app")
    freeze(repo)
    cli(repo, "retire", "search", "--reason", "x")
    repo.git("rm", SUITE)
    repo.commit()
    server = clone(repo, "server.git", "--bare", "--no-tags")
    other = clone(server, "other", "-c", "user.name=Other")
    assert server.git("tag") == other.git("tag") == ""
    cli(other, "tags", "--push")
    assert server.git("show-ref", "--tags") == repo.git("show-ref", "--tags")
    assert "no-remote" in refused(repo, "tags", "--push")


def test_tags_never_tags_other_content(repo):
    freeze(repo)
    repo.write(SUITE, queries("other"))
    repo.commit()
    shallow = clone(repo, "ci", "--depth=1", "--no-tags")
    assert "cannot make" in cli(shallow, "tags", code=3).stderr
    assert shallow.git("tag") == ""
