"""Tournaments on duplicate deals.

A *block* is one sequence of deals played once in every seating, or one solitaire deck. A *chunk* is
a range of blocks for one pairing of agents, and a *round* is the same range for every pairing.

`run` drives the steps. `entrants` labels and loads the agents, and `schedule` lists the chunks.
`dispatch` hands each chunk to a worker, where `play` turns it into an outcome. The outcomes add up
to `counts`, which `checkpoint` saves. `summary` turns the counts into a `Result` by way of
`statistics`, and `output` writes that as text, CSV and HTML.
"""

from crib_agents.tournaments.run import tournament
from crib_agents.tournaments.statistics import Sprt
from crib_agents.tournaments.summary import Result

__all__ = ["Result", "Sprt", "tournament"]
