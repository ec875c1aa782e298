import ast
import re
from collections import defaultdict
from graphlib import TopologicalSorter
from pathlib import Path

import pytest

import viewmatch

LAYERS = [
    "cli web",
    "service archive evaluation batch demo",
    "drawing",
    "gallery",
    "tracking",
    "recognition",
    "verification",
    "matching",
    "density",
    "features",
    "geometry",
    "image",
    "media",
]
DEPTH = {package: depth for depth, layer in enumerate(LAYERS) for package in layer.split()}


@pytest.mark.parametrize("package", DEPTH)
def test_imports_point_down_and_never_to_opencv(package):
    sources = "\n".join(path.read_text("utf-8") for path in (Path(viewmatch.__file__).parent / package).rglob("*.py"))
    imported = set(re.findall(r"(?:from|import) viewmatch\.(\w+)", sources))
    assert imported
    assert not {other for other in imported if DEPTH.get(other, len(LAYERS)) < DEPTH[package]}
    assert "import cv2" not in sources


def test_no_modules_import_each_other_in_a_circle():
    """Imports inside functions and for type checking count too. Python's own import of a parent package does not."""
    root = Path(viewmatch.__file__).parent
    modules = {
        ".".join(path.relative_to(root.parent).with_suffix("").parts).removesuffix(".__init__"): path
        for path in root.rglob("*.py")
    }

    def imported_by(path):
        for node in ast.walk(ast.parse(path.read_text("utf-8"))):
            if isinstance(node, ast.Import):
                yield from (alias.name for alias in node.names)
            elif isinstance(node, ast.ImportFrom):
                assert not node.level, f"{path} has a relative import"
                names = (f"{node.module}.{alias.name}" for alias in node.names)
                yield from (name if name in modules else node.module for name in names)

    graph = {module: modules.keys() & set(imported_by(path)) for module, path in modules.items()}
    order = list(TopologicalSorter(graph).static_order())  # A circle raises an error that names it.
    assert order.index("viewmatch.evaluation.metrics") < order.index("viewmatch.evaluation.report")


def type_names(tree):
    """The classes of a module, and its type aliases, which are the top-level variables in CamelCase."""
    yield from (node.name for node in ast.walk(tree) if isinstance(node, ast.ClassDef))
    for node in tree.body:
        if isinstance(node, ast.Assign | ast.AnnAssign) and "TypeVar(" not in ast.unparse(node):
            stored = (one.id for one in ast.walk(node) if isinstance(one, ast.Name) and isinstance(one.ctx, ast.Store))
            yield from (name for name in stored if re.match(r"_?[A-Z]\w*[a-z]", name))


def test_no_two_classes_or_type_aliases_have_one_name():
    root, modules = Path(viewmatch.__file__).parent, defaultdict(list)
    for path in root.rglob("*.py"):
        for name in type_names(ast.parse(path.read_text("utf-8"))):
            modules[name.lstrip("_")].append(str(path.relative_to(root)))
    assert {"Gallery", "Floats"} <= modules.keys()
    assert not {name: paths for name, paths in modules.items() if len(paths) > 1}
