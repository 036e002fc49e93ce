"""Gets a result in front of the reviewer: annotations, the job summary and the comment."""

import re

from evalharness.findings import Finding, input_error
from evalharness.github.comments import Api, NotAllowed, NotPosted
from evalharness.github.event import Event
from evalharness.github.workflow import (
    SUMMARY_BYTES,
    annotation,
    annotations,
    write_summary,
)
from evalharness.report import markdown
from evalharness.results import Result

_PERMISSION = (
    "Give the job `permissions: pull-requests: write`. A fork or Dependabot never gets that: "
    "see docs/forks.md in evalharness."
)


def publish(
    result: Result, event: Event, token: str | None, key: str, *, comment: bool = True
) -> None:
    """Raises InputError where the report reached nobody."""
    summarized = write_summary(markdown.render(result, SUMMARY_BYTES))
    # A `workflow_run` job belongs to the default branch, whose lines the result does not describe.
    if event.name != "workflow_run":
        print(*annotations(result), sep="\n")
    if not comment:
        return
    try:
        print(_comment(result, event, token, key, summarized))
    except NotPosted as error:
        message = f"the comment was not posted: {error}"
        hint = _PERMISSION if isinstance(error, NotAllowed) else None
        if not summarized and not isinstance(error, NotAllowed):
            hint = "Outside a pull request's workflow, use `evalharness report --format markdown`."
            raise input_error("not-published", message, hint=hint) from error
        print(annotation(Finding("no-comment", "warning", message, hint=hint)))


def _comment(
    result: Result, event: Event, token: str | None, key: str, summarized: bool
) -> str:
    number = event.pull_request
    if number is None and event.name != "workflow_run":
        if summarized:
            return "There is no pull request to comment on. The report is in the job summary."
        raise NotPosted("GITHUB_EVENT_PATH names no pull request")
    if not token or not event.repository:
        raise NotPosted(
            f"{'GITHUB_REPOSITORY' if token else 'GITHUB_TOKEN'} is not set"
        )
    api = Api(event, token.strip())
    number = number or api.pull_request_of_triggering_run()
    if number is None:
        return "No open pull request is still at the commit that was measured, so there is no comment."
    return api.put_comment(number, _tidy_key(key), markdown.render(result))


def _tidy_key(key: str) -> str:
    """One key for `sub`, `./sub` and `sub/`, and nothing that could end the marker early."""
    return (
        re.sub(r"[^\w./: -]|-(?=-)", "_", key.strip().removeprefix("./").rstrip("/"))[
            :200
        ]
        or "."
    )
