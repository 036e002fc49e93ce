"""Runs act beside a fake GitHub API.

Start it in a new network namespace: act reaches out on its own.
"""

import fcntl
import json
import os
import socket
import struct
import subprocess
import sys
from pathlib import Path

from tests.fake_github import FakeGitHub
from tests.github.runner import ACTION
from tests.triage import Model

SET_FLAGS, UP_AND_RUNNING = 0x8914, 0x41
[UPLOAD] = [step["uses"] for step in ACTION["runs"]["steps"] if "uses" in step]


def main(action, read_only, event):
    assert [
        name
        for _, name in socket.if_nameindex()
        if name.startswith(("eth", "en", "wl"))
    ] == []
    with socket.socket() as any_socket:
        fcntl.ioctl(
            any_socket, SET_FLAGS, struct.pack("16sH22x", b"lo", UP_AND_RUNNING)
        )
    with FakeGitHub() as github, Model() as model:
        github.read_only = read_only == "True"
        github.rights = json.loads(os.environ.get("RIGHTS", "{}"))
        for author, body in json.loads(os.environ.get("COMMENTS", "[]")):
            github.add_comment(body, author)
        variables = {
            "GITHUB_API_URL": github.url,
            "GITHUB_REPOSITORY": "o/r",
            "PIP_NO_INDEX": "1",
        }
        variables["PIP_FIND_LINKS"] = os.environ["WHEELS"]
        variables["ANTHROPIC_BASE_URL"] = model.env["ANTHROPIC_BASE_URL"]
        command = [
            *(
                "act",
                event,
                "-e",
                "event.json",
                "-P",
                "ubuntu-latest=-self-hosted",
                "--action-offline-mode",
            ),
            *(
                "--no-cache-server",
                "--container-daemon-socket",
                "-",
                "-s",
                "GITHUB_TOKEN=dummy-token",
            ),
            *(
                "--cache-server-addr",
                "127.0.0.1",
                "--artifact-server-addr",
                "127.0.0.1",
            ),
            *(f"--env={name}={value}" for name, value in variables.items()),
            *("--local-repository", f"org/evalharness@v1={action}"),
            *("--local-repository", f"{UPLOAD}={Path(action).with_name('upload')}"),
        ]
        env = {
            "PATH": os.environ["PATH"],
            "HOME": os.getcwd(),
            "ACT_DISABLE_VERSION_CHECK": "1",
        }
        done = subprocess.run(command, env=env, capture_output=True, text=True)
    print(
        json.dumps(
            {
                "code": done.returncode,
                "log": done.stdout + done.stderr,
                "comments": github.bodies,
            }
        )
    )


if __name__ == "__main__":
    main(*sys.argv[1:])
