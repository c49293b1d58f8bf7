"""Measures how much each decision loses against the best known move, for agents or saved games."""

import lazy_loader

# The public names are in __init__.pyi. They load on use, so that `crib score` needs no Numba.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
