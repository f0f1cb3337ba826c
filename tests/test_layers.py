import ast
from graphlib import TopologicalSorter
from pathlib import Path

import sparring

LAYERS = [
    {"__main__"},
    {"cli"},
    {"__init__"},
    {"api", "estimator"},
    {"labelling"},
    {"text", "distillation"},
    {"pretraining"},
    {"supervised"},
    {"embedding", "exporting", "augmenting"},
    {"training"},
    {"reporting"},
    {"resolver"},
    {"analysis"},
    {"inference"},
    {"model"},
    {"tasks", "modalities"},
    {"views"},
    {"backbones", "losses"},
    {"devices"},
    {"runtime"},
    {"outputs"},
    {"reading"},
    {"data"},
    {"storage", "distributed", "progress", "options"},
    {"settings", "extras", "text_marks"},
    {"errors"},
]
DEPTH = {name: depth for depth, names in enumerate(LAYERS) for name in names}


def imported_names(path):
    for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
        if isinstance(node, ast.Import | ast.ImportFrom):
            prefix = f"{node.module}." if isinstance(node, ast.ImportFrom) else ""
            yield from (prefix + alias.name for alias in node.names)


def imported_parts(path):
    for package, *parts in (name.split(".") for name in imported_names(path)):
        if package == "sparring":
            yield parts[0] if parts else "__init__"


def test_imports_run_down_the_layers():
    root = Path(sparring.__file__).parent
    edges = {
        (path.relative_to(root).parts[0].removesuffix(".py"), part)
        for path in root.rglob("*.py")
        for part in imported_parts(path)
    }
    assert ("api", "training") in edges
    assert not [(user, used) for user, used in edges if user != used and DEPTH[used] <= DEPTH[user]]


def test_no_modules_import_each_other_in_a_circle():
    root = Path(sparring.__file__).parent
    paths = {
        ".".join(path.relative_to(root.parent).with_suffix("").parts).removesuffix(".__init__"): path
        for path in root.rglob("*.py")
    }
    used = {
        module: {name if name in paths else name.rpartition(".")[0] for name in imported_names(path)}
        for module, path in paths.items()
    }
    assert "sparring.data.files" in used["sparring.data.loading"]
    TopologicalSorter(used).prepare()
