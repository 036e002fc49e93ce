"""The form that every source is read into."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from evalharness.findings import Finding, InputError, Severity, input_error

MAX_ROWS = 500_000


@dataclass(slots=True)
class Row:
    """A query, or one label of a query. Nested keys are joined with dots."""

    fields: dict[str, Any]
    path: str
    line: (
        int | Callable[[], int] | None
    )  # a function, where finding the line has a cost

    def finding(
        self, rule: str, severity: Severity, message: str, hint: str | None = None
    ) -> Finding:
        line = self.line() if callable(self.line) else self.line
        return Finding(rule, severity, message, self.path, line, hint=hint)


def filled(value: Any) -> bool:
    return (
        bool(value.strip()) if isinstance(value, str) else value not in (None, [], {})
    )


def too_many_rows(path: str, limit: int = MAX_ROWS) -> InputError:
    message = f"the source has more than {limit:,} {'rows or labels' if limit == MAX_ROWS else 'queries'}"
    return input_error("too-large", message, path=path, hint="Split it into several.")
