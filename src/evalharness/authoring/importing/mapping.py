"""Decides which keys of a source fill which role."""

import contextlib
import re
from collections import defaultdict
from collections.abc import Mapping, Sequence
from itertools import islice
from typing import Any

from evalharness.authoring.importing.keys import (
    CHOSEN,
    LABEL_ROLES,
    LAYOUT,
    ROLES,
    STRONG,
    VERDICT,
    WEAK,
    meanings,
    names_ids,
    names_place,
    says_expected,
)
from evalharness.authoring.importing.labels import (
    holds_labels,
    is_grade,
    is_path,
    read_labels,
)
from evalharness.authoring.importing.rows import Row, filled
from evalharness.findings import InputError, did_you_mean, input_error, shorten
from evalharness.results import PRIORITIES

_SAMPLE = 200
_SURELY_A_PATH = re.compile(r"[/\\]|\.[a-z]{1,4}(?:$|[:#])")
_CHOICES = {"priority": PRIORITIES, "match": ("any", "all")}

Columns = dict[str, dict[int, Any]]  # key -> row number -> value


def assign_roles(
    rows: Sequence[Row], chosen: Mapping[str, str], source: str
) -> dict[str, str]:
    """Key -> role, for each key that has a value somewhere. Raises InputError where keys tie."""
    columns: Columns = defaultdict(dict)
    for number, row in enumerate(rows):
        for key, value in row.fields.items():
            if filled(value):
                columns[key][number] = value
    _check_chosen(chosen, rows, source)
    roles: dict[str, str] = {}
    for role in (*ROLES, "match"):
        ranks = {
            key: meaning.rank
            for key in columns
            for meaning in meanings(key, chosen)
            if meaning.role == role and key not in roles
        }
        fitting = {
            k: rank
            for k, rank in ranks.items()
            if rank == CHOSEN or _fits(role, k, rank, columns[k])
        }
        if role in ("files", "secondary"):
            fitting = _without_mere_words(
                fitting, columns, [*fitting, *(k for k in roles if roles[k] == "files")]
            )
        if role == "grade" and any(map(says_expected, roles)):
            fitting = {key: rank for key, rank in fitting.items() if rank != VERDICT}
        roles.update(dict.fromkeys(_best(role, fitting, columns, source), role))
    return {key: roles.get(key, "skip") for key in columns}


def _check_chosen(chosen: Mapping[str, str], rows: Sequence[Row], source: str) -> None:
    known = {key.lower(): key for row in rows for key in row.fields} if chosen else {}
    for key in chosen.keys() - known.keys():
        hint = (
            did_you_mean(key, known.values())
            or f"Its keys are {listed(list(known.values()))}."
        )
        raise input_error(
            "unknown-key", f"no query has the key `{key}`", path=source, hint=hint
        )


def _fits(role: str, key: str, rank: int, column: dict[int, Any]) -> bool:
    values = list(islice(column.values(), _SAMPLE))
    if role in LABEL_ROLES:
        if rank == WEAK and not _holds_paths(column):
            return False
        return 2 * sum(
            holds_labels(value, ids=names_ids(key)) for value in values
        ) >= len(values)
    if role == "grade" and rank == VERDICT:
        return all(map(is_grade, values))
    if role in _CHOICES:
        return all(str(value).strip().lower() in _CHOICES[role] for value in values)
    if role == "query" and rank < STRONG:  # `topic` may hold a number
        return any(
            isinstance(value, str | list) and not str(value).isdigit()
            for value in values
        )
    kinds = (
        (str, int, float, bool, list)
        if role in ("query", "tags", "notes")
        else (str, int, float, bool)
    )
    return any(isinstance(value, kinds) for value in values)


def _without_mere_words(
    ranks: dict[str, int], columns: Columns, rivals: list[str]
) -> dict[str, int]:
    """Beside a key that holds paths, `expected_intent` is no label."""
    with_paths = {key for key in rivals if _holds_paths(columns[key])}
    return {
        key: rank
        for key, rank in ranks.items()
        if not with_paths or key in with_paths or rank == CHOSEN or names_place(key)
    }


def _holds_paths(column: dict[int, Any]) -> bool:
    """Beyond doubt: `Flask.route` has the form of a file's name."""
    with contextlib.suppress(
        ValueError
    ):  # a bad grade is reported later, with its line
        texts = (
            label.text
            for value in islice(column.values(), _SAMPLE)
            for label in read_labels(value)
        )
        return any(
            is_path(text) and _SURELY_A_PATH.search(text)
            for text in islice(texts, _SAMPLE)
        )
    return True


def _best(role: str, ranks: dict[str, int], columns: Columns, source: str) -> list[str]:
    """The best key, and lesser ones that only stand in for it where it is absent."""
    if role in ("not", "skip"):
        return list(ranks)
    if role == "secondary":
        best = min(max(ranks.values(), default=0), STRONG)
        return [key for key, rank in ranks.items() if rank >= best]
    taken: list[str] = []
    for key in sorted(ranks, key=lambda key: -ranks[key])[:_SAMPLE]:
        rivals = [
            other
            for other in taken
            if not columns[key].keys().isdisjoint(columns[other])
        ]
        if role == "files" and (
            ranks[key] == CHOSEN or any(_numbered(key, other) for other in rivals)
        ):
            rivals = []
        fills_gaps = key in LAYOUT and set(columns[key]).difference(
            *(columns[other] for other in taken)
        )
        if not rivals or fills_gaps:
            taken.append(key)
        elif (
            role in ("query", "files")
            and ranks[key] == ranks[rivals[0]]
            and columns[key] != columns[rivals[0]]
        ):
            raise _ambiguous(role, rivals[0], key, source)
    return taken


def _numbered(key: str, other: str) -> bool:
    """`file 1` and `file 2` are one list."""
    return re.sub(r"[\d_ ]", "", key) == re.sub(r"[\d_ ]", "", other)


def _ambiguous(role: str, first: str, second: str, source: str) -> InputError:
    what = "the query" if role == "query" else "the right files"
    hint = f"Choose with `--map '{first}={role}'` or `--map '{second}={role}'`."
    if role == "files":
        hint += " Give both to count both, or map one to `secondary`."
    return input_error(
        "ambiguous-key",
        f"both `{first}` and `{second}` could hold {what}",
        path=source,
        hint=hint,
    )


def listed(names: Sequence[str], limit: int = 12) -> str:
    shown = ", ".join(f"`{shorten(name, 60)}`" for name in names[:limit])
    return f"{shown} and {len(names) - limit:,} more" if len(names) > limit else shown
