"""Tournaments on duplicate deals.

A *block* is one sequence of deals played in every seating, or one solitaire deck. A *chunk* is a
run of blocks for one line-up of agents, and a *round* is the same run for every line-up.
`playing` turns a chunk into an outcome, `counting` adds outcomes up, `summary` turns the counts
into a `Result` with the help of `statistics`, and `tables` and `report` print that.
"""

from crib_agents.tournaments.results import Result
from crib_agents.tournaments.run import tournament
from crib_agents.tournaments.stats.sprt import Sprt

__all__ = ["Result", "Sprt", "tournament"]
