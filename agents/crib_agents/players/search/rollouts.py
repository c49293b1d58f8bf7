"""Every legal move, played out many times on the same draws of the hidden cards."""

from dataclasses import dataclass

import numpy as np

from crib_agents.players.search.beliefs import Beliefs
from crib_env.arrays import Array
from crib_env.checks import check_choice, check_int, read_key
from crib_env.core.state import HEURISTIC, RANDOM
from crib_env.engine import GameBatch
from crib_env.games import Rules, rules_of
from crib_env.players import Player, adapt, close_player
from crib_env.players.specs import Spec, resolve
from crib_env.views import AnyView, Move, View, seat_of

MAX_DRAWS = 1_000_000
_POINTS, _WINS = 0, 1
_ROWS = 512
"""The number of games played at once. It is small enough for them to stay in the CPU cache."""
_FEWEST_DRAWS, _STANDARD_ERRORS = 30, 3
"""A move is pruned when, after so many draws, it is this far behind the best."""


@dataclass(frozen=True)
class Means:
    """The mean result of each legal move, over the samples of the hidden cards."""

    points: dict[Move, float]
    """Each move's mean margin from here on, or in a solitaire its mean final score."""
    wins: dict[Move, float]
    """Each move's win rate. It is meaningful only if the games were played to their end."""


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
        rng: The source of the draws. In `Cribbage-v0`, the others' cards are drawn by how likely
            they were to be kept and laid so: by `policy` if it is a baseline, else by `heuristic`.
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


def play_out(
    view: AnyView, key: int, n: int, player: Player, to_the_end: bool, prune: bool = False
) -> Means:
    """Play each legal move out on `n` draws, to the end of the deal or of the game.

    With `prune`, a move is left out once it is clearly worse than another, by wins if the games are
    played to the end and otherwise by points. The draws stop when one move is left.
    """
    rules, seat = rules_of(view), seat_of(view)
    position, _ = rules.rebuilder.rebuild(view)
    rules.moves.check_turn(view)
    # Cards of one rank share their action, and are tried once.
    action_of = {move: rules.moves.to_action(view, move) for move in view.legal_moves}
    actions = np.array(sorted(set(action_of.values())))
    # A Python agent needs a copy for each game in play, so it gets one draw at a time.
    batch = GameBatch(rules, min(n * len(actions), _ROWS) if player.batched else len(actions))
    position["seated"] = batch.seating.register(player)
    if not to_the_end and rules.seats > 1:
        position["one_deal"] = 1
    beliefs = _beliefs(rules, position, player)
    games, states = batch.games, _as_bytes(batch.games)
    sums, products = np.zeros((2, len(actions))), np.zeros((len(actions), len(actions)))
    drawn, measure = 0, _WINS if to_the_end else _POINTS
    while drawn < n and not (prune and drawn and len(actions) == 1):
        draws = min(n - drawn, len(games) // len(actions))
        rows = batch.rows[: draws * len(actions)]
        by_action = states[: len(rows)].reshape(len(actions), draws, -1)
        by_action[0] = _as_bytes(position)
        rules.rebuilder.draw(games[:draws], seat, key, drawn)
        if beliefs is not None:
            beliefs.redraw(games[:draws])
        by_action[1:] = by_action[0]
        batch.step(rows, actions.repeat(draws))
        results = rules.results(games, rows, seat)
        outcomes = np.array([_points(view, results), results["is_success"]]).reshape(2, -1, draws)
        sums, drawn = sums + outcomes.sum(axis=2), drawn + draws
        products += outcomes[measure] @ outcomes[measure].T
        if prune and _FEWEST_DRAWS <= drawn < n:
            close = _close_to_best(sums[measure], products, drawn)
            actions, sums, products = actions[close], sums[:, close], products[close][:, close]

    def by_move(totals: Array) -> dict[Move, float]:
        means = dict(zip(actions.tolist(), (totals / drawn).tolist(), strict=True))
        return {move: means[action] for move, action in action_of.items() if action in means}

    return Means(by_move(sums[_POINTS]), by_move(sums[_WINS]))


def _beliefs(rules: Rules, position: Array, policy: Player) -> Beliefs | None:
    """Return a sampler that infers the hidden cards from play, or None to sample them uniformly.

    Asking any other policy about each draw would be slow, so `heuristic` stands in for it.
    """
    if rules.id != View.env or policy.compiled_id == RANDOM:
        return None
    return Beliefs(position, policy.compiled_id or HEURISTIC)


def _points(view: AnyView, results: dict[str, Array]) -> Array:
    """Return the margin that each game has gained since the view, or a solitaire's score."""
    if not isinstance(view, View):
        return results["score"]
    sides = len(view.scores)
    shares = np.where(np.arange(sides) == view.seat % sides, 1, -1 / (sides - 1))
    return results["scores"] @ shares - shares @ view.scores


def _close_to_best(sums: Array, products: Array, n: int) -> Array:
    """Return which moves may yet be the best, by a paired test against the move that leads.

    `sums` has each move's total over `n` draws, and `products` that of each two moves' product.
    """
    best = sums.argmax()
    behind = sums[best] - sums
    squares = products[best, best] - 2 * products[best] + products.diagonal()
    return behind**2 <= _STANDARD_ERRORS**2 * (squares - behind**2 / n)


def _as_bytes(games: Array) -> Array:
    """View each game as a row of bytes, which NumPy copies many times faster than a record."""
    return games.view(np.uint8).reshape(len(games), -1)
