"""What a worker says between replies, which outlives a hang or a crash."""

from evalharness.targets.workers.protocol import Reply


class Notes:
    """The notes of one process."""

    def __init__(self) -> None:
        # The variables that were looked up in vain. Each dict is an ordered set.
        self._at_import: dict[str, None] = {}
        self._in_request: dict[str, None] = {}
        self._ever: dict[str, None] = {}
        self._uncaught: Reply = {}

    def take(self, note: Reply) -> None:
        if note["note"] == "uncaught":
            self._uncaught = note["facts"]
        elif note["note"] == "unset":
            self._in_request[note["name"]] = None
            self._ever[note["name"]] = None
        else:  # the code has set the variable itself
            for names in (self._at_import, self._in_request, self._ever):
                names.pop(note["name"], None)

    def end_request(self, *, is_load: bool = False) -> Reply:
        """The keys to add to the request's reply."""
        if not self._ever:
            return self._uncaught
        unset = [*self._in_request, *self._at_import]
        if is_load:
            self._at_import.update(self._in_request)
        self._in_request.clear()
        return {**self._uncaught, "unset": unset, "unset_earlier": list(self._ever)}
