"""What the runner asks of a kind of suite."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from functools import cached_property
from pathlib import Path
from typing import Generic, NamedTuple

from evalharness.findings import Finding
from evalharness.scoring.scorer import Scorer
from evalharness.scoring.user_scorers import UserScorers
from evalharness.sides.trees import Tree
from evalharness.suites.config import SuiteConfig
from evalharness.suites.suite import BaseSuite, CaseT
from evalharness.system.process import Workspace
from evalharness.targets.target import AnswerT, Target
from evalharness.terms import TRAITS, Better, Kind, Traits


class RunSite(NamedTuple):
    """Where and how one side runs a suite."""

    settings: SuiteConfig
    workspace: Workspace
    jobs: int | None = None
    corpus: Path | None = None  # an absolute folder
    run_file: Path | None = None  # saved answers, in place of the code's


class CaseBrief(NamedTuple):
    """How a report shows what a case asks."""

    input: str | None = None
    expected: list[str] | None = None
    label: str | None = None  # the one it expects, where its suite has a few


class SuiteKind(ABC, Generic[CaseT, AnswerT]):
    """A loaded suite, with all that depends on its kind."""

    needs_corpus = False

    def __init__(self, suite: BaseSuite[CaseT]) -> None:
        self.name: Kind = suite.kind
        self.traits: Traits = TRAITS[suite.kind]

    @cached_property
    def judge_calls_per_case(self) -> int:
        """The most that one run of a case can need."""
        return 0

    @abstractmethod
    def metrics(self) -> list[str]:
        """The names that a gate may use. The first is its default."""

    @abstractmethod
    def target(self, site: RunSite) -> Target[AnswerT]:
        """Starts no process yet. Raises InputError."""

    @abstractmethod
    def scorer(self, site: RunSite) -> Scorer[AnswerT]: ...

    @abstractmethod
    def brief(self, case: CaseT, *, passes: bool) -> CaseBrief:
        """`passes` says that it did so on every side, and needs less explaining."""

    @abstractmethod
    def entry_points(self, settings: SuiteConfig, tree: Tree) -> dict[str, list[str]]:
        """The files at which it enters the code, each with the ids of its cases."""

    @abstractmethod
    def required_paths(self, settings: SuiteConfig) -> Sequence[str]:
        """The paths without which it would fail on both sides alike."""

    def in_full(self, case: CaseT) -> tuple[str | None, list[str]]:
        """Its whole input and each of its assertions, where it has such."""
        return None, []

    def same_answer(self, new: CaseT, old: CaseT, answer: AnswerT) -> AnswerT | None:
        """The answer to `old`, made fit to score `new` on. None to ask again."""
        return None

    def custom_metrics(self) -> dict[str, Better]:
        """Those of `metrics` that the suite defines, each with its direction."""
        return {}

    def user_scorers(
        self, settings: SuiteConfig, tree: Tree, jobs: int | None
    ) -> UserScorers | None:
        """Its scorers as `tree` has them, if it has any. Starts no process yet."""
        return None

    def fixtures_module(self, settings: SuiteConfig) -> str | None:
        """The file that sets its cases up, if it has one."""
        return None

    def check_sides_differ(
        self, name: str, base: SuiteConfig, head: SuiteConfig
    ) -> Finding | None:
        """A gate that measures the same thing twice could never fail."""
        return None

    def stale_labels(self, settings: SuiteConfig, corpus: Path) -> list[str]:
        """What its cases expect and the corpus lacks, as the suite writes it."""
        return []


def same_service(suite_name: str, table: str) -> Finding:
    message = f"both sides of `{suite_name}` would ask one running service"
    hint = f"Give {table} a `start` command, so that each side starts its own."
    return Finding("same-service", "error", message, hint=hint)
