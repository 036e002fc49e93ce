"""The gate on code that needs a key or an ignored file, meets outages, or is noisy."""

import json
import textwrap

import pytest

from evalharness.report import markdown
from evalharness.results import Outcome
from evalharness.targets.throttle import Throttle
from tests.compare.scripted import LIMITED, PASS, RAISED, World, by_chance
from tests.compare.shortcuts import SAVED, compare_serially, copy_frozen, saved_report
from tests.fake_anthropic import FakeAnthropic, error, scores
from tests.in_process import cli
from tests.projects import (
    BROKEN,
    SEARCHER,
    SUITE,
    answer,
    changes,
    compare,
    doubling_suite,
)
from tests.support import equals, query, scenario

CONFIG = "evalharness.toml"
ENTRY = f'[suites.maths]\nfile = "{SUITE}"\n'
FIVE_REGRESSED = {f"d{n}": "regressed" for n in range(1, 6)}
RIGHT, FIVE_WRONG = "return 2 * x", "return 2 * x if x > 5 else 0"

# `call_number()` counts the calls of both sides and all processes, as a service would.
PRELUDE = """
import os, pathlib, random, types

class RateLimitError(Exception):
    status_code = 429
    response = types.SimpleNamespace(status_code=429, headers={{"retry-after": "0"}})

def call_number(name="calls"):
    with open(os.path.join({folder!r}, name), "ab") as calls:
        calls.write(b".")
        calls.flush()
        return calls.tell()

in_this_process = []

def double(x):
    in_this_process.append(x)
"""


class App:
    def __init__(self, repo):
        self.repo = repo
        self._counters = repo.path.parent / "counters"
        self._counters.mkdir()

    def write(self, *body):
        prelude = PRELUDE.format(folder=str(self._counters))
        self.repo.write(
            "app.py", prelude + textwrap.indent("\n".join(body), "    ") + "\n"
        )

    def start(self, *body, config=None, size=20):
        """Frozen on main, with a branch that has changed only the README."""
        copy_frozen(self.repo, {SUITE: doubling_suite(size=size)}, SUITE)
        self.write(*body)
        self.repo.write(".gitignore", "data/\n")
        if config:
            self.repo.write(CONFIG, config)
        self.repo.commit()
        self.repo.git("switch", "-qc", "work")
        self.repo.write("README.md", "Words.\n")

    @property
    def calls(self):
        return (self._counters / "calls").stat().st_size


@pytest.fixture
def app(repo):
    return App(repo)


def comment(repo, code, **keywords):
    options = ("--format", "markdown", "--jobs", "1", "--output", SAVED)
    return cli(repo, "compare", *options, code=code, **keywords).stdout


def first_line(repo, code, **keywords):
    return comment(repo, code, **keywords).splitlines()[0]


def finding(done, rule):
    [found] = [each for each in done.json["findings"] if each["rule"] == rule]
    return found


def land(repo):
    repo.commit()
    repo.git("branch", "-f", "main")


