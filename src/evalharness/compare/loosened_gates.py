"""Edits of the config that would let later changes pass, where they would now fail."""

from collections.abc import Container, Iterator

from evalharness.files import CONFIG_FILE
from evalharness.findings import Finding, shorten
from evalharness.suites.config import Config, GateConfig, MetricGateConfig, SuiteConfig
from evalharness.suites.project import Project

_BY_LENIENCY = ("case", None, "metric")  # the default may be either
_REVISE_FREEDOM = ("never", "add", "any")


def loosened_gates(
    base: Project, head: Project, gating: list[str], retired: Container[str]
) -> list[Finding]:
    """`gating` names the suites that gate at the base. `retired` is the head's."""
    old, new = base.config, head.config
    staying = [name for name in gating if name not in retired]
    keys = [*_of_groups(old, new, staying)]
    for name in staying:
        keys += [f"{key} of `{name}`" for key in _of_suite(name, old, new)]
    if staying and (old.judge.unavailable, new.judge.unavailable) == ("fail", "warn"):
        keys.append("`judge.unavailable`")
    if not keys:
        return []
    message = f"the change loosens {shorten(', '.join(keys), 300)}"
    hint = "Once it is merged, later changes are held to less. Check that you mean it."
    file = head.prefix + CONFIG_FILE
    return [Finding("gate-loosened", "warning", message, file, hint=hint)]


def _of_suite(name: str, old_config: Config, new_config: Config) -> Iterator[str]:
    old, new = _settings(name, old_config), _settings(name, new_config)
    yield from _of_limits(old.gate, new.gate)
    yield from _of_leniency(old.gate, new.gate)
    # With no `paths`, every change runs the suite.
    if new.paths and not (old.paths and set(old.paths) <= set(new.paths)):
        yield "`paths`"
    before = _REVISE_FREEDOM.index(old.revise or old_config.revise)
    if _REVISE_FREEDOM.index(new.revise or new_config.revise) > before:
        yield "`revise`"


def _settings(name: str, config: Config) -> SuiteConfig:
    unconfigured = SuiteConfig.model_construct(file="")
    return config.suites.get(name) or config.inherited_by(unconfigured)


def _of_limits(old: MetricGateConfig, new: MetricGateConfig) -> Iterator[str]:
    if new.max_drop > old.max_drop:
        yield "`gate.max_drop`"
    if old.metric and new.metric != old.metric:
        yield "`gate.metric`"
    if any(name not in new.min or new.min[name] < at for name, at in old.min.items()):
        yield "`gate.min`"
    if any(name not in new.max or new.max[name] > at for name, at in old.max.items()):
        yield "`gate.max`"


def _of_leniency(old: GateConfig, new: GateConfig) -> Iterator[str]:
    if _BY_LENIENCY.index(new.by) > _BY_LENIENCY.index(old.by):
        yield "`gate.by`"
    keeps_all = old.priorities and set(old.priorities) <= set(new.priorities or ())
    if new.priorities and not keeps_all:
        yield "`gate.priorities`"
    if new.accept and not old.accept:
        yield "`gate.accept`"
    if new.rounds < old.rounds:
        yield "`gate.rounds`"
    if (old.unavailable, new.unavailable) == ("fail", "warn"):
        yield "`gate.unavailable`"


def _of_groups(old: Config, new: Config, gating: list[str]) -> Iterator[str]:
    for name, group in old.groups.items():
        members = set(group.suites).intersection(gating)
        if members and (after := new.groups.get(name)):
            for key in _of_limits(group.gate, after.gate):
                yield f"{key} of the group `{name}`"
            if not members.issubset(after.suites):
                yield f"`suites` of the group `{name}`"
        elif members:
            yield f"the group `{name}`, by removing it"
