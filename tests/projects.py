"""Small projects and results that many tests share."""

from evalharness.gate.concluding import conclude
from evalharness.results import (
    Case,
    Outcome,
    Repeats,
    Reruns,
    Result,
    Scores,
    Side,
    SuiteResult,
)
from evalharness.terms import Gate
from tests.in_process import cli
from tests.support import equals, query, scenario

GOOD = "def double(x):\n    return 2 * x\n"
BROKEN = "def double(x):\n    return 5 if x == 2 else 2 * x\n"
SUITE = "fixtures/maths.json"

SEARCHER = """
import json, pathlib

def search(query, corpus, limit):
    answers = pathlib.Path(__file__).with_name("answers.json").read_text()
    return json.loads(answers).get(query, [])
"""


def doubling_suite(module="app.py", size=3):
    return {
        "scenarios": [
            scenario(f"d{n}", "double", [n], equals(2 * n), module=module)
            for n in range(1, size + 1)
        ]
    }


def maths_project(repo, module="app.py", size=3):
    """Frozen on main, with the branch `work` checked out."""
    repo.write(
        ".gitignore", "__pycache__/\n.venv/\nnode_modules/\n*.egg-info/\nbuild/\n"
    )
    repo.write(module, GOOD)
    repo.write(SUITE, doubling_suite(module, size))
    repo.freeze(SUITE)
    repo.git("switch", "-qc", "work")


def search_project(repo, settings="", size=4):
    """Query N expects fileN, and the searcher answers from answers.json."""
    for n in range(size):
        repo.write(f"corpus/file{n}.py", f"thing{n} = {n}\n")
    repo.write("engine.py", SEARCHER)
    answer(repo, size=size)
    repo.write(
        "fixtures/search.json",
        {"queries": [query(n, f"q{n}", f"file{n}.") for n in range(size)]},
    )
    entry = (
        'file = "fixtures/search.json"\ncorpus = "corpus"\n'
        'searcher = { python = "engine:search" }'
    )
    repo.write("evalharness.toml", f"[suites.search]\n{entry}\n{settings}\n")
    repo.write(".gitignore", "__pycache__/\n")
    repo.freeze("search")
    repo.git("switch", "-qc", "work")


def answer(repo, size=4, **wrong):
    repo.write("answers.json", {f"q{n}": [f"file{n}.py"] for n in range(size)} | wrong)


def compare(repo, *options, code=None, **keywords):
    return cli(repo, "compare", "--format", "json", *options, code=code, **keywords)


def changes(done, suite=0):
    return {
        case["id"]: case["change"]
        for case in done.json["suites"][suite]["cases"]
        if case["change"] != "unchanged"
    }


def outcome(state):
    """From a status, or from the rank of the right file, where 0 is none."""
    if isinstance(state, Outcome):
        return state
    if isinstance(state, str):
        return Outcome(state, None if state == "pass" else "it went wrong")
    scores = {
        "top1": state == 1,
        "top3": 1 <= state <= 3,
        "contamination": 0,
        "mrr": state and 1 / state,
    }
    return Outcome(
        "pass" if state == 1 else "fail",
        ranking=[],
        scores={name: float(value) for name, value in scores.items()},
    )


def case(base, head, reruns=None, case_id="c", **fields):
    fields = {"title": "a case", "category": "unit", "priority": "medium", **fields}
    made = Case(
        case_id,
        head=outcome(head),
        base=None if base is None else outcome(base),
        **fields,
    )
    made.reruns = reruns and Reruns(
        *([outcome(each) for each in side] for side in reruns)
    )
    return made


def result_of(*cases, accepted=(), findings=(), name="suite", repeats=0, **gate):
    kind = "retrieval" if cases[0].head.scores else "scenarios"
    by = "metric" if kind == "retrieval" else "case"
    compared = cases[0].base is not None
    suite = SuiteResult(
        name=name,
        kind=kind,
        file="fixtures/suite.json",
        sha256="0" * 64,
        frozen=True,
        tag="evals/suite/01234567",
        frozen_on="2026-01-02",
        gates=True,
        gate=Gate(
            **{
                "metric": "top1" if kind == "retrieval" else "pass_rate",
                "by": by,
                **gate,
            }
        ),
        size=len(cases),
        accepted=list(accepted),
        base=Scores() if compared else None,
        repeats=Repeats(repeats) if repeats else None,
        cases=list(cases),
    )
    sides = {
        "base": Side("a" * 40) if compared else None,
        "head": Side("b" * 40, False),
    }
    command = "compare" if compared else "run"
    return conclude(
        Result(
            command=command,
            verdict="pass",
            suites=[suite],
            findings=list(findings),
            **sides,
        )
    )
