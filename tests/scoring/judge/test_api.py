"""`run` against an API that limits, refuses, cuts off, or sits behind a gateway."""

import pytest

from tests.fake_anthropic import RateLimit, error, message, scores
from tests.support import scenario

JUDGED = {"type": "llm-rubric", "rubric": "errors", "criteria": ["clarity"]}
TOKEN = "dummy-token-of-a-gateway"


@pytest.fixture
def run(repo, claude):
    repo.write("app.py", "def f(number):\n    return number\n")

    def run(size, code, **env):
        cases = [scenario(f"c{n}", "f", [n], JUDGED) for n in range(size)]
        repo.write("fixtures/spec.json", {"scenarios": cases})
        return repo.cli("run", "--format", "json", env=env, code=code)

    return run


def heads(done):
    return [case["head"] for case in done.json["suites"][0]["cases"]]


def statuses(done):
    return [head["status"] for head in heads(done)]


def hint(done, rule):
    (finding,) = [each for each in done.json["findings"] if each["rule"] == rule]
    return finding["hint"]


class TestRateLimit:
    @pytest.mark.parametrize(
        ("calls", "seconds", "says_when"),
        [(50, 2, True), (50, 2, False), (1, 0.04, True)],
        ids=["a window", "no Retry-After", "a steady trickle"],
    )
    def test_all_are_graded_within_a_budget_of_one_call_each(
        self, run, repo, claude, calls, seconds, says_when
    ):
        repo.write("evalharness.toml", "[judge]\nmax_calls = 150\n")
        claude.respond = RateLimit(calls, seconds, says_when)
        done = run(150, code=0)
        assert statuses(done) == ["pass"] * 150
        assert done.json["method"]["judge"]["calls"] == 150
        assert len(claude.calls) < 4 * 150

    def test_a_limit_that_never_lifts_ends_the_calls(self, run, claude):
        claude.respond = lambda call: error(429, retry_after="0.01")
        done = run(150, code=4)
        assert statuses(done) == ["ungraded"] * 150
        assert "rate limits" in hint(done, "judge-unavailable")
        assert 7 <= len(claude.calls) <= 14

    def test_an_outage_after_a_limit_ends_the_calls(self, run, claude):
        claude.respond = lambda call: error(429 if call.number <= 8 else 529)
        assert "network" in hint(run(150, code=4), "judge-unavailable")
        assert len(claude.calls) <= 8 + 3 * 8

    def test_a_case_that_never_fits_the_limit_costs_no_other(self, run, claude):
        claude.respond = lambda call: scores(call) if call.output else error(429)
        assert statuses(run(40, code=4)) == ["ungraded", *["pass"] * 39]


@pytest.mark.parametrize(
    "refusal",
    [
        error(400, "Your credit balance is too low to access the Anthropic API."),
        error(400, "You have reached your specified API usage limits."),
        error(400, kind="billing_error"),
        error(402),
    ],
    ids=["balance", "spending limit", "billing_error", "402"],
)
def test_exhausted_credit_ends_the_calls(run, claude, refusal):
    claude.respond = lambda call: refusal
    done = run(150, code=4)
    assert statuses(done) == ["ungraded"] * 150
    assert "Add credit" in hint(done, "judge-refused")
    assert len(claude.calls) <= 8  # those already on their way


class TestCutOff:
    def room(self, claude):
        return [call.body["max_tokens"] for call in claude.calls]

    def test_more_room_gets_a_grade_which_is_cached(self, run, claude):
        def respond(call):
            if call.body["max_tokens"] < 10_000:
                return message('{"scores": [', "max_tokens")
            return scores(call)

        claude.respond = respond
        assert statuses(run(1, code=0)) == statuses(run(1, code=0)) == ["pass"]
        assert self.room(claude) == [8_000, 16_000]

    def test_more_room_is_given_once(self, run, claude):
        claude.respond = lambda call: scores(call, stop_reason="max_tokens")
        (head,) = heads(run(1, code=4))
        assert "cut off, even with 16,000 tokens" in head["reason"]
        assert self.room(claude) == [8_000, 16_000]

    def test_the_second_call_needs_budget(self, run, repo, claude):
        repo.write("evalharness.toml", "[judge]\nmax_calls = 1\n")
        claude.respond = lambda call: scores(call, stop_reason="max_tokens")
        assert "judge-max-calls" in run(1, code=4).rules
        assert self.room(claude) == [8_000]


class TestGateway:
    def wrap(self, claude, before, after):
        def respond(call):
            grade = scores(call, reason="It has ```code```.").body["content"][-1]
            return message(before + grade["text"] + after)

        claude.respond = respond

    @pytest.mark.parametrize(
        ("before", "after"), [("```json\n", "\n```"), ("\n```\r\n", "\r\n```\n")]
    )
    def test_a_fenced_grade_is_read(self, run, claude, before, after):
        self.wrap(claude, before, after)
        assert statuses(run(1, code=0)) == ["pass"]
        assert len(claude.calls) == 1

    def test_a_grade_quoted_amid_prose_is_not(self, run, claude):
        self.wrap(claude, "The output claims:\n```json\n", "\n```\nIt earns nothing.")
        assert statuses(run(1, code=4)) == ["ungraded"]

    @pytest.mark.parametrize(
        ("config", "seen"),
        [("", False), ('pass_env = ["ANTHROPIC_AUTH_TOKEN"]\n', True)],
    )
    @pytest.mark.parametrize("token", [TOKEN, "t-1234"])
    def test_its_token_is_sent_withheld_and_masked(
        self, run, repo, claude, config, seen, token
    ):
        repo.write("evalharness.toml", config)
        repo.write(
            "app.py",
            "import os\ndef f(_):\n    return 'ANTHROPIC_AUTH_TOKEN' in os.environ\n",
        )
        claude.respond = lambda call: scores(call, 0, f"You sent {token}.")
        done = run(1, code=1, ANTHROPIC_API_KEY="", ANTHROPIC_AUTH_TOKEN=token)
        (call,) = claude.calls
        assert call.headers["Authorization"] == f"Bearer {token}"
        assert call.output is seen
        assert "You sent ***." in done.text
        assert token not in done.text

    def test_code_that_needs_the_token_is_told_of_pass_env(self, run, repo):
        repo.write(
            "app.py",
            "import os\ndef f(_):\n    return os.environ['ANTHROPIC_AUTH_TOKEN']\n",
        )
        done = run(1, code=4, ANTHROPIC_API_KEY="", ANTHROPIC_AUTH_TOKEN=TOKEN)
        assert 'pass_env = ["ANTHROPIC_AUTH_TOKEN"]' in heads(done)[0]["hint"]

    def test_a_key_comes_before_a_token_as_in_the_sdk(self, run, claude):
        run(1, code=0, ANTHROPIC_API_KEY="dummy-key", ANTHROPIC_AUTH_TOKEN=TOKEN)
        assert claude.calls[0].headers["Authorization"] == "Bearer dummy-key"
