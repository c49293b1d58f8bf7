"""Numba intrinsics for processor instructions that Numba does not provide."""

from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

_CACHE_LINE = 64


@intrinsic  # type: ignore[untyped-decorator]
def put_eight_flags(context: Any, out: Any, at: Any, bits: Any) -> Any:
    """Write the low 8 `bits` as 0s and 1s to `out[at:at + 8]`, a contiguous bool or float array."""

    def generate(target: Any, builder: Any, _: Any, args: Any) -> Any:
        start = builder.gep(target.make_array(out)(target, builder, args[0]).data, [args[1]])
        byte = builder.trunc(args[2], ir.IntType(8))
        flags = builder.bitcast(byte, ir.VectorType(ir.IntType(1), 8))
        eight = ir.VectorType(target.get_data_type(out.dtype), 8)
        widen = builder.uitofp if isinstance(out.dtype, types.Float) else builder.zext
        builder.store(widen(flags, eight), builder.bitcast(start, eight.as_pointer()), align=1)

    return (types.void(out, types.int64, types.int64), generate) if out.is_c_contig else None


@intrinsic  # type: ignore[untyped-decorator]
def fetch_add(context: Any, counter: Any, amount: Any) -> Any:
    """Add to `counter[0]` atomically, and return its old value."""

    def generate(target: Any, builder: Any, _: Any, args: Any) -> Any:
        first = target.make_array(counter)(target, builder, args[0]).data
        return builder.atomic_rmw("add", first, args[1], "monotonic")

    return types.int64(counter, types.int64), generate


@intrinsic  # type: ignore[untyped-decorator]
def prefetch(context: Any, array: Any, row: Any, size: Any) -> Any:
    """Start loading the first `size` bytes of an array's row into the cache."""

    def generate(target: Any, builder: Any, _: Any, args: Any) -> Any:
        parts, number = target.make_array(array)(target, builder, args[0]), cgutils.int32_t
        offset = builder.mul(args[1], builder.extract_value(parts.strides, 0))
        start = cgutils.pointer_add(builder, parts.data, offset, cgutils.voidptr_t)
        kind = ir.FunctionType(ir.VoidType(), [start.type, number, number, number])
        hint = cgutils.get_or_insert_function(builder.module, kind, "llvm.prefetch.p0")
        for_reading, to_keep, of_data = number(0), number(3), number(1)
        first, line = args[2].type(0), args[2].type(_CACHE_LINE)
        with cgutils.for_range_slice(builder, first, args[2], line) as (at, _):
            builder.call(hint, [builder.gep(start, [at]), for_reading, to_keep, of_data])

    return types.void(array, types.int64, types.int64), generate
