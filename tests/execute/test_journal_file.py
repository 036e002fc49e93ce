"""What the journal keeps of many calls that end at once."""

import contextlib
import os
from pathlib import Path

from evalharness.execute.journal_file import JournalFile, SideJournal
from evalharness.results import Outcome
from evalharness.scoring.scorer import Attempt, Scorer
from evalharness.sides.leftovers import TreeState
from evalharness.system.git import Repo

SECRET = "k3y-0f-the-sh0p-12345"


class Waiting(Scorer):
    """The answer to the case `ungraded` waits for the judge."""

    def score(self, case_id, answer):
        return Attempt(Outcome("pass", output=answer))

    def grading_of(self, case_id, attempt):
        return attempt.outcome.output if case_id == "ungraded" else None


@contextlib.contextmanager
def side_journal(repo, *, resume):
    file = JournalFile(resume=resume)
    with file.opened(TreeState.of(Repo(repo.path)), repo.path.parent, settings=None):
        yield SideJournal(file, "head", Waiting(), reads=None)


def test_a_secret_changes_only_its_own_line(repo, monkeypatch):
    monkeypatch.chdir(repo.path)  # in ours, the value is committed and so no secret
    monkeypatch.setenv("SHOP_KEY", SECRET)
    plain = {f"c{n}": f"answer {n}" for n in range(2000)}
    answers = {"graded": f"use {SECRET}", "ungraded": SECRET, **plain}
    with side_journal(repo, resume=False) as journal:
        for case_id, answer in answers.items():
            journal.record("running 1", case_id, Waiting().score(case_id, answer))

    [file] = Path(os.environ["EVALHARNESS_CACHE"], "journals").iterdir()
    assert SECRET not in file.read_text()
    with side_journal(repo, resume=True) as journal:
        kept = {case_id: journal.recall("running 1", case_id) for case_id in answers}
    assert kept.pop("ungraded") is None  # masked, it would be graded otherwise
    outputs = {case_id: attempt.outcome.output for case_id, attempt in kept.items()}
    assert outputs == {"graded": "use ***", **plain}


def test_a_call_that_took_time_is_on_disk_before_the_next_starts(repo):
    journals = Path(os.environ["EVALHARNESS_CACHE"], "journals")
    with side_journal(repo, resume=False) as journal:
        for number in range(20):
            attempt = Attempt(Outcome("pass"), milliseconds=5.0)
            journal.record("running 1", str(number), attempt)
            [file] = journals.iterdir()
            assert f"running 1: {number}" in file.read_text()
