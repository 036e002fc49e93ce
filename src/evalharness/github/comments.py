"""Keeps one comment a key on a pull request, through PyGithub."""

import re
import time
from collections.abc import Callable
from typing import TypeVar

from github import Auth, Github, GithubException
from github.Issue import Issue
from github.IssueComment import IssueComment

from evalharness.findings import shorten
from evalharness.github.event import Event
from evalharness.retrying import Retries

T = TypeVar("T")

_JOB_ACCOUNT = "github-actions[bot]"
_WAITS = (1, 3)  # seconds before each further try
_MAX_WAIT = 60
_RATE_LIMIT_WAIT = 60  # the least that GitHub asks for, where it names no time
# A comment's second line names the run and attempt: <!-- evalharness-run:812.1 -->
_RUN = re.compile(r"\n<!-- evalharness-run:(\d{1,20})\.(\d{1,9}) -->")


class NotPosted(Exception):
    """The comment could not be posted."""


class NotAllowed(NotPosted):
    """The token may not comment."""


class _NotPostedYet(NotPosted):
    """Another try may succeed."""

    def __init__(self, problem: str, retry_after: float = 0) -> None:
        super().__init__(problem)
        self.retry_after = retry_after


class Api:
    def __init__(self, event: Event, token: str) -> None:
        self._event = event
        self._github = Github(
            auth=Auth.Token(token),
            base_url=event.api_url,
            lazy=True,
            per_page=100,
            timeout=30,
            # Its own retries would repeat a stored POST, and wait out a rate limit.
            retry=None,
            seconds_between_requests=None,
            seconds_between_writes=None,
        )
        self._repository = self._github.get_repo(event.repository)

    def pull_request_of_triggering_run(self) -> int | None:
        """From the event, never from the artifact. None if the branch has moved on."""
        return _with_retries(self._find_pull_request)

    def put_comment(self, number: int, key: str, report: str) -> str:
        """Says what it did. Raises NotPosted."""
        marker = f"<!-- evalharness:{key} -->"
        run_id, attempt = self._event.run
        body = f"{marker}\n<!-- evalharness-run:{run_id}.{attempt} -->\n{report}"
        issue = self._repository.get_issue(number)

        # Each try looks again, since a failed POST may have been stored all the same.
        def put() -> str:
            ours = self._our_comments(issue, marker)
            if not ours:
                issue.create_comment(body)
                return f"Posted the comment on #{number}."

            newest_run = max(_run_of(comment, marker) for comment in ours)
            if run_id and newest_run > (run_id, attempt):
                return f"Left the comment on #{number} as it is: a newer run wrote it."

            first, *duplicates = ours  # two runs may have posted at the same moment
            if first.body != body:
                first.edit(body)
            for duplicate in duplicates:
                duplicate.delete()
            return f"Updated the comment on #{number}."

        return _with_retries(put)

    def _find_pull_request(self) -> int | None:
        owner = self._event.get("workflow_run.head_repository.owner.login")
        if not owner:
            full_name = self._event.get("workflow_run.head_repository.full_name")
            owner = full_name.partition("/")[0]
        branch = self._event.get("workflow_run.head_branch")
        commit = self._event.get("workflow_run.head_sha")

        if owner and branch:
            pulls = self._repository.get_pulls(state="open", head=f"{owner}:{branch}")
        else:
            pulls = self._repository.get_pulls(state="open")
        for pull in pulls:
            if pull.head.sha == commit:
                return pull.number
        return None

    def _our_comments(self, issue: Issue, marker: str) -> list[IssueComment]:
        """Anyone can write the marker, so the author counts too."""
        marked = [
            comment
            for comment in issue.get_comments()
            if comment.body and comment.body.startswith(marker)
        ]
        if not marked:
            return []
        account = self._our_account([_author(comment) for comment in marked])
        return [comment for comment in marked if _author(comment) == account]

    def _our_account(self, authors: list[str]) -> str:
        if user := _unless_refused(self._user_login):
            return user
        # Only an app's comment makes it worth asking whether we are that app.
        by_an_app = any(
            author.endswith("[bot]") and author != _JOB_ACCOUNT for author in authors
        )
        if by_an_app:
            return _unless_refused(self._app_login) or _JOB_ACCOUNT
        return _JOB_ACCOUNT

    def _user_login(self) -> str:
        """GitHub refuses this to the job's token, and to an app's."""
        return self._github.get_user().login

    def _app_login(self) -> str:
        query = "query { viewer { login } }"
        _, reply = self._github.requester.graphql_query(query, {})
        name = reply["data"]["viewer"]["login"].removesuffix("[bot]")
        return f"{name}[bot]"


def _author(comment: IssueComment) -> str:
    return comment.user.login if comment.user else ""


def _run_of(comment: IssueComment, marker: str) -> tuple[int, int]:
    found = _RUN.match(comment.body, len(marker))
    if not found:
        return 0, 0
    return int(found[1]), int(found[2])


def _unless_refused(ask: Callable[[], str]) -> str | None:
    try:
        return ask()
    except GithubException as error:
        if _is_transient(error):
            raise
        return None


def _is_transient(error: GithubException) -> bool:
    return error.status >= 500 or _is_rate_limit(error)


def _is_rate_limit(error: GithubException) -> bool:
    return error.status == 429 or "rate limit" in str(error.data).lower()


def _with_retries(action: Callable[[], T]) -> T:
    """Raises NotPosted."""

    def try_once() -> T:
        try:
            return action()
        except GithubException as error:
            raise _not_posted(error) from error
        except OSError as error:  # requests' errors are among these
            problem = f"GitHub could not be reached ({type(error).__name__})"
            raise _NotPostedYet(problem) from error

    def wait(error: _NotPostedYet, tries: int) -> float:
        return max(_WAITS[tries - 1], error.retry_after)

    retries = Retries(_NotPostedYet, wait, tries=len(_WAITS) + 1, max_wait=_MAX_WAIT)
    return retries.call(try_once)


def _not_posted(error: GithubException) -> NotPosted:
    problem = f"GitHub answered {error.status}"
    if isinstance(error.data, dict) and error.data.get("message"):
        problem += f": {shorten(str(error.data['message']), 200)}"
    if _is_transient(error):
        return _NotPostedYet(problem, _retry_after(error))
    if error.status in (401, 403, 404):
        return NotAllowed(problem)
    return NotPosted(problem)


def _retry_after(error: GithubException) -> float:
    """The seconds that GitHub wants us to wait."""
    headers = error.headers or {}
    seconds = str(headers.get("retry-after", ""))
    if seconds.isdecimal():
        return int(seconds)
    if not _is_rate_limit(error):
        return 0

    # A secondary limit's reply has these headers too, with requests still remaining.
    is_quota_spent = headers.get("x-ratelimit-remaining") == "0"
    reset_time = str(headers.get("x-ratelimit-reset", ""))
    if is_quota_spent and reset_time.isdecimal():
        return int(reset_time) - time.time()
    return _RATE_LIMIT_WAIT
