"""The games under the titles that people see, and which agents can play each of them."""

import inspect
from collections.abc import Iterator
from importlib.metadata import entry_points
from typing import Any

from crib_env import ENV_IDS
from crib_env.checks import CribError
from crib_env.players import close_player
from crib_env.players.names import ENTRY_POINT_GROUP, agent_names
from crib_env.players.specs import load

GAMES: dict[str, tuple[str, dict[str, Any]]] = {
    "Cribbage": ("Cribbage-v0", {"players": 2}),
    "Cribbage for three": ("Cribbage-v0", {"players": 3}),
    "Cribbage for four": ("Cribbage-v0", {"players": 4}),
    "Pegging alone": ("CribbagePegging-v0", {}),
    "Grid solitaire": ("CribbageGrid-v0", {}),
    "Cribbage Squares": ("CribbageSquares-v0", {}),
    "Six-hand patience": ("CribbageSolitaire-v0", {}),
}
BY_STRENGTH = {
    "expert": "The strongest. It searches, and gives the hints.",
    "nash": "A network that taught itself by self-play.",
    "montecarlo": "Plays each move out on sampled cards. The best for three and four.",
    "ppo": "A network trained with crib train.",
    "heuristic": "As greedy, but minds the crib and the opponent's reply.",
    "greedy": "Goes for the best hand, and the most points now.",
    "random": "Makes any legal move.",
}
"""A description of each built-in agent, from the strongest at two-player cribbage down."""


def title_of(env: str, seats: int) -> str:
    """Return the title in `GAMES` for an environment id and a number of players."""
    fitting = (
        name for name, game in GAMES.items() if game in ((env, {}), (env, {"players": seats}))
    )
    return next(fitting, env)


def plays(spec: str, game: str) -> bool:
    """Return whether an agent can play the game with this title, with its own target or ranks."""
    env, fixed = GAMES[game]
    try:
        close_player(load(spec, env, **fixed))
    except CribError:
        return False
    return True


def roster() -> Iterator[dict[str, Any]]:
    """Describe each named agent, with the titles and the default environment ids that it plays."""
    for name in agent_names():
        try:
            description = BY_STRENGTH.get(name) or _first_line_of_docs(name)
        except Exception as error:  # One broken package must not hide the other agents.
            description, games = f"Cannot be loaded: {type(error).__name__}: {error}", []
        else:
            games = [game for game in GAMES if plays(name, game)]
        usual = {GAMES[game][0] for game in games if GAMES[game][1].get("players", 2) == 2}
        envs = [env for env in ENV_IDS if env in usual]
        yield {"name": name, "description": description, "games": games, "envs": envs}


def _first_line_of_docs(name: str) -> str:
    factory = entry_points(group=ENTRY_POINT_GROUP)[name].load()
    return (inspect.getdoc(factory) or "").partition("\n")[0]
