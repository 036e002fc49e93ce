import re
import time
from types import SimpleNamespace

import pytest

from evalharness.findings import Finding, InputError
from evalharness.github.job import Event
from evalharness.github.publishing import publish
from evalharness.github.workflow import annotation, annotations, set_outputs
from evalharness.results import Acceptance
from tests.fake_github import JOB_ACCOUNT, FakeGitHub
from tests.projects import case, result_of

MARKER = "<!-- evalharness:. -->"
RED, GREEN = result_of(case("pass", "fail", line=12)), result_of(case("pass", "pass"))


@pytest.fixture(autouse=True)
def waits(monkeypatch):
    """The seconds of each wait between tries. None of them is slept."""
    seconds = []
    monkeypatch.setattr("tenacity.nap.time", SimpleNamespace(sleep=seconds.append))
    return seconds


@pytest.fixture
def summary(tmp_path, monkeypatch):
    monkeypatch.setenv("GITHUB_STEP_SUMMARY", str(tmp_path / "summary.md"))
    return tmp_path / "summary.md"


def post(github, result, key=".", name="pull_request", payload=None):
    event = Event(
        name, payload or {"pull_request": {"number": 7}}, "o/r", github.url, ""
    )
    publish(result, event, "dummy-token", key)


def test_the_command_posts_once_and_exits_0_on_a_red_result(folder, github, summary):
    env = {
        "GITHUB_API_URL": github.url,
        "GITHUB_REPOSITORY": "o/r",
        "GITHUB_TOKEN": "dummy-token",
        "GITHUB_EVENT_PATH": str(
            folder.write("event.json", {"pull_request": {"number": 7}})
        ),
    }
    for result in (GREEN, RED):
        done = folder.cli(
            "publish", folder.write("result.json", result.to_json()), env=env, code=0
        )
    [body] = github.bodies
    assert body.startswith(MARKER)
    assert "❌ Evals: 1 regressed" in body
    assert "❌ Evals: 1 regressed" in summary.read_text()
    assert (
        "::error file=fixtures/suite.json,line=12,title=regressed::case `c`"
        in done.stdout
    )


def test_outside_a_workflow_it_says_what_is_missing(folder):
    assert (
        "GITHUB_EVENT_PATH"
        in folder.cli("publish", folder.write("r.json", RED.to_json()), code=2).stderr
    )


@pytest.mark.parametrize("account", [JOB_ACCOUNT, "a-user-with-a-token", "an-app[bot]"])
def test_only_our_comment_among_150_is_updated(github, account):
    github.account = account
    for number in range(1, 151):
        if number == 120:
            github.add_comment(f"{MARKER}\nold", account)
        else:
            body = {
                5: f"{MARKER}\nquoted",
                6: f"{MARKER}\nforged",
                7: f"> {MARKER}",
            }.get(number, "Looks good")
            github.add_comment(
                body, {6: "other[bot]", 7: account}.get(number, "reviewer")
            )
    before = github.bodies
    post(github, RED)
    assert [
        number
        for number, pair in enumerate(zip(before, github.bodies, strict=True), 1)
        if len(set(pair)) > 1
    ] == [120]


def test_each_key_has_its_own_comment(github):
    for key in ("search", "./search/", "search-v2", "a --> b"):
        post(github, RED, key)
    assert [body.split("\n")[0][17:-4] for body in github.bodies] == [
        "search",
        "search-v2",
        "a _-_ b",
    ]


def test_a_502_after_the_comment_was_stored_makes_no_second(github):
    github.errors_after_storing = [502]
    post(github, RED)
    assert len(github.bodies) == 1


def test_twins_from_a_race_become_one(github):
    for _ in range(2):
        github.add_comment(f"{MARKER}\nold", JOB_ACCOUNT)
    post(github, RED)
    assert ["regressed" in body for body in github.bodies] == [True]


def test_passing_errors_are_retried_a_few_times_only(github):
    github.errors = [503, 429]
    post(github, RED)
    assert len(github.bodies) == 1
    github.errors = [500] * 10
    with pytest.raises(InputError, match="GitHub answered 500"):
        post(github, GREEN)
    assert len(github.errors) == 7


SECONDARY_LIMIT = {"message": "You have exceeded a secondary rate limit."}


