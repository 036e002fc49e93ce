"""What Linux's /proc says of a process and of all that it started."""

import contextlib
import os
from collections.abc import Iterator

IS_AVAILABLE = os.path.exists(f"/proc/self/task/{os.getpid()}/children")


def is_alive(pid: int) -> bool:
    return _state(f"/proc/{pid}") not in (b"", b"Z")


def is_waiting(pid: int) -> bool:
    """Whether no thread wants the CPU or the disk. False where that is unknown."""
    states = {_state(thread) for each in _family(pid) for thread in _threads(each)}
    return bool(states) and not states & {b"R", b"D"}


def memory(pid: int) -> int:
    """The bytes in use, less mapped files. 0 where that is unknown."""
    total = 0
    for each in _family(pid):
        if pages := _read(f"/proc/{each}/statm").split():
            resident, of_files = int(pages[1]), int(pages[2])
            total += (resident - of_files) * os.sysconf("SC_PAGE_SIZE")
    return total


def processes_with(assignment: bytes) -> list[int]:
    """Those that were started with this in their environment."""
    pids = filter(str.isdigit, os.listdir("/proc")) if os.path.isdir("/proc") else ()
    return [int(pid) for pid in pids if assignment in _read(f"/proc/{pid}/environ")]


def _family(pid: int) -> Iterator[int]:
    yield pid
    for thread in _threads(pid):
        for child in _read(f"{thread}/children").split():
            yield from _family(int(child))


def _threads(pid: int) -> list[str]:
    with contextlib.suppress(OSError):
        return [f"/proc/{pid}/task/{each}" for each in os.listdir(f"/proc/{pid}/task")]
    return []


def _state(folder: str) -> bytes:
    # It follows the program's name, which may hold anything.
    return _read(f"{folder}/stat").rpartition(b") ")[2][:1]


def _read(path: str) -> bytes:
    """Empty if the process has ended, or is another user's."""
    try:
        with open(path, "rb", buffering=0) as file:
            return file.read()
    except OSError:
        return b""
