"""The cache of compiled code, tried on a small package of its own."""

import os
import shutil

import pytest

from crib_env.core import kernel
from env_kit import run_python

CALLER = """
from core.kernel import kernel
from core.numbers import BASE
from rules.callee import bonus

@kernel
def total():
    return BASE + bonus()
"""
CALLEE = "from core.kernel import kernel\n\n@kernel\ndef bonus():\n    return {}\n"


@pytest.fixture
def project(tmp_path):
    for folder in ("core", "rules"):
        (tmp_path / folder).mkdir()
    shutil.copy(kernel.__file__, tmp_path / "core")
    (tmp_path / "core/numbers.py").write_text("BASE = 10")
    (tmp_path / "rules/caller.py").write_text(CALLER)
    (tmp_path / "rules/callee.py").write_text(CALLEE.format(1))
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
    (project / "rules/callee.py").write_text(CALLEE.format(2))
    assert run(project) == (12, 1)
    (project / "core/numbers.py").write_text("BASE = 20")
    assert run(project) == (22, 1)


def test_where_no_folder_is_writable_it_compiles_without_a_cache(project):
    # A file in each folder's place stops even root, which permissions do not.
    blocked = project / "rules/__pycache__"
    blocked.touch()
    assert run(project, HOME=str(blocked), XDG_CACHE_HOME=str(blocked)) == (11, 1)
    assert not list(project.rglob("*.nbi"))
