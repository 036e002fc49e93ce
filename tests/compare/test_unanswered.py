"""Unanswered is unmeasured, whatever the error says."""

import random
import re
from dataclasses import replace

import pytest

from evalharness.report import markdown
from evalharness.results import EMPTY_ANSWER, Acceptance, Grade, Outcome
from tests.compare.scripted import PASS, RAISED, WRONG, World, by_chance, rules
from tests.compare.shortcuts import compare_serially, copy_frozen, planned
from tests.compare.test_real_code import (
    CONFIG,
    ENTRY,
    FIVE_REGRESSED,
    FIVE_WRONG,
    RIGHT,
    App,
    finding,
)
from tests.projects import SUITE, case, changes, result_of
from tests.support import scenario

HUNG = Outcome("fail", "timed out", cause="timeout", error="timeout")
CRASHED = Outcome("fail", "SIGSEGV", cause="crashed", error="SIGSEGV")
EMPTY = replace(WRONG, error=EMPTY_ANSWER)
UNWRITTEN = Outcome("fail", "a stub", cause="missing", error="not implemented")
KEY = "ANTHROPIC_API_KEY"


def gated(*groups, **gate):
    """Each group is a number of cases, the base's outcome and the head's."""
    pairs = [(base, head) for number, base, head in groups for _ in range(number)]
    cases = [case(*pair, case_id=str(n)) for n, pair in enumerate(pairs)]
    return result_of(*cases, **gate)


def offered(hint, key):
    """The line of config that a hint gives."""
    return re.search(rf"`((?:gate\.)?{key} = .+?)`", hint)[1] + "\n"


@pytest.fixture
def app(repo):
    return App(repo)


@pytest.mark.parametrize(
    ("unanswered", "size", "verdict"),
    [
        (4, 20, "pass"),
        (5, 20, "incomplete"),
        (2, 5, "pass"),
        (3, 14, "incomplete"),
        (3, 15, "pass"),
        (2, 2, "incomplete"),
    ],
)
@pytest.mark.parametrize("base", [RAISED, WRONG, None], ids=["both", "head", "run"])
def test_where_it_begins(unanswered, size, verdict, base):
    others = (size - unanswered, base and PASS, PASS)
    floor = {} if base else {"min": {"pass_rate": 0}}
    assert gated((unanswered, base, RAISED), others, **floor).verdict == verdict


