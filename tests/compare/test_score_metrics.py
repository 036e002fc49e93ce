"""A suite's own metrics in the gate, in shards and in the reports."""

import json
import random
from xml.etree import ElementTree

import pytest

from evalharness.gate.labels import confusions, macro_f1
from evalharness.results import Confusion, Outcome
from tests.fake_anthropic import FakeAnthropic, message, scores
from tests.in_process import cli
from tests.projects import case, compare, result_of
from tests.support import scenario
from tests.triage import WITH_URLLIB

CRASH = Outcome("fail", "raised Oops", cause="raised", error="Oops")


def scored(number):
    if isinstance(number, Outcome):
        return number
    return Outcome("pass", scores={"own": number})


def gated(*moves, better="lower", **gate):
    """The suite, where each case goes steadily from one score to another."""
    cases = []
    for n, move in enumerate(moves):
        base, head = map(scored, move)
        reruns = ([base] * 5, [head] * 5) if base != head else None
        cases.append(case(base, head, reruns, f"c{n}"))
    gate = {"metric": "own", "by": "metric", "better": {"own": better}, **gate}
    return result_of(*cases, **gate).suites[0]


@pytest.mark.parametrize(
    ("moves", "gate", "reason"),
    [
        ([(100, 90), (100, 105)], {}, None),
        ([(100, 90), (100, 105)], {"by": "case"}, "1 case got worse on own"),
        ([(100, 150), (100, 100)], {"max_drop": 25}, None),
        ([(100, 152), (100, 100)], {"max_drop": 25}, "own rose by 26, more than"),
        ([(100, 900)], {"better": "higher"}, None),
        ([(-1, -3)], {"better": "higher"}, "own fell by 2"),
        ([(900, 1100)], {"max_drop": 500, "max": {"own": 1000}}, "own is 1,100, above"),
        # No answer is never a saving, and no saving pays for it.
        ([(900, CRASH), (900, 10)], {"max_drop": 5000}, "1 case no longer gave"),
        ([(0, CRASH)], {}, "1 case no longer gave"),
        ([(900, Outcome("fail", cause="wrong"))], {}, "1 case no longer gave"),
        ([(-5, CRASH)], {"better": "higher"}, "own fell"),
        # Nor is a first answer a cost, or a saving.
        ([(CRASH, 900), (100, 100)], {}, None),
        ([(CRASH, 900), (100, 110)], {}, "own rose by 10"),
        ([(CRASH, CRASH), (100, 100)], {}, None),
    ],
)
def test_verdicts(moves, gate, reason):
    suite = gated(*moves, **gate)
    assert suite.verdict == ("fail" if reason else "pass")
    assert not reason or suite.reasons[0].startswith(reason)


def test_a_base_that_was_not_scored_may_hide_a_loss():
    unscored = Outcome("ungraded", "it raised", error="scorer-failed")
    moves = [(1, 1), (unscored, 1)]
    assert gated(*moves, better="higher").verdict == "incomplete"
    assert gated(*moves, better="higher", metric="pass_rate").verdict == "pass"


def test_the_change_is_over_the_cases_that_both_sides_scored():
    suite = gated((100, 110), (900, CRASH))
    assert (suite.base.metrics["own"], suite.head.metrics["own"]) == (500, 110)
    assert suite.head.counts == {"own": 1}
    assert suite.differences["own"].change == 10


def test_macro_f1_is_scikit_learns():
    answers = [None if got == "-" else got for got in "aabxbba-b"]
    pairs = list(zip("aaaabbbcc", answers, strict=True))
    # f1_score(…, labels=["a", "b", "c"], average="macro")
    assert macro_f1(pairs) == pytest.approx(0.38095238095238093)
    assert confusions([*pairs, ("c", "b")])[0] == Confusion("c", "b", 2)


def test_macro_f1_is_the_mean_of_harmonic_means():
    rng = random.Random(0)
    for _ in range(200):
        pairs = [(rng.choice("abc"), rng.choice("abcd")) for _ in range(12)]
        expected, answered = zip(*pairs, strict=True)
        f1 = []
        for label in set(expected):
            right = pairs.count((label, label))
            recall = right / expected.count(label)
            precision = right and right / answered.count(label)
            f1.append(right and 2 / (1 / recall + 1 / precision))
        assert macro_f1(pairs) == pytest.approx(sum(f1) / len(f1))


