"""Rebuilds the expert's tables: `python -m crib_agents.expert.build [FILE]`.

Discards decide which hands are pegged, and pegging decides what a kept hand is worth. So the two
take turns, and the solver keeps its regrets from one round to the next.
"""

import sys
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from rich.console import Console
from rich.progress import track
from scipy.special import comb

from crib_agents.expert.keep_counts import count_discards, count_pegs
from crib_agents.expert.tables import MOST_PEGGED, SHIPPED, KeepDistribution, Tables
from crib_agents.expert.win_table import build_win_table
from crib_agents.pegging.decisions import rounded_weights, tabulate
from crib_agents.pegging.hands import COPIES, HANDS, PONE
from crib_agents.pegging.solver import PeggingGame
from crib_env.core.kernel import Array
from crib_env.core.rng import derive
from crib_env.engine import stream_key

_STEPS = np.array([0, 0, 8, 32, 64])
"""By cards held: how finely chances are stored. Most of the file is third cards."""
_WAYS_TO_KEEP = comb(4, COPIES).prod(axis=1)
_WAYS_TO_THROW = 16 - 10 * np.eye(13)
_CHUNK = 10_000
_PLAYOUTS = 4000
"""Of the pegging, for each hand in each role."""
_console = Console(stderr=True)


@dataclass(frozen=True)
class Round:
    deals: int
    """Deals whose discards are counted."""
    iterations: int
    """Of CFR+."""
    step: float
    """How far the values of discards then move towards what the round found."""


# Whole steps overshoot, and the discards swing back and forth. The last round takes none, so the
# pegging that ships is solved for the very hands that the expert keeps.
ROUNDS = (
    Round(100_000, 0, 1),
    Round(300_000, 8, 1),
    Round(500_000, 8, 0.6),
    Round(500_000, 8, 0.5),
    Round(1_000_000, 8, 0.5),
    Round(1_000_000, 8, 0.4),
    Round(1_000_000, 8, 0.3),
    Round(2_000_000, 32, 0),
)


def build(game: PeggingGame, rounds: Sequence[Round] = ROUNDS) -> Tables:
    key, nodes = stream_key(0, "tables"), game.tree.nodes
    throws, pegs = np.ones((2, 13, 13)), np.zeros((2, HANDS, MOST_PEGGED + 1, MOST_PEGGED + 1))
    keep_distribution = keep_distribution_of(np.ones((2, HANDS)), throws, pegs)
    regrets = np.zeros(game.tree.strategy_size, np.float32)
    for number, plan in enumerate(rounds):
        keeps, thrown, shows = count_keeps(keep_distribution, derive(key, number), plan.deals)
        _console.print(
            f"Round {number + 1}: {moved(keeps, keep_distribution.keeps):.1%} of hands changed."
        )
        throws += plan.step * (thrown - throws)
        if plan.iterations:
            strategy = solve(game, keeps, plan.iterations, regrets)
            _console.print(f"Exploitability: {game.exploitability(strategy, keeps):.4f} a deal.")
        if plan.iterations and plan.step:
            pegged = play_out(nodes, strategy, keeps, derive(key, len(rounds) + number))
            pegs += plan.step * (pegged - pegs)
        keep_distribution = keep_distribution_of(keeps, throws, pegs)
    wins = build_win_table(np.tensordot(shares(keeps)[PONE], pegs[PONE], 1), shows)
    return Tables(keep_distribution, wins, nodes, strategy[: game.tree.contested_size])


def solve(game: PeggingGame, keeps: Array, iterations: int, regrets: Array) -> Array:
    """An equilibrium for these hands, rounded, and silent where it never leads."""
    average = np.zeros_like(regrets)
    for iteration in _track(range(1, iterations + 1), "Solving pegging"):
        # Early regrets fade and early strategies count for little, as in discounted CFR.
        regrets *= np.float32(1 - 1 / (1 + (iteration + 1) ** 1.5))
        game.improve(regrets, average, keeps, iteration**3)
    nodes = game.tree.nodes
    return tabulate(game.tree, lambda at, hands: rounded_weights(nodes, average, at, hands, _STEPS))


def count_keeps(
    keep_distribution: KeepDistribution, key: int, deals: int
) -> tuple[Array, Array, Array]:
    """How readily each hand is kept and each pair thrown, and the chances of the show's points."""
    keeps, throws, shows = np.zeros((2, HANDS)), np.zeros((2, 13, 13)), np.zeros((30, 30, 30))
    for chunk in _track(range(deals // _CHUNK), "Counting discards"):
        count_discards(keep_distribution, derive(key, chunk), _CHUNK, keeps, throws, shows)
    # Other players keep hands that we never would, so none is thought impossible.
    likelihoods = keeps / _WAYS_TO_KEEP
    likelihoods += 0.01 * deals / _WAYS_TO_KEEP.sum()
    return likelihoods, throws / (deals * _WAYS_TO_THROW), shows / shows.sum()


def play_out(nodes: Array, strategy: Array, keeps: Array, key: int) -> Array:
    """[role, hand, own points, other's points]: the chances in pegging."""
    pegs = np.zeros((2, HANDS, MOST_PEGGED + 1, MOST_PEGGED + 1))
    for role, hand in _track(list(np.ndindex(2, HANDS)), "Playing out hands"):
        hand_key = derive(derive(key, role), hand)
        pegs[role, hand] = count_pegs(nodes, strategy, keeps, role, hand, hand_key, _PLAYOUTS)
    return pegs


def shares(keeps: Array) -> Array:
    """[role, hand]: how often it is the hand kept."""
    counts = keeps * _WAYS_TO_KEEP
    return counts / counts.sum(axis=1, keepdims=True)


def moved(keeps: Array, earlier: Array) -> float:
    """The share of the hands kept that differs between two counts."""
    return float(np.abs(shares(keeps) - shares(earlier)).sum(axis=1).mean() / 2)


def keep_distribution_of(keeps: Array, throws: Array, pegs: Array) -> KeepDistribution:
    each = np.stack([pegs.sum(axis=3), pegs.sum(axis=2)], axis=2)
    means = each @ np.arange(MOST_PEGGED + 1)
    return KeepDistribution(keeps, throws, each, means[:, :, 0] - means[:, :, 1])


def _track(items: Sequence[Any], title: str) -> Iterable[Any]:
    return track(items, title, console=_console)


if __name__ == "__main__":
    build(PeggingGame.of_ranks()).save(Path(sys.argv[1]) if sys.argv[1:] else SHIPPED)
