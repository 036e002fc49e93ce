"""Starting the user's code, keeping our secrets from it, and leaving none of it running."""

import contextlib
import os
import signal
import subprocess
import tempfile
import threading
import time
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import IO, Any

from evalharness.git import detached_environment

MAX_REPLY_BYTES = 32 * 2**20
JUDGE_KEY = "EVALHARNESS_JUDGE_KEY"

_MARK = "EVALHARNESS_PROCESS"
_WITHHELD = {JUDGE_KEY, "GH_TOKEN", "GITHUB_TOKEN"}
_RUNNER_FILES = {
    "GITHUB_ENV",
    "GITHUB_OUTPUT",
    "GITHUB_PATH",
    "GITHUB_STATE",
    "GITHUB_STEP_SUMMARY",
}
_WITHHELD_PREFIXES = ("GIT_", "INPUT_", "ACTIONS_", "EVALHARNESS_ACTION_")


def _nothing_is_ignored(_path: str) -> str | None:
    return None


@dataclass(frozen=True)
class Workspace:
    """Where one side's code runs."""

    root: Path  # the project's root in that side's tree, and the working directory
    python: str
    env: Mapping[str, str]
    timeout: float  # seconds a case
    # The variables that are set for us, kept from the code, and open to `pass_env`.
    withheld: frozenset[str] = frozenset()
    # For a path that git ignores and that this side lacks, the remedy. Else None.
    remedy_for_absent: Callable[[str], str | None] = _nothing_is_ignored


def judge_key() -> str | None:
    return (
        os.environ.get(JUDGE_KEY) or os.environ.get("ANTHROPIC_API_KEY") or ""
    ).strip() or None


def is_always_withheld(name: str) -> bool:
    """Tokens, the judge's own variable and the runner's output files."""
    return (
        name in _WITHHELD
        or name in _RUNNER_FILES
        or name.startswith(_WITHHELD_PREFIXES)
    )


def withheld_variables(pass_env: Collection[str] = ()) -> frozenset[str]:
    """The variables that hold the judge's key, and that `pass_env` could yet name."""
    name = "ANTHROPIC_API_KEY"
    if name not in pass_env and os.environ.get(name, "").strip() == judge_key():
        return frozenset({name})
    return frozenset()


def user_environment(pass_env: Collection[str] = ()) -> dict[str, str]:
    """Our environment, less tokens, the judge's key and the runner's output files."""
    withheld = withheld_variables(pass_env)
    return {
        name: value
        for name, value in detached_environment().items()
        if name not in withheld and not is_always_withheld(name)
    }


class Stopping(BaseException):
    """Raised in a thread that tries to start a process after it was told to stop."""


_live: set["Child"] = set()
_lock = threading.Lock()
_stopped_threads: set[threading.Thread] = set()


class Child:
    """A process in a group of its own, which `kill` ends together with all that it started."""

    def __init__(
        self, command: Sequence[str], cwd: Path, env: Mapping[str, str], **streams: Any
    ) -> None:
        """Raises OSError where it cannot start. `streams` go to Popen; stdin is empty unless given."""
        self._mark = os.urandom(8).hex()
        streams.setdefault("stdin", subprocess.DEVNULL)
        with _lock:
            if threading.current_thread() in _stopped_threads:
                raise Stopping
            self.process: subprocess.Popen[bytes] = subprocess.Popen(
                command,
                cwd=cwd,
                env={**env, _MARK: self._mark},
                start_new_session=True,
                **streams,
            )
            _live.add(self)

    def kill(self) -> None:
        with contextlib.suppress(OSError):
            if hasattr(os, "killpg"):
                os.killpg(self.process.pid, signal.SIGKILL)
            else:
                subprocess.run(
                    ["taskkill", "/F", "/T", "/PID", str(self.process.pid)],
                    capture_output=True,
                )
        _kill_marked(self._mark)
        self.release()

    def release(self) -> None:
        """Wait for the process, and let what it started live on."""
        self.process.wait()
        with _lock:
            _live.discard(self)


def _kill_marked(mark: str) -> None:
    """Catch daemons that left the group, by the mark in their environment. Needs Linux's /proc."""
    needle = f"{_MARK}={mark}".encode()
    with contextlib.suppress(OSError):
        for pid in filter(str.isdigit, os.listdir("/proc")):
            with (
                contextlib.suppress(OSError),
                open(f"/proc/{pid}/environ", "rb") as environ,
            ):
                if needle in environ.read():
                    os.kill(int(pid), signal.SIGKILL)


def stop_everything() -> None:
    """Kill every child, and let no other thread that is still running start a new one."""
    with _lock:
        _stopped_threads.update(
            set(threading.enumerate()) - {threading.current_thread()}
        )
        children = list(_live)
    for child in children:
        child.kill()


def describe_exit(code: int) -> str:
    if code >= 0:
        return f"exited with code {code}"
    try:
        return f"was killed by {signal.Signals(-code).name}"
    except ValueError:
        return f"was killed by signal {-code}"


def tail(file: IO[bytes], limit: int = 4000) -> str:
    """The end of a log that a child writes to."""
    file.seek(max(0, os.fstat(file.fileno()).st_size - limit))
    return file.read(limit).decode(errors="replace").strip()


@dataclass(frozen=True)
class Finished:
    problem: str | None  # completes "the command …"; None where it exited with 0
    code: int | None  # None where we stopped it
    stdout: bytes
    stderr: str  # its end


def run_to_end(
    command: Sequence[str],
    cwd: Path,
    env: Mapping[str, str],
    timeout: float,
    *,
    keep_daemons: bool = False,
) -> Finished:
    """Run a command within a time and an output limit. Raises OSError where it cannot start."""
    # Files, not pipes: a grandchild that holds a pipe open would keep us waiting.
    with tempfile.TemporaryFile() as stdout, tempfile.TemporaryFile() as stderr:
        child = Child(command, cwd, env, stdout=stdout, stderr=stderr)
        try:
            problem = _watch(child, timeout, stdout, stderr)
        except BaseException:
            child.kill()
            raise
        if keep_daemons and not problem:
            child.release()
        else:
            child.kill()
        code = None if problem else child.process.returncode
        stdout.seek(0)
        return Finished(
            describe_exit(code) if code else problem,
            code,
            stdout.read(MAX_REPLY_BYTES),
            tail(stderr),
        )


def _watch(child: Child, timeout: float, *outputs: IO[bytes]) -> str | None:
    deadline = time.monotonic() + timeout
    # A blocking wait sees the exit at once; Popen.wait(timeout) polls, which would distort latencies.
    waiter = threading.Thread(target=child.process.wait, daemon=True)
    waiter.start()
    while True:
        waiter.join(0.05)
        if any(
            os.fstat(output.fileno()).st_size > MAX_REPLY_BYTES for output in outputs
        ):
            return f"printed more than {MAX_REPLY_BYTES // 2**20} MiB"
        if not waiter.is_alive():
            return None
        if time.monotonic() > deadline:
            return f"timed out after {timeout:g} s"
