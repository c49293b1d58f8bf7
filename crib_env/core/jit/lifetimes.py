"""Refuses to compile a kernel that could use an array after Numba has freed it.

Numba frees an array after its variable's last use, unless other references to it remain. But Numba
does not count an item of a structured array as a reference (it is a bare pointer), and a `@kernel`
counts no references at all. Bounds checks miss such a use after free, and so do most tests.
"""

from typing import Any

from numba.core import ir, types
from numba.core.errors import TypingError


def check_lifetimes(state: Any) -> None:
    """Raise if the function that Numba is compiling could use an array after it is freed."""
    for block in state.func_ir.blocks.values():
        for assignment in block.find_insts(ir.Assign):
            if fault := _fault(assignment, state.typemap, state.flags.nrt):
                raise TypingError(f"{state.func_id.func_qualname} {fault}", assignment.loc)


def _fault(assignment: Any, type_of: dict[str, Any], counts_references: bool) -> str | None:
    value, arrays = assignment.value, _arrays(type_of[assignment.target.name])
    if not (arrays and isinstance(value, ir.Expr)):
        return None
    # Indexing with an array makes a copy.
    may_be_new = value.op == "getitem" and _arrays(type_of[value.index.name])
    if value.op == "call":
        callee = type_of[value.func.name]
        may_be_new = not isinstance(callee, types.NamedTupleClass)
        is_kernel = isinstance(callee, types.Dispatcher)
        if is_kernel and callee.dispatcher.targetoptions.get("_nrt", True) != counts_references:
            return (
                "is returned an array by the other kind of kernel, so it would be freed twice or "
                "never; make both of them @array_kernel"
            )
    if counts_references and may_be_new and any(isinstance(a.dtype, types.Record) for a in arrays):
        return (
            "makes a structured array, which can be freed while an item of it is in use; "
            "make it in Python, and pass it as an argument"
        )
    return None


def _arrays(kind: Any) -> list[Any]:
    """Return the array types in a Numba type: the type itself, or those nested in its tuples."""
    if isinstance(kind, types.BaseTuple):
        return [array for item in kind for array in _arrays(item)]
    kind = kind.type if isinstance(kind, types.Optional) else kind
    return [kind] if isinstance(kind, types.Array) else []
