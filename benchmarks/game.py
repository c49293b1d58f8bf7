"""The speed of `Game`, as a ratio to OpenSpiel's cribbage played from the same kind of loop."""

import random
import time

from peer import open_spiel_games_per_second

from crib_env import Game


def games_per_second(with_views: bool, games: int = 1000, seed: int = 0) -> float:
    """Two-player games to 121, at random, a second of CPU time."""
    choose = random.Random(seed).choice
    start = time.process_time()
    for number in range(games):
        game = Game(seed=seed + number)
        if with_views:
            while not game.over:
                game.play(choose(game.view().legal_moves))
        else:
            while moves := game.legal_moves:
                game.play(choose(moves))
    return games / (time.process_time() - start)


def main() -> None:
    games_per_second(with_views=True, games=1)  # Loads the compiled code.
    for name, with_views in (("legal_moves and play", False), ("a view() for each move", True)):
        rate, peer = games_per_second(with_views), open_spiel_games_per_second()
        print(f"Game, by {name}: {rate:,.0f} games/s, {rate / peer:.2f}× OpenSpiel's {peer:,.0f}")


if __name__ == "__main__":
    main()
