"""What import-linter cannot say about the tree."""

from collections import Counter
from graphlib import TopologicalSorter
from pathlib import Path

import grimp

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
