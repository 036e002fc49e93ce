"""Deciding whether a call's surroundings are at fault, and what the remedy is."""

import functools
import os
import re
from collections.abc import Sequence
from dataclasses import dataclass, replace

from evalharness.files import CONFIG_FILE
from evalharness.process import Workspace
from evalharness.results import (
    IGNORED_FILE,
    OUTAGE,
    RATE_LIMIT,
    REFUSED_KEY,
    UNSET_VARIABLE,
    Outcome,
)
from evalharness.targets.causes.evidence import ErrorFacts, Evidence
from evalharness.targets.causes.interpreters import interpreter_hint
from evalharness.targets.causes.paths import absent_paths
from evalharness.targets.causes.services import seconds_to_wait, trouble_in
from evalharness.targets.causes.variables import mentions, says_no_key, unset_variable

_REMEDIES = {
    RATE_LIMIT: "Lower `jobs`, or run again later.",
    OUTAGE: "Check that the service is up and can be reached, and run again.",
    REFUSED_KEY: (
        "Check that the key is set and valid, and that its account has credit."
    ),
}
_IN_THE_ACTION = (
    " In the workflow the key goes in the step's `env:`,"
    " since the `anthropic-api-key` input is the judge's alone."
)
# As in "401 Unauthorized" and "Incorrect API key provided".
_AUTHENTICATION = re.compile(
    r"(?i)authenticat|unauthori[sz]ed|\b(?:invalid|incorrect) api[ _-]?key"
)


@dataclass(frozen=True, slots=True)
class Lack:
    """What the surroundings failed to provide."""

    error: str
    hint: str
    name: str | None = None  # of the variable or the file
    retry_after: float | None = None

    def explain(self, outcome: Outcome) -> Outcome:
        """The outcome as `unavailable`, with a reason that names what was lacking."""
        reason = outcome.reason or ""
        if self.name and self.name not in reason:
            state = "is not set" if self.error == UNSET_VARIABLE else "is absent"
            reason = f"{self.name} {state}: {reason}"
        return replace(
            outcome,
            status="error",
            reason=reason,
            cause="unavailable",
            error=self.error,
            hint=self.hint,
        )


class Diagnoser:
    """Reads the evidence of one side."""

    def __init__(self, workspace: Workspace) -> None:
        self._workspace = workspace
        self._remedy_for_absent = functools.cache(workspace.remedy_for_absent)
        self._env_file_with = functools.cache(workspace.env_file_with)
        self._in_action = os.environ.get("GITHUB_ACTIONS") == "true"

    def lack(self, evidence: Evidence, *, external_only: bool = False) -> Lack | None:
        """What the surroundings failed to provide, if the evidence shows it.

        With `external_only`, an error of the project's own making is no evidence.
        """
        errors: Sequence[ErrorFacts] = evidence.errors
        if any(error.mocked for error in errors):
            return None
        # Code may report a mock's error in its own words, with no link to it.
        if external_only or evidence.mock_raised:
            errors = [error for error in errors if error.is_external]
        if name := unset_variable(errors, evidence, self._workspace):
            return Lack(UNSET_VARIABLE, self._variable_hint(name), name)
        trouble = trouble_in(errors)
        if trouble == REFUSED_KEY:
            hint = self.withheld_hint(evidence, "unauthorized")
            return Lack(trouble, hint or _REMEDIES[trouble])
        if trouble:
            retry_after = seconds_to_wait(errors)
            return Lack(trouble, _REMEDIES[trouble], retry_after=retry_after)
        return self._ignored_file(errors)

    def withheld_hint(self, evidence: Evidence, text: str = "") -> str | None:
        """How to pass on a withheld variable that the code wanted.

        `text` is what the case's failure says. With none, only a look-up counts, as
        where the code passed by falling back to an offline mode.
        """
        is_about_a_key = says_no_key(text) or _AUTHENTICATION.search(text)
        for name in sorted(self._workspace.withheld):
            was_looked_up = name in (evidence.unset or ())
            if was_looked_up or mentions(text, name):
                return self._variable_hint(name)
            may_be_wanted = evidence.unset is None or name in evidence.unset_earlier
            if may_be_wanted and is_about_a_key:
                return self._variable_hint(name)
        return None

    def interpreter_hint(self, evidence: Evidence) -> str | None:
        return interpreter_hint(evidence, self._workspace)

    def _variable_hint(self, name: str) -> str:
        hint = f"Set the environment variable {name}."
        if name in self._workspace.withheld:
            hint = (
                f"{name} was withheld from the code under test."
                f' To pass it on, add `pass_env = ["{name}"]` to {CONFIG_FILE}.'
            )
        elif file := self._env_file_with(name):
            hint = (
                f"{name} is in {file}, which evalharness does not load."
                " Load it in the code under test, as dotenv does,"
                f" or export it first: `set -a; . ./{file}; set +a`."
            )
        if self._in_action and name == "ANTHROPIC_API_KEY":
            hint += _IN_THE_ACTION
        return hint

    def _ignored_file(self, errors: Sequence[ErrorFacts]) -> Lack | None:
        for error in errors:
            for path in absent_paths(error):
                if "\0" in path:  # no file has such a name
                    continue
                if remedy := self._remedy_for_absent(path):
                    return Lack(IGNORED_FILE, remedy, self._relative_to_root(path))
        return None

    def _relative_to_root(self, path: str) -> str:
        root = self._workspace.root
        return path.removeprefix(f"{root}/").removeprefix(f"{root.resolve()}/")