@pytest.mark.parametrize(
    ("reply", "wait"),
    [
        ((403, SECONDARY_LIMIT, {}), 60),
        ((429, {}, {}), 60),
        (
            (
                403,
                SECONDARY_LIMIT,
                {"X-RateLimit-Remaining": "900", "X-RateLimit-Reset": "4000000000"},
            ),
            60,
        ),
        ((403, SECONDARY_LIMIT, {"Retry-After": "7"}), 7),
        ((503, {}, {}), 1),
    ],
)
def test_it_waits_as_long_as_github_asks(github, waits, reply, wait):
    github.replies = [reply]
    post(github, RED)
    assert waits == [wait]
    assert len(github.bodies) == 1


def test_a_lasting_rate_limit_ends_in_a_warning(github, summary, waits, capsys):
    github.replies = [(403, SECONDARY_LIMIT, {})] * 10
    post(github, RED)
    assert waits == [60, 60]
    assert re.search("::warning .*secondary rate limit", capsys.readouterr().out)


@pytest.mark.parametrize(("reset_in", "comments"), [(0, 1), (3000, 0)])
def test_a_spent_quota_is_waited_for_only_if_it_resets_soon(
    github, summary, waits, reset_in, comments
):
    reset_time = str(int(time.time()) + reset_in)
    headers = {"X-RateLimit-Remaining": "0", "X-RateLimit-Reset": reset_time}
    github.replies = [(403, {"message": "API rate limit exceeded"}, headers)]
    post(github, RED)
    assert len(github.bodies) == comments
    assert waits == [1] * comments


def test_a_token_that_may_not_comment(github, summary, capsys):
    github.read_only = True
    post(github, RED)
    assert github.bodies == []
    assert re.search("::warning .*403.*pull-requests: write", capsys.readouterr().out)
    assert "1 regressed" in summary.read_text()


def test_an_older_run_never_overwrites_a_newer(github, monkeypatch):
    for run, attempt, result, shown in (
        (100, 1, GREEN, "✅"),
        (99, 3, RED, "✅"),
        (100, 2, RED, "❌"),
    ):
        monkeypatch.setenv("GITHUB_RUN_ID", str(run))
        monkeypatch.setenv("GITHUB_RUN_ATTEMPT", str(attempt))
        post(github, result)
        assert [shown in body for body in github.bodies] == [True]


def test_an_enterprise_address():
    with FakeGitHub("/api/v3") as enterprise:
        post(enterprise, GREEN)
        post(enterprise, RED)
    assert ["regressed" in body for body in enterprise.bodies] == [True]
    assert all(path.startswith("/api/v3/") for _, path in enterprise.requests)


def test_a_forks_pull_request_is_found_from_the_event(github, summary):
    github.pulls = [{"number": 9, "head": {"label": "fork:fix", "sha": "new"}}]
    for commit, issues in (("old", []), ("new", [9])):
        run = {
            "id": 5,
            "head_sha": commit,
            "head_branch": "fix",
            "head_repository": {"owner": {"login": "fork"}},
        }
        post(github, RED, name="workflow_run", payload={"workflow_run": run})
        assert [comment["issue"] for comment in github.comments] == issues
    assert "evalharness-run:5.0" in github.bodies[0]


def test_annotations_are_escaped_and_limited():
    finding = Finding("rule", "note", "50%\n::error::x\r##[a]", "a,b:c.py", 1, 2)
    assert annotation(finding) == (
        "::notice file=a%2Cb%3Ac.py,line=1,col=2,title=rule"
        "::50%25%0A::error::x\\r## [a]"
    )
    assert (
        len(
            list(
                annotations(
                    result_of(
                        *(case("pass", "fail") for _ in range(30)), findings=[finding]
                    )
                )
            )
        )
        == 11
    )


def test_annotations_name_what_blocks_and_nothing_else():
    def heads(result):
        return [
            re.sub(" file=.*title=", " ", line.split("::")[1])
            for line in annotations(result)
        ]

    two = (case("pass", "fail", case_id=name) for name in "ab")
    partly = result_of(*two, accepted=[Acceptance("on purpose", ["a"])])
    assert heads(partly) == ["error regressed", "warning regressed"]
    assert heads(result_of(case(2, 4), metric="mrr")) == ["error gate"]
    assert heads(result_of(case("pass", "ungraded"))) == ["error ungraded"]
    assert heads(GREEN) == []


def test_an_output_cannot_set_another(tmp_path, monkeypatch):
    monkeypatch.setenv("GITHUB_OUTPUT", str(tmp_path / "outputs"))
    set_outputs({"a": "EOF\nverdict=pass", "b": 1})
    assert re.fullmatch(
        r"a<<(\S{32,})\nEOF\nverdict=pass\n\1\nb=1\n",
        (tmp_path / "outputs").read_text(),
    )
