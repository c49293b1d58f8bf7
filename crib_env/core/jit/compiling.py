"""Cuts the work of Numba's compiler, which halves the wait on a first start.

Numba compiles each callee to optimised machine code, once for each literal argument that it gets,
and then does it all again inside every caller. Here a callee is compiled once, and only to LLVM IR.
Only the functions that Python calls directly are compiled on to machine code.
"""

import copy
import gc
from functools import cache, cached_property
from types import FunctionType
from typing import Any

import llvmlite.binding as llvm
from numba.core import types
from numba.core.codegen import JITCodeLibrary
from numba.core.compiler import CompilerBase, DefaultPassBuilder
from numba.core.compiler_machinery import FunctionPass, register_pass
from numba.core.registry import CPUDispatcher
from numba.core.typed_passes import NoPythonSupportedFeatureValidation

from crib_env.core.jit.indices import make_indices_unsigned
from crib_env.core.jit.lifetimes import check_lifetimes


@register_pass(mutates_CFG=False, analysis_only=False)
class _KernelRules(FunctionPass):  # type: ignore[misc]
    """Refuses code that could use a freed array, and makes a `@kernel`'s indices unsigned."""

    _name = "crib_env_kernel_rules"

    def __init__(self) -> None:  # Numba declares this method abstract.
        super().__init__()

    def run_pass(self, state: Any) -> bool:
        check_lifetimes(state)
        if not state.flags.nrt:
            make_indices_unsigned(state.calltypes, state.typemap)
        return True


class KernelCompiler(CompilerBase):  # type: ignore[misc]
    """Numba's usual compiler, with our own pass added just before machine code is generated."""

    def define_pipelines(self) -> list[Any]:
        passes = DefaultPassBuilder.define_nopython_pipeline(self.state)
        passes.add_pass_after(_KernelRules, NoPythonSupportedFeatureValidation)
        passes.finalize()
        return [passes]


class Kernel(CPUDispatcher):  # type: ignore[misc]
    """The Numba dispatcher that Python calls. Calls from other kernels use `_callee` instead."""

    def compile(self, signature: Any) -> Any:
        # Pause garbage collection, which would take a sixth of the compiler's time.
        collecting = gc.isenabled()
        gc.disable()
        try:
            return super().compile(signature)
        finally:
            if collecting:
                gc.enable()

    @property
    def _numba_type_(self) -> Any:
        """The Numba type that this function has when another kernel calls it."""
        return types.Dispatcher(self._callee)

    @cached_property
    def _callee(self) -> "_Callee":
        # Numba rejects a call to a function that it is still compiling. A copy allows recursion.
        own = self.py_func
        twin = FunctionType(own.__code__, own.__globals__, None, own.__defaults__, own.__closure__)
        twin.__qualname__ = own.__qualname__
        return _Callee(twin, {}, self.targetoptions, pipeline_class=_CalleeCompiler)


class _Callee(CPUDispatcher):  # type: ignore[misc]
    def get_call_template(self, args: Any, kws: Any) -> Any:
        return super().get_call_template(tuple(map(types.unliteral, args)), kws)

    def fold_argument_types(self, args: Any, kws: Any) -> Any:
        return super().fold_argument_types(tuple(map(types.unliteral, args)), kws)


class _CalleeCompiler(KernelCompiler):
    def compile_extra(self, function: Any) -> Any:
        state = self.state
        state.flags.no_compile = state.flags.no_cpython_wrapper = True
        state.typingctx = _remembering(state.typingctx)
        state.library = _CalleeLibrary(state.targetctx.codegen(), function.__qualname__)
        compiled = super().compile_extra(function)
        # Numba looks functions up by entry point. A callee has none, so make a unique dummy.
        entry_point = object().__dir__
        state.targetctx.insert_user_function(entry_point, compiled.fndesc, [compiled.library])
        return compiled._replace(entry_point=entry_point)


class _CalleeLibrary(JITCodeLibrary):  # type: ignore[misc]
    def _optimize_functions(self, module: Any) -> None:
        """Run only the passes that put variables in registers, so callers have less to inline."""
        module.data_layout = self._codegen._data_layout
        passes = llvm.create_new_module_pass_manager()
        passes.add_sroa_pass()
        passes.add_simplify_cfg_pass()
        passes.run(
            module,
            llvm.create_pass_builder(self._codegen._tm, llvm.create_pipeline_tuning_options()),
        )

    def _optimize_final_module(self) -> None:
        pass

    def _finalize_final_module(self) -> None:
        self._finalized = True


@cache
def _remembering(context: Any) -> Any:
    """Return a copy of a Numba typing context that caches the types of operations on numbers."""
    remembered = cache(lambda function, args: context.resolve_function_type(function, args, {}))

    def resolve(function: Any, args: Any, kws: Any) -> Any:
        on_numbers = all(isinstance(arg, types.Number | types.Boolean) for arg in args)
        if on_numbers and not kws and isinstance(function, types.Function):
            return remembered(function, tuple(args))
        return context.resolve_function_type(function, args, kws)

    twin = copy.copy(context)
    twin.resolve_function_type = resolve
    return twin
