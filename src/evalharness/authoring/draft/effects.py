"""Signs in a function's body that a call may do more than return. None is a proof."""

import ast
import re
from collections.abc import Iterator
from functools import lru_cache

from evalharness.authoring.draft.subjects import Subject
from evalharness.authoring.draft.syntax import (
    contains,
    first_name,
    free_names,
    last_name,
)

# Methods that change their object, as in `items.append(1)`.
_MUTATING_METHOD = re.compile(
    r"add|append\w*|clear|discard|extend\w*|insert|pop\w*|remove|reverse|rotate|send"
    r"|setdefault|sort|update|read\w*|write\w*|seek|__\w+__"
)
# Functions that change their first argument, as in `heappush(items, 1)`.
_MUTATING_FUNCTION = re.compile(r"next|setattr|delattr|shuffle|heap\w+|insort\w*")
_EXTERNAL_CALL = re.compile(
    r"""
    (open|input|exit|eval|exec)$
    # anything in these modules, such as `requests.get`
    | (aiohttp|boto3|ftplib|http\.client|httpx|psycopg2?|pymongo|redis|requests|shutil
       |smtplib|socket|sqlite3|stripe|subprocess|tempfile|urllib\.request|urllib3
       |webbrowser)\.
    | os\.(?!path\.|environ|getenv|fs)
    | sys\.exit
    # these methods of any object, such as `cursor.execute`
    | .*\.(chmod|commit|connect|execute\w*|mkdir|open|(read|write)_(bytes|text)|rmdir
           |sleep|touch|unlink|parse_args)$
    """,
    re.VERBOSE,
)
# Such as `random.choice` or `uuid.uuid4`.
_RANDOM_CALL = re.compile(r"(random|secrets)\.|uuid\.uuid[14]$|os\.urandom$")
_PRINTING_CALLS = {"print", "pprint.pprint", "sys.stdout.write"}
_ENDLESS_ITERATORS = {"itertools.count", "itertools.cycle"}


def mutates(subject: Subject, parameter: str) -> bool:
    """Whether it changes the object that the parameter holds."""
    return any(_is_mutation(node, parameter) for node in ast.walk(subject.node))


def _is_mutation(node: ast.AST, variable: str) -> bool:
    match node:
        case (
            ast.Attribute(ctx=ast.Store() | ast.Del())
            | ast.Subscript(ctx=ast.Store() | ast.Del())
        ):
            return first_name(node) == variable
        case ast.AugAssign(target):
            return first_name(target) == variable
        case ast.Call(ast.Attribute(ast.Name("self"))) if variable == "self":
            return True  # the other method may change it
        case ast.Call(ast.Attribute(owner, method)) if first_name(owner) == variable:
            return bool(_MUTATING_METHOD.fullmatch(method))
        case ast.Call(function, [first, *_]) if first_name(first) == variable:
            return bool(_MUTATING_FUNCTION.fullmatch(last_name(function)))
    return False


def keeps_state(subject: Subject) -> bool:
    """Whether one call leaves something in the module for the next to find."""
    if subject.function is None:
        return False
    module_variables = free_names(subject.function) & subject.module.assignments.keys()
    # What a cache holds does not change a result.
    state = [name for name in module_variables if "cache" not in name.lower()]
    for node in ast.walk(subject.function):
        if isinstance(node, ast.Global):
            return True
        if any(_is_mutation(node, name) for name in state):
            return True
    return False


def prints(subject: Subject) -> bool:
    return not _PRINTING_CALLS.isdisjoint(_reachable_calls(subject))


def is_random(subject: Subject) -> bool:
    return any(_RANDOM_CALL.match(name) for name in _reachable_calls(subject))


def external_call(subject: Subject) -> str | None:
    """A call by which it reaches files, processes or the network."""
    for name in _reachable_calls(subject):
        if _EXTERNAL_CALL.match(name):
            return name
    return None


def raises(subject: Subject) -> bool:
    return any(contains(code, ast.Raise) for code in _reachable_code(subject))


def needs_keys(subject: Subject) -> bool:
    """Whether it looks up fixed keys, which a made-up dict would lack."""
    for code in _reachable_code(subject):
        for node in ast.walk(code):
            match node:
                case ast.Subscript(slice=ast.Constant(str())):
                    return True
    return False


def may_be_endless(subject: Subject) -> bool:
    if not subject.is_generator:
        return False
    if contains(subject.node, ast.While):
        return True
    return not _ENDLESS_ITERATORS.isdisjoint(_reachable_calls(subject))


def _reachable_calls(subject: Subject) -> list[str]:
    """The full name of each function that the reachable code calls."""
    names: list[str] = []
    for code in _reachable_code(subject):
        names += map(subject.module.full_name, _called_names(code))
    return names


def _reachable_code(subject: Subject) -> Iterator[ast.AST]:
    """Its code and its constructor's, and that of all they call in the same file."""
    unvisited = dict(subject.module.definitions)
    for name, member in (subject.owner or subject).members.items():
        unvisited[f"self.{name}"] = member.node
        unvisited[f"cls.{name}"] = member.node

    pending: list[ast.AST] = []
    if subject.function:
        pending.append(subject.function)
    if subject.owner and subject.owner.function:
        pending.append(subject.owner.function)

    while pending:
        code = pending.pop()
        yield code
        for name in _called_names(code):
            if name in unvisited:
                pending.append(unvisited.pop(name))


# Cached, since each example of each method may reach the whole of a large file.
@lru_cache(maxsize=4096)
def _called_names(code: ast.AST) -> list[str]:
    calls = [node for node in ast.walk(code) if isinstance(node, ast.Call)]
    return [ast.unparse(call.func) for call in calls]
