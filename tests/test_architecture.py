"""The rules of CONTRIBUTING.md on what may know what."""

import ast
import graphlib
import re
from collections import Counter

import pytest

from evalharness.metrics import METRICS
from evalharness.terms import TRAITS
from tests.support import PROJECT, source_nodes

LAYERS = re.findall(r"(?m)^\| `(\w+)/` \|", (PROJECT / "CONTRIBUTING.md").read_text())
SOURCE = PROJECT / "src" / "evalharness"


def depth(package):
    return LAYERS.index(package) if package in LAYERS else len(LAYERS)


def imported_packages(file):
    for node in source_nodes(file):
        if isinstance(node, ast.Import | ast.ImportFrom):
            prefix = f"{node.module}." if isinstance(node, ast.ImportFrom) else ""
            names = ((prefix + alias.name).split(".") for alias in node.names)
            yield from (
                name[1] for name in names if name[0] == "evalharness" and len(name) > 1
            )


def test_imports_point_down():
    assert {folder.parent.name for folder in SOURCE.glob("*/__init__.py")} == set(
        LAYERS
    )
    upward = [
        f"{file.relative_to(SOURCE)} imports {package}"
        for file in SOURCE.rglob("*.py")
        for package in imported_packages(file)
        if depth(package) < depth(file.relative_to(SOURCE).parts[0])
        and file.name != "__main__.py"
    ]
    assert upward == []


def module_name(file):
    parts = file.relative_to(SOURCE.parent).with_suffix("").parts
    return ".".join(parts).removesuffix(".__init__")


MODULES = {module_name(file): file for file in SOURCE.rglob("*.py")}


def our_imports(file):
    """Wherever they stand: in a function, or under TYPE_CHECKING."""
    for node in source_nodes(file):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            for alias in node.names:
                submodule = f"{node.module}.{alias.name}"
                yield submodule if submodule in MODULES else node.module


def test_there_is_no_import_cycle():
    graph = {name: MODULES.keys() & our_imports(file) for name, file in MODULES.items()}
    order = list(graphlib.TopologicalSorter(graph).static_order())  # names any cycle
    assert order.index("evalharness.findings") < order.index("evalharness.system.git")


def test_few_imports_stand_inside_functions():
    """Only a heavy library, a whole command, or what a clean hook does without."""
    places = {
        f"{name}:{node.lineno}"
        for name, file in MODULES.items()
        for function in source_nodes(file)
        if isinstance(function, ast.FunctionDef | ast.AsyncFunctionDef)
        for node in ast.walk(function)
        if isinstance(node, ast.Import | ast.ImportFrom)
    }
    assert 0 < len(places) <= 30, "\n".join(sorted(places))


KIND_CLASSES = {
    "RetrievalSuite",
    "ScenarioSuite",
    "Query",
    "Scenario",
    "Queries",
    "Scenarios",
}


def knowledge_of_kinds_and_metrics(nodes):
    """Each place that names a kind or a metric, or tests which kind it has."""
    for node in nodes:
        match node:
            case ast.Constant(value=str(text)) if text in (*TRAITS, *METRICS):
                yield node.lineno
            case ast.Compare(left=ast.Attribute(attr="kind")):
                yield node.lineno
            case ast.Call(func=ast.Name(id="isinstance"), args=[_, classes]):
                if KIND_CLASSES & set(re.findall(r"\w+", ast.unparse(classes))):
                    yield node.lineno


@pytest.mark.parametrize(
    "source",
    ["x = 'retrieval'", "s['top1']", "a.kind == b", "isinstance(a, Query | int)"],
)
def test_such_knowledge_is_seen(source):
    assert list(knowledge_of_kinds_and_metrics(ast.walk(ast.parse(source)))) == [1]


@pytest.mark.parametrize("package", ["execute", "gate", "plan", "compare", "report"])
def test_the_pipeline_knows_no_kind_and_no_metric(package):
    places = [
        f"{file.name}:{line}"
        for file in (SOURCE / package).rglob("*.py")
        for line in knowledge_of_kinds_and_metrics(source_nodes(file))
    ]
    assert places == []


def type_names(file):
    """Its classes, and its aliases: names such as `Verdict` that are assigned."""
    for node in source_nodes(file)[0].body:
        match node:
            case ast.ClassDef(name=name):
                yield name
            case ast.Assign(targets=[ast.Name(id=name)]) if re.match(
                "_?[A-Z][a-z]", name
            ):
                yield name


def test_no_type_name_is_defined_twice():
    names = Counter(
        name.lstrip("_") for file in SOURCE.rglob("*.py") for name in type_names(file)
    )
    assert [name for name, times in names.items() if times > 1] == []


def modules_imported_by(module):
    """Wherever the import stands in the file. Ours are followed."""
    found, pending = set(), [module]
    while pending:
        path = SOURCE.parent.joinpath(*pending.pop().split("."))
        file = path / "__init__.py" if path.is_dir() else path.with_suffix(".py")
        if not file.exists():
            continue
        for node in source_nodes(file):
            names = set()
            if isinstance(node, ast.Import):
                names = {alias.name for alias in node.names}
            elif isinstance(node, ast.ImportFrom):
                names = {node.module, *(f"{node.module}.{a.name}" for a in node.names)}
            pending += names - found
            found |= names
    return found


def test_the_gate_imports_nothing_that_runs_code_or_touches_the_disk():
    harmless = """collections dataclasses difflib fnmatch functools importlib itertools
        json math random re shlex statistics typing evalharness"""
    for file in (SOURCE / "gate").glob("*.py"):
        imported = modules_imported_by(f"evalharness.gate.{file.stem}")
        assert {name.split(".")[0] for name in imported} <= set(harmless.split()), file
    assert "subprocess" in modules_imported_by("evalharness.execute.scheduler")
