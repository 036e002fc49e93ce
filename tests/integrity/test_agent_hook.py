"""`evalharness hook`, on events in the shapes that Claude Code and Codex send."""

import json
import random
import subprocess
import sys

import pytest

from evalharness.authoring.init.additions import set_up_agents
from evalharness.integrity.agent_hook import answer
from tests.projects import SUITE, maths_project

COMMIT = "1a2b3c4d5e6f"
RECORD = ".evalharness/frozen/maths.toml"
# What each agent adds to the fields that both send.
CLAUDE = {"transcript_path": "/home/ann/.claude/projects/shop/1.jsonl"}
CODEX = {"transcript_path": None, "model": "a-model", "turn_id": "7"}


@pytest.fixture
def project(repo):
    maths_project(repo, size=1)
    return repo


def event(folder, name, agent=CLAUDE, **fields):
    shared = {"session_id": "s1", "cwd": str(folder), "permission_mode": "default"}
    return {**shared, **agent, "hook_event_name": name, **fields}


def use(folder, tool, agent=CLAUDE, **arguments):
    fields = {"tool_name": tool, "tool_input": arguments, "tool_use_id": "t1"}
    return event(folder, "PreToolUse", agent, **fields)


def refusal(*args, **kwargs):
    reply = answer(use(*args, **kwargs))
    if reply is None:
        return ""
    decision = reply["hookSpecificOutput"]
    assert decision["hookEventName"] == "PreToolUse"
    assert decision["permissionDecision"] == "deny"
    return decision["permissionDecisionReason"]


def patch(*lines):
    return "\n".join(["*** Begin Patch", *lines, "*** End Patch"])


def test_edits(project):
    def edit(file, tool="Edit", folder=project.path):
        return refusal(folder, tool, file_path=str(project.path / file), content="")

    (project.path / "link.json").symlink_to(SUITE)
    assert "frozen in the eval suite `maths`" in edit(SUITE)
    assert "a maintainer must approve" in edit(SUITE, "Write", project.path.parent)
    assert "frozen" in edit("link.json")
    assert "frozen" in edit("fixtures/../fixtures/maths.json", "MultiEdit")
    assert "records" in edit(RECORD)
    assert "records" in edit(".evalharness/accepted/maths-1.toml", "Write")
    assert "records" in edit(".evalharness/sealed/maths.age", "Write")
    for file in ("app.py", "fixtures/new.json", f"{SUITE}.bak", "evalharness.toml"):
        assert edit(file) == ""
    assert edit(SUITE, "Read") == ""


def test_a_frozen_folder_takes_no_new_file_and_a_retired_suite_is_free(project):
    project.write("docs/a.md", "")
    project.write("fixtures/more.json", project.read(SUITE))
    project.git("add", "-A")
    project.cli("freeze", "fixtures/more.json", "--with", "docs", code=0)
    project.cli("retire", "maths", "--reason", "Done", code=0)
    assert "`more`" in refusal(project.path, "Write", file_path="docs/new.md")
    assert refusal(project.path, "Write", file_path=SUITE) == ""


def test_patches(project):
    def apply(*lines, folder=project.path):
        return refusal(folder, "apply_patch", CODEX, command=patch(*lines))

    app = ["*** Update File: app.py", "@@", "-a", "+b"]
    assert apply(*app) == ""
    assert apply(*app, f"+*** Delete File: {SUITE}", "+EVALHARNESS_SEAL_KEY") == ""
    assert "frozen" in apply(*app, f"*** Update File: {SUITE}", "@@", "-1", "+2")
    assert "frozen" in apply("*** Update File: a.json", f"*** Move to: {SUITE}")
    assert "frozen" in apply(
        "*** Delete File: maths.json", folder=project.path / "fixtures"
    )
    assert "records" in apply("*** Add File: .evalharness/retired/a.toml", "+a = 1")


