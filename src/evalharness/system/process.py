"""Running the user's code, without our secrets and with no process left over."""

import contextlib
import os
import signal
import subprocess
import tempfile
import threading
import time
from collections.abc import Callable, Collection, Mapping, Sequence
from pathlib import Path
from typing import IO, Any, Generic, NamedTuple, Protocol, TypeVar

from evalharness.system import procfs, watchdog
from evalharness.system.files import decode_lossy
from evalharness.system.git import detached_environment

MAX_REPLY_BYTES = 32 * 2**20
JUDGE_KEY = "EVALHARNESS_JUDGE_KEY"
SEAL_KEY = "EVALHARNESS_SEAL_KEY"

_CHECK_SECONDS = 0.05
# Each child gets its own value of this variable, which all that it starts inherits.
_MARK = "EVALHARNESS_PROCESS"
_ACTIONS_KEY = "EVALHARNESS_ACTION_ANTHROPIC_KEY"  # the input `anthropic-api-key`
_OUR_SECRETS = {JUDGE_KEY, SEAL_KEY, "GH_TOKEN", "GITHUB_TOKEN"}
_RUNNER_FILES = {
    "GITHUB_ENV",
    "GITHUB_OUTPUT",
    "GITHUB_PATH",
    "GITHUB_STATE",
    "GITHUB_STEP_SUMMARY",
}
_WITHHELD_PREFIXES = ("GIT_", "INPUT_", "ACTIONS_", "EVALHARNESS_ACTION_")


_our_own: set[str] = set()  # the variables that we set in our environment
# Where the SDK of this command's judge looks for a key.
_judges_variables: Sequence[str] = ("ANTHROPIC_API_KEY", "ANTHROPIC_AUTH_TOKEN")


class RelayLine(NamedTuple):
    """One process's way to the relay, by which its model calls are told apart."""

    env: Mapping[str, str]
    source: str  # a loopback address. What connects from there is on this line too
    tie: Callable[[str | None], None]  # gives the calls from now on to a case, or none


NO_LINE = RelayLine({}, "", lambda _case_id: None)


class Workspace(NamedTuple):
    """Where one side's code runs."""

    root: Path  # the project's root in that side's tree, and the working directory
    python: str
    env: Mapping[str, str]
    timeout: float  # seconds a case
    # The variables that are set for us, kept from the code, and open to `pass_env`.
    withheld: frozenset[str] = frozenset()
    # For a path that git ignores and that this side lacks, the remedy. Else None.
    remedy_for_absent: Callable[[str], str | None] = lambda _path: None
    # For a variable, the name of a `.env` file that gives it a value. Else None.
    env_file_with: Callable[[str], str | None] = lambda _name: None
    open_line: Callable[[], RelayLine] = lambda: NO_LINE
    env_before_relay: Mapping[str, str] | None = None  # where `env` leads to the relay

    def on_line(self, line: RelayLine) -> "Workspace":
        return self._replace(env={**self.env, **line.env})


def judge_key(sdk_variables: Sequence[str]) -> str | None:
    """`sdk_variables` are where the SDK of the judge's provider looks for one."""
    names = [JUDGE_KEY, *sdk_variables]
    if "ANTHROPIC_API_KEY" in sdk_variables:  # no other provider may be sent it
        names.insert(0, _ACTIONS_KEY)
    for name in names:
        if key := os.environ.get(name, "").strip():
            return key
    return None


def keep_for_the_judge(sdk_variables: Sequence[str]) -> None:
    """From now on, the code under test gets the keys of every other provider."""
    global _judges_variables
    _judges_variables = sdk_variables


def is_always_withheld(name: str) -> bool:
    """Tokens, the judge's own variable and the runner's output files."""
    return (
        name in _OUR_SECRETS
        or name in _RUNNER_FILES
        or name.startswith(_WITHHELD_PREFIXES)
    )


def withheld_variables(pass_env: Collection[str] = ()) -> frozenset[str]:
    """The variables that hold the judge's key, and that `pass_env` could yet name."""
    key = judge_key(_judges_variables)
    holders = {
        name for name in _judges_variables if os.environ.get(name, "").strip() == key
    }
    return frozenset(holders.difference(pass_env))


def set_for_ourselves(name: str, value: str) -> None:
    """Set a variable that the user has not, and keep it from the code under test."""
    if name not in os.environ:
        os.environ[name] = value
        _our_own.add(name)


def user_environment(pass_env: Collection[str] = ()) -> dict[str, str]:
    """Our environment, less tokens, the judge's key and the runner's output files."""
    withheld = withheld_variables(pass_env) | _our_own
    return {
        name: value
        for name, value in detached_environment().items()
        if name not in withheld and not is_always_withheld(name)
    }


class Stopping(BaseException):
    """Raised in a thread that tries to start a process after it was told to stop."""


class _Process(Protocol):
    pid: int

    def poll(self) -> int | None: ...

    def wait(self) -> int: ...


ProcessT = TypeVar("ProcessT", bound=_Process)

_live: set["Supervised[Any]"] = set()
_lock = threading.Lock()
_stopped_threads: set[threading.Thread] = set()


