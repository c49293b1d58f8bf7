"""Rebuilds the expert's tables: `python -m crib_agents.expert.build [--chances-only]`.

It builds the point-maximising strategy first, and then the win probabilities. Discards decide which
hands are pegged, and pegging decides what a kept hand is worth. So the two are optimised in turn,
and the CFR+ solver keeps its regrets from one round to the next.
"""

import argparse
from dataclasses import dataclass, replace
from functools import partial
from itertools import product

import numpy as np
from rich.console import Console
from rich.progress import track

from crib_agents.expert.calibration import UNCALIBRATED, Outcomes, fit, play_from
from crib_agents.expert.discards import CribMeans, Estimates
from crib_agents.expert.keep_counts import (
    count_discards,
    keep_distribution_of,
    likelihoods_of,
    play_out,
)
from crib_agents.expert.race import WAYS_TO_KEEP, Races, plain_estimates
from crib_agents.expert.tables import (
    MOST_PEGGED,
    RACE,
    KeepDistribution,
    RaceTable,
    Tables,
    WinTable,
    load_pegging,
    read_keeps,
    read_races,
    save_chances,
    save_play,
    save_races,
)
from crib_agents.expert.values import calibrated
from crib_agents.expert.win_table import build_win_table
from crib_agents.pegging.hands import DEALER, HANDS, PONE
from crib_agents.pegging.solver import PeggingGame
from crib_agents.pegging.strategies import Decisions
from crib_env.arrays import Array
from crib_env.core.rng import derive
from crib_env.engine import stream_key

_STEPS = np.array([0, 0, 8, 32, 64])
"""With n cards in hand, pegging probabilities are stored as multiples of 1 / `_STEPS[n]`.

Decisions with two cards in hand take up most of the file, so they are rounded most coarsely.
"""
_CHUNK = 10_000
_PLAYOUTS = 4000
"""The number of simulated peggings for each hand in each role."""
_SHOW_DEALS = 1_000_000
_CHANCES_KEY = 100
_GAMES = (2000, 50, 400, 2000)
"""Games per starting score to calibrate win probabilities at the discard and pegging cards 1 to 3.

A player's first and second cards take longest to evaluate, so they get fewer games.
"""
_NEEDS_PLAYED = (2, 5, 8, 11, 14, 17, 19, 22, 26, 31, 37, 44)
_console = Console(stderr=True)
_track = partial(track, console=_console)


@dataclass(frozen=True)
class Round:
    deals: int
    """The number of deals simulated, to count which cards are kept."""
    iterations: int
    """The number of CFR+ iterations."""
    step: float
    """How far, from 0 to 1, the crib and pegging statistics move towards this round's estimates."""


# The steps shrink, because a constant step of 1 makes the discards oscillate. The last step is 0,
# so that the final pegging strategy is solved for exactly the hands that the expert keeps.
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


def build_play(game: PeggingGame) -> tuple[KeepDistribution, Array]:
    """Optimise the discards and the pegging strategy in turn, until each suits the other."""
    key, nodes = stream_key(0, "tables"), game.tree.nodes
    throws, pegs = np.ones((2, 13, 13)), np.zeros((2, HANDS, MOST_PEGGED + 1, MOST_PEGGED + 1))
    keep_distribution = keep_distribution_of(np.ones((2, HANDS)), throws, pegs)
    regrets = np.zeros(game.tree.strategy_size, np.float32)
    for number, plan in enumerate(ROUNDS):
        keeps, thrown, _ = count_keeps(keep_distribution, derive(key, number), plan.deals)
        _console.print(
            f"Round {number + 1}: {moved(keeps, keep_distribution.keeps):.1%} of hands changed."
        )
        throws += plan.step * (thrown - throws)
        if plan.iterations:
            strategy = solve(game, keeps, plan.iterations, regrets)
            _console.print(f"Exploitability: {game.exploitability(strategy, keeps):.4f} a deal.")
        if plan.iterations and plan.step:
            own_key = derive(key, len(ROUNDS) + number)
            pegged = [play_out(nodes, strategy, keeps, role, own_key, _PLAYOUTS) for role in (0, 1)]
            pegs += plan.step * (np.array(pegged) - pegs)
        keep_distribution = keep_distribution_of(keeps, throws, pegs)
    return keep_distribution, strategy[: game.tree.contested_size]


def build_races(
    races: Races, keep_distribution: KeepDistribution, shows: Array
) -> tuple[WinTable, RaceTable]:
    keeps, chances = np.zeros((2, RACE + 1, RACE + 1, 2, HANDS))
    pegs, pones = races.pegs(), np.zeros((RACE + 1, RACE + 1))
    # A deal always lowers the sum of the points to go, so solve the smallest sums first.
    for total in _track(range(2, 2 * RACE + 1), "Solving races"):
        before_crib = build_win_table(pegs, shows, pones).before_crib
        for pone in range(max(total - RACE, 1), min(total, RACE + 1)):
            at = pone, total - pone
            keeps[at], chances[at], pones[at] = races.solve(*at, before_crib)
    wins = build_win_table(pegs, shows, pones)
    estimates = plain_estimates(Estimates.of(keep_distribution.pegs, wins))
    return wins, RaceTable(keeps, chances - estimates)


