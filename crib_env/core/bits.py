"""Looping over the set bits of an integer in a kernel, as in `for card in set_bits(hand)`."""

from typing import Any

from numba import types
from numba.core import cgutils
from numba.core.imputils import RefType, iternext_impl
from numba.extending import intrinsic, lower_builtin, models, register_model


class _Bits(types.SimpleIteratorType):  # type: ignore[misc]
    """The Numba type of the `set_bits` iterator: a pointer to a mask of the bits still to visit."""


register_model(_Bits)(models.OpaqueModel)


@intrinsic  # type: ignore[untyped-decorator]
def set_bits(context: Any, bits: Any) -> Any:
    """Iterate over the positions of the bits that are set, from the lowest."""

    def generate(target: Any, builder: Any, _: Any, args: Any) -> Any:
        return builder.bitcast(cgutils.alloca_once_value(builder, args[0]), cgutils.voidptr_t)

    return _Bits("set_bits", types.int64)(types.int64), generate


# Editing this function does not invalidate the cache of compiled code, so clear that cache by hand.
@lower_builtin("iternext", _Bits)  # type: ignore[untyped-decorator]
@iternext_impl(RefType.UNTRACKED)  # type: ignore[untyped-decorator]
def _next_bit(target: Any, builder: Any, _: Any, args: Any, result: Any) -> None:
    remaining = builder.bitcast(args[0], target.get_value_type(types.int64).as_pointer())
    bits = builder.load(remaining)
    result.set_valid(cgutils.is_not_null(builder, bits))
    result.yield_(builder.cttz(bits, cgutils.false_bit))
    builder.store(builder.and_(bits, builder.sub(bits, bits.type(1))), remaining)
