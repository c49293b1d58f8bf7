"""Tournaments on duplicate deals.

A *block* is one sequence of deals played in every seating, or one solitaire deck. A *chunk* is a
range of blocks for one line-up of agents, and a *round* is the same range for every line-up.

`run` drives the steps. `entrants` labels and loads the agents, and `schedule` lists the chunks.
`dispatch` hands each chunk to a worker, where `play` turns it into an outcome. `stats` adds the
outcomes into counts, which `checkpoint` saves. `summary` turns the counts into a `Result`, and
`output` writes that as text, CSV and HTML.
"""

from crib_agents.tournaments.results import Result
from crib_agents.tournaments.run import tournament
from crib_agents.tournaments.stats.sprt import Sprt

__all__ = ["Result", "Sprt", "tournament"]
