"""Starting a command quickly."""

import gc
import sys
from importlib import import_module


def preload(module: str) -> None:
    """Import a large module, and keep the garbage collector off its objects from then on.

    Numba and torch make a million objects that never become garbage. Scanning them while they load,
    and again at exit, takes as long as loading them.
    """
    if module not in sys.modules:
        gc.disable()
        try:
            import_module(module)
        finally:
            gc.freeze()
            gc.enable()
