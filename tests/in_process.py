"""The command line in this process: quick, and open to patches.

A test of streams or signals needs `Sandbox.cli`.
"""

import contextlib
import io
import os
import signal
import tempfile
from unittest import mock

from evalharness.cli.main import main
from evalharness.privacy import harmless, masking
from evalharness.system import process
from tests import warm_cli
from tests.done import Done


def cli(sandbox, *words, env=None, cwd=".", code=0):
    if not warm_cli.can_run_in({**os.environ, **(env or {})}):
        return sandbox.cli(*words, env=env, cwd=cwd, code=code)
    out = io.TextIOWrapper(io.BytesIO(), "utf-8", write_through=True)
    with (
        contextlib.chdir(sandbox.path / cwd),
        contextlib.redirect_stdout(out),
        contextlib.redirect_stderr(io.StringIO()) as err,
        mock.patch.object(signal, "signal", mock.Mock()),
        mock.patch.object(tempfile, "tempdir", None),
        mock.patch.dict(os.environ, env or {}),
        forgetting(),
    ):
        returned = main([str(word) for word in words])
    done = Done(words, returned, out.buffer.getvalue().decode(), err.getvalue())
    assert returned != 70, done.text
    return done.expecting(code)


@contextlib.contextmanager
def forgetting():
    """What a command learns of secrets must not help the next one."""
    harmless._committed.cache_clear()
    with (
        mock.patch.multiple(masking, _values=set(), _keys=set()),
        mock.patch.object(process, "_our_own", set(process._our_own)),
        mock.patch.object(process, "_judges_variables", process._judges_variables),
    ):
        yield
