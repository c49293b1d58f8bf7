"""The yardstick for speed: OpenSpiel's cribbage, played at random from Python."""

import random
import time
from functools import cache

import pyspiel


def open_spiel_games_per_second(games: int = 1000, seed: int = 0) -> float:
    """Two-player games to 121 a second of CPU time, with no observations built."""
    game, choose = pyspiel.load_game("cribbage"), random.Random(seed).choice
    start = time.process_time()
    for _ in range(games):
        state = game.new_initial_state()
        # Cards come uniformly, so `legal_actions` serves chance too, and more cheaply than
        # `chance_outcomes`. It is empty once the game is over, which saves asking.
        legal_actions, apply_action = state.legal_actions, state.apply_action
        while actions := legal_actions():
            apply_action(choose(actions))
    return games / (time.process_time() - start)


def open_spiel_decisions_per_second(games: int = 1000) -> float:
    """The players' moves a second in those games. The dealing is timed, but not counted."""
    return _decisions_a_game() * open_spiel_games_per_second(games)


@cache
def _decisions_a_game(games: int = 200) -> float:
    game, choose, decisions = pyspiel.load_game("cribbage"), random.Random(0).choice, 0
    for _ in range(games):
        state = game.new_initial_state()
        while actions := state.legal_actions():
            decisions += not state.is_chance_node()
            state.apply_action(choose(actions))
    return decisions / games


if __name__ == "__main__":
    print(f"{open_spiel_games_per_second():,.0f} games/s")
