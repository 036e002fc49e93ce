"""Deciding whether a call's surroundings are at fault, and what the remedy is."""

import os
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cache, partial
from pathlib import Path

from evalharness.findings import pass_env_hint
from evalharness.results import (
    IGNORED_FILE,
    OUTAGE,
    RATE_LIMIT,
    REFUSED_KEY,
    UNSET_VARIABLE,
    Outcome,
)
from evalharness.system.process import Workspace
from evalharness.targets.causes.evidence import (
    ErrorFacts,
    Evidence,
    is_out_of_credit,
    seconds_to_wait,
    trouble_in,
)

_REMEDIES = {
    RATE_LIMIT: "Lower `jobs`, or run again later.",
    OUTAGE: "Check that the service is up and can be reached, and run again.",
    REFUSED_KEY: "Check that the key is set and valid, and has credit.",
}
_NO_CREDIT = "The account's quota or credit is used up. Add to it, and run again."
_IN_THE_ACTION = (
    " In the workflow the key goes in the step's `env:`,"
    " since the `anthropic-api-key` input is the judge's alone."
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
        self._remedy_for_absent = cache(workspace.remedy_for_absent)
        self._env_file_with = cache(workspace.env_file_with)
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
        if errors and (name := self._unset_variable(errors, evidence)):
            return Lack(UNSET_VARIABLE, self._variable_hint(name), name)
        if any(map(is_out_of_credit, errors)):
            return Lack(REFUSED_KEY, _NO_CREDIT)
        trouble = trouble_in(errors)
        if trouble == REFUSED_KEY:
            name = self.withheld_among(self._looked_up(evidence))
            hint = self._variable_hint(name) if name else _REMEDIES[trouble]
            return Lack(trouble, hint)
        if trouble:
            retry_after = seconds_to_wait(errors)
            return Lack(trouble, _REMEDIES[trouble], retry_after=retry_after)
        return self._ignored_file(errors)

    def hint(self, evidence: Evidence) -> str | None:
        """What a call that gave no answer may have lacked, whatever its error says."""
        for error in evidence.errors:
            if error.module and "." not in error.module:  # else its package was found
                return self._interpreter_hint(error.module)
        looked_up = self._looked_up(evidence)
        name = (
            self.withheld_among(looked_up)
            or next(filter(self._env_file_with, looked_up), None)
            or next((each for each in looked_up if each.endswith("API_KEY")), None)
        )
        return name and f"It may need {name}. {self._variable_hint(name)}"

    def withheld_among(self, looked_up: Iterable[str]) -> str | None:
        return min(self._workspace.withheld.intersection(looked_up), default=None)

    def _looked_up(self, evidence: Evidence) -> Sequence[str]:
        """In vain. Where that cannot be seen, it may be any that we withhold."""
        if not evidence.sees_lookups:
            return sorted(self._workspace.withheld)
        return evidence.unset_earlier

    def _unset_variable(
        self, errors: Sequence[ErrorFacts], evidence: Evidence
    ) -> str | None:
        """The one that the error is for, or a key that it names or its SDK needs."""
        names = [errors[0].variable] if errors[0].variable else []
        # An SDK's error may name its rarer keys too, such as `OPENAI_ADMIN_KEY`.
        unset = sorted(evidence.unset_earlier, key=lambda name: "_API_KEY" not in name)
        if not any(error.status for error in errors):  # else a service has said why
            for error in errors:
                names += filter(partial(_wants, error), unset)
        # One that has a value here was removed on purpose, by a fixture.
        return next((name for name in names if not self._workspace.env.get(name)), None)

    def _variable_hint(self, name: str) -> str:
        hint = f"Set the environment variable {name}."
        if name in self._workspace.withheld:
            hint = pass_env_hint(name)
        elif file := self._env_file_with(name):
            hint = (
                f"{name} is in {file}, which evalharness does not load."
                " Load it in the code under test, as dotenv does,"
                f" or export it first: `set -a; . ./{file}; set +a`."
            )
        if self._in_action and name == "ANTHROPIC_API_KEY":
            hint += _IN_THE_ACTION
        return hint

    def _interpreter_hint(self, package: str) -> str:
        """The wrong Python may have been picked."""
        python, root = Path(self._workspace.python), self._workspace.root
        shown = python.relative_to(root) if python.is_relative_to(root) else python
        lack = f"The interpreter was {shown}, which has no `{package}`."
        return f"{lack} If it is a dependency, install it, or set `python` to another."

    def _ignored_file(self, errors: Sequence[ErrorFacts]) -> Lack | None:
        root = self._workspace.root
        for path in (path for error in errors for path in _absent_paths(error)):
            if remedy := self._remedy_for_absent(path):
                name = path.removeprefix(f"{root}/").removeprefix(f"{root.resolve()}/")
                return Lack(IGNORED_FILE, remedy, name)
        return None


def _wants(error: ErrorFacts, name: str) -> bool:
    """Whether it is a key that the error names, or that of the SDK which raised it."""
    if not name.endswith(("_KEY", "_TOKEN")):
        return False
    sdk = name.removesuffix("_API_KEY").lower()
    return name in error.message or sdk in (error.library or "")


def _absent_paths(error: ErrorFacts) -> list[str]:
    """Each is absolute or relative to the root. A module may be any of several."""
    paths = [error.path] if error.path else []
    if error.module:
        stem = error.module.replace(".", "/")
        files = [f"{stem}.py", f"{stem}/__init__.py"]
        paths += [*files, *(f"src/{file}" for file in files)]
    return [path for path in paths if "\0" not in path]  # no file has such a name
