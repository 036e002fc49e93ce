"""What we and the workers say to each other. No message holds an expected value.

We send a line with a JSON list of requests:

    load   {unit, load: {module, fixtures?, mocks?, all_mocks?, dotted?}}
    case   {unit, function, args, construct?, kwargs?, init?,
            fixtures?, mocks?, probes?}

The worker answers each with a line, as it finishes:

    {}                                   the load worked
    {value, raised?, answers?, called?}  the code was called
    {status, reason, traceback?,         it was not, or its value could not be read
     missing?, known?}

`answers` follow `probes`, which follow the assertions, and `called` follows `mocks`.
A call's reply adds the `milliseconds` that it took and, if the value was a stream of
text chunks, their whole `text`.
Any reply may add `printed`, `lingering` (the case left something running) and `last`
(the rest of the batch is handed back). With `last` comes the batch's `usage`: its CPU
seconds, and the process's peak memory in bytes.

Where something was raised, a reply adds `errors`, the facts of causes/evidence.py, and
perhaps `mock_raised`. A failure with no exception may give its own `cause` and `error`.

A worker may send a note at any time, and worker.py adds what they say to the reply:

    {note: "unset" or "set", name}       a variable was looked up in vain, or set
    {note: "uncaught", facts}            an error is about to end the process

So any reply, even a passing case's, may hold `unset`: the variables that were looked up
in vain, at import or in that case. `unset_earlier` adds those of earlier cases.
"""

from typing import Any, NamedTuple

from evalharness.findings import shorten
from evalharness.privacy.printed import LEAD_IN

PYTHON_SUFFIXES = (".py",)
NODE_SUFFIXES = (".js", ".mjs", ".cjs", ".jsx", ".ts", ".mts", ".cts", ".tsx")

Request = dict[str, Any]
Reply = dict[str, Any]


class Unit(NamedTuple):
    """What a worker loads before it can run a case."""

    module: str
    fixtures: str | None = None
    # Node must wrap a function before any module copies it, so it is told at load.
    mocks: tuple[str, ...] = ()  # what this module's cases mock
    all_mocks: tuple[str, ...] = ()  # what any case mocks: units share Node's modules
    dotted: bool = False  # `module` is a name to import, not a file


def is_python(module: str) -> bool:
    return module.endswith(PYTHON_SUFFIXES)


def raised_summary(raised: Reply) -> str:
    message = " ".join(raised["message"].split())
    parts = [part for part in (raised["type"], message) if part]
    separator = LEAD_IN if raised.get("is_printed") else ": "
    return shorten(separator.join(parts), 200)
