"""Warnings on the parts of a source that the target or the checks have no place for."""

from collections.abc import Iterator, Mapping

from evalharness.authoring.dataset_import.arguments import Binding
from evalharness.authoring.dataset_import.columns import (
    says_expected,
    with_role,
)
from evalharness.authoring.dataset_import.samples import (
    SampleSet,
    is_blank,
    not_converted,
)
from evalharness.authoring.dataset_import.targets import TargetOutline
from evalharness.findings import Finding, count


def inputs_left_out(
    reading: SampleSet,
    roles: Mapping[str, str],
    binding: Binding,
    target: TargetOutline,
) -> Iterator[Finding]:
    place = reading.samples[0].place
    for column in with_role("input", roles):
        if column not in binding.names:
            message = f"`{target.name}` has no parameter for `{column}`"
            hint = "If it needs that input, add a parameter of that name."
            yield place.finding("input-unused", "warning", message, hint)


def instances_wanted(
    reading: SampleSet, binding: Binding, target: TargetOutline
) -> Iterator[Finding]:
    for name in target.takes_instances:
        if name in target.required or name in binding.names.values():
            message = (
                f"`{target.name}` takes a `{target.type_of(name)}`, "
                "and arguments are plain JSON"
            )
            hint = "Target a small function that builds one, and calls it."
            place = reading.samples[0].place
            yield place.finding("type-differs", "warning", message, hint)


def expectations_left_out(
    reading: SampleSet, roles: Mapping[str, str]
) -> Iterator[Finding]:
    """A column such as `expected_tools` is a check too."""
    for column in reading.columns:
        if column in roles or not says_expected(column):
            continue
        expecting = [
            sample
            for sample in reading.samples
            if not is_blank(sample.cells.get(column)) and sample.cells[column] != []
        ]
        if expecting:
            reason = (
                f"{count(len(expecting), 'row')} have it, but "
                "nothing says which part of the answer it is about"
            )
            yield not_converted(expecting[0].place, column, reason)
