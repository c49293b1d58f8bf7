"""The cache of compiled code, tried on a small package of its own."""

import gc
import os
import runpy

import numpy as np
import pytest
from numba.core.errors import TypingError

from crib_env.core.jit.cache import ENTRIES_KEPT
from crib_env.core.kernel import array_kernel, kernel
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


def load(folder, source):
    """A module's kernel `total`, made afresh, so that only the disk can serve it."""
    path = folder / "fresh.py"
    path.write_text(f"from crib_env.core.kernel import kernel\n{source}")
    return runpy.run_path(str(path), run_name=__name__)["total"]


@pytest.mark.parametrize(
    ("given", "result", "before", "after"),
    [
        ("import enum\nclass K(enum.IntEnum): A = {}", "K.A.value", "1", "2"),
        ("import enum\nA = enum.Enum('K', dict(A={})).A", "A.value", "1", "2"),
        ("from math import {} as f", "f(1.5)", "floor", "ceil"),
        ("from numpy import {} as f", "f(1, 2)", "minimum", "maximum"),
        ("TEXT = {}", "TEXT[0]", r"b'\1'", r"b'\2'"),
        ("Z = {}", "Z.imag", "1j", "2j"),
        ("import collections as c\nP = c.namedtuple('P', {})(1, 2)", "P.a", "'a b'", "'b a'"),
        ("T = {}", "len(T[0])", "((1,), (2, 3))", "((1, 2), (3,))"),
        ("T = {}", "T[0]", "(1, 23)", "(2, 3)"),
        ("@kernel\ndef f(n={}): return n", "f()", "1", "2"),
        ("def make(n): return kernel(lambda: n)\nf = make({})", "f()", "1", "2"),
    ],
)
def test_every_kind_of_constant_is_watched(tmp_path, given, result, before, after):
    for value, expected, hits in ((before, 1, 0), (after, 2, 0), (before, 1, 1)):
        total = load(tmp_path, f"{given.format(value)}\n@kernel\ndef total(): return {result}")
        assert (total(), total.stats.cache_hits.total()) == (expected, hits)


def test_old_entries_and_unfinished_ones_make_way(tmp_path):
    source = "@kernel\ndef total(): return {}"
    total = load(tmp_path, source.format(0))
    total()
    folder = tmp_path / total.stats.cache_path
    (first,) = folder.iterdir()
    for age in range(2 * ENTRIES_KEPT):
        stale = first.with_suffix(f".{age}.partial")
        stale.touch()
        os.utime(stale, (age, age))
    assert load(tmp_path, source.format(1))() == 1
    assert len(list(folder.iterdir())) == ENTRIES_KEPT and first.exists()


def test_a_kernel_may_call_itself_and_compiling_leaves_the_collector_on():
    assert (_fibonacci(10), gc.isenabled()) == (55, True)


@kernel
def _fibonacci(n):
    return n if n < 2 else _fibonacci(n - 1) + _fibonacci(n - 2)


POINT = np.dtype([("x", "i8")], align=True)


@pytest.mark.parametrize(
    "made", ["np.zeros(1, POINT)", "given.copy()", "given[np.arange(1)]", "np.ones(1).view(POINT)"]
)
def test_an_item_that_would_outlive_its_array_does_not_compile(made):
    names = {"np": np, "POINT": POINT, "__name__": __name__}
    exec(f"def dangling(given):\n item = {made}[0]\n item.x = 1", names)
    callee = array_kernel(names["dangling"])
    for compiled in (callee, array_kernel(lambda given: callee(given))):
        with pytest.raises(TypingError, match="dangling makes a structured array"):
            compiled(np.zeros(1, POINT))


@pytest.mark.parametrize("inner", [kernel, array_kernel])
@pytest.mark.parametrize("outer", [kernel, array_kernel])
def test_an_array_is_returned_only_to_a_kernel_of_the_same_kind(outer, inner):
    halves = inner(lambda numbers: (numbers[:1], numbers[1:]))
    second = outer(lambda numbers: halves(numbers)[1][0])
    if outer is inner:
        assert second(np.arange(2)) == 1
    else:
        with pytest.raises(TypingError, match="freed twice or never"):
            second(np.arange(2))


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


def test_a_constant_index_still_counts_from_the_end():
    corners = kernel(lambda table, row: (table[row, -1], table[-1, row], table[row, row:][-1]))
    assert corners(np.arange(9).reshape(3, 3), 1) == (5, 7, 5)
