"""The package's modules import one another in one direction only."""

import ast
import subprocess
import sys
from graphlib import TopologicalSorter
from pathlib import Path

import riata

ROOT = Path(riata.__file__).parent

# A module may import from its own layer, and from those before it.
LAYERS = [
    "_core",
    "_support",
    "_data",
    "families",
    "_scoring",
    "_plots",
    "_results",
    "_engine",
    "_dask",
    "_door",
    "_api",
    "_saving",
    "sklearn",
    "__init__",
]
MODULES = {
    path.relative_to(ROOT).with_suffix("").parts: ast.parse(path.read_text(encoding="utf-8"))
    for path in ROOT.rglob("*.py")
}


def statements(node, with_annotations):
    """All the nodes, inside functions too, but perhaps not those under `if TYPE_CHECKING`."""
    yield node
    is_for_types = isinstance(node, ast.If) and ast.unparse(node.test) == "TYPE_CHECKING"
    if with_annotations or not is_for_types:
        for child in ast.iter_child_nodes(node):
            yield from statements(child, with_annotations)


def imports_of(module):
    # Only the plots may name, for their annotations, what lies above them.
    for node in statements(MODULES[module], with_annotations=module[0] != "_plots"):
        if isinstance(node, ast.ImportFrom) and node.level:
            base = (*module[: -node.level], *(node.module.split(".") if node.module else ()))
            for alias in node.names:
                named = (*base, alias.name)
                options = [named, (*named, "__init__"), base, (*base, "__init__")]
                found = next((option for option in options if option in MODULES), None)
                if found not in (None, module):  # What is not found is a compiled module.
                    yield found


GRAPH = {module: set(imports_of(module)) for module in MODULES}
EDGES = [(module, imported) for module in GRAPH for imported in GRAPH[module]]


def test_the_graph_has_the_imports_inside_functions():
    assert (("_door",), ("_dask", "source")) in EDGES


def test_no_modules_import_each_other_in_a_circle():
    TopologicalSorter(GRAPH).prepare()


def test_no_module_imports_from_a_later_layer():
    assert [(a, b) for a, b in EDGES if LAYERS.index(a[0]) < LAYERS.index(b[0])] == []


def test_only_the_door_imports_the_dask_adapter():
    assert {a[0] for a, b in EDGES if b[0] == "_dask"} == {"_dask", "_door"}


def test_fits_to_arrays_never_import_the_dask_adapter():
    code = """
import pickle, sys
import numpy as np
import riata

X = np.random.default_rng(0).normal(size=(60, 4))
y = X[:, 0] + X[::-1, 1]
pickle.dumps(riata.cv_path(X, y > 0, family="binomial"))
riata.fit_path(X, y).at(0.01).refit(X, y).predict(X)
for name in ("fit_glm", "fit_ridge", "best_subsets", "best_model", "stepwise"):
    getattr(riata, name)(X, y)
print([name for name in sys.modules if name.startswith(("riata._dask", "dask"))])
"""
    done = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True)
    assert done.stdout.strip() == "[]"
