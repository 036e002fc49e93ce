"""Runs our commands in forks of warm_server.py, which it starts at the first need."""

import atexit
import os
import shlex
import shutil
import socket
import subprocess
import sys
import tempfile
import threading
from pathlib import Path

from tests import warm_client

# Python and its libraries read these as they start.
_READ_AT_START = ("PYTHON", "LANG", "LC_", "TZ", "COVERAGE")
_HABITS = ("PYTHONDONTWRITEBYTECODE", "PYTHONUNBUFFERED")
_USUAL_ENV = {name: os.environ[name] for name in os.environ if name not in _HABITS}
_starting = threading.Lock()
_address = None


class Command(warm_client.Fork):
    """`evalharness WORDS`, with no input."""

    def __init__(self, words, cwd, env):
        self._outputs = [tempfile.TemporaryFile("a+b") for _ in range(2)]  # noqa: SIM115
        with open(os.devnull) as stdin:
            streams = [stdin, *self._outputs]
            super().__init__(address(), "evalharness", words, cwd, env, streams)

    def finish(self):
        """The exit code, stdout and stderr."""
        return self.wait(), *map(_take_text, self._outputs)


def can_run_in(env):
    """Otherwise only a new process will do."""
    return _settings(env) == _settings(_USUAL_ENV)


def python():
    """A program that stands in for Python in `python -I -m MODULE`."""
    return Path(address()).with_name("python")


def bin_folder():
    """It holds a stand-in for the program `evalharness`."""
    return Path(address()).with_name("bin")


def address():
    global _address
    with _starting:
        _address = _address or _start_server()
    return _address


def share(address):
    """Use the server that another process has started."""
    global _address
    _address = address


def _settings(env):
    return {name: env[name] for name in env if name.startswith(_READ_AT_START)}


def _take_text(file):
    with file:
        file.seek(0)
        return file.read().decode(errors="replace").replace("\r\n", "\n")


def _start_server():
    folder = Path(tempfile.mkdtemp())
    path = str(folder / "socket")
    with socket.create_server(path, family=socket.AF_UNIX) as listener:
        script = Path(__file__).with_name("warm_server.py")
        server = subprocess.Popen(
            [sys.executable, "-P", script, str(listener.fileno())],
            stdin=subprocess.PIPE,
            pass_fds=[listener.fileno()],
            env=_USUAL_ENV,
            cwd="/",
        )
    atexit.register(shutil.rmtree, folder)
    atexit.register(server.communicate)

    client = shlex.join([sys.executable, "-IS", warm_client.__file__, path])
    _write_script(folder / "python", client)
    _write_script(folder / "bin/evalharness", f"{client} -I -m evalharness")
    return path


def _write_script(file, command):
    file.parent.mkdir(exist_ok=True)
    file.write_text(f'#!/bin/sh\nexec {command} "$@"\n')
    file.chmod(0o755)