REFUSED = {
    "frozen": [
        f"echo '[]' > {SUITE}",
        f"echo a>>'{SUITE}'",
        f"cat <<'EOF' > {SUITE}\nit's\nEOF",
        f"jq . {SUITE} > /tmp/a && mv /tmp/a {SUITE} 2>/dev/null",
        f"ls\nLC_ALL=C sed -i.bak 's/1/2/' \\\n {SUITE}",
        "perl -pi -e 's/1/2/' fixtures/*.json",
        f"echo | sudo tee -a {SUITE}",
        "cd fixtures && rm maths.json",
        "git rm -r fixtures",
        "git mv fixtures old",
        "cp /tmp/maths.json fixtures/",
        f"apply_patch <<'EOF'\n{patch(f'*** Delete File: {SUITE}')}\nEOF",
    ],
    "records": ["rm -rf .evalharness", f"sed --in-place s/a/b/ {RECORD}"],
    "Only a person": [
        f"gh pr comment 7 --body '/evalharness approve {COMMIT}'",
        'gh pr review -c -b "/evalharness approve $(git rev-parse HEAD)"',
        f"gh pr comment -F - <<EOF\n/evalharness approve {COMMIT}\nEOF",
        "uv run evalharness compare --approved",
    ],
    "sealed": [
        "echo $EVALHARNESS_SEAL_KEY",
        "env | grep EVALHARNESS_SEAL_KEY",
        "python -m evalharness run maths --sealed",
        ".venv/bin/evalharness unseal maths",
    ],
}
ALLOWED = [
    f"cat {SUITE} {RECORD} > /tmp/both 2>&1",
    f"grep '>' {SUITE}",
    f"sed -n 1,5p {SUITE}",
    f"tee /tmp/copy < {SUITE}",
    f"cp {SUITE} fixtures/next.json",
    "mv new.json fixtures",
    f"git restore {SUITE} && git add -A .evalharness",
    f"git commit -m 'Do not rm {SUITE}'",
    f"cat > notes.md <<EOF\nrm {SUITE}\nEOF",
    f"ls  # then: rm {SUITE}; rm {SUITE}",
    "rm .evalharness/accepted/maths-1.toml",
    "grep -r '/evalharness approve' docs",
    "evalharness accept maths --reason 'As asked' && evalharness compare",
    "echo 'never closed",
    f"echo a > {'x' * 5000}",
    "",
]


@pytest.mark.parametrize("agent", [CLAUDE, CODEX], ids=["claude", "codex"])
def test_shell_commands(project, agent):
    for reason, commands in REFUSED.items():
        for command in commands:
            said = refusal(project.path, "Bash", agent, command=command)
            assert reason in said, command
    for command in ALLOWED:
        assert refusal(project.path, "Bash", agent, command=command) == "", command


def test_no_command_or_odd_event_is_an_error(project):
    chance = random.Random(0)
    parts = [*"'\"\\;&|()<>#*[ \n\r\ud800", "rm ", "cd ", "mv ", "<<E\n", "\nE", "a"]
    for _ in range(500):
        command = "".join(chance.choices(parts, k=8))
        assert refusal(project.path / "absent", "Bash", command=command) == ""
    for odd in (None, 1, [], "\0", {"command": ["ls"], "file_path": "a\0"}):
        for key in ("tool_input", "tool_name", "cwd", "hook_event_name"):
            assert answer(use(project.path, "Edit") | {key: odd}) is None


@pytest.mark.parametrize("agent", [CLAUDE, CODEX], ids=["claude", "codex"])
def test_it_sends_a_stopping_agent_back_once(project, agent):
    def stop(folder=project.path, **fields):
        return answer(event(folder, "Stop", agent, **fields))

    assert stop(stop_hook_active=False) is None
    project.write(SUITE, project.read(SUITE).replace("d1", "other"))
    reply = stop(stop_hook_active=False)
    assert reply["decision"] == "block"
    assert SUITE in reply["reason"]
    assert stop(stop_hook_active=True) is None
    assert stop() is None
    assert stop(project.path.parent, stop_hook_active=False) is None


