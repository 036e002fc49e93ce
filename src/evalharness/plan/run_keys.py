"""The key of a stored run: the code's tree, the suite, the settings and our version.

It cannot cover the environment or a hosted model. So two runs with one key were made
in the same way, and may still differ.
"""

from collections.abc import Sequence
from typing import NamedTuple

from evalharness import __version__
from evalharness.git import Repo
from evalharness.plan.plans import Plan
from evalharness.suites.config import SuiteConfig
from evalharness.suites.digests import digest_of, suite_digest

# These say what is made of the outcomes, or whether there is a run at all.
_NO_EFFECT_ON_OUTCOMES = {"gate", "keyword_baseline", "paths", "reuse"}


class CommittedCode(NamedTuple):
    tree: str  # git's hash, which a rebase or a squash leaves as it is
    prefix: str  # the project's folder in it
    overlaid: Sequence[str] = ()  # the paths that `--with` laid over it

    @classmethod
    def at(
        cls, repo: Repo, commit: str, prefix: str, overlaid: Sequence[str] = ()
    ) -> "CommittedCode":
        tree = repo.text("rev-parse", f"{commit}^{{tree}}")
        return cls(tree, prefix, sorted(overlaid))


def run_key(
    code: CommittedCode, plan: Plan, settings: SuiteConfig, judge_model: str
) -> str:
    """`settings` are those of the side that runs the plan."""
    how = settings.model_dump(exclude=_NO_EFFECT_ON_OUTCOMES)
    for key in ("borrow", "pass_env"):  # a comparison puts them in another order
        how[key] = sorted(set(how[key]))
    judge = judge_model if plan.kind.judge_calls_per_case else None
    return digest_of([code, suite_digest(plan.suite), how, judge, __version__])
