"""A data set's scenarios as one document, whose places lie in two files."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from evalharness.findings import Finding, Severity, shorten
from evalharness.suites.datasets import Template, beside, rows_file
from evalharness.suites.documents import Document, Keys, Position
from evalharness.suites.rows import Rows, listed_rows, parse_rows

# Gives the content of a rows file, by its path relative to the data set.
ReadRows = Callable[[str], bytes]


@dataclass(frozen=True)
class FilledDocument(Document):
    """Its value is the list of scenarios. `locate` gives the place of a case's row."""

    template: Template
    rows: Rows

    def finding(
        self,
        keys: Keys,
        rule: str,
        severity: Severity,
        message: str,
        *,
        hint: str | None = None,
        case: str | None = None,
    ) -> Finding:
        """One on the template names no case, so that it is the same for every row."""
        if keys and not self._is_in_template(keys[1:], rule):
            at = [*self.rows.at, keys[0]]
            return self.rows.document.finding(
                at, rule, severity, message, hint=hint, case=case
            )
        for name in (case, shorten(case)) if case else ():
            message = message.removeprefix(f"case `{name}`: ")
        at = ["template", *keys[1:]] if keys else ["rows"]
        return self.template.document.finding(at, rule, severity, message, hint=hint)

    def _is_in_template(self, keys: Keys, rule: str) -> bool:
        """Whether this part of a scenario is the same, whatever the row."""
        if not keys or keys[0] == "id":
            return False
        if rule in ("unknown-key", "missing-key"):
            # Keys are never filled in, so it matters only who wrote the object.
            return isinstance(_value_at(self.template.value, keys[:-1]), dict)
        named = self.template.named_columns(self.rows)
        if keys[0] in named and keys[0] != "assertions":
            return False
        is_written = _value_at(self.template.value, keys) is not None
        return is_written and not self.template.placeholders_under(keys)


def fill_dataset(document: Document, read: ReadRows) -> FilledDocument:
    """Raises InputError."""
    template = Template(document)
    if file := rows_file(document):
        rows = parse_rows(read(file), beside(document.path, file), template.columns)
    else:
        rows = listed_rows(document, document.value["rows"], ["rows"])

    def locate(keys: Keys) -> Position:
        return rows.document.locate([*rows.at, *keys[:1]])

    return FilledDocument(document.path, template.fill(rows), locate, template, rows)


def _value_at(value: Any, keys: Keys) -> Any:
    for key in keys:
        try:
            value = value[key]
        except (LookupError, TypeError):
            return None
    return value
