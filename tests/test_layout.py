"""No module imports itself in a circle, and one package knows of Numba."""

import ast
from graphlib import TopologicalSorter
from pathlib import Path

import foldwise

ROOT = Path(foldwise.__file__).parent
SOURCES = {
    ".".join(path.relative_to(ROOT.parent).with_suffix("").parts): path.read_text(encoding="utf-8")
    for path in ROOT.rglob("*.py")
}


def imported(source):
    """Yield what a module imports, lazily or inside a function too."""
    for node in ast.walk(ast.parse(source)):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            yield from (node.module, *(f"{node.module}.{alias.name}" for alias in node.names))


IMPORTS = {name: set(imported(source)) for name, source in SOURCES.items()}


def test_there_is_no_import_circle():
    order = TopologicalSorter(
        {name: needs & SOURCES.keys() for name, needs in IMPORTS.items()}
    ).static_order()
    assert set(order) == SOURCES.keys()


def test_only_one_package_uses_numba_directly():
    users = {
        name for name, needs in IMPORTS.items() if any(n.startswith(("numba", "llvmlite")) for n in needs)
    }
    users |= {name for name, source in SOURCES.items() if "_nrt" in source}
    assert users == {"foldwise._numba.jit", "foldwise._numba.simd"}
