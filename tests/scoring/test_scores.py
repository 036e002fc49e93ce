"""The `score` assertion and the user's scorers, through `run` and `validate`."""

import pytest

from evalharness.execute.scheduler import STOP_AFTER
from tests.fake_anthropic import FakeAnthropic, scores
from tests.in_process import cli
from tests.sessions import needs_node
from tests.support import equals, scenario

SUITE = "fixtures/echo.json"
ECHO = """
    def f(value):
        if value == "raise":
            raise ValueError("no")
        return value
"""
RUBRIC = {"type": "llm-rubric", "rubric": "tone", "criteria": ["kind"]}


def score(name="size", **keys):
    return {"type": "score", "name": name, **keys}


def write_suite(folder, *cases):
    """Each case is the value that the code returns, and then its assertions."""
    folder.write("app.py", ECHO)
    scenarios = [
        scenario(f"c{n}", "f", [value], *assertions)
        for n, (value, *assertions) in enumerate(cases)
    ]
    folder.write(SUITE, {"scenarios": scenarios})


def run(folder, *cases, code, **options):
    write_suite(folder, *cases)
    done = folder.cli("run", "--format", "json", code=code, **options)
    [suite] = done.json["suites"]
    return suite, [case["head"] for case in suite["cases"]]


def test_a_number_in_the_answer_is_held_to_its_range(folder):
    size = score(path="n", min=2, max=1000)
    _, heads = run(
        folder,
        ({"n": 2}, size),
        ({"n": 1.99999}, size),
        ({"n": 1200}, size),
        ({"n": "3"}, size),
        ({"m": 3}, size),
        ('```json\n{"n": 7}\n```', {**size, "parse": "json"}),
        (True, score()),
        code=1,
    )
    assert [(head.get("reason"), head["scores"]["size"]) for head in heads] == [
        (None, 2),
        ("`size` is 1.99999, below the minimum of 2", 1.99999),
        ("`size` is 1200, above the maximum of 1000", 1200),
        ('`n`: expected a number to score, got "3"', 0),
        ('`n` is absent: the value is {"m": 3}', 0),
        (None, 7),
        (None, 1),
    ]


def test_no_answer_scores_0_or_nothing(folder):
    both = (score("quality"), score("cost", better="lower"))
    suite, heads = run(folder, (4, *both), (8, *both), ("raise", *both), code=1)
    assert heads[2]["scores"] == {"quality": 0}
    assert suite["gate"]["better"] == {"quality": "higher", "cost": "lower"}
    assert suite["head"]["metrics"] == {"pass_rate": 2 / 3, "quality": 4, "cost": 6}
    assert suite["head"]["counts"] == {"cost": 2}
    assert list(suite["head"]["latency"]["by_case"]) == ["c0", "c1"]


PYTHON_SCORERS = """
    import sys

    def echo(output, expected, input):
        return output

    async def facts(output, expected, input):
        said = f"{output} {expected} {input['args'][0]['a']}"
        return {"score": "app" not in sys.modules, "reason": said}

    def nan(output, expected, input):
        return float("nan")

    def broken(output, expected, input):
        raise ValueError("oops")
"""
NODE_SCORERS = """
    export const echo = (output) => output;
    export const facts = async (output, expected, input) =>
      ({ score: true, reason: `${output} ${expected} ${input.args[0].a}` });
    export const nan = () => NaN;
    export function broken() { throw new Error("oops"); }
"""


@pytest.mark.parametrize(
    ("file", "source"),
    [
        ("evals/s.py", PYTHON_SCORERS),
        pytest.param("evals/s.mjs", NODE_SCORERS, marks=needs_node),
    ],
    ids=["python", "node"],
)
def test_what_a_scorer_gets_and_may_return(folder, file, source):
    folder.write(file, source)
    echo = score(scorer=f"{file}:echo")
    no_scores = ["0.5", None, [1], {"reason": "none"}, {"score": "1"}, 1e200]
    suite, heads = run(
        folder,
        ({"a": "x"}, score(scorer=f"{file}:facts", path="a", expected="y")),
        (-2.5, echo),
        ({"score": 0.25, "reason": "thin"}, {**echo, "min": 0.5}),
        (1, score(scorer=f"{file}:broken"), equals(2)),
        (1, score(scorer=f"{file}:broken")),
        (1, score(scorer=f"{file}:nan")),
        (1, score(scorer=f"{file}:absent")),
        *((value, echo) for value in no_scores),
        code=1,
    )
    facts, negative, short, wrong, *ungraded = heads
    assert facts["scores"] == {"size": 1}
    assert facts["score_reasons"] == {"size": "x y x"}
    assert (negative["status"], negative["scores"]) == ("pass", {"size": -2.5})
    assert short["reason"] == "`size` is 0.25, below the minimum of 0.5: thin"
    assert wrong["reason"] == "expected 2, got 1"
    assert "oops" in wrong["detail"]
    assert [head["status"] for head in ungraded] == ["ungraded"] * 9
    assert "oops" in ungraded[0]["reason"]
    assert "returned NaN" in ungraded[1]["reason"]
    assert suite["head"]["counts"] == {"size": 3}


