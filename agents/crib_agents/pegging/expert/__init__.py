"""The expert of the pegging game, which plays an equilibrium of whichever deck it is given.

Recompute the full deck's stored equilibrium with `python -m crib_agents.pegging.expert.build`.
"""
