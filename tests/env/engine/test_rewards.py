"""`reward="expected"` and `skip_forced`."""

import numpy as np
import pytest

from crib_env import score_hand
from crib_env.cards import DECK, from_bits
from crib_env.engine import Episodes
from crib_env.players.specs import resolve
from env_kit import CRIBBAGE, GRID, PATIENCE, PEGGING, SQUARES, legal_actions

pytestmark = pytest.mark.rules


def play(episodes, policy=None):
    """Each row's rewards in one episode, as [step, row]; by default with the first legal action."""
    player, paid = policy and episodes.batch.seating.register(resolve(policy, episodes.rules)), []
    episodes.reset(0)
    while len(rows := np.flatnonzero(~episodes.ended)):
        actions = episodes.masks.argmax(axis=1)
        if policy:
            actions[rows] = episodes.batch.actions_of(player, rows)
        paid.append(episodes.step(actions, rows)[1])
    return np.array(paid)


@pytest.mark.parametrize("env", [GRID, SQUARES])
def test_lines_are_paid_early_and_still_sum_to_the_score(env):
    episodes = Episodes(env, 50, reward="expected", skip_forced=True)
    paid = play(episodes, "random")
    assert paid.sum(axis=0) == pytest.approx(episodes.batch.games["score"])
    assert (paid[:10] % 1 != 0).any()


def test_a_deal_pays_the_pegging_and_the_discards_shortfall_over_the_starters():
    episodes = Episodes(CRIBBAGE, 6, episode="deal", reward="expected")
    for game, paid in zip(episodes.batch.games, play(episodes, "random").sum(axis=0), strict=True):
        hand, thrown = from_bits(game["kept"][0] | game["thrown"][0]), from_bits(game["thrown"][0])
        others = from_bits(game["thrown"][1])
        starters = [c for c in DECK if c not in (*hand, *others, *from_bits(game["kept"][1]))]
        sign = 1 if game["dealer"] == 0 else -1
        means = {
            (a, b): np.mean(
                [
                    score_hand(set(hand) - {a, b}, starter).total
                    + sign * score_hand((a, b, *others), starter, crib=True).total
                    for starter in starters
                ]
            )
            for a in hand
            for b in hand
            if a < b
        }
        own, other = game["tally"][:2, :, :2].sum(axis=(1, 2))
        assert paid == pytest.approx(means[thrown] - max(means.values()) + own - other)


@pytest.mark.parametrize(
    ("env", "arguments"),
    [
        *((CRIBBAGE, {"players": players, "episode": "deal"}) for players in (2, 3, 4)),
        (CRIBBAGE, {"target": 31}),
        (CRIBBAGE, {"target": 31, "phase": "peg", "opponent": "random"}),
        (PATIENCE, {}),
    ],
    ids=str,
)
def test_expected_ranks_policies_as_points_do(env, arguments):
    returns = {
        (reward, policy): play(Episodes(env, 20_000, reward=reward, **arguments), policy).sum(0)
        for reward in ("points", "expected")
        for policy in ("greedy", "random")
    }
    by_points, by_mean = (
        returns[r, "greedy"] - returns[r, "random"] for r in ("points", "expected")
    )
    error = (by_points - by_mean).std() / 20_000**0.5
    assert by_mean.mean() == pytest.approx(by_points.mean(), abs=3.5 * error)
    assert by_mean.mean() > 10 * error > 0
    assert returns["expected", "greedy"].std() < returns["points", "greedy"].std()


@pytest.mark.parametrize(("env", "arguments"), [(CRIBBAGE, {"players": 3}), (GRID, {})], ids=str)
def test_skipping_forced_moves_changes_no_game(env, arguments):
    every, choices = (
        play(Episodes(env, 100, skip_forced=skip, **arguments)) for skip in (False, True)
    )
    assert (every.sum(axis=0) == choices.sum(axis=0)).all()
    assert len(choices) < len(every)


@pytest.mark.parametrize("opponent", ["heuristic", "self"])
@pytest.mark.parametrize(
    ("env", "arguments"), [(CRIBBAGE, {}), (PEGGING, {"ranks": "5K"})], ids=str
)
def test_no_forced_move_is_left_to_the_learner(env, arguments, opponent):
    episodes = Episodes(env, 200, skip_forced=True, opponent=opponent, **arguments)
    rng, paid = np.random.default_rng(0), 0
    episodes.reset(0)
    while len(rows := np.flatnonzero(~episodes.ended)):
        assert (episodes.masks.sum(axis=1)[rows] > 1).all()
        observations, _, _ = episodes.step(legal_actions(episodes.masks, rng), rows)
        paid += episodes.rewards
        assert (observations[rows] == episodes.observe()[rows]).all()
    scores = episodes.batch.games["scores"]
    assert (paid[:, 0] == scores[:, 0] - scores[:, 1]).all()
