"""Records and pushes for a command or the Action. A failure is only a warning."""

from collections.abc import Mapping
from dataclasses import replace
from functools import partial

from evalharness.findings import Finding, InputError, count
from evalharness.git import Repo
from evalharness.history.branch import BRANCH
from evalharness.history.recording import runs_to_record
from evalharness.history.writing import Writer
from evalharness.progress import announce
from evalharness.readers import Reader, shown_to
from evalharness.report.history.pages import branch_pages
from evalharness.results import Result


class Keeper:
    def __init__(
        self, repo: Repo, credentials: Mapping[str, str] | None = None
    ) -> None:
        self._repo = repo
        self._writer = Writer(repo, partial(branch_pages, repo), credentials or {})
        self.warnings: list[Finding] = []

    def record(self, result: Result) -> bool:
        """Whether any run was recorded."""
        try:
            runs, left_out = runs_to_record(self._repo, result)
            self.warnings += left_out
            if not runs:
                return False
            self._writer.record(runs)
        except InputError as error:
            self._warn(error, "not-recorded")
            return False
        recorded = f"{count(len(runs), 'run')} of {runs[0].commit[:7]}"
        announce(f"Recorded {recorded} on the branch {BRANCH}.")
        return True

    def push(self, advice: str) -> None:
        """`advice` is for when it fails."""
        try:
            sent = self._writer.push()
        except InputError as error:
            self._warn(error, "not-pushed", advice)
        else:
            announce(f"Pushed {count(sent, 'run')}." if sent else "No run to push.")

    def _warn(self, error: InputError, rule: str, advice: str | None = None) -> None:
        for finding in error.findings:
            hint = "\n".join(filter(None, (finding.hint, advice))) or None
            warning = replace(finding, rule=rule, severity="warning", hint=hint)
            self.warnings.append(shown_to(Reader.LOG, warning))
