"""The two-player expert: solved pegging, discards that see the whole deal, and an endgame.

Roles are numbered PONE = 0 and DEALER = 1 throughout, and a player's `need` is the number of points
that it still needs to win. Rebuild the tables with `python -m crib_agents.expert.build`.
"""
