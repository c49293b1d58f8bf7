"""Search: the speed of `rollouts`, and the strength of `montecarlo` at its default setting.

Run `python benchmarks/search.py [SECTION...]`, with any of: speed, two, three, four, solitaires.
"""

import sys
import time
from collections.abc import Callable
from functools import partial

import numpy as np

from crib_agents import load, rollouts, tournament
from crib_env import Game

SEED = 2026
GAMES = {2: 1200, 3: 1500, 4: 900}
"""By the number of players."""
SOLITAIRES = {"CribbageSolitaire-v0": 200, "CribbageSquares-v0": 30, "CribbageGrid-v0": 12}


def by_game_loop(game: Game, rng: np.random.Generator, n: int) -> None:
    """Rollouts as a user would write them, in which everybody plays their highest cards."""
    view = game.view()
    worlds = [game.resample(view.seat, rng) for _ in range(n)]
    for move in view.legal_moves:
        for world in worlds:
            played, _ = world.clone(), world.view().seat
            played.play(move)
            while not played.over and played.dealer == world.dealer:
                played.play(played.view().legal_moves[-1])


def speed() -> None:
    """Rollouts a second of CPU time, to the end of the deal, from each choice of some deals."""
    rng, positions = np.random.default_rng(SEED), []
    for seed in range(SEED, SEED + 5):
        game = Game(seed=seed)
        for _ in range(10):
            if len(game.legal_moves) > 1:
                positions.append(game.clone())
            game.play(game.legal_moves[rng.integers(len(game.legal_moves))])
    moves = sum(len(game.legal_moves) for game in positions)
    rollouts(positions[0].view(), rng)  # These two load the compiled code.
    by_game_loop(positions[0], rng, 1)
    start = time.process_time()
    for game in positions:
        rollouts(game.view(), rng, 1000, "heuristic")
    middle = time.process_time()
    for game in positions:
        by_game_loop(game, rng, 10)
    compiled, loop = 1000 * moves / (middle - start), 10 * moves / (time.process_time() - middle)
    print(f"rollouts: {compiled:,.0f} a second, {compiled / loop:.0f}× a Game loop's {loop:,.0f}")


def milliseconds(env: str, games: int, **arguments: int) -> str:
    """The CPU time of montecarlo's choices, in games against itself."""
    agent, times = load("montecarlo", env, **arguments), []
    for seed in range(SEED, SEED + games):
        game = Game(env=env, seed=seed, **arguments)  # type: ignore[arg-type]
        while not game.over:
            start, is_choice = time.process_time(), len(game.legal_moves) > 1
            game.play(agent.act(game.view()))
            times += [1000 * (time.process_time() - start)] * is_choice
    return f"{np.mean(times):.1f} ms a choice, at most {max(times):.0f}"


def cribbage(players: int) -> None:
    """With three, one montecarlo meets two heuristics, so an equal player wins a third."""
    agents, games, arguments = ["montecarlo", "heuristic"], GAMES[players], {"players": players}
    match = tournament(agents, "Cribbage-v0", games, SEED, arguments, gauntlet=True).matches[0]
    print(
        f"{players} players, {games:,} games: wins {match.win_rate:.1%}",
        "[{:.1%}, {:.1%}],".format(*match.interval),
        f"margin {match.margin:+.2f}",
        "[{:+.2f}, {:+.2f}];".format(*match.margin_interval),
        milliseconds("Cribbage-v0", 3, **arguments),
        flush=True,
    )


def solitaires() -> None:
    for env, games in SOLITAIRES.items():
        difference = tournament(["montecarlo", "greedy"], env, games, SEED).differences[0]
        print(
            f"{env}, {games:,} games: {difference.mean:+.2f} points over greedy",
            "[{:+.2f}, {:+.2f}];".format(*difference.interval),
            milliseconds(env, 1),
            flush=True,
        )


if __name__ == "__main__":
    SECTIONS: dict[str, Callable[[], None]] = {
        "speed": speed,
        "two": partial(cribbage, 2),
        "three": partial(cribbage, 3),
        "four": partial(cribbage, 4),
        "solitaires": solitaires,
    }
    for name in sys.argv[1:] or SECTIONS:
        SECTIONS[name]()
