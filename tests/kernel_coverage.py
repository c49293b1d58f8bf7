"""A pytest plugin, `-p kernel_coverage`, that fails the run unless every kernel was executed.

Each kernel is compiled with one more instruction, which sets a flag, so inlined ones count too.
"""

import ast
import ctypes
import inspect
import os
from pathlib import Path

ROOT = Path(__file__).parents[1]
# Flagged code must not reach the ordinary cache. Numba reads this when it is imported.
os.environ["NUMBA_CACHE_DIR"] = os.getenv("NUMBA_CACHE_DIR", str(ROOT / ".venv")) + "/coverage"

import llvmlite.binding  # noqa: E402
import pytest  # noqa: E402
from llvmlite import ir  # noqa: E402
from numba.core.lowering import Lower  # noqa: E402

from crib_env.core import kernel  # noqa: E402

PACKAGES = "crib_env", "agents/crib_agents", "training/crib_training", "cli/crib_cli"
DECORATORS = "kernel", "array_kernel", "outlined_kernel"
flags = {}
"""By each kernel's name, a byte that it sets when it runs."""
lines_run = set()
"""The file and line of each use of a decorator so far."""


def name_of(function):
    return f"{function.__module__}:{function.__code__.co_qualname}"


def compile_with_flag(function, compile=kernel._compile, **options):
    caller = inspect.currentframe().f_back.f_back
    lines_run.add((Path(caller.f_code.co_filename), caller.f_lineno))
    flag = flags.setdefault(name_of(function), ctypes.c_bool())
    llvmlite.binding.add_symbol(name_of(function), ctypes.addressof(flag))
    return compile(function, **options)


def set_flag_on_entry(lower, pre_lower=Lower.pre_lower):
    pre_lower(lower)
    function, byte = lower.func_ir.func_id.func, ir.IntType(8)
    if (name := name_of(function)) in flags:
        lower.builder.store(byte(1), ir.GlobalVariable(lower.module, byte, name))


kernel._compile, Lower.pre_lower = compile_with_flag, set_flag_on_entry


def missed():
    """The kernels that did not run, and the lines whose kernels were never even made."""
    yield from (name for name, flag in flags.items() if not flag.value)
    for path in (path for package in PACKAGES for path in (ROOT / package).rglob("*.py")):
        text = path.read_text("utf-8")
        for node in ast.walk(ast.parse(text)) if kernel.__name__ in text else ():
            is_decorator = isinstance(node, ast.Name) and node.id in DECORATORS
            if is_decorator and (path, node.lineno) not in lines_run:
                yield f"{path.relative_to(ROOT)}:{node.lineno}"


def pytest_sessionfinish(session):
    if gaps := list(missed()):
        session.exitstatus = pytest.ExitCode.TESTS_FAILED
        print("\nNo test ran these kernels; add one to tests/test_kernels.py:", *gaps, sep="\n  ")
    else:
        print(f"\nAll {len(flags)} kernels ran.")
