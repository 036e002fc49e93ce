"""Decides which keys of a source fill which role."""

import re
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from itertools import chain, islice
from typing import Any

from evalharness.authoring.importing.grades import is_grade
from evalharness.authoring.importing.keys import (
    CHOSEN,
    LABEL_ROLES,
    LAST_RESORT,
    LAYOUT,
    ROLES,
    STRONG,
    WEAK,
    meanings,
    names_ids,
    names_place,
    says_expected,
)
from evalharness.authoring.importing.labels import holds_labels, is_path, read_labels
from evalharness.authoring.importing.remarks import listed
from evalharness.authoring.importing.rows import Row, is_filled
from evalharness.findings import InputError, did_you_mean, input_error
from evalharness.line_ranges import names_lines
from evalharness.terms import PRIORITIES

_SAMPLE_SIZE = 200
_MAX_CANDIDATES = 200
# `src/app` or `app.py:3`, but not `Flask.route`, which also has a file name's form.
_SURELY_A_PATH = re.compile(r"[/\\]|\.[a-z]{1,4}(?:$|[:#])")
# All that `file 1` and `file_2` differ in.
_NUMBERING = re.compile(r"[\d_ ]")
_ALLOWED_VALUES = {"priority": PRIORITIES, "match": ("any", "all")}

Columns = dict[str, dict[int, Any]]  # key -> row number -> value


def assign_roles(
    rows: Sequence[Row], chosen: Mapping[str, str], shown: str
) -> dict[str, str]:
    """Key -> role, for each key that has a value. Raises InputError where keys tie."""
    _check_chosen_keys(chosen, rows, shown)
    columns = _columns(rows)
    roles: dict[str, str] = {}
    for role in (*ROLES, "match"):
        ranks = _candidates(role, columns, roles, chosen)
        for key in _best_keys(role, ranks, columns, shown):
            roles[key] = role
    roles |= dict.fromkeys(_line_keys(columns, roles, chosen), "lines")
    return {key: roles.get(key, "skip") for key in columns}


def _line_keys(
    columns: Columns, roles: Mapping[str, str], chosen: Mapping[str, str]
) -> list[str]:
    """Such as `start_line` beside `file`, or `gold.lines` beside `gold.path`."""
    owners = {key.rpartition(".")[0] for key, role in roles.items() if role == "files"}
    found = []
    for key in columns:
        owner, _, name = key.rpartition(".")
        is_free = key not in roles and key.lower() not in chosen
        if is_free and owner in owners and names_lines(name):
            found.append(key)
    return found


def _columns(rows: Sequence[Row]) -> Columns:
    columns: Columns = defaultdict(dict)
    for number, row in enumerate(rows):
        for key, value in row.fields.items():
            if is_filled(value):
                columns[key][number] = value
    return columns


def _check_chosen_keys(
    chosen: Mapping[str, str], rows: Sequence[Row], shown: str
) -> None:
    if not chosen:
        return
    known = {key.lower(): key for row in rows for key in row.fields}
    for key in chosen:
        if key not in known:
            names = list(known.values())
            hint = did_you_mean(key, names) or f"Its keys are {listed(names)}."
            message = f"no query has the key `{key}`"
            raise input_error("unknown-key", message, path=shown, hint=hint)


def _candidates(
    role: str, columns: Columns, assigned: Mapping[str, str], chosen: Mapping[str, str]
) -> dict[str, int]:
    """The rank of each free key whose name and values both suit the role."""
    named = {}
    for key in columns:
        for meaning in meanings(key, chosen):
            if meaning.role == role and key not in assigned:
                named[key] = meaning.rank
    ranks = {
        key: rank
        for key, rank in named.items()
        if rank == CHOSEN or _values_fit(role, key, rank, columns[key])
    }
    if role in ("files", "secondary"):
        file_keys = [key for key in assigned if assigned[key] == "files"]
        return _prefer_paths(ranks, columns, file_keys)
    if role == "grade" and any(map(says_expected, assigned)):
        # `correct` grades a `file`, but beside `expected_file` it grades a searcher.
        return {key: rank for key, rank in ranks.items() if rank != LAST_RESORT}
    return ranks


