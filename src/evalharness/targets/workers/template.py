"""A Python process that imported the project once, and forks the workers.

It runs no case, so each worker starts as the import left it. It answers these:

    {template: "check"}              {pid, can_fork}
    {template: "fork", files, env,   {pid} of a copy with those files as its channel,
     relay, source}                  or {} if forking is no longer safe
    {template: "reap", pid}          {code} of a copy that has ended
    {template: "end"}                {} once it has killed and reaped every copy
"""

import copy
import os
import signal
import threading
import time
from collections.abc import Mapping, Sequence
from functools import partial
from typing import Any

from evalharness.system import procfs
from evalharness.system.process import RelayLine, Supervised
from evalharness.targets.workers.channel import Channel, Stopped

_REPLY_SECONDS = 30
_SHARE_NEVER_COPIED = 0.75  # of its memory, by a worker. Measured with OpenAI's SDK.


class TemplateProcess:
    """Any thread may use it."""

    def __init__(self, channel: Channel) -> None:
        self.child = channel.child
        self.is_gone = False
        memory = procfs.memory(self.child.process.pid)
        self.shared_memory = int(_SHARE_NEVER_COPIED * memory)
        self._channel = channel
        self._notes = copy.deepcopy(channel.notes)  # as the import left them
        self._lock = threading.Lock()

    def can_fork(self) -> bool:
        reply = self.ask("check")
        # Behind a wrapper, its numbers for processes may not be ours.
        return bool(reply.get("can_fork")) and reply["pid"] == self.child.process.pid

    def fork(self, line: RelayLine) -> Channel:
        """Raises OSError where it cannot."""

        def launch(descriptors: Sequence[int]) -> Supervised[Any]:
            files = [f"/proc/{os.getpid()}/fd/{each}" for each in descriptors]
            return Supervised(partial(_Copy, self, files, line), parent=self.child)

        channel = Channel(launch)
        channel.units = dict(self._channel.units)
        channel.notes = copy.deepcopy(self._notes)
        return channel

    def ask(self, action: str, **details: Any) -> dict[str, Any]:
        """The reply, which is empty once the process is gone."""
        with self._lock:
            if self.is_gone:
                return {}
            self.is_gone = True  # unless it replies
            started = time.monotonic()
            try:
                self._channel.send([{"template": action, **details}], _REPLY_SECONDS)
                reply = self._channel.receive(lambda: started, _REPLY_SECONDS)
            except Stopped:
                return {}
            self.is_gone = action == "end"
            return reply

    def close(self) -> None:
        """Kills the workers too."""
        self.ask("end")
        self._channel.close()


class _Copy:
    """A forked worker, as if Popen had started it. Only its parent learns its code."""

    def __init__(
        self,
        template: TemplateProcess,
        files: list[str],
        line: RelayLine,
        env: Mapping[str, str],
    ) -> None:
        reply = template.ask(
            "fork", files=files, env=env, relay=line.env, source=line.source
        )
        if not reply:
            raise ChildProcessError("the template forks no more")
        self.pid: int = reply["pid"]
        self._template = template
        self._code: int | None = None
        self._reaping = threading.Lock()

    def poll(self) -> int | None:
        if self._code is None and procfs.is_alive(self.pid):
            return None
        return self.wait()

    def wait(self) -> int:
        with self._reaping:
            if self._code is None:
                reply = self._template.ask("reap", pid=self.pid)
                self._code = int(reply.get("code", -signal.SIGKILL))
            return self._code
