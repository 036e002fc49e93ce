"""What a searcher's log is taken to say."""

import time
from email.utils import formatdate
from pathlib import Path

import pytest

from evalharness.process import Workspace
from evalharness.targets.causes.diagnosis import Diagnoser
from evalharness.targets.causes.evidence import ErrorFacts
from evalharness.targets.causes.logs import evidence_in_text
from evalharness.targets.causes.services import seconds_to_wait

TRACEBACK = 'Traceback (most recent call last):\n  File "a.py", line 1\n    f()\n'
BECAUSE = "\n\nThe above exception was the direct cause of the following exception:\n\n"


@pytest.mark.parametrize(
    ("log", "error"),
    [
        ("", None),
        (
            f"{TRACEBACK}openai.RateLimitError: Error code: 429 - insufficient_quota",
            "refused-key",
        ),
        (
            f"{TRACEBACK}httpx.ReadTimeout: slow{BECAUSE}{TRACEBACK}RuntimeError: no",
            "outage",
        ),
        (f"{TRACEBACK}ConnectionError: no\nRetrying\n{TRACEBACK}IndexError: 3", None),
        ("warning: HTTP 429, waiting\nError: the index is corrupt", None),
        (
            "Error: no luck\n    at f (/a.js:1:1) {\n"
            "  [cause]: Error: connect ECONNREFUSED\n}",
            "outage",
        ),
        ("curl: (22) The requested URL returned error: 429", "rate-limit"),
        ("error: line 429 of the index has 503 fields", None),
        ("Error: the environment variable SEARCH_URL is not set", "unset-variable"),
        ("fatal: SEARCH_TOKEN is required", "unset-variable"),
        ("Error: MAX_HITS is required to be positive", None),
        (f"{TRACEBACK}KeyError: 'SOME_FIELD'", None),
        ("cat: built/index: No such file or directory", "ignored-file"),
        ("sh: 1: built/search: not found", "ignored-file"),
        ("panic: open built/index: no such file or directory", "ignored-file"),
        (
            "Error: ENOENT: no such file or directory, open 'built/a b.json'",
            "ignored-file",
        ),
        (
            "Error: Cannot find module '../built/a'\nRequire stack:\n- src/cli.js",
            "ignored-file",
        ),
        ("cat: src/index: No such file or directory", None),
    ],
)
def test_logs(log, error):
    def remedy(path):
        return "Borrow it." if path.startswith("built/") else None

    workspace = Workspace(Path("/project"), "python", {}, 1, remedy_for_absent=remedy)
    lack = Diagnoser(workspace).lack(evidence_in_text(log))
    assert (lack and lack.error) == error


@pytest.mark.parametrize(
    ("header", "seconds"), [("1.5", 1.5), ("-3", 0), ("nan", None), ("soon", None)]
)
def test_retry_after(header, seconds):
    assert seconds_to_wait([ErrorFacts(), ErrorFacts(retry_after=header)]) == seconds


def test_retry_after_as_a_date():
    tomorrow = formatdate(time.time() + 86_400, usegmt=True)
    assert seconds_to_wait([ErrorFacts(retry_after=tomorrow)]) == pytest.approx(
        86_400, rel=0.1
    )
