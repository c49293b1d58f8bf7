"""The inputs of the `nash` policy and of its critic, for each action."""

from functools import partial

from crib_env.core.state import Shapes
from crib_env.games import Rules
from crib_training.action_features import (
    Head,
    Inputs,
    Parts,
    discard_inputs,
    head_of,
    parts_of,
    pegging_inputs,
    window,
)

PROBES = (1, 2, 4, 8)
"""The critic is told how a position's value changes if either player pegs this many more points."""
OUTLOOK = 6
"""The number of critic inputs, per playable card, that come from a short search of the pegging."""
HIDDEN_SHAPES: Shapes = {"other_ranks": (13,), "outlook": (13, OUTLOOK), "stakes": (2, len(PROBES))}
"""The shapes of the critic's extra inputs, which `lookahead.py` appends to the observation."""
# Near the end of a game every point matters. So the networks get an extra hidden unit for each of
# these thresholds. The unit is active when the points left to win are below its threshold.
_NEAR_THE_FINISH = tuple(points / 121 for points in (2, 4, 7, 11, 16, 22, 30, 44))
_PEGS_STILL_NEEDED = tuple(points / 121 for points in (1, 2, 3, 4, 6, 9, 14, 22))


def critic_parts(rules: Rules, observation: str) -> Parts:
    return parts_of(rules.observations.shapes(observation) | HIDDEN_SHAPES)


def heads(rules: Rules, observation: str) -> dict[str, tuple[Head, Head]]:
    """Describe the inputs of the policy's and the critic's network, for discarding and pegging."""
    at, first = critic_parts(rules, observation), rules.n_actions - 13  # 13 actions lay a card.
    discards, lays = range(first), range(first, rules.n_actions)
    found = {}
    if "discard" in rules.phases:
        found["discard"] = (
            head_of(discards, partial(_discard, at)),
            head_of(discards, partial(_critic_discard, at)),
        )
    found["peg"] = (
        head_of(lays, lambda action: _lay(at, action - first)),
        head_of(lays, lambda action: _critic_lay(at, action - first)),
    )
    return found


def _scores(at: Parts) -> Inputs:
    if "needed" in at:
        yield at["needed"][:2], 3, 0.4, _NEAR_THE_FINISH


def _discard(at: Parts, action: int) -> Inputs:
    yield from discard_inputs(at, 6, action)
    yield at["dealer"][:2], 1
    yield from _scores(at)


def _critic_discard(at: Parts, action: int) -> Inputs:
    kept, gain = next(discard_inputs(at, 6, action))
    yield kept[:, :13], gain
    yield at["other_ranks"], 1
    yield at["dealer"][:2], 1
    yield from _scores(at)


def _lay(at: Parts, rank: int) -> Inputs:
    yield from pegging_inputs(at, rank)
    yield from _scores(at)
    if "best_reply" in at:
        yield at["best_reply"][rank], 16, 0.05
        yield at["own_answer"][rank], 16, 0.03
    if "needed_after_hand" in at:
        yield at["needed_after_hand"], 3, 0.4, _PEGS_STILL_NEEDED


def _critic_lay(at: Parts, rank: int) -> Inputs:
    yield from pegging_inputs(at, rank)
    yield at["other_ranks"], 1
    yield window(at["other_ranks"], rank - 2, 5), 1
    yield at["outlook"][rank], 0.5
    if "needed" in at:
        yield at["stakes"].ravel(), 1, 1
