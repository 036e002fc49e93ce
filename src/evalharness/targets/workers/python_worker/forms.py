"""The JSON form of any Python value. ../values.py reads the tags."""

from __future__ import annotations

import enum
import io
import math
import numbers
import os
import re
import sys
import types
from collections.abc import Iterator, Mapping, Sequence, Set, ValuesView
from json import dumps  # taken now, since a case may mock it
from typing import Any

MAX_ITEMS = 1_000_000
MAX_CHARACTERS = 4_000_000
MAX_DEPTH = 100
_MAX_INTEGER_BITS = 14_000  # Python will not print an integer of more than 4,300 digits

# As in `<Client object at 0x7f3a5c1d2e50>`.
_ADDRESS = re.compile(r" at 0x[0-9a-fA-F]{6,}")
_CODE_TYPES = (
    type,
    types.FunctionType,
    types.BuiltinFunctionType,
    types.MethodType,
    types.ModuleType,
)


class _TooLarge(Exception):
    pass


def form_of(value: Any) -> Any:
    try:
        return _FormBuilder().form(value)
    except (_TooLarge, RecursionError):
        return {"$": "large"}


def class_names(value: Any) -> list[str]:
    """Each way to name the value's class and its bases, its own bare name first."""
    classes = type(value).__mro__[:-1]  # less `object`
    if isinstance(value, bool):
        classes = (bool,)  # a boolean is no number
    names = []
    for cls in classes:
        names += [cls.__name__, f"{cls.__module__}.{cls.__qualname__}"]
    if isinstance(value, OSError):
        names += ["IOError", "EnvironmentError"]
    return names


def kind_of(value: Any) -> str:
    """The JSON type of the value's form, without making the form of a container."""
    value = _simplified(value)
    if value is None:
        return "null"
    if isinstance(value, bool):
        return "boolean"
    if isinstance(value, (int, float)) or _is_a(value, "decimal", "Decimal"):
        return "number"
    if isinstance(value, str):
        return "string"
    if isinstance(value, (Sequence, Set, ValuesView)):
        return "array"
    return "object"


def key_text(key: Any) -> str:
    """A mapping's key as JSON holds it."""
    if type(key) is str:
        return key
    form = form_of(key)
    if isinstance(form, dict) and "$" in form:
        if form["$"] == "hidden":
            return "{}"
        form = form.get("v")
    if isinstance(form, str):
        return form
    return dumps(form)


def _is_a(value: Any, module_name: str, *names: str) -> bool:
    """isinstance, without importing a module that the project has not."""
    module = sys.modules.get(module_name)
    return any(isinstance(value, getattr(module, name, ())) for name in names)


def _simplified(value: Any) -> Any:
    """The plainer value that stands for this one, or itself."""
    if isinstance(value, enum.Enum):
        return _simplified(value.value)
    if isinstance(value, (bytes, bytearray, memoryview)):
        return bytes(value).decode(errors="backslashreplace")
    if isinstance(value, _CODE_TYPES):
        return value
    if isinstance(value, os.PathLike):
        return os.fsdecode(value)
    if _is_a(value, "datetime", "date", "time"):
        return value.isoformat()
    if _is_a(value, "datetime", "timedelta"):
        return value.total_seconds()
    if _is_a(value, "uuid", "UUID") or _is_a(value, "collections", "UserString"):
        return str(value)
    if callable(getattr(type(value), "tolist", None)):  # arrays and NumPy's scalars
        return _simplified(value.tolist())
    if type(value).__name__ == "Series" and hasattr(value, "to_list"):  # polars
        return value.to_list()
    if type(value).__name__ == "NAType":  # pandas' empty cell
        return None
    if isinstance(value, numbers.Real) and not isinstance(value, (int, float)):
        return float(value)
    return value


def _fields(value: Any) -> Any:
    """An object's data, by name."""
    cls = type(value)
    if hasattr(cls, "model_dump"):
        return value.model_dump()
    if hasattr(cls, "__fields__") and hasattr(cls, "dict"):  # pydantic 1
        return value.dict()
    if isinstance(value, BaseException):
        return {"type": cls.__name__, "message": str(value)}
    fields = {}
    for name in _attribute_names(value):
        is_private = name[:1] == "_"
        if not is_private and hasattr(value, name):
            fields[name] = getattr(value, name)
    return fields


