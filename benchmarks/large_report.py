"""How long the HTML report of a large comparison keeps its reader waiting."""

import json
import random
import statistics
import time
from pathlib import Path

from playwright.sync_api import Page, sync_playwright

from evalharness.gate.concluding import conclude
from evalharness.report import html
from evalharness.results import Case, Outcome, Result, Scores, Side, SuiteResult
from evalharness.terms import Gate

OFFLINE = [
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-gpu",
    "--disable-quic",
    "--disable-sync",
    "--host-resolver-rules=MAP * ~NOTFOUND",
]
PAINTED = "new Promise(done => requestAnimationFrame(() => setTimeout(done)))"


def comparison(size: int) -> Result:
    """Answers of 200 words, a tenth of which change. One case in ten regresses."""
    rng = random.Random(1)
    vocabulary = [f"w{n}" for n in range(5000)]
    cases = []
    for n in range(size):
        before = rng.choices(vocabulary, k=200)
        after = [word if rng.random() < 0.9 else "new" for word in before]
        base = Outcome("pass", output=json.dumps(" ".join(before)))
        head = Outcome("pass" if n % 10 else "fail", output=json.dumps(" ".join(after)))
        given = json.dumps(f"question {n}?")
        cases.append(Case(f"c{n}", "answer", "all", "medium", head, base, input=given))
    gate = Gate("pass_rate", by="case")
    suite = SuiteResult("large", "scenarios", "large.json", "", True, True, gate, size)
    suite.base, suite.cases = Scores(), cases
    return conclude(
        Result(command="compare", verdict="pass", base=Side(), suites=[suite])
    )


def seconds_of_steps(page: Page, file: Path) -> dict[str, float]:
    steps = {
        "opening it": lambda: page.goto(file.as_uri()),
        "its first search": lambda: page.fill("[type=search]", "question 42"),
        "a later search": lambda: page.fill("[type=search]", "question 43"),
        "showing a case": lambda: page.locator("nav a").nth(1).dispatch_event("click"),
    }
    seconds = {}
    for name, step in steps.items():
        started = time.perf_counter()
        step()
        page.evaluate(PAINTED)
        seconds[name] = time.perf_counter() - started
    return seconds


def waits(folder: Path, size: int, chromium: str) -> dict[str, float]:
    """The medians of five visits, in seconds."""
    file = folder / "report.html"
    file.write_text(html.render(comparison(size)), "utf-8")
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=chromium, args=OFFLINE)
        visits = [seconds_of_steps(browser.new_page(), file) for _ in range(5)]
    return {
        name: statistics.median(each[name] for each in visits) for name in visits[0]
    }
