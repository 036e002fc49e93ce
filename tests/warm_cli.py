"""Runs the command line in forks of a process that has imported it already.

Importing takes longer than most commands do. A fork is still a process of its own,
with its own environment, folder, streams and exit code.
"""

import atexit
import functools
import gc
import importlib
import json
import os
import pkgutil
import signal
import subprocess
import sys
import tempfile
import threading
from pathlib import Path

TIMEOUT = 600

# Python and its libraries read these as they start.
_READ_AT_START = ("PYTHON", "LANG", "LC_", "TZ", "COVERAGE")
_FOR_THE_USERS_PYTHON = (".python_worker", ".startup")
_in_use = threading.Lock()


def _settings(env):
    return {name: env[name] for name in env if name.startswith(_READ_AT_START)}


@functools.cache
def _server():
    process = subprocess.Popen(
        [sys.executable, "-P", __file__],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        env=_USUAL_ENV,
        cwd="/",
        text=True,
    )
    atexit.register(process.communicate)
    return process


def run(words, cwd, env):
    """The exit code and both streams. None where only a new process will do."""
    if _settings(env) != _settings(_USUAL_ENV) or not _in_use.acquire(blocking=False):
        return None
    try:
        with tempfile.TemporaryDirectory() as folder:
            streams = [Path(folder, "out"), Path(folder, "err")]
            request = json.dumps([words, cwd, env, streams], default=str)
            print(request, file=_server().stdin, flush=True)
            code = int(_server().stdout.readline())
            return code, *(each.read_text("utf-8", "replace") for each in streams)
    finally:
        _in_use.release()


def _serve():
    import evalharness

    for module in pkgutil.walk_packages(evalharness.__path__, "evalharness."):
        is_ours = not any(part in module.name for part in _FOR_THE_USERS_PYTHON)
        if is_ours and not module.name.endswith("__main__"):
            importlib.import_module(module.name)
    _build_validators(sys.modules["evalharness.formats.models"].Strict)
    gc.freeze()

    for line in sys.stdin:
        child = os.fork()
        if not child:
            _become_command(*json.loads(line))
        _, status = os.waitpid(child, 0)
        print(os.waitstatus_to_exitcode(status), flush=True)


def _build_validators(model):
    model.model_rebuild()
    for subclass in model.__subclasses__():
        _build_validators(subclass)


def _become_command(words, cwd, env, streams):
    signal.alarm(TIMEOUT)
    for number, path in enumerate([os.devnull, *streams]):
        opened = os.open(path, os.O_RDWR | os.O_CREAT | os.O_APPEND)
        os.dup2(opened, number)
        os.close(opened)
    os.chdir(cwd)
    os.environ.clear()
    os.environ.update(env)
    tempfile.tempdir = None
    sys.argv = ["evalharness", *words]
    sys.modules["evalharness.cli.main"].script()


_HABITS = ("PYTHONDONTWRITEBYTECODE", "PYTHONUNBUFFERED")
_USUAL_ENV = {name: os.environ[name] for name in os.environ if name not in _HABITS}

if __name__ == "__main__":
    _serve()
