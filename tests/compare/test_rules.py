"""Several rules in one gate: costs, latency, assertions and critical cases."""

import random
from dataclasses import replace
from types import SimpleNamespace

import pytest

from evalharness.gate.concluding import conclude
from evalharness.plan.plans import rules_in
from evalharness.report import markdown
from evalharness.results import GroupResult, Outcome
from evalharness.suites.config import MetricGateConfig
from evalharness.terms import TRAITS, Drop, Gate
from tests.compare.scripted import LIMITED, PASS, RAISED, WRONG, World, by_chance, rules
from tests.in_process import cli
from tests.projects import changes, compare
from tests.support import scenario

BETTER = {"tokens": "lower", "style": "higher"}


def gate_from(kind="scenarios", **config):
    suite_kind = SimpleNamespace(
        metrics=lambda: ["pass_rate", *BETTER],
        custom_metrics=lambda: BETTER,
        traits=TRAITS[kind],
    )
    return rules_in(MetricGateConfig(**config), suite_kind)


def compared(answer, size, **config):
    gate = gate_from(**config)
    world = World(answer, is_timed=gate.is_timed)
    fields = {name: getattr(gate, name) for name in gate.__slots__}
    return world, world.compare(size, **fields)


def costing(outcome, tokens):
    return replace(outcome, scores={"tokens": tokens, "style": 0.5})


class TestCosts:
    @pytest.mark.parametrize("kind", ["scenarios", "dataset"])
    def test_a_limit_on_a_cost_leaves_quality_gated(self, kind):
        def answer(side, n, _):
            return costing(WRONG if side == "head" and n else PASS, 100)

        _, result = compared(answer, 10, kind=kind, metric="tokens", max_drop=5)
        assert result.verdict == "fail"
        free = {"tokens": 5, "pass_rate": 1}
        _, result = compared(answer, 10, kind=kind, metric="tokens", max_drop=free)
        assert result.verdict == "pass"

    @pytest.mark.parametrize(
        ("rise", "reasons"),
        [
            (1.05, []),
            (1.2, ["tokens rose by 200 (20.0%), more than the 10% allowed"]),
        ],
    )
    def test_a_percentage_is_of_the_base_and_needs_no_reruns(self, rise, reasons):
        def answer(side, n, _):
            return costing(PASS, 1000 * (rise if side == "head" else 1))

        world, result = compared(answer, 30, max_drop={"tokens": "10%"})
        assert (result.suites[0].reasons, len(world.calls)) == (reasons, 60)

    def test_one_case_whose_cost_soars_is_confirmed(self):
        def answer(side, n, _):
            return costing(PASS, 9000 if (side, n) == ("head", 0) else 1000)

        assert compared(answer, 5, max_drop={"tokens": "10%"})[1].verdict == "fail"

    def test_a_ceiling_on_a_cost_does_not_excuse_a_run_from_passing(self):
        _, result = compared(lambda *_: costing(WRONG, 1), 2, max={"tokens": 5})
        [suite] = result.suites
        cases = [replace(case, base=None) for case in suite.cases]
        alone = replace(result, suites=[replace(suite, base=None, cases=cases)])
        assert conclude(alone).suites[0].reasons == ["2 scenarios failed"]


class TestLatency:
    def timed(self, slow_cases, factor, seed=0, **config):
        rng = random.Random(seed)

        def answer(side, n, _):
            time = 500 * rng.lognormvariate(0, 0.3)
            is_slow = side == "head" and n < slow_cases
            return replace(PASS, milliseconds=time * (factor if is_slow else 1))

        return compared(answer, 40, **config)

    def test_a_slow_tail_fails_the_95th_percentile_and_not_the_median(self):
        [suite] = self.timed(4, 5, max_drop={"latency_p95": "25%"})[1].suites
        assert suite.reasons[0].startswith("latency_p95 (ms) rose by ")
        assert self.timed(4, 5, max_drop={"latency_p50": "25%"})[1].verdict == "pass"

    @pytest.mark.parametrize(("ceiling", "verdict"), [(700, "fail"), (2000, "pass")])
    def test_a_ceiling(self, ceiling, verdict):
        assert self.timed(40, 2, max={"latency_p50": ceiling})[1].verdict == verdict

    def test_noise_fails_nothing_even_with_no_allowance(self):
        runs = [self.timed(0, 1, seed, metric="latency_p95") for seed in range(40)]
        assert {result.verdict for _, result in runs} == {"pass"}


