"""A result keeps what the code answered, within a budget."""

from evalharness.execute.session import AnswerBudget
from evalharness.results import Outcome
from tests.projects import SUITE, compare
from tests.support import equals, scenario


def test_both_sides_are_whole_in_the_json_and_short_in_the_comment(repo, tmp_path):
    repo.write("app.py", "def f(n):\n    return 'a' * 3000\n")
    wanted = equals("a" * 3000)
    repo.write(SUITE, [scenario(f"c{n}", "f", [n], wanted) for n in (0, 1)])
    repo.freeze(SUITE)
    repo.write("app.py", "def f(n):\n    return 'a' * 2999 + 'ab'[n]\n")
    saved = tmp_path / "result.json"
    steady, broken = compare(repo, "--output", saved, code=1).json["suites"][0]["cases"]
    assert steady["base"]["output"] == steady["head"]["output"] == f'"{"a" * 3000}"'
    assert broken["head"]["output"] == f'"{"a" * 2999}b"'
    assert "output" not in broken["reruns"]["head"][0]
    comment = repo.cli("report", saved, "--format", "markdown", code=1).stdout
    assert "a" * 1000 not in comment.partition("<details>")[0]


def test_passing_answers_cannot_crowd_out_the_others():
    budget = AnswerBudget(2500)
    outcomes = [
        Outcome(status, output="x" * 1000) for status in ["pass"] * 3 + ["fail"]
    ]
    for outcome in outcomes:
        budget.fit(outcome, is_shown=True)
    assert [len(outcome.output) for outcome in outcomes] == [1000, 1000, 80, 1000]
