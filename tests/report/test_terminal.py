import re

from evalharness.report import markdown, terminal
from evalharness.results import Outcome
from tests.projects import case, result_of


def test_it_gives_the_metrics_the_categories_and_each_failure(capsys):
    missed = case(
        None, 0, case_id="7", title="undo the last edit", category="conceptual"
    )
    missed.head.reason = "no results"
    terminal.show(result_of(case(None, 1), missed))
    text = capsys.readouterr().out
    assert re.search(r"Top-1 Accuracy +50% \(1/2\) +9 to 91%", text)
    assert re.search(r"conceptual +1 +0% +0% +0%", text)
    assert "7  undo the last edit\n      no results" in text
    assert text.endswith(
        "INFO: 1 of 2 passed · only scored, since no floor is set for `suite`\n"
    )


def test_one_cause_that_stops_many_cases_is_told_once(capsys):
    causes = {
        "a": "no module x",
        "b": "no module y",
        "c": "no module x",
        "d": "no module x",
    }
    result = result_of(
        *(
            case(None, Outcome("error", why, f"Traceback of {why[-1]}"), case_id=name)
            for name, why in causes.items()
        )
    )
    terminal.show(result)
    text = capsys.readouterr().out
    assert "Could not run (4)" in text
    assert (
        "      no module x\n      │ Traceback of x\n"
        "      The same for 2 more: c, d\n  b " in text
    )
    assert "3 cases could not be run: no module x" in text
    assert (
        text.count("Traceback of x")
        == markdown.render(result).count("Traceback of x")
        == 1
    )


def test_output_cannot_drive_the_terminal_or_the_runner(capsys):
    text = "\x1b[2J[red]\n::error::x ##[group]\r::add-mask::y"
    terminal.show(
        result_of(
            case(
                None,
                Outcome("fail", text, text),
                case_id="::a",
                title=text,
                category=f"::{text}",
            )
        )
    )
    shown = capsys.readouterr().out
    assert not re.search(r"(?m)\x1b|\r|^\s*::|##\[", shown)
    assert "[red]" in shown
