"""Lists the games and the agents that play each, for `crib agents` and the browser's menus."""

import hashlib
import inspect
from collections.abc import Iterator, Sequence
from functools import cache
from importlib.metadata import entry_points
from pathlib import Path
from typing import Any

from crib_env import ENV_IDS
from crib_env.checks import CribError
from crib_env.players import adapt
from crib_env.players.agent_file import BEST_AGENT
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
"""A description of each built-in agent, from strongest to weakest at two-player cribbage."""


class Offer:
    """The agents that `crib web` offers: the built-in ones, `specs`, and the runs under runs/."""

    def __init__(self, specs: Sequence[str]) -> None:
        for spec in specs:  # Load each now, so that a bad spec is reported on the command line.
            adapt(load(spec)).close()
        self._specs, self._plays = specs, cache(plays)

    def by_key(self) -> dict[str, str]:
        """Map ids to agent specs. The browser sends only ids, as loading a spec can run code."""
        runs = sorted(str(file.parent) for file in Path("runs").glob(f"**/{BEST_AGENT}"))
        specs = [*BY_STRENGTH, *self._specs, *runs]
        return {hashlib.sha256(ascii(spec).encode()).hexdigest()[:12]: spec for spec in specs}

    def for_game(self, game: str) -> list[tuple[str, str, str]]:
        """Return the id, spec and description of each agent that can play a game."""
        lines = dict.fromkeys(self._specs, "Given to crib web.") | BY_STRENGTH
        return [
            (key, spec, lines.get(spec, "The best agent of this training run."))
            for key, spec in self.by_key().items()
            if self._plays(spec, game)
        ]

    def spec(self, key: str | None) -> str | None:
        """Return the spec of the agent whose id a web form sent, or None if it sent no id."""
        if (spec := self.by_key().get(key or "")) is None and key:
            raise CribError("that player is not on offer; reload the page and choose again")
        return spec


def title_of(env: str, seats: int) -> str:
    """Return the title in `GAMES` for an environment id and a number of players."""
    fitting = [(env, {}), (env, {"players": seats})]
    return next((title for title, game in GAMES.items() if game in fitting), env)


def plays(spec: str, game: str) -> bool:
    """Return whether an agent can play `game`, which is a title in `GAMES`."""
    env, fixed = GAMES[game]
    try:
        adapt(load(spec, env, **fixed)).close()
    except CribError:
        return False
    return True


def roster() -> Iterator[dict[str, Any]]:
    """Yield each named agent's description, and the games and environment ids that it plays."""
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
