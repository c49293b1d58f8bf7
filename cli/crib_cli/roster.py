"""The agents that can be asked for by name, and the games that each plays."""

import inspect
from dataclasses import dataclass
from importlib.metadata import entry_points

from crib_env import ENV_IDS
from crib_env.checks import CribError
from crib_env.games import make_rules
from crib_env.players.specs import ENTRY_POINT_GROUP, agent_names, resolve

_OURS = {
    "random": "Any legal move.",
    "greedy": "The best mean hand, and the most points now.",
    "heuristic": "As greedy, but minds the crib and the opponent's reply.",
    "expert": "The strongest: it searches, and gives hints and advice.",
    "montecarlo": "Plays each move out on sampled cards. The best for three and four.",
    "nash": "A network trained by self-play, with crib train --recipe nash.",
    "ppo": "A network trained with crib train.",
}


@dataclass(frozen=True)
class Listing:
    name: str
    description: str
    envs: tuple[str, ...]
    """The games that it plays with their default arguments."""


def roster() -> list[Listing]:
    return [_listing(name) for name in agent_names()]


def _listing(name: str) -> Listing:
    try:
        description = _OURS.get(name) or _first_line_of_docs(name)
    except Exception as error:  # One broken package must not hide the other agents.
        return Listing(name, f"Cannot be loaded: {type(error).__name__}: {error}", ())
    return Listing(name, description, tuple(env for env in ENV_IDS if _plays(name, env)))


def _first_line_of_docs(name: str) -> str:
    factory = entry_points(group=ENTRY_POINT_GROUP)[name].load()
    return (inspect.getdoc(factory) or "").partition("\n")[0]


def _plays(name: str, env: str) -> bool:
    try:
        resolve(name, make_rules(env))
    except CribError:
        return False
    return True
