"""Code that is called one case at a time, and may have to be started first."""

POLL_SECONDS = 0.1  # between tries, while it starts or indexes


class Callee:
    role: str  # what messages call it: "searcher" or "target"
    description: str  # for the report's Method section
    concurrent = False  # whether it may be given several cases at once
    exclusive = False  # whether the two sides must take turns, as at a fixed port
    indexing_timeout = 0.0  # seconds for which it may say that it is not ready

    def start(self) -> bool:
        """Called before each case, and not timed. Raises CannotStart.

        Returns True where it has just started, and may not be ready.
        """
        return False

    def unset_variables(self) -> tuple[str, ...]:
        """Those that it has looked up in vain, where that can be seen."""
        return ()

    def close(self) -> None:
        """Stop all processes."""
