"""The relay of one command. It starts, and is imported, only once a suite needs it."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Self

from evalharness.findings import Finding
from evalharness.relay.addresses import UnclearAddress, Upstream, upstream_of
from evalharness.results import RelayUsage
from evalharness.sides.env_files import entries_by_file
from evalharness.sides.trees import Tree
from evalharness.system.process import Workspace

if TYPE_CHECKING:
    from evalharness.relay.server import RelayServer
    from evalharness.relay.taps import Tap


class Relay:
    def __init__(self, *, keep: bool = False, replay: bool = False) -> None:
        """With `keep`, replies go to the cache. With `replay`, they come from it."""
        self._keep = keep
        self.findings: list[Finding] = []
        self._usage = RelayUsage(replay=replay or None)
        self._server: RelayServer | None = None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        if self._server:
            self._server.stop()

    @property
    def usage(self) -> RelayUsage | None:
        usage = self._usage
        return usage if usage.paid.calls or usage.shared or usage.replay else None

    def tap(
        self,
        variables: Sequence[str],
        tree: Tree,
        workspace: Workspace,
        kept_as: str | None,
    ) -> "Tap | None":
        """`kept_as` is the suite's name, if its replies may be kept for a replay."""
        upstreams = self._upstreams(variables, tree, workspace) if variables else {}
        if not upstreams:
            return None
        from evalharness.relay import replays, server, taps

        self._server = self._server or server.RelayServer()
        kept = None
        if self._keep and kept_as:
            root = tree.home / tree.prefix
            kept = replays.Replays(root, kept_as, answers=bool(self._usage.replay))
        return taps.Tap(self._server, upstreams, self._usage, kept)

    def _upstreams(
        self, variables: Sequence[str], tree: Tree, workspace: Workspace
    ) -> dict[str, Upstream]:
        files = entries_by_file(tree.top, tree.root)
        upstreams = {}
        for name in variables:
            try:
                upstreams[name] = upstream_of(name, workspace.env, files)
            except UnclearAddress as why:
                message = f"`{name}` was not relayed, since {why}"
                hint = (
                    "Give it its address in the environment, or in the config's `env`."
                )
                finding = Finding("not-relayed", "warning", message, hint=hint)
                if finding not in self.findings:
                    self.findings.append(finding)
        return upstreams
