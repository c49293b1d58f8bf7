"""The two-player expert: solved pegging, discards valued over the whole deal, and endgame search.

Roles are numbered PONE = 0 and DEALER = 1 throughout, and a player's `need` is the number of points
that it still needs to win. Rebuild the tables with `python -m crib_agents.expert.build`.
"""