def _attribute_names(value: Any) -> list[str]:
    if hasattr(type(value), "__dataclass_fields__"):
        return [field.name for field in sys.modules["dataclasses"].fields(value)]
    names = list(getattr(value, "__dict__", ()))
    for cls in type(value).__mro__:
        if "__slots__" not in vars(cls):
            continue
        for name, attribute in vars(cls).items():
            if isinstance(attribute, types.MemberDescriptorType):
                names.append(name)
    return names


def _opaque(text: str) -> dict[str, str]:
    return {"$": "opaque", "v": text}


class _FormBuilder:
    """Makes the form of one value, within the limits on its size."""

    def __init__(self) -> None:
        self._items_left = MAX_ITEMS
        self._characters_left = MAX_CHARACTERS
        self._parents: set[int] = set()

    def form(self, value: Any) -> Any:
        self._items_left -= 1
        cls = type(value)
        if cls is str:
            self._characters_left -= len(value)
        if self._items_left < 0 or self._characters_left < 0:
            raise _TooLarge
        if cls is int and value.bit_length() > _MAX_INTEGER_BITS:
            raise _TooLarge
        if value is None or cls is str or cls is int or cls is bool:
            return value
        if cls is float:
            if math.isfinite(value):
                return value
            return _opaque(dumps(value))
        if id(value) in self._parents:
            return _opaque("<cycle>")
        if len(self._parents) >= MAX_DEPTH:
            raise _TooLarge
        self._parents.add(id(value))
        try:
            if cls is list or cls is dict:  # the usual ones, which are simple already
                return self._compound(value)
            return self._compound(_simplified(value))
        finally:
            self._parents.remove(id(value))

    def _compound(self, value: Any) -> Any:
        if value is None or type(value) is bool:
            return value
        # A subclass of a scalar type counts as that type.
        if isinstance(value, str):
            return self.form(str.__str__(value))
        if isinstance(value, int):
            return self.form(int(value))
        if isinstance(value, float):
            return self.form(float(value))
        if isinstance(value, Mapping):
            return self._mapping(value)
        if isinstance(value, (Sequence, ValuesView)):
            return [self.form(item) for item in value]
        if isinstance(value, Set):
            return {"$": "set", "v": [self.form(item) for item in value]}
        if _is_a(value, "decimal", "Decimal"):
            if value.is_finite():
                return {"$": "decimal", "v": str(value)}
            return _opaque(str(value))
        return self._object(value)

    def _mapping(self, mapping: Mapping[Any, Any]) -> Any:
        form = {key_text(key): self.form(item) for key, item in mapping.items()}
        self._characters_left -= sum(map(len, form))
        if "$" in form:  # it must not be read as a tag
            return {"$": "object", "v": list(form.items())}
        return form

    def _object(self, value: Any) -> Any:
        cls: Any = type(value)
        if isinstance(value, _CODE_TYPES):
            return _opaque(f"<{cls.__name__} {getattr(value, '__name__', '')}>")
        if isinstance(value, (io.IOBase, Iterator)) and not hasattr(value, "__dict__"):
            return _opaque(f"<{cls.__name__}>")
        if is_frame(value):
            return self._mapping(columns_of(value))
        if fields := _fields(value):
            return self.form(fields)
        if cls.__str__ is not object.__str__ or cls.__repr__ is not object.__repr__:
            text = _ADDRESS.sub("", str(value))
            return _opaque(self.form(text))  # `form` counts it against the limit
        return {"$": "hidden"}


def is_frame(value: Any) -> bool:
    if not any(cls.__name__ == "DataFrame" for cls in type(value).__mro__):
        return False
    is_pandas = hasattr(value, "items") and hasattr(value, "index")
    return is_pandas or hasattr(type(value), "get_columns")


def columns_of(frame: Any) -> dict[Any, Any]:
    """Each column by its name, after the index where that holds labels."""
    if hasattr(type(frame), "get_columns"):  # polars
        return {column.name: column for column in frame.get_columns()}
    columns: dict[Any, Any] = {}
    for name, cells in [*_labels(frame.index), *frame.items()]:
        unique = name
        repeats = 0
        while unique in columns:  # pandas allows a name twice
            repeats += 1
            unique = f"{name}.{repeats}"
        columns[unique] = cells
    return columns


def _labels(index: Any) -> list[tuple[Any, Any]]:
    """Each level of a pandas index, as a name and its cells."""
    names = list(index.names)
    if names == [None] and all(isinstance(label, int) for label in index.tolist()):
        return []  # mere row numbers
    return [
        (name or "index", index.get_level_values(level))
        for level, name in enumerate(names)
    ]