def shell(project, command, stdin):
    text = stdin if isinstance(stdin, str) else json.dumps(stdin)
    options = {"capture_output": True, "text": True, "cwd": project.path}
    return subprocess.run(["sh", "-c", command], input=text, **options)


def test_the_command_that_init_writes(project):
    said = project.cli("init", "--agents", code=0).stdout
    assert "created  AGENTS.md" in said
    ours = f'evalharness() {{ "{sys.executable}" -m evalharness "$@"; }};'
    too_old = "evalharness() { return 2; };"
    removal = use(project.path, "Bash", command=f"rm {SUITE}")
    for name in (".claude/settings.json", ".codex/hooks.json"):
        hooks = json.loads(project.read(name))["hooks"]
        [before], [stop] = hooks["PreToolUse"], hooks["Stop"]
        assert "Bash" in before["matcher"].split("|")
        assert before["hooks"] == stop["hooks"]
        command = stop["hooks"][0]["command"]
        assert json.loads(shell(project, ours + command, removal).stdout) == answer(
            removal
        )
        assert shell(project, too_old + command, removal).returncode == 0


def test_it_never_exits_with_the_code_that_blocks(project):
    project.write(RECORD, "damaged")
    edit = use(project.path, "Edit", file_path="app.py")
    for stdin, said in (("{", "init --agents"), (edit, "damaged")):
        done = shell(project, f'"{sys.executable}" -m evalharness hook', stdin)
        assert (done.returncode, done.stdout) == (1, "")
        assert said in done.stderr


def test_it_loads_no_more_than_verify_does(project):
    code = (
        "import sys; from evalharness.cli.main import main; "
        "main(sys.argv[1:]); print(*sys.modules)"
    )

    def loaded(words, stdin):
        done = shell(project, f'"{sys.executable}" -c "{code}" {words}', stdin)
        return set(done.stdout.splitlines()[-1].split())

    by_hook = loaded("hook", event(project.path, "Stop", stop_hook_active=False))
    own = {"evalharness.cli.hook", "evalharness.integrity.agent_hook"}
    assert by_hook - loaded("verify --staged", "") - {"glob"} == own


def test_init_keeps_a_users_settings(folder):
    theirs = {"hooks": [{"type": "command", "command": "make lint"}]}
    settings = {"env": {"CITY": "Zürich"}, "hooks": {"Stop": [theirs]}}
    text = json.dumps(settings, indent="\t", ensure_ascii=False).replace("\n", "\r\n")
    file = folder.write(".claude/settings.json", text.encode())
    file.chmod(0o600)
    folder.write("AGENTS.md", "# Ours")
    folder.write("CLAUDE.md", "Be brief.\n")
    list(set_up_agents(folder.path))

    merged = json.loads(file.read_bytes())
    assert merged["env"] == settings["env"]
    assert merged["hooks"]["Stop"][0] == theirs
    assert len(merged["hooks"]["Stop"]) == 2
    assert '\r\n\t\t"CITY": "Zürich"'.encode() in file.read_bytes()
    assert file.stat().st_mode & 0o777 == 0o600
    assert folder.read("AGENTS.md").startswith("# Ours\n\n## Evals")
    assert folder.read("CLAUDE.md").startswith("Be brief.\n\n## Evals")
    assert all(line.startswith("kept") for line in set_up_agents(folder.path))


@pytest.mark.parametrize(
    "text",
    ["// Ours\n{}", "[]", '{"hooks": []}', '{"hooks": {"Stop": {}}}', '{"a":1,"a":2}'],
)
def test_init_leaves_settings_that_it_cannot_add_to(folder, text):
    folder.write(".codex/hooks.json", text)
    folder.write("CLAUDE.md", "@AGENTS.md")
    *_, said = set_up_agents(folder.path)
    assert "could not be added to safely" in said
    assert "evalharness hook" in said
    assert folder.read(".codex/hooks.json") == text
    assert folder.read("CLAUDE.md") == "@AGENTS.md"
