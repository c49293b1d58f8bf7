"""Search: the speed of `rollouts`, its chance of winning, and the strength of `montecarlo`.

Run `python benchmarks/search.py [SECTION...] [--out FOLDER] [--policy SPEC]`, with any of: speed,
calibration, expert, two, three, four, policy, solitaires. With `--out`, matches can be resumed.
`policy` needs an agent to improve, such as the run folder of `crib train --recipe quick`.
"""

import argparse
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np

from crib_agents import load, rollouts, tournament
from crib_env import Game
from crib_env.engine import GameBatch
from crib_env.games import make_rules

SEED = 2026
STARTS = [
    *[(0, 0, 0), (30, 45, 35), (60, 60, 60), (85, 75, 80), (90, 100, 95), (100, 100, 100)],
    *[(110, 100, 105), (110, 110, 110), (108, 116, 112), (117, 117, 117)],
]
"""The scores from which the chance of winning is checked, by side. Seat 0 deals."""
CALIBRATION_GAMES, CALIBRATION_DRAWS = 10_000, 10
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


def told_less_won(players: int, scores: tuple[int, ...]) -> list[float]:
    """The dealer's mean chance told less the rate won, in points, at its first and third cards."""
    rules, rng = make_rules("Cribbage-v0", players=players), np.random.default_rng(SEED)
    batch, heuristic = GameBatch(rules, CALIBRATION_GAMES), load("heuristic")
    games, told = batch.games, np.full((2, CALIBRATION_GAMES), np.nan)
    batch.seed(SEED + sum(scores))
    batch.start(batch.rows, rules.read_set_up({"dealer": 0, "scores": scores}))
    while len(rows := np.flatnonzero(games["over"] == 0)):
        actions = heuristic.choose(rules, games, rows)
        is_pegging = (games["deal"] == 0) & (games["phase"] == 1) & (games["to_move"] == 0)
        for stage, left in enumerate((4, 2)):
            asked = (is_pegging & (games["left"][:, 0] == left))[rows]
            for row, action in zip(rows[asked], actions[asked].tolist(), strict=True):
                view = rules.view(games[row], 0)
                chances = rollouts(view, rng, CALIBRATION_DRAWS, until="game")
                told[stage, row] = chances[rules.moves.of_action(view, action)]
        batch.step(rows, actions)
    return (100 * np.nanmean(told - (games["winner"] == 0), axis=1)).tolist()


def calibration() -> None:
    """`heuristic` plays in every seat. Each figure's standard error is about 0.5 or less."""
    for players in (2, 3, 4):
        for start in STARTS:
            scores = start[: 3 if players == 3 else 2]
            first, third = told_less_won(players, scores)
            print(f"{players} players from {scores}: {first:+.1f}, {third:+.1f}", flush=True)


def milliseconds(spec: str, env: str, games: int, **arguments: int) -> str:
    """The CPU time of an agent's choices, in games against itself."""
    agent, times = load(spec, env, **arguments), []
    for seed in range(SEED, SEED + games):
        game = Game(env=env, seed=seed, **arguments)  # type: ignore[arg-type]
        while not game.over:
            start, is_choice = time.process_time(), len(game.legal_moves) > 1
            game.play(agent.act(game.view()))
            times += [1000 * (time.process_time() - start)] * is_choice
    return f"{np.mean(times):.1f} ms a choice, at most {max(times):.0f}"


def cribbage(spec: str, opponent: str, players: int, games: int, out: Path | None) -> None:
    """With three, the agent meets two opponents, so an equal player wins a third."""
    arguments = {"players": players}
    folder = out and out / f"{'policy' if '?' in spec else 'default'}-{opponent}-{players}"
    resume = folder is not None and folder.exists()
    match = tournament(
        [spec, opponent], None, games, SEED, arguments, gauntlet=True, out=folder, resume=resume
    ).matches[0]
    print(
        f"{spec} against {opponent}, {players} players, {games:,} games: {match.win_rate:.1%}",
        "[{:.1%}, {:.1%}],".format(*match.interval),
        f"margin {match.margin:+.2f}",
        "[{:+.2f}, {:+.2f}];".format(*match.margin_interval),
        milliseconds(spec, "Cribbage-v0", 10, **arguments),
        flush=True,
    )


def solitaires() -> None:
    for env, games in SOLITAIRES.items():
        difference = tournament(["montecarlo", "greedy"], env, games, SEED).differences[0]
        print(
            f"{env}, {games:,} games: {difference.mean:+.2f} points over greedy",
            "[{:+.2f}, {:+.2f}];".format(*difference.interval),
            milliseconds("montecarlo", env, 1),
            flush=True,
        )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sections", nargs="*")
    parser.add_argument("--out", type=Path)
    parser.add_argument("--policy", default="ppo")
    given = parser.parse_args()
    improved = f"montecarlo?policy={given.policy}"
    SECTIONS: dict[str, Callable[[], None]] = {
        "speed": speed,
        "calibration": calibration,
        "expert": partial(cribbage, "montecarlo", "expert", 2, 20_000, given.out),
        "two": partial(cribbage, "montecarlo", "heuristic", 2, 3000, given.out),
        "three": partial(cribbage, "montecarlo", "heuristic", 3, 6000, given.out),
        "four": partial(cribbage, "montecarlo", "heuristic", 4, 4000, given.out),
        "policy": partial(cribbage, improved, "expert", 2, 2000, given.out),
        "solitaires": solitaires,
    }
    for name in given.sections or SECTIONS:
        SECTIONS[name]()