class Supervised(Generic[ProcessT]):
    """A process in a group of its own, so that `kill` also ends all that it started."""

    def __init__(
        self,
        start: Callable[[Mapping[str, str]], ProcessT],
        parent: "Supervised[Any] | None" = None,
    ) -> None:
        """`start` gets variables to add. Killing a `parent` kills this one too."""
        self._parent = parent
        self._mark: str = (parent._mark if parent else "") + os.urandom(8).hex()
        self._is_killed = False
        with _lock:
            if threading.current_thread() in _stopped_threads:
                raise Stopping
            self.process = start({_MARK: self._mark})
            _live.add(self)
            _tell_watchdog()

    def kill(self) -> None:
        if self._is_killed:  # and its number may be another process's by now
            return
        with contextlib.suppress(OSError):
            if hasattr(os, "killpg"):
                os.killpg(self.process.pid, signal.SIGKILL)
            else:
                taskkill = ["taskkill", "/F", "/T", "/PID", str(self.process.pid)]
                subprocess.run(taskkill, capture_output=True)
        if not (self._parent and self._parent._is_killed):
            _kill_marked(self._mark)
        self.release()
        self._is_killed = True

    def release(self) -> None:
        """Wait for the process, and let what it started live on."""
        self.process.wait()
        with _lock:
            _live.discard(self)
            _tell_watchdog()


class Child(Supervised["subprocess.Popen[bytes]"]):
    def __init__(
        self, command: Sequence[str], cwd: Path, env: Mapping[str, str], **streams: Any
    ) -> None:
        """Raises OSError where it cannot start.

        `streams` go to Popen. stdin is empty unless it is given.
        """
        streams.setdefault("stdin", subprocess.DEVNULL)

        def start(mark: Mapping[str, str]) -> "subprocess.Popen[bytes]":
            return subprocess.Popen(
                command, cwd=cwd, env={**env, **mark}, start_new_session=True, **streams
            )

        super().__init__(start)


def _tell_watchdog() -> None:
    watchdog.watch(child.process.pid for child in _live)


def _kill_marked(mark: str) -> None:
    """Kill the daemons that left the group. Needs Linux's /proc."""
    assignment = f"{_MARK}={mark}".encode()
    for pid in procfs.processes_with(assignment):
        with contextlib.suppress(OSError):  # it has ended
            os.kill(pid, signal.SIGKILL)


def stop_everything() -> None:
    """Kill every child, and let no other running thread start a new one."""
    with _lock:
        other_threads = set(threading.enumerate()) - {threading.current_thread()}
        _stopped_threads.update(other_threads)
        children = list(_live)
    for child in children:
        child.kill()


def exit_kind(code: int) -> str:
    """How a process ended, as an outcome's `error`."""
    if code >= 0:
        return f"exit code {code}"
    try:
        return signal.Signals(-code).name
    except ValueError:
        return f"signal {-code}"


def describe_exit(code: int) -> str:
    if code >= 0:
        return f"exited with code {code}"
    return f"was killed by {exit_kind(code)}"


def tail(file: IO[bytes], limit: int = 4000) -> str:
    """The end of a log that a child writes to."""
    file.seek(max(0, _size_of(file) - limit))
    return decode_lossy(file.read(limit)).strip()


def _size_of(file: IO[bytes]) -> int:
    return os.fstat(file.fileno()).st_size


class Finished(NamedTuple):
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
    stdin: bytes = b"",
    keep_daemons: bool = False,
    note_memory: Callable[[int], None] | None = None,
) -> Finished:
    """Run a command within time and output limits. Raises OSError at a failed start.

    `note_memory` is told now and then how many bytes the command holds.
    """
    # Files, not pipes: a grandchild that holds a pipe open would keep us waiting.
    with (
        tempfile.TemporaryFile() as stdout,
        tempfile.TemporaryFile() as stderr,
        tempfile.TemporaryFile() as input_file,
    ):
        input_file.write(stdin)
        input_file.seek(0)
        # Some programs, such as ripgrep, search stdin where it is a file.
        given = input_file if stdin else subprocess.DEVNULL
        child = Child(command, cwd, env, stdin=given, stdout=stdout, stderr=stderr)
        try:
            problem = _wait_within_limits(child, timeout, (stdout, stderr), note_memory)
        except BaseException:
            child.kill()
            raise
        if keep_daemons and not problem:
            child.release()
        else:
            child.kill()
        code = None if problem else child.process.returncode
        if code:
            problem = describe_exit(code)
        stdout.seek(0)
        return Finished(problem, code, stdout.read(MAX_REPLY_BYTES), tail(stderr))


def _wait_within_limits(
    child: Child,
    timeout: float,
    outputs: Sequence[IO[bytes]],
    note_memory: Callable[[int], None] | None,
) -> str | None:
    """The limit that the child broke, or None once it has exited."""
    deadline = time.monotonic() + timeout
    # A blocking wait sees the exit at once. Popen.wait(timeout) polls, which would
    # distort latencies.
    waiter = threading.Thread(target=child.process.wait, daemon=True)
    waiter.start()
    while True:
        waiter.join(_CHECK_SECONDS)
        if any(_size_of(output) > MAX_REPLY_BYTES for output in outputs):
            return f"printed more than {MAX_REPLY_BYTES // 2**20} MiB"
        if not waiter.is_alive():
            return None
        if note_memory:
            note_memory(procfs.memory(child.process.pid))
        if time.monotonic() > deadline:
            return f"timed out after {timeout:g} s"
