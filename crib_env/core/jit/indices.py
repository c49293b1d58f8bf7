"""Makes the indices in a `@kernel` unsigned, which speeds the games up by about 7%.

Numba tests every signed index for being negative, so that it can count from the end as NumPy does.
In a kernel, only a constant index counts from the end, such as the -1 of `array[row, -1]`. Any
other negative index is out of bounds.
"""

from typing import Any

from numba.core import ir, types


def make_indices_unsigned(call_types: dict[Any, Any], type_of: dict[str, Any]) -> None:
    """Make the index unsigned in the signature that Numba inferred for each array access."""
    for node, signature in list(call_types.items()):
        is_indexing = isinstance(node, ir.SetItem) or getattr(node, "op", None) == "getitem"
        if is_indexing and isinstance(signature.args[0], types.Array):
            array, _, *value = call_types.pop(node).args
            index = _unsigned(type_of[node.index.name])
            call_types[node] = signature.replace(args=(array, index, *value))


def _unsigned(index: Any) -> Any:
    if isinstance(index, types.BaseTuple):
        return types.BaseTuple.from_types([_unsigned(part) for part in index])
    if isinstance(index, types.Integer):
        return types.intp if getattr(index, "literal_value", 0) < 0 else types.uintp
    return types.unliteral(index)