def test_the_judges_scores_fall_and_still_pass(repo):
    rubric = {"type": "llm-rubric", "rubric": "tone", "criteria": ["kind"]}
    cases = [scenario(f"c{n}", "f", [n], rubric) for n in range(8)]
    repo.write("fixtures/replies.json", {"scenarios": cases})
    repo.write("app.py", "def f(n):\n    return 'warm'\n")
    repo.freeze("fixtures/replies.json")
    repo.git("switch", "-qc", "work")
    repo.write("app.py", "def f(n):\n    return 'curt'\n")

    def grade(call):
        return scores(call, 1.0 if call.output == "warm" else 0.75)

    with FakeAnthropic(grade) as claude:
        done = repo.cli("compare", "--format", "markdown", env=claude.env, code=0)
    assert "no regression in 8 cases · `tone` fell by 0.25" in done.stdout
    assert "| tone | 1.000 | 0.750 | -0.250 (p = 0.0078) |" in done.stdout
    assert len(claude.calls) == 16  # a metric that is not gated causes no rerun


# The model's noise is seeded by prompt, ticket and call.
APP = """
    import pathlib, random

    PROMPT = pathlib.Path("prompt.txt").read_text()

    def classify(ticket):
        calls = pathlib.Path("calls.log")
        with calls.open("a") as log:
            log.write(".")
        luck = random.Random(f"{PROMPT} {ticket} {calls.stat().st_size}")
        label, number = ticket.split()
        if luck.random() < 0.03:
            label = "other"
        if "hasty" in PROMPT and label == "refund" and luck.random() < 0.6:
            label = "billing"
        summary = number if "terse" in PROMPT else ticket
        return {"label": label, "summary": summary, "tokens": 100 * len(PROMPT.split())}
"""
SCORERS = """
    from helpers import words

    def overlap(output, expected, input):
        missing = words(expected) - words(output)
        reason = f"lacks {sorted(missing)}"
        return {"score": 1 - len(missing) / len(words(expected)), "reason": reason}
"""
DATASET = """
    rows: tickets.csv
    template:
      target: {module: app.py, function: classify}
      input: {args: ["{{ticket}}"]}
      assertions:
        - {type: equals, path: label, expected: "{{label}}"}
        - type: score
          name: overlap
          path: summary
          scorer: scorers.py:overlap
          expected: "{{ticket}}"
        - {type: score, name: tokens, path: tokens, better: lower}
"""


def triage_project(repo, size, gate=""):
    labels = ("billing", "refund", "other")
    rows = [
        f"{labels[n % 3]} {n},{labels[n % 3]},{'email' if n % 2 else 'chat'}\n"
        for n in range(size)
    ]
    repo.write("fixtures/tickets.csv", "ticket,label,category\n" + "".join(rows))
    repo.write("fixtures/triage.yaml", DATASET)
    repo.write("app.py", APP)
    repo.write("scorers.py", SCORERS)
    repo.write("helpers.py", "def words(text):\n    return set(text.split())\n")
    repo.write("prompt.txt", "careful")
    repo.write(".gitignore", "__pycache__/\n*.log\n")
    entry = f'[suites.triage]\nfile = "fixtures/triage.yaml"\n{gate}'
    repo.write("evalharness.toml", f"jobs = 1\n{entry}\n")
    repo.freeze("triage")
    repo.git("switch", "-qc", "work")


def test_a_worse_prompt_fails_and_every_report_says_how(repo, folder):
    triage_project(repo, 120)
    repo.write("prompt.txt", "hasty terse")
    saved = folder.write("result.json", compare(repo, code=1).json)

    def report(form):
        return cli(folder, "report", saved, "--all", "--format", form, code=1).stdout

    comment = report("markdown")
    in_the_open = comment.partition("<details>")[0]
    assert "`tokens` rose 100%" in comment.splitlines()[0]
    assert "| overlap | 1.000 | 0.500 | -0.500 (p < 0.001) |" in in_the_open
    assert "| 1.000 → 0.500 | 100.0 → 200.0 |" in in_the_open
    assert "|---|--:|--:|\n| refund → billing | 0 |" in in_the_open
    assert "| Lost most |" in in_the_open
    assert '<br>`"refund ' in in_the_open
    assert "overlap 0.5, tokens 200" in in_the_open
    for form in ("markdown", "text", "html"):
        shown = report(form)
        for words in ("Macro-F1", "refund → billing", "Moved most on tokens", "lacks"):
            assert words in shown
    junit = ElementTree.fromstring(report("junit"))
    properties = {
        each.get("name"): each.get("value") for each in junit.iter("property")
    }
    assert (properties["tokens (base)"], properties["tokens"]) == ("100.0", "200.0")


