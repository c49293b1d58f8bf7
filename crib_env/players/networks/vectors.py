"""A vector of 64 floats that a kernel can keep in the processor's registers.

Numba keeps arrays in memory, so summing a matrix's rows loads and stores the total at every row.
LLVM fits this type to each processor: four registers with AVX-512, eight with AVX2, 16 on Arm.
`load` and `store` take a contiguous float32 array, and an index into its flattened form.
"""

from typing import Any

from llvmlite import ir
from numba import types
from numba.extending import intrinsic, models, register_model

LANES = 64
_FLOATS = ir.VectorType(ir.FloatType(), LANES)


class _Vector(types.Type):  # type: ignore[misc]
    """The vector's type in Numba."""


register_model(_Vector)(lambda manager, kind: models.PrimitiveModel(manager, kind, _FLOATS))
_VECTOR = _Vector("vector")


def _address(target: Any, builder: Any, kind: Any, array: Any, index: Any) -> Any:
    start = target.make_array(kind)(target, builder, array).data
    return builder.bitcast(builder.gep(start, [index]), _FLOATS.as_pointer())


def _in_every_lane(builder: Any, number: Any) -> Any:
    first = builder.insert_element(_FLOATS(ir.Undefined), number, ir.IntType(32)(0))
    return builder.shuffle_vector(first, first, ir.VectorType(ir.IntType(32), LANES)(None))


@intrinsic  # type: ignore[untyped-decorator]
def load(context: Any, array: Any, index: Any) -> Any:
    def generate(target: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.load(_address(target, builder, signature.args[0], *args), align=4)

    return _VECTOR(array, types.int64), generate


@intrinsic  # type: ignore[untyped-decorator]
def store(context: Any, array: Any, index: Any, vector: Any) -> Any:
    def generate(target: Any, builder: Any, signature: Any, args: Any) -> Any:
        builder.store(args[2], _address(target, builder, signature.args[0], *args[:2]), align=4)

    return types.none(array, types.int64, _VECTOR), generate


@intrinsic  # type: ignore[untyped-decorator]
def add_scaled(context: Any, total: Any, factor: Any, vector: Any) -> Any:
    """Return `total + factor * vector`, as a fused multiply-add where the processor has one."""

    def generate(_: Any, builder: Any, __: Any, args: Any) -> Any:
        product = builder.fmul(_in_every_lane(builder, args[1]), args[2], flags=["contract"])
        return builder.fadd(args[0], product, flags=["contract"])

    return _VECTOR(_VECTOR, types.float32, _VECTOR), generate


@intrinsic  # type: ignore[untyped-decorator]
def lanes_outside(context: Any, vector: Any, low: Any, high: Any) -> Any:
    """Return a bit mask of the vector's elements that are below `low`, above `high` or NaN."""

    def generate(_: Any, builder: Any, __: Any, args: Any) -> Any:
        below = builder.fcmp_unordered("<", args[0], _in_every_lane(builder, args[1]))
        above = builder.fcmp_unordered(">", args[0], _in_every_lane(builder, args[2]))
        return builder.bitcast(builder.or_(below, above), ir.IntType(LANES))

    return types.int64(_VECTOR, types.float32, types.float32), generate
