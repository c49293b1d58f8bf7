"""The type annotation for NumPy arrays, and conversion from other frameworks' arrays."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]


def as_array(values: Any, dtype: Any = None) -> Array:
    """Return a C-ordered NumPy copy of any array, even a torch tensor with a gradient or on GPU."""
    if hasattr(values, "detach"):
        values = values.detach().cpu()
        # NumPy has no bfloat16, so if a `dtype` is given, convert the tensor to float64 first.
        values = (values if dtype is None else values.double()).numpy()
    return np.array(values, dtype, order="C")
