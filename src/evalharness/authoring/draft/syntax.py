"""Parsing Python, and small questions about its syntax tree."""

import ast
import warnings
from collections.abc import Iterator

Function = ast.FunctionDef | ast.AsyncFunctionDef


def parse(source: str | bytes, shown: str = "") -> ast.Module:
    """Raises SyntaxError, whatever is wrong with the source."""
    # Python's warnings about the user's code are not ours to print.
    with warnings.catch_warnings(action="ignore"):
        try:
            return ast.parse(source, shown)
        except (ValueError, RecursionError, MemoryError) as error:
            raise SyntaxError(str(error) or "it is nested too deeply") from None


def parse_expression(text: str) -> ast.expr | None:
    """None unless the text is exactly one expression."""
    try:
        statements = parse(text.strip()).body
    except SyntaxError:
        return None
    match statements:
        case [ast.Expr(expression)]:
            return expression
    return None


def last_name(node: ast.AST) -> str:
    """`c`, of `a.b.c`, `a.c(x)` or `c[x]`."""
    match node:
        case ast.Name(name) | ast.Attribute(attr=name):
            return name
        case ast.Call(inner) | ast.Subscript(inner):
            return last_name(inner)
    return ""


def first_name(node: ast.AST) -> str:
    """`a`, of `a.b[0].c`."""
    while isinstance(node, ast.Attribute | ast.Subscript):
        node = node.value
    if isinstance(node, ast.Name):
        return node.id
    return ""


def names_in(tree: ast.AST) -> set[str]:
    return {node.id for node in ast.walk(tree) if isinstance(node, ast.Name)}


def bound_names(tree: ast.AST) -> set[str]:
    """The parameters and assigned variables of a function, lambda or comprehension."""
    names = set()
    for node in ast.walk(tree):
        if isinstance(node, ast.arg):
            names.add(node.arg)
        elif isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store):
            names.add(node.id)
    return names


def free_names(tree: ast.AST) -> set[str]:
    """The names that the code needs from outside."""
    return names_in(tree) - bound_names(tree)


def contains(tree: ast.AST, kind: type[ast.AST]) -> bool:
    return any(isinstance(node, kind) for node in ast.walk(tree))


def own_nodes(definition: ast.AST) -> Iterator[ast.AST]:
    """All that is inside, less nested functions and classes."""
    for child in ast.iter_child_nodes(definition):
        if not isinstance(child, Function | ast.ClassDef | ast.Lambda):
            yield child
            yield from own_nodes(child)


def assigned_by(statement: ast.stmt) -> dict[str, ast.expr]:
    """The name and value of `x = 1` or `x: int = 1`. Empty for other statements."""
    match statement:
        case ast.Assign(targets=[ast.Name(name)], value=value):
            return {name: value}
        case ast.AnnAssign(target=ast.Name(name), value=ast.expr() as value):
            return {name: value}
    return {}


def imported_by(node: ast.AST) -> dict[str, str]:
    """The full name behind each name that an import statement binds."""
    full_names = {}
    if isinstance(node, ast.Import):
        for alias in node.names:
            if alias.asname:
                full_names[alias.asname] = alias.name
            else:
                package = alias.name.partition(".")[0]  # `import a.b` binds `a`
                full_names[package] = package
    elif isinstance(node, ast.ImportFrom):
        source = node.module or ""
        for alias in node.names:
            full_names[alias.asname or alias.name] = f"{source}.{alias.name}"
    return full_names
