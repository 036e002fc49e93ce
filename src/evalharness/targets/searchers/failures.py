"""The ways in which a searcher gives no ranking."""

from evalharness.results import Cause
from evalharness.targets.causes.evidence import Evidence


class SearchFailed(Exception):
    """The searcher was asked, and this query fails."""

    cause: Cause = "raised"
    error = "reported error"  # as an outcome names it

    def __init__(
        self,
        reason: str,
        detail: str | None = None,
        *,
        cause: Cause | None = None,
        error: str | None = None,
        evidence: Evidence | None = None,
    ) -> None:
        super().__init__(reason)
        self.reason = reason
        self.detail = detail or None
        self.cause = cause or self.cause
        self.error = error or self.error
        self.evidence = evidence or Evidence()
        self.log = ""  # what a service printed meanwhile. It is searched, and not shown

    def at_start(self) -> "CannotStart":
        """The same failure, where it keeps the searcher from being asked at all."""
        return CannotStart(
            self.reason, self.detail, error=self.error, evidence=self.evidence
        )


class NoAnswer(SearchFailed):
    """It died or hung, and other queries in flight may have suffered with this one."""

    cause: Cause = "crashed"
    error = "closed connection"


class TimedOut(NoAnswer):
    cause = "timeout"
    error = "timeout"

    def __init__(self, seconds: float) -> None:
        super().__init__(f"the searcher timed out after {seconds:g} s")


class NotReady(SearchFailed):
    """It says that it is still indexing."""

    error = "not ready"


class CannotStart(SearchFailed):
    """It could not be asked at all, so the query's status is `error`."""

    cause = "setup"
    error = "setup failed"


class Unreadable(SearchFailed):
    """We cannot find the files in its reply."""

    error = "unreadable reply"
