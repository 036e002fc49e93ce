"""Shows a result to the reviewer: as annotations, the job summary and the comment."""

import re

from evalharness.findings import Finding, input_error
from evalharness.github.api import Api, NotAllowed, RequestFailed
from evalharness.github.comments import put_comment
from evalharness.github.event import Event
from evalharness.github.workflow import (
    SUMMARY_BYTES,
    annotation,
    annotations,
    write_summary,
)
from evalharness.masking import mask
from evalharness.report import markdown
from evalharness.results import Result

_PERMISSION_HINT = (
    "Give the job `permissions: pull-requests: write`. "
    "A fork or Dependabot never gets that: see docs/action.md in evalharness."
)
_NO_WORKFLOW_HINT = (
    "Outside a pull request's workflow, use `evalharness report --format markdown`."
)
# The key stands in an HTML comment, which `-->` would end early.
_UNSAFE_IN_KEY = re.compile(r"[^\w./: -]|-(?=-)")
_LONGEST_KEY = 200


def publish(
    result: Result,
    event: Event,
    token: str | None,
    key: str,
    *,
    comment: bool = True,
    link: str = "",
) -> None:
    """Raises InputError where the report reached nobody."""
    has_summary = write_summary(markdown.render(result, SUMMARY_BYTES, link=link))
    # A `workflow_run` job belongs to the default branch, whose lines the result does
    # not describe.
    if event.name != "workflow_run":
        print(*annotations(result), sep="\n")
    if not comment:
        return
    body = markdown.render(result, link=link)
    try:
        print(_post_comment(body, event, token, key, has_summary))
    except RequestFailed as error:
        message = mask(f"the comment was not posted: {error}")
        if isinstance(error, NotAllowed):
            hint = _PERMISSION_HINT
        elif has_summary:
            hint = None
        else:
            raise input_error(
                "not-published", message, hint=_NO_WORKFLOW_HINT
            ) from error
        print(annotation(Finding("no-comment", "warning", message, hint=hint)))


def _post_comment(
    body: str, event: Event, token: str | None, key: str, has_summary: bool
) -> str:
    """Returns a line for the log."""
    if not event.is_for_a_pull_request:
        if not has_summary:
            raise RequestFailed("GITHUB_EVENT_PATH names no pull request")
        return (
            "There is no pull request to comment on. The report is in the job summary."
        )
    api = Api(event, token)
    pull = api.pull_request()
    if pull is None:
        return (
            "No open pull request is still at the commit that was measured, "
            "so there is no comment."
        )
    return put_comment(api, pull.number, _normalised_key(key), body)


def _normalised_key(key: str) -> str:
    """One key for `sub`, `./sub` and `sub/`."""
    key = key.strip().removeprefix("./").rstrip("/")
    key = _UNSAFE_IN_KEY.sub("_", key)
    return key[:_LONGEST_KEY] or "."
