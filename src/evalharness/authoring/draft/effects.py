"""What a function's body shows that a call may do, besides returning. These are signs, not proofs."""

import ast
import re
from collections.abc import Iterator
from functools import lru_cache

from evalharness.authoring.draft.subjects import Module, Subject, first_name, last_name

_CHANGING_METHODS = re.compile(
    r"add|append\w*|clear|discard|extend\w*|insert|pop\w*|remove|reverse|rotate|send|setdefault|sort|update"
    r"|read\w*|write\w*|seek|__\w+__"
)
_CHANGING_FUNCTIONS = re.compile(r"next|setattr|delattr|shuffle|heap\w+|insort\w*")
_OUTSIDE_CALLS = re.compile(
    r"(open|input|exit|eval|exec)$"
    r"|(aiohttp|boto3|ftplib|http\.client|httpx|psycopg2?|pymongo|redis|requests|shutil|smtplib|socket|sqlite3"
    r"|stripe|subprocess|tempfile|urllib\.request|urllib3|webbrowser)\."
    r"|os\.(?!path\.|environ|getenv|fs)|sys\.exit"
    r"|.*\.(chmod|commit|connect|execute\w*|mkdir|open|(read|write)_(bytes|text)|rmdir|sleep|touch|unlink)$"
    r"|.*\.parse_args$"
)
_CHANCE = re.compile(r"(random|secrets)\.|uuid\.uuid[14]$|os\.urandom$")


def changes(subject: Subject, name: str) -> bool:
    """Whether it alters the object that its parameter `name` holds."""
    return any(_changes(node, name) for node in ast.walk(subject.node))


def _changes(node: ast.AST, name: str) -> bool:
    match node:
        case (
            ast.Attribute(ctx=ast.Store() | ast.Del())
            | ast.Subscript(ctx=ast.Store() | ast.Del())
        ):
            return first_name(node) == name
        case ast.AugAssign(target):
            return first_name(target) == name
        case ast.Call(ast.Attribute(ast.Name("self"))) if (
            name == "self"
        ):  # another method, which may
            return True
        case ast.Call(ast.Attribute(owner, method)) if first_name(owner) == name:
            return bool(_CHANGING_METHODS.fullmatch(method))
        case ast.Call(function, [first, *_]) if first_name(first) == name:
            return bool(_CHANGING_FUNCTIONS.fullmatch(last_name(function)))
    return False


def keeps_state(subject: Subject) -> bool:
    """Whether one call leaves something in the module for the next to find."""
    nodes = list(ast.walk(subject.function)) if subject.function else []
    local = {node.arg for node in nodes if isinstance(node, ast.arg)}
    local |= {
        node.id
        for node in nodes
        if isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store)
    }
    used = {node.id for node in nodes if isinstance(node, ast.Name)} - local
    shared = {
        name
        for name in used & subject.module.assignments.keys()
        if "cache" not in name.lower()
    }
    return any(
        isinstance(node, ast.Global) or any(_changes(node, name) for name in shared)
        for node in nodes
    )


def prints(subject: Subject) -> bool:
    return bool({"print", "pprint.pprint", "sys.stdout.write"} & set(_calls(subject)))


def uses_chance(subject: Subject) -> bool:
    return any(map(_CHANCE.match, _calls(subject)))


def outside_call(subject: Subject) -> str | None:
    """A call by which it reaches files, processes or the network."""
    return next(filter(_OUTSIDE_CALLS.match, _calls(subject)), None)


def raises(subject: Subject) -> bool:
    return any(
        isinstance(node, ast.Raise)
        for body in _reached(subject)
        for node in ast.walk(body)
    )


def needs_keys(subject: Subject) -> bool:
    """Whether it looks up fixed keys, which a made-up dict would lack."""
    lookups = (
        node
        for body in _reached(subject)
        for node in ast.walk(body)
        if isinstance(node, ast.Subscript)
    )
    return any(
        isinstance(node.slice, ast.Constant) and isinstance(node.slice.value, str)
        for node in lookups
    )


def may_be_endless(subject: Subject) -> bool:
    loops = any(isinstance(node, ast.While) for node in ast.walk(subject.node))
    return subject.is_generator and (
        loops or bool({"itertools.count", "itertools.cycle"} & {*_calls(subject)})
    )


def _calls(subject: Subject) -> list[str]:
    return [
        _in_full(name, subject.module)
        for body in _reached(subject)
        for name in _called(body)
    ]


def _reached(subject: Subject) -> Iterator[ast.AST]:
    """Its code and its constructor's, and that of all they call in the same file."""
    members = (subject.owner or subject).members
    siblings = {
        f"{own}.{name}": each.node
        for name, each in members.items()
        for own in ("self", "cls")
    }
    unvisited = {**subject.module.definitions, **siblings}
    constructor = subject.owner.function if subject.owner else None
    bodies: list[ast.AST] = [body for body in (subject.function, constructor) if body]
    while bodies:
        yield (body := bodies.pop())
        bodies += [unvisited.pop(name) for name in _called(body) if name in unvisited]


@lru_cache(
    maxsize=4096
)  # each example of each method may reach the whole of a large file
def _called(body: ast.AST) -> list[str]:
    return [
        ast.unparse(node.func) for node in ast.walk(body) if isinstance(node, ast.Call)
    ]


def full_name(node: ast.expr, module: Module) -> str:
    """`subprocess.run`, for `run` after `from subprocess import run`."""
    return _in_full(ast.unparse(node), module)


def _in_full(name: str, module: Module) -> str:
    first, dot, rest = name.partition(".")
    return module.imports.get(first, first) + dot + rest
