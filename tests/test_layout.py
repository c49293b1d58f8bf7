"""What import-linter cannot say about the tree."""

import ast
from collections import Counter
from graphlib import TopologicalSorter
from pathlib import Path

import grimp

from crib_env import engine

ROOT = Path(__file__).parents[1]
ABOVE = [ROOT / "agents/crib_agents", ROOT / "training/crib_training", ROOT / "cli/crib_cli"]
PACKAGES = [ROOT / "crib_env", *ABOVE]


def test_no_modules_import_each_other():
    graph = grimp.build_graph(*(package.name for package in PACKAGES), cache_dir=None)
    imports = {module: graph.find_modules_directly_imported_by(module) for module in graph.modules}
    assert len(list(TopologicalSorter(imports).static_order())) > 100  # A cycle raises.


def test_no_folder_is_a_long_flat_list():
    modules = (path for package in PACKAGES for path in package.rglob("[!_]*.py"))
    assert max(Counter(path.parent for path in modules).values()) <= 13


def test_the_engine_declares_just_what_the_packages_above_use():
    used = {
        alias.name
        for package in ABOVE
        for path in package.rglob("*.py")
        for node in ast.walk(ast.parse(path.read_text(encoding="utf-8")))
        if isinstance(node, ast.ImportFrom) and node.module == "crib_env.engine"
        for alias in node.names
    }
    assert used == set(engine.__all__)
