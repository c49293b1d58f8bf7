"""Rebuilds the learned tables: `python -m crib_agents.solitaires.build [FOLDER]`."""

import sys
from functools import partial
from pathlib import Path

import numpy as np
from rich.console import Console
from rich.progress import track

from crib_agents.data import DATA, write_tables
from crib_agents.solitaires.planning import planner
from crib_agents.solitaires.players import GridExpert, LearnedExpert, SquaresExpert
from crib_agents.solitaires.weights import Weights
from crib_env.core.rng import derive
from crib_env.engine import stream_key
from crib_env.games import make_rules

GAMES = {SquaresExpert: 3_000_000, GridExpert: 2_000_000}
EXPLORE = {SquaresExpert: 0.5, GridExpert: 0.1}
"""The share of random moves in training. Without them, positions that the expert avoids are valued
far too low, and analysis overstates the losses of players who reach those positions."""
_CHUNK = 1000
_RATES = 0.03, 0.0005


def learn(expert: type[LearnedExpert], games: int) -> Weights:
    """Train an expert's weights by TD(0), with a learning rate that decays geometrically."""
    weights, records = Weights.optimistic(), make_rules(expert.env).new_states(2)
    key, console = stream_key(0, "tables"), Console(stderr=True)
    rates = track(np.geomspace(*_RATES, games // _CHUNK), expert.env, console=console)
    play = partial(planner(expert.game).learn, weights, records)
    for chunk, rate in enumerate(rates):
        play(derive(key, chunk), _CHUNK, rate, EXPLORE[expert])
    score = play(derive(key, games), 10 * _CHUNK, 0.0, 0.0)
    console.print(f"Mean score with no look ahead: {score:.1f}")
    return weights


if __name__ == "__main__":
    folder = Path(sys.argv[1]) if sys.argv[1:] else DATA
    for player, count in GAMES.items():
        tables = learn(player, count)._asdict()
        halved = {name: table.astype(np.float16) for name, table in tables.items()}
        write_tables(folder / player.table.name, halved)
