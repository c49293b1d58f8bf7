"""A `Rules` class for each game. Higher layers use these, and never branch on a game's id."""

from contextlib import suppress
from dataclasses import fields
from functools import lru_cache
from importlib import import_module
from typing import Any

from crib_env.checks import CribError, brief, check_choice
from crib_env.core.cribbage.rules import SOURCES as SOURCES
from crib_env.core.solitaire.common import SCORE_SCALE as SCORE_SCALE
from crib_env.games.base import MAX_TARGET as MAX_TARGET
from crib_env.games.base import Rules as Rules
from crib_env.games.observations import OBSERVATION_VERSION as OBSERVATION_VERSION
from crib_env.games.observations import OBSERVATIONS as OBSERVATIONS
from crib_env.ids import ENV_IDS, split_id
from crib_env.views import AnyView, SolitaireView, View

# Each class is imported when first used, so that a program loads only its own game's compiled code.
_CLASSES = {
    "Cribbage-v0": ("cribbage.rules", "Cribbage"),
    "CribbageGrid-v0": ("solitaire.grid", "Grid"),
    "CribbageSolitaire-v0": ("solitaire.patience", "Patience"),
    "CribbageSquares-v0": ("solitaire.squares", "Squares"),
    "CribbagePegging-v0": ("cribbage.pegging", "Pegging"),
}


def rules_class(env: str) -> type[Rules]:
    module, name = _CLASSES[check_choice("environment", split_id(env)[0], _CLASSES)]
    return getattr(import_module(f"crib_env.games.{module}"), name)


def make_rules(env: str, /, **env_args: Any) -> Rules:
    """Validate a game's arguments, and return the `Rules` for its id."""
    game = rules_class(env)
    for name in env_args:
        check_choice(f"{game.id} argument", name, [field.name for field in fields(game)])
    return game(**env_args)


def rules_of(view: AnyView) -> Rules:
    if not isinstance(view, View | SolitaireView):
        raise CribError(f"expected a view, as from game.view() or env.view(), not {brief(view)}")
    return _cached_rules(view.env, **view.env_args)


_cached_rules = lru_cache(maxsize=64)(make_rules)


def game_of_network(inputs: int, env: str | None, env_args: dict[str, Any]) -> Rules:
    """Return the rules of `env`. If it is None, pick a game whose observation size is `inputs`."""
    for candidate in ENV_IDS if env is None else ():
        for arguments in (env_args, *({"players": n} | env_args for n in (3, 4))):
            with suppress(CribError):
                rules = make_rules(candidate, **arguments)
                if inputs in rules.observations.sizes.values():
                    return rules
    return make_rules(env or ENV_IDS[0], **env_args)
