"""Keeps one comment a key on a pull request, through PyGithub."""

import re
import time
from collections.abc import Callable
from typing import TypeVar

from github import Auth, Github, GithubException
from github.IssueComment import IssueComment

from evalharness.findings import shorten
from evalharness.github.event import Event

T = TypeVar("T")

_JOB_ACCOUNT = "github-actions[bot]"
_WAITS = (1, 3)  # seconds before each further attempt
_MOST_WAIT = 60
_RUN = re.compile(r"\n<!-- evalharness-run:(\d{1,20})\.(\d{1,9}) -->")


class NotPosted(Exception):
    """The comment could not be posted."""


class NotAllowed(NotPosted):
    """The token may not comment."""


class Api:
    def __init__(self, event: Event, token: str) -> None:
        self._event = event
        self._github = Github(
            auth=Auth.Token(token),
            base_url=event.api_url,
            lazy=True,
            per_page=100,
            timeout=30,
            retry=None,  # its own would repeat a POST that was stored, and wait out a rate limit
            seconds_between_requests=None,
            seconds_between_writes=None,
        )
        self._repository = self._github.get_repo(event.repository)

    def pull_request_of_triggering_run(self) -> int | None:
        """Found from the event, never from the artifact. None where the branch has moved on."""
        event = self._event
        owner = event.get("workflow_run.head_repository.owner.login")
        owner = (
            owner
            or event.get("workflow_run.head_repository.full_name").partition("/")[0]
        )
        branch, commit = (
            event.get("workflow_run.head_branch"),
            event.get("workflow_run.head_sha"),
        )

        def find() -> int | None:
            if owner and branch:
                pulls = self._repository.get_pulls(
                    state="open", head=f"{owner}:{branch}"
                )
            else:
                pulls = self._repository.get_pulls(state="open")
            return next(
                (pull.number for pull in pulls if pull.head.sha == commit), None
            )

        return _patiently(find)

    def put_comment(self, number: int, key: str, report: str) -> str:
        """Says what it did. Raises NotPosted."""
        marker = f"<!-- evalharness:{key} -->"
        run = self._event.run
        body = f"{marker}\n<!-- evalharness-run:{run[0]}.{run[1]} -->\n{report}"
        issue = self._repository.get_issue(number)

        # Each attempt looks again, since a failed POST may have been stored all the same.
        def put() -> str:
            ours = self._ours(
                [
                    each
                    for each in issue.get_comments()
                    if (each.body or "").startswith(marker)
                ]
            )
            if not ours:
                issue.create_comment(body)
                return f"Posted the comment on #{number}."
            if run[0] and any(_run_of(comment, marker) > run for comment in ours):
                return f"Left the comment on #{number} as it is: a newer run wrote it."
            if ours[0].body != body:
                ours[0].edit(body)
            for twin in ours[1:]:  # two runs may have posted at the same moment
                twin.delete()
            return f"Updated the comment on #{number}."

        return _patiently(put)

    def _ours(self, marked: list[IssueComment]) -> list[IssueComment]:
        authors = [comment.user.login if comment.user else "" for comment in marked]
        account = self._account(authors) if marked else ""
        return [
            comment
            for comment, author in zip(marked, authors, strict=True)
            if author == account
        ]

    def _account(self, authors: list[str]) -> str:
        try:
            return self._github.get_user().login
        except GithubException as error:
            if _is_passing(error):
                raise
        # The job's token and an app's may not ask who they are there. An app's may ask here.
        if any(
            author.endswith("[bot]") and author != _JOB_ACCOUNT for author in authors
        ):
            try:
                reply = self._github.requester.graphql_query(
                    "query { viewer { login } }", {}
                )[1]
                return f"{reply['data']['viewer']['login'].removesuffix('[bot]')}[bot]"
            except GithubException as error:
                if _is_passing(error):
                    raise
        return _JOB_ACCOUNT


def _run_of(comment: IssueComment, marker: str) -> tuple[int, int]:
    found = _RUN.match(comment.body, len(marker))
    return (int(found[1]), int(found[2])) if found else (0, 0)


def _is_passing(error: GithubException) -> bool:
    return (
        error.status >= 500
        or error.status == 429
        or "rate limit" in str(error.data).lower()
    )


def _patiently(action: Callable[[], T]) -> T:
    waits = iter(_WAITS)
    while True:
        asked_wait = ""
        try:
            return action()
        except GithubException as error:
            said = error.data.get("message") if isinstance(error.data, dict) else None
            problem = f"GitHub answered {error.status}" + (
                f": {shorten(str(said), 200)}" if said else ""
            )
            if not _is_passing(error):
                raise (NotAllowed if error.status in (401, 403, 404) else NotPosted)(
                    problem
                ) from error
            asked_wait = str((error.headers or {}).get("retry-after", ""))
        except OSError as error:  # requests' errors are among these
            problem = f"GitHub could not be reached ({type(error).__name__})"
        wait = max(
            next(waits, _MOST_WAIT + 1),
            int(asked_wait) if asked_wait.isdecimal() else 0,
        )
        if wait > _MOST_WAIT:
            raise NotPosted(problem)
        time.sleep(wait)
