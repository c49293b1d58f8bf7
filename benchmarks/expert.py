"""The experts: strength, what each part adds, speed, and their play beside published figures.

Run `python benchmarks/expert.py [SECTION...]`, with any of: speed, parts, deals, settling, cribs.
"""

import sys
import time
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import combinations_with_replacement

import numpy as np
from peer import open_spiel_games_per_second

from crib_agents import tournament
from crib_agents.expert.build import count_keeps
from crib_agents.expert.discards import POINTS, CribMeans, value_in_points
from crib_agents.expert.keep_counts import keep_distribution_of, play_out
from crib_agents.expert.player import Expert
from crib_agents.expert.tables import Tables, load_tables
from crib_agents.pegging.solver import PeggingGame
from crib_env.arrays import Array
from crib_env.cards import RANKS
from crib_env.core.cards import FULL_DECK_BITS
from crib_env.core.cribbage.rules import DISCARD, SOURCES
from crib_env.core.scoring import crib_odds, crib_rank_mean, crib_suit_mean
from crib_env.engine.batch import GameBatch
from crib_env.games import Rules, make_rules
from crib_env.players import Baseline
from crib_env.players.interface import BatchPlayer

SEED = 2026


@dataclass(frozen=True)
class ByPhase(BatchPlayer):
    discarder: BatchPlayer
    pegger: BatchPlayer

    def check(self, rules: Rules) -> None:
        self.discarder.check(rules)

    def choose(self, rules: Rules, games: Array, rows: Array) -> Array:
        actions, discarding = np.empty(len(rows), np.int64), games["phase"][rows] == DISCARD
        actions[discarding] = self.discarder.choose(rules, games, rows[discarding])
        actions[~discarding] = self.pegger.choose(rules, games, rows[~discarding])
        return actions


class BlindToPegging(Expert):
    @cached_property
    def tables(self) -> Tables:
        tables = load_tables()
        return replace(
            tables,
            keep_distribution=tables.keep_distribution._replace(
                peg_margins=0 * tables.keep_distribution.peg_margins
            ),
        )


def speed() -> None:
    """Of the solitaires' experts. `speed.py` has the cribbage expert's."""
    load_tables()  # Compiles, on a machine's first run.
    load_tables.cache_clear()
    start = time.process_time()
    load_tables()
    print(f"Tables load in {time.process_time() - start:.2f} s.")
    for env in ("CribbageGrid-v0", "CribbageSolitaire-v0", "CribbageSquares-v0"):
        tournament(["expert"], env, games=10)
        peer, start = open_spiel_games_per_second(), time.process_time()
        tournament(["expert"], env, games=4000)
        ours = 4000 / (time.process_time() - start)
        print(f"{env}: {ours:,.0f} games/s, {ours / peer:.1f}× OpenSpiel's {peer:,.0f} at random")


def parts() -> None:
    heuristic, for_points = Baseline("heuristic"), Expert("points")
    players = {
        "solved pegging": ByPhase(heuristic, for_points),
        "+ the crib, given a good opponent's throws": ByPhase(BlindToPegging("points"), for_points),
        "+ the pegging value of the cards kept": for_points,
        "+ discards by the chance of winning": ByPhase(Expert(), for_points),
        "+ endgame pegging": Expert(),
    }
    for name, player in players.items():
        match = tournament([player, heuristic], games=200_000, seed=SEED).matches[0]
        print(f"{name}: {match.win_rate:.2%} ({match.interval[0]:.2%} to {match.interval[1]:.2%})")


def deals() -> None:
    """Whole deals from level scores, since a game's last deal is cut short."""
    batch = GameBatch(make_rules("Cribbage-v0", episode="deal"), 200_000)
    batch.seed(SEED, "analysis")
    batch.games["seated"] = batch.seating.register(Expert())
    batch.start(batch.rows)
    for role, name in enumerate(("pone", "dealer")):
        means = batch.games["tally"][:, :, role].sum(axis=1).mean(axis=0)
        sources = ", ".join(
            f"{source} {mean:.2f}" for source, mean in zip(SOURCES, means, strict=True)
        )
        print(f"{name}: {means.sum():.2f} a deal; {sources}")
    print(
        f"First dealer's chance, by the table: {1 - load_tables().wins.before_deal[121, 121]:.1%}"
    )


def settling() -> None:
    """Whether the discards and the pegging suit each other, on a fresh count of the hands kept."""
    tables = load_tables()
    keep_distribution, nodes, strategy = tables.keep_distribution, tables.nodes, tables.strategy
    keeps, throws, _ = count_keeps(keep_distribution, SEED, 2_000_000)
    found = PeggingGame().exploitability(strategy, keeps)
    print(f"Exploitability for these hands: {found:.4f} points a deal.")
    pegs = np.array([play_out(nodes, strategy, keeps, role, SEED, 4000) for role in (0, 1)])
    later = keep_distribution_of(keeps, throws, pegs)
    rng, (now, then), gains = np.random.default_rng(SEED), np.zeros((2, 5, 15)), []
    cribs_now, cribs_then = CribMeans.of(keep_distribution.throws), CribMeans.of(later.throws)
    for deal in range(40_000):
        hand = int((1 << rng.permutation(52)[:6]).sum())
        value_in_points(cribs_now, keep_distribution.peg_margins, hand, deal % 2, now)
        value_in_points(cribs_then, later.peg_margins, hand, deal % 2, then)
        gains.append(then[POINTS].max() - then[POINTS, now[POINTS].argmax()])
    print(f"The best discards against this play would gain {np.mean(gains):.4f} points a deal.")


def cribs() -> None:
    """By the ranks thrown, in different suits, with no other card known."""
    for low, high in combinations_with_replacement(range(13), 2):
        thrown = 1 << 4 * low | 2 << 4 * high
        own, other = (
            crib_rank_mean(thrown, crib_odds(FULL_DECK_BITS ^ thrown, throws))
            + crib_suit_mean(thrown, FULL_DECK_BITS ^ thrown)
            for throws in load_tables().keep_distribution.throws
        )
        print(f"{RANKS[low]}{RANKS[high]} own {own:.2f} opponent's {other:.2f}")


if __name__ == "__main__":
    sections = {section.__name__: section for section in (speed, parts, deals, settling, cribs)}
    for title in sys.argv[1:] or sections:
        sections[title]()
