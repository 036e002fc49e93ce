"""`history --case` joins the runs in which a case ended alike."""

from evalharness.history.stored import StoredCases
from tests.history.support import stored, writer


def test_a_score_that_jitters_does_not_split_a_stretch(repo):
    runs = []
    story = [("pass", 55), ("pass", 52), ("pass", 58), ("wrong", 54)]
    for number, (ending, tokens) in enumerate(story):
        cases = StoredCases(
            ids=["a"], digests=["a"], endings=[ending], scores={"tokens": [tokens]}
        )
        metrics = {"pass_rate": float(ending == "pass"), "tokens": tokens}
        runs.append(stored(number, cases=cases, metrics=metrics))
    repo.commit()
    writer(repo).record(runs)

    said = repo.cli("history", "--case", "a", "--format", "markdown", code=0).stdout
    rows = [line.split(" | ")[2:] for line in said.splitlines() if "Change" in line]
    assert rows == [["pass", "52 to 58", "3 |"], ["fail", "54", "1 |"]]
