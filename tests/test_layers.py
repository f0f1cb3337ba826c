import ast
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


def imported_parts(path):
    for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
        if isinstance(node, ast.Import | ast.ImportFrom):
            prefix = f"{node.module}." if isinstance(node, ast.ImportFrom) else ""
            for package, *parts in ((prefix + alias.name).split(".") for alias in node.names):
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