def failing(*checks):
    return Outcome("fail", "wrong", cause="wrong", checks=list(checks))


class TestAssertions:
    @pytest.mark.parametrize(
        ("head", "by", "verdict"),
        [
            (failing(False, False, None), "case", "fail"),
            (failing(True, False, None), "case", "fail"),
            (RAISED, "case", "fail"),
            (failing(True, True, False), "case", "pass"),  # the base never checked it
            (failing(False, False, None), "metric", "pass"),
        ],
    )
    def test_one_that_newly_fails_is_a_regression(self, head, by, verdict):
        sides = {"base": failing(False, True, None), "head": head}
        world = World(lambda side, n, _: PASS if n else sides[side])
        assert world.compare(10, by=by).verdict == verdict

    def test_unless_it_fails_now_and_then_on_both_sides(self):
        rng = random.Random(0)
        world = World(
            lambda side, n, _: failing(False, rng.random() < 0.5) if n else PASS
        )
        assert world.compare(50).verdict == "pass"


class TestCriticalCases:
    def halved(self, seed, **options):
        world = World(by_chance(lambda n: 1, lambda n: 1 if n else 0.5, seed))
        return world.compare(
            5, priority=lambda n: "low" if n else "critical", **options
        )

    @pytest.mark.parametrize("by", ["case", "metric"])
    def test_one_that_fails_half_of_the_time_regresses(self, by):
        results = [self.halved(seed, by=by) for seed in range(40)]
        failed = [result for result in results if result.verdict == "fail"]
        assert len(failed) >= 35
        for result in failed:
            case = result.suites[0].cases[0]
            assert (case.change, case.head.reason) == ("regressed", "wrong")
            assert "1 regressed" in markdown.render(result)

    def test_it_can_be_accepted(self):
        assert self.halved(1, accepted=["0"]).verdict == "pass"

    def test_a_steady_one_runs_five_times_and_the_others_once(self):
        world = World(lambda *_: PASS)
        world.compare(3, priority=lambda n: "low" if n else "critical")
        assert [world.calls.count(("head", n)) for n in range(3)] == [5, 1, 1]

    def test_one_that_cannot_be_rerun_was_not_measured(self):
        world = World(lambda side, n, world: PASS if len(world.calls) <= 2 else LIMITED)
        result = world.compare(1, priority=lambda n: "critical")
        assert (result.verdict, rules(result)) == ("incomplete", ["undecided"])


def test_a_group_sees_the_fall_of_a_member_that_is_gated_by_case():
    def answer(side, n, _):
        return replace(PASS, scores={"style": 0.9 if side == "base" else 0.1})

    result = World(answer).compare(4, better=BETTER, group_metrics=["style"])
    group = GroupResult("all", ["s"], Gate("style", by="metric", better=BETTER))
    assert result.verdict == "pass"
    assert conclude(replace(result, groups=[group])).verdict == "fail"


def random_rule(rng, config):
    """The config with one more limit."""
    metric = rng.choice([*BETTER, "latency_p95"])
    key = rng.choice(["max_drop", "min" if metric == "style" else "max"])
    amount = {"tokens": 100, "style": 0.5, "latency_p95": 100}[metric]
    if key == "max_drop":
        amount = rng.choice([0, amount / 10, "10%"])
    return {**config, key: {metric: amount, **config.get(key, {})}}


