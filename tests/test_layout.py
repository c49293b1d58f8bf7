"""What import-linter cannot say about the tree."""

import ast
from graphlib import TopologicalSorter
from pathlib import Path

import pytest

grimp = pytest.importorskip("grimp")

ROOT = Path(__file__).parents[1]
ABOVE = [ROOT / "agents/crib_agents", ROOT / "training/crib_training", ROOT / "cli/crib_cli"]
PACKAGES = [ROOT / "crib_env", *ABOVE]


def named_modules(path, modules):
    """The modules that a file names in a string, as `import_module` and entry points take them.

    A name with a gap, such as f"crib_env.games.{name}", stands for each string in the file that
    fills the gap to make a module's name.
    """
    nodes = list(ast.walk(ast.parse(path.read_text(encoding="utf-8"))))
    texts = {n.value for n in nodes if isinstance(n, ast.Constant) and isinstance(n.value, str)}
    firsts = (n.values[0] for n in nodes if isinstance(n, ast.JoinedStr) and n.values)
    starts = {"", *(first.value for first in firsts if isinstance(first, ast.Constant))}
    names = {start + text.partition(":")[0] for start in starts for text in texts}
    return {name for name in names & modules if "." in name}


def imports_by_module():
    graph = grimp.build_graph(*(package.name for package in PACKAGES), cache_dir=None)
    imports = {}
    for package in PACKAGES:
        for path in package.rglob("*.py"):
            parts = path.relative_to(package.parent).with_suffix("").parts
            if (module := ".".join(parts).removesuffix(".__init__")) in graph.modules:
                named = named_modules(path, graph.modules) - {module}
                imports[module] = graph.find_modules_directly_imported_by(module) | named
    return imports


def test_no_modules_import_each_other_even_by_name():
    imports = imports_by_module()
    assert "crib_env.games.solitaire.grid" in imports["crib_env.games"]
    assert len(list(TopologicalSorter(imports).static_order())) > 100  # A cycle raises.
