"""A determinised Monte Carlo player, built on `Game` alone, in a match against a baseline.

python examples/monte_carlo.py --opponent greedy --pairs 50 --samples 10 --seed 0
"""

import argparse

import numpy as np

import crib_agents
from crib_env import Card, Game


def choose(game: Game, rng: np.random.Generator, samples: int = 10) -> tuple[Card, ...]:
    """The move with the best mean lead at the deal's end, over guesses at the hidden cards."""
    view = game.view()
    if len(view.legal_moves) == 1:
        return view.legal_moves[0]
    # Every move meets the same guesses, so the luck of the draw cancels between them.
    worlds = [game.resample(view.seat, rng) for _ in range(samples)]
    return max(view.legal_moves, key=lambda move: sum(lead_after(move, world) for world in worlds))


def lead_after(move: tuple[Card, ...], world: Game) -> float:
    """The mover's lead once everybody has finished the deal by playing their highest cards."""
    game, side = world.clone(), world.view().seat % len(world.scores)
    game.play(move)
    while not game.over and game.dealer == world.dealer:
        game.play(game.view().legal_moves[-1])
    return game.scores[side] - sum(game.scores) / len(game.scores)


def play(opponent: str, seed: int, seat: int, samples: int) -> int:
    """One game from `seat`, and its margin."""
    game, other = Game(seed=seed), crib_agents.load(opponent)
    rng = np.random.default_rng([seed, seat])
    while not game.over:
        ours = game.to_move == seat
        game.play(choose(game, rng, samples) if ours else other.act(game.view(), rng))
    return game.scores[seat] - game.scores[1 - seat]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--opponent", default="greedy")
    parser.add_argument("--pairs", type=int, default=50, help="each is one seed from both seats")
    parser.add_argument("--samples", type=int, default=10, help="guesses for each decision")
    parser.add_argument("--seed", type=int, default=0, help="of the first pair")
    args = parser.parse_args()
    if args.pairs < 2 or args.samples < 1 or args.seed < 0:
        parser.error("it takes at least two pairs, one sample and a seed of 0")
    seeds = range(args.seed, args.seed + args.pairs)
    margins = np.array(
        [[play(args.opponent, seed, seat, args.samples) for seat in (0, 1)] for seed in seeds]
    )
    for name, results in (("games won, %", 100 * (margins > 0)), ("margin", margins)):
        pairs = results.mean(axis=1)
        error = 1.96 * pairs.std(ddof=1) / np.sqrt(args.pairs)
        print(f"{name}: {pairs.mean():.1f} ± {error:.1f} (95%, {margins.size} games)")


if __name__ == "__main__":
    main()
