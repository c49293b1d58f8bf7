"""Every legal move, played out many times on the same draws of the hidden cards."""

from dataclasses import dataclass

import numpy as np

from crib_env.arrays import Array
from crib_env.checks import check_choice, check_int, read_key
from crib_env.engine import GameBatch
from crib_env.games import rules_of
from crib_env.players import Player, adapt, close_player
from crib_env.players.specs import Spec, resolve
from crib_env.views import AnyView, Move, View, seat_of

MAX_DRAWS = 1_000_000
_ROWS = 512
"""The number of games played at once. It is small enough for them to stay in the CPU cache."""


@dataclass(frozen=True)
class Means:
    """What each legal move came to, over the draws."""

    points: dict[Move, float]
    """The margin from here on, or a solitaire's final score."""
    wins: dict[Move, float]
    """Meaningful only if the games were played to their end."""


def rollouts(
    view: AnyView,
    rng: np.random.Generator,
    n: int = 1000,
    policy: Spec | None = None,
    until: str = "deal",
) -> dict[Move, float]:
    """Each legal move's mean result, over the same `n` draws of the cards that the view hides.

    Args:
        view: That of the seat to move, in any game.
        rng: The source of the draws, which are those of `Game.from_view` in distribution.
        n: The number of draws, up to a million.
        policy: Makes all the later moves, in every seat. By default "heuristic", or in a solitaire
            "greedy".
        until: "deal" gives the margin from here to the end of the deal: one's own points less
            the mean of the other sides'. In a solitaire it gives the final score. "game" gives the
            chance of winning, or in a solitaire of reaching the target.
    """
    rules, key = rules_of(view), read_key(rng)
    n, until = check_int("n", n, 1, MAX_DRAWS), check_choice("until", until, ("deal", "game"))
    agent = resolve(rules.baselines[-1] if policy is None else policy, rules)
    player = adapt(agent)
    try:
        means = play_out(view, key, n, player, to_the_end=until == "game")
    finally:
        if agent is not policy:  # End any `cmd:` program that was started here.
            close_player(player)
    return means.wins if until == "game" else means.points


def play_out(view: AnyView, key: int, n: int, player: Player, to_the_end: bool) -> Means:
    rules, seat = rules_of(view), seat_of(view)
    position, _ = rules.replayer.replay(view)
    rules.moves.check_turn(view)
    # Cards of one rank share their action, and are tried once.
    actions, columns = np.unique(
        [rules.moves.to_action(view, move) for move in view.legal_moves], return_inverse=True
    )
    at_once = min(n, _ROWS // len(actions))
    batch = GameBatch(rules, at_once * len(actions))
    position["seated"] = batch.seating.register(player)
    if not to_the_end:
        rules.end_with_deal(position)
    games, states = batch.games, _as_bytes(batch.games)
    totals, wins = np.zeros((len(actions), rules.sides)), np.zeros(len(actions))
    for first in range(0, n, at_once):
        draws = min(at_once, n - first)
        rows = batch.rows[: draws * len(actions)]
        by_action = states[: len(rows)].reshape(len(actions), draws, -1)
        by_action[0] = _as_bytes(position)
        rules.replayer.draw(games[:draws], seat, key, first)
        by_action[1:] = by_action[0]
        batch.step(rows, actions.repeat(draws))
        results = rules.results(games, rows, seat)
        scores = results["score" if rules.seats == 1 else "scores"]
        totals += scores.reshape(len(actions), draws, -1).sum(axis=1)
        wins += results["is_success"].reshape(len(actions), draws).sum(axis=1)
    if isinstance(view, View):
        gains = totals - n * np.array(view.scores)
        own = gains[:, seat % rules.sides]
        points = own - (gains.sum(axis=1) - own) / (rules.sides - 1)
    else:
        points = totals[:, 0]

    def by_move(sums: Array) -> dict[Move, float]:
        return dict(zip(view.legal_moves, (sums[columns] / n).tolist(), strict=True))

    return Means(by_move(points), by_move(wins))


def _as_bytes(games: Array) -> Array:
    """View each game as a row of bytes, which NumPy copies many times faster than a record."""
    return games.view(np.uint8).reshape(len(games), -1)
