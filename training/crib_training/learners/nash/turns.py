"""One decision in many deals at once: drawing its actions, and backing their values up.

Deals with the same hands and the same cards laid share a position, and positions that the mover
cannot tell apart share a view. Each is worked on once. On a small deck that saves most of the
work, and where a position has deals enough to try every action, it leaves no noise from sampling.
"""

from typing import NamedTuple

import numpy as np

from crib_env.arrays import Array
from crib_env.core.kernel import array_kernel, kernel

_TREMBLES = 0.1
"""The share of the exploring that a player learns to expect. The rest is weighted away."""
_CORRECTION, _LEAST_CHANCE = 0.75, 0.05
"""An action tried gets this share of the critic's error, over its chance: less bias, more noise."""


class Turn(NamedTuple):
    """Values are the mover's."""

    first_row: int
    """Where `seen` starts, in the array that all the turns of these deals share."""
    deals: Array
    # For each of those deals:
    positions: Array
    actions: Array
    # For each position:
    examples: Array
    """One of its deals."""
    views: Array
    """They count up from 0."""
    roles: Array
    weights: Array
    """How many deals would have come here, if the other had not explored."""
    seen: Array
    """The observation, followed by what only the critic sees."""
    # For each position and action:
    chances: Array
    tried: Array
    """The chance that some deal would take the action, or 0 if none did."""
    masks: Array
    """The actions to value and train on."""
    unsettled: Array
    """Those of them whose value the rules do not give in full."""
    known: Array
    """The part of the value that the rules give."""
    baselines: Array
    """The critic learns what the action comes to, less this."""


@kernel
def softmax(scores: Array, legal: Array) -> None:
    """Turn the scores into chances."""
    for row in range(len(scores)):
        best, total = -np.inf, 0.0
        for action in range(legal.shape[1]):
            if legal[row, action]:
                best = max(best, scores[row, action])
        for action in range(legal.shape[1]):
            scores[row, action] = np.exp(scores[row, action] - best) if legal[row, action] else 0
            total += scores[row, action]
        for action in range(legal.shape[1]):
            scores[row, action] /= total


@array_kernel
def draw(turn: Turn, counts: Array, offsets: Array, explore: float, reach: Array) -> None:
    """Fill in `actions` and `tried`, by the chances or, with the chance `explore`, from `masks`.

    A position's deals, of which there are `counts`, take evenly spaced fractions from a random
    offset. `reach` is [deal, role]: what the deal weighs for that role's next decision.
    """
    chances, masks = turn.chances, turn.masks
    taken, choices = np.zeros(masks.shape, np.int32), np.zeros(len(masks))
    for at in range(len(masks)):
        for action in range(masks.shape[1]):
            choices[at] += masks[at, action]
    for k, at in enumerate(turn.positions):
        left = offsets[at] / counts[at]
        offsets[at] += 1
        for action in range(masks.shape[1]):
            drawn = _mixed(chances[at, action], choices[at], explore)
            if masks[at, action] and drawn > 0 and left >= 0:  # Rounding may leave some over.
                turn.actions[k] = action
                left -= drawn
        taken[at, turn.actions[k]] += 1
    for k, at in enumerate(turn.positions):
        deal, action, role = turn.deals[k], turn.actions[k], turn.roles[at]
        drawn = _mixed(chances[at, action], choices[at], explore)
        turn.tried[at, action] = tried = min(counts[at] * drawn, 1)
        share = counts[at] / (tried * taken[at, action])
        # What a player does itself says nothing of the other's hand, so its own exploring stays.
        reach[deal, role] *= share * drawn
        reach[deal, 1 - role] *= share * _mixed(
            chances[at, action], choices[at], _TREMBLES * explore
        )


@kernel
def _mixed(chance: float, choices: float, explore: float) -> float:
    return (1 - explore) * chance + explore / choices


@array_kernel
def back_up(turn: Turn, learned: Array, trace: float, returns: Array) -> tuple[Array, Array]:
    """Move `returns`, the pone's λ-return by deal, back to before the turn.

    Gives the critic's targets [position, action], and the weighted sums of values [view, action].
    """
    targets, means = np.zeros(learned.shape, np.float32), np.zeros(len(learned))
    sums = np.zeros((turn.views[-1] + 1, learned.shape[1]))
    for k, at in enumerate(turn.positions):
        outcome = (1 - 2 * turn.roles[at]) * returns[turn.deals[k]]
        targets[at, turn.actions[k]] = outcome - turn.baselines[at, turn.actions[k]]
    for at, view in enumerate(turn.views):
        for action in range(learned.shape[1]):
            if not turn.masks[at, action]:
                continue
            chance, tried = turn.chances[at, action], turn.tried[at, action]
            value = turn.known[at, action] + learned[at, action]
            means[at] += chance * value
            if tried > 0:
                error = targets[at, action] - learned[at, action]
                means[at] += trace * error * chance / tried
                share = _CORRECTION + (1 - _CORRECTION) * tried
                value += share * error / max(tried, _LEAST_CHANCE)
            sums[view, action] += turn.weights[at] * value
    for k, at in enumerate(turn.positions):
        returns[turn.deals[k]] = (1 - 2 * turn.roles[at]) * means[at]
    return targets, sums
