"""The cache of compiled code, tried on a small package of its own."""

import os

import pytest

from env_kit import run_python

CALLER = """
from crib_env.core.kernel import kernel
from far import numbers
from far.callee import bonus

@kernel
def total():
    return numbers.BASE + bonus()
"""
CALLEE = """
import numba
from far.table import TABLE

@numba.njit
def bonus():
    return TABLE[{}]
"""
TABLE = "import numpy\nTABLE = numpy.array([0, 1, {}])"


@pytest.fixture
def project(tmp_path):
    for folder in ("far", "rules"):
        (tmp_path / folder).mkdir()
    (tmp_path / "far/numbers.py").write_text("BASE = 10")
    (tmp_path / "far/table.py").write_text(TABLE.format(2))
    (tmp_path / "far/callee.py").write_text(CALLEE.format(1))
    (tmp_path / "rules/caller.py").write_text(CALLER)
    return tmp_path


def run(project, **variables):
    """The total, and how many times the process said that it was compiling."""
    inherited = {name: text for name, text in os.environ.items() if not name.startswith("NUMBA")}
    done = run_python(
        "from rules.caller import total; print(total())",
        cwd=project,
        env=inherited | {"PYTHONDONTWRITEBYTECODE": "1", **variables},
    )
    return int(done.stdout), done.stderr.count("compiling")


def test_cached_code_is_served_until_a_callee_or_a_constant_changes(project):
    assert run(project) == (11, 1)
    assert run(project) == (11, 0)
    (project / "far/callee.py").write_text(CALLEE.format(2))
    assert run(project) == (12, 1)
    (project / "far/numbers.py").write_text("BASE = 20")
    assert run(project) == (22, 1)
    (project / "far/table.py").write_text(TABLE.format(3))
    assert run(project) == (23, 1)
    (project / "far/numbers.py").write_text("BASE = 20\nUNUSED = 1")
    assert run(project) == (23, 0)


def test_a_damaged_cache_is_rebuilt(project):
    run(project)
    (entry,) = project.rglob("*.nbc")
    whole = entry.read_bytes()
    for damaged in (b"", whole[:-100], whole[:500] + bytes(100) + whole[600:]):
        entry.write_bytes(damaged)
        assert run(project) == (11, 1)
    assert run(project) == (11, 0)


def test_where_no_folder_is_writable_it_compiles_without_a_cache(project):
    # A file in each folder's place stops even root, which permissions do not.
    blocked = project / "rules/__pycache__"
    blocked.touch()
    assert run(project, HOME=str(blocked), XDG_CACHE_HOME=str(blocked)) == (11, 1)
    assert not list(project.rglob("*.nbc"))
