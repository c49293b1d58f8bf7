"""The expert of the pegging game, which plays an equilibrium of whichever deck it is given.

Rebuild the table for the full deck with `python -m crib_agents.pegging.expert.build`.
"""