@pytest.mark.parametrize("seed", range(30))
def test_adding_a_rule_a_group_or_a_members_gate_never_turns_red_into_green(seed):
    rng = random.Random(seed)
    noise = rng.choice([0, 0.2])
    shifts = [rng.choice([0.7, 1, 1, 1.3]) for _ in range(3)]
    chances = [rng.choice([1, 1, 1, 1, 1, 1, 1 - noise, 0]) for _ in range(16)]

    def answer(side, n, _):
        tokens, style, time = (
            (shift if side == "head" else 1) * rng.gauss(1, noise) for shift in shifts
        )
        passes = rng.random() < chances[n + 8 * (side == "head")]
        scores = {"tokens": 100 * tokens, "style": 0.5 * style}
        return replace(PASS if passes else WRONG, scores=scores, milliseconds=99 * time)

    kind = rng.choice(["scenarios", "dataset"])
    configs = [{"max_drop": {"pass_rate": rng.choice([0, 0.2, 1])}}]
    for _ in range(3):
        configs.append(random_rule(rng, configs[-1]))
    _, measured = compared(answer, 8, kind=kind, **configs[-1])

    def group(metric):
        return GroupResult(metric, ["s"], gate_from("dataset", metric=metric))

    def is_red(gate, groups):
        gate = replace(gate, group_metrics=list(BETTER))
        suites = [replace(measured.suites[0], gate=gate)]
        result = replace(measured, verdict="pass", suites=suites, groups=groups)
        return conclude(result).verdict != "pass"

    gates = [gate_from(kind, **config) for config in configs]
    deferring = Gate("style", by="metric", better=BETTER, defers_to_group=True)
    one, two = [group("style")], [group("style"), group("tokens")]
    for steps in (
        [*((gate, []) for gate in gates), (gates[-1], one), (gates[-1], two)],
        [(deferring, one), (deferring, two), *((gate, two) for gate in gates)],
    ):
        reds = [is_red(*step) for step in steps]
        assert reds == sorted(reds)


@pytest.mark.parametrize(
    ("config", "metric", "drops", "by"),
    [
        ({"max_drop": 0.1}, "pass_rate", {"pass_rate": Drop(0.1)}, "metric"),
        ({"metric": "style"}, "style", {"style": Drop()}, "case"),
        (
            {"metric": "tokens", "max_drop": "5 %"},
            "tokens",
            {"pass_rate": Drop(), "tokens": Drop(0.05, is_share=True)},
            "case",
        ),
    ],
)
def test_what_a_config_comes_to(config, metric, drops, by):
    gate = gate_from(**config)
    assert (gate.metric, gate.allowed_drops, gate.by) == (metric, drops, by)


AGENT = """
import pathlib, time

def act(name):
    tools = ["look"]
    {}
    return {{"tools": tools, "usd": 0.01}}
"""


def start(repo, gate, *scenarios):
    repo.write(".gitignore", "__pycache__/\n*.count\n")
    repo.write("app.py", AGENT.format("pass"))
    repo.write("fixtures/agent.json", {"scenarios": list(scenarios)})
    entry = f'[suites.agent]\nfile = "fixtures/agent.json"\n{gate}\n'
    repo.write("evalharness.toml", entry)
    repo.freeze("agent")
    repo.git("switch", "-qc", "work")


def acting(name, *assertions, **fields):
    return {**scenario(name, "act", [name], *assertions, module="app.py"), **fields}


def test_from_the_command_line(repo):
    no_delete = {"type": "contains", "path": "tools", "value": "delete", "not": True}
    never = {"type": "contains", "path": "tools", "value": "answer"}
    start(
        repo,
        'gate.max_drop = { latency_p50 = "25%" }',
        acting("failing", never, no_delete),
        acting("vital", no_delete, priority="critical"),
    )
    every_other_call = """count = pathlib.Path(f"{name}.count")
    count.open("ab", buffering=0).write(b"x")
    if name == "failing" or count.stat().st_size % 2 == 0:
        tools.append("delete")"""
    repo.write("app.py", AGENT.format(every_other_call))
    done = compare(repo, code=1)
    assert changes(done) == {"failing": "regressed", "vital": "regressed"}
    failing, vital = (case["head"] for case in done.json["suites"][0]["cases"])
    assert failing["reason"].startswith("assertion 2 held at the base, and now fails")
    assert "delete" in vital["reason"]
    assert vital["milliseconds"] >= 0


@pytest.mark.parametrize(
    ("gate", "message"),
    [
        ('max_drop = { pass_rate = "ten" }', 'a percentage such as "10%"'),
        ("max_drop = { pass_rate = 10 }", "`max_drop.pass_rate = 10`"),
        ("max_drop = { pass_rate = -1 }", "max_drop.pass_rate"),
        ('max_drop = { latency_p59 = "5%" }', "Did you mean `latency_p"),
        ("min = { latency_p50 = 5 }", "`max_drop` and `max` also take"),
    ],
)
def test_a_limit_that_makes_no_sense_is_refused(repo, gate, message):
    repo.write("agent.json", {"scenarios": [acting("a")]})
    repo.write("evalharness.toml", f'[suites.a]\nfile = "agent.json"\ngate.{gate}\n')
    done = cli(repo, "run", code=2)
    assert message in " ".join((done.stdout + done.stderr).split())