class TestIgnoredFiles:
    READS = "factor = int(pathlib.Path('data/factor.txt').read_text())"
    FALLS_BACK = "factor = 2 if os.path.exists('data/factor.txt') else 3"

    @pytest.mark.parametrize(
        ("line", "rule"), [(READS, "unavailable"), (FALLS_BACK, "checkout-differs")]
    )
    def test_a_data_file_that_the_base_lacks(self, app, repo, line, rule):
        app.start(line, "return factor * x")
        repo.write("data/factor.txt", "2")
        app.write(line, "return factor * x if x > 5 else 0")
        done = compare_serially(repo, "--output", SAVED, code=4)
        assert "data" in finding(done, rule)["message"]
        assert "fixed" not in saved_report(repo, 4).splitlines()[0]
        remedy = finding(done, rule)["hint"].split("`")
        repo.write(
            CONFIG, next(part for part in remedy if part.startswith("borrow = ")) + "\n"
        )
        assert changes(compare_serially(repo, code=1)) == FIVE_REGRESSED

    def test_a_change_that_breaks_every_case_behind_a_fallback(self, app, repo):
        app.start(self.FALLS_BACK, "return factor * x")
        repo.write("data/factor.txt", "2")
        app.write(self.FALLS_BACK, "return factor * x + (factor == 2)")
        assert "checkout-differs" in compare_serially(repo, code=4).rules

    def test_a_real_fix_passes_the_control(self, app, repo):
        app.start(FIVE_WRONG)
        repo.write("data/unrelated.txt", "x")
        app.write("return 2 * x if x > 2 else 1")
        assert (
            first_line(repo, 0)
            == "### ✅ Evals: no regression in 20 cases, 3 fixed, 2 still failing"
        )

    def test_a_cache_that_older_code_left_in_the_tree(self, app, repo):
        cached = (
            "file = pathlib.Path('data', str(x))",
            "file.parent.mkdir(exist_ok=True)",
        )
        answer = "return int(file.read_text())"
        app.start(*cached, "file.exists() or file.write_text(str(2 * x))", answer)
        assert first_line(repo, 0).startswith("### ✅")
        app.write(*cached, "file.exists() or file.write_text('0')", answer)
        repo.commit()
        assert "the head found an old `data`" in first_line(repo, 4)
        compare_serially(repo, "--head", "HEAD", code=1)

    def test_a_base_that_a_newer_env_file_breaks_shows_no_gain(self, app, repo):
        line = "open(open('.env').read().partition('=')[2])"
        repo.write("v1.txt", "Old")
        app.start(line, RIGHT)
        repo.write(".git/info/exclude", ".env\n")
        repo.write(".env", "PROMPT=v2.txt")
        repo.git("mv", "v1.txt", "v2.txt")
        app.write(line, FIVE_WRONG)
        line = first_line(repo, 4)
        assert "5 cases may have regressed, since the base gave no answer" in line
        assert "fixed" not in line


class TestKeys:
    def test_code_that_passes_without_a_key_that_we_withheld(self, app, repo):
        app.start("online = 'ANTHROPIC_API_KEY' in os.environ", RIGHT)
        report = comment(repo, 0, env={"ANTHROPIC_API_KEY": "dummy-key-value"})
        assert report.splitlines()[0].endswith("20 ran while a variable was withheld")
        assert 'pass_env = ["ANTHROPIC_API_KEY"]' in report.partition("<details>")[0]

    def test_a_variable_that_the_config_names_and_nobody_set(self, app, repo):
        app.start(RIGHT, config='pass_env = ["ANTHROPIC_API_KEY"]\n')
        assert first_line(repo, 0).endswith("`ANTHROPIC_API_KEY`, which is not set")

        repo.write(".git/info/exclude", ".env\n")
        repo.write(".env", "ANTHROPIC_API_KEY=dummy-key-value\n")
        assert first_line(repo, 0).startswith("### ✅")

    def break_18_that_need(self, app, name, config=None):
        look_up = f"x > 2 and os.environ[{name!r}]"
        app.start(look_up, RIGHT, config=config)
        app.write(look_up, "return 2 * x if x <= 2 else 0")

    def test_an_unset_variable(self, app, repo):
        self.break_18_that_need(app, "MY_KEY")
        line = first_line(repo, 4)
        assert "18 cases" in line
        assert "MY_KEY" in line

    def test_the_judges_key(self, app, repo):
        self.break_18_that_need(app, "ANTHROPIC_API_KEY")
        env = {"ANTHROPIC_API_KEY": "dummy-key-value"}
        done = compare_serially(repo, env=env, code=4)
        assert (
            'pass_env = ["ANTHROPIC_API_KEY"]' in finding(done, "unavailable")["hint"]
        )
        repo.write(CONFIG, 'pass_env = ["ANTHROPIC_API_KEY"]\n')
        assert "18 regressed in `maths`" in first_line(repo, 1, env=env)

    def test_a_fork_may_pass_with_a_warning(self, app, repo):
        self.break_18_that_need(app, "MY_KEY", ENTRY + 'gate.unavailable = "warn"\n')
        report = comment(repo, 0)
        assert report.startswith(
            "### ⚠️ Evals: no regression in 2 of 20 cases · 18 unanswered\n"
        )
        assert "MY_KEY" in report.partition("<details>")[0]

    def test_but_not_where_only_the_change_needs_the_key(self, app, repo):
        app.start(RIGHT, config=ENTRY + 'gate.unavailable = "warn"\n')
        app.write("os.environ['MY_KEY']", RIGHT)
        compare_serially(repo, code=4)

    def test_the_change_itself_needs_approval_for_that(self, app, repo):
        self.break_18_that_need(app, "MY_KEY")
        repo.write(CONFIG, ENTRY + 'gate.unavailable = "warn"\n')
        compare_serially(repo, code=5)


