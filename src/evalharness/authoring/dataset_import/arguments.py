"""How the input columns become the target's arguments."""

from dataclasses import dataclass, field

from evalharness.authoring.dataset_import.columns import plain_name
from evalharness.authoring.dataset_import.samples import SampleSet
from evalharness.authoring.dataset_import.targets import TargetOutline
from evalharness.authoring.importing.remarks import listed
from evalharness.findings import InputError, input_error

_NOT_OBJECTS = ("str", "int", "float", "bool", "list")


@dataclass(frozen=True)
class Binding:
    names: dict[str, str]  # by column: its parameter, or its key in the one object
    is_one_object: bool = False
    keywords: list[str] = field(default_factory=list)  # columns that go to `**kwargs`


def bind(
    inputs: list[str], reading: SampleSet, target: TargetOutline, shown: str
) -> Binding:
    """A column that the function has no place for is left out. Raises InputError."""
    own_names = {column: column for column in inputs}
    if not target.parameter_names:
        if target.takes_any_keyword:
            return Binding(own_names, keywords=inputs)
        if target.parameters == []:
            return Binding({})
        # The worker binds these by name where it can, and otherwise in order.
        is_function = target.language is not None
        return Binding(own_names, is_function and reading.inputs_are_one_object)

    parameters = {plain_name(name): name for name in target.parameter_names}
    names = {
        column: parameters[plain_name(column)]
        for column in inputs
        if plain_name(column) in parameters
    }
    spare = [column for column in inputs if column not in names]
    unfilled = [name for name in target.required if name not in names.values()]
    if not names and not unfilled:  # every parameter has a default
        unfilled = target.parameter_names[: len(spare)]

    if (
        not names
        and len(unfilled) == 1
        and _is_object(unfilled[0], spare, reading, target)
    ):
        return Binding(own_names, is_one_object=True)
    if not unfilled and target.takes_any_keyword:
        return Binding(names | {column: column for column in spare}, keywords=spare)
    if unfilled and len(unfilled) != len(spare):
        raise _mismatch(unfilled, spare, target, shown)
    return Binding(names | dict(zip(spare, unfilled, strict=False)))


def _is_object(
    parameter: str, columns: list[str], reading: SampleSet, target: TargetOutline
) -> bool:
    """Whether the one parameter takes all the columns, as an object."""
    if target.type_of(parameter) in _NOT_OBJECTS:
        return False
    return len(columns) > 1 or reading.inputs_are_one_object


def _mismatch(
    parameters: list[str], columns: list[str], target: TargetOutline, shown: str
) -> InputError:
    message = (
        f"cannot tell which column to pass to `{target.name}` as {listed(parameters)}"
    )
    if len(columns) > len(parameters):
        hint = f"Leave some of {listed(columns)} out, with `--map COLUMN=skip`."
    else:
        hint = (
            "Name the columns after the parameters, or mark one for each, in the "
            "table's order, with `--map COLUMN=input`."
        )
    return input_error("missing-key", message, path=shown, hint=hint)
