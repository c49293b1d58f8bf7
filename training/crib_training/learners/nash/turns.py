"""One decision in many deals at once: sampling the actions, and backing up their values.

Deals with the same hands and the same cards laid share a position. Positions that the mover cannot
tell apart share a view (an information set). Each position or view is evaluated once, which on a
small deck saves most of the work. A position whose deals try every action has no sampling noise.
"""

from typing import NamedTuple

import numpy as np

from crib_env.arrays import Array
from crib_env.core.kernel import array_kernel, kernel

_KEPT_EXPLORATION = 0.1
"""The fraction of the opponent's random exploration that importance weights leave uncorrected."""
_CORRECTION, _MIN_PROBABILITY = 0.75, 0.05
"""A sampled action's Q-value is the critic's estimate plus a share of (return - estimate).

The share rises from 0.75 to 1 with p, the probability of sampling the action. It is then divided by
p, which is floored at 0.05 to limit the variance.
"""


class Turn(NamedTuple):
    """The record of one decision in each of many deals. Values are from the mover's perspective."""

    first_row: int
    """Where this turn's observations start, in the array that holds those of all turns."""
    deals: Array
    # For each of `deals`, the index of the position that it is in, and the action sampled for it.
    positions: Array
    actions: Array
    # The next fields have one entry per distinct position (both hands, and the cards laid so far).
    examples: Array
    """The index of one deal that is in this position."""
    views: Array
    """The index of the position's information set, from 0. Positions are sorted by this index."""
    roles: Array
    choices: Array
    """The number of legal actions."""
    weights: Array
    """The position's importance weight: its count of deals, corrected for random exploration."""
    seen: Array
    """The player's observation, followed by hidden information that only the critic sees."""
    # The remaining fields are indexed by [position, action].
    probabilities: Array
    tried: Array
    """The probability that at least one deal here samples the action. It is left 0 if none did."""
    masks: Array
    """Flags for the actions to train on: the legal ones, less any very unlikely discards."""
    unsettled: Array
    """Flags for the actions that need the critic, as a look-ahead could not value them exactly."""
    known: Array
    """Each action's value, by a look-ahead with both hands face up. The critic learns the rest."""
    baselines: Array
    """What is subtracted from an action's return to give the critic's target."""


@kernel
def softmax(scores: Array, legal: Array) -> None:
    """Turn the scores into probabilities over the legal actions, in place."""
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
    """Sample `turn.actions` from the policy, or with probability `explore` uniformly.

    This is systematic sampling: the `counts[p]` deals in position p take evenly spaced quantiles,
    shifted by `offsets[p]`. It also updates `reach`, the importance weights by [deal, pone/dealer].
    """
    masks, taken = turn.masks, np.zeros(turn.masks.shape, np.int32)
    for k, at in enumerate(turn.positions):
        left = offsets[at] / counts[at]
        offsets[at] += 1
        for action in range(masks.shape[1]):
            drawn = _mixed(turn, at, action, explore)
            # If the probabilities sum to just under 1, the last action gets the remainder.
            if masks[at, action] and drawn > 0 and left >= 0:
                turn.actions[k] = action
                left -= drawn
        taken[at, turn.actions[k]] += 1
    for k, at in enumerate(turn.positions):
        deal, action, role = turn.deals[k], turn.actions[k], turn.roles[at]
        drawn = _mixed(turn, at, action, explore)
        turn.tried[at, action] = tried = min(counts[at] * drawn, 1)
        share = counts[at] / (tried * taken[at, action])
        # Random moves distort what the opponent can infer about the mover's hand, but the mover
        # knows that hand. So only the opponent's importance weight is corrected for exploration.
        reach[deal, role] *= share * drawn
        reach[deal, 1 - role] *= share * _mixed(turn, at, action, _KEPT_EXPLORATION * explore)


@kernel
def _mixed(turn: Turn, at: int, action: int, explore: float) -> float:
    """Return an action's probability if a share `explore` of the moves is uniformly random."""
    return (1 - explore) * turn.probabilities[at, action] + explore / turn.choices[at]


@array_kernel
def back_up(turn: Turn, learned: Array, trace: float, returns: Array) -> tuple[Array, Array]:
    """Back up `returns`, each deal's λ-return for the pone, through this turn, in place.

    Return the critic's targets by [position, action], and the importance-weighted sums of the
    Q-values by [information set, action].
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
            probability, tried = turn.probabilities[at, action], turn.tried[at, action]
            value = turn.known[at, action] + learned[at, action]
            means[at] += probability * value
            if tried > 0:
                error = targets[at, action] - learned[at, action]
                means[at] += trace * error * probability / tried
                share = _CORRECTION + (1 - _CORRECTION) * tried
                value += share * error / max(tried, _MIN_PROBABILITY)
            sums[view, action] += turn.weights[at] * value
    for k, at in enumerate(turn.positions):
        returns[turn.deals[k]] = (1 - 2 * turn.roles[at]) * means[at]
    return targets, sums
