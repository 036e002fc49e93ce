"""Each real SDK sees through the relay what it sees without it."""

import json
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from evalharness.results import OUTAGE, RATE_LIMIT, REFUSED_KEY
from tests.relay.provider import KEY
from tests.support import PROJECT

HERE = Path(__file__).parent
NODE_PROJECT = PROJECT / "tests/node"

# A question, whether it is streamed, the calls that succeed, and the relay's verdict.
SITUATIONS = [
    ("héllo", False, 1, None),
    ("héllo", True, 1, None),
    ("tools", False, 3, None),
    ("tools", True, 3, None),
    ("limit", False, 1, None),
    ("status 429", False, 0, RATE_LIMIT),
    ("status 401", True, 0, REFUSED_KEY),
    ("status 400", False, 0, None),
    ("break", True, 0, OUTAGE),
    ("overload", True, 0, OUTAGE),
]


def in_python(attempts, _tmp_path):
    command = [sys.executable, HERE / "sdk_calls.py"]
    return json.loads(
        subprocess.check_output(command, input=json.dumps(attempts).encode())
    )


def in_node(attempts, tmp_path):
    if not shutil.which("node") or not (NODE_PROJECT / "node_modules/ai").exists():
        pytest.skip("needs Node, and `make test` to install the SDKs")
    seen = tmp_path / "seen.json"
    command = ["node", HERE / "sdk_calls.mjs", NODE_PROJECT / "package.json", seen]
    subprocess.run(command, input=json.dumps(attempts).encode(), check=True)
    return json.loads(seen.read_text())


@pytest.mark.parametrize(
    ("run", "sdks"),
    [
        (in_python, ["openai", "anthropic"]),
        (in_node, ["openai", "anthropic", "ai-chat", "ai-responses", "ai-anthropic"]),
    ],
)
def test_directly_relayed_and_shared_are_alike(run, sdks, provider, sides, tmp_path):
    rows = [(sdk, *situation) for sdk in sdks for situation in SITUATIONS]
    rows = [row for row in rows if row[:2] != ("ai-responses", "tools")]
    attempts = []
    for number, (sdk, question, stream, _, _) in enumerate(rows):
        attempts.append([sdk, question, stream, provider.env])
        for tap in sides:
            line = tap.open_line()
            line.tie(str(number))
            attempts.append([sdk, question, stream, provider.env | line.env])

    seen = run(attempts, tmp_path)

    for number, row in enumerate(rows):
        _, question, _, successes, trouble = row
        direct, first, second = seen[3 * number : 3 * number + 3]
        assert direct == first == second, row
        assert ("raised" in direct[-1]) == (not successes), (row, direct)
        if question == "status 429":
            assert direct[-1]["wait"] == "7", row

        base, head = (tap.take(str(number), ran_alone=False) for tap in sides)
        assert base.scores() == head.scores(), row
        assert base.scores()["model_calls"] == successes, row
        assert (base.scores()["model_usd"] > 0) == bool(successes), row
        assert sum(call.shared for call in head.calls) == successes, row
        assert (base.trouble() and base.trouble().outcome.error) == trouble, row
        assert KEY not in repr(base.calls)
        if question == "limit":
            assert [call.status for call in base.calls] == [429, 200], row
        if question == "héllo":
            assert "Echo: héllo" in base.calls[0].reply, row
            assert base.calls[0].output_tokens == 5, row