def test_the_kind_of_error_does_not_matter_and_the_offered_share_is_enough():
    rng = random.Random(1)
    kinds = [RAISED, HUNG, CRASHED, EMPTY]
    for _ in range(50):
        size = rng.randint(10, 40)
        number = rng.randint(size // 5 + 1, size)
        groups = [(1, rng.choice(kinds), rng.choice(kinds)) for _ in range(number)]
        groups.append((size - number, PASS, PASS))
        result = gated(*groups)
        assert (result.verdict, rules(result)) == ("incomplete", ["unmeasured"])
        share = offered(result.findings[0].hint, "max_unanswered").partition("=")[2]
        assert gated(*groups, max_unanswered=float(share)).verdict == "pass"


def test_code_that_is_yet_to_be_written_is_exempt():
    assert gated((20, UNWRITTEN, UNWRITTEN)).verdict == "pass"
    assert gated((15, UNWRITTEN, PASS), (5, UNWRITTEN, WRONG)).verdict == "pass"


def test_a_crash_that_the_change_brings_is_a_regression_and_no_gap():
    result = gated((10, PASS, RAISED), (10, PASS, PASS))
    assert (result.verdict, rules(result)) == ("fail", [])


def test_a_silent_base_excuses_only_a_head_with_full_marks():
    assert gated((20, RAISED, PASS)).verdict == "pass"
    assert gated((9, RAISED, PASS), (1, RAISED, RAISED)).verdict == "pass"
    repaired = (19, RAISED, PASS), (1, RAISED, WRONG)
    assert gated(*repaired).verdict == "incomplete"
    assert gated(*repaired, unavailable="warn").verdict == "incomplete"
    assert gated(*repaired, accepted=[Acceptance("A repair", [])]).verdict == "pass"


def test_what_the_base_left_unanswered_pays_for_no_loss():
    groups = (10, RAISED, PASS), (8, PASS, PASS)
    assert gated(*groups, by="metric").verdict == "pass"
    assert gated(*groups, (2, PASS, WRONG), by="metric").verdict == "incomplete"


def test_a_suite_that_no_change_could_fail():
    result = gated((3, WRONG, WRONG))
    assert (result.verdict, rules(result)) == ("incomplete", ["unmeasured"])
    assert "`gate.max_unanswered = 1`" in result.findings[0].hint
    assert gated((3, WRONG, WRONG), max_unanswered=1).verdict == "pass"
    assert gated((3, 2, 2), metric="mrr").verdict == "pass"


def test_one_look_up_of_a_withheld_variable_counts_for_the_suite():
    deprived = replace(PASS, withheld=KEY)
    assert gated((1, deprived, PASS), (9, PASS, PASS)).verdict == "pass"
    assert gated((1, deprived, PASS), (1, WRONG, WRONG)).verdict == "incomplete"


def test_a_fork_may_fail_at_import_in_words_of_its_own():
    no_key = Outcome("error", "Settings: field required", cause="setup", error="Oops")
    assert gated((3, no_key, no_key)).verdict == "incomplete"
    assert gated((3, no_key, no_key), unavailable="warn").verdict == "pass"
    typo = replace(no_key, reason="invalid syntax")
    assert gated((3, no_key, typo), unavailable="warn").verdict == "incomplete"


def test_an_unknown_outage_that_ends_is_waited_out():
    world = World(
        lambda side, n, world: RAISED if 20 < len(world.calls) <= 70 else PASS
    )
    assert world.compare(20).verdict == "pass"


@pytest.mark.parametrize("seed", range(5))
def test_a_spent_budget_never_lets_a_noisy_fall_pass(seed):
    noisy = by_chance(lambda n: 0.9, lambda n: 0.8, seed)
    spent = Outcome("ungraded", "no calls left", error="judge-max-calls", hint="Set it")

    def answer(side, n, world):
        is_repeat = world.batches[-1].purpose == "repeating"
        return spent if is_repeat else noisy(side, n, world)

    result = World(answer).compare(100)
    assert result.verdict != "pass" or result.suites[0].repeats is None


def test_a_skipped_rubric_is_not_a_second_fall():
    grades = [Grade("tone", "kind", 0.9, 1, "Kind.")]
    graded = Outcome("pass", grades=grades, scores={"tone": 0.9})
    skipped = replace(WRONG, scores={"tone": 0.0})
    groups = (10, graded, graded), (10, graded, skipped)
    gate = {"metric": "pass_rate", "better": {"tone": "higher"}}
    result = gated(*groups, **gate)
    assert "tone" not in markdown.render(result).splitlines()[0]
    assert result.suites[0].head.metrics["tone"] == pytest.approx(0.9)
    # Where the rubric is what gates, failing is no way out of it.
    assert gated(*groups, **gate | {"metric": "tone"}).verdict == "fail"


def test_9_of_12_cases_want_to_be_configured(app, repo):
    app.start("if x > 3: raise RuntimeError('configure me')", RIGHT, size=12)
    found = finding(compare_serially(repo, code=4), "unmeasured")
    assert "9 of 12 cases gave no answer" in found["message"]
    assert "configure me" in found["message"]
    repo.write(CONFIG, ENTRY + offered(found["hint"], "max_unanswered"))
    compare_serially(repo, code=5)


def test_code_that_falls_back_without_the_key_that_we_withhold(app, repo):
    falls_back = f"if not os.getenv('{KEY}'): return None"
    app.start(falls_back, RIGHT)
    app.write(falls_back, FIVE_WRONG)
    env = {KEY: "dummy-key-value"}
    hint = finding(compare_serially(repo, env=env, code=4), "unavailable")["hint"]
    repo.write(CONFIG, offered(hint, "pass_env"))
    assert changes(compare_serially(repo, env=env, code=1)) == FIVE_REGRESSED


def test_a_base_that_lacks_an_untracked_file(app, repo):
    reads = "factor = int(open('factor.txt').read())"
    app.start(reads, "return factor * x")
    repo.write("factor.txt", "2")
    app.write(reads, "return factor * x if x > 1 else 0")
    assert "`borrow`" in finding(compare_serially(repo, code=4), "unmeasured")["hint"]
    repo.write(".gitignore", "factor.txt\n")
    repo.write(CONFIG, 'borrow = ["factor.txt"]\n')
    assert changes(compare_serially(repo, code=1)) == {"d1": "regressed"}


def test_the_default_budget_lasts_through_a_noisy_fall(repo):
    """At worst every answer is new, and so costs a call of the judge."""
    world = World(by_chance(lambda n: 0.9, lambda n: 0.8))
    assert world.compare(130).verdict == "fail"

    rubric = {"type": "llm-rubric", "rubric": "tone", "criteria": ["kind"]}
    cases = [scenario(f"d{n}", "f", [n], rubric) for n in range(130)]
    copy_frozen(repo, {SUITE: {"scenarios": cases}}, SUITE)
    assert 500 < len(world.calls) <= planned(repo).judge.max_calls