def test_a_scorer_that_hangs_or_dies_leaves_only_its_case_ungraded(folder):
    folder.write("evalharness.toml", "timeout = 2\n")
    folder.write(
        "s.py",
        """
        import os, threading

        def risky(output, expected, input):
            if output == "hang":
                threading.Event().wait()
            return os._exit(3) if output == "die" else 1
        """,
    )
    risky = score(scorer="s.py:risky")
    _, heads = run(folder, ("hang", risky), ("die", risky), ("fine", risky), code=4)
    assert [head["status"] for head in heads] == ["ungraded", "ungraded", "pass"]
    assert "`timeout`" in heads[0]["hint"]


ASKS_A_SERVICE = """
    import pathlib

    class {error}(Exception):
        status_code = {status}

    def ask(output, expected, input):
        with open("calls", "a") as log:
            log.write("x")
        if pathlib.Path("calls").stat().st_size <= {refusals}:
            raise {error}("no")
        return 1
"""


def test_a_rate_limited_scorer_is_asked_again(folder):
    source = ASKS_A_SERVICE.format(error="RateLimitError", status=429, refusals=1)
    folder.write("s.py", source)
    ask = score(scorer="s.py:ask")
    run(folder, ("same", ask), ("same", ask), code=0)
    assert folder.read("calls") == "xx"  # and equal calls were made once


def test_a_refused_scorer_is_not_asked_about_every_case(folder):
    source = ASKS_A_SERVICE.format(error="AuthenticationError", status=401, refusals=99)
    folder.write("s.py", source)
    folder.write("evalharness.toml", "jobs = 1\n")
    cases = [(n, score(scorer="s.py:ask")) for n in range(5 * STOP_AFTER)]
    _, heads = run(folder, *cases, code=4)
    assert {head["status"] for head in heads} == {"ungraded"}
    assert "key" in heads[-1]["hint"]
    assert len(folder.read("calls")) < 2 * STOP_AFTER


def test_a_skipped_rubric_scores_0_and_an_ungraded_one_nothing(folder):
    folder.write("s.py", PYTHON_SCORERS)
    echo = score(scorer="s.py:echo", min=1)
    cases = [(1, echo, RUBRIC), (0, echo, RUBRIC), ("text", echo, RUBRIC)]
    cases.append((1, {**RUBRIC, "rubric": "contamination"}))  # a built-in metric's name
    with FakeAnthropic(lambda call: scores(call, 0.8)) as claude:
        _, heads = run(folder, *cases, env=claude.env, code=1)
    assert len(claude.calls) == 2
    assert heads[3]["status"] == "pass"
    assert [head.get("scores") for head in heads] == [
        {"size": 1, "tone": 0.8},
        {"size": 0, "tone": 0},
        None,
        None,
    ]
    _, [head] = run(folder, (2, echo, RUBRIC), code=4)
    assert (head["status"], head["scores"]) == ("ungraded", {"size": 2})


@pytest.mark.parametrize(
    ("cases", "said"),
    [
        ([[score("pass_rate")]], "built-in"),
        ([[score(min=2, max=1)]], "could never pass"),
        ([[score(expected=1)]], "no `scorer`"),
        ([[score(**{"not": True})]], "use `min` or `max`"),
        ([[score(scorer="overlap")]], "evals/scorers.py:overlap"),
        ([[score(scorer="a/../../s.py:f")]], "inside the project"),
        ([[score(scorer="gone.py:f")]], "gone.py does not exist"),
        ([[score(scorer="s.py:ecko")]], "Did you mean `echo`?"),
        ([[score(), score()]], "given twice"),
        ([[score()], [score(better="lower")]], "the same `better`"),
        ([[RUBRIC], [score("tone")]], "the name of a rubric"),
    ],
)
def test_mistakes_in_a_suite(folder, cases, said):
    folder.write("s.py", PYTHON_SCORERS)
    write_suite(folder, *((1, *assertions) for assertions in cases))
    assert said in cli(folder, "validate", code=1).text


@pytest.mark.parametrize(
    ("gate", "code", "said"),
    [
        ("max = { tokens = 1500 }", 0, "1,500.0"),
        ("max = { tokens = 1499 }", 1, "tokens is 1,500, above its ceiling of 1,499"),
        ("metric = 'token'", 2, "Did you mean `tokens`?"),
        ("max_drop = 50", 2, "between 0 and 1"),
        ("min = { pass_rate = 90 }", 2, "between 0 and 1"),
        ("max = { tokens = nan }", 2, "tokens"),
    ],
)
def test_the_gate_names_a_score(folder, gate, code, said):
    tokens = score("tokens", better="lower")
    write_suite(folder, (1000, tokens), (2000, tokens))
    entry = f'[suites.echo]\nfile = "{SUITE}"\ngate = {{ {gate} }}\n'
    folder.write("evalharness.toml", entry)
    assert said in cli(folder, "run", code=code).text


def test_a_ceiling_is_not_met_by_giving_no_answer(folder):
    write_suite(folder, ("raise", score("tokens", better="lower")))
    entry = f'[suites.echo]\nfile = "{SUITE}"\ngate.max.tokens = 9\n'
    folder.write("evalharness.toml", entry)
    assert "no case gave a score for tokens" in cli(folder, "run", code=1).text
