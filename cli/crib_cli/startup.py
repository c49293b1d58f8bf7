"""Makes a command start and exit sooner, by sparing the garbage collector needless work."""

import gc
import sys
from importlib import import_module


def preload(module: str) -> None:
    """Import a large module, and keep the garbage collector off its objects from then on.

    Numba and torch make a great many objects that never become garbage. The collector would scan
    them repeatedly while they load, and again at exit, which slows every short command.
    """
    if module not in sys.modules:
        gc.disable()
        try:
            import_module(module)
        finally:
            gc.freeze()
            gc.enable()
