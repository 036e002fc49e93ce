"""The ports of the services that we start."""

import socket
from urllib.parse import urlsplit

from evalharness.retrying import Retries
from evalharness.targets.external.callee import POLL_SECONDS

_DEFAULT_PORTS = {"http": 80, "https": 443}


class _PortInUse(Exception):
    pass


def free_port() -> int:
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return int(probe.getsockname()[1])


def is_listening(address: str) -> bool:
    parts = urlsplit(address)
    port = parts.port or _DEFAULT_PORTS[parts.scheme]
    try:
        socket.create_connection((parts.hostname, port), timeout=1).close()
    except OSError:
        return False
    return True


def becomes_free(address: str) -> bool:
    """The children of a service that was just killed may hold its port for a moment."""

    def check() -> None:
        if is_listening(address):
            raise _PortInUse

    try:
        Retries(_PortInUse, POLL_SECONDS, tries=10).call(check)
    except _PortInUse:
        return False
    return True