def test_the_base_scores_both_sides(repo):
    triage_project(repo, 12, 'gate.metric = "overlap"')
    repo.write("prompt.txt", "terse")
    repo.write("helpers.py", "def words(text):\n    return {1}\n")
    [suite] = compare(repo, code=1).json["suites"]
    assert suite["reasons"] == ["overlap fell by 0.5, and the gate allows none"]


def test_shards_add_up_to_the_whole(repo, folder):
    triage_project(repo, 12, 'gate = { metric = "tokens", max_drop = 50 }')
    repo.write("app.py", APP.replace("luck.random() < 0.6", "True"))
    repo.write("app.py", repo.read("app.py").replace("0.03", "0"))
    repo.write("prompt.txt", "hasty again")
    for shard in ("1", "2"):
        folder.write(f"{shard}.json", compare(repo, "--shard", f"{shard}/2").json)
    [suite] = cli(folder, "report", ".", "--format", "json", code=1).json["suites"]
    assert suite["reasons"] == [
        "Pass rate fell by 33.33 pts, and the gate allows none",
        "tokens rose by 100, more than the 50 allowed",
    ]
    assert suite["head"]["macro_f1"] == pytest.approx((2 / 3 + 0 + 1) / 3)
    assert suite["head"]["confusions"] == [
        {"expected": "refund", "got": "billing", "cases": 4}
    ]
    assert len(suite["head"]["latency"]["by_case"]) == 12


def test_labels_and_reasons_are_masked_and_stay_text(repo):
    triage_project(repo, 6)
    repo.write(
        "app.py",
        """
        import os

        def classify(ticket):
            said = "<b>|" + os.environ["SHOP_TOKEN"]
            return {"label": said, "summary": "", "tokens": 1}
        """,
    )
    secret = "not-a-real-token-123"
    repo.write("helpers.py", f"def words(text):\n    return {{'{secret}' + text}}\n")
    env = {"SHOP_TOKEN": secret}
    result = repo.cli("run", "--format", "json", env=env).json
    assert secret not in json.dumps(result)
    assert "***" in result["suites"][0]["cases"][0]["head"]["score_reasons"]["overlap"]
    comment = repo.cli("run", "--format", "markdown", env=env).stdout
    assert "| billing → &lt;b&gt;&#124;" in comment


def test_todays_scorer_scores_an_old_commit(repo):
    triage_project(repo, 6)
    repo.write("prompt.txt", "terse")
    repo.git("rm", "-q", "scorers.py")
    old = repo.commit()
    repo.git("switch", "-q", "main")
    [suite] = repo.cli("run", "--at", old, "--format", "json").json["suites"]
    assert suite["head"]["metrics"]["overlap"] == 0.5


def test_a_scorer_that_calls_a_model_needs_its_key_passed(repo):
    scorer = """
        from client import ask

        def rate(output, expected, input):
            return float(ask(messages=[{"role": "user", "content": "?"}]))
    """
    repo.write("client.py", WITH_URLLIB)
    repo.write("scorers.py", scorer)
    repo.write("app.py", "def f():\n    return 1\n")
    rate = {"type": "score", "name": "rating", "scorer": "scorers.py:rate"}
    repo.write("fixtures/a.json", {"scenarios": [scenario("c", "f", [], rate)]})
    with FakeAnthropic(lambda _call: message("4.5")) as claude:
        assert "pass_env" in repo.cli("run", env=claude.env, code=4).text
        repo.write("evalharness.toml", 'pass_env = ["ANTHROPIC_API_KEY"]\n')
        assert "4.500" in repo.cli("run", env=claude.env, code=0).text