def play_races(tables: Tables) -> Outcomes:
    """Play games where both players need at most RACE points, and most where they need fewest."""
    parts, near = [], range(1, RACE + 1)
    for needs in _track(list(product(near, near)), "Playing races"):
        share = 4 if max(needs) <= 5 else 2 if max(needs) <= 10 else 0.6
        parts.append(_play_from(tables, needs, share))
    return Outcomes.join(parts)


def play_the_rest(tables: Tables) -> Outcomes:
    """Play from a grid of scores where a player needs over RACE points and either may still win."""
    starts = [
        needs
        for needs in product(_NEEDS_PLAYED, _NEEDS_PLAYED)
        if max(needs) > RACE and 0.02 < tables.wins.before_deal[needs] < 0.98
    ]
    return Outcomes.join([_play_from(tables, at, 1) for at in _track(starts, "Playing the rest")])


def _play_from(tables: Tables, needs: tuple[int, int], share: float) -> Outcomes:
    return play_from(tables, needs, [round(share * games) for games in _GAMES], 0, "tables")


def race_results(outcomes: Outcomes) -> Array:
    """Average both players' estimates of the pone's win probability, for each pair of scores."""
    shifts, stretches = fit(outcomes)
    pones, games = np.zeros((2, RACE + 1, RACE + 1))
    for role in (PONE, DEALER):
        at = tuple(outcomes.needs[0, role])
        told = calibrated(outcomes.told[0, role], shifts[0, role][at], stretches[0, role][at])
        np.add.at(pones, at, told if role == PONE else 1 - told)
        np.add.at(games, at, 1)
    return pones / np.maximum(games, 1)


def build_chances() -> None:
    """Write the two files of win probabilities, from the stored point-maximising strategy."""
    keep_distribution, (nodes, strategy) = read_keeps(), load_pegging()
    key = derive(stream_key(0, "tables"), _CHANCES_KEY)
    races = Races(nodes, strategy, keep_distribution.keeps, derive(key, 0))
    shows = count_keeps(keep_distribution, derive(key, 1), _SHOW_DEALS)[2]
    wins, race_table = build_races(races, keep_distribution, shows)
    save_races(race_table)  # Saving rounds the table, so read it back to use the rounded values.
    tables = Tables(keep_distribution, wins, read_races(), UNCALIBRATED)
    raced = play_races(tables)
    tables = replace(tables, wins=build_win_table(races.pegs(), shows, race_results(raced)))
    calibration = fit(Outcomes.join([raced, play_the_rest(tables)]))
    save_chances(tables.wins, calibration)


def solve(game: PeggingGame, keeps: Array, iterations: int, regrets: Array) -> Array:
    """Run CFR+, and return the average strategy, rounded, with zeros in unreached positions."""
    averages = game.iterate(regrets, keeps)
    for _ in _track(range(iterations), "Solving pegging"):
        average = next(averages)
    strategy = np.zeros(len(regrets), np.uint8)
    decisions = Decisions(game, len(regrets), with_ties=True)
    decisions.fill(strategy, partial(decisions.rounded, average, _STEPS))
    return strategy


def count_keeps(
    keep_distribution: KeepDistribution, key: int, deals: int
) -> tuple[Array, Array, Array]:
    """Simulate discards. Return the distributions of hands kept, pairs thrown and show scores."""
    keeps, throws, shows = np.zeros((2, HANDS)), np.zeros((2, 13, 13)), np.zeros((30, 30, 30))
    cribs, peg_margins = CribMeans.of(keep_distribution.throws), keep_distribution.peg_margins
    for chunk in _track(range(deals // _CHUNK), "Counting discards"):
        count_discards(cribs, peg_margins, derive(key, chunk), _CHUNK, keeps, throws, shows)
    return *likelihoods_of(keeps, throws), shows / shows.sum()


def moved(keeps: Array, earlier: Array) -> float:
    """Return the total variation distance between two distributions of kept hands."""
    counts = np.array([keeps, earlier]) * WAYS_TO_KEEP
    now, before = counts / counts.sum(axis=2, keepdims=True)
    return float(np.abs(now - before).sum(axis=1).mean() / 2)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description="Rebuild the cribbage expert's tables.")
    parser.add_argument("--chances-only", action="store_true", help="keep the pegging strategy")
    if not parser.parse_args().chances_only:
        save_play(*build_play(PeggingGame()))
    build_chances()