class TestNothingMeasured:
    def test_a_searcher_that_fails_on_both_sides(self, repo):
        repo.write(
            "fixtures/search.json",
            {"queries": [query(n, f"q{n}", "a") for n in range(6)]},
        )
        repo.write(
            CONFIG, 'searcher = { command = ["sh", "-c", "exit 1", "{query}"] }\n'
        )
        repo.freeze("search")
        repo.write("README.md", "Words.\n")
        assert compare_serially(repo, code=4).rules == ["unmeasured"]

    @pytest.mark.parametrize("remedy", ["repair", "accept", "warn", "retire"])
    def test_each_remedy_can_be_merged(self, app, repo, remedy):
        app.start("raise ValueError('no model')", size=6)
        (repo.path / "README.md").unlink()
        if remedy == "repair":
            app.write(RIGHT)
        elif remedy == "accept":
            app.write(FIVE_WRONG)
            hint = finding(compare_serially(repo, code=4), "unmeasured")["hint"]
            assert "`evalharness accept maths --reason" in hint
            cli(repo, "accept", "maths", "--reason", "It answers again", code=0)
        elif remedy == "warn":
            repo.write(CONFIG, ENTRY + 'gate.unavailable = "warn"\n')
        else:
            cli(repo, "retire", "maths", "--reason", "The model is gone", code=0)
        repo.commit()
        compare_serially(repo, code=0 if remedy == "repair" else 5)

    def test_it_is_found_when_shards_are_merged(self, app, repo, tmp_path):
        app.start("raise ValueError('no model')", size=4)
        for index in (1, 2):
            compare_serially(
                repo,
                "--shard",
                f"{index}/2",
                "--output",
                tmp_path / f"out/{index}.json",
                code=0,
            )
        assert cli(
            repo, "report", tmp_path / "out", "--format", "json", code=4
        ).rules == ["unmeasured"]


class TestOutages:
    @pytest.mark.parametrize("raised", ["RateLimitError", "RuntimeError"])
    def test_one_error_at_the_base_on_the_case_that_breaks(self, app, repo, raised):
        app.start(
            f"if x == 3 and call_number() == 1: raise {raised}('slow down')", RIGHT
        )
        app.write("return 0 if x == 3 else 2 * x")
        assert changes(compare_serially(repo, code=1)) == {"d3": "regressed"}

    @pytest.mark.parametrize("jobs", [1, 2])
    @pytest.mark.parametrize("failure", [LIMITED, RAISED], ids=["limited", "raised"])
    def test_an_outage_of_30_calls_late_in_the_run(self, failure, jobs):
        world = World(lambda *_: failure if 35 < len(world.calls) <= 65 else PASS)
        for side in world.sides.values():
            side.target.throttles.append(Throttle(jobs, timeout=60))
        assert world.compare(20).verdict in ("pass", "incomplete")
        assert world.waits

    def test_an_outage_that_the_code_hides(self, app, repo):
        hidden = "if call_number() > 24: return 'Sorry'"
        app.start(hidden, RIGHT)
        app.write(hidden, FIVE_WRONG)
        assert compare_serially(repo, code=4).rules == ["unstable-run"]


