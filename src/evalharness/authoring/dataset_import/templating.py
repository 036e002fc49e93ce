"""Splits the cases into what they share, the template, and what is left, the rows."""

import re
from collections.abc import Mapping
from typing import Any

from evalharness.authoring.dataset_import.arguments import Binding
from evalharness.authoring.dataset_import.samples import Sample, WrittenCheck
from evalharness.suites.datasets import NAMED_COLUMNS
from evalharness.suites.placeholders import placeholders_in
from evalharness.suites.rows import DataRow

# The keys of a check that may differ from row to row.
_VALUE_KEYS = ("expected", "value", "anyOf", "pattern", "criteria", "reference")
_CASE_KEYS = ("id", "name", "category", "priority", "tags")
_BREAKS_A_PLACEHOLDER = re.compile(r"""[{}|\n]|^["'\s]|\s$|^$""")


class TemplateBuilder:
    """Takes from `rows` what moves into the template, and adds the columns it needs."""

    def __init__(
        self, samples: list[Sample], roles: Mapping[str, str], *, is_csv: bool
    ) -> None:
        self._roles = roles
        self._is_csv = is_csv
        self._checks = [list(sample.checks) for sample in samples]
        columns = {column: None for sample in samples for column in sample.cells}
        columns |= dict.fromkeys(roles)  # some may be only in cases that were skipped
        self.names = _column_names(list(columns), roles)
        self.rows: list[DataRow] = [
            {
                self.names[column]: cell
                for column, cell in sample.cells.items()
                if column in self.names
            }
            for sample in samples
        ]

    def build(self, target: dict[str, str], binding: Binding) -> dict[str, Any]:
        template: dict[str, Any] = {}
        for column, role in self._roles.items():
            if role in _CASE_KEYS and self._needs_placeholder(column, role):
                template[role] = self._placeholder(self.names[column])
        template["target"] = target
        template["input"] = self._input(binding)
        template["assertions"] = self._shared_checks()
        for row, checks in zip(self.rows, self._checks, strict=True):
            if checks:
                row["assertions"] = checks
        return template

    def _needs_placeholder(self, column: str, role: str) -> bool:
        return role not in NAMED_COLUMNS or self.names[column].casefold() != role

    def _input(self, binding: Binding) -> dict[str, Any]:
        args: dict[str, str] = {}
        kwargs: dict[str, str] = {}
        for column, name in binding.names.items():
            group = kwargs if column in binding.keywords else args
            group[name] = self._placeholder(self.names[column])
        written = {"args": [args] if binding.is_one_object else args, "kwargs": kwargs}
        return {key: value for key, value in written.items() if value}

    def _placeholder(self, column: str) -> str:
        """Also gives an empty cell to each row that lacks the column."""
        cells = [row[column] for row in self.rows if column in row]
        is_text = all(isinstance(cell, str) for cell in cells)
        for row in self.rows:
            row.setdefault(column, "" if is_text else None)
        if self._is_csv and not is_text:
            return f"{{{{{column} | json}}}}"
        return f"{{{{{column}}}}}"

    def _shared_checks(self) -> list[WrittenCheck]:
        """First those that every case has, then those that differ only in a value."""
        shared = []
        for check in list(self._checks[0]):
            is_common = all(check in checks for checks in self._checks)
            if is_common and self._can_be_literal(check):
                shared.append(check)
                for checks in self._checks:
                    checks.remove(check)

        for check in list(self._checks[0]):
            alike = [_first_alike(check, checks) for checks in self._checks]
            if all(alike) and not any(placeholders_in(_without_values(check))):
                shared.append(self._with_placeholders(alike))
                for checks, own in zip(self._checks, alike, strict=True):
                    checks.remove(own)
        return shared

    def _can_be_literal(self, check: WrittenCheck) -> bool:
        if any(placeholders_in(check)):  # in the template, `{{…}}` would be filled in
            return False
        # The next row may expect another answer, even if all of these expect one.
        return not any(self._column_of([check] * len(self.rows), key) for key in check)

    def _with_placeholders(self, checks: list[WrittenCheck]) -> WrittenCheck:
        """One check that stands for these, which are one for each row."""
        shared = dict(checks[0])
        for key in _VALUE_KEYS:
            if key not in shared:
                continue
            column = self._column_of(checks, key)
            varies = any(check[key] != shared[key] for check in checks)
            if column or varies or any(placeholders_in(shared[key])):
                shared[key] = self._placeholder(column or self._add_column(checks, key))
        return shared

    def _column_of(self, checks: list[WrittenCheck], key: str) -> str | None:
        """The column that already holds these values. An answer's comes first."""
        if key not in _VALUE_KEYS:
            return None
        values = [check[key] for check in checks]
        columns = [column for column in self.names if self._roles.get(column) != "id"]
        if len(self.rows) == 1:  # with one row, any likeness may be chance
            columns = [each for each in columns if self._roles.get(each) == "expected"]
        columns.sort(key=lambda column: self._roles.get(column) != "expected")
        for name in map(self.names.get, columns):
            if name and [row.get(name) for row in self.rows] == values:
                return name
        return None

    def _add_column(self, checks: list[WrittenCheck], key: str) -> str:
        taken = {column.casefold() for row in self.rows for column in row}
        is_type_name = checks[0]["type"] == "typeof"
        column = _unused("type" if is_type_name else key, taken)
        for row, check in zip(self.rows, checks, strict=True):
            row[column] = check[key]
        return column


def _first_alike(check: WrittenCheck, checks: list[WrittenCheck]) -> WrittenCheck:
    """Empty if there is none."""
    wanted = _without_values(check)
    return next((each for each in checks if _without_values(each) == wanted), {})


def _without_values(check: WrittenCheck) -> WrittenCheck:
    return {key: None if key in _VALUE_KEYS else value for key, value in check.items()}


def _column_names(columns: list[str], roles: Mapping[str, str]) -> dict[str, str]:
    """The name in the rows file of each column that is kept."""
    taken = {column.casefold() for column in columns}
    names = {}
    for column in columns:
        role = roles.get(column)
        if role == "skip":
            continue
        name = _BREAKS_A_PLACEHOLDER.sub("_", column)
        if _would_apply_wrongly(column.casefold(), role):
            name = f"source_{column}"
        names[column] = column if name == column else _unused(name, taken)
        taken.add(names[column].casefold())
    return names


def _would_apply_wrongly(name: str, role: str | None) -> bool:
    """A data set applies some columns by name, whatever the source meant by them."""
    if role == "expected" and name in ("category", "priority", "tags"):
        return False
    return name in NAMED_COLUMNS and role != name


def _unused(name: str, taken: set[str]) -> str:
    candidate, number = name, 1
    while candidate.casefold() in taken:
        number += 1
        candidate = f"{name}_{number}"
    return candidate