def _values_fit(role: str, key: str, rank: int, column: dict[int, Any]) -> bool:
    values = list(islice(column.values(), _SAMPLE_SIZE))
    if role in LABEL_ROLES:
        if rank == WEAK and not _holds_paths(values):
            return False
        with_labels = sum(holds_labels(value, ids=names_ids(key)) for value in values)
        return with_labels >= len(values) / 2
    if role == "grade" and rank == LAST_RESORT:
        return all(map(is_grade, values))
    if role in _ALLOWED_VALUES:
        allowed = _ALLOWED_VALUES[role]
        return all(str(value).strip().lower() in allowed for value in values)
    if role == "query" and rank < STRONG:  # `topic` may hold a number
        texts = [value for value in values if isinstance(value, str | list)]
        return any(not str(text).isdigit() for text in texts)
    if role in ("query", "tags", "notes"):
        return any(isinstance(value, str | int | float | list) for value in values)
    return any(isinstance(value, str | int | float) for value in values)


def _prefer_paths(
    ranks: dict[str, int], columns: Columns, file_keys: list[str]
) -> dict[str, int]:
    """Beside a key that holds paths, `expected_intent` is no label."""
    with_paths = {
        key for key in (*ranks, *file_keys) if _holds_paths(columns[key].values())
    }
    if not with_paths:
        return ranks
    return {
        key: rank
        for key, rank in ranks.items()
        if key in with_paths or rank == CHOSEN or names_place(key)
    }


def _holds_paths(values: Iterable[Any]) -> bool:
    labels = chain.from_iterable(map(read_labels, islice(values, _SAMPLE_SIZE)))
    try:
        for label in islice(labels, _SAMPLE_SIZE):
            if is_path(label.text) and _SURELY_A_PATH.search(label.text):
                return True
    except ValueError:
        return True  # a bad grade is reported later, with its line
    return False


def _best_keys(
    role: str, ranks: dict[str, int], columns: Columns, shown: str
) -> list[str]:
    """The best key, and lesser ones that stand in for it in rows that lack it."""
    if role in ("not", "skip"):
        return list(ranks)
    if role == "secondary":
        needed = min(max(ranks.values(), default=0), STRONG)
        return [key for key, rank in ranks.items() if rank >= needed]

    taken: list[str] = []
    best_first = sorted(ranks, key=lambda key: -ranks[key])
    for key in best_first[:_MAX_CANDIDATES]:
        rivals = [other for other in taken if _share_a_row(key, other, columns)]
        adds_files = role == "files" and _adds_files(key, ranks[key], rivals)
        if not rivals or adds_files or _fills_gaps(key, taken, columns):
            taken.append(key)
            continue
        rival = rivals[0]
        is_tie = role in ("query", "files") and ranks[key] == ranks[rival]
        if is_tie and columns[key] != columns[rival]:
            if ranks[key] < CHOSEN and CHOSEN in ranks.values():
                # The tie is in rows that lack the user's key, and so were not meant.
                return [each for each in taken if ranks[each] == CHOSEN]
            raise _ambiguous(role, rival, key, shown)
    return taken


def _share_a_row(key: str, other: str, columns: Columns) -> bool:
    return not columns[key].keys().isdisjoint(columns[other])


def _adds_files(key: str, rank: int, rivals: list[str]) -> bool:
    """`file 1` and `file 2` are one list, as are all keys that the user maps to it."""
    if rank == CHOSEN:
        return True
    stem = _NUMBERING.sub("", key)
    return any(_NUMBERING.sub("", rival) == stem for rival in rivals)


def _fills_gaps(key: str, taken: list[str], columns: Columns) -> bool:
    """Whether the layout gives a value to a row in which no better key has one."""
    if key not in LAYOUT:
        return False
    gaps = set(columns[key])
    for other in taken:
        gaps.difference_update(columns[other])
    return bool(gaps)


def _ambiguous(role: str, first: str, second: str, shown: str) -> InputError:
    what = "the query"
    hint = f"Choose with `--map '{first}={role}'` or `--map '{second}={role}'`."
    if role == "files":
        what = "the right files"
        hint += " Give both to count both, or map one to `secondary`."
    message = f"both `{first}` and `{second}` could hold {what}"
    return input_error("ambiguous-key", message, path=shown, hint=hint)
