"""What a Python function's source shows of the value that it returns."""

import ast
from collections.abc import Iterator, Mapping

from evalharness.authoring.draft.parameters import field_parameters
from evalharness.authoring.draft.subjects import Subject
from evalharness.authoring.draft.syntax import last_name, own_nodes, parse_expression

_MAX_DEPTH = 3

TypesByPath = dict[str, str | None]


def type_name(annotation: ast.expr | None) -> str | None:
    """`list`, of `list[str] | None`. None for a union of several types."""
    match annotation:
        case None:
            return None
        case ast.Constant(str(text)):
            return type_name(parse_expression(text))
        case ast.BinOp(left, ast.BitOr(), ast.Constant(None)):
            return type_name(left)
        case ast.Subscript(outer, inner) if last_name(outer) == "Optional":
            return type_name(inner)
    return last_name(annotation) or None


def returned_fields(subject: Subject, names: Mapping[str, Subject]) -> TypesByPath:
    """The paths, such as `usage.total_tokens`, that every returned object has.

    `names` are those of the function's module.
    """
    annotated = type_name(subject.return_annotation)
    if fields := dict(_class_fields(annotated, names)):
        return fields
    returned = [
        dict(_literal_fields(node.value))
        for node in own_nodes(subject.node)
        if isinstance(node, ast.Return)
    ]
    paths = returned[0] if returned else {}
    return {path: None for path in paths if all(path in each for each in returned)}


def _class_fields(
    name: str | None, names: Mapping[str, Subject], depth: int = 1
) -> Iterator[tuple[str, str | None]]:
    """Those of a dataclass, a TypedDict, a pydantic model or the like."""
    record = names.get(name or "")
    if record is None or not isinstance(record.node, ast.ClassDef):
        return
    for field in field_parameters(record.node, is_pydantic=False):
        field_type = type_name(field.annotation)
        yield field.name, field_type
        if depth < _MAX_DEPTH:
            for path, inner_type in _class_fields(field_type, names, depth + 1):
                yield f"{field.name}.{path}", inner_type


def _literal_fields(value: ast.expr | None) -> Iterator[tuple[str, None]]:
    """The keys of `{"label": …}`."""
    if not isinstance(value, ast.Dict):
        return
    for key, item in zip(value.keys, value.values, strict=True):
        match key:
            case ast.Constant(str(name)) if name.isidentifier():
                yield name, None
                for path, _unknown in _literal_fields(item):
                    yield f"{name}.{path}", None
