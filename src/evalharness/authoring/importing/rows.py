"""The form that every source is read into."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NamedTuple

from evalharness.findings import Finding, InputError, Severity, input_error
from evalharness.suites.loading import MAX_CASES

MAX_ROWS = 500_000


class QueryOrigin(NamedTuple):
    """What a source says of the code that a query is about."""

    repository: str
    commit: str | None = None


@dataclass(slots=True)
class Row:
    """A query, or one label of a query. Nested keys are joined with dots."""

    fields: dict[str, Any]
    path: str
    # A function, where finding the line has a cost.
    line: int | Callable[[], int] | None
    origin: QueryOrigin | None = None

    def finding(
        self, rule: str, severity: Severity, message: str, hint: str | None = None
    ) -> Finding:
        line = self.line() if callable(self.line) else self.line
        return Finding(rule, severity, message, self.path, line, hint=hint)


def is_filled(value: Any) -> bool:
    if isinstance(value, str):
        return bool(value.strip())
    return value not in (None, [], {})


def too_many_rows(path: str) -> InputError:
    return _too_large(path, f"{MAX_ROWS:,} rows or labels")


def too_many_queries(path: str) -> InputError:
    return _too_large(path, f"{MAX_CASES:,} queries")


def _too_large(path: str, limit: str) -> InputError:
    message = f"the source has more than {limit}"
    return input_error("too-large", message, path=path, hint="Split it into several.")
