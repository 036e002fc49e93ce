"""The cells of a pandas or polars DataFrame, whose text leaves most of them out."""

from __future__ import annotations

from typing import Any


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
