"""The Action's `history` input. Any job may read the branch, and few may write it."""

import os

from evalharness.findings import Finding
from evalharness.git import Repo
from evalharness.github.event import Event
from evalharness.github.job import ActionJob, action_input
from evalharness.github.remote import Remote
from evalharness.history.branch import BRANCH, LOCAL_REF
from evalharness.report.history.keeping import Keeper
from evalharness.results import Result

_TRACKING_REF = f"refs/remotes/origin/{BRANCH}"
_PERMISSION_HINT = "Give the job `permissions: contents: write`."
_NO_CHECKOUT = Finding(
    "not-recorded",
    "warning",
    "the run was not recorded, since the job has no checkout",
    hint="Run actions/checkout before this step.",
)
_OTHER_COMMIT = Finding(
    "not-recorded",
    "warning",
    "the run was not recorded, since it is not of the commit that started the workflow",
    hint="Leave out the `ref` of actions/checkout.",
)


def wants_history() -> bool:
    return action_input("HISTORY").lower() == "true"


def fetch_history(remote: Remote) -> None:
    """It fails until the first run is pushed, and then there is just no trend."""
    if remote.fetch(f"+{LOCAL_REF}:{_TRACKING_REF}") is None:
        remote.fetch_missing_objects(_TRACKING_REF)


def record_and_push(job: ActionJob, result: Result) -> list[Finding]:
    """Does nothing but on the default branch. Returns warnings."""
    if job.mode == "verify" or job.shard or not _is_on_default_branch(job.event):
        return []
    repo = Repo.find(job.directory)
    if repo is None:
        return [_NO_CHECKOUT]
    measured = result.head.commit if result.head else None
    if measured and measured != (os.environ.get("GITHUB_SHA") or measured):
        return [_OTHER_COMMIT]

    remote = Remote(repo, job.event.server_url, action_input("TOKEN"))
    fetch_history(remote)  # in `publish` mode, nothing has fetched it yet
    keeper = Keeper(repo, remote.credentials())
    if keeper.record(result):
        keeper.push(_PERMISSION_HINT)
    return keeper.warnings


def _is_on_default_branch(event: Event) -> bool:
    """`workflow_run` and `pull_request_target` run there too, but for a change."""
    if event.name == "schedule":  # which runs nowhere else
        return True
    default_ref = f"refs/heads/{event.get('repository.default_branch')}"
    is_for_a_branch = event.name in ("push", "workflow_dispatch")
    return is_for_a_branch and event.get("ref") == default_ref
