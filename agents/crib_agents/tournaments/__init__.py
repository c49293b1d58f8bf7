"""Tournaments on duplicate deals.

A *block* is one sequence of deals played in every seating, or one solitaire deck. A *chunk* is a
run of blocks for one line-up of agents, and a *round* is the same run for every line-up.

`run` drives the steps, and data passes through them in this order:

1. `entrants` gives each agent a label and loads it.
2. `schedule` lists the line-ups and their chunks.
3. `backends` hands each chunk to a worker, where `play` turns it into an outcome.
4. `stats` adds outcomes up into counts, which `checkpoint` saves.
5. `summary` turns the counts into the `figures` of a `Result`.
6. `output` writes those as text, CSV and HTML.
"""

from crib_agents.tournaments.results import Result
from crib_agents.tournaments.run import tournament
from crib_agents.tournaments.stats.sprt import Sprt

__all__ = ["Result", "Sprt", "tournament"]
