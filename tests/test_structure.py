"""Imports point down, only `ledger` touches the extension, and private names stay private."""

import ast
import re
from collections import namedtuple
from graphlib import TopologicalSorter
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
PACKAGE = ROOT / "python" / "rankledger"

# From the top. Those on one line do not import each other.
LAYERS = [
    "__main__",
    "cli",
    "eval doctor __init__",
    "integrations",
    "api",
    "harness",
    "plan",
    "transfer archive project",
    "runs",
    "remembering",
    "injected masking",
    "models",
    "wire",
    "ledger",
    "embed _core",
    "messages entries quoting errors hub",
]
CORE_LAYERS = ["bindings", "engine", "plan review", "rank", "store embed", "text"]


def depths(layers):
    return {name: depth for depth, line in enumerate(layers) for name in line.split()}


def name_of(path):
    return ".".join(path.relative_to(PACKAGE).with_suffix("").parts)


TREES = {name_of(path): ast.parse(path.read_bytes()) for path in PACKAGE.rglob("*.py")}


def package(module):
    return module.partition(".")[0]


def imports(module):
    """Yields (module, name) for each import within the package, also those made in functions."""
    for node in ast.walk(TREES[module]):
        if isinstance(node, ast.ImportFrom) and node.level:
            parts = [*module.split(".")[: -node.level], *filter(None, [node.module])]
            for alias in node.names:
                inner = ".".join([*parts, alias.name])
                found = [
                    inner,
                    f"{inner}.__init__",
                    ".".join(parts),
                    ".".join([*parts, "__init__"]),
                ]
                is_core = package(inner) == "_core"
                yield "_core" if is_core else next(m for m in found if m in TREES), alias.name


def test_imports_point_down():
    depth = depths(LAYERS)
    upward = {
        (module, target)
        for module in TREES
        for target, _ in imports(module)
        if package(target) != package(module) and depth[package(target)] <= depth[package(module)]
    }
    assert not upward
    assert not [
        m for m in TREES if re.search(r"^\s*(from|import) rankledger", ast.unparse(TREES[m]), re.M)
    ]


def test_only_the_ledger_touches_the_extension():
    users = {package(m) for m in TREES if any(target == "_core" for target, _ in imports(m))}
    assert users == {"ledger"}


def test_no_modules_import_each_other():
    graph = {module: {target for target, _ in imports(module)} - {module} for module in TREES}
    assert len(list(TopologicalSorter(graph).static_order())) == len(TREES) + 1  # or it raises


def private_attributes(tree, *, defined):
    for node in ast.walk(tree):
        if isinstance(node, ast.Attribute):
            own = isinstance(node.value, ast.Name) and node.value.id in ("self", "cls")
            name = node.attr if own == defined else ""
        elif defined and isinstance(node, ast.FunctionDef | ast.AnnAssign):
            name = getattr(node, "name", None) or getattr(node.target, "id", "")
        else:
            continue
        if re.fullmatch(r"_[^_].*", name) and not hasattr(namedtuple("Any", ""), name):
            yield name


def test_no_package_uses_anothers_private_names():
    owners = {}
    for module, tree in TREES.items():
        for name in private_attributes(tree, defined=True):
            owners.setdefault(name, set()).add(package(module))
    reached = {
        (module, name)
        for module, tree in TREES.items()
        for name in private_attributes(tree, defined=False)
        if package(module) not in owners.get(name, {package(module)})
    }
    imported = {
        (module, name)
        for module in TREES
        for target, name in imports(module)
        if name.startswith("_") and name != "_core" and package(target) != package(module)
    }
    assert not reached | imported


def test_the_cores_includes_point_down():
    depth = depths(CORE_LAYERS)
    sources = {path: path.read_text() for path in (ROOT / "csrc").glob("*/*")}
    upward = {
        (path.name, folder)
        for path, text in sources.items()
        for folder in re.findall(r'#include "(\w+)/', text)
        if folder != path.parent.name and depth[folder] <= depth[path.parent.name]
    }
    assert not upward
    assert {path.parent.name for path, text in sources.items() if "<pybind11/" in text} == {
        "bindings"
    }
