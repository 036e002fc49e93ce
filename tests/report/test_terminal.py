import re

from evalharness.report import terminal
from evalharness.results import Outcome
from tests.projects import case, result_of


def test_it_gives_the_metrics_the_categories_and_each_failure(capsys):
    missed = case(None, 0, case_id="7", title="undo the last edit", category="conceptual")
    missed.head.reason = "no results"
    terminal.show(result_of(case(None, 1), missed))
    text = capsys.readouterr().out
    assert re.search(r"Top-1 Accuracy +50% \(1/2\) +9 to 91%", text)
    assert re.search(r"conceptual +1 +0% +0% +0%", text)
    assert "7  undo the last edit\n      no results" in text
    assert text.endswith("PASS: 1 of 2 passed\n")


def test_output_cannot_drive_the_terminal_or_the_runner(capsys):
    text = "\x1b[2J[red]\n::error::x ##[group]\r::add-mask::y"
    terminal.show(
        result_of(case(None, Outcome("fail", text, text), case_id="::a", title=text, category=f"::{text}"))
    )
    shown = capsys.readouterr().out
    assert not re.search(r"(?m)\x1b|\r|^\s*::|##\[", shown)
    assert "[red]" in shown
