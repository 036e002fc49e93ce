"""A process that has imported all of our code, and forks once for each command.

Importing takes longer than most commands do. A fork is still a process of its own,
with its own environment, folder, streams, signals and exit code.

A client connects, sends its three streams, and then a line of JSON. It is sent the
fork's pid on one line, and its exit code on the next. warm_client.py is the client.
"""

import gc
import importlib
import json
import os
import pkgutil
import runpy
import select
import signal
import socket
import sys
import tempfile
import traceback

import evalharness

_TIMEOUT = 600
# These run under the user's Python, or run a command as they are imported.
_NOT_FOR_IMPORT = (".python_worker", ".startup", ".__main__")
_IMPORTED_LATE = (
    "anthropic",
    "anyio._backends._asyncio",
    "charset_normalizer",
    "httpcore2",
    "regex",
    "rich.progress",
    "tenacity",
    "truststore",
)


def serve(listener):
    """Until stdin closes."""
    _import_everything()
    running = {}  # by a pipe that closes as the fork ends
    while True:
        for ready in select.select([sys.stdin, listener, *running], [], [])[0]:
            if ready is sys.stdin:
                os._exit(0)
            elif ready is listener:
                client, _ = listener.accept()
                pid, pipe = _fork_for(client)
                running[pipe] = pid, client
                _tell(client, pid)
            else:
                pid, client = running.pop(ready)
                _tell(client, os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1]))
                client.close()
                os.close(ready)


def _import_everything():
    gc.disable()
    for module in pkgutil.walk_packages(evalharness.__path__, "evalharness."):
        if not any(part in module.name for part in _NOT_FOR_IMPORT):
            importlib.import_module(module.name)
    for name in _IMPORTED_LATE:
        importlib.import_module(name)
    _build_validators(sys.modules["evalharness.formats.models"].Strict)
    sys.modules["evalharness.report.saved"]._validator()
    sys.modules["evalharness.execute.journal_file"]._outcome_reader()
    gc.freeze()
    gc.enable()


def _build_validators(model):
    model.model_rebuild()
    for subclass in model.__subclasses__():
        _build_validators(subclass)


def _tell(client, number):
    try:
        client.sendall(b"%d\n" % number)
    except ConnectionError:
        print("A client left before its command ended.", file=sys.stderr)


def _fork_for(client):
    _, streams, _, _ = socket.recv_fds(client, 1, 3)
    with client.makefile("rb") as lines:
        request = json.loads(lines.readline())
    reader, writer = os.pipe()
    pid = os.fork()
    if pid == 0:
        code = 1
        try:
            _take_surroundings(streams, request["cwd"], request["env"])
            code = _run(request["module"], request["words"])
        except BaseException:
            traceback.print_exc()
        finally:
            os._exit(code)  # tearing down so many modules would be slow
    for descriptor in (writer, *streams):
        os.close(descriptor)
    return pid, reader


def _take_surroundings(streams, cwd, env):
    signal.alarm(_TIMEOUT)
    signal.signal(signal.SIGINT, signal.default_int_handler)
    for number, descriptor in enumerate(streams):
        os.dup2(descriptor, number)
        os.close(descriptor)
    # Ours remember what kind of file they were opened on.
    sys.stdin = os.fdopen(0, closefd=False)
    sys.stdout = os.fdopen(1, "w", closefd=False)
    sys.stderr = os.fdopen(2, "w", 1, errors="backslashreplace", closefd=False)
    os.chdir(cwd)
    os.environ.clear()
    os.environ.update(env)
    tempfile.tempdir = None


def _run(module, words):
    """As `python -m` would. Returns the exit code."""
    sys.argv = [module, *words]
    if module != "evalharness":  # runpy warns of a module that is imported already
        del sys.modules[module]
    try:
        runpy.run_module(module, run_name="__main__")
    except SystemExit as stop:
        if isinstance(stop.code, str):
            raise
        return stop.code or 0
    finally:
        sys.stdout.flush()
    return 0


if __name__ == "__main__":
    serve(socket.socket(fileno=int(sys.argv[1])))