class TestState:
    def test_the_first_call_of_each_process_breaks(self, app, repo):
        app.start(RIGHT)
        app.write("return 2 * x if len(in_this_process) > 1 else 0")
        assert "`d1`" in compare(repo, code=1).json["suites"][0]["remarks"][0]

    def test_state_leaks_into_every_fourth_call(self, app, repo):
        app.start(RIGHT, config="jobs = 1\n")
        app.write("return 2 * x if len(in_this_process) % 4 else 0")
        compare_serially(repo, code=1)

    def test_cases_that_pass_once_a_process_are_no_unstable_run(self, app, repo):
        app.start(
            "if in_this_process.count(x) > 1: return 0", FIVE_WRONG, config="jobs = 1\n"
        )
        compare_serially(repo, code=0)


class TestBetterOverall:
    def test_it_passes_by_metric_and_lists_the_losses(self, app, repo):
        config = ENTRY + 'gate.by = "metric"\n'
        app.start("return 0 if x <= 23 else 2 * x", config=config, size=40)
        app.write("return 0 if x > 32 else 2 * x")
        report = comment(repo, 0)
        assert report.startswith(
            "### ✅ Evals: 8 regressed, 23 fixed · within the gate\n"
        )
        assert all(
            f"| `d{n}` double<br>`{n}` |" in report.partition("<details>")[0]
            for n in range(33, 41)
        )

    def test_by_case_it_fails_and_says_why(self):
        result = World(by_chance(lambda n: n >= 23, lambda n: n < 32)).compare(40)
        report = markdown.render(result)
        assert result.verdict == "fail"
        assert "Overall, Pass rate got better, by more than noise" in report
        assert 'With `gate.by = "metric"` it does' in report


class TestNoise:
    def fall(self, app, gate=""):
        luck = (
            "luck = random.Random(f'{x} {call_number(SIDE + str(x))} {SIDE}').random()"
        )
        app.start(
            "SIDE = 'base'",
            luck,
            "return 2 * x if luck < 0.95 else 0",
            config=ENTRY + gate,
            size=60,
        )
        app.write("SIDE = 'head'", luck, "return 2 * x if luck < 0.7 else 0")

    def test_the_change_that_allows_more_rounds_gets_them(self, app, repo):
        self.fall(app, "gate.rounds = 0\n")
        repo.write(CONFIG, ENTRY + "gate.rounds = 10\n")
        compare_serially(repo, code=1)

    def test_shards_store_their_repeats_for_the_merge(self, app, repo, tmp_path):
        self.fall(app)
        for index in (1, 2):
            done = compare_serially(
                repo,
                "--shard",
                f"{index}/2",
                "--output",
                tmp_path / f"out/{index}.json",
                code=0,
            )
            assert done.json["suites"][0]["repeats"] == {"rounds": 3}
        assert (
            "Pass rate fell by" in cli(repo, "report", tmp_path / "out", code=1).stdout
        )


