"""The games by the names that people use, and the players that can play each."""

import inspect
from dataclasses import dataclass
from importlib.metadata import entry_points
from typing import Any

from crib_env import ENV_IDS
from crib_env.checks import CribError
from crib_env.players import close_player
from crib_env.players.specs import ENTRY_POINT_GROUP, agent_names, load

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
"""The built-in players, in their order of strength at cribbage for two."""


@dataclass(frozen=True)
class Listing:
    name: str
    description: str
    games: tuple[str, ...]
    """The entries of `GAMES` that this player can play."""
    envs: tuple[str, ...]
    """The ids that it plays with their default arguments."""


def roster() -> list[Listing]:
    return [_listing(name) for name in agent_names()]


def title_of(env: str, seats: int) -> str:
    """Return a game's name in `GAMES`."""
    fitting = (
        name for name, game in GAMES.items() if game in ((env, {}), (env, {"players": seats}))
    )
    return next(fitting, env)


def plays(spec: str, game: str) -> bool:
    """Return whether a player plays one of `GAMES`. A network brings its own target or ranks."""
    env, fixed = GAMES[game]
    try:
        close_player(load(spec, env, **fixed))
    except CribError:
        return False
    return True


def _listing(name: str) -> Listing:
    try:
        description = BY_STRENGTH.get(name) or _first_line_of_docs(name)
    except Exception as error:  # One broken package must not hide the other agents.
        return Listing(name, f"Cannot be loaded: {type(error).__name__}: {error}", (), ())
    games = tuple(game for game in GAMES if plays(name, game))
    usual = {GAMES[game][0] for game in games if GAMES[game][1].get("players", 2) == 2}
    envs = tuple(env for env in ENV_IDS if env in usual)
    return Listing(name, description, games, envs)


def _first_line_of_docs(name: str) -> str:
    factory = entry_points(group=ENTRY_POINT_GROUP)[name].load()
    return (inspect.getdoc(factory) or "").partition("\n")[0]
