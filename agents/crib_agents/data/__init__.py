"""The tables that ship with the package, as compressed NumPy archives without pickle."""

from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from crib_env.storage.files import atomic_write

DATA = Path(__file__).parent


def read_tables(path: Path, *names: str) -> dict[str, NDArray[np.generic]]:
    """Read the named arrays from an .npz file, or all of its arrays if no name is given."""
    with np.load(path, allow_pickle=False) as archive:
        return {name: archive[name] for name in names or archive}


def write_tables(path: Path, tables: dict[str, NDArray[np.generic]]) -> None:
    with atomic_write(path) as file:
        np.savez_compressed(file, allow_pickle=False, **tables)