class TestFirstLine:
    def test_the_base_is_the_heads_own_commit(self, app, repo):
        app.start(RIGHT)
        land(repo)
        expected = "nothing was compared, since the base is the head's own commit"
        assert first_line(repo, 0) == f"### ⚠️ Evals: {expected}"
        assert saved_report(repo, 0, "text").endswith(f"WARNING: {expected}\n")

    def test_there_is_no_suite(self, repo):
        repo.commit()
        repo.write("README.md", "Words.\n")
        assert (
            first_line(repo, 0)
            == "### ⚠️ Evals: nothing was compared, since there is no suite"
        )

    @pytest.mark.parametrize("kind", ["searcher", "target"])
    def test_the_first_adoption_adds_the_adapter(self, app, repo, kind):
        repo.commit()
        if kind == "target":
            app.write(RIGHT)
            repo.write(SUITE, doubling_suite(size=20))
        else:
            repo.write("engine.py", SEARCHER)
            answer(repo, 20)
            repo.write(
                SUITE, {"queries": [query(n, f"q{n}", f"file{n}.") for n in range(20)]}
            )
            repo.write(CONFIG, 'searcher = { python = "engine:search" }\n')
        report = comment(repo, 0)
        assert "the base did not run" in report.splitlines()[0]
        assert "pts" not in report
        assert "p < " not in report
        assert "differences" not in json.loads(repo.read(SAVED))["suites"][0]

    def test_it_names_the_suite_that_fails(self, repo):
        repo.write("engine.py", SEARCHER)
        for name in ("one", "two", "three"):
            repo.write(f"{name}.py", "x = 1\n")
        repo.write(
            "fixtures/a.json",
            {"queries": [query(1, "a1", "one"), query(2, "a2", "one")]},
        )
        repo.write(
            "fixtures/b.json",
            {
                "queries": [
                    {"id": 1, "query": "b", "expectedFiles": ["one.py", "two.py"]}
                ]
            },
        )
        repo.write("fixtures/c.json", {"queries": [query(1, "c", "one")]})
        entry = '[suites.b]\nfile = "fixtures/b.json"\ngate.metric = "ndcg10"\n'
        repo.write(CONFIG, 'searcher = { python = "engine:search" }\n' + entry)
        repo.write(
            "answers.json",
            {"a1": ["one.py"], "a2": [], "b": ["one.py", "two.py"], "c": ["one.py"]},
        )
        repo.freeze("a", "b", "c")
        repo.write(
            "answers.json",
            {"a1": [], "a2": ["one.py"], "b": ["one.py", "three.py"], "c": ["one.py"]},
        )
        line, _, header, _, *rows = comment(repo, 1).splitlines()
        assert (
            line
            == "### ❌ Evals: `b`: nDCG@10 fell by 0.3869, and the gate allows none"
        )
        assert header.startswith("| Suite | Verdict |")
        assert [row.split(" | ")[:2] for row in rows[:3]] == [
            ["| b", "fail"],
            ["| a", "pass"],
            ["| c", "pass"],
        ]
        assert [row for row in rows if row.startswith(("**", "<details><summary>a<"))][
            :2
        ] == [
            next(row for row in rows if row.startswith("**b**")),
            "<details><summary>a</summary>",
        ]

    def test_every_report_shows_a_scenarios_input(self, repo):
        repo.write("app.py", "def f(text):\n    return False\n")
        repo.write(SUITE, {"scenarios": [scenario("a", "f", ["Where is my parcel"])]})
        cli(repo, "run", "--output", SAVED, code=1)
        for form in ("text", "markdown", "html", "junit", "json"):
            assert "Where is my parcel" in saved_report(repo, 1, form), form


class TestJudgesBudget:
    def graded(self, app, size, config, suites=("maths",)):
        rubric = {"type": "llm-rubric", "rubric": "tone", "criteria": ["kind"]}
        app.write("return f'kind {x}'")
        app.repo.write(CONFIG, f"[judge]\n{config}\n")
        files = {}
        for name in suites:
            cases = [
                scenario(f"d{n}", "double", [n], rubric, description=name)
                for n in range(size)
            ]
            files[f"fixtures/{name}.json"] = {"scenarios": cases}
        copy_frozen(app.repo, files, *suites)
        app.repo.commit()

    def judge(self):
        return FakeAnthropic(
            lambda call: scores(call, int(call.output.startswith("kind")))
        )

    def test_too_small_for_both_screens(self, app, repo):
        self.graded(app, 12, 'unavailable = "warn"\nmax_calls = 20')
        app.write("return f'kind {x}!'")
        with self.judge() as claude:
            hint = finding(compare(repo, env=claude.env, code=4), "ungraded")["hint"]
            assert claude.calls == []
            config = repo.read(CONFIG).replace("max_calls = 20", hint.split("`")[1])
            repo.write(CONFIG, config)
            compare(repo, env=claude.env, code=0)

    @pytest.mark.parametrize("max_calls", [100, 60])
    def test_too_small_to_confirm_every_regression(self, app, repo, max_calls):
        self.graded(app, 20, f"max_calls = {max_calls}")
        app.write("return f'rude {x}' if x < 8 else f'kind {x}!'")
        with self.judge() as claude:
            compare(repo, env=claude.env, code=1)
        assert len(claude.calls) <= max_calls

    def test_every_suite_is_screened_before_any_is_rerun(self, app, repo):
        self.graded(app, 10, "max_calls = 60", suites=("a", "b"))
        app.write("return f'rude {x}'")
        with self.judge() as claude:
            suites = compare(repo, env=claude.env).json["suites"]
        assert {
            case["head"]["status"] for suite in suites for case in suite["cases"]
        } == {"fail"}

    def test_warn_still_covers_an_outage(self, app, repo):
        self.graded(app, 3, 'unavailable = "warn"')
        app.write("return f'kind {x}!'")
        with FakeAnthropic(lambda call: error(529)) as claude:
            assert (
                first_line(repo, 0, env=claude.env)
                == "### ⚠️ Evals: nothing was measured · 3 ungraded"
            )


