"""TREC's two text formats: relevance judgements (qrels) and runs."""

import math
from array import array
from collections.abc import Iterator
from pathlib import Path

from evalharness.files import read_text
from evalharness.findings import InputError, input_error, shorten

_QRELS = "QUERY 0 FILE GRADE"
_RUN = "QUERY Q0 FILE RANK SCORE NAME"


def read_qrels(path: Path, shown: str) -> dict[str, dict[str, int]]:
    """Each query's files with their grades, which may be 0 or negative. Raises InputError."""
    grades: dict[str, dict[str, int]] = {}
    for line, (query, _, file, written, *rest) in _rows(path, shown, _QRELS, 4):
        if rest and not math.isnan(_number(rest[0])):
            raise _bad("this is a line of a run, not a judgement", shown, line, _QRELS)
        grade = _number(written)
        if not grade.is_integer():
            raise _bad(
                f"the grade `{shorten(written)}` is not a whole number",
                shown,
                line,
                _QRELS,
            )
        if grades.setdefault(query, {}).setdefault(file, int(grade)) != grade:
            raise _bad(
                f"`{shorten(file)}` has two grades for query `{shorten(query)}`",
                shown,
                line,
                _QRELS,
            )
    return grades


def read_run(path: Path, shown: str) -> dict[str, list[str]]:
    """Each query's files, best first. Raises InputError.

    As in trec_eval the rank column is ignored: the score decides, and of equals the later name comes first.
    """
    scored: dict[str, list[tuple[float, str]]] = {}
    for line, (query, _, file, _, written, *_) in _rows(path, shown, _RUN, 5):
        score = _number(written)
        if math.isnan(score):
            raise _bad(
                f"the score `{shorten(written)}` is not a number", shown, line, _RUN
            )
        scored.setdefault(query, []).append((_single_precision(score), file))
    return {
        query: list(dict.fromkeys(file for _, file in sorted(rows, reverse=True)))
        for query, rows in scored.items()
    }


def _single_precision(score: float) -> float:
    """trec_eval keeps scores as C floats, so it sees ties where doubles differ."""
    return array("f", [score])[0]


def _rows(
    path: Path, shown: str, layout: str, needed: int
) -> Iterator[tuple[int, list[str]]]:
    empty = True
    for number, line in enumerate(read_text(path, shown).split("\n"), 1):
        if not line.strip() or line.lstrip().startswith("#"):
            continue
        # Where tabs part the columns, a file's name may hold spaces.
        fields = [field.strip() for field in line.split("\t") if field.strip()]
        fields = fields if len(fields) >= needed else line.split()
        if len(fields) < needed:
            raise _bad(
                f"the line has {len(fields)} of {len(layout.split())} columns",
                shown,
                number,
                layout,
            )
        empty = False
        yield number, fields
    if empty:
        raise _bad("the file is empty", shown, None, layout)


def _number(text: str) -> float:
    try:
        return float(text)
    except ValueError:
        return math.nan


def _bad(message: str, shown: str, line: int | None, layout: str) -> InputError:
    return input_error(
        "syntax",
        message,
        path=shown,
        line=line,
        hint=f"Each line should read `{layout}`.",
    )
