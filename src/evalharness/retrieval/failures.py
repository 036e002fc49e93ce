"""The ways in which a searcher gives no ranking."""


class SearchFailed(Exception):
    """The searcher was asked, and this query fails."""

    def __init__(self, reason: str, detail: str | None = None) -> None:
        super().__init__(reason)
        self.reason = reason
        self.detail = detail or None


class NoAnswer(SearchFailed):
    """It died or hung, and other queries in flight may have suffered with this one."""


class NotReady(SearchFailed):
    """It says that it is still indexing."""


class CannotStart(SearchFailed):
    """It could not be asked at all, so the query's status is `error`."""


class Unreadable(SearchFailed):
    """We cannot find the files in its reply."""