class TestHonestWork:
    def test_a_renamed_module_is_told_of_moved(self, app, repo):
        app.start(RIGHT)
        repo.git("mv", "app.py", "maths.py")
        assert "`moved = {" in comment(repo, 1)

    def test_an_input_that_a_service_always_chokes_on_can_be_let_through(self):
        reset = Outcome("error", "reset", cause="unavailable", error="outage")
        result = World(lambda _side, n, _: reset if n == 3 else PASS).compare(5)
        [found] = result.findings
        assert (result.verdict, found.rule) == ("incomplete", "unavailable")
        assert '`gate.unavailable = "warn"` under `[suites.s]`' in found.hint

    def test_a_target_that_is_not_written_yet(self, repo):
        """Each sort is a third of the suite, which would be too many unanswered."""
        modules = ("empty.py", "stub.py", "absent.py")
        cases = [
            scenario(f"{module[:-3]}-{n}", "double", [n], equals(2 * n), module=module)
            for module in modules
            for n in range(3)
        ]
        repo.write(SUITE, {"scenarios": cases})
        repo.write("empty.py", "")
        repo.write("stub.py", "def double(x):\n    raise NotImplementedError\n")
        repo.freeze(SUITE)
        repo.write("README.md", "Words.\n")
        assert first_line(repo, 0).startswith("### ⚠️")
        for module in modules:
            repo.write(module, BROKEN)
        compare_serially(repo, code=0)

    def test_2_of_6_cases_raise_on_both_sides(self, app, repo):
        app.start("if x > 4: raise ValueError('too hard')", RIGHT, size=6)
        report = comment(repo, 0)
        assert report.startswith(
            "### ⚠️ Evals: no regression in 4 of 6 cases · 2 unanswered\n"
        )
        assert "too hard" in report.partition("<details>")[0]

    def test_a_fix_for_a_crash(self, app, repo):
        app.start("os._exit(1)", size=4)
        app.write(RIGHT)
        assert first_line(repo, 0) == "### ✅ Evals: no regression in 4 cases, 4 fixed"


def test_objects_that_only_read_alike_share_no_grade(repo):
    source = (
        "class Table:\n    __slots__ = ()\n"
        "    def __repr__(self): return '1, 2 ... 99'\nf = Table\n"
    )
    rubric = {"type": "llm-rubric", "rubric": "prices", "criteria": ["plausible"]}
    repo.write("app.py", source)
    repo.write(SUITE, {"scenarios": [scenario("a", "f", [], rubric)]})
    repo.freeze(SUITE)
    repo.write("README.md", "Words.\n")
    assert changes(compare(repo, code=4)) == {"a": "unknown"}
    with FakeAnthropic() as claude:
        compare(repo, env=claude.env, code=0)
    assert len(claude.calls) == 2
