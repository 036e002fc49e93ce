from tests.in_process import cli
from tests.retrieval.support import files, frozen_project, project

LABELS = {text: ["e.py"] for text in "123456"}
FIFTH = dict.fromkeys("123456", files("abcdefghijkl"))


def test_a_few_queries_show_their_rankings(folder):
    project(folder, LABELS, FIFTH)
    shown = cli(folder, "run", "--id", "1", code=0).stdout
    assert "the right file is 5th" in shown
    assert "   4.   d.py\n   5. ✓ e.py\n" in shown
    assert "  10.   j.py\n\n" in shown
    assert "Ranking of" not in cli(folder, "run", code=0).stdout


def test_a_comparison_shows_both_rankings_and_the_move(repo):
    frozen_project(repo, LABELS, FIFTH, 'gate = { metric = "mrr" }')
    repo.write("answers.json", FIFTH | {"1": files("abcdfeghijkl")})
    shown = cli(repo, "compare", "--id", "1", code=1).stdout
    assert "   5. ✓ e.py    5.   f.py\n   6.   f.py    6. ✓ e.py\n" in shown
    moved = {"1": files("abcdfeghijkl"), "2": files("abcdfghijkle")}
    repo.write("answers.json", FIFTH | moved)
    comment = cli(repo, "compare", "--format", "markdown", code=1).stdout
    assert "| rank 5 → 6; `mrr` went from 0.2 to 0.167 |" in comment
    assert "| rank 5 → none in the top 10; " in comment


def test_paths_hashes_and_numbers_can_be_copied_from_the_comment(folder):
    path = "packages/" * 12 + "cart.py"
    commit = "0123abcd" * 5
    text = f"why 0.0004000 in {commit}"
    project(folder, {"1": [path]}, {text: [f"other/{path}"]})
    folder.write(
        "fixtures/search.json", [{"id": 1, "query": text, "expectedFiles": [path]}]
    )
    comment = cli(folder, "run", "--format", "markdown", code=0).stdout
    assert comment.count(f"`…{path[-79:]}`") == 2
    assert f"why 0.0004000 in <code>{commit}</code>" in comment


def test_the_cases_that_still_fail_add_up_to_the_first_line(repo):
    labels = {"x": ["a.py"], "y": ["a.py"]}
    gate = 'gate = { metric = "ndcg10", max_drop = 0.5 }'
    frozen_project(repo, labels, {"x": files("ba"), "y": files("ba")}, gate)
    repo.write("answers.json", {"x": files("ba"), "y": files("bca")})
    for form in ("text", "markdown"):
        said = cli(repo, "compare", "--format", form, code=0).stdout
        assert "2 still failing" in said
        assert "Still failing (1, and 1 more under Scored worse)" in said


def test_a_shard_does_not_read_as_a_pass_of_the_gate(repo):
    labels = {"x": ["a.py"], "y": ["a.py"]}
    frozen_project(repo, labels, labels)
    repo.write("answers.json", {"x": ["a.py"], "y": ["b.py"]})
    verdict = cli(repo, "compare", "--shard", "2/2", code=0).stdout.splitlines()[-1]
    assert verdict == (
        "INFO: 1 regressed · shard 2/2 only · "
        "the gate is decided when the shards are merged"
    )
