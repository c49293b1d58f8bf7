"""Evaluates every legal move by rollouts, all on the same samples of the hidden cards."""

import numpy as np

from crib_agents.players.search.beliefs import belief_sampler
from crib_env.arrays import Array
from crib_env.checks import check_choice, check_int, read_key
from crib_env.core.state import HEURISTIC, RANDOM
from crib_env.engine import GameBatch
from crib_env.games import rules_of
from crib_env.players import Baseline, Player, adapt
from crib_env.players.specs import Spec, resolve
from crib_env.views import AnyView, Move, View, seat_of

MAX_DRAWS = 1_000_000
UNITS = "points", "win"
"""What a rollout measures: the points gained by the end of the deal, or winning the game."""
_ROWS = 512
"""The number of games played at once. It is small enough for them to stay in the CPU cache."""
_FEWEST_DRAWS, _STANDARD_ERRORS = 30, 3
"""After 30 samples, a move is pruned if it is three standard errors behind the best move."""


def rollouts(
    view: AnyView,
    rng: np.random.Generator,
    n: int = 1000,
    policy: Spec | None = None,
    until: str = "deal",
) -> dict[Move, float]:
    """Return each legal move's mean result, over the same `n` samples of the hidden cards.

    Args:
        view: The view of the seat to move, in any game.
        rng: The source of the samples. In `Cribbage-v0`, hidden hands are weighted by how well they
            explain the play so far. For that, the others are assumed to play like `policy` if it is
            a baseline, and otherwise like `heuristic`.
        n: The number of samples, up to a million.
        policy: Makes all the later moves, in every seat. By default "heuristic", or in a solitaire
            "greedy".
        until: "deal" gives the margin from here to the end of the deal: one's own points less
            the mean of the other sides'. In a solitaire it gives the final score. "game" gives the
            chance of winning, or in a solitaire of reaching the target.
    """
    rules, key = rules_of(view), read_key(rng)
    n = check_int("n", n, 1, MAX_DRAWS)
    units = "win" if check_choice("until", until, ("deal", "game")) == "game" else "points"
    agent = resolve(rules.baselines[-1] if policy is None else policy, rules)
    try:
        return play_out(view, key, n, adapt(agent), units)[units]
    finally:
        if agent is not policy:  # End any `cmd:` program that was started here.
            adapt(agent).close()


def play_out(
    view: AnyView, key: int, n: int, player: Player, units: str, prune: bool = False
) -> dict[str, dict[Move, float]]:
    """Roll out each legal move on `n` samples of the hidden cards. Return means by [units][move].

    Rollouts stop at the end of the deal unless `units` is "win". With `prune`, a move is dropped
    once it is clearly worse than another in `units`, and sampling stops when one move is left.
    """
    rules, seat = rules_of(view), seat_of(view)
    position, _ = rules.rebuilder.rebuild(view)
    rules.moves.check_turn(view)
    # Cards of equal rank map to the same pegging action, so roll out each action only once.
    action_of = {move: rules.moves.to_action(view, move) for move in view.legal_moves}
    actions = np.array(sorted(set(action_of.values())))
    # An unbatched agent must be copied for each game in progress, so play one sample at a time.
    batch = GameBatch(rules, min(n * len(actions), _ROWS) if player.batched else len(actions))
    position["seated"] = batch.seating.register(player)
    if units == "points" and rules.seats > 1:
        position["one_deal"] = 1
    # Infer the hidden cards from the play so far, unless the policy is `random`. Only a baseline is
    # fast enough to model the other players, so `heuristic` stands in for any other policy.
    model = player.compiled_id if isinstance(player, Baseline) else HEURISTIC
    redraw = belief_sampler(position, model) if rules.id == View.env and model != RANDOM else None
    games, states = batch.games, _as_bytes(batch.games)
    sums, products = np.zeros((2, len(actions))), np.zeros((len(actions), len(actions)))
    drawn, measure = 0, UNITS.index(units)
    while drawn < n and not (prune and drawn and len(actions) == 1):
        draws = min(n - drawn, len(games) // len(actions))
        rows = batch.rows[: draws * len(actions)]
        by_action = states[: len(rows)].reshape(len(actions), draws, -1)
        by_action[0] = _as_bytes(position)
        rules.loops.resample(games[:draws], seat, key, drawn)
        if redraw:
            redraw(games[:draws])
        by_action[1:] = by_action[0]
        batch.step(rows, actions.repeat(draws))
        results = rules.results(games, rows, seat)
        outcomes = np.array([_points(view, results), results["is_success"]]).reshape(2, -1, draws)
        sums, drawn = sums + outcomes.sum(axis=2), drawn + draws
        products += outcomes[measure] @ outcomes[measure].T
        if prune and _FEWEST_DRAWS <= drawn < n:
            close = _close_to_best(sums[measure], products, drawn)
            actions, sums, products = actions[close], sums[:, close], products[close][:, close]
    means = dict(zip(actions.tolist(), (sums / drawn).T.tolist(), strict=True))
    left = {move: means[action] for move, action in action_of.items() if action in means}
    return {name: {move: left[move][k] for move in left} for k, name in enumerate(UNITS)}


def _points(view: AnyView, results: dict[str, Array]) -> Array:
    """Return how much the mover's lead grew in each rollout, or in a solitaire the final score."""
    if not isinstance(view, View):
        return results["score"]
    sides = len(view.scores)
    shares = np.where(np.arange(sides) == view.seat % sides, 1, -1 / (sides - 1))
    return results["scores"] @ shares - shares @ view.scores


def _close_to_best(sums: Array, products: Array, n: int) -> Array:
    """Return which moves may yet be the best, by a paired test against the move that leads.

    Over `n` samples, `sums[i]` is the total of move i's results, and `products[i, j]` is the total
    of move i's result times move j's.
    """
    best = sums.argmax()
    behind = sums[best] - sums
    squares = products[best, best] - 2 * products[best] + products.diagonal()
    return behind**2 <= _STANDARD_ERRORS**2 * (squares - behind**2 / n)


def _as_bytes(games: Array) -> Array:
    """View each game as a row of bytes, which NumPy copies many times faster than a record."""
    return games.view(np.uint8).reshape(len(games), -1)
