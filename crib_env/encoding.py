"""Converts views to observations, and moves to and from actions."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from crib_env.checks import CribError, check_choice, check_int
from crib_env.games import OBSERVATIONS, Rules, make_rules, rules_of
from crib_env.views import AnyView, Move, seat_of


def encode(view: AnyView, observation: str = "raw") -> NDArray[np.float32]:
    """Return the observation that an environment gives for this view.

    Args:
        view: A view of any game.
        observation: "raw", "features", "lookahead" or "compact".
    """
    return _observe(view, check_choice("observation", observation, OBSERVATIONS))[0][0]


def action_mask(view: AnyView) -> NDArray[np.bool_]:
    """Return the mask of legal actions. It is all false when it is another seat's turn.

    Args:
        view: A view of any game.
    """
    return _observe(view, None)[1][0]


def to_action(view: AnyView, move: Any) -> int:
    """Return the action that makes a legal move. Cards of one rank share their pegging action.

    Args:
        view: A view of any game.
        move: One of the view's `legal_moves`.
    """
    return _checked(view).moves.to_action(view, move)


def to_move(view: AnyView, action: int) -> Move:
    """Return the move that a legal action makes.

    Args:
        view: A view of any game.
        action: An action that the view's mask allows.
    """
    rules = _checked(view)
    return rules.moves.of_action(view, check_int("an action", action, 0, rules.n_actions - 1))


def observation_slices(
    env: str = "Cribbage-v0", observation: str = "raw", **env_args: Any
) -> dict[str, slice]:
    """Return the slice at which each named part lies in an observation.

    Args:
        env: The game's environment id.
        observation: "raw", "features", "lookahead" or "compact".
        **env_args: The game's arguments, such as `players`.
    """
    return make_rules(env, **env_args).observations.slices(observation)


def decode(
    observations: ArrayLike, env: str = "Cribbage-v0", **env_args: Any
) -> dict[str, NDArray[np.float32]]:
    """Split one observation, or a batch, into its named parts, each in its own shape.

    Args:
        observations: An array whose last axis is an observation, raw or with features.
        env: The game's environment id.
        **env_args: The game's arguments, such as `players`.
    """
    rules, array = make_rules(env, **env_args), np.atleast_1d(observations)
    for kind, size in rules.observations.sizes.items():
        if array.shape[-1] == size:
            return rules.observations.split(array, kind)
    sizes = " or ".join(f"{size} ({kind})" for kind, size in rules.observations.sizes.items())
    raise CribError(
        f"an observation of {rules.id} has {sizes} entries, not {array.shape[-1]}; "
        "pass the env and players that made it"
    )


def _observe(view: AnyView, observation: str | None) -> tuple[NDArray[Any], NDArray[Any]]:
    rules = rules_of(view)
    games = rules.rebuilder.state_of(view, with_moves=False)
    return rules.observations.of(games, np.array([0]), observation, np.array([seat_of(view)]))


def _checked(view: AnyView) -> Rules:
    rules = rules_of(view)
    rules.rebuilder.state_of(view)
    return rules
